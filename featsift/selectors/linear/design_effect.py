"""How far a term's evidence is overstated because its rows are not independent and alike."""

from __future__ import annotations

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks
from featsift.models.additive.fitting import AdditiveFit, Offer
from featsift.selectors.linear.screen import to_evidence
from featsift.stats.differences import student_factor

TIME_BLOCKS = 30
MAX_LEVERAGE = 0.9


def list_units(data: CheckedData) -> scipy.sparse.csr_array:
    """A row for each group, else each block of time, else each row, which marks its rows."""
    rows = units = np.arange(data.height)
    if data.groups is not None:
        units = data.groups
    elif data.time is not None:
        units = time_blocks(data.time, TIME_BLOCKS)
    return scipy.sparse.csr_array((np.ones(data.height), (units, rows)))


def measure_design_effect(fit: AdditiveFit, offer: Offer, units: scipy.sparse.csr_array) -> float:
    """The sandwich estimate of the term's variance over the model's own, and 1 at least.

    It is large where a few rows, groups or stretches of time hold most of the term's errors.
    """
    block = offer.block
    across, own = np.split(offer.gram, [len(fit.gram)])
    # How the margins would move if the term came in, and the others made room for it.
    room = fit.posterior.covariance @ (across @ offer.coefficients) / fit.noise
    shift = block.design @ (block.basis @ offer.coefficients) - fit.sum_terms(room)
    left = fit.residuals * fit.sample.weights[:, None] - fit.curvature[:, None] * shift
    influence = block.basis @ offer.covariance @ block.basis.T
    if units.shape[0] < units.shape[1]:
        left = left / (1 - units.T @ _measure_leverage(fit, offer, units, influence))[:, None]
    found = 0.0
    for residuals in left.T:
        scores = units @ block.design.multiply(residuals[:, None]).tocsr()
        found += ((scores.T @ scores).toarray() * influence).sum()
    expected = fit.likelihood.outputs * fit.noise * (own * offer.covariance).sum()
    uncertainty = student_factor(max(2, int(np.count_nonzero(units.sum(axis=1))))) ** 2
    return max(1.0, uncertainty * found / expected) if expected > 0 else 1.0


def deflate(fit: AdditiveFit, offer: Offer, effect: float) -> float:
    """The term's evidence, had its chi-squared statistic been smaller by the design effect."""
    used = ~offer.block.is_main if offer.block.term.is_table else offer.block.is_main
    left = (offer.covariance.diagonal() / offer.variances)[used].clip(max=1)
    outputs = fit.likelihood.outputs
    statistic = 2 * offer.evidence - outputs * np.log(left).sum()
    freedom = outputs * max(1.0, (1 - left).sum())
    return min(offer.evidence, float(to_evidence(statistic / effect, freedom)))


def _measure_leverage(
    fit: AdditiveFit, offer: Offer, units: scipy.sparse.csr_array, influence: np.ndarray
) -> np.ndarray:
    """How much of a shift in one unit's target the term takes up, and so hides from its errors."""
    totals = units @ offer.block.design.multiply(fit.curvature[:, None]).tocsr()
    taken = totals.multiply(totals @ influence).sum(axis=1) / fit.noise
    sizes = units @ fit.curvature
    return (taken / np.where(sizes > 0, sizes, 1)).clip(0, MAX_LEVERAGE)
