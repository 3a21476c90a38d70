"""Tracing the frontier: the best set found at each size, and its cross-validated score."""

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.selection.frontier import Frontier, Point, nest

MAX_SIZE = 500
SCORED_SIZES = 12  # up to here every size is scored
GROWTH = 1.5  # from one scored size to the next, after that
BEYOND = 0.25  # the share of the chosen size by which the frontier goes past it
MIN_BEYOND = 2

# Given the chosen features and the sizes to pass through: their names, the last to go first.
Ordering = Callable[[Evaluator, Subset, Sequence[int]], Sequence[str]]


@dataclass(frozen=True)
class Tracer:
    """Without an `ordering`, the last feature is dropped first."""

    evaluator: Evaluator
    ordering: Ordering | None = None

    def trace(self, chosen: Sequence[Feature], others: Sequence[Feature]) -> Frontier:
        """The sets are nested, and the one of the chosen size is `chosen`."""
        data = self.evaluator.data.keeping_formulas()
        evaluator = replace(self.evaluator, data=data)
        beyond = max(MIN_BEYOND, math.ceil(BEYOND * len(chosen)))
        features = (*chosen, *others[:beyond])
        forced = [each.name for each in chosen if each.name in data.keep]
        sizes = list_scored_sizes(len(forced), min(len(features), MAX_SIZE), len(chosen))
        ordered = self._order(evaluator, tuple(chosen), sizes)
        order = dict.fromkeys([*forced, *ordered, *(each.name for each in features)])
        entry_sizes = {name: max(size, len(forced)) for size, name in enumerate(order, 1)}
        features = tuple(each for each in features if entry_sizes[each.name] <= MAX_SIZE)
        sets = nest(features, [entry_sizes[each.name] for each in features])
        frontier = Frontier.of(sets, data.types, data.costs, evaluator.learner.metric.name(data))

        def in_every_fold(size: int) -> list[Subset]:
            return [tuple(frontier.get_subset(size))] * len(evaluator.splits)

        remembered = len(chosen) if ordered else 0  # the sizes up to here, by the elimination

        def score(size: int) -> np.ndarray:
            subsets = in_every_fold(size)
            return evaluator.cross_validate(subsets, importances=size <= remembered).scores

        with contextlib.suppress(FeatsiftError):  # `measure_points` finds which size is refused
            evaluator.work_ahead(in_every_fold(size) for size in sizes if size > remembered)
        in_time = (size for size in sizes if not evaluator.deadline.passed)
        return replace(frontier, points=measure_points(score, in_time))

    def _order(self, evaluator: Evaluator, chosen: Subset, sizes: Sequence[int]) -> Sequence[str]:
        if self.ordering and 1 < len(chosen) <= MAX_SIZE and not evaluator.deadline.passed:
            with contextlib.suppress(FeatsiftError):  # the user's model refuses a small set
                return self.ordering(evaluator, chosen, sizes)
        return ()


def list_scored_sizes(smallest: int, largest: int, chosen: int) -> list[int]:
    sizes = set(range(1, SCORED_SIZES + 1))
    while max(sizes) * GROWTH**1.5 < largest:
        sizes.add(int(max(sizes) * GROWTH))
    sizes |= {smallest, chosen, largest}
    return sorted(size for size in sizes if max(1, smallest) <= size <= largest)


def measure_points(score: Callable[[int], np.ndarray], sizes: Iterable[int]) -> tuple[Point, ...]:
    """`score` gives a size's score in each fold. A size that has none is left out.

    The user's model may refuse a small set, and the metric may be undefined for its predictions.
    """
    points = []
    for size in sizes:
        with contextlib.suppress(FeatsiftError):
            scores = score(size)
            if len(defined := scores[np.isfinite(scores)]):
                spread = float(defined.std(ddof=1)) if len(defined) > 1 else None
                points.append(Point(size, float(defined.mean()), spread))
    return tuple(points)
