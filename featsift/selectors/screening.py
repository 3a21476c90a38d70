"""Which of the many possible pair features deserve a model's attention."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import make_folds, thinned
from featsift.errors import FeatsiftError
from featsift.features.kinds import PAIR_KINDS, PAIRS
from featsift.selectors.correlation import pearson, ranks
from featsift.selectors.learner import Learner
from featsift.selectors.referee import Referee
from featsift.selectors.steps import forward_least_squares, standardised, step_gains
from featsift.selectors.tables import best_first

PARENTS = 16  # columns that are paired
MODELLED = 32  # columns in the model whose residuals the pairs should explain
ROWS = 4000
BLOCK_CELLS = 2_000_000
EACH = 12  # pairs that each of the two screens may propose
LISTED = 12  # with fewer proposals than this, the runners-up are listed too
ALIKE = 0.97
BAR = 1.0


class Proposal(NamedTuple):
    """A pair of columns, and its gain over them in chi-squared units."""

    left: int
    symbol: str
    right: int
    gain: float
    promising: bool = True

    @property
    def key(self) -> tuple[int, str, int]:
        return self.left, self.symbol, self.right


def screens(
    data: CheckedData, base: Sequence[str], operators: str, referee: Referee
) -> list[list[Proposal]]:
    """The proposals from each fold's training rows, and last those from all rows."""
    columns = data.positions(base)
    lanes = [*(train for train, _ in referee.folds), np.arange(data.height)]
    if not operators or data.is_arithmetic[columns].sum() < 2 or referee.workers.deadline.passed:
        return [[] for _ in lanes]
    return referee.workers.map(_screen, lanes, data, columns, operators, referee.learner)


def _screen(
    rows: np.ndarray, data: CheckedData, columns: np.ndarray, operators: str, learner: Learner
) -> list[Proposal]:
    """Two screens: what a line in the pair adds to a line in the columns, and what steps in it
    explain of a booster's held-out residuals. In both, a pair must beat its better parent.
    """
    columns = columns[:MODELLED]
    part = data.take(thinned(data, rows, ROWS, learner.seed), columns)
    residuals, tested, importances = _residuals(part, learner)
    order = best_first(importances)
    parents = np.sort(order[part.is_arithmetic[order]][:PARENTS])
    if len(parents) < 2:
        return []
    numbers = np.array([c.numbers(x) for c, x in zip(part.columns, part.X.T, strict=True)]).T
    weights = None if part.weights is None else part.weights[tested]
    alone = np.maximum(step_gains(part.X[tested], residuals, weights), 0)
    bar = BAR * np.log(part.height)
    plain = standardised(part.X[:, ~part.is_text], part.weights)
    targets = standardised(part.outcomes(), part.weights)
    pairs = list(_pairs(parents, operators))
    stepped, finalists = np.empty(len(pairs)), []
    width = max(50, BLOCK_CELLS // part.height)
    for start in range(0, len(pairs), width):
        block = pairs[start : start + width]
        values = _values(numbers, block)
        gains = step_gains(values if tested.all() else values[tested], residuals, weights)
        stepped[start : start + width] = gains - [max(alone[a], alone[b]) for a, _, b in block]
        finalists += _by_line(block, values, plain, targets, part, bar)
    if len(pairs) > width:
        block = [proposal.key for proposal in finalists]
        finalists = _by_line(block, _values(numbers, block), plain, targets, part, bar)
    by_steps = [
        Proposal(*pairs[at], float(stepped[at]), bool(stepped[at] > bar))
        for at in map(int, best_first(stepped)[: 8 * EACH])
    ]
    chosen = _distinct(finalists[:EACH], by_steps, numbers)
    return [p._replace(left=int(columns[p.left]), right=int(columns[p.right])) for p in chosen]


def _residuals(part: CheckedData, learner: Learner) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a model misses on rows that it did not see; which rows those are; its importances."""
    outcomes, importances = part.outcomes(), np.zeros(part.width)
    residuals, tested = np.zeros(outcomes.shape), np.zeros(part.height, bool)
    try:
        folds = make_folds(part, None, default=2, seed=learner.seed)
    except FeatsiftError:  # too few rows, groups or times to split again
        return outcomes, ~tested, importances
    for train, test in folds:
        fitted = learner.fit(part.take(train))
        residuals[test] = outcomes[test] - fitted.output(part.X[test]).reshape(len(test), -1)
        tested[test] = True
        importances += np.abs(fitted.importances) / (np.abs(fitted.importances).sum() or 1.0)
    return residuals[tested], tested, importances


def _pairs(parents: np.ndarray, operators: str) -> Iterator[tuple[int, str, int]]:
    for left, right in combinations(parents.tolist(), 2):
        for symbol in operators:
            yield left, symbol, right
            if symbol == "/":  # b − a is a − b to any model, but b/a is not a/b
                yield right, symbol, left


def _values(numbers: np.ndarray, pairs: Sequence[tuple[int, str, int]]) -> np.ndarray:
    values = np.empty((len(numbers), len(pairs)), order="F")
    with np.errstate(all="ignore"):
        for position, (left, symbol, right) in enumerate(pairs):
            operation = PAIRS[PAIR_KINDS[symbol]].apply
            values[:, position] = operation(numbers[:, left], numbers[:, right])
    values[np.isinf(values)] = np.nan
    return values


def _by_line(
    pairs: Sequence[tuple[int, str, int]],
    values: np.ndarray,
    plain: np.ndarray,
    targets: np.ndarray,
    part: CheckedData,
    bar: float,
) -> list[Proposal]:
    count = plain.shape[1]
    units = np.hstack([plain, standardised(values, part.weights)])
    entered = forward_least_squares(units, targets, 2 * EACH, count, bar)
    return [Proposal(*pairs[at - count], gain) for at, gain in entered if at >= count]


def _distinct(first: list[Proposal], more: list[Proposal], numbers: np.ndarray) -> list[Proposal]:
    """The first proposals, then those of the others that repeat no column and no earlier one."""
    proposals = [*first, *more]
    sample = numbers[:: max(1, len(numbers) // 500)]
    ranked = ranks(np.hstack([sample, _values(sample, [p.key for p in proposals])]))
    count = numbers.shape[1]
    alike = np.abs(pearson(ranked[:, count:], ranked))
    taken: list[int] = []
    for position, proposal in enumerate(proposals):
        from_more = sum(other >= len(first) for other in taken)
        if from_more >= EACH or (not proposal.promising and len(taken) >= LISTED):
            break
        if any(proposals[other].key == proposal.key for other in taken):
            continue
        new = not (alike[position, [count + other for other in taken]] > ALIKE).any()
        new &= not (alike[position, [proposal.left, proposal.right]] > 0.999).any()
        if not new:
            proposals[position] = proposal._replace(promising=False)
        if new or len(more) <= LISTED:
            taken.append(position)
    return [proposals[position] for position in taken]
