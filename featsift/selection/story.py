"""A selection in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import polars as pl

from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.messages import causes
from featsift.messages.outcomes import Shaped, Used
from featsift.messages.reasons import BeyondSize
from featsift.messages.text import counted, joined, printable, quoted, stage_name, width
from featsift.selection import outcomes, resizing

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
    lines += _aligned([*steps, (name_last_stage(verdict), verdict["outcome"], verdict["reason"])])
    built = [each.name for each in selection._candidates if name in each.inputs]
    lines += _others(selection, built, f"It is an input of {counted(len(built), 'candidate')}:")
    for each in selection._candidates:
        if each.name == name:
            same = (own for own in selection._chosen if (own.name, own.kind) == (name, each.kind))
            whole = next(same, each)  # with its weights
            lines += _others(selection, each.inputs, f"It is {whole.describe()}:")
    tied = selection.decisions.filter(
        ~pl.col("kept"),
        ~pl.col("feature").is_in([*built, name]),
        ~pl.col("code").is_in(list(outcomes.ONLY_AN_INPUT)),
        related=name,
    )
    gave_way = pl.col("code").is_in(list(outcomes.GAVE_WAY))
    losers = tied.filter(gave_way)["feature"].to_list()
    lines += _others(selection, losers, f"{counted(len(losers), 'feature')} gave way to it:")
    similar = tied.filter(~gave_way)["feature"].to_list()
    lines += _others(selection, similar, f"It is similar to {counted(len(similar), 'column')}:")
    return Story("\n".join(map(printable, lines)))


def with_outcomes(selection: "Selection") -> pl.DataFrame:
    """The decisions, with an `outcome`: kept, dropped, or used (only inside kept features)."""
    is_used = pl.col("feature").is_in(selection._list_used()) | (pl.col("code") == Shaped.code)
    outcome = pl.when("kept").then(pl.lit("kept")).when(is_used).then(pl.lit("used"))
    return selection.decisions.with_columns(outcome=outcome.otherwise(pl.lit("dropped")))


def find_last_stage(verdict: Mapping[str, Any]) -> str:
    """Pruning records what the search for generated features had already turned down."""
    was_generation = verdict["code"] in {*outcomes.LOST_TO_INPUTS, "overfits"}
    return "pairs" if was_generation and verdict["stage"] == "correlation" else verdict["stage"]


def name_last_stage(verdict: Mapping[str, Any]) -> str:
    return stage_name(find_last_stage(verdict))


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
    """Such as: 5 columns (3 ranked too low, 2 constant). Empty if nothing was dropped.

    Generated candidates are counted apart, and a column that a kept feature needs is not counted.
    """
    drops = with_outcomes(selection).filter(outcome="dropped")
    is_generated = pl.col("feature").is_in([each.name for each in selection._candidates])
    groups = {
        "column": drops.filter(~is_generated),
        "generated candidate": drops.filter(is_generated),
    }
    parts = [
        f"{counted(rows.height, noun)} ({_count_causes(selection, rows)})"
        for noun, rows in groups.items()
        if rows.height
    ]
    return joined(parts) if parts else ""


def _count_causes(selection: "Selection", drops: pl.DataFrame) -> str:
    """The commonest first."""
    by_size = str(BeyondSize(len(selection.features)))
    limits = None if _is_resized(selection) else causes.describe_limits(selection._settings)

    def describe(code: str, stage: str) -> str:
        if code != BeyondSize.code:
            return causes.describe_code(code)
        return limits if limits and stage != resizing.STAGE else by_size

    rows = drops.select("code", "stage").sort("code", "stage").iter_rows()
    counts = Counter(describe(*row) for row in rows).most_common()
    if len(counts) == 1:
        return counts[0][0]
    return ", ".join(f"{count:,} {phrase}" for phrase, count in counts)


def _is_resized(selection: "Selection") -> bool:
    """Whether `at` made it. A linear model's shapes at other sizes have that stage without it."""
    decided = selection.decisions.filter(stage=resizing.STAGE)
    generated = [each.name for each in selection._candidates]
    return decided["kept"].any() or not decided["feature"].is_in(generated).all()


def _verdict_on(selection: "Selection", name: str) -> dict:
    found = with_outcomes(selection).filter(feature=name)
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
    if verdict["outcome"] == "used":
        users = outcomes.list_users([*selection._chosen, *selection._list_derived()]).get(name) or [
            verdict["related"]
        ]
        return f"`{name}` {Used(users)}, though it is not a feature by itself."
    return f"`{name}` was dropped at the {name_last_stage(verdict)} stage."


def _others(selection: "Selection", names: Sequence[str], heading: str) -> list[str]:
    """The final verdicts on some features, of which the kept come first, as in `decisions`."""
    if not names:
        return []
    shown = with_outcomes(selection).filter(pl.col("feature").is_in(list(names))).head(RELATED)
    rows = shown.select("feature", "outcome", "reason").rows()
    rest = [f"  ... and {len(names) - RELATED:,} more"] if len(names) > RELATED else []
    return [heading, *_aligned(rows), *rest]


def _listed(selection: "Selection") -> list[tuple[str, str]]:
    return selection.decisions.filter("kept").head(LISTED).select("feature", "reason").rows()


def _closing(selection: "Selection") -> list[str]:
    rest = len(selection.features) - LISTED
    lines = [f"  ... and {rest:,} more"] if rest > 0 else []
    if (inputs := selection.inputs) != selection.features:
        lines.append(f"Needs {counted(len(inputs), 'column')}: {quoted(inputs, LISTED)}.")
    if selection._derived:
        lines.append(f"To transform, pass {selection._derived.describe_needs()}.")
    if drops := causes_of_drops(selection):
        lines.append(f"Dropped: {drops}. See decisions, or explain(name).")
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
