"""The model that an evaluation scores features with, unless the user gives one."""

from dataclasses import dataclass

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
    """LightGBM, slower and better than any model that a stage selects with.

    Each fit chooses its capacity by cross-validation within its own training rows. A fixed one
    would overfit a weak signal, and any selection would then beat all columns.
    """

    height: int  # of the whole table, so that all folds and subsets are treated alike
    width: int
    gap: int
    is_quick: bool = False  # if time is short, the search's booster takes LightGBM's place

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        capacity = self._choose_capacity(train, seed)
        model = SearchTrees(_CONFIG, capacity) if self.is_quick else self._make(capacity)
        return model(train, seed)

    def make_largest(self) -> LightGBM:
        return self._make(_CONFIG.capacities[0])

    def _choose_capacity(self, train: CheckedData, seed: int) -> Capacity:
        largest = _CONFIG.capacities[0]
        learner = Learner(SearchTrees(_CONFIG, largest), seed=seed)
        sample = subsample(train, _CONFIG.screen_rows if self.is_quick else _CONFIG.max_rows, seed)
        folds = Evaluator(sample, learner, Workers(), gap=self.gap, default_folds=3)
        try:
            return get_capacity(with_best_capacity(folds, _CONFIG))
        except FeatsiftError:  # too few rows, groups or times to split again
            return largest

    def _make(self, capacity: Capacity) -> LightGBM:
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
