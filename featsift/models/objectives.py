"""What the boosters minimise for each kind of target, in LightGBM's terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from featsift.data.class_shares import relative_weights
from featsift.data.dataset import CheckedData
from featsift.data.target_kinds import get_event, make_risk_sets

RARE = 0.02
# A log-linear model's Newton steps overshoot in a leaf with few events. So they are capped, and the
# leaves get an L2 penalty of this much for each square root of the events.
_MAX_STEP = 2.0
_COX_PENALTY = 4.0  # at 0.3, a weak signal in 700 rows is predicted worse than by a constant
# From no zeros to nearly all zeros, since small counts are noisier.
_POISSON_PENALTIES = (0.5, 5.0)


class Objective(NamedTuple):
    parameters: dict[str, Any]  # these outrank a stage's own
    labels: np.ndarray
    to_output: Callable[[np.ndarray], np.ndarray]  # from the booster's predictions
    derivatives: Callable[[np.ndarray, Any], tuple[np.ndarray, np.ndarray]] | None = None


def make_objective(train: CheckedData) -> Objective:
    return _OBJECTIVES[train.task](train)


def _squared_error(train: CheckedData) -> Objective:
    # Labels are held as 32-bit floats, so a standardised target is the same in any units.
    centre, spread = train.y.mean(), train.y.std()
    labels = (train.y - centre) / spread
    return Objective({"objective": "regression"}, labels, lambda values: values * spread + centre)


def _log_loss(train: CheckedData) -> Objective:
    count = len(train.classes)
    parameters: dict[str, Any] = {"objective": "multiclass", "num_class": count}
    if count == 2:
        parameters = {"objective": "binary"}
    if _has_rare_class(train):
        parameters["max_delta_step"] = 4  # a rare class's first steps overshoot, and diverge
    return Objective(
        parameters,
        train.y.astype(float),
        lambda values: np.c_[1 - values, values] if count == 2 else values,
    )


def _has_rare_class(train: CheckedData) -> bool:
    """By rows or by weight: a subsample's rare class has many rows, of little weight."""
    count = len(train.classes)
    sizes = [np.bincount(train.y, weights, count) for weights in (None, relative_weights(train))]
    return bool(np.min(sizes) < RARE * train.height)


def _poisson(train: CheckedData) -> Objective:
    """In units of the usual count above 0, so that a row with any counts about once."""
    some = train.y > 0
    unit = np.average(train.y[some], weights=None if train.weights is None else train.weights[some])
    penalty = np.interp(1 - some.mean(), (0, 1), _POISSON_PENALTIES)
    parameters = {"objective": "poisson", "poisson_max_delta_step": 1e-3, **_damp(penalty, some)}
    return Objective(parameters, train.y / unit, lambda values: values * unit)


def _cox(train: CheckedData) -> Objective:
    """LightGBM has no Cox loss, so it gets the derivatives of Breslow's partial likelihood."""
    sets, event = make_risk_sets(train), get_event(train)
    weights = sets.weights / sets.weights.mean()

    def derivatives(log_risk: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        expected = sets.expected_events(log_risk)
        # LightGBM counts a leaf's rows by their curvature. The true one, `expected`, is near 0
        # for rows that end early, so a small group at high risk could never be split off.
        return weights * (expected - event), weights * (expected + event) / 2

    parameters = {"objective": "custom", **_damp(_COX_PENALTY, event)}
    return Objective(parameters, event.astype(float), np.asarray, derivatives)


def _damp(penalty: float, has_event: np.ndarray) -> dict[str, float]:
    return {"max_delta_step": _MAX_STEP, "lambda_l2": float(penalty * np.sqrt(has_event.sum()))}


_OBJECTIVES = {
    "regression": _squared_error,
    "classification": _log_loss,
    "count": _poisson,
    "survival": _cox,
}
