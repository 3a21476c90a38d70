"""Recursive elimination as `auto` does it: in every fold at once, minding what repeats what."""

from collections.abc import Iterator, Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.selectors.referee import Outcome, Referee
from featsift.stats.correlation import correlation_matrix

MOST_COMPARED = 160  # features among which redundancy is worked out
UNIQUENESS = 0.5
SHRINK = 0.72


def in_folds(
    data: CheckedData,
    referee: Referee,
    starts: Sequence[np.ndarray],
    size: int,
    shrink: float,
    limit: int | None = None,
    favour: np.ndarray | None = None,
) -> Iterator[Outcome]:
    """Ever smaller sets, each ranked on a fold's training rows alone. One has `limit` features.

    Each feature's importance is multiplied by its `favour`.
    """
    favour = np.ones(data.width) if favour is None else favour
    columns, floor = list(starts), max(1, int(data.must_keep.sum()))
    while True:
        outcome = referee.play(data, columns, size)
        yield outcome
        if size <= floor:
            return
        size = next_size(outcome.importances, size, shrink, floor, limit)
        if referee.workers.deadline.passed:
            if limit is None or outcome.size <= limit:
                return
            size = limit
        columns = [
            each[order(data, train, each, shares * favour[each], size)[:size]]
            for (train, _), each, shares in zip(
                referee.folds, columns, outcome.importances, strict=True
            )
        ]


def on_all_rows(
    data: CheckedData, referee: Referee, columns: np.ndarray, floor: int, favour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns from last dropped to first, down to `floor` of them; and for every column of
    the data, its share of importance in its last fit.
    """
    columns, shares, size = columns.copy(), np.zeros(data.width), len(columns)
    while size > floor:
        left = columns[:size]
        shares[left] = referee.on_all_rows(data, left)
        size = next_size([shares[left]], size, SHRINK, floor, floor)
        size = floor if referee.workers.deadline.passed else size
        left[:] = left[order(data, np.arange(data.height), left, (shares * favour)[left], size)]
    return columns, shares


def next_size(
    importances: Sequence[np.ndarray], size: int, shrink: float, floor: int, limit: int | None
) -> int:
    """Long strides through many features, short ones through few, and a stop at any cliff."""
    shares = np.zeros(size)
    for each in importances:
        shares[: len(each)] += np.sort(each)[::-1][:size] / len(importances)
    usual = int(size * (0.3 if size > MOST_COMPARED else min(shrink, 0.5) if size > 80 else shrink))
    sizes = np.arange(max(1, int(usual * 0.7)), min(size, int((size + usual) / 2) + 1))
    if len(sizes):
        cliffs = (shares[sizes - 1] + 1e-4) / (shares[sizes] + 1e-4)
        cliffs[sizes < usual] *= shares[sizes[sizes < usual]] < 0.2 / size  # pass over junk only
        if cliffs.max() > 2.5:
            usual = int(sizes[cliffs.argmax()])
    if limit is not None and size > limit:
        usual = limit if usual < limit * 1.15 else usual
    return max(floor, min(usual, size - 1))


def order(
    data: CheckedData, rows: np.ndarray, columns: np.ndarray, shares: np.ndarray, size: int
) -> np.ndarray:
    """Positions in `columns`: the `size` to keep, best first, then the rest, last dropped first.

    Correlated features share their credit, so by importance alone a whole family can be dropped
    together, or fill every place. So they go one at a time, sooner if the others can stand in
    for them, and each hands its credit to those that do.
    """
    protected = data.must_keep[columns]
    ranked = best_first(np.where(protected, np.inf, shares))
    head = ranked[:MOST_COMPARED]
    if size >= len(head):
        return ranked
    part = data.take(subsample_rows(data, rows, 1000, 0), columns[head])
    precision = np.linalg.inv(_semidefinite(correlation_matrix(part, by_rank=True)))
    credit, alive, dropped = shares[head].copy(), np.ones(len(head), bool), []
    for _ in range(len(head) - max(size, int(protected.sum()))):
        diagonal = np.where(alive, np.diag(precision), 1.0)
        unique = np.minimum(1 / diagonal, 1.0)
        worth = np.where(alive & ~protected[head], credit * unique**UNIQUENESS, np.inf)
        worst = len(head) - 1 - int(worth[::-1].argmin())  # on a tie, the later
        alive[worst] = False
        link = precision[:, worst].copy()
        stand_ins = np.where(alive, link**2 / diagonal, 0.0)
        credit += credit[worst] * (1 - unique[worst]) * stand_ins / (stand_ins.sum() or 1.0)
        precision -= np.outer(link, link / link[worst])
        dropped.append(worst)
    staying = np.flatnonzero(alive)
    staying = staying[best_first(np.where(protected[head], np.inf, credit)[staying])]
    return np.r_[head[staying], head[dropped[::-1]], ranked[MOST_COMPARED:]].astype(np.intp)


def _semidefinite(correlations: np.ndarray) -> np.ndarray:
    """With a ridge. Correlations taken on different rows need not form a valid matrix."""
    ridge = 0.05 - min(0.0, np.linalg.eigvalsh(correlations)[0])
    return (correlations + ridge * np.eye(len(correlations))) / (1 + ridge)
