"""Counts and target means of categories and of their crosses, and numbers within categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.generators.protocol import Proposals, find_leaders, make_proposals
from featsift.models.encoders.base import Cells, Encoder
from featsift.models.encoders.count import Count
from featsift.models.encoders.group_statistic import GroupStatistic
from featsift.models.encoders.target_mean import TargetMean

FEW_LEVELS = 10  # a model tells so many levels apart by itself, and needs no encoding of them
MAX_CLASSES = 4  # the commonest, whose shares are candidates
# How many of the most important columns take part.
MAX_ENCODED = 24
MAX_CROSSED = {2: 8, 3: 5}
MAX_GROUPS = 4
MAX_GROUPED = 5


@dataclass(frozen=True)
class CountGenerator:
    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        names = _list_many_levelled(train, importances)
        return make_proposals(train, [_make_count((name,)) for name in names])


@dataclass(frozen=True)
class TargetMeanGenerator:
    cross_fit: bool
    seed: int
    gap: int
    is_enabled: bool = True

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        names = _list_many_levelled(train, importances)
        return make_proposals(train, [m for name in names for m in self.list_means(train, (name,))])

    def list_means(self, train: CheckedData, keys: tuple[str, ...]) -> list[TargetMean]:
        """There is none if every level is too rare to have a mean of its own."""
        if not (self.is_enabled and train.target_kind.has_means):
            return []
        how = (self.cross_fit, self.seed, self.gap)
        means = [
            TargetMean(f"mean({outcome} by {', '.join(keys)})", keys, position, *how)
            for position, outcome in list_outcomes(train).items()
        ]
        cells = Cells.of(train, keys)
        every_row = np.arange(train.height)
        return [each for each in means if each.learn(train, cells, every_row).has_own.any()]


@dataclass(frozen=True)
class CrossGenerator:
    """The count and the target mean of each combination of two or three categories' levels."""

    means: TargetMeanGenerator

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        candidates: list[Encoder] = []
        for size, columns in MAX_CROSSED.items():
            names = _name(train, find_leaders(importances, _is_category(train), columns))
            for keys in combinations(names, size):
                candidates += [*self.means.list_means(train, keys), _make_count(keys)]
        return make_proposals(train, candidates[:count])


@dataclass(frozen=True)
class GroupStatisticGenerator:
    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        is_number = train.is_arithmetic & ~_is_category(train)
        groups = _name(train, find_leaders(importances, train.is_text, MAX_GROUPS))
        candidates = []
        for at in find_leaders(importances, is_number, MAX_GROUPED):
            x = train.names[at]
            is_signed = np.any(train.columns[at].numbers(train.X[:, at]) < 0)
            for group in groups:
                mean = f"mean({x} by {group})"
                if not is_signed:  # or the mean may be near 0
                    candidates.append(GroupStatistic(f"{x}/{mean}", (x, group), "ratio"))
                candidates.append(GroupStatistic(f"{x}-{mean}", (x, group), "difference"))
                candidates.append(GroupStatistic(f"rank({x} by {group})", (x, group), "rank"))
        return make_proposals(train, candidates[:count])


def list_outcomes(train: CheckedData) -> dict[int | None, str]:
    """By the position of its class: a number, the second of two classes, or the commonest."""
    if not train.classes:
        return {None: train.target}
    sizes = np.bincount(train.y, minlength=len(train.classes))
    commonest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES]).tolist()
    positions = commonest[1:] if len(sizes) == 2 else commonest
    return {at: f"{train.target}={train.classes[at]}" for at in positions}


def _make_count(keys: tuple[str, ...]) -> Count:
    return Count(f"count({', '.join(keys)})", keys)


def _is_category(train: CheckedData) -> np.ndarray:
    return np.array([column.type in ("text", "boolean") for column in train.columns], bool)


def _list_many_levelled(train: CheckedData, importances: np.ndarray) -> list[str]:
    has_many = np.array([len(column.levels) > FEW_LEVELS for column in train.columns], bool)
    return _name(train, find_leaders(importances, has_many, MAX_ENCODED))


def _name(train: CheckedData, positions: Sequence[int] | np.ndarray) -> list[str]:
    return [train.names[at] for at in positions]
