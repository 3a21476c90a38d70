"""One description of boosted trees, which the built-in booster, LightGBM or XGBoost then grows."""

from dataclasses import dataclass
from typing import Any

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
    l2: float = 1.0  # the penalty on a leaf's value, unless the objective has its own
    column_share: float = 1.0  # that a tree may split on
    min_tree_columns: int = MIN_TREE_COLUMNS  # whatever that share is
    library: str = "builtin"  # or "lightgbm" or "xgboost"
    # The built-in trees take every row, and have bins of their own.
    row_share: float = 1.0  # that a tree is grown on
    max_bins: int | None = None  # of a column; else the library's default

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        if self.library == "lightgbm":
            return self.to_lightgbm()(train, seed)
        if self.library == "xgboost":
            return self.to_xgboost()(train, seed)
        from featsift.models.trees.fitting import fit  # Numba is slow to import

        return fit(self, train, seed)

    def to_lightgbm(self) -> LightGBM:
        parameters: dict[str, Any] = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf_rows,
            "path_smooth": self.path_smoothing,
            "lambda_l2": self.l2,
            "feature_fraction": self.column_share,
            "bagging_fraction": self.row_share,
            "bagging_freq": int(self.row_share < 1),
        }
        if self.max_bins:
            parameters["max_bin"] = self.max_bins
        return LightGBM(parameters, self.rounds, self.min_tree_columns)

    def to_xgboost(self) -> XGBoost:
        """It has no path smoothing or `min_tree_columns`, and limits a leaf by its curvature."""
        parameters = {
            "n_estimators": self.rounds,
            "learning_rate": self.learning_rate,
            "max_leaves": self.leaves,
            "max_depth": 0,
            "grow_policy": "lossguide",
            "reg_lambda": self.l2,
            "colsample_bytree": self.column_share,
            "subsample": self.row_share,
            "max_bin": self.max_bins,
        }
        return XGBoost(parameters=parameters, min_leaf_rows=self.min_leaf_rows)
