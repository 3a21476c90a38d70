"""Each column as a few basis functions, and the terms of a regression that are made of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from featsift.data.dataset import CheckedData
from featsift.models.scaling import require_copies
from featsift.settings.discovery import DiscoveryConfig
from featsift.stats.correlation import ranks
from featsift.stats.levels import level_codes, rank_levels

_COPIES = 2  # four arrays of all the functions are held at once, in single precision
_DEPENDENT = 1e-4  # the relative length below which a vector repeats earlier ones


@dataclass(frozen=True)
class Term:
    """Some basis functions of one column, or the product of one function of each of two."""

    columns: tuple[int, ...]
    functions: tuple[int, ...]  # positions in `Bases.values`


@dataclass(frozen=True)
class Bases:
    """Centred functions of unit variance, orthogonal within a column. The first is its trend."""

    values: np.ndarray
    owners: np.ndarray  # the column of each function
    is_bounded: np.ndarray  # only these are tested, since one outlier could decide the others
    is_contrast: np.ndarray  # whether it takes part in interactions

    @classmethod
    def expand(cls, data: CheckedData, config: DiscoveryConfig) -> "Bases":
        _require_room(data, config)
        blocks, bounded, contrasts = [], [], []
        for position in range(data.width):
            if data.is_text[position]:
                block, _ = _orthonormalize(_indicate_levels(data, position, config))
                count, most = block.shape[1], config.text_contrasts
            else:
                block, count = expand_number(data.X[:, position], config.degree)
                most = config.number_contrasts
            blocks.append(block.T.astype(np.float32))
            bounded.append(np.arange(block.shape[1]) < count)
            contrasts.append(np.arange(block.shape[1]) < min(count, most))
        owners = np.repeat(np.arange(data.width), [len(block) for block in blocks])
        return cls(np.vstack(blocks).T, owners, np.concatenate(bounded), np.concatenate(contrasts))

    @cached_property
    def starts(self) -> np.ndarray:
        """The position of each column's trend."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @property
    def width(self) -> int:
        return len(self.starts)

    @cached_property
    def _functions(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self.owners)), self.starts[1:])

    def trend(self, column: int, *, bounded: bool = False) -> Term:
        """The column's rank and, unless it must be bounded, its value."""
        first, *rest = self._functions[column].tolist()
        value = [] if bounded else [at for at in rest if not self.is_bounded[at]]
        return Term((column,), (first, *value))

    def curve(self, column: int, *, bounded: bool = False) -> Term:
        functions = self._functions[column]
        wanted = functions[self.is_bounded[functions]] if bounded else functions
        return Term((column,), tuple(wanted.tolist()))

    def product(self, first: int, second: int) -> Term:
        return Term((int(self.owners[first]), int(self.owners[second])), (int(first), int(second)))

    def find_contrasts(self, columns: Iterable[int]) -> np.ndarray:
        return np.flatnonzero(self.is_contrast & np.isin(self.owners, list(columns)))

    def compute(self, term: Term) -> np.ndarray:
        values = self.values[:, term.functions].astype(float)
        return values if len(term.columns) == 1 else values.prod(axis=1, keepdims=True)


def expand_number(values: np.ndarray, degree: int) -> tuple[np.ndarray, int]:
    """Polynomials of the rank, whether it is missing, then the value; and how many precede that."""
    missing = np.isnan(values)
    present = max(1, int((~missing).sum()))
    shares = np.nan_to_num((2 * ranks(values[:, None])[:, 0] - 1) / present - 1)
    centred = np.nan_to_num(values - (np.median(values[~missing]) if not missing.all() else 0))
    scaled = centred / (np.abs(centred).max() or 1.0)
    block, sources = _orthonormalize(np.c_[legvander(shares, degree)[:, 1:], missing, scaled])
    return block, int((sources <= degree).sum())


def count_level_functions(data: CheckedData, config: DiscoveryConfig) -> int:
    """The most levels of one text column that get an effect of their own."""
    return max(1, min(config.max_levels, data.height // config.rows_per_level))


def _require_room(data: CheckedData, config: DiscoveryConfig) -> None:
    most = count_level_functions(data, config)
    functions = sum(min(len(column.levels), most) or config.degree + 2 for column in data.columns)
    require_copies(data, _COPIES * functions // data.width, "discoveries")


def _indicate_levels(data: CheckedData, position: int, config: DiscoveryConfig) -> np.ndarray:
    """An indicator of being missing, and one of each common level, the commonest first."""
    places = rank_levels(data, position)
    codes = np.r_[places, -1][level_codes(data.X[:, position], len(places))]
    wanted = np.r_[np.arange(min(len(places), count_level_functions(data, config))), -1]
    return (codes[:, None] == wanted).astype(float)


def _orthonormalize(functions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram–Schmidt on the centred functions, and which of them added anything.

    A column that is constant in these rows gets one function of zeros.
    """
    centred = functions - functions.mean(axis=0)
    result = np.zeros(centred.shape, order="F")
    sources: list[int] = []
    for source, function in enumerate(centred.T):
        earlier = result[:, : len(sources)]
        rest = function - earlier @ (function @ earlier)
        length = np.sqrt(rest @ rest)
        if length > max(_DEPENDENT * np.sqrt(function @ function), 1e-10):
            result[:, len(sources)] = rest / length
            sources.append(source)
    return result[:, : max(1, len(sources))] * np.sqrt(len(result)), np.array(sources or [0])
