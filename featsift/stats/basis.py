"""Each column as a few orthonormal curves, so that a matrix product measures a curved relation."""

import functools

import numpy as np

DEGREE = 3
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
    from featsift.stats.rank_polynomials import EDGES, fill_basis  # Numba is slow to import

    columns = np.require(X.T, float, ["C", "W"])
    sampled = _draw_edge_rows(len(X))
    sample = columns if len(sampled) == len(X) else columns.take(sampled, axis=1)
    edges = _find_quantiles(sample.T, np.arange(1, EDGES + 1) / (EDGES + 1)).T
    basis = np.empty((DEGREE, *columns.shape), np.float32)
    fill_basis(columns, np.ascontiguousarray(edges), roots[:, 0].copy(), _NEGLIGIBLE, basis)
    return basis.transpose(0, 2, 1)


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


@functools.lru_cache
def _draw_edge_rows(height: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(height)[:_EDGE_ROWS].copy()


def _find_quantiles(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A row for each share, of the values that are present. NumPy's own is slow with NaN."""
    ordered = np.sort(X.T, axis=1)  # NaN sorts last
    if not np.isnan(ordered[:, -1]).any():
        return ordered[:, ((len(X) - 1) * shares).round().astype(np.intp)].T
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    return np.take_along_axis(ordered, np.outer(last, shares).round().astype(np.intp), axis=1).T
