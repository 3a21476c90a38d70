"""The test of whether a table says anything about its target."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from featsift.data.result_frames import best_first
from featsift.model_selection.evaluator import CVResult, Evaluator, as_subset
from featsift.stats.correlation import explained_share
from featsift.stats.differences import relative_difference

_SIZES = (3, 500)
_TRAINING_ROWS = 5000


def has_signal(
    evaluator: Evaluator,
    p_values: np.ndarray,
    level: float,
    z: float,
    results: Iterable[CVResult] | None = None,
) -> bool:
    """Whether a column is significant after Bonferroni's correction, or a model beats a constant.

    `p_values` are those of the columns by themselves, and a model must win by `z` standard errors.
    A search passes the `results` that it has already; otherwise models are fitted on the few and
    on the many most correlated columns.
    """
    if np.nan_to_num(p_values, nan=1.0).min(initial=1.0) * len(p_values) < level:
        return True
    if results is None:
        evaluator = replace(evaluator.with_max_rows(train=_TRAINING_ROWS), refit=False)
        results = _cross_validate_leaders(evaluator)
    constant = evaluator.cross_validate_constant()
    return any(relative_difference(each.losses, constant.losses).upper(z) < 0 for each in results)


def _cross_validate_leaders(evaluator: Evaluator) -> Iterator[CVResult]:
    data = evaluator.data
    orders = [best_first(explained_share(data.take(train))) for train, _ in evaluator.splits]
    for size in _SIZES:
        subsets = [as_subset(data.names[at] for at in order[:size]) for order in orders]
        yield evaluator.cross_validate(subsets)
