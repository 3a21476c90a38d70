"""The model that an evaluation scores features with, unless the user gives one."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.model_selection.capacity import SearchTrees, get_capacity, with_best_capacity
from featsift.model_selection.evaluator import Evaluator
from featsift.models.boosting import MIN_TREE_COLUMNS, LightGBM
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.settings.auto import AutoConfig, Capacity

ROUNDS = 250
_CONFIG = AutoConfig()


@dataclass(frozen=True)
class ScoringTrees:
    """LightGBM, slower and better than any model that a stage selects with."""

    height: int  # of the whole table, so that all folds and subsets are treated alike
    width: int
    gap: int
    is_quick: bool = False  # if time is short, the search's booster takes LightGBM's place
    capacity: Capacity = _CONFIG.capacities[0]

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        model = SearchTrees(_CONFIG, self.capacity) if self.is_quick else self.make_booster()
        return model(train, seed)

    def sized_for(self, train: CheckedData, seed: int) -> "ScoringTrees":
        """With the capacity that cross-validation within these training rows finds best.

        A fixed one would overfit a weak signal, and any selection would then beat all columns. The
        rows must not be oversampled yet, or a row's copies would be on both sides of a split.
        """
        learner = Learner(SearchTrees(_CONFIG, self.capacity), seed=seed)
        sample = subsample(train, _CONFIG.screen_rows if self.is_quick else _CONFIG.max_rows, seed)
        folds = Evaluator(sample, learner, Workers(), gap=self.gap, default_folds=3)
        try:
            return replace(self, capacity=get_capacity(with_best_capacity(folds, _CONFIG)))
        except FeatsiftError:  # too few rows, groups or times to split again
            return self

    def make_booster(self) -> LightGBM:
        capacity = self.capacity
        parameters = {
            "learning_rate": capacity.total_rate / ROUNDS,
            "num_leaves": min(capacity.leaves, 15 if self.height < 10_000 else 31),
            "min_data_in_leaf": int(np.clip(self.height // 10, 1, 10)),
            "feature_fraction": 0.7 if self.width < 1000 else 0.2,
            "bagging_fraction": 0.8 if self.height >= 40 else 1.0,
            "bagging_freq": 1,
            "max_bin": 255 if self.width < 1000 else 31,
        }
        return LightGBM(parameters, rounds=ROUNDS, min_tree_columns=MIN_TREE_COLUMNS)
