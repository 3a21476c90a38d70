"""The mean target of the training rows that have a row's level, or its combination of levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds, time_blocks
from featsift.data.target import winsorize
from featsift.data.units import count_units
from featsift.features.feature import Feature
from featsift.models.encoders.base import Cells, Encoder, Learned

SMOOTHING = 10  # a level's mean is shrunk as if it had this many more rows, of the overall mean
# Without cross-fitting, a row is part of its own level's mean. So the level must have this many
# independent rows, and enough to expect this many of a rare class.
MIN_ROWS = 50
MIN_CLASS_ROWS = 5
FOLDS = 5
TIME_BLOCKS = 20


@dataclass(frozen=True)
class TargetMean(Encoder):
    """The mean of the target, or the share of the class at `class_position`."""

    kind = "target_mean"
    class_position: int | None
    cross_fit: bool
    seed: int
    gap: int
    curve: tuple[tuple[float, ...], ...] = ()  # knots and values, through which the means pass

    @classmethod
    def behind(cls, feature: Feature) -> "TargetMean":
        """The candidate that was fitted to give this feature."""
        how = feature.parameters["fit"]
        return cls(
            feature.name,
            feature.inputs,
            how.get("class_position"),
            how.get("cross_fit", False),
            how.get("seed", 0),
            how.get("gap", 0),
            tuple(map(tuple, how.get("curve", ()))),
        )

    def learn(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        means = self._learn_means(data, cells, rows)
        if not self.curve:
            return means
        knots, values = self.curve
        default = np.interp(means.default, knots, values)
        return Learned(np.interp(means.values, knots, values), means.has_own, default)

    def _learn_means(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        y = data.y[rows] == self.class_position if data.classes else winsorize(data.y[rows])
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        weights = weights / weights.mean()
        prior = float(np.average(y, weights=weights))
        sizes = cells.total(rows, weights)
        excess = cells.total(rows, weights * (y - prior))
        means = prior + excess / (sizes + SMOOTHING)
        if self.cross_fit:
            return Learned(means, sizes > 0, prior)

        min_units = float(MIN_ROWS)
        if data.classes:
            min_units = max(min_units, MIN_CLASS_ROWS / max(min(prior, 1 - prior), 1e-9))
        groups = None if data.groups is None else data.groups[rows]
        has_own = count_units(cells.codes[rows], len(sizes), weights, groups) >= min_units
        is_pooled = ~has_own[cells.codes[rows]]
        if count_units(is_pooled.astype(np.intp), 2, weights, groups)[1] < min_units:
            return Learned(means, has_own, prior)
        pooled = prior + excess[~has_own].sum() / (sizes[~has_own].sum() + SMOOTHING)
        return Learned(means, has_own, pooled)

    def encode(self, data: CheckedData, train: np.ndarray) -> np.ndarray:
        values = super().encode(data, train)
        if self.cross_fit:
            values[train] = self.encode_out_of_fold(data.take(train, data.positions(self.inputs)))
        return values

    def encode_out_of_fold(self, train: CheckedData) -> np.ndarray:
        """Each row's value as learned on other groups and earlier times alone.

        The earliest rows have nothing to learn from, and share one constant: their own mean.
        """
        cells = Cells.of(train, self.keys)
        values = np.empty(train.height)
        for others, rows in self._split(train):
            if len(others):
                values[rows] = self.learn(train, cells, others).look_up(cells.codes[rows])
            else:
                values[rows] = replace(self, cross_fit=True).learn(train, cells, rows).default
        return values

    def _split(self, train: CheckedData) -> Iterator[Split]:
        """Every row is on the second side of exactly one split."""
        every_row = np.arange(train.height)
        units = train.height // 2 if train.groups is None else len(np.unique(train.groups))
        folds = [(every_row[:0], every_row)]
        if train.time is not None and train.groups is None:
            folds = [(every_row, every_row)]
        elif units > 1:
            unordered = replace(train, time=None, classes=())
            folds = make_folds(unordered, None, default=FOLDS, seed=self.seed)
        if train.time is None:
            yield from folds
            return
        blocks = time_blocks(train.time, TIME_BLOCKS)
        for others, rows in folds:
            for block in np.unique(blocks[rows]):
                now = rows[blocks[rows] == block]
                yield others[train.time[others] < train.time[now].min() - self.gap], now

    def _record(self, cells: Cells) -> dict[str, Any]:
        sizes = np.bincount(cells.codes)
        how = {
            "class_position": self.class_position,
            "cross_fit": self.cross_fit,
            "seed": self.seed,
            "gap": self.gap,
            "unseen_share": float((sizes == 1).sum() / sizes.sum()),  # by Good and Turing
        }
        return {"fit": how | ({"curve": list(map(list, self.curve))} if self.curve else {})}
