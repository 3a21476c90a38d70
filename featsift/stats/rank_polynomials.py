"""The compiled kernels of `basis.RankBasis`. Each takes several rows in one instruction."""

import numpy as np

from featsift.compiling import compiled, helper, summing

EDGES = 15  # between 16 bins, and also the middle rank
DEGREE = 3  # that of `basis`, for which the loops here are spelled out
VECTORS = 4  # that `sum_powers` takes at a time
ROWS = 32  # to a multiple of which its rows are padded, since a rest would be taken one by one
# A value that equals an edge lies half way, as a tie does among ranks. The last one is padding.
_RANKS = 2 * EDGES + 2


@compiled
def find_ranks(columns: np.ndarray, edges: np.ndarray, ranks: np.ndarray) -> None:
    for column in range(len(columns)):
        values, own = columns[column], ranks[column]
        for row in range(len(values)):
            own[row] = 0 if values[row] == values[row] else EDGES
        for edge in range(EDGES):
            limit = edges[column, edge]
            for row in range(len(values)):
                own[row] += np.uint8(values[row] > limit) + np.uint8(values[row] >= limit)


@summing
def fit_polynomials(
    ranks: np.ndarray, weights: np.ndarray, negligible: float, coefficients: np.ndarray
) -> None:
    """`coefficients` is (columns, degree, power), all 0, for powers of the rank less its middle."""
    shares, last, curves = np.zeros(_RANKS), np.zeros(_RANKS), np.ones((DEGREE + 1, _RANKS))
    for column in range(len(ranks)):
        for row in range(len(weights)):
            shares[ranks[column, row]] += weights[row]
        is_new = column == 0
        for rank in range(_RANKS):
            is_new |= shares[rank] != last[rank]
            last[rank], shares[rank] = shares[rank], 0
        if is_new:
            _orthonormalize(last, negligible, curves, coefficients[column])
        else:  # as for most columns of a short table
            for degree, power in np.ndindex(DEGREE + 1, DEGREE + 1):
                coefficients[column, degree, power] = coefficients[column - 1, degree, power]


@helper
def _orthonormalize(
    shares: np.ndarray, negligible: float, curves: np.ndarray, terms: np.ndarray
) -> None:
    """Gram–Schmidt over the ranks, not the rows. Each step on `curves` is taken on `terms` too."""
    terms[0, 0] = 1
    for degree in range(1, DEGREE + 1):
        for rank in range(_RANKS):
            curves[degree, rank] = curves[degree - 1, rank] * (rank / EDGES - 1)
        for power in range(DEGREE):
            terms[degree, power + 1] = terms[degree - 1, power] / EDGES
        for earlier in range(degree + 1):  # the last product is the curve's own squared length
            product = 0.0
            for rank in range(_RANKS):
                product += shares[rank] * curves[degree, rank] * curves[earlier, rank]
            if earlier == degree:  # taking away this share of it leaves a length of 1, or of 0
                product = 1 - 1 / np.sqrt(product) if product > negligible**2 else 1.0
            for rank in range(_RANKS):
                curves[degree, rank] -= product * curves[earlier, rank]
            for power in range(DEGREE + 1):
                terms[degree, power] -= product * terms[earlier, power]


@compiled
def expand(ranks: np.ndarray, coefficients: np.ndarray, roots: np.ndarray, out: np.ndarray) -> None:
    """`out` is (degree, columns, rows)."""
    for column in range(len(ranks)):
        for degree in range(DEGREE):
            own, values = ranks[column], out[degree, column]
            terms = coefficients[column, degree + 1]
            constant, linear, square, cube = terms[0], terms[1], terms[2], terms[3]
            for row in range(len(roots)):
                x = np.float64(own[row]) - EDGES
                values[row] = (constant + x * (linear + x * (square + x * cube))) * roots[row]


@summing
def sum_powers(ranks: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Each of four vectors times each power of each column's centred rank.

    `out` is (power, vector, columns). The twelve sums are spelled out, so they stay in registers.
    """
    for column in range(len(ranks)):
        own = ranks[column]
        a1 = a2 = a3 = b1 = b2 = b3 = c1 = c2 = c3 = d1 = d2 = d3 = np.float32(0)
        for row in range(len(own)):
            a, b, c, d = vectors[0, row], vectors[1, row], vectors[2, row], vectors[3, row]
            x = np.float32(np.int32(own[row])) - np.float32(EDGES)
            a1, b1, c1, d1 = a1 + a * x, b1 + b * x, c1 + c * x, d1 + d * x
            square = x * x
            a2, b2, c2, d2 = a2 + a * square, b2 + b * square, c2 + c * square, d2 + d * square
            cube = square * x
            a3, b3, c3, d3 = a3 + a * cube, b3 + b * cube, c3 + c * cube, d3 + d * cube
        for power, sums in enumerate(((a1, b1, c1, d1), (a2, b2, c2, d2), (a3, b3, c3, d3))):
            for vector in range(VECTORS):
                out[power, vector, column] = sums[vector]
