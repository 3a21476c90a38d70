"""The figure that every plot is drawn on."""

import io
import itertools
import os
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from featsift.report import colours
from featsift.report.labels import shortened_apart
from featsift.report.plot import fonts

WIDTH = 5.6  # inches: two fit side by side on a laptop, and one is still legible on a phone
ROW = 0.21
NAME_WIDTH = 30
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Plot(Figure):
    """A figure with a title and a note. Its SVG holds text, which the viewer's fonts draw."""

    title = note = undrawable = ""

    def savefig(self, fname: Any, **options: Any) -> None:
        path = os.fspath(fname) if isinstance(fname, str | os.PathLike) else ""
        if self.undrawable and "svg" not in (options.get("format") or path[-4:]).lower():
            warnings.warn(
                f"no installed font has {self.undrawable[:5]!r}. Save the plot as SVG, "
                "or install a font that has, such as Noto Sans CJK.",
                stacklevel=2,
            )
        with (
            fonts.quietly(),
            matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": self.title}),
        ):
            super().savefig(fname, **options)

    def _repr_svg_(self) -> str:
        buffer = io.StringIO()
        self.savefig(buffer, format="svg", metadata=_NO_METADATA)
        return "<svg" + buffer.getvalue().partition("<svg")[2]

    def without_heading(self) -> "Plot":
        """For a page that sets the title and the note in its own type."""
        for text in list(self.texts):
            text.remove()
        self.set_figheight(self.get_figheight() - _heading_height(self.note))
        self.set_layout_engine("constrained")
        return self


def start(title: str, note: str, height: float) -> tuple[Plot, Axes]:
    """A figure whose one plot, labels included, is `height` inches tall."""
    heading = _heading_height(note)
    figure = Plot(figsize=(WIDTH, height + heading), dpi=150, facecolor="white")
    figure.title, figure.note = title, note
    figure.set_layout_engine("constrained", rect=(0, 0, 1, height / (height + heading)))
    inches: dict[str, Any] = {"transform": figure.dpi_scale_trans, "va": "top", "parse_math": False}
    top = height + heading - 0.08
    figure.text(0.08, top, title, size=12, weight="bold", color=colours.INK, **inches)
    figure.text(0.08, top - 0.25, "\n".join(_lines(note)), size=9, color=colours.MUTED, **inches)
    axes = figure.add_subplot(facecolor="white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(colours.DROPPED)
    axes.tick_params(color=colours.DROPPED, labelcolor=colours.INK, labelsize=9.5)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=colours.MUTED, size=9.5, parse_math=False)
    return figure, axes


def start_rows(
    title: str, note: str, names: Sequence[str], endings: Sequence[str] = (), row: float = ROW
) -> tuple[Plot, Axes]:
    """A figure with a labelled row for each name, the first at the top."""
    figure, axes = start(title, note, 0.95 + row * max(len(names), 2))
    name_ticks(figure, axes.yaxis, names, endings)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color=colours.RULE, linewidth=0.6)
    return figure, axes


def nothing(title: str, why: str) -> Plot:
    """A figure that says why there is nothing to draw."""
    figure, axes = start(title, why, 0.4)
    axes.set_axis_off()
    return figure


def name_ticks(
    figure: Plot, axis: Axis, names: Sequence[str], endings: Sequence[str] = (), **style: Any
) -> None:
    pairs = itertools.zip_longest(shortened_apart(names, NAME_WIDTH), endings, fillvalue="")
    labels = [name + ending for name, ending in pairs]
    families, figure.undrawable = fonts.families("".join(labels))
    axis.set_ticks(
        range(len(labels)), labels, parse_math=False, usetex=False, fontfamily=families, **style
    )


def plain_numbers(axis: Axis) -> None:
    """Plain numbers, with no offset or power of ten off in a corner."""
    axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:z,.7g}".replace("-", "−"))


def legend(figure: Figure, swatches: dict[str, str] | None = None, columns: int = 3) -> None:
    """Below the plot: these labels' colours, then whatever was drawn with a label."""
    handles = [Patch(color=colour, label=text) for text, colour in (swatches or {}).items()]
    if every := [*handles, *figure.axes[0].get_legend_handles_labels()[0]]:
        figure.legend(
            handles=every,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=9,
            labelcolor=colours.MUTED,
            handlelength=1.4,
            columnspacing=1.4,
        )


def _lines(note: str) -> list[str]:
    return textwrap.wrap(note, 80)


def _heading_height(note: str) -> float:
    return 0.4 + 0.16 * len(_lines(note))
