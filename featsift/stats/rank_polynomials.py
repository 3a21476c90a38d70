"""The compiled kernel of `basis.rank_basis`."""

import numpy as np

from featsift.compiling import compiled

EDGES = 15  # between 16 bins
_RANKS = 2 * EDGES + 1  # a value that equals an edge lies half way, as a tie does among ranks


@compiled
def fill_basis(
    columns: np.ndarray, edges: np.ndarray, roots: np.ndarray, negligible: float, basis: np.ndarray
) -> None:
    """`basis` is (degree, columns, rows). Gram–Schmidt runs over the ranks, not the rows."""
    degrees, _, height = basis.shape
    ranks, shares = np.empty(height, np.uint8), np.empty(_RANKS)
    curves = np.ones((degrees + 1, _RANKS))
    for column in range(len(columns)):
        values, limits = columns[column], edges[column]
        for row in range(height):
            value, rank = values[row], 0
            for edge in range(EDGES):
                rank += (value > limits[edge]) + (value >= limits[edge])
            ranks[row] = rank if value == value else EDGES
        for rank in range(_RANKS):
            shares[rank] = 0
        for row in range(height):
            shares[ranks[row]] += np.float64(roots[row]) ** 2
        for degree in range(1, degrees + 1):
            curve = curves[degree]
            for rank in range(_RANKS):
                curve[rank] = curves[degree - 1, rank] * (rank / EDGES - 1)
            for earlier in range(degree + 1):  # the last product is the curve's own squared length
                product = 0.0
                for rank in range(_RANKS):
                    product += shares[rank] * curve[rank] * curves[earlier, rank]
                if earlier < degree:
                    for rank in range(_RANKS):
                        curve[rank] -= product * curves[earlier, rank]
            scale = 1 / np.sqrt(product) if product > negligible**2 else 0.0
            for rank in range(_RANKS):
                curve[rank] *= scale
            out = basis[degree - 1, column]
            for row in range(height):
                out[row] = np.float32(curve[ranks[row]]) * roots[row]
