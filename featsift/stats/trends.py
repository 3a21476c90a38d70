"""The pattern in the means of ordered bins: a trend, a step, or peaks."""

from typing import Literal

import numpy as np
import scipy

from featsift.stats.binned_means import Means

SIGNIFICANCE = 0.01
# A departure from a pattern counts if it is this share of the range and this many standard errors,
# or else half of the range.
CLEAR_SHARE, CLEAR_Z = 0.15, 3.0
STEP_MARGIN = 8.0  # of chi-squared, by which a step must fit better than a smooth curve
OUTSIDE, INSIDE, BETWEEN = 0, 1, -1  # where a bin lies from a plateau

Trend = Literal["flat", "rising", "falling", "uneven"]


def differ(means: Means) -> bool:
    """Whether a chi-squared test finds a difference between the bins."""
    freedom = len(means.values) - 1
    return freedom > 0 and scipy.stats.chi2.sf(means.chi_squared, freedom) < SIGNIFICANCE


def find_trend(means: Means) -> Trend:
    """Rising or falling as the ends say, unless two bins are clearly in the other order."""
    if not differ(means):
        return "flat"
    values, errors = means.values, means.standard_errors
    direction = np.sign(values[-1] - values[0])
    setbacks = np.triu(direction * (values[:, None] - values))
    is_reversed = _is_clear(setbacks, np.hypot(errors[:, None], errors), np.ptp(values))
    if not direction or is_reversed.any():
        return "uneven"
    return "rising" if direction > 0 else "falling"


def find_plateau(means: Means, is_one_value: np.ndarray, is_cyclic: bool) -> np.ndarray | None:
    """Each bin's side, if the means have just two levels: a run of bins, and those outside it.

    The run never has the first bin. If it has the last, that is a single step. A step that falls
    within a bin of several values leaves that bin `BETWEEN`.
    """
    values, sizes = means.values, means.sizes
    sides = _fit_plateau(means)
    edges = np.flatnonzero(np.diff(sides)) + 1
    runs = np.split(np.arange(len(values)), edges)
    levels = pool(means, sides)
    strays = (values - levels[sides]) / (levels[1 - sides] - levels[sides]) * ~is_one_value
    for edge in edges:
        if strays[worst := edge - 1 + strays[edge - 1 : edge + 1].argmax()] > CLEAR_SHARE:
            sides[worst] = BETWEEN
    kept = sides != BETWEEN
    # One bin of several values cannot show that the mean is level within it.
    if not all(kept[run].sum() > 1 or is_one_value[run].any() for run in runs):
        return None
    levels = pool(means, sides)
    departures = np.abs(values - levels[sides])[kept]
    if _is_clear(departures, means.standard_errors[kept], np.ptp(levels)).any():
        return None
    places = np.flatnonzero(kept)
    smooth = [np.vander(places, len(edges) + 1)]  # a line, or a parabola
    if is_cyclic:
        angles = 2 * np.pi * places / len(values)
        smooth.append(np.column_stack([np.ones(len(places)), np.sin(angles), np.cos(angles)]))
    misfit = min(_measure_misfit(curves, means.take(places)) for curves in smooth)
    gain = misfit - sizes[kept] @ departures**2
    total = _measure_misfit(np.ones((len(values), 1)), means)
    return sides if means.chi_squared * gain > STEP_MARGIN * total else None


def pool(means: Means, sides: np.ndarray) -> np.ndarray:
    """The mean outside a plateau, and the mean inside it."""
    parts = (means.take(np.flatnonzero(sides == side)) for side in (OUTSIDE, INSIDE))
    return np.array([np.average(part.values, weights=part.sizes) for part in parts])


def find_peaks(means: Means, is_cyclic: bool = False) -> list[int]:
    """The bins that stand clearly above the ground on both of their sides."""
    bins = np.arange(len(means.values))
    if is_cyclic:  # from the lowest, all the way round to it
        bins = (np.append(bins, 0) + means.values.argmin()) % len(bins)
    values, errors = means.values[bins], means.standard_errors[bins]
    peaks, found = scipy.signal.find_peaks(values, prominence=0)
    left, right = found["left_bases"], found["right_bases"]
    ground = np.where(values[left] > values[right], left, right)
    doubts = np.hypot(errors[peaks], errors[ground])
    return sorted(bins[peaks[_is_clear(found["prominences"], doubts, np.ptp(values))]].tolist())


def _is_clear(amounts: np.ndarray, errors: np.ndarray, extent: float) -> np.ndarray:
    is_large = amounts > CLEAR_SHARE * extent
    return (is_large & (amounts > CLEAR_Z * errors)) | (amounts > extent / 2)


def _fit_plateau(means: Means) -> np.ndarray:
    """The sides of the plateau that explains the most, of every start and stop."""
    bins = np.arange(len(means.values))
    starts, stops = (each[:, None] + 1 for each in np.triu_indices(len(bins), 1))
    inside = (starts <= bins) & (bins < stops)
    excess = means.sizes * (means.values - np.average(means.values, weights=means.sizes))
    explained = (inside @ excess) ** 2 / ((inside @ means.sizes) * (~inside @ means.sizes))
    return inside[explained.argmax()].astype(int)


def _measure_misfit(curves: np.ndarray, means: Means) -> float:
    """The weighted sum of squares that the best sum of these curves leaves."""
    roots = np.sqrt(means.sizes)
    design, values = curves * roots[:, None], means.values * roots
    return float(np.square(values - design @ np.linalg.lstsq(design, values, rcond=None)[0]).sum())
