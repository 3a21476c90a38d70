"""A two-way table as a candidate feature: an interaction that the additive model can fit."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.columns import Column
from featsift.data.computing import add_remembered
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, inputs_of
from featsift.models.additive.export import list_shapes, list_sources, make_feature
from featsift.models.additive.model import AdditiveModel
from featsift.models.additive.terms import TableColumn

_BINS = 64  # of a number. They are several times finer than a table's knots


@dataclass(frozen=True)
class Table:
    """A `Candidate` whose column is the pair of its axes' values. It learns nothing by itself."""

    kind = "table"
    name: str
    axes: tuple[Feature, ...]

    @classmethod
    def of(cls, *axes: Feature) -> "Table":
        return cls(f"table({', '.join(axis.name for axis in axes)})", axes)

    @classmethod
    def behind(cls, feature: Feature) -> "Table":
        """The candidate that was fitted to give this feature."""
        return cls(feature.name, tuple(list_sources(feature)))

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(inputs_of(self.axes))

    def make_column(self, data: CheckedData, train: np.ndarray) -> tuple[Column, np.ndarray]:
        """A category with a level for each pair of bins that occurs. No target takes part."""
        if self not in data.computed:
            axes = compute_axes(data, self.axes)
            (first, first_values), (second, second_values) = (cut(axes, at, _BINS) for at in (0, 1))
            pairs, codes = np.unique(first * len(second_values) + second, return_inverse=True)
            first, second = np.divmod(pairs, len(second_values))
            column = TableColumn(
                self.name,
                "text",
                ("",) * len(pairs),
                axes=axes.columns,
                points=np.c_[first_values[first], second_values[second]],
            )
            data.computed[self] = column, codes.astype(float)
        return data.computed[self]

    def fit(self, train: CheckedData) -> Feature:
        """The table of the target alone. Beside other features, it is fitted again."""
        column, codes = self.make_column(train, np.arange(train.height))
        fit = AdditiveModel().fit(train.take(columns=[]).with_columns([column], codes))
        return replace(make_feature(fit, list_shapes(fit)[0], self.axes), name=self.name)


def compute_axes(data: CheckedData, axes: tuple[Feature, ...]) -> CheckedData:
    raw = data.only(each.name for each in axes if each.kind == "column")
    computed = [each for each in axes if each.kind != "column"]
    return add_remembered(raw, computed, data).only(each.name for each in axes)


def cut(data: CheckedData, position: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bin, and each bin's mean value. Few distinct values get a bin each."""
    values = data.X[:, position]
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if data.is_text[position] or len(distinct) <= bins:
        return codes, distinct
    places = (counts.cumsum() - counts / 2) * bins // len(values)
    codes = np.unique(np.where(np.isnan(distinct), bins, places), return_inverse=True)[1][codes]
    return codes, np.bincount(codes, values) / np.bincount(codes)
