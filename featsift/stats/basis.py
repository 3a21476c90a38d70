"""Each column as a few orthonormal curves, so that a matrix product measures a curved relation."""

import functools

import numpy as np

from featsift.stats.blocks import list_blocks

DEGREE = 3
_EDGE_ROWS = 256  # the bins' edges are quantiles of a random sample of this many rows
_NEGLIGIBLE = 1e-4  # the length below which a vector is only rounding error


def root_weights(weights: np.ndarray | None, rows: int) -> np.ndarray:
    """A unit column of the weights' roots. Rows times it turn plain sums into weighted ones."""
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    return np.sqrt(shares).astype(np.float32)[:, None]


class RankBasis:
    """Orthonormal polynomials of the binned rank of each column of these matrices.

    They are centred and multiplied by `roots`. A missing value has the middle rank. A polynomial
    for which the column has too few distinct values is all zeros. Only the ranks are held, in a
    twelfth of the memory, which is what limits the speed of a product.
    """

    def __init__(self, roots: np.ndarray, *matrices: np.ndarray) -> None:
        from featsift.stats import rank_polynomials as kernels  # Numba is slow to import

        self._kernels = kernels
        self._roots, height = roots[:, 0].copy(), len(roots)
        self.width = sum(X.shape[1] for X in matrices)
        self._ranks = np.zeros((self.width, height + -height % kernels.ROWS), np.uint8)
        shares, start = np.arange(1, kernels.EDGES + 1) / (kernels.EDGES + 1), 0
        for X in matrices:
            for block in list_blocks(X.shape[1], height):
                columns = np.require(X[:, block].T, float, ["C", "W"])
                sample = columns.take(_draw_edge_rows(height), axis=1)
                edges = np.ascontiguousarray(_find_quantiles(sample.T, shares).T)
                kernels.find_ranks(columns, edges, self._ranks[start : start + len(edges)])
                start += len(edges)
        self._terms = np.zeros((self.width, DEGREE + 1, DEGREE + 1))
        weights = np.square(self._roots, dtype=float)
        kernels.fit_polynomials(self._ranks, weights, _NEGLIGIBLE, self._terms)

    def expand(self, columns: slice = slice(None)) -> np.ndarray:
        """The polynomials' values, with shape (DEGREE, rows, columns)."""
        ranks = self._ranks[columns]
        values = np.empty((DEGREE, len(ranks), len(self._roots)), np.float32)
        self._kernels.expand(ranks, self._terms[columns], self._roots, values)
        return values.transpose(0, 2, 1)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """`vectors.T @ self.expand()`, with shape (DEGREE, vectors, columns)."""
        count, size, padded = vectors.shape[1], self._kernels.VECTORS, self._ranks.shape[1]
        weighted = np.zeros((-(-count // size), size, padded), np.float32)
        weighted.reshape(-1, padded)[:count, : len(vectors)] = vectors.T * self._roots
        sums = np.empty((len(weighted), DEGREE + 1, size, self.width), np.float32)
        for group, out in zip(weighted, sums, strict=True):
            out[0] = group.sum(axis=1, keepdims=True)
            self._kernels.sum_powers(self._ranks, group, out[1:])
        products = np.einsum("dpc,gpvc->dgvc", self._terms_by_power, sums)
        return products.reshape(DEGREE, -1, self.width)[:, :count]

    @functools.cached_property
    def _terms_by_power(self) -> np.ndarray:
        return np.ascontiguousarray(self._terms[:, 1:].transpose(1, 2, 0), np.float32)


def rank_basis(X: np.ndarray, roots: np.ndarray) -> np.ndarray:
    return RankBasis(roots, X).expand()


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
    if rare.any():
        low[rare], high[rare] = np.nan_to_num(_find_quantiles(X[:, rare], np.array([0.0, 1.0])))
    scaled = (X.clip(low, high) - median) / np.where(high > low, high - low, np.inf)
    scaled[np.isnan(scaled)] = 0
    return orthonormalize(scaled.astype(np.float32) * roots, roots)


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
