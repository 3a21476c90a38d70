"""The frontier: the best set of features at each size."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featsift.errors import FeatsiftError
from featsift.evaluation import Evaluation
from featsift.messages.text import counted, find_sign
from featsift.report import colours
from featsift.report.plot import canvas, curves, given, scales
from featsift.schemas import Frontier
from featsift.selection import Selection

_TITLE = "Score by number of features"
_NOTES = {
    Selection: "The cross-validated score of the best set found at each size. The features were "
    "chosen on the same rows, so it compares sizes and does not estimate future performance.",
    Evaluation: "The held-out score of each fold's own set of each size. Any features "
    "named are those that most folds had.",
    pl.DataFrame: "The score of the best set found at each size.",
}


def frontier(
    artifacts: given.Artifacts | Selection | Evaluation | pl.DataFrame,
    *,
    max_names: int = 30,
    caption: bool = True,
) -> Figure:
    """The score at every number of features, with the feature that enters at each.

    The score is in the run's metric, and an error is positive.

    Parameters
    ----------
    artifacts : Selection, Evaluation, dict or polars.DataFrame
        A selection, whose size is then marked; the result of `evaluate`, for held-out scores; the
        `frontier` of either; or the result of `driver.execute` with `selection` or `frontier`.
    max_names : int, default 30
        Up to this many sizes, each has a row that names the feature that enters. With more, or
        with 0, the size runs along the x axis and no feature is named.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame[["bmi", "bp", "s5", "target"]]
    >>> selection = featsift.select(table, "target", method="linear_coefficients", cv=2)
    >>> featsift.plot.frontier(selection).axes[0].get_xlabel()
    'RMSE (lower is better)'
    """
    if not isinstance(max_names, int) or max_names < 0:
        raise FeatsiftError(f"max_names cannot be {max_names!r}. Pass how many sizes to name.")
    source = given.one_of(artifacts, "selection", "frontier")
    kind = next((each for each in _NOTES if isinstance(source, each)), Selection)
    given.instance(source, kind, "a selection, the result of evaluate, or the frontier of either")
    frame = source if kind is pl.DataFrame else source.frontier
    if frame.width:
        frame = given.frame({"frontier": frame}, "frontier", Frontier).sort("size")
    if not frame.width or frame["score"].count() < 2:
        return canvas.nothing(_TITLE, "There were no two sets of features to compare.")
    metric = frame["metric"][0]
    frame = frame.with_columns(pl.col("score") * find_sign(metric))
    has_rows = frame.height <= max_names
    if has_rows:
        figure, axes = _draw_rows(frame, _NOTES[kind], given.list_columns({"selection": source}))
        axes.set_xlabel(scales.name_metric(metric))
    else:
        figure, axes = canvas.start(_TITLE, _NOTES[kind], 2.9)
        curves.draw_by_size(axes, frame, "feature")
        axes.set_ylabel(scales.name_metric(metric))
    points = frame.with_row_index("row").select(("score", "row") if has_rows else ("size", "score"))
    measured = frame["measured"]
    dot: dict[str, Any] = {"marker": "o", "linestyle": "", "ms": 4, "color": colours.KEPT}
    axes.plot(*points.filter(measured), **dot)
    if has_rows and (between := ~measured & frame["score"].is_not_null()).any():
        axes.plot(*points.filter(between), **dot, mfc="white", label="interpolated")
    if kind is Selection:
        _mark_chosen(axes, frame, len(source.features), has_rows)
    canvas.legend(figure)
    return figure.finish(caption)


def _draw_rows(
    frame: pl.DataFrame, note: str, columns: Collection[str]
) -> tuple[canvas.Plot, Axes]:
    """A row for each size, named after what enters there. The sets need not be nested."""
    sets: list[list[str]] = [[], *frame["features"].to_list()]
    entering = [
        [name for name in after if name not in before] for before, after in itertools.pairwise(sets)
    ]
    names = [each[0] if each else "" for each in entering]
    endings = [f" (+{len(each) - 1:,})" * (len(each) > 1) for each in entering]
    note += " Each row has a size and the feature that enters there."
    note += " (+n) counts others that enter with it." * any(endings)
    figure, axes = canvas.start_rows(_TITLE, note, canvas.fit_names(names, endings, columns))
    canvas.number_rows(axes, frame["size"].to_list())
    rows = np.arange(frame.height)
    scores, spreads = (frame[name].to_numpy() for name in ("score", "spread"))
    axes.plot(scores, rows, color=colours.KEPT)
    if np.isfinite(spreads).any():
        band = (scores - spreads, scores + spreads)
        axes.fill_betweenx(rows, *band, color=colours.KEPT_PALE, label=curves.SPREAD_LABEL)
    scales.plain_numbers(axes.xaxis)
    return figure, axes


def _mark_chosen(axes: Axes, frame: pl.DataFrame, size: int, has_rows: bool) -> None:
    if (row := frame["size"].index_of(size)) is None:
        return
    label = f"chosen: {counted(size, 'feature')}"
    if has_rows:
        axes.axhline(row, color=colours.CUT, linestyle="--", label=label, zorder=1.5)
        for text in axes.get_yticklabels()[row + 1 :]:
            text.set_color(colours.MUTED)
    else:
        axes.axvline(size, color=colours.CUT, linestyle="--", label=label)
