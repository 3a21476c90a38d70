"""What the report opens with: whether the selection is better, and what to worry about."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from featsift.drift.comparison import SCHEMA
from featsift.evaluation import Evaluation
from featsift.evaluation.verdict import MULTIPLE, describe_skill
from featsift.features.feature import inputs_of
from featsift.messages.cautions import find_new_warnings
from featsift.messages.text import counted, find_sign
from featsift.model_selection import nested
from featsift.report import certainty
from featsift.selection import Selection


class Drift(NamedTuple):
    """What the check of new rows found, and what it did not look at."""

    checked: pl.DataFrame  # no rows if nothing could be compared
    notes: Sequence[str]
    unchecked: list[str]  # which the features need
    unused: list[str]

    @property
    def drifted(self) -> pl.DataFrame:
        return self.checked.filter("drifted")


class Flag(NamedTuple):
    """A few words on a worry, and the id of the part of the page that has more."""

    words: str
    place: str
    is_grave: bool = False


def list_cautions(
    selection: Selection, evaluation: Evaluation | None
) -> tuple[list[str], list[str]]:
    """The alarms and the warnings. A warning that adds advice to an alarm takes its place."""
    if evaluation is None:
        return [], list(selection.warnings)
    warnings = [*selection.warnings, *find_new_warnings(evaluation.warnings, selection.warnings)]
    alarms = [
        next((each for each in warnings if each.startswith(alarm)), alarm)
        for alarm in evaluation.alarms
    ]
    return alarms, [each for each in warnings if each not in alarms]


def summarize_drift(artifacts: Mapping[str, Any]) -> Drift | None:
    """None if no new rows were given."""
    if "drift" not in artifacts and "drift_notes" not in artifacts:
        return None
    selection: Selection = artifacts["selection"]
    frame = artifacts.get("drift", pl.DataFrame(schema=SCHEMA))
    checked = frame.filter(pl.col("rows") > 0).sort("drifted", descending=True, maintain_order=True)
    seen, needed = set(checked["column"]), inputs_of(selection._chosen)
    others = set(selection._columns) - {*selection._list_used(), *selection._targets}
    return Drift(
        checked,
        artifacts.get("drift_notes", ()),
        unchecked=[name for name in needed if name not in seen],
        unused=[name for name in selection.decisions["feature"] if name in others],
    )


def list_flags(
    selection: Selection, evaluation: Evaluation | None, drift: Drift | None
) -> Iterator[Flag]:
    alarms, warnings = list_cautions(selection, evaluation)
    if alarms:
        yield Flag("The score may not hold on new rows", "alarms", is_grave=True)
    if drift and drift.drifted.height:
        yield Flag(f"{counted(drift.drifted.height, 'column')} drifted", "new-rows", is_grave=True)
    if drift and drift.unchecked:
        yield Flag(f"{counted(len(drift.unchecked), 'input')} not checked for drift", "new-rows")
    if warnings:
        yield Flag(counted(len(warnings), "warning"), "warnings")
    if evaluation and (doubtful := certainty.list_doubtful(selection.features, evaluation)):
        yield Flag(f"{counted(len(doubtful), 'feature')} may be there by chance", "certainty")


def summarize_scores(evaluation: Evaluation) -> dict[str, Any]:
    means = dict(evaluation.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    sign = find_sign(evaluation.metric)

    def show(difference: float) -> str:
        return f"{difference:+,.{nested.decimals(means)}f}".replace("-", "−")

    ends = sorted(sign * end for end in evaluation.interval)
    return _show_scores(means, evaluation.metric) | {
        "gain": _describe_gain(evaluation, means),
        "difference": show(sign * evaluation.difference),
        "interval": [show(end) for end in ends if math.isfinite(end)],
        "skill": describe_skill(evaluation),
        "retained": _show_retained(evaluation.retained_skill),
        "folds": certainty.count_folds(evaluation),
    }


def list_target_scores(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Nothing for a single target, whose scores head the page."""
    rows = evaluation.target_scores.to_dicts()
    return [row | _show_scores(row, row["metric"]) for row in rows if len(rows) > 1]


def describe_metric(metric: str) -> dict[str, str]:
    better = "lower" if find_sign(metric) < 0 else "higher"
    return {"metric": nested.plain_name(metric), "better": better}


def _show_scores(means: Mapping[str, Any], metric: str) -> dict[str, str]:
    return nested.show_scores(means, metric) | describe_metric(metric)


def _show_retained(share: float) -> tuple[str, str] | None:
    """A figure and its label."""
    if share >= MULTIPLE:
        return f"{share:,.1f}×", "all columns' skill"
    return None if math.isnan(share) else (f"{share:z.0%}", "of all columns' skill")


def _describe_gain(evaluation: Evaluation, means: Mapping[str, Any]) -> str:
    """By how much it is better or worse: as a share of an error, or in the units of a score."""
    if not math.isfinite(evaluation.difference):
        return ""
    sign, size = find_sign(evaluation.metric), abs(evaluation.difference)
    if sign < 0 and (means["all"] or 0) < 0:
        share = size / -means["all"]
        noun, amount = (
            "error",
            f"{share:.1%}" if share < 0.1 or 0.99 < share < 1 else f"{share:,.0%}",
        )
    else:
        noun, amount = "score", f"{size:,.{nested.decimals(means)}f}"
    opening = f"On rows that it never saw, the selection's {noun} is"
    if not amount.strip("0.%"):
        return f"{opening} about the same as with all columns."
    side = "higher" if sign * evaluation.difference > 0 else "lower"
    doubt = ", which may be chance" * (evaluation.outcome == "no measurable difference")
    return f"{opening} {amount} {side} than with all columns{doubt}."
