"""The test of whether two sets of residuals are correlated."""

from typing import NamedTuple

import numpy as np
import scipy

from featsift.selectors.discovery.rows import Rows


class Effect(NamedTuple):
    """Some directions' strongest effect on any one outcome."""

    p_value: float
    outcome: int
    coefficients: np.ndarray
    freedom: int


class ScoreTest(NamedTuple):
    """It knows the degrees of freedom that a regression's controls have left."""

    rows: Rows
    row_freedom: int
    unit_freedom: float

    @classmethod
    def start(cls, rows: Rows) -> "ScoreTest":
        return cls(rows, rows.freedom, rows.unit_count - 1)

    def after(self, controls: np.ndarray) -> "ScoreTest":
        """The test for residuals from which these orthonormal columns were removed too."""
        between = self.rows.measure_between_units(controls)
        return ScoreTest(
            self.rows, self.row_freedom - controls.shape[1], self.unit_freedom - between
        )

    def find_effect(self, directions: np.ndarray, residuals: np.ndarray) -> Effect:
        """Whether these orthonormal directions explain the residuals of any outcome."""
        freedom = directions.shape[1]
        loadings = directions.T @ residuals
        totals = np.square(residuals).sum(axis=0)
        outcome = int((np.square(loadings).sum(axis=0) / np.where(totals, totals, 1)).argmax())
        fitted = directions @ loadings[:, outcome]
        p_value = self.find_p_value(fitted, residuals[:, outcome], freedom)
        return Effect(p_value, outcome, loadings[:, outcome], freedom)

    def find_p_value(self, first: np.ndarray, second: np.ndarray, freedom: int) -> float:
        """For two residuals, of which the first is the best in a span of `freedom` directions.

        It is the larger of two. The F test assumes equal variances and independent rows. The
        self-normalised test assumes neither, but is too bold where the products are skewed away
        from their mean, as when a rare level has no case of a rare class.
        """
        sums = self.rows.sum_by_unit(first * second)
        square = sums.sum() ** 2
        if not freedom or not square:
            return 1.0
        by_row = square / ((first @ first) * (second @ second))
        by_unit = square / ((sums @ sums) * self.rows.unit_count)
        return max(
            _find_tail(by_row, freedom, self.row_freedom),
            _find_tail(by_unit, freedom, self.unit_freedom),
        )


def _find_tail(share: float, freedom: int, total_freedom: float) -> float:
    """The chance that so many random directions explain this share of a sum of squares."""
    if total_freedom - freedom < 1:
        return 1.0
    return float(
        scipy.special.betainc((total_freedom - freedom) / 2, freedom / 2, max(0, 1 - share))
    )
