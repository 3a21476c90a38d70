"""The odds of the whole table, from a sample in which `max_rows` favoured a rare class.

Such sampling by the outcome leaves a logistic model's shapes as they are, and moves its intercept.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from featsift.data.dataset import CheckedData
from featsift.data.target import winsorize


def weight_as_table(sample: CheckedData) -> CheckedData:
    """The sample, with weights that give the classes the shares that they have in the table."""
    if (enrichment := sample.summary.enrichment) is None:
        return sample
    weights = np.ones(sample.height) if sample.weights is None else sample.weights
    return replace(sample, weights=weights / np.array(enrichment)[sample.y])


def calibrate_intercept(data: CheckedData, margins: np.ndarray) -> float:
    """The intercept at which the mean prediction is the target's, or the second class's share."""
    if not data.classes:
        return float(np.average(winsorize(data.y) - margins, weights=data.weights))
    share = np.average(data.y, weights=data.weights)

    def measure_excess(intercept: float) -> float:
        return np.average(expit(intercept + margins), weights=data.weights) - share

    reach = np.abs(margins).max() + 1
    return float(brentq(measure_excess, logit(share) - reach, logit(share) + reach))
