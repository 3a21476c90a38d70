"""Each column as codes that are learned from the training rows. Missing values have the code 0.

A number gets up to 255 codes, and each tree merges `STRIDE` of them into a bin, from a start of its
own. So the model is as sharp as 255 bins would make it, at the cost of far fewer. Values that no
tree should merge, such as levels, have codes that lie `STRIDE` apart.
"""

from typing import NamedTuple

import numpy as np

from featsift.compiling import compiled, helper
from featsift.models.trees.growing import (
    FEW_LEVELS,
    MANY_LEVELS,
    ORDERED,
    STRIDE,
    WITH_MISSING,
    Binned,
)
from featsift.stats.blocks import list_blocks

MAX_CODES = 255  # `_find_codes` searches so many
FEW_VALUES = 32  # of a number, are never merged; nor is one that has this share of the rows
FEWEST_BINS = 16  # that a tree sees of a number; with fewer rows, it merges fewer codes
MAX_FEW_LEVELS = 3  # up to so many levels are each split from the rest, and more in groups
_MAX_LEVELS = 2**16 // STRIDE - 2


class Bins(NamedTuple):
    """A text column's values must go by frequency, as `LevelCoding` makes them."""

    edges: np.ndarray  # for each column, the upper limit of each code's values, then infinity
    codes: np.ndarray  # for each of those
    sizes: np.ndarray  # each column's number of bins, with that of the missing values
    kinds: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray, is_text: np.ndarray, min_level_rows: float) -> "Bins":
        """Levels with fewer rows than `min_level_rows` share the last bin with the unseen ones."""
        from featsift.models.boosting import count_min_bin_rows  # the build has no Polars

        height, width = X.shape
        bins = cls(
            np.full((width, MAX_CODES + 1), np.inf),
            np.zeros((width, MAX_CODES + 1), np.uint16),
            np.empty(width, np.int64),
            np.empty(width, np.int64),
        )
        min_rows = count_min_bin_rows(height)
        for block in list_blocks(width, height):
            ordered = np.array(X.T[block], float, order="C")
            ordered.sort()
            _find_bins(
                ordered,
                is_text[block],
                min_rows,
                float(max(min_rows, min_level_rows)),
                Bins(*(each[block] for each in bins)),
            )
        return bins

    def apply(self, X: np.ndarray) -> Binned:
        columns = np.require(np.transpose(X), float, ["C", "W"])
        if columns.shape[:-1] != self.sizes.shape:  # the kernels check no bounds
            raise ValueError(f"the model takes {len(self.sizes)} columns, not {np.shape(X)}")
        codes = np.empty(columns.shape, np.uint16)
        _find_codes(columns, self, codes)
        return Binned(codes, self.sizes, self.kinds)


@compiled
def _find_bins(
    ordered: np.ndarray, is_text: np.ndarray, min_rows: int, min_level_rows: float, bins: Bins
) -> None:
    """Fill `bins` from columns that are sorted, with their missing values last."""
    height = ordered.shape[1]
    ends = np.empty(height + 1, np.int64)  # of each run of equal values, after a 0
    for column in range(len(ordered)):
        values, present = ordered[column], height
        while present and np.isnan(values[present - 1]):
            present -= 1
        ends[0], runs = 0, 1
        for row in range(1, present):
            ends[runs] = row
            runs += values[row] != values[row - 1]
        ends[runs] = present

        if is_text[column]:
            is_few = not present or values[present - 1] < MAX_FEW_LEVELS
            levels = 0  # up to the last one that is common
            for run in range(runs if present else 0):
                if is_few or ends[run + 1] - ends[run] >= min_level_rows:
                    levels = int(values[ends[run]]) + 1
            bins.kinds[column] = FEW_LEVELS if is_few else MANY_LEVELS
            bins.sizes[column] = min(levels, _MAX_LEVELS) + 2
        else:
            last = _find_edges(
                values, ends[: runs + 1], min_rows, bins.edges[column], bins.codes[column]
            )
            bins.kinds[column] = WITH_MISSING if present < height else ORDERED
            bins.sizes[column] = (last + STRIDE - 1) // STRIDE + 1


@helper
def _find_edges(
    values: np.ndarray, ends: np.ndarray, min_rows: int, edges: np.ndarray, codes: np.ndarray
) -> int:
    """About as many rows for each code, except that a common value has one to itself.

    Zero is an edge too, since much changes with a sign. Returns the last code.
    """
    runs, present = len(ends) - 1, ends[-1]
    common = 0.0 if runs <= FEW_VALUES else max(present / FEW_VALUES, 2.0 * min_rows)
    rows_left, codes_left = present, MAX_CODES
    for run in range(runs):
        if ends[run + 1] - ends[run] >= common:
            rows_left -= ends[run + 1] - ends[run]
            codes_left -= 2
    wanted = max(min_rows, rows_left / codes_left, present / (2 * MAX_CODES))
    step = min(STRIDE, int(np.ceil(FEWEST_BINS * STRIDE / max(1, min(runs, present / wanted)))))
    start, count, codes[0] = 0, 0, STRIDE
    for run in range(1, runs):
        end = ends[run]
        below, above = values[end - 1], values[end]
        changes_sign = below < 0 < above
        is_apart = changes_sign or max(end - ends[run - 1], ends[run + 1] - end) >= common
        fewest = 1 if changes_sign else min_rows if is_apart else wanted
        if end - start >= fewest and count < MAX_CODES - 1:
            middle = 0.0 if changes_sign else below / 2 + above / 2
            edges[count] = middle if middle < above else below
            codes[count + 1] = codes[count] + (STRIDE if is_apart else step)
            start, count = end, count + 1
    return int(codes[count])


@compiled
def _find_codes(columns: np.ndarray, bins: Bins, out: np.ndarray) -> None:
    """A search without branches, several times as quick as `numpy.searchsorted`.

    Every 16th edge is compared with many rows at a time, which leaves four binary steps for each.
    """
    starts = np.empty(columns.shape[1], np.uint8)
    for column in range(len(columns)):
        values, limits, codes = columns[column], bins.edges[column], bins.codes[column]
        if bins.kinds[column] >= FEW_LEVELS:
            last = bins.sizes[column] - 1
            for row in range(len(values)):
                level = values[row] + 1
                out[column, row] = STRIDE * int(min(level, last) if level > 0 else 0)
            continue
        for row in range(len(values)):
            starts[row] = 0
        for edge in range(15, MAX_CODES, 16):
            limit = limits[edge]
            for row in range(len(values)):
                starts[row] += np.uint8(16) * np.uint8(limit < values[row])
        for row in range(len(values)):
            value, below = values[row], np.uint64(starts[row])
            for power in range(3, -1, -1):
                is_above = limits[below + np.uint64((1 << power) - 1)] < value
                below += np.uint64(is_above) << np.uint64(power)
            out[column, row] = codes[below] * (value == value)
