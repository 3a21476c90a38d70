"""Each column as a few bins, learned from the training rows. Bin 0 holds the missing values."""

from dataclasses import dataclass

import numpy as np

from featsift.compiling import compiled
from featsift.models.trees.growing import FEW_LEVELS, MANY_LEVELS, ORDERED, WITH_MISSING, Binned

MAX_BINS = 63  # of a number's values; `_find_bins` searches them in six steps
MAX_FEW_LEVELS = 3  # up to so many levels are each split from the rest, and more in groups
_MAX_LEVELS = 2**16 - 2


@dataclass(frozen=True)
class Bins:
    """A text column's codes must go by frequency, as `LevelCoding` makes them."""

    edges: np.ndarray  # for each column, the upper limits of its bins from 1 on, then infinity
    sizes: np.ndarray  # each column's number of bins
    kinds: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray, is_text: np.ndarray, min_level_rows: float) -> "Bins":
        """Levels with fewer rows than `min_level_rows` share the last bin with the unseen ones."""
        ordered = np.sort(np.ascontiguousarray(X.T, float), axis=1)
        edges = np.full((len(ordered), MAX_BINS + 1), np.inf)
        sizes = np.empty(len(ordered), np.int64)
        _find_edges(ordered, 3 if len(X) >= 80 else 1, edges, sizes)
        kinds = np.where(np.isnan(ordered[:, -1]), WITH_MISSING, ORDERED)
        for at in np.flatnonzero(is_text):
            counts = np.bincount(ordered[at][~np.isnan(ordered[at])].astype(np.intp))
            is_few = len(counts) <= MAX_FEW_LEVELS
            kinds[at] = FEW_LEVELS if is_few else MANY_LEVELS
            common = np.flatnonzero(counts >= (1 if is_few else min_level_rows))
            sizes[at] = min(common.max(initial=-1) + 1, _MAX_LEVELS) + 2
        return cls(edges, sizes, kinds)

    def apply(self, X: np.ndarray) -> Binned:
        columns = np.require(X.T, float, ["C", "W"])
        codes = np.empty(columns.shape, np.uint16)
        _find_bins(columns, self.edges, codes)
        for at in np.flatnonzero(self.kinds >= FEW_LEVELS):
            codes[at] = np.fmax(np.minimum(columns[at] + 1, self.sizes[at] - 1), 0)
        return Binned(codes, self.sizes, self.kinds)


@compiled
def _find_edges(ordered: np.ndarray, min_rows: int, edges: np.ndarray, sizes: np.ndarray) -> None:
    """Bins of about equal counts. A value that fills a bin by itself gets one of its own."""
    ends = np.empty(ordered.shape[1] + 1, np.int64)  # of each run of equal values, after a 0
    for column in range(len(ordered)):
        values, present = ordered[column], ordered.shape[1]
        while present and np.isnan(values[present - 1]):
            present -= 1
        ends[0], runs = 0, 1
        for row in range(1, present):
            ends[runs] = row
            runs += values[row] != values[row - 1]
        ends[runs] = present

        full = present / MAX_BINS
        rows_left, bins_left = present, MAX_BINS
        for run in range(runs):
            if ends[run + 1] - ends[run] >= full:
                rows_left -= ends[run + 1] - ends[run]
                bins_left -= 1
        wanted, start, count = rows_left / max(1, bins_left), 0, 0
        for run in range(1, runs):
            end = ends[run]
            if runs <= MAX_BINS:
                closes = end - start >= min_rows
            elif end - ends[run - 1] >= full:
                closes = True
            else:
                rows_left -= end - ends[run - 1]
                closes = end - start >= (min_rows if ends[run + 1] - end >= full else wanted)
                if closes:
                    bins_left -= 1
                    wanted = rows_left / max(1, bins_left)
            if closes and count < MAX_BINS - 1:
                middle = values[end - 1] / 2 + values[end] / 2
                edges[column, count] = middle if middle < values[end] else values[end - 1]
                start, count = end, count + 1
        sizes[column] = count + 2


@compiled
def _find_bins(columns: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    """A binary search without branches, several times as quick as `numpy.searchsorted`."""
    for column in range(len(columns)):
        values, limits, out = columns[column], edges[column], codes[column]
        for row in range(len(values)):
            value, below = values[row], 0
            for power in range(5, -1, -1):
                below += (limits[np.uint64(below + (1 << power) - 1)] < value) << power
            out[row] = (below + 1) * (value == value)
