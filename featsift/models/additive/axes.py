"""One direction of a shape: the cells that rows fall in, and which cells should be alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featsift.features.kinds.shapes import LARGEST
from featsift.settings.linear import AdditiveConfig
from featsift.stats.levels import level_codes


class Cells(NamedTuple):
    """Where each row lies: its cells, rising, and its share in each. Both have a row for each."""

    positions: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Curve:
    """A number: a cell for each knot, then one for each special value, then one for missing.

    A special value, such as the code -9 or the 0 of most rows, need not be like its neighbours.
    """

    knots: np.ndarray
    specials: np.ndarray
    neighbours: np.ndarray  # the ordinary values next to the special ones

    @classmethod
    def learn(cls, values: np.ndarray, max_knots: int, config: AdditiveConfig) -> "Curve":
        distinct, counts = np.unique(
            values[~np.isnan(values)].clip(-LARGEST, LARGEST), return_counts=True
        )
        is_special = _find_specials(distinct, counts, config)
        ordinary, specials = distinct[~is_special], distinct[is_special]
        after = np.searchsorted(ordinary, specials)
        neighbours = ordinary[np.concatenate([after - 1, after]).clip(0, len(ordinary) - 1)]
        knots = _place_knots(ordinary, counts[~is_special], max_knots, config)
        return cls(knots, specials, neighbours)

    def with_specials_as_knots(self) -> "Curve":
        """One polyline, which can do on the training rows whatever this curve does."""
        knots = np.unique(np.concatenate([self.knots, self.specials, self.neighbours]))
        return Curve(knots, knots[:0], knots[:0])

    @property
    def size(self) -> int:
        return len(self.knots) + len(self.specials) + 1

    def locate(self, values: np.ndarray) -> Cells:
        from featsift.models.additive.smoothing import locate

        return Cells(*locate(np.ascontiguousarray(values), self.knots, self.specials))

    def list_penalties(self) -> np.ndarray:
        """On changes of slope, on steps between knots, and on the other cells' own values."""
        count = len(self.knots)
        gaps = np.diff(self.knots)
        right = gaps[:-1] / (gaps[:-1] + gaps[1:])
        bands = np.zeros((3, self.size, 3))
        _add_squares(bands[0], [2 - 2 * right, np.full(len(right), -2.0), 2 * right])
        _add_squares(bands[1], [np.ones(count - 1), -np.ones(count - 1)])
        bands[2, count:, 0] = 1
        return bands

    def make_roughness(self) -> np.ndarray:
        """As an axis of a table, the one penalty that ties each cell to its neighbours."""
        steps = np.diff(np.eye(len(self.knots), self.size), axis=0)
        return steps.T @ steps + np.diag(np.arange(self.size) >= len(self.knots))


@dataclass(frozen=True)
class Levels:
    """A category: a cell for each level that has a value of its own, then one for all the rest."""

    codes: np.ndarray  # of those levels, the commonest first
    missing: int  # the code of a missing level, which is the last

    @classmethod
    def learn(
        cls, codes: np.ndarray, units: np.ndarray, min_units: float, max_levels: int | None
    ) -> "Levels":
        """`units` has each level's number of independent rows."""
        seen, first_rows = np.unique(codes, return_index=True)
        sizes = units[seen].round(6)
        order = np.lexsort((first_rows, -sizes))[:max_levels]
        return cls(seen[order[sizes[order] >= min_units]], len(units) - 1)

    @property
    def size(self) -> int:
        return len(self.codes) + 1

    def locate(self, values: np.ndarray) -> Cells:
        cells = np.full(self.missing + 1, len(self.codes), np.uint32)
        cells[self.codes] = np.arange(len(self.codes))
        return Cells(cells[level_codes(values, self.missing)][:, None], np.ones((len(values), 1)))

    def list_penalties(self) -> np.ndarray:
        """Each level is a random effect."""
        return np.ones((1, self.size, 1))

    def make_roughness(self) -> np.ndarray:
        return np.eye(self.size)


Axis = Curve | Levels


def _find_specials(distinct: np.ndarray, counts: np.ndarray, config: AdditiveConfig) -> np.ndarray:
    """The common values that are far commoner than those nearby, or lie apart at either end."""
    is_common = counts >= config.special_rows
    if len(distinct) < 3 or not is_common.any():
        return np.zeros(len(distinct), bool)
    most, factor = config.max_specials, config.special_factor
    gaps = np.diff(distinct)
    wide = np.flatnonzero(gaps > factor * np.median(gaps))
    places = np.arange(len(distinct))
    is_special = places <= wide[wide < min(most, len(gaps) // 2)].max(initial=-1)
    is_special |= places > wide[wide >= max(len(gaps) - most, len(gaps) // 2)].min(
        initial=len(gaps)
    )
    commonest = np.argsort(-counts, kind="stable")[:most]
    for at in commonest[is_common[commonest]]:
        nearby = np.sort(counts[max(0, at - most) : at + most + 1])
        is_special[at] |= counts[at] > factor * nearby[(len(nearby) - 1) // 2]
    is_special &= is_common
    return is_special & ~is_special.all()


def _place_knots(
    distinct: np.ndarray, counts: np.ndarray, max_knots: int, config: AdditiveConfig
) -> np.ndarray:
    """Every distinct value if they are few, or else some between quantiles and equal steps."""
    if not len(distinct):
        return np.zeros(1)
    mass = counts.cumsum()
    tail = int(mass[-1] * config.tail_share)
    low, high = distinct[np.searchsorted(mass, [tail, mass[-1] - 1 - tail], "right")]
    knots = distinct
    if high > low:
        reach = config.fence * (high - low)
        knots = distinct.clip(low - reach, high + reach)
    if len(knots) > max_knots:
        # A value that very many rows share must not take the knots of all the others.
        mass = counts.clip(max=max(1, (mass[-1] - counts.max()) // max_knots)).cumsum()
        by_rows, by_distance = map(_to_unit_range, (mass, knots))
        progress = (by_rows + config.evenness * (by_distance - by_rows)).round(9)
        knots = knots[np.searchsorted(progress, np.linspace(0, 1, max_knots).round(9))]
    return knots[np.diff(knots, prepend=-np.inf) > 2 / LARGEST]


def _to_unit_range(rising: np.ndarray) -> np.ndarray:
    return (rising - rising[0]) / (rising[-1] - rising[0] or 1)


def _add_squares(band: np.ndarray, weights: list[np.ndarray]) -> None:
    """Add the squares of weighted sums of consecutive cells, one sum starting at each cell."""
    for later, own in enumerate(weights):
        for earlier, other in enumerate(weights[: later + 1]):
            band[later : later + len(own), later - earlier] += own * other
