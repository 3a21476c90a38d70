"""What a whole run came to: its counts, and its held-out scores."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from featsift.evaluation import Evaluation
from featsift.messages.text import find_sign
from featsift.report import colours, journey
from featsift.report.plot import canvas, given, scales
from featsift.selection import Selection

_TEXT: dict[str, Any] = {"size": canvas.TEXT_SIZE, "color": colours.INK}
_MODELS = {
    "selected": ("the selection", colours.KEPT),
    "all": ("all columns", colours.MUTED),
    "constant": ("a constant", colours.DROPPED),
}


def stage_counts(artifacts: given.Artifacts | Selection, *, caption: bool = True) -> Figure:
    """How many raw columns and computed features were left after each stage.

    Parameters
    ----------
    artifacts : Selection or dict
        A selection, or the result of `driver.execute` that holds `selection`.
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
    >>> selection = featsift.select(table, "target", method="variance_filtered_set", cv=2)
    >>> featsift.plot.stage_counts(selection).axes[0].get_yticklabels()[0].get_text()
    'columns'
    """
    selection = given.having(artifacts, "selection")["selection"]
    names, raw, computed = zip(
        *journey.steps(given.instance(selection, Selection, "a selection")), strict=True
    )
    note = "How many were left after each stage."
    figure, axes = canvas.start_rows("Features through the stages", note, names, row=0.3)
    rows, totals = range(len(names)), np.add(raw, computed)
    longest = _longest_bar(totals)
    scale = np.minimum(1, longest / np.maximum(totals, 1))
    axes.barh(rows, scale * raw, 0.7, color=colours.KEPT)
    ends = axes.barh(rows, scale * computed, 0.7, left=scale * raw, color=colours.COMPUTED)
    for row in np.flatnonzero(totals > longest):
        for at in (0.84, 0.87):
            gap = longest * np.array([at, at + 0.03])
            axes.plot(gap, [row + 0.45, row - 0.45], color="white", linewidth=2.5)
    axes.bar_label(ends, [f"{n:,}" for n in totals], padding=4, **_TEXT)
    axes.set(xlim=(0, 1.3 * longest), xticks=[])
    axes.spines["bottom"].set_visible(False)
    if any(computed):
        canvas.legend(figure, {"raw columns": colours.KEPT, "computed features": colours.COMPUTED})
    return figure.finish(caption)


def _longest_bar(totals: np.ndarray) -> float:
    """Where bars are broken off, if a few would dwarf the rest."""
    sizes = np.unique(np.maximum(totals, 1))
    leaps = np.flatnonzero((sizes[1:] > 8 * sizes[:-1]) & (sizes[1:] > 100))
    return float(2 * sizes[leaps[-1]] if len(leaps) else sizes[-1])


def held_out(evaluation: Evaluation, *, caption: bool = True) -> Figure:
    """Each fold's held-out score for the selection, all columns and a constant prediction.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `evaluate`.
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
    >>> from sklearn.linear_model import Ridge
    >>> table = load_diabetes(as_frame=True, scaled=False).frame[["bmi", "s5", "target"]]
    >>> settings = {"method": "linear_coefficients", "estimator": Ridge(), "cv": 2}
    >>> evaluation = featsift.evaluate(table, "target", outer_cv=2, **settings)
    >>> featsift.plot.held_out(evaluation).axes[0].get_xlabel()
    'RMSE (lower is better)'
    """
    given.instance(evaluation, Evaluation, "the result of evaluate")
    sign = find_sign(evaluation.metric)
    by_fold = evaluation.scores.pivot("model", index="fold", values="score")
    scores = sign * by_fold.select(list(_MODELS)).to_numpy()
    note = (
        "On rows that the selection never saw. A dot is one fold's score, and a line joins those "
        "of the same fold. A constant is the same prediction for every row."
    )
    names = [name for name, _ in _MODELS.values()]
    figure, axes = canvas.start_rows("Held-out score", note, names, row=0.6)
    axes.plot(scores.T, range(len(names)), color=colours.RULE, linewidth=1)
    for row, (values, (_, colour)) in enumerate(zip(scores.T, _MODELS.values(), strict=True)):
        if not len(values := values[np.isfinite(values)]):
            continue
        axes.plot(values, [row] * len(values), "o", color=colour, ms=5, alpha=0.6, mew=0)
        axes.plot(mean := values.mean(), row, "|", color=colours.INK, ms=18, mew=2)
        text = f"mean {scales.write_score(mean)}"
        place: dict[str, Any] = {"xytext": (0, 12), "textcoords": "offset points", "ha": "center"}
        axes.annotate(text, (mean, row), **_TEXT, **place)
    axes.margins(x=0.25)
    scales.plain_numbers(axes.xaxis)
    axes.set_xlabel(scales.name_metric(evaluation.metric))
    return figure.finish(caption)
