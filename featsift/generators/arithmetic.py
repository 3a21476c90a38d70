"""Ratios, differences, products and sums of two columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.features.feature import make_distinct
from featsift.features.kinds import PAIR_KINDS, PAIRS
from featsift.generators.protocol import LazyFeatures, Proposals, find_leaders, list_taken_names


@dataclass(frozen=True)
class PairGenerator:
    """Every pair of the most important numeric columns, for each of the `operators`."""

    operators: str

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        parents = find_leaders(
            importances, train.is_arithmetic, count_parents(count, self.operators)
        )
        part = train.take(columns=parents)
        numbers = np.ascontiguousarray(part.in_own_units().T)
        values = np.empty((count_pairs(part.width, self.operators), train.height))
        start = 0
        with np.errstate(all="ignore"):
            for symbol, left, partners in _list_partners(part.width, self.operators):
                block = PAIRS[PAIR_KINDS[symbol]].apply(numbers[left], numbers[partners])
                block[np.isinf(block)] = np.nan
                values[start : (start := start + len(block))] = block
        return Proposals(list_pairs(train, part.names, self.operators), values.T)


def list_pairs(data: CheckedData, names: Sequence[str], operators: str) -> LazyFeatures:
    """Each ordered ratio, then each unordered pair for the other operators; first column major."""
    labels: list[str] = []
    kinds: list[str] = []
    inputs: list[tuple[str, ...]] = []
    for symbol, left, partners in _list_partners(len(names), operators):
        labels += [names[left] + symbol + names[right] for right in partners]
        kinds += [PAIR_KINDS[symbol]] * len(partners)
        inputs += [(names[left], names[right]) for right in partners]
    return LazyFeatures(make_distinct(labels, list_taken_names(data)), kinds, inputs)


def _list_partners(count: int, operators: str) -> Iterator[tuple[str, int, list[int]]]:
    """To any model, b − a is a − b, but b/a is not a/b."""
    for symbol in operators:
        for left in range(count):
            yield symbol, left, [*range(left if symbol == "/" else 0), *range(left + 1, count)]


def count_pairs(parents: int, operators: str) -> int:
    return parents * (parents - 1) // 2 * (len(operators) + ("/" in operators))


def count_parents(pairs: int, operators: str) -> int:
    """The most columns that make no more than about this many pairs."""
    return int((2 * pairs / count_pairs(2, operators)) ** 0.5) + 1
