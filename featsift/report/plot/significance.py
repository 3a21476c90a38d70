"""The q-values of `discoveries`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from featsift.messages.text import counted
from featsift.report import colours
from featsift.report.plot import canvas, given
from featsift.schemas import Discoveries

_SMALLEST_DRAWN = 1e-8
_TICKS = {1: "1", 0.01: "0.01", 1e-4: "10⁻⁴", 1e-6: "10⁻⁶", _SMALLEST_DRAWN: "≤ 10⁻⁸"}
_TICK_WIDTH = 0.45  # inches


def discoveries(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20, caption: bool = True
) -> Figure:
    """The q-value of each column or family of columns, and the false discovery rate.

    Parameters
    ----------
    artifacts : polars.DataFrame or dict
        `discoveries`, or the result of `driver.execute` that holds it.
    top : int, default 20
        How many of the smallest q-values to show.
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
    >>> table = load_diabetes(as_frame=True).frame[["age", "sex", "bmi", "target"]]
    >>> inputs = {"data": table, "target": "target"}
    >>> artifacts = featsift.build_driver().execute(["discoveries"], inputs=inputs)
    >>> featsift.plot.discoveries(artifacts).axes[0].get_yticklabels()[0].get_text()
    'bmi'
    """
    frame = given.frame(given.having(artifacts, "discoveries"), "discoveries", Discoveries)
    tested = _list_tested(frame)
    shown = tested.head(given.at_least_one(top))
    note = f"Discovered: {frame['kept'].sum():,} of {counted(frame.height, 'column')}"
    if families := tested.filter("kept", pl.col("size") > 1).height:
        note += f", and {families:,} {'family' if families == 1 else 'families'} of similar ones"
    note += ". Each is tested given all the others, and is a discovery if it is past the line."
    note += f" The {top:,} smallest q-values are shown." if tested.height > top else ""
    endings = [f" + {size - 1:,} alike" if size > 1 else "" for size in shown["size"]]
    note += " “+ n alike” counts the other columns of a family." * any(endings)
    labels = canvas.fit_names(shown["feature"].to_list(), endings, set(frame["feature"]))
    figure, axes = canvas.start_rows("Discoveries", note, labels)
    q_values = np.maximum(shown["q_value"].to_numpy(), _SMALLEST_DRAWN)
    is_kept, is_family = shown["kept"].to_numpy(), shown["size"].to_numpy() > 1
    for rows, colour, marker, label in (
        (is_kept & ~is_family, colours.KEPT, "o", "discovered"),
        (is_kept & is_family, colours.COMPUTED, "D", "discovered as a family"),
        (~is_kept, colours.DROPPED, "o", "not significant"),
    ):
        if rows.any():
            places = np.flatnonzero(rows)
            axes.hlines(places, 1, q_values[rows], color=colour, linewidth=1.2)
            axes.scatter(q_values[rows], places, 28, colour, marker=marker, label=label, zorder=3)
    rate = frame["false_discovery_rate"][0]
    axes.axvline(rate, color=colours.CUT, linestyle="--", label=f"false discovery rate {rate:g}")
    axes.set(xscale="log", xlim=(1.5, _SMALLEST_DRAWN / 3), xlabel="q-value")
    stride = 1 if canvas.measure_room(figure, labels) > _TICK_WIDTH * len(_TICKS) else 2
    axes.set_xticks(list(_TICKS)[::stride], list(_TICKS.values())[::stride])
    axes.minorticks_off()
    canvas.legend(figure)
    return figure.finish(caption)


def _list_tested(frame: pl.DataFrame) -> pl.DataFrame:
    """The single columns, and each family under its leading member's name, by q-value."""
    singles = frame.filter(pl.col("family").is_null()).select("feature", "q_value", "kept", size=1)
    families = frame.drop_nulls("family").group_by("family", maintain_order=True)
    leads = families.agg(
        q_value=pl.first("family_q_value"),
        kept=pl.first("family_kept"),
        size=pl.len(),
    )
    both = pl.concat([singles, leads.rename({"family": "feature"})], how="vertical_relaxed")
    return both.drop_nulls("q_value").sort("q_value", maintain_order=True)
