"""Held-out permutation importance, which finds a feature that matters only with another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample
from featsift.generators.protocol import Generator, propose_all
from featsift.model_selection.evaluator import Candidate, Evaluator, Fold, Subset
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import score_columns
from featsift.stats.differences import Difference, relative_difference

_REPEATS = 2


def list_candidates(
    data: CheckedData,
    generators: Sequence[Generator],
    importances: np.ndarray,
    config: AutoConfig,
    seed: int,
) -> list[Candidate]:
    """The generators' candidates that vary. If they are too many, the best by themselves.

    The user's formulas are never left out.
    """
    part = subsample(data, config.screen_rows, seed)
    proposals = propose_all(generators, part, importances, config.max_tested)
    candidates, values = proposals
    is_formula = np.array([each in data.formulas for each in candidates], bool)
    others = np.flatnonzero(proposals.varies & ~is_formula)
    if len(others) > config.max_tested:
        scores = score_columns(part.only([]).joined(pl.DataFrame(values[:, others])))
        others = others[best_first(scores)[: config.max_tested]]
    return [candidates[at] for at in sorted([*others, *np.flatnonzero(is_formula)])]


def measure_permutations(
    evaluator: Evaluator, subsets: Sequence[Subset], names: Sequence[str]
) -> list[Difference]:
    """For each name, the relative rise in the folds' loss when its values are redrawn."""
    errors = evaluator.without_refit.map_folds(_permute, subsets[: len(evaluator.splits)], names)
    plain, *permuted = map(evaluator.pool_losses, np.hstack(errors))
    return [relative_difference(each, plain) for each in permuted]


def _permute(fold: Fold, names: Sequence[str]) -> np.ndarray:
    """Each test row's loss, and then the same with each feature's values drawn anew.

    They are drawn from the training rows, since the test rows may be of only a few groups or times.
    """
    fitted = fold.learner.fit(fold.train)
    rng = np.random.default_rng(fold.learner.seed)
    errors = np.repeat([fitted.losses(fold.test)], 1 + len(names), axis=0)
    for row, name in enumerate(names, 1):
        if name not in fold.train.types:
            continue
        (column,) = fold.train.positions([name])
        X = fold.test.X.copy()
        errors[row] = 0
        for _ in range(_REPEATS):
            X[:, column] = rng.choice(fold.train.X[:, column], len(X))
            errors[row] += fitted.losses(replace(fold.test, X=X)) / _REPEATS
    return errors
