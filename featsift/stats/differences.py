"""Paired differences in loss, with their standard errors."""

import functools
from typing import NamedTuple

import numpy as np
import scipy

_TAIL = 0.001  # about where our tests reject


class Difference(NamedTuple):
    mean: float
    standard_error: float

    def lower(self, z: float) -> float:
        """The confidence bound `z` standard errors below the mean."""
        return self.mean - z * self.standard_error

    def upper(self, z: float) -> float:
        return self.mean + z * self.standard_error


def relative_difference(
    losses: np.ndarray,
    reference: np.ndarray,
    *,
    root: bool = False,
    widen: bool = True,
    signed: bool = False,
) -> Difference:
    """The excess of the summed losses over the reference's, as a share of the mean of both sums.

    Each element is one independent unit. With `root`, the losses are squares and the share is
    that of their root. With `widen`, a few units get the wider tails of Student's t. With
    `signed`, the sums may be near 0 or below it, so the share is that of the elements' sizes.
    """
    first, second = (np.abs(each) if signed else each for each in (losses, reference))
    scale = (first.sum() + second.sum()) / (1 if root else 2)
    differences = (losses - reference) / (scale or 1.0)
    count = len(differences)
    if count < 2:
        return Difference(float(differences.sum()), 0.0)
    standard_error = differences.std(ddof=1) * count**0.5
    if widen:
        standard_error *= student_factor(count)
    return Difference(float(differences.sum()), float(standard_error))


@functools.lru_cache
def student_factor(count: int) -> float:
    return float(scipy.stats.t.isf(_TAIL, count - 1) / scipy.stats.norm.isf(_TAIL))
