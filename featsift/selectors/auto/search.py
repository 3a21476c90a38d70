"""The rows, folds and model that `auto` searches with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample_rows
from featsift.generators.protocol import Generator
from featsift.model_selection.capacity import choose_capacity, with_trees
from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.models.trees.catalogue import SearchTrees
from featsift.selectors.auto.permutation import list_candidates
from featsift.settings.auto import AutoConfig, Capacity


def sample_rows(data: CheckedData, config: AutoConfig, seed: int) -> np.ndarray:
    """With extra rows of a target that few rows have, or its columns would be lost."""
    sample = subsample_rows(data, np.arange(data.height), config.max_rows, seed)
    targets = data.target_kind.find_rows(data)
    fewest = config.max_rows // (2 * len(targets))
    for rows in targets:
        if np.isin(rows, sample).sum() < min(len(rows), fewest):
            sample = np.union1d(sample, subsample_rows(data, rows, fewest, seed))
    return sample


def prepare(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """These rows, with a winsorized target: one typing slip could outweigh all other errors."""
    part = data.take(rows)
    return part.target_kind.winsorize(part)


def make_folds(evaluator: Evaluator, data: CheckedData, config: AutoConfig) -> Evaluator:
    """Three folds, or five of a short table, and a refit on all rows that makes the choices."""
    folds = 5 if data.height < config.few_rows else 3
    return replace(evaluator, data=data, default_folds=folds, refit=True, vary_seed=True)


def fit_capacity(
    folds: Evaluator,
    columns: Sequence[Subset],
    generators: Sequence[Generator],
    booster: str,
    config: AutoConfig,
) -> pl.DataFrame:
    """That of the trees which predict best from each fold's columns and the generators' candidates.

    By its columns alone, a table whose signal is in the hour of a timestamp would look weak.
    """
    order = -np.arange(folds.data.width)
    candidates = list_candidates(folds.data, generators, order, config, folds.learner.seed)
    best = choose_capacity(folds, config, [(*each, *candidates) for each in columns], booster)
    return pl.DataFrame([best._asdict()])


def use_trees(
    folds: Evaluator, capacity: pl.DataFrame, booster: str, config: AutoConfig
) -> Evaluator:
    chosen = Capacity(*capacity.select(Capacity._fields).row(0))
    return with_trees(folds, SearchTrees(config, chosen, booster))
