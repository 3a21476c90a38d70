"""The model that an evaluation scores features with, unless the user gives one."""

from dataclasses import dataclass, replace

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.model_selection.capacity import choose_capacity
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.subsampling import use_one_fold_if_long
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.trees.booster import Booster
from featsift.models.trees.catalogue import SearchTrees, make_scoring_trees
from featsift.settings.auto import AutoConfig, Capacity

_CONFIG = AutoConfig()


@dataclass(frozen=True)
class ScoringTrees:
    """LightGBM, slower and better than any model that a stage selects with."""

    height: int  # of the whole table, so that all folds and subsets are treated alike
    width: int
    gap: int
    is_long: bool = False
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
            return replace(self, capacity=choose_capacity(use_one_fold_if_long(folds), _CONFIG))
        except FeatsiftError:  # too few rows, groups or times to split again
            return self

    def make_booster(self) -> Booster:
        return make_scoring_trees(self.capacity, self.height, self.width, self.is_long)
