"""The rows and folds that `auto` searches with."""

from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample_rows
from featsift.model_selection.evaluator import Evaluator
from featsift.settings.auto import AutoConfig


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
