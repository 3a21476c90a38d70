"""Dates and timestamps move on, so only implausible values and the time of day are checked."""

import polars as pl

from featsift.drift import messages
from featsift.drift.numbers import NumberCheck
from featsift.drift.profile import Times
from featsift.drift.shares import Finding, Shift, Threshold, find_largest
from featsift.features.types import as_floats

MIN_SPAN = 7 * 86_400  # seconds; in less, a part of a day would distort the times of day
_CHECKS = 3  # too early, too late, and the time of day


def read_hours(timestamps: pl.Series, zone: str | None) -> pl.Series | None:
    """The wall-clock times of day in hours, if the timestamps span enough days to compare."""
    seconds = as_floats(timestamps).sort()
    if seconds[-1] - seconds[0] < MIN_SPAN:
        return None
    local = timestamps.dt.convert_time_zone(zone) if zone else timestamps
    return as_floats(local.dt.time()) / 3600


def find_change(
    values: pl.Series, fitted: Times, fitted_rows: float, new_rows: float, threshold: Threshold
) -> Finding | None:
    """`values` are the present ones, and the sizes are effective sample sizes."""
    threshold = threshold.split(_CHECKS)
    numbers = as_floats(values)
    beyond = {"before": numbers < fitted.earliest}
    if fitted.latest is not None:
        beyond["after"] = numbers > fitted.latest
    candidates = []
    for side, outside in beyond.items():
        if share := int(outside.sum()) / len(values):
            example = values.filter(outside).head(1).cast(pl.String).item()
            change = messages.ImplausibleTimes(side, share, example)
            candidates.append(Finding(change, Shift(0.0, share, fitted_rows, new_rows)))
    if found := find_largest(candidates, threshold):
        return found
    if fitted.hours is None or (hours := read_hours(values, fitted.zone)) is None:
        return None
    # Rows that share a timestamp are one event.
    check = NumberCheck(fitted.hours, fitted_rows, min(new_rows, values.n_unique()))
    shifts = zip(fitted.hours.cuts, check.list_shifts(hours), strict=True)
    return find_largest(
        (Finding(messages.ChangedHours(cut, s.fitted, s.new), s) for cut, s in shifts), threshold
    )
