"""The terms of an additive model: a curve of a number, a value for each level, or a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.units import count_units
from featsift.models.additive.axes import Axis, Cells, Curve, Levels
from featsift.models.additive.likelihood import Likelihood
from featsift.settings.linear import AdditiveConfig
from featsift.stats.levels import level_codes

FEWEST_KNOTS = 4
COMMON_SHARE = 0.25  # a level with this share of the rows has its own value, however few they are


@dataclass(frozen=True, slots=True)
class TableColumn(Column):
    """Two columns as one category. Each level is a point, which has a value on each axis."""

    axes: tuple[Column, ...] = field(default=(), repr=False)
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Term:
    """What one column adds to the model: a value in each cell of one axis, or of a table's two."""

    column: Column
    axes: tuple[Axis, ...]
    direction: int = 0  # in which a monotone curve runs
    shares: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the rows, in each cell

    @cached_property
    def line(self) -> np.ndarray | None:
        """A free curve's straight line, standardised, with 0 for special and missing values."""
        curve = self.axes[0]
        if (
            len(self.axes) > 1
            or self.direction
            or isinstance(curve, Levels)
            or len(curve.knots) < 2
        ):
            return None
        places = (curve.knots - curve.knots[0]) / np.ptp(curve.knots)
        shares = self.shares[: len(places)] / self.shares[: len(places)].sum()
        places -= shares @ places
        return np.pad(places / (shares @ places**2) ** 0.5, (0, self.size - len(places)))[:, None]

    @cached_property
    def size(self) -> int:
        return int(np.prod([axis.size for axis in self.axes]))

    @cached_property
    def layout(self) -> np.ndarray:
        """Each cell's number, by axis. The shorter axis runs fastest, for a narrower band."""
        sizes = [axis.size for axis in self.axes]
        return np.arange(self.size).reshape(sizes, order="C" if sizes[0] >= sizes[-1] else "F")

    def locate(self, codes: np.ndarray) -> Cells:
        """The cells of these values of the column."""
        if not isinstance(self.column, TableColumn):
            return self.axes[0].locate(_to_numbers(self.column, codes) if self.direction else codes)
        points, levels = self.column.points, codes.astype(np.intp)
        first, second = (axis.locate(each) for axis, each in zip(self.axes, points.T, strict=True))
        cells = self.layout[first.positions[:, :, None], second.positions[:, None, :]]
        shares = first.shares[:, :, None] * second.shares[:, None, :]
        if not self.layout.flags.c_contiguous:
            cells, shares = cells.swapaxes(1, 2), shares.swapaxes(1, 2)
        flat = (each.reshape(len(points), -1)[levels] for each in (cells.astype(np.uint32), shares))
        return Cells(*flat)

    @cached_property
    def penalties(self) -> np.ndarray:
        """A table's are on its interaction, and on its changes along each axis."""
        if len(self.axes) == 1:
            return self.axes[0].list_penalties()
        outer, inner = self.axes if self.layout.flags.c_contiguous else self.axes[::-1]
        rough, fine = outer.make_roughness(), inner.make_roughness()
        pairs = ((rough, fine), (rough, np.eye(inner.size)), (np.eye(outer.size), fine))
        cells = np.arange(self.size)[:, None]
        earlier = cells - np.arange(inner.size + 2)
        (row, place), (other_row, other_place) = (
            divmod(cells, inner.size),
            divmod(earlier, inner.size),
        )
        other_row = other_row.clip(0)
        return np.array(
            [a[row, other_row] * b[place, other_place] * (earlier >= 0) for a, b in pairs]
        )


@dataclass(frozen=True, eq=False)
class TermLearner:
    """Places every knot and pools every level by the training rows alone."""

    train: CheckedData
    likelihood: Likelihood
    monotone: Mapping[str, int]
    config: AdditiveConfig

    def learn(self, column: Column, codes: np.ndarray) -> Term:
        term = self._place(column, codes)
        cells, shares = term.locate(codes)
        weighted = shares * (self.likelihood.weights / self._size)[:, None]
        return replace(term, shares=np.bincount(cells.ravel(), weighted.ravel(), term.size))

    def _place(self, column: Column, codes: np.ndarray) -> Term:
        if isinstance(column, TableColumn):
            return Term(column, self._learn_table(column, column.points[codes.astype(np.intp)]))
        if direction := self.monotone.get(column.name, 0):
            curve = self._learn_curve(
                _to_numbers(column, codes), self.config.max_knots, self.config
            )
            return Term(column, (curve.with_specials_as_knots(),), direction)
        if column.type == "text":
            return Term(column, (self._learn_levels(column, codes, None),))
        return Term(column, (self._learn_curve(codes, self.config.max_knots, self.config),))

    def _learn_table(self, column: TableColumn, points: np.ndarray) -> tuple[Axis, Axis]:
        config = replace(self.config, special_rows=np.inf)
        cells = int(np.clip(self._size / config.rows_per_cell, FEWEST_KNOTS**2, config.max_cells))

        def learn_axis(at: int, most: int) -> Axis:
            if column.axes[at].type == "text":
                return self._learn_levels(column.axes[at], points[:, at], most)
            return self._learn_curve(points[:, at], min(most, config.max_knots), config)

        side = int(cells**0.5)
        first, second = learn_axis(0, side), learn_axis(1, side)
        if first.size <= side:  # what a short axis leaves over goes to the other
            return first, learn_axis(1, cells // max(1, first.size - 1))
        return learn_axis(0, cells // max(1, second.size - 1)), second

    def _learn_curve(self, values: np.ndarray, most: int, config: AdditiveConfig) -> Curve:
        allowed = max(FEWEST_KNOTS, self._size / config.rows_per_knot)
        if is_trait(self.train, values, config):
            allowed = max(
                2, self._count_units(np.zeros(len(values), np.intp), 1)[0] / config.rows_per_knot
            )
        if is_trend(self.train, values, config):
            allowed = 2
        return Curve.learn(values, min(most, int(allowed)), config)

    def _learn_levels(self, column: Column, values: np.ndarray, most: int | None) -> Levels:
        """A level has its own value if its own mean would predict better than the overall one.

        Then no harm is done if a model that is trained on the shape undoes its shrinkage.
        """
        count = len(column.levels) + 1
        codes = level_codes(values, count - 1)
        needed = np.clip(self._measure_noise_ratio(codes), *self.config.level_rows)
        needed = min(needed, self._size * COMMON_SHARE)
        return Levels.learn(codes, self._count_units(codes, count), needed, most)

    def _measure_noise_ratio(self, codes: np.ndarray) -> float:
        """The target's variance within levels over that between them, by one-way ANOVA."""
        weights, targets = self.likelihood.weights, self.likelihood.targets
        targets = targets - weights @ targets / self._size
        sizes = np.bincount(codes, weights)
        sums = np.array([np.bincount(codes, weights * each) for each in targets.T])[:, sizes > 0]
        sizes = sizes[sizes > 0]
        explained = (np.square(sums) / sizes).sum()
        within = ((weights @ np.square(targets)).sum() - explained) / max(
            self._size - len(sizes), 1
        )
        between = (explained - (len(sizes) - 1) * within) / self._size
        return within / between if between > 0 else np.inf

    def _count_units(self, codes: np.ndarray, count: int) -> np.ndarray:
        return count_units(codes, count, self.likelihood.weights, self.train.groups)

    @cached_property
    def _size(self) -> float:
        return float(self.likelihood.weights.sum())


def is_trait(data: CheckedData, values: np.ndarray, config: AdditiveConfig) -> bool:
    """Whether it varies mostly between groups, so that a free curve could tell them apart."""
    if not data.has_named_groups:
        return False
    assert data.groups is not None
    ranks = np.unique(values, return_inverse=True)[1]
    means = np.bincount(data.groups, ranks) / np.bincount(data.groups).clip(1)
    return bool(np.var(ranks - means[data.groups]) < np.var(ranks) / config.rows_per_knot)


def is_trend(data: CheckedData, values: np.ndarray, config: AdditiveConfig) -> bool:
    """Whether it moves with `time`, so that later rows all get the value of its last knot."""
    is_present = ~np.isnan(values)
    if data.time is None or is_present.sum() < FEWEST_KNOTS:
        return False
    correlation = np.corrcoef(values[is_present], data.time[is_present])[0, 1]
    return bool(abs(correlation) > config.trend_correlation)


def _to_numbers(column: Column, codes: np.ndarray) -> np.ndarray:
    """For an ordered category, the places of the levels in its order."""
    if column.type != "text":
        return codes
    places = {level: place for place, level in enumerate(column.order)}
    return np.array([*map(places.get, column.levels), np.nan])[
        level_codes(codes, len(column.levels))
    ]
