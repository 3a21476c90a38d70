"""What all encoders share: the cells that rows fall in, and the table that is saved for them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from featsift.data.columns import Column, encode
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.stats.levels import level_codes

_MOST_COUNTED = 10_000  # combinations, beyond which sorting is quicker than a table of them all

_last_cells: WeakKeyDictionary[CheckedData, tuple[tuple[str, ...], "Cells"]] = WeakKeyDictionary()


class Cells(NamedTuple):
    """The combinations of levels that occur in some columns. Missing is a level too."""

    codes: np.ndarray  # each row's cell
    first_rows: np.ndarray  # each cell's first row

    @classmethod
    def of(cls, data: CheckedData, names: Sequence[str]) -> "Cells":
        """The last result is kept, since one candidate's folds ask for the same cells in turn."""
        if (last := _last_cells.get(data)) is None or last[0] != tuple(names):
            last = _last_cells[data] = tuple(names), cls._find(data, names)
        return last[1]

    @classmethod
    def _find(cls, data: CheckedData, names: Sequence[str]) -> "Cells":
        combined = np.zeros(data.height, np.int64)
        for position in data.positions(names):
            count = max(len(data.columns[position].levels), 2)  # a boolean has two
            combined = combined * (count + 1) + level_codes(data.X[:, position], count)
        if combined.max(initial=0) >= _MOST_COUNTED:
            combined = np.unique(combined, return_inverse=True)[1]
        first_rows = np.full(combined.max(initial=0) + 1, data.height)
        np.minimum.at(first_rows, combined, np.arange(data.height))
        occurs = first_rows < data.height
        return cls((np.cumsum(occurs) - 1)[combined], first_rows[occurs])

    def total(self, rows: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Each cell's sum of `values`, which are those of `rows`; or else its number of rows."""
        return np.bincount(self.codes[rows], values, len(self.first_rows)).astype(float)


class Learned(NamedTuple):
    """A value, or a row of values, for each cell that is common enough to have its own."""

    values: np.ndarray
    has_own: np.ndarray
    default: np.ndarray | float  # for the pooled rare cells, and for unseen ones

    def look_up(self, codes: np.ndarray) -> np.ndarray:
        values = self.values.copy()
        values[~self.has_own] = self.default
        return values[codes]


@dataclass(frozen=True)
class Encoder(ABC):
    """A `Candidate` with a quick way to its values, for folds that need no saved `Feature`."""

    name: str
    inputs: tuple[str, ...]

    @property
    @abstractmethod
    def kind(self) -> str: ...

    @abstractmethod
    def encode(self, data: CheckedData, train: np.ndarray) -> np.ndarray:
        """The value of every row, as learned on the rows `train`."""

    @abstractmethod
    def fit(self, train: CheckedData) -> Feature: ...

    def make_column(self, data: CheckedData, train: np.ndarray) -> tuple[Column, np.ndarray]:
        return encode(pl.Series(self.name, self.encode(data, train)))


class CellEncoder(Encoder):
    """It learns a value for each level of a category, or for each combination of levels."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The inputs that are categories."""
        return self.inputs

    @abstractmethod
    def learn(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned: ...

    def encode(self, data: CheckedData, train: np.ndarray) -> np.ndarray:
        cells = Cells.of(data, self.keys)
        return self.learn(data, cells, train).look_up(cells.codes)

    def fit(self, train: CheckedData) -> Feature:
        cells = Cells.of(train, self.keys)
        learned = self.learn(train, cells, np.arange(train.height))
        examples = cells.first_rows[learned.has_own]
        keys = train.positions(self.keys)
        parameters = {
            "levels": [train.columns[at].restore(train.X[examples, at]).to_list() for at in keys],
            "values": learned.values[learned.has_own].tolist(),
            "default": np.asarray(learned.default, float).tolist(),
        }
        return Feature(self.name, self.kind, self.inputs, parameters | self._record(cells))

    def _record(self, cells: Cells) -> dict[str, Any]:
        """Further parameters, which say how the table was learned."""
        return {}
