"""A beam search for formulas that follow the target in a straight line.

The correlations of all products and sums of two sets of values follow from a few matrix products,
so hundreds of thousands of formulas are scored without being computed.
"""

import functools
from collections.abc import Iterable
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from featsift.generators import algebra
from featsift.generators.algebra import Formula

EXPONENTS = (1, -1, 2, -2, 0.5, -0.5, 3)
MAX_COLUMNS = 4  # in a formula
WIDTH = 32  # formulas of each number of columns that the search goes on from
_MAX_UNDEFINED = 0.02  # the share of rows in which a formula may have no value


class Pool(NamedTuple):
    formulas: list[Formula]
    values: np.ndarray  # a column for each; undefined values are filled with the median

    @classmethod
    def of(cls, formulas: Iterable[Formula], X: np.ndarray) -> "Pool":
        """Those of the formulas that vary, and that are defined in nearly every row."""
        distinct = list(dict.fromkeys(formulas))
        values = np.array([each.evaluate(X) for each in distinct]).reshape(-1, len(X))
        is_defined = np.abs(values) < 1e60  # so that a product's square is finite too
        shares = np.count_nonzero(is_defined, axis=1) / len(X)
        is_usable = shares >= 1 - _MAX_UNDEFINED
        for at in np.flatnonzero(is_usable & (shares < 1)):
            values[at, ~is_defined[at]] = np.median(values[at, is_defined[at]])
        is_usable &= values.min(axis=1) < values.max(axis=1)
        return cls(list(compress(distinct, is_usable)), values[is_usable].T)


def list_plain_pairs(columns: Iterable[int]) -> list[Formula]:
    """What the pair generator makes of these columns."""
    return [each for pair in combinations(sorted(columns), 2) for each in _pair_up(*pair)]


@functools.cache
def _pair_up(first: int, second: int) -> tuple[Formula, ...]:
    a, b = algebra.column(first), algebra.column(second)
    return (
        algebra.add(a, b, 1),
        algebra.add(a, b, -1),
        algebra.multiply(a, b),
        algebra.multiply(a, algebra.power(b, -1)),
        algebra.multiply(b, algebra.power(a, -1)),
    )


def search(X: np.ndarray, target: np.ndarray) -> list[list[Formula]]:
    """The best formulas of two, three and four columns. `target` has orthonormal columns."""
    columns = [algebra.column(at) for at in range(X.shape[1])]
    powers = [algebra.power(each, exponent) for each in columns for exponent in EXPONENTS]
    terms = Pool.of([*powers, *map(algebra.log, columns)], X)
    of_two = _combine([(terms, terms)], target)
    # A difference that is then divided or squared need not follow the target by itself.
    pairs = Pool.of(_add_powers([*of_two, *list_plain_pairs(range(X.shape[1]))]), X)
    of_three = _combine([(pairs, terms)], target)
    if X.shape[1] < MAX_COLUMNS:
        return [of_two, of_three]
    triples = Pool.of(_add_powers(of_three), X)
    return [of_two, of_three, _combine([(triples, terms), (pairs, pairs)], target)]


def _add_powers(formulas: list[Formula]) -> list[Formula]:
    sums = [each for each in formulas if each.operation == "sum"]
    plain = [each for each in formulas if each.complexity == len(each.columns)]
    return [
        *formulas,
        *(algebra.power(each, -1) for each in sums),
        *(algebra.power(each, 2) for each in sums if each.complexity == 2),
        *(algebra.power(each, 0.5) for each in sums if each.complexity > len(each.columns)),
        *(algebra.log(each) for each in plain if each.operation == "product"),
    ]


def _combine(pools: list[tuple[Pool, Pool]], target: np.ndarray) -> list[Formula]:
    """The best products, sums and differences of two formulas that share no column."""
    scored: dict[Formula, float] = {}
    for left, right in pools:
        if not left.formulas or not right.formulas:
            continue
        scores = _score(left.values, right.values, target)
        scores[:, np.bitwise_and.outer(_as_bits(left), _as_bits(right)) > 0] = 0
        count = min(3 * WIDTH, scores.size)  # a formula is reached in up to three ways
        least = np.partition(scores, -count, axis=None)[-count]
        for operation, i, j in np.argwhere((scores >= least) & (scores > 0))[: 2 * count]:
            a, b, sign = left.formulas[i], right.formulas[j], 3 - 2 * int(operation)
            made = algebra.add(a, b, sign) if operation else algebra.multiply(a, b)
            scored[made] = scores[operation, i, j]
    return sorted(scored, key=lambda formula: -scored[formula])[:WIDTH]


def _score(A: np.ndarray, B: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of the target that each a × b, a + b and a − b explains, in that order."""
    products = A.T @ B
    squared = np.square(A)
    squares = squared.T @ (squared if B is A else np.square(B))  # NumPy then does half the work
    of_product = np.sum([np.square((A.T * outcome) @ B) for outcome in target.T], axis=0)
    scores = [_divide(of_product, squares - products**2 / len(A), squares)]

    means_a, means_b = A.mean(axis=0), B.mean(axis=0)
    covariances = products - len(A) * np.outer(means_a, means_b)
    variances = len(A) * np.add.outer(A.var(axis=0), B.var(axis=0))
    sizes = variances + len(A) * np.add.outer(means_a**2, means_b**2)
    along_a, along_b = target.T @ A, target.T @ B
    for sign in (1, -1):
        of_sum = np.square(along_a[:, :, None] + sign * along_b[:, None, :]).sum(axis=0)
        scores.append(_divide(of_sum, variances + 2 * sign * covariances, sizes))
    return np.array(scores)


def _divide(explained: np.ndarray, variances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """0 where the variance is so small a part of the values' size that it is rounding error."""
    return explained / np.where(variances > 1e-11 * sizes, variances, np.inf)


def _as_bits(pool: Pool) -> np.ndarray:
    return np.array([sum(1 << at for at in formula.columns) for formula in pool.formulas])
