"""A long table's cuts, checked on all its rows: a weak column may not show in the sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.data.target_kinds import Number
from featsift.model_selection.evaluator import Evaluator, Subset, fit_subset
from featsift.models.encoders.from_target import SMOOTHING
from featsift.models.learner import Learner
from featsift.settings.auto import AutoConfig
from featsift.stats.basis import root_weights, whiten
from featsift.stats.dependence import score_columns
from featsift.stats.differences import Difference, relative_difference
from featsift.stats.levels import level_codes

_BLOCK_COLUMNS = 8  # that are copied and scored at a time


def find_missed(
    evaluator: Evaluator,
    table: CheckedData,
    kept: Subset,
    dropped: Sequence[str],
    config: AutoConfig,
) -> dict[str, float]:
    """The dropped columns that clearly add to the kept features, with the share of error saved.

    `evaluator` has the sample that was searched, and `table` all the rows. The test is of what
    trees can use, so it says nothing about the user's own estimator.
    """
    if evaluator.learner.users_model:
        return {}
    height = min(table.height, config.check_cells // max(1, len(kept)))
    fit_rows = 2 * evaluator.data.height  # fewer would show little that the sample did not
    if height < fit_rows or not dropped or evaluator.deadline.passed:
        return {}
    seed = evaluator.learner.seed
    rows = subsample_rows(table, np.arange(table.height), height, seed)
    (features,) = fit_subset(table, kept, subsample_rows(table, rows, fit_rows, seed), rows)
    residuals = _Residuals(evaluator, features.target_kind.winsorize(features), fit_rows, config)
    candidates = table.positions(dropped)

    def score(block: np.ndarray) -> np.ndarray:
        if evaluator.deadline.passed:
            return np.full(len(block), -np.inf)
        return score_columns(table.take(rows, block), residuals.values)

    blocks = np.split(candidates, range(_BLOCK_COLUMNS, len(candidates), _BLOCK_COLUMNS))
    scores = np.concatenate(evaluator.workers.map(score, blocks))
    missed = {}
    for at in best_first(scores)[: config.max_tested]:
        if scores[at] > config.z and not evaluator.deadline.passed:
            column = table.take(rows, [candidates[at]])
            if gain := residuals.take_if_explained(column):
                missed[column.names[0]] = gain
    return missed


class _Residuals:
    """What a booster of the kept features leaves of the target, in `values`."""

    def __init__(
        self, evaluator: Evaluator, features: CheckedData, fit_rows: int, config: AutoConfig
    ) -> None:
        self._learner = Learner(evaluator.learner.model, seed=evaluator.learner.seed)
        self._fit_rows = fit_rows
        self._config = config
        roots = root_weights(features.weights, features.height)
        self.values = whiten(self._leave(features), roots)[:, : config.check_outcomes] / roots
        self._features = replace(features, classes=(), event=None, target_kind=Number())
        self._folds = Evaluator(self._features, self._learner, evaluator.workers, gap=evaluator.gap)

    def take_if_explained(self, column: CheckedData) -> float:
        """If the column clearly lowers the held-out error, remove its effect and return the gain.

        A column that only follows the kept features can mend the booster's own misfit of them. So
        only the part of its effect counts that they cannot predict.
        """
        effects = self._cross_fit_effects(column)
        if self._measure_gain(effects)[0].lower(self._config.z) <= 0:
            return 0.0
        own = np.hstack([self._leave(replace(self._features, y=each)) for each in effects.T])
        gain, left = self._measure_gain(own)
        if gain.lower(self._config.z) <= 0:
            return 0.0
        self.values = left
        return gain.mean

    def _leave(self, data: CheckedData) -> np.ndarray:
        rows = subsample_rows(data, np.arange(data.height), self._fit_rows, self._learner.seed)
        return self._learner.fit(data.take(rows)).residuals(data)

    def _cross_fit_effects(self, column: CheckedData) -> np.ndarray:
        """The mean residual of each row's level or bin, from the other folds."""
        codes = _make_codes(column, self._config.check_bins)
        weights = np.ones(column.height) if column.weights is None else column.weights
        weights = weights / weights.mean()
        effects, count = np.zeros(self.values.shape), codes.max() + 1
        for train, test in self._folds.splits:
            sizes = np.bincount(codes[train], weights[train], count) + SMOOTHING
            for outcome, values in enumerate(self.values[train].T):
                sums = np.bincount(codes[train], weights[train] * values, count)
                effects[test, outcome] = (sums / sizes)[codes[test]]
        return effects

    def _measure_gain(self, effects: np.ndarray) -> tuple[Difference, np.ndarray]:
        """The share of error that the effects save when shrunk as is best, and what is left."""
        shrinkage = (effects * self.values).sum() / (np.square(effects).sum() or 1.0)
        left = self.values - np.clip(shrinkage, 0, 1) * effects
        before, after = (
            self._folds.sum_by_unit(np.square(each).sum(axis=1)[self._folds.test_rows])
            for each in (self.values, left)
        )
        return relative_difference(before, after, root=True), left


def _make_codes(column: CheckedData, bins: int) -> np.ndarray:
    values = column.X[:, 0]
    if column.is_text[0]:
        return level_codes(values, len(column.columns[0].levels))
    edges = np.unique(np.nanquantile(values, np.linspace(0, 1, bins + 1), method="nearest"))
    # A value that equals an edge has a code of its own, or a rare flag would share the zeros'.
    return np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
