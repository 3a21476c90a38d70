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
    def of(cls, data: CheckedData, rows: np.ndarray, weights: np.ndarray) -> "Likelihood":
        outcomes = data.outcomes()[rows]
        if data.classes:
            return cls(outcomes[:, 1:] if len(data.classes) == 2 else outcomes, weights, True)
        outcomes = winsorize(outcomes[:, 0])[:, None]
        centre = float(np.average(outcomes[:, 0], weights=weights))
        scale = float(np.average((outcomes[:, 0] - centre) ** 2, weights=weights)) ** 0.5 or 1.0
        return cls((outcomes - centre) / scale, weights, False, centre, scale)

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

    def measure_loss(self, margins: np.ndarray) -> float:
        """The negative log likelihood, for a noise variance of 1."""
        if not self.is_classes:
            losses = (np.square(self.targets - margins) + NOISE_FLOOR) / 2
        elif margins.shape[1] == 1:
            losses = np.logaddexp(0, margins) - self.targets * margins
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
