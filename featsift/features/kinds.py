"""Each kind of computed feature: how its value follows from its inputs, in Polars and in SQL."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl


class Kind(Protocol):
    """Inputs arrive as doubles that are finite or missing; a result that is not becomes missing."""

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr: ...

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str: ...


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


PAIRS = {
    "ratio": Pair("/", operator.truediv),
    "difference": Pair("-", operator.sub),
    "product": Pair("*", operator.mul),
    "sum": Pair("+", operator.add),
}
PAIR_KINDS = {pair.symbol: kind for kind, pair in PAIRS.items()}
KINDS: dict[str, Kind] = {**PAIRS}
