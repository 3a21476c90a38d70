"""Right-censored times: Breslow's hazard, the Cox model's deviance, and Harrell's concordance."""

from typing import NamedTuple

import numpy as np

_MAX_LOG_RISK = 50  # either side of the median, so that no sum of risks overflows or vanishes


class RiskSets(NamedTuple):
    """Who is still followed at each time. It is sorted once, and then serves any risks."""

    places: np.ndarray  # of each row's time among the distinct times
    events: np.ndarray  # the weight of the events at each distinct time
    weights: np.ndarray

    @classmethod
    def of(
        cls, time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None
    ) -> "RiskSets":
        places = np.unique(time, return_inverse=True)[1]
        weights = np.ones(len(time)) if weights is None else weights
        return cls(places, np.bincount(places, weights * event), weights)

    def hazard(self, risk: np.ndarray) -> np.ndarray:
        """Breslow's baseline hazard at each distinct time."""
        leaving = np.bincount(self.places, self.weights * risk)
        return self.events / np.cumsum(leaving[::-1])[::-1]

    def cumulative_hazard(self, risk: np.ndarray) -> np.ndarray:
        return np.cumsum(self.hazard(risk))[self.places]

    def expected_events(self, log_risk: np.ndarray) -> np.ndarray:
        """Each row's expected number of events by its own time. They sum to those observed."""
        risk = _exponentiate(log_risk)
        return risk * self.cumulative_hazard(risk)


def cox_deviance(sets: RiskSets, event: np.ndarray, log_risk: np.ndarray) -> np.ndarray:
    """Each row's part of −2 × the partial log-likelihood, up to a constant that depends on ties."""
    risk = _exponentiate(log_risk)
    own_hazard = np.where(event, risk * sets.hazard(risk)[sets.places], 1.0)
    return 2 * (sets.expected_events(log_risk) - event - np.log(own_hazard))


def concordance_index(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Harrell's C: of the pairs whose order is known, the share in which the riskier ends first.

    Equal risks count half, and a pair weighs the product of its weights. NaN if there is no pair.
    """
    weights = np.ones(len(time)) if weights is None else weights / weights.mean()
    # A row that is censored at the time of an event has outlived it.
    order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks = np.unique(risk, return_inverse=True)[1]
    concordant = comparable = 0.0
    # Each pair is counted at the highest bit in which its places in that order differ.
    for bit in range(int(order.max()).bit_length()):
        is_later = (order >> bit) & 1 == 1
        starts = (order >> (bit + 1)) * len(time)
        keys = starts + ranks
        later = np.flatnonzero(is_later)
        later = later[np.argsort(keys[later])]
        first = np.flatnonzero(event & ~is_later)
        edges = [starts[first], keys[first], keys[first] + 1, starts[first] + len(time)]
        totals = np.r_[0, np.cumsum(weights[later])]
        start, safer, as_safe, end = totals[np.searchsorted(keys[later], edges)]
        concordant += weights[first] @ ((safer + as_safe) / 2 - start)
        comparable += weights[first] @ (end - start)
    return float(concordant / comparable) if comparable else np.nan


def _exponentiate(log_risk: np.ndarray) -> np.ndarray:
    return np.exp((log_risk - np.median(log_risk)).clip(-_MAX_LOG_RISK, _MAX_LOG_RISK))
