"""Ratios, differences, products and sums of two columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.features.kinds import PAIRS
from featsift.generators.protocol import Proposals, find_leaders, name_apart


@dataclass(frozen=True)
class PairGenerator:
    """Every pair of the most important numeric columns, for each of the `operators`."""

    operators: str

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        parents = find_leaders(
            importances, train.is_arithmetic, count_parents(count, self.operators)
        )
        part = train.take(columns=parents)
        numbers = dict(zip(part.names, part.in_own_units().T, strict=True))
        features = list_pairs(train, part.names, self.operators)
        values = np.empty((train.height, len(features)), order="F")
        with np.errstate(all="ignore"):
            for position, feature in enumerate(features):
                left, right = feature.inputs
                values[:, position] = PAIRS[feature.kind].apply(numbers[left], numbers[right])
        values[np.isinf(values)] = np.nan
        return Proposals(features, values)


def list_pairs(data: CheckedData, names: Sequence[str], operators: str) -> list[Feature]:
    """Each ordered ratio, then each unordered pair for the other operators; first column major."""
    features = [
        Feature.pair(names[left], symbol, names[right])
        for symbol in operators
        for left, right in permutations(range(len(names)), 2)
        if symbol == "/" or left < right  # b − a is a − b to any model, but b/a is not a/b
    ]
    return name_apart(data, features)


def count_pairs(parents: int, operators: str) -> int:
    return parents * (parents - 1) // 2 * (len(operators) + ("/" in operators))


def count_parents(pairs: int, operators: str) -> int:
    """The most columns that make no more than about this many pairs."""
    return int((2 * pairs / count_pairs(2, operators)) ** 0.5) + 1
