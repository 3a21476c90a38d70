"""The check of the target's columns, which says what kind of target they make."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.data.target import encode_target, is_present
from featsift.data.target_kinds import Classes, Count, Member, Number, Several, Survival, Target
from featsift.errors import FeatsiftError, listed
from featsift.features.levels import require_exact_codes
from featsift.features.types import ARITHMETIC, as_floats, type_of
from featsift.messages.cautions import WholeNumbers
from featsift.messages.text import counted

FEWEST_ROWS = 2
FEWEST_EVENTS = 2
# Squared error suits large counts well enough. Small ones pile up at 0 or 1, and trail off upward.
_LEAST_SHARE_UP_TO_ONE = 0.05
_LARGEST_SMALL_COUNT = 10  # the median of those above 0
_LEAST_COUNT_SKEWNESS = 0.15
_FEWEST_RATINGS = 4  # so many consecutive classes may be a scale
_EVENT_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "event", "dead"), True),
    **dict.fromkeys(("0", "false", "no", "censored", "alive"), False),
}
_EVENT_FIX = "Use 1 or true where the event was observed, and 0 or false where it was censored."


class CheckedTarget(NamedTuple):
    kind: Target
    y: np.ndarray
    classes: tuple[Any, ...] = ()
    event: np.ndarray | None = None
    assumptions: tuple[WholeNumbers, ...] = ()


def check_target(
    targets: Sequence[pl.Series], task: str | None, event: pl.Series | None, is_weighted: bool
) -> CheckedTarget:
    """Only several targets may have missing values. `task` holds for each of them."""
    if task == "survival" and event is None:
        raise FeatsiftError(
            "task 'survival' needs to know which times are censored. Name with event the column "
            "that is 1 where the event was observed."
        )
    if event is not None:
        if task not in (None, "survival"):
            raise FeatsiftError(
                f"the event column {event.name!r} is for survival times, and task is {task!r}. "
                "Use task 'survival', or leave the event out."
            )
        if len(targets) > 1:
            raise FeatsiftError(
                f"survival has one target, the time, and was given {len(targets)}. Name the time "
                "alone: event names the column that says whether it was observed."
            )
        times = _check_not_negative(targets[0], "survival times", {*ARITHMETIC, "duration"})
        return CheckedTarget(Survival(event.name), times, event=_check_event(event))
    if len(targets) == 1:
        return _check_one(targets[0], task, is_weighted)
    y, checked = np.full((len(targets[0]), len(targets)), np.nan), []
    for place, series in enumerate(targets):
        present = is_present(series)
        if (count := int(present.sum())) < FEWEST_ROWS:
            raise FeatsiftError(
                f"the target {series.name!r} has a value in {counted(count, 'row')}, too few to "
                "learn from. Leave it out of the targets, or pass more rows."
            )
        checked.append(_check_one(series.filter(present), task, is_weighted))
        y[present, place] = checked[-1].y
    members = (
        Member(series.name, each.kind, each.classes)
        for series, each in zip(targets, checked, strict=True)
    )
    return CheckedTarget(
        Several(tuple(members)),
        y,
        assumptions=tuple(one for each in checked for one in each.assumptions),
    )


def _check_one(series: pl.Series, task: str | None, is_weighted: bool) -> CheckedTarget:
    if task == "count":
        return CheckedTarget(Count(), _check_counts(series, is_weighted))
    y, classes = encode_target(series, task)
    if classes:
        require_exact_codes(series, fix="If they are amounts, use task 'regression'.")
    assumptions = () if task else _list_assumptions(series, len(classes))
    return CheckedTarget(Classes() if classes else Number(), y, classes, None, assumptions)


def _list_assumptions(series: pl.Series, classes: int) -> tuple[WholeNumbers, ...]:
    """What was assumed of whole numbers, unless they are plainly amounts, as prices are."""
    if not series.dtype.is_numeric() or classes == 2:
        return ()
    values = as_floats(series).to_numpy()
    if values.min() < 0 or (values != np.round(values)).any():
        return ()
    like_ratings = classes >= _FEWEST_RATINGS and np.ptp(values) == classes - 1
    is_doubtful = bool(like_ratings) or _are_like_small_counts(values)
    could_be_codes = values.min() <= 1 and np.ptp(values) == series.n_unique() - 1
    if not (classes or is_doubtful or could_be_codes):
        return ()
    return (WholeNumbers(series.name, classes, is_doubtful),)


def _are_like_small_counts(values: np.ndarray) -> bool:
    skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
    return bool(
        np.mean(values <= 1) >= _LEAST_SHARE_UP_TO_ONE
        and np.median(values[values > 0]) <= _LARGEST_SMALL_COUNT
        and skewness >= _LEAST_COUNT_SKEWNESS
    )


def _check_counts(series: pl.Series, is_weighted: bool) -> np.ndarray:
    """With weights a fraction is a rate, and its weight the exposure."""
    values = _check_not_negative(series, "counts", ARITHMETIC)
    if not is_weighted and (fractions := values[values != np.round(values)]).size:
        raise FeatsiftError(
            f"the target {series.name!r} has fractions such as {fractions[0]:g}, and counts are "
            "whole numbers. Use task 'regression', or for a rate, name its exposure with weights."
        )
    return values


def _check_not_negative(series: pl.Series, what: str, types: Any) -> np.ndarray:
    if (kind := type_of(series.dtype)) not in types:
        raise FeatsiftError(
            f"the target {series.name!r} holds {kind} values such as {str(series[0])!r}, and "
            f"{what} are numbers, 0 or more. Make it such a number, or use another task."
        )
    values = as_floats(series).to_numpy()
    if (negative := values[values < 0]).size:
        raise FeatsiftError(
            f"the target {series.name!r} is negative in {negative.size:,} of {len(values):,} rows, "
            f"such as {negative[0]:g}, and {what} cannot be. Mend or remove those rows, or use "
            "another task."
        )
    return encode_target(series, "regression")[0]


def _check_event(series: pl.Series) -> np.ndarray:
    name, values = series.name, series.alias("")
    if type_of(values.dtype) == "text":
        values = values.cast(pl.String).str.strip_chars().str.to_lowercase()
    distinct = values.unique().sort().to_list()
    meanings = _EVENT_WORDS if values.dtype == pl.String else {0: False, 1: True}
    if len(distinct) > 2:
        raise FeatsiftError(
            f"the event column {name!r} has {len(distinct):,} values ({listed(distinct)}), and may "
            f"have only two. {_EVENT_FIX} Count a competing event as censored."
        )
    if not all(each in meanings for each in distinct):
        raise FeatsiftError(
            f"the event column {name!r} holds {listed(distinct)}, so it is unclear which rows had "
            f"the event. {_EVENT_FIX}"
        )
    observed = np.array([meanings[each] for each in values])
    if (count := int(observed.sum())) < FEWEST_EVENTS:
        raise FeatsiftError(
            f"the event column {name!r} has {'only 1 event' if count else 'no events'}, and "
            f"censored times alone leave nothing to learn. {_EVENT_FIX}"
        )
    return observed
