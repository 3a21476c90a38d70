"""Fits and scores on subsamples that come out as they would on all the rows.

A subsample keeps more than its share of a rare class. A model fitted on it would predict that
class too often, and a score taken on it would count that class too much.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from featsift.data.class_shares import count_classes, reweight, thin
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.data.units import is_long
from featsift.model_selection.evaluator import Evaluator, Fold, Subset
from featsift.models.learner import Learner
from featsift.models.trees.catalogue import QuickTrees

Result = TypeVar("Result")

QUICK_ROWS = 20_000


def draw_sample(data: CheckedData, max_samples: int, learner: Learner) -> CheckedData:
    """About `max_samples` rows for this learner to fit and score, in the classes' true shares."""
    sample = subsample(data, max_samples, learner.seed)
    can_weight = learner.fits_with_weights and learner.metric.takes_weights
    return _restore_shares(sample, count_classes(data), can_weight, learner.seed)


def make_quick(evaluator: Evaluator) -> Evaluator:
    """A sample of the rows, a few shuffled folds and a small booster."""
    data = draw_sample(evaluator.data, QUICK_ROWS, evaluator.learner)
    return replace(
        evaluator,
        data=data,
        learner=evaluator.learner.by_default(QuickTrees(data.height)),
        default_folds=5 if data.height < 2000 else 3,
        shuffle=True,
    )


def use_one_fold_if_long(evaluator: Evaluator) -> Evaluator:
    """One of a long table's folds has enough test rows to compare models by their losses.

    The user's own folds stay, and so do those of a metric whose error only the folds can tell.
    """
    is_default = evaluator.cv is None and evaluator.learner.metric.scorer is None
    if not is_default or not is_long(evaluator.data):
        return evaluator
    return replace(evaluator, given_splits=evaluator.splits[:1])


def map_sampled_folds(
    evaluator: Evaluator,
    work: Callable[..., Result],
    subsets: Sequence[Subset],
    *shared: Any,
    train: int | None = None,
    test: int | None = None,
) -> list[Result]:
    """As `Evaluator.map_folds`, with at most about so many rows on each side of a fold.

    The classes get the shares that they have in the whole table, even if `max_rows` sampled it.
    """
    data = evaluator.data
    enrichment = np.array(data.summary.enrichment or 1.0)
    counts = [
        [count_classes(data, rows) / enrichment for rows in split] for split in evaluator.all_splits
    ]
    sampled = evaluator.with_max_rows(train=train, test=test)
    return sampled.map_folds(_run_in_true_shares, subsets, counts, work, *shared)


def _run_in_true_shares(
    fold: Fold, counts: Sequence[Sequence[np.ndarray]], work: Callable[..., Result], *shared: Any
) -> Result:
    learner = fold.learner
    train_counts, test_counts = counts[fold.number]
    train = fold.train
    if not train.width:
        train = reweight(train, train_counts)  # a constant takes weights, whatever the model
    elif learner.oversampling == "none":  # which else sets the shares by itself
        train = _restore_shares(train, train_counts, learner.fits_with_weights, learner.seed)
    test = _restore_shares(fold.test, test_counts, learner.metric.takes_weights, learner.seed)
    return work(replace(fold, train=train, test=test), *shared)


def _restore_shares(
    sample: CheckedData, counts: np.ndarray, can_weight: bool, seed: int
) -> CheckedData:
    return reweight(sample, counts) if can_weight else thin(sample, counts, seed)
