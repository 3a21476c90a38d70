"""What the encoders that learn from the target share: its values, and their out-of-fold rows."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds, time_blocks
from featsift.data.target import winsorize
from featsift.features.feature import Feature
from featsift.models.encoders.base import Encoder

SMOOTHING = 10  # a level's mean is shrunk as if it had this many more rows, of the overall mean
# Without cross-fitting, a row is part of its own level's mean. So the level must have this many
# independent rows, and enough to expect this many of a rare class.
MIN_ROWS = 50
MIN_CLASS_ROWS = 5
FOLDS = 5
TIME_BLOCKS = 20

# By seed. A screen encodes the same rows for each of hundreds of candidates.
_folds: WeakKeyDictionary[CheckedData, dict[int, list[Split]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FromTarget(Encoder):
    """It learns from the target, or from whether the class is that at `class_position`."""

    class_position: int | None
    cross_fit: bool
    seed: int
    gap: int
    curve: tuple[tuple[float, ...], ...] = ()  # knots and values, through which its values pass

    @classmethod
    def behind(cls, feature: Feature) -> Self:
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

    @property
    def trains_out_of_fold(self) -> bool:
        """Whether a model's own training rows get values that were learned on other rows."""
        return self.cross_fit

    @abstractmethod
    def encode_held_out(self, data: CheckedData, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The values of `rows`, as learned on the rows `train`."""

    def encode(self, data: CheckedData, train: np.ndarray) -> np.ndarray:
        values = self.encode_held_out(data, train, np.arange(data.height))
        if self.trains_out_of_fold:
            values[train] = self.encode_out_of_fold(data.take(train, data.positions(self.inputs)))
        return values

    def encode_out_of_fold(self, train: CheckedData) -> np.ndarray:
        """Each row's value as learned on other groups and earlier times alone.

        The earliest rows have nothing to learn from, and share one constant: their own mean.
        """
        values = np.empty(train.height)
        for others, rows in self._split(train):
            if len(others):
                values[rows] = self.encode_held_out(train, others, rows)
            else:
                y, weights = self._read_target(train, rows)
                values[rows] = self._follow_curve(np.average(y, weights=weights))
        return values

    def _read_target(self, data: CheckedData, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the rows' weights, whose mean is 1."""
        y = data.y[rows] == self.class_position if data.classes else winsorize(data.y[rows])
        if data.weights is None:
            return y, np.ones(len(rows))
        return y, data.weights[rows] / data.weights[rows].mean()

    def _average(self, data: CheckedData, y: np.ndarray, weights: np.ndarray) -> float:
        """The overall mean, toward which a level's is shrunk."""
        if data.weights is not None and not self.cross_fit:
            one_level = np.zeros(len(y), np.intp)
            weights = trim_weights(weights, one_level, min(len(y), MIN_ROWS + SMOOTHING), 0)
        return float((y * weights).sum() / weights.sum())

    def _trim(
        self, data: CheckedData, weights: np.ndarray, levels: np.ndarray, needed: float
    ) -> np.ndarray:
        """Weights that give no row more of its level's mean than one of `needed` equal rows has."""
        if data.weights is None or self.cross_fit:
            return weights
        return trim_weights(weights, levels, needed + SMOOTHING, SMOOTHING)

    def _count_needed(self, data: CheckedData, prior: float) -> float:
        """The independent rows that it takes to learn one value safely, without cross-fitting."""
        rarer_share = max(min(prior, 1 - prior), 1e-9)
        return max(MIN_ROWS, MIN_CLASS_ROWS / rarer_share) if data.classes else MIN_ROWS

    def _follow_curve(self, values: Any) -> Any:
        return np.interp(values, self.curve[0], self.curve[1]) if self.curve else values

    def _describe_fit(self, **more: float) -> dict[str, Any]:
        how = {key: getattr(self, key) for key in ("class_position", "cross_fit", "seed", "gap")}
        return how | more | ({"curve": list(map(list, self.curve))} if self.curve else {})

    def _split(self, train: CheckedData) -> Iterator[Split]:
        """Every row is on the second side of exactly one split."""
        every_row = np.arange(train.height)
        units = train.height // 2 if train.groups is None else len(np.unique(train.groups))
        folds = [(every_row[:0], every_row)]
        if train.time is not None and train.groups is None:
            folds = [(every_row, every_row)]
        elif units > 1:
            if self.seed not in (known := _folds.setdefault(train, {})):
                unordered = replace(train, time=None, classes=())
                known[self.seed] = make_folds(unordered, None, default=FOLDS, seed=self.seed)
            folds = known[self.seed]
        if train.time is None:
            yield from folds
            return
        blocks = time_blocks(train.time, TIME_BLOCKS)
        for others, rows in folds:
            for block in np.unique(blocks[rows]):
                now = rows[blocks[rows] == block]
                yield others[train.time[others] < train.time[now].min() - self.gap], now


def trim_weights(weights: np.ndarray, levels: np.ndarray, parts: float, added: float) -> np.ndarray:
    """Lower the heaviest weights until none is over one of `parts` of its level's total + `added`.

    If a level's k heaviest rows are lowered to c, that takes parts × c ≤ k × c + the rest + added.
    Its cap is the highest c for which this holds at every k.
    """
    caps = np.full(levels.max(initial=0) + 1, np.inf)
    order = np.lexsort((weights, levels))
    for rows in np.split(order, np.flatnonzero(np.diff(levels[order])) + 1):
        rest = np.append(np.cumsum(weights[rows])[::-1], 0)[: math.ceil(parts)]
        caps[levels[rows[0]]] = ((rest + added) / (parts - np.arange(len(rest)))).min()
    return np.minimum(weights, caps[levels])
