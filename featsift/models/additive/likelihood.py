"""The target of an additive model: normal errors, or two or more classes."""

from dataclasses import dataclass

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.target import winsorize

# Less of the target's variance than this is never taken to be left, or the small errors of a
# piecewise linear curve would count as signal.
NOISE_FLOOR = 1e-4
_LEAST_CURVATURE = 1e-4


@dataclass(frozen=True)
class Likelihood:
    """Margins are the model's sums: a standardised target, log-odds, or a score for each class."""

    targets: np.ndarray  # a column for each margin
    weights: np.ndarray
    is_classes: bool
    centre: float = 0.0  # with `scale`, from margins back to the target's units
    scale: float = 1.0

    @classmethod
    def of(cls, train: CheckedData) -> "Likelihood":
        """The weights add up to the effective number of rows, by Kish's formula."""
        weights = np.ones(train.height) if train.weights is None else train.weights
        weights = weights / weights.max()
        weights = weights * weights.sum() / (weights @ weights)
        if train.classes:
            outcomes = train.outcomes()
            return cls(outcomes[:, 1:] if len(train.classes) == 2 else outcomes, weights, True)
        y = winsorize(train.y)
        centre = float(np.average(y, weights=weights))
        scale = float(np.average((y - centre) ** 2, weights=weights)) ** 0.5 or 1.0
        return cls(((y - centre) / scale)[:, None], weights, False, centre, scale)

    @property
    def outputs(self) -> int:
        """The classes' scores add up to 0, so one of them is not free."""
        return max(1, self.targets.shape[1] - 1)

    def find_intercepts(self) -> np.ndarray:
        if not self.is_classes:
            return np.zeros(1)
        shares = (self.weights @ self.targets + 0.5) / (self.weights.sum() + 1)
        if len(shares) == 1:
            return np.log(shares / (1 - shares))
        return np.log(shares) - np.log(shares).mean()

    def predict(self, margins: np.ndarray) -> np.ndarray:
        if not self.is_classes:
            return margins
        return (
            scipy.special.expit(margins)
            if margins.shape[1] == 1
            else scipy.special.softmax(margins, axis=1)
        )

    def to_output(self, margins: np.ndarray) -> np.ndarray:
        """The target in its own units, or a probability for each class."""
        predicted = self.predict(margins)
        if not self.is_classes:
            return predicted[:, 0] * self.scale + self.centre
        return np.hstack([1 - predicted, predicted]) if predicted.shape[1] == 1 else predicted

    def measure_loss(self, margins: np.ndarray) -> float:
        """The negative log likelihood, for a noise variance of 1."""
        if not self.is_classes:
            losses = (np.square(self.targets - margins) + NOISE_FLOOR) / 2
        elif margins.shape[1] == 1:
            softplus = np.log1p(np.exp(-np.abs(margins))) + margins.clip(0)  # logaddexp is slow
            losses = softplus - self.targets * margins
        else:
            losses = -self.targets * scipy.special.log_softmax(margins, axis=1)
        return float((self.weights @ losses).sum())

    def measure_curvature(self, margins: np.ndarray) -> np.ndarray:
        """Each row's weight in a Newton step. Several classes share their mean one."""
        if not self.is_classes:
            return self.weights
        shares = self.predict(margins)
        variances = (shares * (1 - shares)).sum(axis=1) / self.outputs
        return self.weights * variances.clip(_LEAST_CURVATURE)
