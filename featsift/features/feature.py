"""A feature: a raw column, or a value computed from raw columns of the same row."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from featsift.features.kinds import KINDS, PAIR_KINDS
from featsift.features.types import column, finite


@dataclass(frozen=True)
class Feature:
    """The definition travels as data; the name is only a label and is never parsed."""

    name: str
    kind: str
    inputs: tuple[str, ...]
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def raw(cls, name: str) -> "Feature":
        return cls(name, "column", (name,))

    @classmethod
    def pair(cls, left: str, symbol: str, right: str) -> "Feature":
        return cls(f"{left}{symbol}{right}", PAIR_KINDS[symbol], (left, right))

    def expression(self, types: Mapping[str, str]) -> pl.Expr:
        """The feature in Polars, given the type of each input."""
        if self.kind != "column":
            numbers = [finite(column(name).cast(pl.Float64)) for name in self.inputs]
            return finite(KINDS[self.kind].expression(numbers, self.parameters)).alias(self.name)
        values, kind = column(self.inputs[0]), types[self.inputs[0]]
        if kind == "text":
            values = values.cast(pl.String)
        elif kind == "float":
            values = finite(values.cast(pl.Float64))
        elif kind == "integer":  # widened, not cast: a fraction in a later batch is not cut off
            values = pl.coalesce(finite(values), pl.lit(None, pl.Int64))
        return values.alias(self.name)


def inputs_of(features: Iterable[Feature]) -> list[str]:
    """The raw columns that the features need, in order of first use."""
    return list(dict.fromkeys(name for feature in features for name in feature.inputs))


def distinctly_named(features: Iterable[Feature], taken: Collection[str]) -> list[Feature]:
    """New features, each renamed if a real column or an earlier feature has its name."""
    used, named = set(taken), []
    for feature in features:
        name, number = feature.name, 1
        while name in used:
            number += 1
            name = f"{feature.name} ({number})"
        used.add(name)
        named.append(replace(feature, name=name))
    return named


def to_frame(features: Iterable[Feature]) -> pl.DataFrame:
    """The features as a `Definitions` frame."""
    return pl.DataFrame(
        [(f.name, f.kind, list(f.inputs), json.dumps(dict(f.parameters))) for f in features],
        schema={
            "feature": pl.String,
            "kind": pl.String,
            "inputs": pl.List(pl.String),
            "parameters": pl.String,
        },
        orient="row",
    )


def from_frame(definitions: pl.DataFrame) -> list[Feature]:
    """The features of a `Definitions` frame."""
    return [
        Feature(
            row["feature"],
            row["kind"],
            tuple(row["inputs"]),
            json.loads(row.get("parameters") or "{}"),
        )
        for row in definitions.iter_rows(named=True)
    ]
