"""How the rows count: their weights, the drift to remove, and which of them are independent."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks
from featsift.data.units import find_units
from featsift.settings.discovery import DiscoveryConfig


@dataclass(frozen=True)
class Rows:
    """`periods` each have their own intercept. `units` are what is taken to be independent."""

    weights: np.ndarray  # 0 leaves a row out
    periods: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, data: CheckedData, config: DiscoveryConfig) -> Rows:
        weights = np.ones(data.height) if data.weights is None else data.weights
        periods, count = np.zeros(data.height, np.intp), 1
        if data.time is not None:
            count = _count_periods(data.time, config)
            periods = time_blocks(data.time, count)
        units = find_units(data, blocks=count if count >= config.min_units else None)
        return cls(weights / weights.mean(), periods, units)

    def only(self, wanted: np.ndarray) -> Rows:
        return replace(self, weights=self.weights * wanted)

    @cached_property
    def roots(self) -> np.ndarray:
        return np.sqrt(self.weights)

    @cached_property
    def freedom(self) -> int:
        """The rows that count, less the intercepts."""
        used = self.weights > 0
        return int(used.sum()) - len(np.unique(self.periods[used]))

    @cached_property
    def unit_count(self) -> int:
        return len(np.unique(self.units[self.weights > 0]))

    @cached_property
    def is_clustered(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    def centre(self, values: np.ndarray) -> np.ndarray:
        """Each column less its mean in each period, times the weights' roots.

        Plain sums of products of such columns are weighted sums.
        """
        directions = self.period_directions.astype(values.dtype, copy=False)
        weighted = values * self.roots[:, None].astype(values.dtype)
        return weighted - directions.T @ (directions @ weighted)

    def unweight(self, centred: np.ndarray) -> np.ndarray:
        """One centred column in its own units again."""
        return centred / np.where(self.roots > 0, self.roots, np.inf)

    def sum_by_unit(self, values: np.ndarray) -> np.ndarray:
        return self._unit_members @ values if self.is_clustered else values

    def measure_between_units(self, directions: np.ndarray) -> float:
        """How many of the units' degrees of freedom these orthonormal columns use up."""
        if not self.is_clustered:
            return directions.shape[1]
        return float(np.square(self._unit_directions @ directions).sum())

    @cached_property
    def _unit_members(self) -> scipy.sparse.csr_array:
        return _indicate(self.units, np.ones(len(self.units), np.float32))

    @cached_property
    def _unit_directions(self) -> scipy.sparse.csr_array:
        return self._find_directions(self.units)

    @cached_property
    def period_directions(self) -> scipy.sparse.csr_array:
        return self._find_directions(self.periods)

    def _find_directions(self, codes: np.ndarray) -> scipy.sparse.csr_array:
        """A weighted indicator of unit length for each code."""
        totals = np.bincount(codes, self.weights)
        return _indicate(codes, self.roots / np.sqrt(np.where(totals > 0, totals, 1))[codes])


def _indicate(codes: np.ndarray, values: np.ndarray) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((values, (codes, np.arange(len(codes)))))


def _count_periods(time: np.ndarray, config: DiscoveryConfig) -> int:
    """Stretches of several times each. Where times are few and have many rows, each is its own."""
    times = len(np.unique(time))
    count = times // config.times_per_period
    if count < config.min_units:
        count = min(times, config.min_units, len(time) // config.times_per_period)
    return int(np.clip(count, 1, config.max_periods))
