"""A number against the others of its category: as a ratio, a difference or a rank."""

from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.encoders.base import CellEncoder, Cells, Learned

STATISTICS = ("ratio", "difference", "rank")
MIN_ROWS = 5  # a rarer level is compared with all rows, as an unseen one is
QUANTILES = (np.arange(10) + 0.5) / 10


@dataclass(frozen=True)
class GroupStatistic(CellEncoder):
    """Its inputs are the number and the category."""

    statistic: str  # one of STATISTICS

    @property
    def kind(self) -> str:
        return f"group_{self.statistic}"

    @property
    def keys(self) -> tuple[str, ...]:
        return self.inputs[1:]

    def learn(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        numbers = self._get_numbers(data)
        rows = rows[~np.isnan(numbers[rows])]
        sizes = cells.total(rows)
        present = numbers[rows] if len(rows) else np.zeros(1)
        if self.statistic != "rank":
            means = cells.total(rows, numbers[rows]) / np.maximum(sizes, 1)
            return Learned(means, sizes >= MIN_ROWS, present.mean())
        in_order = present[np.lexsort((present, cells.codes[rows]))] if len(rows) else present
        places = (sizes.cumsum() - sizes)[:, None] + np.floor(np.outer(sizes, QUANTILES))
        quantiles = in_order.take(places.astype(np.intp), mode="clip")
        return Learned(quantiles, sizes >= MIN_ROWS, np.quantile(present, QUANTILES))

    def encode(self, data: CheckedData, train: np.ndarray) -> np.ndarray:
        numbers = self._get_numbers(data)
        reference = super().encode(data, train)
        if self.statistic == "difference":
            return numbers - reference
        if self.statistic == "ratio":
            return numbers / np.where(reference == 0, np.nan, reference)
        return np.where(np.isnan(numbers), np.nan, (reference <= numbers[:, None]).mean(axis=1))

    def _get_numbers(self, data: CheckedData) -> np.ndarray:
        (position,) = data.positions(self.inputs[:1])
        return data.columns[position].numbers(data.X[:, position])
