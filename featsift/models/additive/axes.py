"""One direction of a shape: the cells that rows fall in, and the curves that it may take."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from featsift.features.kinds.shapes import LARGEST
from featsift.models.encoders.target_mean import count_units

BANDS = (3, 8)  # the last cosines that are smooth, and wavy. The rest are rough
WAVE_DECAY = 1.5  # the prior size of the j-th cosine falls as j to this power
FENCE = 0.25  # the outer knots lie at most this share of the middle 98% beyond it
EVENNESS = 0.4  # 0 spaces the knots by equal shares of the rows, and 1 by equal distances
FEWEST_UNITS = 5  # rows or groups, for a value of their own


class Part(IntEnum):
    """The kinds of curve in a basis, from the plainest. Each has a prior variance of its own."""

    LINE = 0
    SMOOTH = 1
    LEVELS = 2  # of a category, or a missing number
    WAVY = 3
    ROUGH = 4


class Cells(NamedTuple):
    """Where each row lies: its cells, and its share in each. Both have a row for each row."""

    positions: np.ndarray
    shares: np.ndarray


class Units(NamedTuple):
    """What says how much independent evidence some training rows are."""

    weights: np.ndarray
    groups: np.ndarray | None

    def measure(self, codes: np.ndarray, size: int) -> np.ndarray:
        return count_units(codes, size, self.weights, self.groups)


@dataclass(frozen=True)
class Curve:
    """A number: a cell for each knot, then one for a missing value."""

    knots: np.ndarray
    basis: np.ndarray  # a row for each cell and a column for each curve, centred on the rows
    parts: np.ndarray  # the `Part` of each curve

    @classmethod
    def learn(cls, values: np.ndarray, units: Units, max_knots: int) -> "Curve":
        is_missing = np.isnan(values)
        knots = _place_knots(values[~is_missing], max_knots)
        cells = _locate(values, knots)
        sizes = np.bincount(cells.positions.ravel(), cells.shares.ravel(), len(knots) + 1)[:-1]
        curves, parts = _list_curves(knots, sizes)
        basis = np.vstack([curves, np.zeros(len(parts))])
        if is_missing.any() and units.measure(is_missing.astype(np.intp), 2).min() >= FEWEST_UNITS:
            basis = np.c_[basis, np.arange(len(basis)) == len(knots)]
            parts.append(Part.LEVELS)
        return cls(knots, basis, np.array(parts, np.intp))

    def locate(self, values: np.ndarray) -> Cells:
        return _locate(values, self.knots)


@dataclass(frozen=True)
class Levels:
    """A category: a cell for each common level, then one for all the rest."""

    codes: np.ndarray  # of the common levels, the commonest first
    basis: np.ndarray
    parts: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, units: Units, max_levels: int, fewest: float) -> "Levels":
        """A level needs `fewest` units for a value of its own, and so do the rest together."""
        seen, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
        sizes = units.measure(codes, len(seen)).round(6)
        order = np.lexsort((first_rows, -sizes))[:max_levels]
        common = order[sizes[order] >= fewest]
        is_pooled = ~np.isin(codes, common)
        has_own = np.r_[np.ones(len(common)), units.measure(is_pooled * 1, 2)[1] >= fewest]
        counts = np.r_[np.bincount(codes)[common], is_pooled.sum()] * has_own
        basis = np.eye(len(has_own)) - counts / max(counts.sum(), 1)
        basis = (basis * has_own[:, None])[:, has_own > 0]
        basis = basis if basis.shape[1] > 1 else basis[:, :0]
        return cls(seen[common].astype(np.intp), basis, np.full(basis.shape[1], Part.LEVELS))

    def locate(self, values: np.ndarray) -> Cells:
        codes = values.astype(np.intp)
        cells = np.full(max(codes.max(initial=0), self.codes.max(initial=0)) + 1, len(self.codes))
        cells[self.codes] = np.arange(len(self.codes))
        return Cells(cells[codes][:, None], np.ones((len(codes), 1)))


Axis = Curve | Levels


def _place_knots(present: np.ndarray, max_knots: int) -> np.ndarray:
    """Every distinct value if they are few, or else some between quantiles and equal steps."""
    if not len(present):
        return np.zeros(1)
    ordered = np.sort(present).clip(-LARGEST, LARGEST)
    tail = len(ordered) // 100
    low, high = ordered[tail], ordered[-1 - tail]
    if high > low:
        ordered = ordered.clip(low - FENCE * (high - low), high + FENCE * (high - low))
    knots, counts = np.unique(ordered, return_counts=True)
    if len(knots) > max_knots:
        # A value that very many rows share must not take the knots of all the others.
        mass = counts.clip(max=max(1, (len(ordered) - counts.max()) // max_knots)).cumsum()
        by_rows, by_distance = map(_to_unit_range, (mass, knots))
        progress = (by_rows + EVENNESS * (by_distance - by_rows)).round(9)
        knots = knots[np.unique(np.searchsorted(progress, np.linspace(0, 1, max_knots).round(9)))]
    return knots[np.r_[True, np.diff(knots) > 2 / LARGEST]]


def _to_unit_range(rising: np.ndarray) -> np.ndarray:
    return (rising - rising[0]) / (rising[-1] - rising[0])


def _locate(values: np.ndarray, knots: np.ndarray) -> Cells:
    is_missing = np.isnan(values)
    places = np.interp(np.where(is_missing, knots[0], values), knots, np.arange(len(knots)))
    places[is_missing] = len(knots)
    left = places.astype(np.intp)
    beyond = places - left
    if not beyond.any():
        return Cells(left[:, None], np.ones((len(left), 1)))
    return Cells(np.c_[left, np.minimum(left + 1, len(knots))], np.c_[1 - beyond, beyond])


def _list_curves(knots: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, list[Part]]:
    """A straight line, then bends: a line and cosines in a blend of rank and value.

    The line is among the bends too, so that a bent shape can always tilt.
    """
    count = len(knots)
    if count < 2:
        return np.empty((count, 0)), []
    shares = sizes / sizes.sum()
    line = _to_unit_range(knots)
    line -= shares @ line
    line /= np.sqrt(shares @ line**2)
    if count == 2:
        return line[:, None], [Part.LINE]
    by_rows = _to_unit_range(shares.cumsum() - shares / 2)
    ranks = by_rows + EVENNESS * (_to_unit_range(knots) - by_rows)
    waves = np.arange(1, count)
    bends = np.c_[line / 2, 2 * ranks, np.cos(np.pi * np.outer(ranks, waves)) / waves**WAVE_DECAY]
    bands = (Part.SMOOTH, Part.WAVY, Part.ROUGH)
    parts = [bands[band] for band in np.searchsorted(BANDS, waves)]
    return np.c_[line, bends - shares @ bends], [Part.LINE, Part.SMOOTH, Part.SMOOTH, *parts]
