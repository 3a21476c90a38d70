"""What the raw columns behind some features cost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

DEFAULT_PRICE = 1.0
_DECIMALS = 9  # so that 0.1 + 0.2 fits a budget of 0.3


@dataclass(frozen=True)
class Costs:
    prices: Mapping[str, float] = field(default_factory=dict)  # of the raw columns that have one
    # For each feature from other rows, the raw columns that it is paid for by.
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def list_raw(self, columns: Iterable[str]) -> list[str]:
        """The raw columns behind these, once each."""
        return list(
            dict.fromkeys(raw for name in columns for raw in self.sources.get(name, [name]))
        )

    def sum(self, columns: Iterable[str]) -> float:
        """Each raw column is paid for once, however often it is needed."""
        prices = (self.prices.get(name, DEFAULT_PRICE) for name in self.list_raw(columns))
        return round(sum(prices, 0.0), _DECIMALS)

    def restrict(self, columns: Collection[str]) -> Self:
        prices = {name: self.prices[name] for name in self.list_raw(columns) if name in self.prices}
        sources = {name: list(self.sources[name]) for name in columns if name in self.sources}
        return type(self)(prices, sources)
