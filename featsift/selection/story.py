"""A selection in words."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import polars as pl

from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.messages.text import counted, printable, stage_name, width

if TYPE_CHECKING:
    from featsift.selection.result import Selection

LISTED = 20  # features in a summary
RELATED = 8  # other features in a story
NAME_WIDTH = 40  # a wider name has a line to itself


class Story(str):
    """Text that a prompt or a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def explain(selection: "Selection", name: str) -> str:
    """Each stage's verdict on one column or candidate, and what became of those tied to it."""
    name = str(name)
    verdict = _verdict_on(selection, name)
    lines = [_headline(selection, name, verdict)]
    steps = [
        (stage_name(stage), "passed", reason)
        for feature, stage, reason in selection._passed
        if feature == name and (stage, reason) != (verdict["stage"], verdict["reason"])
    ]
    outcome = "kept" if verdict["kept"] else "dropped"
    lines += _aligned([*steps, (stage_name(verdict["stage"]), outcome, verdict["reason"])])
    built = [each.name for each in selection._candidates if name in each.inputs]
    lines += _others(selection, built, f"It is part of {counted(len(built), 'candidate')}:")
    for each in selection._candidates:
        if each.name == name:
            lines += _others(selection, each.inputs, f"It is {each.describe()}:")
    rivals = selection.decisions.filter(~pl.col("kept"), related=name)["feature"]
    rivals = rivals.filter(~rivals.is_in([*built, name]))
    lines += _others(selection, list(rivals), f"{counted(len(rivals), 'feature')} gave way to it:")
    return Story("\n".join(map(printable, lines)))


def as_text(selection: "Selection") -> str:
    lines = [summary(selection), *_aligned(_listed(selection)), *_closing(selection)]
    return "\n".join(map(printable, lines))


def as_html(selection: "Selection") -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        opening = f'<{tag} style="text-align:left">'
        return "".join(f"{opening}{escape(printable(cell))}</{tag}>" for cell in cells)

    rows = "".join(f"<tr>{row('td', cells)}</tr>" for cells in _listed(selection))
    table = f"<table><tr>{row('th', ['feature', 'reason'])}</tr>{rows}</table>" if rows else ""
    closing = "".join(f"<p>{escape(printable(line))}</p>" for line in _closing(selection))
    return f"<div><p><b>{escape(printable(summary(selection)))}</b></p>{table}{closing}</div>"


def summary(selection: "Selection") -> str:
    data, count = selection._data, len(selection.features)
    targets = listed(selection._targets)
    return (
        f"Selection of {counted(count, 'feature')} for {targets} ({data['task']}), "
        f"using {len(selection.inputs):,} of {counted(data['columns'], 'column')}"
    )


def causes_of_drops(selection: "Selection") -> str:
    """The commonest first, such as: 12 correlated, 3 constant."""
    drops = selection.decisions.filter(~pl.col("kept")).group_by("code").len()
    counts = drops.sort("len", "code", descending=[True, False]).iter_rows()
    return ", ".join(f"{count:,} {code.replace('_', ' ')}" for code, count in counts)


def _verdict_on(selection: "Selection", name: str) -> dict:
    found = selection.decisions.filter(feature=name)
    if found.height:
        return found.row(0, named=True)
    if name in selection._targets:
        raise FeatsiftError(f"{name!r} is the target. Name a column or a candidate feature.")
    hint = did_you_mean(name, selection.decisions["feature"])
    raise FeatsiftError(
        f"no column or candidate named {name!r}.{hint or ' They are listed in decisions.'}"
    )


def _headline(selection: "Selection", name: str, verdict: dict) -> str:
    if name in (features := selection.features):
        return f"`{name}` was kept, as feature {features.index(name) + 1:,} of {len(features):,}."
    still = ", but a kept feature needs it" if name in selection.inputs else ""
    return f"`{name}` was dropped at the {stage_name(verdict['stage'])} stage{still}."


def _others(selection: "Selection", names: Sequence[str], heading: str) -> list[str]:
    """The final verdicts on some features, of which the kept come first, as in `decisions`."""
    if not names:
        return []
    shown = selection.decisions.filter(pl.col("feature").is_in(list(names))).head(RELATED)
    rows = [
        (name, "kept" if kept else "dropped", reason)
        for name, kept, reason in shown.select("feature", "kept", "reason").iter_rows()
    ]
    rest = [f"  ... and {len(names) - RELATED:,} more"] if len(names) > RELATED else []
    return [heading, *_aligned(rows), *rest]


def _listed(selection: "Selection") -> list[tuple[str, str]]:
    return selection.decisions.filter("kept").head(LISTED).select("feature", "reason").rows()


def _closing(selection: "Selection") -> list[str]:
    rest = len(selection.features) - LISTED
    lines = [f"  ... and {rest:,} more"] if rest > 0 else []
    if causes := causes_of_drops(selection):
        lines.append(f"Dropped: {causes}. See decisions, or explain(name).")
    return [*lines, *(f"Warning: {warning}" for warning in selection.warnings)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    if any(width(row[0]) > NAME_WIDTH for row in rows):
        return [line for name, *rest in rows for line in (f"  {name}", f"      {'  '.join(rest)}")]
    widths = [max(map(width, cells)) for cells in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True))
        for row in rows
    )
    return ["  " + "  ".join(cells).rstrip() for cells in padded]
