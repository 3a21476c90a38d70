"""The booster's settings, as a model: it takes training rows and gives a `Fitted`."""

from dataclasses import dataclass

from featsift.data.dataset import CheckedData
from featsift.models.fitted import Fitted


@dataclass(frozen=True)
class Booster:
    """Gradient boosting for any one target. Importance is total gain."""

    rounds: int
    learning_rate: float
    leaves: int
    min_leaf_rows: int
    path_smoothing: float = 0.0
    column_share: float = 1.0  # that a tree may split on

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        from featsift.models.trees.fitting import fit  # Numba is slow to import

        return fit(self, train, seed)
