"""Each kind of computed feature: how its value follows from its inputs, in Polars and in SQL."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from featsift.features.components import Component
from featsift.features.curves import Power, Spline
from featsift.features.parameters import require_inputs


class Kind(Protocol):
    """Inputs arrive as doubles that are finite or missing; a result that is not becomes missing."""

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr: ...

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str: ...

    def check(self, input_count: int, parameters: Mapping[str, Any]) -> None:
        """Raise ValueError unless these make a feature of this kind."""


@dataclass(frozen=True)
class Pair:
    symbol: str
    apply: Callable[[Any, Any], Any]

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr:
        left, right = inputs
        return self.apply(left, right)

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str:
        left, right = inputs
        return f"{left} / NULLIF({right}, 0)" if self.symbol == "/" else self.symbol.join(inputs)

    def check(self, input_count: int, parameters: Mapping[str, Any]) -> None:
        require_inputs(input_count, 2, parameters)


PAIRS = {
    "ratio": Pair("/", operator.truediv),
    "difference": Pair("-", operator.sub),
    "product": Pair("*", operator.mul),
    "sum": Pair("+", operator.add),
}
PAIR_KINDS = {pair.symbol: kind for kind, pair in PAIRS.items()}
KINDS: dict[str, Kind] = {**PAIRS, "component": Component(), "power": Power(), "spline": Spline()}
