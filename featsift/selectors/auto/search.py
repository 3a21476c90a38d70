"""The rows, folds and columns that `auto` searches with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.model_selection.evaluator import Evaluator, Subset, as_subset
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import score_columns


def sample_rows(data: CheckedData, config: AutoConfig, seed: int) -> np.ndarray:
    return subsample_rows(data, np.arange(data.height), config.max_rows, seed)


def prepare(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """These rows, with a winsorized target: one typing slip could outweigh all other errors."""
    part = data.take(rows)
    return part.target_kind.winsorize(part)


def make_folds(evaluator: Evaluator, data: CheckedData, config: AutoConfig) -> Evaluator:
    """Three folds, or five of a short table, and a refit on all rows that makes the choices."""
    folds = 5 if data.height < config.few_rows else 3
    return replace(evaluator, data=data, default_folds=folds, refit=True, vary_seed=True)


def count_modelled(data: CheckedData, config: AutoConfig) -> int:
    """The most columns that a model is fitted on."""
    return max(config.max_columns, data.height)


def prefilter(evaluator: Evaluator, config: AutoConfig) -> list[Subset]:
    """For each fold, all the columns; or if they are too many, the best alone on its rows."""
    trains = [train for train, _ in evaluator.all_splits]
    return evaluator.workers.map(_prefilter, trains, evaluator.data, config, evaluator.learner.seed)


def _prefilter(train: np.ndarray, data: CheckedData, config: AutoConfig, seed: int) -> Subset:
    columns: Sequence[int] | np.ndarray = range(data.width)
    if data.width > (count := count_modelled(data, config)):
        scores = score_columns(data.take(subsample_rows(data, train, config.screen_rows, seed)))
        columns = np.sort(best_first(scores)[:count])
    return as_subset(data.names[at] for at in columns)
