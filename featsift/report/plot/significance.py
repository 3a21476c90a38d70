"""The q-values of `discoveries`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from featsift.messages.text import counted
from featsift.report import colours
from featsift.report.plot import canvas, given
from featsift.schemas import Discoveries

_SMALLEST_DRAWN = 1e-8
_TICKS = (1, 0.1, 0.01, 1e-4, 1e-6, _SMALLEST_DRAWN)
_TICK_LABELS = ("1", "0.1", "0.01", "10⁻⁴", "10⁻⁶", "≤ 10⁻⁸")


def discoveries(artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20) -> Figure:
    """`discoveries`: the q-value of each column or family, and the false discovery rate."""
    frame = given.frame(given.having(artifacts, "discoveries"), "discoveries", Discoveries)
    tested = _list_tested(frame)
    shown = tested.head(given.at_least_one(top))
    note = f"{counted(frame.filter('kept').height, 'column')} of {frame.height:,} discovered. "
    note += "Each is tested given all the others."
    note += f" The {top:,} smallest q-values are shown." if tested.height > top else ""
    endings = [f" + {size - 1:,} alike" if size > 1 else "" for size in shown["size"]]
    figure, axes = canvas.start_rows("Discoveries", note, shown["feature"].to_list(), endings)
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
    axes.set_xticks(_TICKS, _TICK_LABELS)
    axes.minorticks_off()
    canvas.legend(figure, columns=2)
    return figure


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
