"""Where to cut a single method's ranking: features are added until the score levels off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.data.computing import add_features
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.model_selection.evaluator import Evaluator, as_subset
from featsift.selectors.size import smallest_size
from featsift.selectors.univariate import compute_p_values

MAX_FEATURES = 500
GROWTH = 1.3  # from one size that is tried to the next
PATIENCE = 4  # larger sizes that do no better, after which the search stops
TOLERANCE = 0.01  # not worth more features: this share of the skill, or of the error if less
_GUESS_LEVEL = 0.05
_LARGEST_GUESS = 10  # since the later stages have no time left either

Ranker = Callable[[CheckedData], list[Feature]]


class Size(NamedTuple):
    size: int
    is_guess: bool = False  # as the time ran out while the score was still rising


def choose_size(evaluator: Evaluator, order: Sequence[Feature], ranker: Ranker | None) -> Size:
    """The fewest of the top features that score about as well as any number of them.

    The columns named in `keep` are in every subset, and are not counted. `order` saw every row, so
    each fold makes its own with `ranker`, if there is one.
    """
    data = evaluator.data
    fewest = 0 if data.keep else 1
    if len(order) <= fewest:
        return Size(len(order))
    order = order[:MAX_FEATURES]
    if ranker is None:
        evaluator = replace(evaluator, data=add_features(data, order))
    orders = [_rank_fold(evaluator, train, order, ranker) for train, _ in evaluator.splits]
    forced = as_subset(name for name in data.names if name in data.keep)

    sizes, fold_scores = [], []
    for size in _grow(len(order)):
        sizes.append(size)
        result = evaluator.cross_validate([(*forced, *each[:size]) for each in orders])
        if size:  # a correlation, say, is undefined for a constant alone
            evaluator.learner.metric.require_defined(result.scores, data)
        fold_scores.append(result.scores)
        scores = np.ma.masked_invalid(fold_scores)
        best = int(scores.mean(axis=1).argmax())
        if size and (len(sizes) - best > PATIENCE + 1 or evaluator.deadline.passed):
            break

    if sizes[best] == sizes[-1] < len(order):
        return Size(min(guess_size(data, sizes[-1]), len(order)), is_guess=True)
    excess = (scores[best] - scores).mean(axis=1).filled(np.inf)
    skill = excess[np.isfinite(excess)][0]
    means = scores.mean(axis=1).compressed()
    error = evaluator.learner.metric.perfect(means, data) - means.max()
    stake = float(np.clip(error, TOLERANCE * skill, skill))  # never 0, or rounding would decide
    # A shortfall that might be chance counts too: a lost signal costs more than a spare feature.
    return Size(max(smallest_size(sizes, excess, TOLERANCE * stake), fewest))


def guess_size(data: CheckedData, tried: int) -> int:
    """Where to cut a ranking if there is no time to try more than so many features.

    After as many as there are columns that go with the target, by F-tests with Bonferroni's
    correction. That takes no fit.
    """
    associated = int((compute_p_values(data, "f") < _GUESS_LEVEL / data.width).sum())
    return max(tried, min(associated, _LARGEST_GUESS))


def _rank_fold(
    evaluator: Evaluator, train: np.ndarray, order: Sequence[Feature], ranker: Ranker | None
) -> Sequence[Feature]:
    if ranker is None or not evaluator.data.take(train, []).varies or evaluator.deadline.passed:
        return order
    try:
        return ranker(evaluator.data.take(train))
    except FeatsiftError:  # too few rows, groups or times for the method to split again
        return order


def _grow(largest: int) -> Iterator[int]:
    size = 0
    while size < largest:
        yield size
        size = max(size + 1, int(size * GROWTH))
    yield largest
