"""Columns as a linear method needs them: complete, centred and, if asked, of one size."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.stats.imputation import Imputer, impute


@dataclass(frozen=True)
class Design:
    """Learned on training rows, in the units of the checked matrix."""

    imputer: Imputer
    centres: np.ndarray
    spreads: np.ndarray  # 0 for a column that does not vary
    divisors: np.ndarray

    @classmethod
    def learn(cls, train: CheckedData, standardize: bool = True) -> "Design":
        imputer = Imputer.learn(train)
        centres, spreads = moments(imputer.apply(train.X), train.weights)
        return cls(imputer, centres, spreads, divisors(train, spreads, standardize))

    def apply(self, X: np.ndarray) -> np.ndarray:
        values = self.imputer.apply(X)
        values -= self.centres
        values /= self.divisors
        return values


def require_copies(data: CheckedData, count: int, what: str) -> None:
    """Refuse at once a method that holds more copies of the matrix than memory can."""
    require_memory(
        count * data.X.nbytes,
        f"{what} on {data.height:,} rows and {data.width:,} columns",
        "Set max_rows, or leave columns out with exclude.",
    )


def moments(X: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each complete column's mean and standard deviation, which is exactly 0 for a constant."""
    share = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    centres = share @ X
    centred = X - centres
    spreads = np.sqrt(np.einsum("i,ij,ij->j", share, centred, centred))
    return centres, np.where(np.ptp(X, axis=0) > 0, spreads, 0.0)


def scales(data: CheckedData) -> np.ndarray:
    """What one unit of the checked matrix is worth in each column's own units."""
    return np.array([column.scale for column in data.columns])


def divisors(data: CheckedData, spreads: np.ndarray, standardize: bool) -> np.ndarray:
    """What gives a centred column unit variance or its own units; text has none of its own."""
    units = scales(data)
    if not standardize and (extreme := np.abs(np.log10(units)) > 60).any():
        raise FeatsiftError(
            f"{data.names[int(extreme.argmax())]!r} is too large or too small to square in its "
            "own units. Turn standardize on, or rescale it."
        )
    return np.where(spreads > 0, np.where(data.is_text | standardize, spreads, 1 / units), np.inf)


def completed(data: CheckedData) -> np.ndarray:
    """A copy of the matrix with missing values imputed and text encoded."""
    X = data.X.copy(order="F")
    if (wanting := np.flatnonzero(data.is_text | np.isnan(X).any(axis=0))).size:
        X[:, wanting] = impute(data.take(columns=wanting))
    return X


def unit_target(data: CheckedData) -> CheckedData:
    """The data with a standardised target, rounded so that it is the same in any units."""
    if data.classes or not np.ptp(data.y):
        return data
    return replace(data, y=((data.y - data.y.mean()) / data.y.std()).round(6))
