"""Where to cut a ranking, and whether there is anything to select, by held-out error."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import Split, make_folds, subsample, subsample_rows
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import Feature
from featsift.generators.decomposition import computed
from featsift.models.learner import Learner
from featsift.selectors import univariate
from featsift.selectors.referee import working_learner
from featsift.stats.correlation import explained_share

ROWS = 20_000
ROWS_A_COLUMN = 50  # with more, a ranking cannot flatter itself by much
MOST_FEATURES = 500
PATIENCE = 4  # larger sizes that do no better, after which the search stops
LEVEL = 0.01  # of the whole gain over a constant, which is not worth more features
CHANCE = 0.02

Ordering = Callable[[CheckedData], list[Feature]]


class Lane(NamedTuple):
    """One fold, and its own order of the features in `data`, after the columns to keep."""

    split: Split
    data: CheckedData
    kept: np.ndarray
    ranked: np.ndarray


def with_features(data: CheckedData, features: Sequence[Feature]) -> CheckedData:
    """The columns, then those of the features that are not columns already."""
    present = set(data.names)
    return data.joined(computed(data, [f for f in features if f.name not in present]))


@dataclass(frozen=True)
class Judge:
    """The folds and the model that decide a single method's cut."""

    cv: Any
    gap: int
    learner: Learner
    workers: Workers

    def using(self, model: Any) -> "Judge":
        """With this model in place of the booster, unless the user gave an estimator."""
        return replace(self, learner=replace(self.learner.by_default(model), users_model=True))

    def sees_signal(self, data: CheckedData) -> bool:
        """Whether one column is beyond chance, or else a model clearly beats a constant."""
        p_values = univariate.corrected(data, univariate.f_test(data))
        if np.nan_to_num(p_values, nan=1.0).min() * data.width < CHANCE:
            return True
        data = subsample(data, ROWS, self.learner.seed)
        folds = self._folds(data)
        found = self.workers.map(_gains, folds, data, working_learner(self.learner, data))
        rows = np.concatenate([test for _, test in folds])
        units = np.unique(rows if data.groups is None else data.groups[rows], return_inverse=True)
        gains = np.array([np.bincount(units[1], each) for each in np.hstack(found)])
        return bool((gains.mean(axis=1) * len(units[0]) ** 0.5 > 2.5 * gains.std(axis=1)).any())

    def best_count(
        self, data: CheckedData, order: Sequence[Feature], ordering: Ordering | None
    ) -> int:
        """The fewest of the top features that score as well as any number, within the doubt.

        `order` saw every row, so each fold makes its own with `ordering`, if there is one.
        """
        if len(order) <= (not data.keep):
            return len(order)
        data = subsample(data, ROWS, self.learner.seed)
        given = with_features(data, order[:MOST_FEATURES])
        lanes = [self._lane(split, data, given, order, ordering) for split in self._folds(data)]
        learner, sizes, scores = working_learner(self.learner, data), [], []
        for size in _sizes(min(len(order), MOST_FEATURES)):
            sizes.append(size)
            scores.append(self.workers.map(_score, range(len(lanes)), lanes, size, learner))
            table = np.ma.masked_invalid(scores)
            best = int(table.mean(axis=1).argmax())
            if size and (len(sizes) - best > PATIENCE + 1 or self.workers.deadline.passed):
                break
        gaps = table[best] - table
        doubt = (gaps.std(axis=1, ddof=1) / len(lanes) ** 0.5).filled(0)
        gaps = gaps.mean(axis=1).filled(0)
        enough = gaps <= np.maximum(0.5 * doubt, LEVEL * gaps[0])
        return max(sizes[int(enough.argmax())], int(not data.keep))

    def _folds(self, data: CheckedData) -> list[Split]:
        count = 5 if data.height < 2000 else 3
        return make_folds(data, self.cv, default=count, seed=self.learner.seed, gap=self.gap)

    def _lane(
        self,
        split: Split,
        data: CheckedData,
        given: CheckedData,
        order: Sequence[Feature],
        ordering: Ordering | None,
    ) -> Lane:
        if ordering and np.ptp(data.y[split[0]]) and not self.workers.deadline.passed:
            try:
                order = ordering(data.take(split[0]))
            except FeatsiftError:  # too few rows, groups or times for the method to split again
                pass
            else:
                given = with_features(data, order[:MOST_FEATURES])
        ranked = given.positions(feature.name for feature in order[:MOST_FEATURES])
        return Lane(split, given, np.flatnonzero(given.must_keep), ranked)


def _sizes(most: int) -> Iterator[int]:
    size = 0
    while size < most:
        yield size
        size = max(size + 1, int(size * 1.3))
    yield most


def _score(number: int, lanes: Sequence[Lane], size: int, learner: Learner) -> float:
    split, data, kept, ranked = lanes[number]
    return learner.held_out(data, split, np.r_[kept, ranked[:size]])


def _gains(split: Split, data: CheckedData, learner: Learner) -> np.ndarray:
    """Each test row's gain over a constant, from models on the best few and many columns."""
    train, test = subsample_rows(data, split[0], 5000, learner.seed), split[1]
    order = best_first(explained_share(data.take(train)))
    constant, *errors = (
        learner.fit(data.take(train, order[:size])).squared_errors(data.take(test, order[:size]))
        for size in (0, 3, MOST_FEATURES)
    )
    return (constant - np.array(errors)) * (1.0 if data.weights is None else data.weights[test])
