"""Which of the many possible pair features deserve a model's attention."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest
from typing import Any, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import make_folds, subsample_rows
from featsift.errors import FeatsiftError
from featsift.features.kinds import PAIR_KINDS, PAIRS
from featsift.models.learner import Learner
from featsift.selectors import lines
from featsift.selectors.referee import Referee, as_shares
from featsift.selectors.steps import quantile_bins, step_gains
from featsift.stats.correlation import pearson, ranks

PARENTS = 24  # columns that are paired
MODELLED = 36  # columns in the models that the pairs should add to
ROWS = 3000
BLOCK_CELLS, CACHED_CELLS = 2_000_000, 100_000
EACH = 10  # pairs that each of the three screens may propose
LISTED = 12  # with fewer proposals than this, the runners-up are listed too
ALIKE = 0.97
BAR = 2

Pair = tuple[int, str, int]


class Proposal(NamedTuple):
    """A pair of columns, and its gain over them in chi-squared units."""

    left: int
    symbol: str
    right: int
    gain: float
    promising: bool = True

    @property
    def key(self) -> Pair:
        return self.left, self.symbol, self.right


def screens(
    data: CheckedData, base: Sequence[str], operators: str, referee: Referee, limit: int
) -> list[list[Proposal]]:
    """The proposals from each fold's training rows, and last those from all rows."""
    columns = data.positions(base)
    lanes = [*(train for train, _ in referee.folds), np.arange(data.height)]
    if not operators or data.is_arithmetic[columns].sum() < 2 or referee.workers.deadline.passed:
        return [[] for _ in lanes]
    cv = None if isinstance(referee.cv, int) else referee.cv
    shared = columns[:MODELLED], operators, referee.learner, cv, referee.gap, limit
    return referee.workers.map(_screen, lanes, data, *shared)


def _screen(
    rows: np.ndarray,
    data: CheckedData,
    columns: np.ndarray,
    operators: str,
    learner: Learner,
    cv: Any,
    gap: int,
    limit: int,
) -> list[Proposal]:
    """Three screens: what a pair adds to a line in the columns' values, what it adds to a line in
    their ranks, and what steps in it explain of a booster's held-out residuals. In each, a pair
    must beat its better parent.
    """
    part = data.take(subsample_rows(data, rows, ROWS, learner.seed), columns)
    residuals, tested, importances = _residuals(part, learner, cv, gap)
    order = best_first(importances)
    parents = np.sort(order[part.is_arithmetic[order]][:PARENTS])
    if len(parents) < 2:
        return []
    numbers = np.array([c.numbers(x) for c, x in zip(part.columns, part.X.T, strict=True)]).T
    weights = None if part.weights is None else part.weights[tested]
    targets = lines.by_value(part.outcomes(), part.weights)

    def measured(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        codes = quantile_bins(values, lines.BINS)
        gains = step_gains((codes if tested.all() else codes[tested]) // 2, residuals, weights)
        return gains, lines.by_value(values, part.weights), lines.by_rank(codes, part.weights)

    alone, *plain = measured(part.X)
    # Without each parent's own bend on offer, noise/x would be proposed for the bend in 1/x.
    inverses = _values(np.c_[numbers, np.ones(part.height)], [(-1, "/", at) for at in parents])
    squares = np.square(lines.by_rank(quantile_bins(part.X[:, parents], lines.BINS), None))
    bends = lines.by_value(np.c_[inverses, squares], part.weights)
    plain = [np.hstack([units[:, ~part.is_text], bends]) for units in plain]
    pairs = list(_pairs(parents, operators))
    bar = 2 * np.log(len(pairs)) + BAR  # the best of so many pairs of noise seldom gains this much
    stepped: dict[Pair, float] = {}
    lined: list[list[Proposal]] = []
    for fresh in _blocks(pairs, BLOCK_CELLS // part.height):
        # The winners of the earlier blocks defend their places.
        block = list(dict.fromkeys([*(p.key for each in lined for p in each), *fresh]))
        pieces = _blocks(block, CACHED_CELLS // part.height)
        gains, *views = zip(*(measured(_values(numbers, piece)) for piece in pieces), strict=True)
        for pair, gain in zip(block, np.hstack(gains).tolist(), strict=True):
            stepped[pair] = gain - float(max(alone[pair[0]], alone[pair[2]], 0))
        lined = [
            _by_line(block, np.hstack([own, *view]), targets, bar, limit)
            for own, view in zip(plain, views, strict=True)
        ]
    best = sorted(stepped.items(), key=lambda item: -item[1])[: 8 * EACH]
    by_steps = _distinct([Proposal(*pair, gain, bool(gain > bar)) for pair, gain in best], numbers)
    in_turn = [p for row in zip_longest(by_steps[:EACH], *reversed(lined)) for p in row if p]
    promising = _distinct([p for p in in_turn if p.promising], numbers)
    rest = [Proposal(*pair, gain, False) for pair, gain in best]
    rest = [p for p in rest if all(p.key != other.key for other in promising)]
    chosen = [*promising, *rest][: max(LISTED, len(promising))]
    return [p._replace(left=int(columns[p.left]), right=int(columns[p.right])) for p in chosen]


def _residuals(
    part: CheckedData, learner: Learner, cv: Any, gap: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a model misses on rows that it did not see; which rows those are; its importances."""
    outcomes, importances = part.outcomes(), np.zeros(part.width)
    residuals, tested = np.zeros(outcomes.shape), np.zeros(part.height, bool)
    try:
        folds = make_folds(part, cv, default=2, seed=learner.seed, gap=gap)[-5:]
    except FeatsiftError:  # too few rows, groups or times to split again
        return outcomes, ~tested, importances
    for train, test in folds:
        fitted = learner.fit(part.take(train))
        residuals[test] = outcomes[test] - fitted.output(part.X[test]).reshape(len(test), -1)
        tested[test] = True
        importances += as_shares(fitted.importances)
    return residuals[tested], tested, importances


def _blocks(pairs: list[Pair], most: int) -> list[list[Pair]]:
    size = math.ceil(len(pairs) / math.ceil(len(pairs) / most))
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]


def _pairs(parents: np.ndarray, operators: str) -> Iterator[Pair]:
    for left, right in combinations(parents.tolist(), 2):
        for symbol in operators:
            yield left, symbol, right
            if symbol == "/":  # b − a is a − b to any model, but b/a is not a/b
                yield right, symbol, left


def _values(numbers: np.ndarray, pairs: Sequence[Pair]) -> np.ndarray:
    values = np.empty((len(numbers), len(pairs)), order="F")
    with np.errstate(all="ignore"):
        for position, (left, symbol, right) in enumerate(pairs):
            operation = PAIRS[PAIR_KINDS[symbol]].apply
            values[:, position] = operation(numbers[:, left], numbers[:, right])
    values[np.isinf(values)] = np.nan
    return values


def _by_line(
    pairs: Sequence[Pair], units: np.ndarray, targets: np.ndarray, bar: float, limit: int
) -> list[Proposal]:
    """The pairs, which follow the columns in `units`, that stepwise least squares picks."""
    count = units.shape[1] - len(pairs)
    search = lines.Stepwise(units, targets, np.arange(units.shape[1]) >= count)
    best = search.best_set(limit) if limit <= lines.SMALL_SET else {}
    entered = [(at, gain) for at, gain in (search.forward(2 * EACH) | best).items() if at >= count]
    entered.sort(key=lambda item: item[0] not in best)
    most = max(EACH, sum(at >= count for at in best))
    found = {pairs[at - count]: gain for at, gain in entered[:most]}
    return [Proposal(a, sign, b, gain, bool(gain > bar)) for (a, sign, b), gain in found.items()]


def _distinct(proposals: list[Proposal], numbers: np.ndarray) -> list[Proposal]:
    """Those that rank the rows neither as one of their own columns does nor as a stronger one."""
    sample, count = numbers[:: max(1, len(numbers) // 500)], numbers.shape[1]
    ranked = ranks(np.hstack([sample, _values(sample, [p.key for p in proposals])]))
    alike = np.abs(pearson(ranked[:, count:], ranked))
    taken: dict[Pair, int] = {}
    for position in best_first(np.array([proposal.gain for proposal in proposals])).tolist():
        proposal, row = proposals[position], alike[position]
        repeats = (row[count:][list(taken.values())] > ALIKE).any()
        if not (repeats or (row[[proposal.left, proposal.right]] > 0.999).any()):
            taken.setdefault(proposal.key, position)
    return [proposals[position] for position in sorted(taken.values())]
