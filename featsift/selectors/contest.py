"""Improving a small set: rival sets of its size, and swaps, decided on held-out rows."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.selectors import elimination, lines
from featsift.selectors.referee import Outcome, Referee
from featsift.selectors.steps import quantile_bins

DOUBT = 0.5  # standard errors by which a swap must win
# Swaps tried, times the rows and the trees of a round; and the most that are ever tried.
WORK, MOST_SWAPS = 12_000, 20
TIGHT_WORK, MOST_TIGHT_SWAPS = 80_000, 48


def best_set(
    data: CheckedData,
    inputs: Mapping[str, Sequence[str]],
    order: np.ndarray,
    size: int,
    tight: bool,
    referee: Referee,
) -> np.ndarray:
    """The first `size` of the order, or a better set. `inputs` has the columns of each pair.

    Importance is a poor guide to the best few, which must also complement each other. The search
    is wider when a limit is `tight`: below the number of useful columns.
    """
    if not 0 < size <= lines.SMALL_SET or referee.workers.deadline.passed:
        return order[:size]
    is_pair = np.isin(data.names, list(inputs))
    rivals = [order[:size], *(_rivals(data, is_pair, order, size, referee) if tight else [])]
    distinct = dict.fromkeys(tuple(sorted(each)) for each in rivals)
    outcomes = [referee.play_same(data, np.array(each)) for each in distinct]
    first = outcomes[0]
    outcomes.sort(key=lambda outcome: referee.excess(outcome, first)[0])
    queues = [np.flatnonzero(is_pair), order[size:], *(each.columns[0] for each in outcomes[1:2])]
    entrants = [at for row in zip_longest(*queues) for at in row if at is not None]
    work, most = (TIGHT_WORK, MOST_TIGHT_SWAPS) if tight else (WORK, MOST_SWAPS)
    swaps = min(most, work // (data.height * max(1, len(data.classes) - 1)))
    parents = [set(inputs.get(name, [name])) for name in data.names]
    return _swapped(data, parents, outcomes[0], list(dict.fromkeys(entrants)), swaps, referee)


def _rivals(
    data: CheckedData, is_pair: np.ndarray, order: np.ndarray, size: int, referee: Referee
) -> list[np.ndarray]:
    """Elimination with and without pairs, and the best lines in values and in ranks."""
    everything, raw, even = np.arange(data.width), np.flatnonzero(~is_pair), np.ones(data.width)
    pools = [everything, *([raw] if is_pair[order].any() else [])] if is_pair.any() else []
    rivals = [elimination.on_all_rows(data, referee, pool, size, even)[0][:size] for pool in pools]
    part = subsample(data, 5000)
    targets, kept = lines.by_value(part.outcomes(), part.weights), np.flatnonzero(data.must_keep)
    for units in (
        lines.by_value(part.X, part.weights),
        lines.by_rank(quantile_bins(part.X, lines.BINS), part.weights),
    ):
        found = lines.Stepwise(units, targets, is_pair).best_set(size, kept.tolist())
        rivals.append(np.array(list(dict.fromkeys([*found, *order]))[:size]))
    return rivals


def _swapped(
    data: CheckedData,
    parents: Sequence[set[str]],
    best: Outcome,
    entrants: Sequence[int],
    swaps: int,
    referee: Referee,
) -> np.ndarray:
    """Each entrant tries the places of members that share a column with it, or the weakest's."""
    for entrant in entrants:
        members = best.columns[0]
        if swaps <= 0 or referee.workers.deadline.passed:
            break
        if entrant in members:
            continue
        weakest = members[np.argsort(np.mean(best.importances, axis=0), kind="stable")]
        weakest = weakest[~data.must_keep[weakest]]
        akin = [member for member in weakest if parents[member] & parents[entrant]][:2]
        trials = [
            referee.play_same(data, np.sort(np.r_[members[members != leaver], entrant]))
            for leaver in list(dict.fromkeys([*akin, *weakest[:1]]))[:2]
        ]
        swaps -= len(trials)
        feared = [np.dot(referee.excess(trial, best), (1, DOUBT)) for trial in trials]
        if trials and min(feared) < 0:
            best = trials[int(np.argmin(feared))]
    return best.columns[0]
