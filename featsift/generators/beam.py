"""A beam search for formulas that follow the target in a straight line.

The correlations of all products and sums of two sets of values follow from a few sums,
so a hundred thousand formulas are scored without being built.
"""

import functools
from collections.abc import Iterable
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from featsift.data.result_frames import best_first
from featsift.generators import algebra
from featsift.generators.algebra import Formula

EXPONENTS = (1, -1, 2, -2, 0.5, -0.5, 3)
MAX_COLUMNS = 4  # in a formula
WIDTH = 32  # formulas of each number of columns that the search goes on from
_LARGEST = 1e60  # value that counts as defined, so that a product's square is finite too
_MAX_UNDEFINED = 0.02  # the share of rows in which a formula may have no value


class Pool(NamedTuple):
    formulas: list[Formula]
    values: np.ndarray  # a column for each; undefined values are filled with the median

    @classmethod
    def of(cls, formulas: Iterable[Formula], X: np.ndarray) -> "Pool":
        """Those of the formulas that vary, and that are defined in nearly every row."""
        distinct = list(dict.fromkeys(formulas))
        known: dict[Formula, np.ndarray] = {}
        values = np.array([each.evaluate(X, known) for each in distinct]).reshape(-1, len(X))
        low, high = values.min(axis=1), values.max(axis=1)
        is_usable = low < high
        for at in np.flatnonzero(~(np.maximum(-low, high) < _LARGEST)):
            is_defined = np.abs(values[at]) < _LARGEST
            defined = values[at, is_defined]
            is_usable[at] = len(defined) / len(X) >= 1 - _MAX_UNDEFINED and np.ptp(defined) > 0
            if is_usable[at]:
                values[at, ~is_defined] = np.median(defined)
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
        scores = _score(left, right, target)
        found = np.flatnonzero(scores > 0)
        # A formula is reached in up to three ways.
        best = np.sort(found[_find_largest(scores.ravel()[found], 3 * WIDTH)])
        for operation, i, j in np.transpose(np.unravel_index(best, scores.shape)).tolist():
            a, b, sign = left.formulas[i], right.formulas[j], 3 - 2 * operation
            made = algebra.add(a, b, sign) if operation else algebra.multiply(a, b)
            scored[made] = scores[operation, i, j]
    return sorted(scored, key=lambda formula: -scored[formula])[:WIDTH]


def _score(left: Pool, right: Pool, target: np.ndarray) -> np.ndarray:
    """The share of the target that each a × b, a + b and a − b explains, in that order."""
    from featsift.generators import beam_scores  # Numba is slow to import

    A, B, outcomes = (np.ascontiguousarray(each.T) for each in (left.values, right.values, target))
    scores = np.zeros((3, len(A), len(B)))
    beam_scores.score(A, B, _as_bits(left), _as_bits(right), outcomes, left is right, scores)
    return scores


def _find_largest(values: np.ndarray, count: int) -> np.ndarray:
    """Their positions. Of equal values, the first are taken."""
    least = np.partition(values, -count)[-count] if len(values) > count else 0
    places = np.flatnonzero(values >= least)
    return places[best_first(values[places])[:count]]


def _as_bits(pool: Pool) -> np.ndarray:
    return np.array([formula.column_bits for formula in pool.formulas], np.int64)
