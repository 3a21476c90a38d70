"""Recursive feature elimination: the one loop, which returns the whole path of subsets."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.model_selection.evaluator import CVResult, Evaluator, Subset

# Given a step, a fold's number and how many features will stay: the positions in that fold's
# subset, from the one to keep longest to the one to drop first.
Criterion = Callable[[CVResult, int, int], np.ndarray]


@dataclass(frozen=True)
class Path:
    """Nested subsets, from the largest, each with its cross-validated result."""

    steps: tuple[CVResult, ...]
    order: tuple[str, ...]  # the last fold's features, from the last to be dropped to the first

    def curve(self, *others: CVResult) -> pl.DataFrame:
        """A Curve of the steps, and of any `others`."""
        results = list({result.size: result for result in (*self.steps, *others)}.values())
        scores = np.array([result.scores for result in results])
        return result_frames.curve([result.size for result in results], scores)


def name_metric(curve: pl.DataFrame, evaluator: Evaluator) -> pl.DataFrame:
    """The Curve, with the name of the evaluator's metric in each row."""
    return curve.with_columns(metric=pl.lit(evaluator.learner.metric.name(evaluator.data)))


def eliminate(
    evaluator: Evaluator,
    subsets: Sequence[Subset],
    sizes: Iterable[int],
    criterion: Criterion,
    *,
    stop: Callable[[Sequence[CVResult]], bool] = lambda steps: False,
    reach: int | None = None,
) -> Path:
    """Fit each fold on its subset, drop its weakest features down to the next size, and repeat.

    Each fold ranks on its own training rows, so elimination adds no bias to the scores. The path
    ends early when `stop` says so or the time is up, but never above the size `reach`.
    """
    steps = [evaluator.cross_validate(subsets, importances=True)]
    dropped: list[str] = []
    last_fold = len(subsets) - 1
    for size in sorted({*sizes, *([reach] if reach else [])}, reverse=True):
        step = steps[-1]
        if size >= step.size:
            continue
        may_end = reach is None or step.size <= reach
        if evaluator.deadline.passed:
            if may_end or size != reach:
                continue
        elif may_end and stop(steps):
            break
        orders = [criterion(step, fold, size) for fold in range(len(subsets))]
        dropped = [step.subsets[-1][at].name for at in orders[-1][size:]] + dropped
        smaller = [
            tuple(subset[at] for at in np.sort(order[:size]))
            for subset, order in zip(step.subsets, orders, strict=True)
        ]
        steps.append(evaluator.cross_validate(smaller, importances=True))
    remaining = [steps[-1].subsets[-1][at].name for at in criterion(steps[-1], last_fold, 1)]
    return Path(tuple(steps), (*remaining, *dropped))
