"""The rows, folds and model that `auto` searches with."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.model_selection.evaluator import Evaluator
from featsift.models.fitted import Fitted
from featsift.models.trees.booster import Booster
from featsift.settings.auto import AutoConfig

MAX_ROWS = 20_000  # of a longer table, a sample is searched
MAX_COMPARED = 200  # columns, on which the two models are compared
_TOTAL_SHRINKAGE = 10  # the learning rate times the rounds
_LEAVES = (4, 31)


def sample_rows(data: CheckedData, seed: int) -> np.ndarray:
    return subsample_rows(data, np.arange(data.height), MAX_ROWS, seed)


def prepare(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """These rows, with a winsorized target: one typing slip could outweigh all other errors."""
    part = data.take(rows)
    return part.target_kind.winsorize(part)


def make_evaluator(evaluator: Evaluator, data: CheckedData, config: AutoConfig) -> Evaluator:
    """Three folds, or five of a short table, and a refit on all rows that makes the choices.

    The quick model overfits to a category of many levels, and would then misjudge what helps. A
    table with such a column gets the careful model, unless that is clearly worse.
    """
    quick = replace(
        evaluator,
        data=data,
        learner=evaluator.learner.by_default(SearchTrees(config)),
        default_folds=5 if data.height < config.few_rows else 3,
        refit=True,
        vary_seed=True,
    )
    levels = np.array([len(column.levels) for column in data.columns])
    if levels.max() <= config.many_levels or evaluator.learner.users_model:
        return quick
    careful = replace(quick, learner=quick.learner.by_default(SearchTrees(config, careful=True)))
    compared = np.sort(best_first(levels)[:MAX_COMPARED])
    subsets = quick.in_every_fold(data.names[at] for at in compared)
    results = [each.cross_validate(subsets, importances=True) for each in (careful, quick)]
    return quick if quick.compare(*results).lower(config.z) > 0 else careful


@dataclass(frozen=True)
class SearchTrees:
    """A quick booster of low variance, so that two subsets can be told apart on few rows.

    It has no bagging, and its leaves are shrunk toward their parents. If `careful`, it learns more
    slowly, from fewer columns a tree, and never splits off a rare level.
    """

    config: AutoConfig
    careful: bool = False

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        config = self.config
        booster = Booster(
            rounds=config.rounds,
            learning_rate=_TOTAL_SHRINKAGE / config.rounds,
            leaves=int(np.clip(config.leaves_per_root_row * train.height**0.5, *_LEAVES)),
            min_leaf_rows=int(np.clip(train.height // 12, 1, 8)),
            path_smoothing=min(config.path_smoothing, train.height / 20),
            column_share=min(1.0, config.columns_per_root_column / train.width**0.5),
        )
        if self.careful:
            booster = replace(
                booster,
                rounds=config.careful_rounds,
                learning_rate=config.careful_rate,
                column_share=min(booster.column_share, config.careful_columns),
                min_level_rows=float(np.clip(train.height / 200, 1, 10)),
            )
        return booster(train, seed)
