"""95% intervals for the difference between two models' held-out scores."""

from collections.abc import Callable

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks
from featsift.data.units import deal_units, find_units

PARTS = 40  # of all the test rows, each of which the jackknife leaves out in turn
FEWEST_BATCHES, MOST_BATCHES = 3, 10  # of consecutive parts, when the rows are in time order
_EFFECTIVE_PARTS_A_BATCH = 3
# Losses are skewed, so a t interval on n units is too narrow by about skewness² / n (Edgeworth's
# expansion). So few units hide their own skewness, so a usual one is assumed.
_SQUARED_SKEWNESS = 3
# A few folds may agree on a selection by chance. So their rows' variance gets the degrees of
# freedom of five folds, though the parts have many more.
_ROW_FREEDOM = 4

# The jackknife's pseudo-values of a score, for each way of dividing the test rows.
PseudoValues = dict[str, np.ndarray]


def jackknife(score: Callable[[np.ndarray], float], test: CheckedData, count: int) -> PseudoValues:
    """Leave out each of `count` parts in turn: whole groups, stretches of time, or any rows.

    The score of all but a part is defined where that of a part alone, with no row of a rare class
    in it, would not be.
    """
    divisions, widening = {}, {"time": 1.0}
    if test.time is not None and len(np.unique(test.time)) >= FEWEST_BATCHES:
        divisions["time"] = time_blocks(test.time, count)
    if test.groups is not None or not divisions:
        codes = find_units(test, blocks=None)
        divisions["units"] = deal_units(codes, count, seed=0)
        widening["units"] = 1 + _SQUARED_SKEWNESS / (codes.max() + 1)
    whole = score(np.arange(test.height))
    values = {}
    for name, parts in divisions.items():
        labels = np.unique(parts)
        rests = [score(np.flatnonzero(parts != label)) for label in labels if len(labels) > 1]
        values[name] = whole + widening[name] * (len(labels) - 1) * (whole - np.array(rests))
    return values


def reach_of_mean(values: np.ndarray) -> float:
    """Half the width of the t interval for the mean of independent values."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.inf
    return float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))


def reach_in_time(values: np.ndarray) -> float:
    """The same by batch means. The more neighbours are alike, the fewer and longer the batches."""
    values = values[np.isfinite(values)]
    if len(values) <= FEWEST_BATCHES or not np.ptp(values):
        return reach_of_mean(values)
    centred = values - values.mean()
    alike = max(0.0, centred[1:] @ centred[:-1] / (centred @ centred))
    alike = min(alike + (1 + 3 * alike) / len(values), 0.99)  # the estimate's bias is downward
    effective = len(values) * (1 - alike) / (1 + alike)
    batches = int(np.clip(effective / _EFFECTIVE_PARTS_A_BATCH, FEWEST_BATCHES, MOST_BATCHES))
    return max(
        reach_of_mean(np.array([batch.mean() for batch in np.array_split(values, count)]))
        for count in (batches, min(MOST_BATCHES, len(values)))
    )


def reach_of_few_folds(
    differences: np.ndarray, ours: list[PseudoValues], theirs: list[PseudoValues]
) -> float:
    """Half the width of the interval for the mean of a few folds, which each test many rows.

    The folds differ by the luck of their test rows, which their parts measure well, and by their
    selections and models, which only the rest of their spread tells of. Each of the two variances
    gets a t quantile of its own.
    """
    parts = [a["units"] - b["units"] for a, b in zip(ours, theirs, strict=True)]
    parts = [each[np.isfinite(each)] for each in parts]
    folds = len(differences)
    if folds < 2 or min(map(len, parts)) < 2:
        return np.inf
    of_rows = np.mean([each.var(ddof=1) / len(each) for each in parts])
    of_models = max(0.0, differences.var(ddof=1) - of_rows)
    quantiles = scipy.stats.t.ppf(0.975, [_ROW_FREEDOM, folds - 1])
    return float(np.sqrt(quantiles**2 @ [of_rows, of_models] / folds))


def reach_of_difference(ours: list[PseudoValues], theirs: list[PseudoValues]) -> float:
    """From the parts of one test set or of several, by whichever division gives the widest."""
    differences: dict[str, list[np.ndarray]] = {}
    for first, second in zip(ours, theirs, strict=True):
        for name in first:
            differences.setdefault(name, []).append(first[name] - second[name])
    reaches = [
        (reach_in_time if name == "time" else reach_of_mean)(np.concatenate(each))
        for name, each in differences.items()
    ]
    return max(reaches, default=np.inf)
