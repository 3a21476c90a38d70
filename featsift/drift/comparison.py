"""A batch of new rows against the profiles of its columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from featsift.drift import messages, times, words
from featsift.drift.levels import LevelCheck
from featsift.drift.numbers import NumberCheck
from featsift.drift.profile import Profile
from featsift.drift.shares import Finding, Shift, Threshold
from featsift.features.identifiers import are_long_and_unique, may_number_people
from featsift.features.types import as_floats

# The significance is for the whole batch. It is below the promised 5% because every batch is
# compared with the same fitted rows, whose own sampling error does not average out.
NOTABLE = Threshold(significance=0.025, effect=0.2)
GROSS = Threshold(significance=0.001, effect=0.6)
MAX_GROWTH = 10  # below this factor, a running total has grown, and not changed its units
MISSING_PART = 5  # the check of missing values gets one part in so many of a column's significance

SCHEMA = {
    "column": pl.String,
    "drifted": pl.Boolean,
    "reason": pl.String,
    "code": pl.String,
    "p_value": pl.Float64,
    "distance": pl.Float64,
    "factor": pl.Float64,
    "missing": pl.Float64,
    "missing_fitted": pl.Float64,
    "unseen": pl.Float64,
    "unseen_expected": pl.Float64,
    "rows": pl.Int64,
}


@dataclass
class _Result:
    findings: list[Finding] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)

    def add(self, finding: Finding | None) -> None:
        if finding is not None:
            self.findings.append(finding)


def compare(
    batch: pl.DataFrame,
    profiles: Mapping[str, Profile],
    types: Mapping[str, str],
    groups: pl.Series | None,
    threshold: Threshold,
    summaries: Collection[str] = (),
    totals: Collection[str] = (),
) -> pl.DataFrame:
    """A row of `SCHEMA` for each profile. `groups` has each row's group, if the batch tells.

    `summaries` of earlier rows grow with the record, and are alike for rows of one time. So they
    drift only by going missing or by changing their units, as when their table has a fault.
    `totals` are those of the whole past.
    """
    group_size = None
    if groups is not None and len(groups):
        group_size = sum(size**2 for size in groups.unique_counts()) / len(groups)
    for_each = threshold.split(len(profiles))
    rows = []
    for name, profile in profiles.items():
        result = _compare_column(batch.get_column(name), types[name], group_size, profile, for_each)
        if name in summaries:
            result.findings = [each for each in result.findings if _is_fault(each, name in totals)]
        rows.append({"column": name, "rows": batch.height, **_describe(result, batch.height)})
    return pl.DataFrame({key: [row.get(key) for row in rows] for key in SCHEMA}, SCHEMA)


def _is_fault(finding: Finding, is_total: bool) -> bool:
    if isinstance(change := finding.change, messages.ChangedUnits):
        return not (is_total and 1 / MAX_GROWTH < change.estimate < MAX_GROWTH)
    return isinstance(change, messages.MoreMissing)


def _read_present(series: pl.Series, fitted_type: str) -> pl.Series:
    """The values that are not missing: as text, as dates or timestamps, or else as floats."""
    series = series.alias("value").drop_nulls()
    if fitted_type == "text":
        return series.cast(pl.String)
    if fitted_type in ("date", "datetime"):
        return series
    numbers = as_floats(series)
    numbers = numbers.filter(numbers.is_finite())
    if fitted_type == "boolean":
        return (numbers + 0.0).cast(pl.String).replace({"0.0": "false", "1.0": "true"})
    return numbers


def _compare_column(
    column: pl.Series,
    fitted_type: str,
    group_size: float | None,
    profile: Profile,
    threshold: Threshold,
) -> _Result:
    name, height, values = column.name, len(column), _read_present(column, fitted_type)
    result = _Result(figures={"missing_fitted": profile.missing})
    if not height:
        return result
    new_rows = height / _find_design_effect(profile, height, group_size)
    missing = Shift(profile.missing, 1 - len(values) / height, profile.rows, new_rows)
    result.figures["missing"] = missing.new
    for_missing = threshold.split(MISSING_PART)
    if missing.new > missing.fitted and for_missing.is_met(missing):
        result.add(Finding(messages.MoreMissing(missing.fitted, missing.new), missing))
    if values.is_empty():
        return result
    threshold = Threshold(threshold.significance - for_missing.significance, threshold.effect)
    fitted_rows = max(profile.rows * (1 - missing.fitted), 1.0)
    sizes = (fitted_rows, new_rows * (1 - missing.new))
    if profile.words is not None:
        threshold = threshold.split(2) if profile.levels else threshold
        result.add(words.find_change(values, profile.words, *sizes, threshold))
    if profile.numbers is not None:
        numbers = NumberCheck(profile.numbers, *sizes, fitted_type)
        values = as_floats(values)
        result.figures["distance"] = numbers.measure_distance(values)
        are_ids = may_number_people(name) or are_long_and_unique(values.to_numpy())
        result.add(numbers.find_change(values, threshold, is_secret=are_ids))
    elif profile.levels is not None:
        levels = LevelCheck(name, values, profile.levels, *sizes)
        result.figures["distance"] = levels.measure_distance()
        result.figures["unseen"] = levels.unseen.new
        result.figures["unseen_expected"] = levels.unseen.fitted
        result.add(levels.find_change(threshold))
    elif profile.times is not None:
        result.add(times.find_change(values, profile.times, *sizes, threshold))
    return result


def _find_design_effect(profile: Profile, height: int, group_size: float | None) -> float:
    """Kish's design effect. Without their groups, new rows are taken to come in whole groups."""
    if profile.grouping is None:
        return 1.0
    size = group_size or min(profile.grouping.size, height)
    return 1 + (size - 1) * profile.grouping.correlation


def _describe(result: _Result, height: int) -> dict[str, Any]:
    findings = sorted(result.findings, key=lambda each: -each.shift.difference)
    if not findings:
        calm = messages.NoChange() if height else messages.NoRows()
        return {"drifted": False, "reason": str(calm), "code": calm.code, **result.figures}
    changes = [each.change for each in findings]
    factors = (each.estimate for each in changes if isinstance(each, messages.ChangedUnits))
    return {
        "drifted": True,
        "reason": "; ".join(map(str, changes)),
        "code": changes[0].code,
        "p_value": findings[0].shift.p_value,
        "factor": next(factors, None),
        **result.figures,
    }
