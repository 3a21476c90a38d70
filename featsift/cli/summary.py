"""What `featsift run` prints of its result, for a person or as JSON."""

from dataclasses import asdict
from typing import Any

import polars as pl

from featsift.cli import console
from featsift.data.dataset import CheckedData
from featsift.evaluation import Evaluation
from featsift.features.kinds.aggregates import OWN
from featsift.messages.text import counted, joined, printable
from featsift.report.certainty import count_votes, describe_certainty
from featsift.report.definitions import define
from featsift.report.redaction import Redaction
from featsift.selection import Selection, story

LISTED_FEATURES = 30


def as_json(
    data: CheckedData, selection: Selection, evaluated: Evaluation | None
) -> dict[str, Any]:
    return {
        "target": data.target,
        **data.target_kind.to_saved(),
        "task": data.task,
        "rows": data.summary.rows,
        "rows_used": data.height,
        "features": selection.features,
        "inputs": selection.inputs,
        "warnings": selection.warnings,
        "evaluation": evaluated and asdict(evaluated),
        "decisions": selection.decisions,
    }


def print_summary(data: CheckedData, selection: Selection, evaluated: Evaluation | None) -> None:
    """`data` has any features from other rows."""
    count = len(selection.features)
    if count:
        print(f"\nKept {counted(count, 'feature')}, from {printable(_name_sources(selection))}.")
        kept = selection.decisions.head(min(count, LISTED_FEATURES)).select("feature", "reason")
        if evaluated:
            votes = count_votes(selection.features[:LISTED_FEATURES], evaluated).values()
            kept.insert_column(1, pl.Series("chosen in", [str(each) for each in votes]))
            if any(each.family > each.own for each in votes):
                kept.insert_column(2, pl.Series("with similar", [str(e.family) for e in votes]))
        console.print_frame(kept)
        if count > LISTED_FEATURES:
            print(f"... and {count - LISTED_FEATURES:,} more")
        _print_definitions(selection, data)
    else:
        print("\nKept no features.")
    if causes := story.causes_of_drops(selection):
        print(f"Dropped: {causes}.")
    print()
    if evaluated is None:
        print("Not evaluated, so the held-out effect is unknown.")
        return
    print(evaluated.verdict)
    if sentences := list(describe_certainty(selection.features, evaluated, data.summary.columns)):
        print(f"\n{printable(' '.join(sentences))}")


def _name_sources(selection: Selection) -> str:
    tables = selection._derived.tables if selection._derived else ()
    others = ("earlier rows" if name == OWN else f"the table {name!r}" for name in tables)
    return joined([counted(len(selection.inputs), "column"), *others])


def _print_definitions(selection: Selection, data: CheckedData) -> None:
    lines = [
        printable(f"  {feature.name}: {words}")
        for feature in selection._chosen[:LISTED_FEATURES]
        if (words := define(feature, data, Redaction()))
    ]
    if lines:
        print("\nNew features:", *lines, "", sep="\n")
