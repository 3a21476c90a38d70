"""What a regression explains: fixed outcomes, or the martingale residuals of a Cox model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.survival import RiskSets, cox_deviance
from featsift.data.target import winsorize
from featsift.data.target_kinds import align
from featsift.selectors.discovery.rows import Rows
from featsift.settings.discovery import DiscoveryConfig

Scale = Callable[[np.ndarray], np.ndarray]


class Response(Protocol):
    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        """A column for each outcome. `controls` are those of a `Regression`."""


@dataclass(frozen=True)
class Fixed:
    outcomes: np.ndarray

    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        return self.outcomes


@dataclass(frozen=True)
class Incomplete:
    """Outcomes that are NaN in some rows. Each gives the residuals of a fit on its own rows.

    With a fixed value in the gaps, a column that decides who is measured would interact with every
    true column.
    """

    outcomes: np.ndarray

    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        predictors = np.hstack([controls, rows.period_directions.T.toarray()])
        residuals = np.zeros(self.outcomes.shape)
        for place, outcome in enumerate(self.outcomes.T):
            used = (rows.weights > 0) & ~np.isnan(outcome)
            if used.sum() > predictors.shape[1] and np.ptp(outcome[used]):
                X, y = predictors[used], outcome[used] * rows.roots[used]
                residuals[used, place] = (y - X @ np.linalg.lstsq(X, y)[0]) / rows.roots[used]
        return residuals


@dataclass(frozen=True)
class Martingale:
    """The residuals of a Cox model of the controls. What only predicts censoring leaves them be."""

    time: np.ndarray
    event: np.ndarray
    prior_variance: float  # which keeps the fit finite where events are few

    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        used = rows.weights > 0
        weights, event = rows.weights[used], self.event[used]
        sets = RiskSets.of(self.time[used], event, weights)
        orthonormal = np.hstack([controls, rows.period_directions.T.toarray()])
        predictors = orthonormal[used] / rows.roots[used, None]
        penalty = 1 / (len(event) * self.prior_variance)

        def measure_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            log_risk = predictors @ coefficients
            loss = weights @ cox_deviance(sets, event, log_risk)
            gradient = (weights * (sets.expected_events(log_risk) - event)) @ predictors
            shrinkage = penalty * coefficients
            return (loss + shrinkage @ coefficients) / 2, gradient + shrinkage

        start = np.zeros(predictors.shape[1])
        fit = scipy.optimize.minimize(measure_loss, start, jac=True, method="L-BFGS-B")
        residuals = np.zeros((len(used), 1))
        residuals[used, 0] = event - sets.expected_events(predictors @ fit.x)
        return residuals


def list_responses(data: CheckedData, config: DiscoveryConfig) -> list[Response]:
    """The scales on which the target's effects may add up. A column with none has none on any."""
    if data.event is not None:
        return [Martingale(data.y, data.event, config.hazard_prior_variance)]
    targets = data.target_kind.split(data)
    response = Incomplete if np.isnan(data.y).any() else Fixed
    return [
        response(align((_list_outcomes(each, scale) for each in targets), data))
        for scale in _list_scales(targets, config)
    ]


def _list_scales(targets: Sequence[CheckedData], config: DiscoveryConfig) -> list[Scale]:
    """A rate stays as it is, since only its own mean is the same at any exposure.

    A short exposure gives more zeros and higher peaks. Ranks or clipping would turn that into a
    shift of the mean, and so into an effect of whatever sets the exposure.
    """
    if any(_is_rate(each, config) for each in targets):
        return [np.asarray]
    return [winsorize] if all(each.classes for each in targets) else [winsorize, _score_normally]


def _is_rate(data: CheckedData, config: DiscoveryConfig) -> bool:
    """Whether the weights may be exposures: of a count, or of an amount that is often nothing."""
    if data.classes or data.weights is None or len(np.unique(data.weights)) < 2:
        return False
    return data.task == "count" or bool(np.mean(data.y == 0) >= config.min_zero_share)


def _list_outcomes(data: CheckedData, scale: Scale) -> np.ndarray:
    """Of one target, with a variance of 1 in all."""
    if not data.height:  # a sample of the rows may lack one of several targets
        return np.empty((0, 0))
    if data.classes:
        outcomes = data.outcomes()[:, 1:] if len(data.classes) == 2 else data.outcomes()
    else:
        outcomes = scale(data.y)[:, None]
    return outcomes / (np.sqrt(outcomes.var(axis=0).sum()) or 1.0)


def _score_normally(y: np.ndarray) -> np.ndarray:
    return scipy.special.ndtri(scipy.stats.rankdata(y) / (len(y) + 1))
