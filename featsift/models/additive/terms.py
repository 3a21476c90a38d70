"""The terms of an additive model, and their design on some training rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, inputs_of
from featsift.models.additive.axes import FEWEST_UNITS, Axis, Cells, Curve, Levels, Part, Units
from featsift.models.encoders.base import Encoder
from featsift.settings.linear import LinearConfig
from featsift.stats.levels import level_codes

FEWEST_KNOTS = 4
MAX_ENCODING_KNOTS = 8
GROUPS_PER_KNOT = 10  # for a number that is the same throughout each group
TREND_CORRELATION = 0.9
MAX_LEVELS = 300
ROWS_PER_OWN_VALUE = 30  # so a row's own target is on average a thirtieth of its value at most
_FEW_LEVELS_SHARE = 100  # on a short table, a level needs only one row in so many

Source = Feature | Encoder


@dataclass(frozen=True)
class Term:
    """The shape of one source, or the table of two. A source is a column or a generated feature."""

    sources: tuple[Source, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(inputs_of(self.sources))

    @property
    def is_table(self) -> bool:
        return len(self.sources) == 2

    @property
    def label(self) -> str:
        return ", ".join(source.name for source in self.sources)


@dataclass(frozen=True, eq=False)
class Block:
    """A term's design. Its value on the rows is `design @ basis @ coefficients`."""

    term: Term
    axes: tuple[Axis, ...]
    design: scipy.sparse.csr_array  # a row for each training row, and a column for each cell
    basis: np.ndarray
    families: np.ndarray  # the coefficients of one family share a prior variance
    is_bend: np.ndarray  # for each coefficient, whether it is more than a line or a level
    is_main: np.ndarray  # for each coefficient, whether it follows one axis alone
    constraints: np.ndarray  # each row times the coefficients must not be negative

    @property
    def width(self) -> int:
        return self.basis.shape[1]

    @cached_property
    def transposed(self) -> scipy.sparse.csr_array:
        return self.design.T.tocsr()


@dataclass(frozen=True, eq=False)
class Sample:
    """The training rows of some data. Every knot, level and encoding is learned on them alone."""

    data: CheckedData
    train: np.ndarray
    config: LinearConfig
    monotone: Mapping[str, int]
    _values: dict[str, np.ndarray] = field(default_factory=dict)
    _blocks: dict[Term, Block] = field(default_factory=dict)

    @cached_property
    def weights(self) -> np.ndarray:
        """They add up to the effective number of rows, by Kish's formula."""
        if self.data.weights is None:
            return np.ones(len(self.train))
        weights = self.data.weights[self.train] / self.data.weights[self.train].max()
        return weights * weights.sum() / (weights @ weights)

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum())

    def is_category(self, source: Source) -> bool:
        return self.data.types.get(source.name) == "text"

    def is_bound(self, source: Source) -> bool:
        """Whether `monotone` names it, or a column that it reads."""
        return any(name in self.monotone for name in (source.name, *source.inputs))

    def is_trend(self, source: Source) -> bool:
        """Whether it moves with `time`, so that later rows all get the value of its last knot."""
        is_moment = isinstance(source, Feature) and source.kind == "elapsed"
        if not is_moment or self.data.time is None:
            return False
        values = self.compute(source)[self.train]
        is_present = ~np.isnan(values)
        times = self.data.time[self.train][is_present]
        return bool(np.corrcoef(values[is_present], times)[0, 1] > TREND_CORRELATION)

    def compute(self, source: Source) -> np.ndarray:
        """The source's value on every row of the data; for a category, its level's code."""
        if isinstance(source, Feature) and source.kind == "column":
            (at,) = self.data.positions([source.name])
            column, codes = self.data.columns[at], self.data.X[:, at]
            is_text = column.type == "text"
            return level_codes(codes, len(column.levels)) if is_text else column.numbers(codes)
        if source.name not in self._values:
            if isinstance(source, Encoder):
                values = source.encode(self.data, self.train)
            else:
                values = self.data.compute([source]).to_series().to_numpy()
            self._values[source.name] = np.where(np.isfinite(values), values, np.nan)
        return self._values[source.name]

    def make_block(self, term: Term) -> Block:
        if term not in self._blocks:
            self._blocks[term] = self._design(term)
        return self._blocks[term]

    def locate(
        self, term: Term, axes: tuple[Axis, ...], rows: np.ndarray
    ) -> scipy.sparse.csr_array:
        """Each of these rows' shares in the term's cells."""
        positions, shares = axes[0].locate(self.compute(term.sources[0])[rows])
        count = len(axes[0].basis)
        if term.is_table:
            second = axes[1].locate(self.compute(term.sources[1])[rows])
            positions, shares = _cross(Cells(positions, shares), second, len(axes[1].basis))
            count *= len(axes[1].basis)
        starts = np.arange(len(rows) + 1, dtype=np.int32) * positions.shape[1]
        parts = (shares.ravel(), positions.ravel().astype(np.int32), starts)
        return scipy.sparse.csr_array(parts, shape=(len(rows), count))

    def learn_axis(self, source: Source, most: int) -> Axis:
        """With at most this many knots or common levels."""
        config = self.config
        values = self.compute(source)[self.train]
        if self.is_category(source):
            most = min(most, max(FEWEST_KNOTS, int(self.size / ROWS_PER_OWN_VALUE)))
            fewest = np.clip(
                self.unit_count / _FEW_LEVELS_SHARE, FEWEST_UNITS, config.rows_per_level
            )
            return Levels.learn(values, self._units, most, min(fewest, self.unit_count / 4))
        allowed = min(config.max_knots, self.size / config.rows_per_knot)
        if isinstance(source, Encoder):
            allowed = min(allowed, MAX_ENCODING_KNOTS)
        allowed = max(allowed, FEWEST_KNOTS)
        if self.is_trait(values):
            allowed = min(allowed, max(2, self.unit_count / GROUPS_PER_KNOT))
        if self.is_trend(source):
            allowed = config.trend_knots
        return Curve.learn(values, self._units, min(most, int(allowed)))

    @cached_property
    def _units(self) -> Units:
        groups = self.data.groups
        return Units(self.weights, None if groups is None else groups[self.train])

    @cached_property
    def unit_count(self) -> float:
        return float(self._units.measure(np.zeros(len(self.train), np.intp), 1)[0])

    def is_trait(self, values: np.ndarray) -> bool:
        """Whether it varies mostly between groups, so that a free curve could tell them apart."""
        if self._units.groups is None:
            return False
        groups = np.unique(self._units.groups, return_inverse=True)[1]
        ranks = np.unique(values, return_inverse=True)[1]
        means = np.bincount(groups, ranks) / np.bincount(groups)
        return bool(np.var(ranks - means[groups]) < np.var(ranks) / GROUPS_PER_KNOT)

    def _design(self, term: Term) -> Block:
        if term.is_table:
            return self._design_table(term)
        axis = self.learn_axis(term.sources[0], MAX_LEVELS)
        direction = self.monotone.get(term.label)
        return Block(
            term,
            (axis,),
            self.locate(term, (axis,), self.train),
            axis.basis,
            families=axis.parts,
            is_bend=_is_bend(axis.parts),
            is_main=np.ones(len(axis.parts), bool),
            constraints=direction * np.diff(axis.basis[:-1], axis=0)
            if direction
            else axis.basis[:0],
        )

    def _design_table(self, term: Term) -> Block:
        """Both main effects and their interaction, so that a table can replace two shapes."""
        config = self.config
        cells = int(np.clip(self.size / config.rows_per_cell, FEWEST_KNOTS**2, config.max_cells))
        side = int(cells**0.5)
        first, second = (self.learn_axis(source, side) for source in term.sources)
        # What a short axis leaves over goes to the other.
        if len(first.basis) <= side:
            second = self.learn_axis(term.sources[1], cells // max(1, len(first.basis) - 1))
        elif len(second.basis) <= side:
            first = self.learn_axis(term.sources[0], cells // max(1, len(second.basis) - 1))
        basis = np.hstack(
            [
                np.kron(first.basis, np.ones((len(second.basis), 1))),
                np.kron(np.ones((len(first.basis), 1)), second.basis),
                np.kron(first.basis, second.basis),
            ]
        )
        joint = np.maximum.outer(first.parts, second.parts).ravel()
        families = np.r_[first.parts, second.parts + len(Part), joint + 2 * len(Part)]
        return Block(
            term,
            (first, second),
            self.locate(term, (first, second), self.train),
            basis,
            families=families,
            is_bend=_is_bend(families % len(Part)),
            is_main=families < 2 * len(Part),
            constraints=basis[:0],
        )


def _is_bend(parts: np.ndarray) -> np.ndarray:
    return np.isin(parts, (Part.SMOOTH, Part.WAVY, Part.ROUGH))


def _cross(first: Cells, second: Cells, width: int) -> Cells:
    positions = first.positions[:, :, None] * width + second.positions[:, None, :]
    shares = first.shares[:, :, None] * second.shares[:, None, :]
    shape = (len(positions), first.positions.shape[1] * second.positions.shape[1])
    return Cells(positions.reshape(shape), shares.reshape(shape))
