"""Windows over the events of each group that were known at each row's time.

Events are sorted once by group and time, and binary search gives each row a slice of them. A
result depends on that slice's values alone, to the last bit, so neither a later event nor a huge
earlier value can change it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from featsift.aggregates.keys import UNMATCHED

_MAX_PLACES = 2**62


class Timeline:
    """A moment is a distinct time within a group. A window is the slice `start:end` of moments.

    Times are whole ticks, as floats in which NaN is missing. Results have an item for each row, in
    an order that `restore` undoes.
    """

    def __init__(
        self, groups: np.ndarray, known: np.ndarray, row_groups: np.ndarray, now: np.ndarray
    ) -> None:
        row_groups = np.where(np.isnan(now), UNMATCHED, row_groups)
        latest = np.fmax.reduce(now, initial=-np.inf)
        events = np.flatnonzero((groups != UNMATCHED) & (known <= latest))
        known = known[events]
        self._origin = float(known.min()) if len(known) else 0.0
        self._length = int(known.max(initial=self._origin) - self._origin) + 2
        self._times: np.ndarray | None = None
        if self._length * (int(row_groups.max(initial=0)) + 1) > _MAX_PLACES:
            self._times = np.unique(known)  # ranks take less room than ticks
            self._length = len(self._times) + 1
        places = self._place(groups[events], known)
        order = sort_stably(places)
        places = places[order]
        self._events = events[order]
        is_first = np.r_[True, places[1:] != places[:-1]][: len(places)]
        self._bounds = np.r_[np.flatnonzero(is_first), len(places)]  # of each moment's events
        self._places = places[self._bounds[:-1]]
        self._known = known[order[self._bounds[:-1]]]

        now = np.nan_to_num(now)
        asked = self._place(row_groups, now)
        self._rows = sort_stably(asked)  # in which order the searches stay in the cache
        self._groups, self.now = row_groups[self._rows], now[self._rows]
        self.first = np.searchsorted(self._places, self._groups * self._length)
        self.end = np.searchsorted(self._places, asked[self._rows], "right")

    def restore(self, values: np.ndarray) -> np.ndarray:
        """The results in the order in which the rows were given."""
        restored = np.empty(len(values))
        restored[self._rows] = values
        return restored

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """A value for each event that was given, in the order that the other methods take."""
        return values[self._events]

    def find_start(self, last: int | None, span: int | None) -> np.ndarray:
        if last is not None:
            return np.maximum(self.end - last, self.first)
        if span is not None:
            return np.searchsorted(
                self._places, self._place(self._groups, self.now - span), "right"
            )
        return self.first

    def count(self, start: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
        """The events in each window, or those of them that are `present`."""
        low, high = self._bounds[start], self._bounds[self.end]
        if present is None or present.all():
            return high - low
        running = np.r_[0, np.cumsum(present)]
        return running[high] - running[low]

    def pick(self, by_moment: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The value at one moment for each row, or NaN if that is not among the row's own."""
        found = (self.first <= moments) & (moments < self.end)
        picked = np.full(len(moments), np.nan)
        picked[found] = by_moment[moments[found]]
        return picked

    def measure_age(self, moments: np.ndarray) -> np.ndarray:
        return self.now - self.pick(self._known, moments)

    def by_moment(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        has_ties = len(self._places) < len(self._events)
        return combine.reduceat(values, self._bounds[:-1]) if has_ties else values

    def reduce(
        self, combine: np.ufunc, values: np.ndarray, starts: Sequence[np.ndarray], empty: float
    ) -> list[np.ndarray]:
        """The values combined over each window, for several kinds of window at once.

        A window is cut into blocks by the binary digits of its length. Each pass doubles the
        blocks, so memory stays flat, and nothing is ever subtracted.
        """
        blocks = self.by_moment(combine, values)  # of `size` moments, from each position on
        lengths = [self.end - start for start in starts]
        positions = [start.copy() for start in starts]
        results = [np.full(len(start), empty) for start in starts]
        longest, size = [int(each.max(initial=0)) for each in lengths], 1
        while size <= max(longest):
            if size > 1:
                blocks = combine(blocks[: -size // 2], blocks[size // 2 :])
            for at in np.flatnonzero(np.array(longest) >= size):
                rows = np.flatnonzero((lengths[at] & size).astype(bool))
                position = positions[at][rows]
                results[at][rows] = combine(results[at][rows], blocks[position])
                positions[at][rows] = position + size
            size *= 2
        return results

    def count_distinct(
        self, codes: np.ndarray, present: np.ndarray, spans: Sequence[int | None]
    ) -> list[np.ndarray]:
        """The distinct codes in each span: the runs that have begun, less those that have ended.

        A run is the events of one code, each within the span of the one before.
        """
        order = np.flatnonzero(present)
        order = order[sort_stably(codes[order])]
        moments = self._moment_of_event[order]
        follows = (np.diff(codes[order]) == 0) & (
            np.diff(self._places[moments] // self._length) == 0
        )
        pauses = np.where(follows, np.diff(self._known[moments]), np.inf)

        def count_before(is_counted: np.ndarray, end: np.ndarray) -> np.ndarray:
            counts = np.bincount(moments[is_counted[: len(moments)]], minlength=len(self._places))
            running = np.r_[0, np.cumsum(counts)]
            return running[end] - running[self.first]

        results = []
        for span in spans:
            breaks = pauses >= (span or np.inf)
            begun = count_before(np.r_[True, breaks], self.end)
            results.append(begun - count_before(np.r_[breaks, True], self.find_start(None, span)))
        return results

    @cached_property
    def _moment_of_event(self) -> np.ndarray:
        return np.repeat(np.arange(len(self._places)), np.diff(self._bounds))

    def _place(self, groups: np.ndarray, times: np.ndarray) -> np.ndarray:
        """One integer that sorts by group and then by time. No event is at a group's 0."""
        if self._times is not None:
            return groups * self._length + np.searchsorted(self._times, times, "right")
        ticks = np.clip(times - (self._origin - 1), 0, self._length - 1)
        return groups * self._length + ticks.astype(np.int64)


def sort_stably(values: np.ndarray) -> np.ndarray:
    """As NumPy's stable `argsort`, which is several times slower."""
    return pl.Series(values).arg_sort().to_numpy().astype(np.intp)
