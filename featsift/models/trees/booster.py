"""The booster's settings, as a model of its own or as the like of it in a library."""

from dataclasses import dataclass

from featsift.data.dataset import CheckedData
from featsift.models.boosting import MIN_TREE_COLUMNS, LightGBM, XGBoost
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

    def to_lightgbm(self) -> LightGBM:
        parameters = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf_rows,
            "path_smooth": self.path_smoothing,
            "feature_fraction": self.column_share,
            "lambda_l2": 1,
        }
        return LightGBM(parameters, self.rounds, MIN_TREE_COLUMNS)

    def to_xgboost(self) -> XGBoost:
        """XGBoost has no path smoothing, and limits a leaf by its curvature and not its rows."""
        parameters = {
            "n_estimators": self.rounds,
            "learning_rate": self.learning_rate,
            "max_leaves": self.leaves,
            "max_depth": 0,
            "grow_policy": "lossguide",
            "colsample_bytree": self.column_share,
        }
        return XGBoost(parameters=parameters, min_leaf_rows=self.min_leaf_rows)
