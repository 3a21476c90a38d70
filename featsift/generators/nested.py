"""Formulas of up to four columns, with logarithms, roots and powers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.features.feature import Feature
from featsift.generators import algebra, beam
from featsift.generators.algebra import Formula
from featsift.generators.beam import Pool
from featsift.generators.protocol import Proposals, find_leaders, make_proposals
from featsift.stats.basis import root_weights, whiten
from featsift.stats.correlation import ranks

MAX_PARENTS = 7
MAX_FORMULAS = 2
MIN_ROWS = 40
MAX_ROWS = 1000
MIN_PRESENT = 0.8  # the share of rows in which a column must have a value to take part
LINK_DEGREE = 5  # of the polynomial in a formula's rank, through which the target may follow it
# What a unit of complexity must save in deviance: twice the log of the choices that it opens.
PRICE = 15
_LEAST_UNEXPLAINED = 1e-6
_LINK_ERROR = 1e-3  # the share of the target that the polynomial may miss of a true link


@dataclass(frozen=True)
class NestedGenerator:
    """Few formulas, and mostly none: only one that is clearly better than any column or pair."""

    operators: str

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        is_full = np.isfinite(train.X).mean(axis=0) >= MIN_PRESENT
        parents = find_leaders(importances, train.is_arithmetic & is_full, MAX_PARENTS)
        if len(parents) < 2 or train.height < MIN_ROWS:
            return make_proposals(train, [])
        part = _trim(subsample(train.take(columns=parents), MAX_ROWS))
        X = part.in_own_units()
        X = np.where(np.isnan(X), np.nan_to_num(np.nanmedian(X, axis=0)), X)
        outcomes = part.outcomes()
        found: dict[Formula, Formula] = {}  # each as it is shown: rising with the target if it can
        with np.errstate(all="ignore"):
            while len(found) < MAX_FORMULAS:
                target = whiten(outcomes, root_weights(None, part.height)).astype(float)
                formula = self._find(X, target) if target.size else None
                if formula is None or formula in found:
                    break
                values = Pool.of([formula], X).values
                rises = np.cov(values[:, 0], part.outcomes()[:, -1])[0, 1] > 0
                found[formula] = formula if rises else algebra.negate(formula)
                outcomes = _regress(_expand_link(values)[0], target)
        return make_proposals(train, [_as_feature(each, part.names) for each in found.values()])

    def _find(self, X: np.ndarray, target: np.ndarray) -> Formula | None:
        positions = range(X.shape[1])
        simple = Pool.of([*map(algebra.column, positions), *beam.list_plain_pairs(positions)], X)
        if not simple.formulas:
            return None
        left = _leave_by_link(simple.values, target)
        costs = _charge(left, simple.formulas, target)
        to_beat = costs.min()

        best = None
        for level in beam.search(X, target):
            pool = Pool.of((each for each in level if each.operators <= set(self.operators)), X)
            if not pool.formulas:
                continue
            left = _leave_by_link(pool.values, target)
            costs = _charge(left, pool.formulas, target)
            at = int(costs.argmin())
            if costs[at] < to_beat:
                to_beat = costs[at]
                if _has_right_weights(pool.formulas[at], left[at], X, target):
                    best = pool.formulas[at]
        if best is None:
            return None
        best = _straighten(best, X, target)
        return None if _is_among(best, simple, X) else best


def _trim(data: CheckedData) -> CheckedData:
    """Without the extremes of a numeric target, which would decide every correlation."""
    if not data.target_kind.is_number:
        return data
    low, high = np.quantile(data.y, [0.01, 0.99])
    return data.take(np.flatnonzero((low <= data.y) & (data.y <= high)))


def _expand_link(values: np.ndarray) -> np.ndarray:
    """For each column, a design of itself and the powers of its rank: (columns, rows, terms)."""
    design = np.empty((values.shape[1], LINK_DEGREE + 2, len(values)))
    design[:, 0], design[:, 1] = _standardize(values).T, 1
    design[:, 2] = ranks(values).T * (2 / (len(values) + 1)) - 1
    for term in range(3, LINK_DEGREE + 2):
        np.multiply(design[:, term - 1], design[:, 2], out=design[:, term])
    return design.swapaxes(1, 2)


def _solve(design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares, for one design or a stack: its coefficients, and the squares it explains."""
    transposed = design.swapaxes(-1, -2)
    ridge, products = 1e-9 * len(target), transposed @ target
    coefficients = np.linalg.solve(transposed @ design + ridge * np.eye(design.shape[-1]), products)
    return coefficients, (coefficients * (products + ridge * coefficients)).sum(axis=(-1, -2))


def _regress(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The residuals of least squares."""
    return target - design @ _solve(design, target)[0]


def _leave(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of the target that least squares leaves unexplained."""
    left = (np.square(target).sum() - _solve(design, target)[1]) / target.shape[1]
    return np.maximum(left, _LEAST_UNEXPLAINED)


def _leave_by_link(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """What a smooth curve of each column leaves unexplained."""
    return _leave(_expand_link(values), target)


def _charge(left: np.ndarray, formulas: Sequence[Formula], target: np.ndarray) -> np.ndarray:
    """Each formula's deviance, and the price of its complexity."""
    return target.size * np.log(left) + PRICE * np.array([each.complexity for each in formulas])


def _has_right_weights(formula: Formula, left: float, X: np.ndarray, target: np.ndarray) -> bool:
    """Whether no weighted sum does as well as the formula, which has no coefficients.

    Where the truth has them, as 2a + b does, some formula imitates it, and the columns and pairs
    are the honest answer. So it must beat the best weighted sum of its columns, unless it is one,
    and it must pass a test for lack of fit: its columns, its terms and a pair add nothing to it.
    """

    def measure_advantage(rival: np.ndarray) -> float:
        return float(target.size * np.log(rival.min() / left))

    columns = [algebra.column(at) for at in formula.columns]
    terms = [each for each, _ in formula.operands if formula.operation == "sum"]
    if set(terms) != set(columns):
        index = target - _regress(_standardize(X[:, formula.columns]), target)
        if measure_advantage(_leave_by_link(index, target)) < PRICE:
            return False
    known = Pool.of([*columns, *terms], X).values
    pairs = Pool.of([*columns[:1], *beam.list_plain_pairs(formula.columns)], X).values
    link = _expand_link(Pool.of([formula], X).values)[0]
    designs = np.array([np.c_[link, _standardize(np.c_[known, pair])] for pair in pairs.T])
    return measure_advantage(_leave(designs, target) + _LINK_ERROR) > -2 * PRICE


def _straighten(formula: Formula, X: np.ndarray, target: np.ndarray) -> Formula:
    """The formula, or the root, logarithm or reciprocal of it that the target follows in a line."""
    others = [algebra.power(formula, 0.5), algebra.log(formula), algebra.power(formula, -1)]
    pool = Pool.of([formula, *others], X)
    left = _leave(np.array([_standardize(values[:, None]) for values in pool.values.T]), target)
    return pool.formulas[int(_charge(left, pool.formulas, target).argmin())]


def _is_among(formula: Formula, pool: Pool, X: np.ndarray) -> bool:
    """Whether it is one of these in disguise, as sqrt(a^2/b^2) is a/b."""
    correlations = _standardize(Pool.of([formula], X).values).T @ _standardize(pool.values) / len(X)
    return bool(np.abs(correlations).max(initial=0) > 1 - _LEAST_UNEXPLAINED)


def _standardize(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
    centred /= np.where(spread > 0, spread, np.inf)
    centred[:, ~np.isfinite(spread)] = 0
    return centred


def _as_feature(formula: Formula, names: Sequence[str]) -> Feature:
    places = {at: place for place, at in enumerate(formula.columns)}
    inputs = tuple(names[at] for at in formula.columns)
    return Feature(formula.write(names), "nested", inputs, {"tree": formula.to_tree(places)})
