"""Score against the number of features, and where the cut fell."""

import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.figure import Figure

from featsift.messages.text import counted
from featsift.report import colours
from featsift.report.plot import canvas, given
from featsift.schemas import Curve, Verdicts

_CAUTION = "These scores made the choice, so they do not estimate future performance."


def forward_curve(artifacts: given.Artifacts | pl.DataFrame) -> Figure:
    """`forward_curve`, with its cut if `base_features` is there too."""
    found = given.having(artifacts, "forward_curve")
    cut = len(found["base_features"]) if "base_features" in found else None
    note = "The score as columns are added in ranked order."
    return _curve(given.frame(found, "forward_curve", Curve), cut, "Forward curve", note, "column")


def rfecv_curve(artifacts: given.Artifacts | pl.DataFrame) -> Figure:
    """`rfecv_curve`, with its cut if `rfecv_support` is there too."""
    found, cut = given.having(artifacts, "rfecv_curve"), None
    if "rfecv_support" in found:
        cut = int(given.frame(found, "rfecv_support", Verdicts)["kept"].sum())
    title, note = "Elimination curve (RFECV)", "The score as the weakest features are removed."
    return _curve(given.frame(found, "rfecv_curve", Curve), cut, title, note, "feature")


def _curve(curve: pl.DataFrame, cut: int | None, title: str, note: str, noun: str) -> Figure:
    points = curve.filter(pl.col("size") > 0).sort("size")
    if points.height < 2:
        return canvas.nothing(title, f"There were no two sets of {noun}s to compare.")
    figure, axes = canvas.start(title, f"{note} {_CAUTION}", 3.2)
    sizes, scores, spreads = (points[name].to_numpy() for name in ("size", "score", "spread"))
    axes.plot(sizes, scores, color=colours.KEPT, marker="o" if len(sizes) <= 40 else "", ms=4)
    if np.isfinite(spreads).any():
        low, high = scores - spreads, scores + spreads
        axes.fill_between(sizes, low, high, color=colours.KEPT_PALE, label="± 1 SD over folds")
    for constant in curve.filter(size=0)["score"]:
        axes.axhline(constant, color=colours.MUTED, linestyle=":", label="a constant prediction")
    if cut:
        axes.axvline(cut, color=colours.CUT, linestyle="--", label=f"cut at {counted(cut, noun)}")
    if sizes[-1] > 40 and sizes[-1] > 10 * sizes[0]:
        axes.set_xscale("log")
        steps = (1, 2, 5) if sizes[-1] < 1000 * sizes[0] else (1,)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    canvas.plain_numbers(axes.yaxis)
    axes.grid(axis="y", color=colours.RULE, linewidth=0.6)
    axes.set(xlabel=f"number of {noun}s", ylabel="inner score (higher is better)")
    canvas.legend(figure)
    return figure
