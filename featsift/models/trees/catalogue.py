"""The trees that each stage fits, unless the user gives a model.

`classic` and `paper` take the libraries' defaults, `LightGBM()` and `XGBoost()`. The values that
`tuned_model` tries are its search space, in `tuning/space.py`.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.boosting import LightGBM
from featsift.models.fitted import Fitted
from featsift.models.trees.booster import Booster
from featsift.settings.auto import AutoConfig, Capacity

_plain_lightgbm = partial(Booster, library="lightgbm", l2=0.0)


@dataclass(frozen=True)
class SearchTrees:
    """A quick booster of low variance, so that two subsets can be told apart on few rows.

    It has no bagging, and its leaves are shrunk toward their parents.
    """

    config: AutoConfig
    capacity: Capacity
    booster: str = "builtin"  # or the library that grows the trees

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        config, rows = self.config, train.height
        trees = Booster(
            rounds=config.rounds,
            learning_rate=self.capacity.total_rate / config.rounds,
            leaves=self.capacity.leaves,
            min_leaf_rows=min(max(rows // 12, 1), config.leaf_rows),
            path_smoothing=min(config.path_smoothing, rows / 20),
            column_share=min(1.0, config.columns_per_root_column / train.width**0.5),
            library=self.booster,
        )
        return trees(train, seed)


@dataclass(frozen=True)
class QuickTrees:
    """The small booster of the single methods, sized for a table of so many rows."""

    rows: int

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        rounds = 60 if len(train.classes) < 3 else 40  # a round then has a tree for each class
        trees = _plain_lightgbm(
            rounds=rounds,
            learning_rate=8.4 / rounds,
            leaves=int(np.clip(self.rows // 40, 7, 15)),
            min_leaf_rows=int(np.clip(self.rows // 12, 1, 8)),
            column_share=float(np.clip(40 / train.width, 0.2, 0.7)),
            min_tree_columns=0,
            row_share=_choose_row_share(self.rows),
            max_bins=63 if train.width <= 100 else 31,
        )
        return trees(train, seed)


def make_elimination_trees(rows: int) -> Booster:
    """For the last few columns of `rfe_ranking`. A tree offered only some would credit those."""
    return _plain_lightgbm(
        rounds=40,
        learning_rate=0.2,
        leaves=12,
        min_leaf_rows=int(np.clip(rows // 12, 1, 8)),
        max_bins=63,
    )


def make_scoring_trees(capacity: Capacity, rows: int, columns: int, is_long: bool) -> Booster:
    """For an evaluation: slower and better than any model that a stage selects with.

    Small steps and bagging lower the variance, of which a long table with few columns has little.
    """
    is_wide, is_steady = columns >= 1000, is_long and columns <= 100
    rounds = 100 if is_steady else 250
    return _plain_lightgbm(
        rounds=rounds,
        learning_rate=capacity.total_rate / rounds,
        leaves=min(capacity.leaves, 15 if rows < 10_000 else 31),
        min_leaf_rows=int(np.clip(rows // 10, 1, 10)),
        column_share=0.2 if is_wide else 0.7,
        row_share=1.0 if is_steady else _choose_row_share(rows),
        max_bins=31 if is_wide else 255,
    )


def make_residual_trees(rows: int) -> Booster:
    """For what the regressions of `discoveries` leave. It stops early, so `rounds` is a limit."""
    return _plain_lightgbm(
        rounds=200,
        learning_rate=0.15,
        leaves=int(np.clip(rows // 100, 4, 31)),
        min_leaf_rows=10,
        max_bins=255 if rows > 1000 else 63,
    )


def make_shadow_forest(rows: int) -> LightGBM:
    """For `shadow_test`: a booster would give all the credit to one of some correlated columns."""
    parameters = {
        "boosting": "rf",
        "bagging_fraction": 0.632 if rows >= 10 else 0.99,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.25,
        "max_depth": 6,
        "max_bin": 31,
        "cat_smooth": int(np.clip(rows // 50, 1, 10)),  # rarer levels are never split off
        "min_data_in_leaf": int(np.clip(rows // 12, 1, 5)),
    }
    return LightGBM(parameters, rounds=40)


def _choose_row_share(rows: int) -> float:
    return 0.8 if rows >= 40 else 1.0
