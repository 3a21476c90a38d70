"""The figure that every plot is drawn on."""

import contextlib
import io
import itertools
import re
import textwrap
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from featsift.files import is_path, locate, replacing
from featsift.messages.text import width
from featsift.report import colours
from featsift.report.labels import shortened_apart, wrapped
from featsift.report.plot import fonts

WIDTH = 5.6  # inches, like every length here
NARROW_WIDTH = 3.8  # at which text of TEXT_SIZE is over 11 px on a phone's 340 px
TEXT_SIZE = 9  # points; no text is smaller
LETTER = 0.072  # the mean width of a letter of that size
LINE = 0.15  # the height of a line of it
ROW = 0.21
LINE_LETTERS = 30  # a longer name is wrapped
NAME_LETTERS = 54  # and a longer one shortened
_MARGIN = 0.08
_HANDLE = 0.45  # a legend's swatch, with the gaps beside it
_COLLAPSING_SPACE = re.compile("^ | (?= |$)")  # which a viewer of SVG would not show
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_TRUETYPE: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    "ps.fonttype": 42,
    "ps.useafm": False,
}
_width = ContextVar("width", default=WIDTH)


class Plot(Figure):
    """A figure with a title and a note. Its SVG holds text, and its PDF embeds TrueType fonts."""

    title = note = undrawable = ""

    def savefig(self, fname: Any, **options: Any) -> None:
        path = locate(fname) if is_path(fname) else None
        if path and not options.get("format"):
            if not path.suffix:  # as Matplotlib names it
                path = path.parent / f"{path.name}.{self.canvas.get_default_filetype()}"
            options["format"] = path.suffix[1:]
        if self.undrawable and "svg" not in (options.get("format") or "").lower():
            warnings.warn(
                f"no installed font has {self.undrawable[:5]!r}. Save the plot as SVG, "
                "or install a font that has, such as Noto Sans CJK.",
                stacklevel=2,
            )
        # PdfPages embeds its fonts when it closes, and the text must be encoded for that type.
        embedding = {} if isinstance(fname, PdfPages) else _TRUETYPE
        style: Any = embedding | {"svg.fonttype": "none", "svg.hashsalt": self.title}
        writing = replacing(path) if path else nullcontext(fname)
        with fonts.quietly(), matplotlib.rc_context(style), writing as target:
            super().savefig(target, **options)

    def _repr_svg_(self) -> str:
        buffer = io.StringIO()
        self.savefig(buffer, format="svg", metadata=_NO_METADATA)
        return "<svg" + buffer.getvalue().partition("<svg")[2]

    def freeze_layout(self) -> None:
        """Lay it out once and for all, which saves `savefig` a trial drawing."""
        if engine := self.get_layout_engine():
            with fonts.quietly():
                engine.execute(self)
        # Without an engine, Matplotlib would take whichever the user's style asks for.
        with matplotlib.rc_context({"figure.autolayout": False}):
            self.set_layout_engine(None)

    def finish(self, caption: bool) -> "Plot":
        """The figure, with its title and its note above it if `caption`."""
        if not caption:
            return self
        lines = textwrap.wrap(self.note, int((self.get_figwidth() - 2 * _MARGIN) / LETTER))
        body = self.get_figheight()
        height = body + 0.4 + LINE * len(lines)
        self.set_figheight(height)
        self.set_layout_engine("constrained", rect=(0, 0, 1, body / height))
        style: dict[str, Any] = {"transform": self.dpi_scale_trans, "va": "top"}
        style |= {"parse_math": False, "fontfamily": self.find_fonts(self.note)}
        top = height - _MARGIN
        self.text(_MARGIN, top, self.title, size=12, weight="bold", color=colours.INK, **style)
        note = "\n".join(lines)
        self.text(_MARGIN, top - 0.25, note, size=TEXT_SIZE, color=colours.MUTED, **style)
        return self

    def find_fonts(self, text: str) -> list[str]:
        """The font families for the text. `savefig` warns of the characters that none has."""
        families, lacking = fonts.families(text)
        self.undrawable = "".join(dict.fromkeys(self.undrawable + lacking))
        return families


@contextlib.contextmanager
def narrow() -> Iterator[None]:
    """Draw this thread's plots for a phone's screen."""
    token = _width.set(NARROW_WIDTH)
    try:
        yield
    finally:
        _width.reset(token)


def start(title: str, note: str, height: float) -> tuple[Plot, Axes]:
    """A figure whose one plot, labels included, is `height` inches tall."""
    figure = Plot(figsize=(_width.get(), height), dpi=150, facecolor="white", layout="constrained")
    figure.title = title
    figure.note = note
    axes = figure.add_subplot(facecolor="white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(colours.DROPPED)
    axes.tick_params(which="both", color=colours.DROPPED, labelcolor=colours.INK)
    axes.tick_params(which="both", labelsize=TEXT_SIZE)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=colours.MUTED, size=TEXT_SIZE, parse_math=False)
    return figure, axes


def start_rows(title: str, note: str, labels: Sequence[str], row: float = ROW) -> tuple[Plot, Axes]:
    """A figure with a row for each label, the first at the top."""
    row = max(row, ROW + LINE * max((label.count("\n") for label in labels), default=0))
    figure, axes = start(title, note, 0.65 + row * max(len(labels), 2))
    name_ticks(figure, axes.yaxis, labels)
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(axis="x", color=colours.RULE, linewidth=0.6)
    # Centred, a long label would run off the figure where the names leave the plot little room.
    axes.xaxis.label.set(x=1, ha="right")
    return figure, axes


def nothing(title: str, why: str) -> Plot:
    """A figure that says why there is nothing to draw."""
    figure, axes = start(title, why, 0.4)
    axes.set_axis_off()
    return figure.finish(caption=True)


def fit_names(
    names: Sequence[str], endings: Sequence[str] = (), columns: Collection[str] = ()
) -> list[str]:
    """A label of up to three lines for each name and its ending. Formulas are made of `columns`."""
    room = NAME_LETTERS - max(map(width, endings), default=0)
    pairs = itertools.zip_longest(shortened_apart(names, room, columns), endings, fillvalue="")
    labels = (wrapped(name + ending, LINE_LETTERS) for name, ending in pairs)
    return [_COLLAPSING_SPACE.sub("\N{NO-BREAK SPACE}", label) for label in labels]


def name_ticks(figure: Plot, axis: Axis, labels: Sequence[str], **style: Any) -> None:
    families = figure.find_fonts("".join(labels))
    axis.set_ticks(
        range(len(labels)), labels, parse_math=False, usetex=False, fontfamily=families, **style
    )


def number_rows(axes: Axes, numbers: Sequence[int]) -> None:
    """A number between each row and its label."""
    axes.yaxis.remove_overlapping_locs = False
    axes.set_yticks(range(len(numbers)), list(map(str, numbers)), minor=True)
    axes.tick_params(axis="y", which="minor", labelcolor=colours.MUTED)
    axes.tick_params(axis="y", which="major", pad=TEXT_SIZE * (1 + 0.65 * len(str(max(numbers)))))


def measure_room(figure: Plot, labels: Sequence[str]) -> float:
    """About how wide the plot beside these labels is."""
    return figure.get_figwidth() - 2 * _MARGIN - _measure(labels)


def legend(figure: Plot, swatches: dict[str, str] | None = None) -> None:
    """Below the plot: these labels' colours, then whatever was drawn with a label."""
    patches = [Patch(color=colour, label=text) for text, colour in (swatches or {}).items()]
    add_legend(figure, [*patches, *figure.axes[0].get_legend_handles_labels()[0]])


def add_legend(figure: Plot, handles: Sequence[Any]) -> None:
    """Below the plot, in as many columns as fit. The figure grows to hold it."""
    if not handles:
        return
    labels = [handle.get_label() for handle in handles]
    columns = int(figure.get_figwidth() / (_measure(labels) + _HANDLE)) or 1
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.1 + ROW * -(-lines // columns))
    box = figure.legend(
        handles,
        ["?"] * len(handles),  # matplotlib may skip a label that starts with an underscore
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        prop={"size": TEXT_SIZE, "family": figure.find_fonts("".join(labels))},
        labelcolor=colours.MUTED,
        handlelength=1.8,
        handletextpad=0.5,
        columnspacing=1.2,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)


def _measure(labels: Sequence[str]) -> float:
    return LETTER * max((width(line) for each in labels for line in each.split("\n")), default=0)
