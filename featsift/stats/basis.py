"""Each column as a few orthonormal curves, so that a matrix product measures a curved relation."""

import numpy as np

DEGREE = 3
BINS = 16
_CACHED_CELLS = 60_000  # a block this small stays in the processor's cache
_EDGE_ROWS = 256  # the bins' edges are quantiles of a random sample of this many rows
_NEGLIGIBLE = 1e-4  # the length below which a vector is only rounding error


def root_weights(weights: np.ndarray | None, rows: int) -> np.ndarray:
    """A unit column of the weights' roots. Rows times it turn plain sums into weighted ones."""
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    return np.sqrt(shares).astype(np.float32)[:, None]


def rank_basis(X: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Orthonormal polynomials of each column's binned rank, with shape (DEGREE, rows, columns).

    They are centred and multiplied by `roots`. A missing value has the middle rank. A polynomial
    for which the column has too few distinct values is all zeros.
    """
    basis = np.empty((DEGREE, *X.shape[::-1]), np.float32).transpose(0, 2, 1)
    sampled = np.random.default_rng(0).permutation(len(X))[:_EDGE_ROWS]
    step = max(1, _CACHED_CELLS // len(X))
    for start in range(0, X.shape[1], step):
        block = slice(start, start + step)
        ranks = _bin_ranks(X[:, block], sampled)
        power = roots
        for degree in range(DEGREE):
            power = ranks * power
            basis[degree, :, block] = orthonormalize(power, roots, basis[:degree, :, block])
    return basis


def orthonormalize(
    columns: np.ndarray, roots: np.ndarray, earlier: np.ndarray | tuple = ()
) -> np.ndarray:
    """Each weighted column, centred and less its part in the same column of each `earlier`."""
    result = np.array(columns, np.float32, order="F")
    result -= np.outer(roots.T @ result, roots).T
    for other in earlier:
        result -= other * np.einsum("ij,ij->j", other, result)
    lengths = np.sqrt(np.einsum("ij,ij->j", result, result))
    result /= np.where(lengths > _NEGLIGIBLE, lengths, np.inf)
    return result


def linear_basis(X: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Each column as a unit vector, winsorized at 1% and 99%, with the median if missing."""
    low, median, high = np.nan_to_num(_find_quantiles(X, np.array([0.01, 0.5, 0.99])))
    rare = low == high  # a rare value is all that such a column has to say
    low[rare], high[rare] = np.nan_to_num(_find_quantiles(X[:, rare], np.array([0.0, 1.0])))
    scaled = (X.clip(low, high) - median) / np.where(high > low, high - low, np.inf)
    return orthonormalize(np.nan_to_num(scaled).astype(np.float32) * roots, roots)


def whiten(outcomes: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the centred, weighted outcomes; none if they are constant."""
    weighted = outcomes * roots
    centred = (outcomes - np.average(outcomes, axis=0, weights=roots[:, 0] ** 2)) * roots
    directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    real = sizes > max(_NEGLIGIBLE * sizes[0], 1e-14 * np.linalg.norm(weighted))
    return directions[:, real].astype(np.float32)


def _find_quantiles(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A row for each share, of the values that are present. NumPy's own is slow with NaN."""
    ordered = np.sort(X.T, axis=1)  # NaN sorts last
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    return np.take_along_axis(ordered, np.outer(last, shares).round().astype(np.intp), axis=1).T


def _bin_ranks(X: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """From −1 to 1. A value that equals an edge lies half way, as a tie does among ranks."""
    halves = np.zeros(X.shape, np.uint8, order="F")
    for edges in _find_quantiles(X[sampled], np.arange(1, BINS) / BINS):
        halves += np.greater(X, edges).view(np.uint8)
        halves += np.greater_equal(X, edges).view(np.uint8)
    ranks = halves.astype(np.float32) / (BINS - 1) - 1
    ranks[np.isnan(X)] = 0
    return ranks
