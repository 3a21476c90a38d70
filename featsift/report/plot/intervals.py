"""The result of `compare`, with its confidence intervals."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from featsift.messages.text import find_sign
from featsift.report import colours
from featsift.report.plot import canvas, given, scales

_NEEDED = ("method", "size", "difference", "low", "high", "outcome", "metric")
_OUTCOMES = {
    "helped": ("better than all columns", colours.KEPT, "D"),
    "no measurable difference": ("the interval includes 0", colours.MUTED, "o"),
    "hurt": ("worse than all columns", colours.CUT, "s"),
}


def comparison(result: pl.DataFrame, *, caption: bool = True) -> Figure:
    """Each method's held-out score less that of all columns, with its 95% interval.

    Parameters
    ----------
    result : polars.DataFrame
        The result of `compare`.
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
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> settings = {"max_features": 2, "estimator": Ridge(), "cv": 2, "outer_cv": 2}
    >>> result = featsift.compare(table, "target", "linear_coefficients", **settings)
    >>> featsift.plot.comparison(result).axes[0].get_yticklabels()[0].get_text()
    'linear_coefficients (2)'
    """
    frame = given.with_columns(result, _NEEDED, "the result of compare").drop_nulls("difference")
    title = "Methods against all columns"
    if frame.is_empty():
        return canvas.nothing(title, "No method has a score.")
    frame = frame.sort("difference", descending=True, maintain_order=True)
    metric = frame["metric"][0]
    values = find_sign(metric) * frame.select("difference", "low", "high").to_numpy()
    note = "Each method's held-out score less that of all columns, with its 95% confidence "
    note += "interval. The best is first. In brackets is the mean number of features."
    note += " A point with no bar had too few rows for one." * (not np.isfinite(values).all())
    sizes = [f" ({round(size, 1):,g})" for size in frame["size"]]
    labels = canvas.fit_names(frame["method"].to_list(), sizes)
    figure, axes = canvas.start_rows(title, note, labels, row=0.3)
    axes.axvline(0, color=colours.INK, linewidth=0.8)
    for outcome, (label, colour, marker) in _OUTCOMES.items():
        if len(rows := np.flatnonzero(frame["outcome"] == outcome)):
            differences, lows, highs = values[rows].T
            axes.hlines(rows, lows, highs, color=colour, linewidth=1.6)
            axes.plot(differences, rows, marker, color=colour, ms=5, label=label)
    scales.plain_numbers(axes.xaxis)
    axes.set_xlabel(f"difference in {scales.name_metric(metric)}")
    canvas.legend(figure)
    return figure.finish(caption)
