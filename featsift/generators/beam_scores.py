"""The compiled kernel of `beam.py`: scores of formulas whose values are never stored."""

import numpy as np

from featsift.compiling import helper, summing

PRODUCT, SUM, DIFFERENCE = range(3)
_ROUNDING = 1e-11  # a variance that is a smaller share of the values' squares is rounding error


@summing
def score(
    left: np.ndarray,
    right: np.ndarray,
    left_columns: np.ndarray,
    right_columns: np.ndarray,
    target: np.ndarray,
    is_symmetric: bool,
    out: np.ndarray,
) -> None:
    """The share of the target that each a × b, a + b and a − b explains.

    `left` and `right` have a row of values for each formula, and their `columns` a bit for each
    column that it uses. `target` has orthonormal rows of mean 0. `out` is (operation, left, right),
    and stays 0 where two formulas share a column, or have been scored the other way round.
    """
    height, outcomes = left.shape[1], len(target)
    moments = (np.zeros((len(left), 2 + outcomes)), np.zeros((len(right), 2 + outcomes)))
    for side, values in enumerate((left, right)):
        for at in range(len(values)):
            own, mean = moments[side][at], values[at].sum() / height
            spread = 0.0
            for row in range(height):
                spread += (values[at, row] - mean) ** 2
            own[0], own[1] = mean, spread
            for outcome in range(outcomes):
                along = 0.0
                for row in range(height):
                    along += values[at, row] * target[outcome, row]
                own[2 + outcome] = along

    products = np.empty(height)
    for i in range(len(left)):
        for j in range(i + 1 if is_symmetric else 0, len(right)):
            if left_columns[i] & right_columns[j]:
                continue
            total = squares = along = 0.0
            for row in range(height):
                product = left[i, row] * right[j, row]
                total += product
                squares += product * product
                along += product * target[0, row]
            explained = along**2
            for row in range(height if outcomes > 1 else 0):
                products[row] = left[i, row] * right[j, row]
            for outcome in range(1, outcomes):
                along = 0.0
                for row in range(height):
                    along += products[row] * target[outcome, row]
                explained += along**2
            out[PRODUCT, i, j] = _divide(explained, squares - total**2 / height, squares)

            a, b = moments[0][i], moments[1][j]
            covariance, spread = total - height * a[0] * b[0], a[1] + b[1]
            size = spread + height * (a[0] ** 2 + b[0] ** 2)
            for operation, sign in ((SUM, 1), (DIFFERENCE, -1)):
                explained = 0.0
                for outcome in range(2, 2 + outcomes):
                    explained += (a[outcome] + sign * b[outcome]) ** 2
                out[operation, i, j] = _divide(explained, spread + 2 * sign * covariance, size)


@helper
def _divide(explained: float, variance: float, size: float) -> float:
    return explained / variance if variance > _ROUNDING * size else 0.0
