"""The columns that a fold's first model gets, where they far outnumber the rows."""

from collections.abc import Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.model_selection.evaluator import Evaluator, Subset, as_subset
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import score_columns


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
