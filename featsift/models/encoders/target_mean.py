"""The mean target of the training rows that have a row's level, or its combination of levels."""

from typing import Any

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.units import count_units
from featsift.models.encoders.base import CellEncoder, Cells, Learned
from featsift.models.encoders.from_target import SMOOTHING, FromTarget


class TargetMean(FromTarget, CellEncoder):
    kind = "target_mean"

    def learn(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        means, has_own, default = self._learn_means(data, cells, rows)
        return Learned(self._follow_curve(means), has_own, self._follow_curve(default))

    def encode_held_out(self, data: CheckedData, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        cells = Cells.of(data, self.keys)
        return self.learn(data, cells, train).look_up(cells.codes[rows])

    def _learn_means(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        y, weights = self._read_target(data, rows)
        prior, codes = self._average(data, y, weights), cells.codes[rows]
        sizes = cells.total(rows, weights)
        has_own, is_pool_large = sizes > 0, False
        if not self.cross_fit:
            min_units = self._count_needed(data, prior)
            groups = None if data.groups is None else data.groups[rows]
            has_own = count_units(codes, len(has_own), weights, groups) >= min_units
            is_pooled = ~has_own[codes]
            is_pool_large = (
                count_units(is_pooled.astype(np.intp), 2, weights, groups)[1] >= min_units
            )
            if data.weights is not None:
                levels = np.where(is_pooled, len(has_own), codes)
                weights = self._trim(data, weights, levels, min_units)
                prior, sizes = self._average(data, y, weights), cells.total(rows, weights)
        excess = cells.total(rows, weights * (y - prior))
        means = prior + excess / (sizes + SMOOTHING)
        if not is_pool_large:
            return Learned(means, has_own, prior)
        pooled = prior + excess[~has_own].sum() / (sizes[~has_own].sum() + SMOOTHING)
        return Learned(means, has_own, pooled)

    def _record(self, cells: Cells) -> dict[str, Any]:
        sizes = np.bincount(cells.codes)
        unseen_share = float((sizes == 1).sum() / sizes.sum())  # by Good and Turing
        return {"fit": self._describe_fit(unseen_share=unseen_share)}
