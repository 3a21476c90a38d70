"""A stage's score against the number of features, and where its cut fell."""

import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featsift.messages.text import counted, find_sign
from featsift.report import colours
from featsift.report.plot import canvas, given, scales
from featsift.schemas import Curve, Verdicts

SPREAD_LABEL = "± 1 SD over folds"
MOST_MARKERS = 40
_CAUTION = "These scores made the choice, so they do not estimate future performance."
_NO_METRIC = "The frame names no metric, so they are drawn as given: an error is negated."


def forward_curve(artifacts: given.Artifacts | pl.DataFrame, *, caption: bool = True) -> Figure:
    """The score as columns are added in ranked order.

    Parameters
    ----------
    artifacts : dict or polars.DataFrame
        `forward_curve`, or the result of `driver.execute` that holds it. With `base_features`
        there too, the cut is marked.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import polars as pl
    >>> from featsift import plot
    >>> curve = pl.DataFrame({"size": [1, 2, 3], "score": [-9.0, -5.0, -4.8], "spread": 0.3})
    >>> figure = plot.forward_curve(curve.with_columns(metric=pl.lit("neg_mean_absolute_error")))
    >>> figure.axes[0].get_ylabel()
    'MAE (lower is better)'
    """
    found = given.having(artifacts, "forward_curve")
    cut = len(found["base_features"]) if "base_features" in found else None
    curve = given.frame(found, "forward_curve", Curve)
    note = "The score as columns are added in ranked order."
    return _draw(curve, cut, "Forward curve", note, "column", caption)


def rfecv_curve(artifacts: given.Artifacts | pl.DataFrame, *, caption: bool = True) -> Figure:
    """The cross-validated score along recursive feature elimination.

    Parameters
    ----------
    artifacts : dict or polars.DataFrame
        `rfecv_curve`, or the result of `driver.execute` that holds it. With `rfecv_support`
        there too, the cut is marked.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import polars as pl
    >>> from featsift import plot
    >>> curve = pl.DataFrame({"size": [1, 2, 3], "score": [0.5, 0.8, 0.7], "spread": 0.05})
    >>> figure = plot.rfecv_curve(curve.with_columns(metric=pl.lit("r2")))
    >>> figure.axes[0].get_ylabel()
    'R² (higher is better)'
    """
    found = given.having(artifacts, "rfecv_curve")
    cut = None
    if "rfecv_support" in found:
        cut = int(given.frame(found, "rfecv_support", Verdicts)["kept"].sum())
    curve = given.frame(found, "rfecv_curve", Curve)
    note = "The score as the weakest features are removed."
    return _draw(curve, cut, "Elimination curve (RFECV)", note, "feature", caption)


def draw_by_size(axes: Axes, points: pl.DataFrame, noun: str) -> None:
    """The line of `score` against `size`, in a band of its `spread`."""
    sizes, scores, spreads = (points[name].to_numpy() for name in ("size", "score", "spread"))
    axes.plot(sizes, scores, color=colours.KEPT)
    if np.isfinite(spreads).any():
        band = (scores - spreads, scores + spreads)
        axes.fill_between(sizes, *band, color=colours.KEPT_PALE, label=SPREAD_LABEL)
    if sizes[-1] > MOST_MARKERS and sizes[-1] > 10 * sizes[0]:
        scales.logarithmic(axes.xaxis, sizes[-1] / sizes[0])
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
    scales.plain_numbers(axes.yaxis)
    axes.grid(axis="y", color=colours.RULE, linewidth=0.6)
    axes.set_xlabel(f"number of {noun}s")


def _draw(
    curve: pl.DataFrame, cut: int | None, title: str, note: str, noun: str, caption: bool
) -> Figure:
    metric = given.first(curve, "metric")
    curve = curve.with_columns(pl.col("score") * find_sign(metric or "score"))
    points = curve.filter(pl.col("size") > 0).sort("size")
    if points.height < 2:
        return canvas.nothing(title, f"There were no two sets of {noun}s to compare.")
    note = f"{note} {_CAUTION}" if metric else f"{note} {_CAUTION} {_NO_METRIC}"
    figure, axes = canvas.start(title, note, 2.9)
    draw_by_size(axes, points, noun)
    if points.height <= MOST_MARKERS:
        axes.lines[0].set(marker="o", ms=4)
    for constant in curve.filter(size=0)["score"]:
        axes.axhline(constant, color=colours.MUTED, linestyle=":", label="a constant prediction")
    if cut:
        axes.axvline(cut, color=colours.CUT, linestyle="--", label=f"cut at {counted(cut, noun)}")
    axes.set_ylabel(scales.name_metric(metric or "score"))
    canvas.legend(figure)
    return figure.finish(caption)
