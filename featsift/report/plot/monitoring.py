"""How far new rows have drifted."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from featsift.messages.text import counted
from featsift.report import colours
from featsift.report.plot import canvas, given, scales

_NEEDED = ("column", "drifted", "code", "distance", "missing", "missing_fitted")
_CHANGES = {"unseen": "new levels", "missing": "more missing"}
_SHORTEST_AXIS = 0.25  # so that sampling noise alone does not fill the plot


def drift(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20, caption: bool = True
) -> Figure:
    """How far each input column of new rows is from the rows that the selection was made on.

    Parameters
    ----------
    artifacts : polars.DataFrame or dict
        The result of `Selection.drift`, or a dict that holds it as `drift`.
    top : int, default 20
        How many columns to show: those that drifted, then the most distant.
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
    >>> table = load_diabetes(as_frame=True, scaled=False).frame[["bmi", "s5", "target"]]
    >>> selection = featsift.select(table, "target", method="linear_coefficients", cv=2)
    >>> figure = featsift.plot.drift(selection.drift(table.assign(bmi=table["bmi"] * 10)))
    >>> [text.get_text() for text in figure.axes[0].get_yticklabels()]
    ['bmi (units)', 's5']
    """
    source = given.having(artifacts, "drift")["drift"]
    frame = given.with_columns(source, _NEEDED, "the result of Selection.drift")
    if not frame["missing"].count():
        return canvas.nothing("Drift", "There were no columns or no rows to compare.")
    order = frame.sort("drifted", "distance", descending=True, nulls_last=True, maintain_order=True)
    shown = order.head(given.at_least_one(top))
    note = f"{frame['drifted'].sum():,} of {counted(frame.height, 'input column')} drifted"
    note += "; in brackets is what changed. " if frame["drifted"].any() else ". "
    note += "A bar is the distance between new and fitted rows, from 0 to 1: Kolmogorov–Smirnov "
    note += "for numbers, total variation for levels."
    note += " Dates have no bar." * bool(shown["distance"].null_count())
    note += f" The first {top:,} are shown." * (frame.height > top)
    endings = [
        f" ({_CHANGES.get(code, code)})" * has_drifted
        for code, has_drifted in shown.select("code", "drifted").iter_rows()
    ]
    labels = canvas.fit_names(shown["column"].to_list(), endings, set(frame["column"]))
    figure, axes = canvas.start_rows("Drift", note, labels)
    distances = shown["distance"].fill_null(0).to_numpy()
    drifted = shown["drifted"].to_numpy()
    for rows, colour, label in (
        (drifted, colours.CUT, "drifted"),
        (~drifted, colours.DROPPED, "no drift found"),
    ):
        if rows.any():
            axes.barh(np.flatnonzero(rows), distances[rows], 0.72, color=colour, label=label)
    rises = (shown["missing"] - shown["missing_fitted"]).to_numpy()
    if len(rows := np.flatnonzero(drifted & (rises > 0))):
        label = "rise in missing share"
        axes.plot(rises[rows], rows, "D", color=colours.INK, mec="white", ms=6, label=label)
    axes.set(xlim=(0, max(axes.get_xlim()[1], _SHORTEST_AXIS)), xlabel="distance")
    scales.plain_numbers(axes.xaxis)
    canvas.legend(figure)
    return figure.finish(caption)
