"""An evaluation in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from featsift.data.class_shares import count_classes
from featsift.data.dataset import CheckedData
from featsift.errors import listed
from featsift.evaluation.result import Evaluation
from featsift.evaluation.running import HeldOut
from featsift.evaluation.scenarios import UNSEEN, WITHOUT, Outcome
from featsift.messages.text import find_sign
from featsift.model_selection import nested
from featsift.model_selection.leaks import TargetLeak
from featsift.selection import Selection

MULTIPLE = 2  # from which the retained skill is told as so many times, and not as a percentage
_OPENINGS = {
    "helped": "The selection helped",
    "hurt": "The selection hurt",
    "no measurable difference": "The selection made no measurable difference",
}


def add(
    result: Evaluation,
    held: HeldOut,
    data: CheckedData,
    found: Sequence[TargetLeak],
    outcomes: Sequence[Outcome],
    previous: Selection | None,
) -> Evaluation:
    """The result with its verdict, which starts with whatever puts the score in doubt."""
    alarms = [each.finding for each in found]
    notes: list[str] = []
    for outcome in outcomes:
        is_alarm = outcome.name == WITHOUT or (result.beats_constant and not outcome.beats_constant)
        (alarms if is_alarm else notes).append(_describe_scenario(result, outcome))
    notes += _list_notes(held, data)
    if previous is not None and previous._data.get("fingerprint") == data.summary.fingerprint:
        alarms.append(
            "The score is optimistic, since previous was selected on these very rows. Evaluate "
            "without previous, or pass later rows as test."
        )
    elif previous is not None:
        notes.append("If previous was selected on some of these rows, the score is optimistic.")
    figures = _in_words(result, data) + _describe_targets(result.target_scores)
    sentences = filter(None, [*alarms, figures, describe_skill(result), *notes])
    return replace(result, verdict=" ".join(sentences), alarms=tuple(alarms), notes=tuple(notes))


def _get_means(result: Evaluation) -> dict[str, Any]:
    return dict(result.scores.group_by("model").agg(pl.mean("score")).iter_rows())


def _describe_scenario(result: Evaluation, outcome: Outcome) -> str:
    """Both scores, and when each applies."""
    means, metric = _get_means(result), nested.plain_name(result.metric)
    ours = nested.show_scores(means, result.metric)["selected"]
    other = f"could not be measured ({outcome.failure})"
    if not outcome.failure:
        own = {"selected": outcome.score, "all": None, "constant": outcome.constant}
        shown = nested.show_scores(own, result.metric)
        other = f"is {shown['selected']}, {_compare_with_constant(outcome, shown['constant'])}"
    named = listed(outcome.columns)
    if outcome.name == WITHOUT:
        known = "that column is" if len(outcome.columns) == 1 else "those columns are"
        return (
            f"Without {named}, held-out {metric} {other}. The {ours} that follows holds only if "
            f"{known} known when you predict."
        )
    if outcome.name == UNSEEN:
        return (
            f"{named} repeats, so the held-out {metric} of {ours} holds for new rows with an ID "
            f"that is in this table. For unseen IDs it {other}; to select for those, set "
            f"groups={named}."
        )
    return (
        f"The rows were shuffled, so the held-out {metric} of {ours} holds within the span of "
        f"{named}. For later rows it {other}; to select for those, set time={named}."
    )


def _compare_with_constant(outcome: Outcome, shown: str) -> str:
    if outcome.beats_constant:
        return f"against a constant's {shown}"
    if outcome.score is None or outcome.constant is None or outcome.score <= outcome.constant:
        return f"not measurably better than a constant's {shown}"
    return f"against a constant's {shown}, though the held-out rows disagree too much to be sure"


def _in_words(result: Evaluation, data: CheckedData) -> str:
    means = _get_means(result)
    sign = find_sign(result.metric)
    name = nested.plain_name(result.metric)
    ours, theirs, constant = nested.show_scores(means, result.metric).values()
    opening = _OPENINGS[result.outcome]
    if not result.conclusive:
        opening = "We can't tell whether the selection helped or hurt"
    low, high = sorted(sign * end for end in result.interval)
    digits = nested.decimals(means)
    spread = f"95% interval {low:+,.{digits}f} to {high:+,.{digits}f}"
    columns = "the only column" if data.width == 1 else f"all {data.width:,} columns"
    if data.is_screened:
        columns = "all the columns that the screen left"
    features = f"{result.mean_features:.3g} feature{'s' * (result.mean_features != 1)}"
    sentence = (
        f"{opening}: held-out {name} ({'lower' if sign < 0 else 'higher'} is better) is {ours} "
        f"with {features} and {theirs} with {columns} "
        f"(difference {sign * result.difference:+,.{digits}f}, "
        f"{spread if np.isfinite(low) else 'too few rows for an interval'}). "
        f"A constant prediction gives {constant}."
    )
    if result.beats_constant:
        return sentence
    doubt = "measurably " * bool((means["selected"] or 0) > (means["constant"] or 0))
    if means["all"] is not None and result.outcome == "hurt" and means["all"] > means["constant"]:
        return f"The selected features do not {doubt}beat a constant prediction. {sentence}"
    return f"Nothing beats a constant prediction: this is not {doubt}better than chance. {sentence}"


def describe_skill(result: Evaluation) -> str:
    """The sentence on skill, in the verdict and the report. Empty if there is no skill to state."""
    has_share = not np.isnan(result.retained_skill)
    if np.isnan(result.skill) or not (result.beats_constant or has_share):
        return ""
    ours = f"Skill, the share of a constant's error that a model saves, is {result.skill:z.1%}"
    if result.all_columns_skill <= 0:
        return f"{ours} with the selection, while all columns do no better than a constant."
    both = f"{ours} with the selection and {result.all_columns_skill:.1%} with all columns"
    if not has_share:
        return f"{both}. The held-out scores vary too much to give their ratio a 95% interval."
    low, high = result.retained_interval
    if result.retained_skill >= MULTIPLE:
        return (
            f"{both}: the selection has {result.retained_skill:,.1f} times their skill "
            f"(95% interval {low:z,.1f} to {high:,.1f})."
        )
    style = "z.1%" if high - low < 0.05 else "z.0%"
    return (
        f"{both}: the selection has {result.retained_skill:{style}} of their skill "
        f"(95% interval {low:{style}} to {high:{style}})."
    )


def _describe_targets(scores: pl.DataFrame) -> str:
    """Of several targets, each one's score, since their mean could hide one that is hurt."""
    if scores.height < 2:
        return ""
    sentences = []
    for row in scores.iter_rows(named=True):
        shown = nested.show_scores(row, row["metric"])
        hurt = ", so the selection hurt it" * (row["outcome"] == "hurt")
        sentences.append(
            f" For {row['target']!r}, {nested.plain_name(row['metric'])} is {shown['selected']}, "
            f"against {shown['all']} with all columns{hurt}."
        )
    return "".join(sentences)


def _advise(data: CheckedData, folds: int) -> str:
    """What would narrow the interval."""
    if data.has_named_groups:
        more = "more groups"
    elif data.time is not None:
        more = "a longer span of time"
    elif data.classes and (sizes := count_classes(data)).min() < sizes.max() / 4:
        more = f"more rows of class {data.classes[sizes.argmin()]!r}"
    elif data.event is not None:
        more = "more events"
    else:
        more = "more rows"
    if folds == 1:
        return f"hold out {more}"
    if data.summary.sampled:
        return "raise max_rows"
    if folds < nested.FEWEST_FOLDS:
        return f"use {nested.FEWEST_FOLDS} outer folds or more, or evaluate on {more}"
    return f"evaluate on {more}: four times the data about halves it"


def _list_notes(held: HeldOut, data: CheckedData) -> Iterator[str]:
    time_limit = held.time_limit
    if not held.conclusive:
        advice = (
            "raise time_budget"
            if time_limit.folds < time_limit.planned
            else _advise(data, time_limit.folds)
        )
        yield f"To narrow the interval, {advice}."
    if time_limit:
        yield str(time_limit)
