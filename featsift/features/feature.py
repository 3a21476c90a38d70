"""A feature: a raw column, or a value computed from raw columns of the same row."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import polars as pl

from featsift.features.expression import UNCHECKED, Column, Expression, ExpressionError, to_number
from featsift.features.kinds import ALL_KINDS
from featsift.features.to_polars import to_polars

Named = TypeVar("Named", bound=Any)  # a dataclass with a `name`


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

    def fit(self, train: object) -> "Feature":
        """As a candidate in cross-validation, a finished feature has nothing to learn."""
        return self

    def describe(self) -> str:
        """What the feature is, in words, with its inputs in backticks."""
        return ALL_KINDS[self.kind].describe(self)

    def build(self, types: Mapping[str, str]) -> Expression:
        """The feature's expression tree, given the type of each input.

        Raises ExpressionError if the kind cannot take inputs of these types.
        """
        columns = [Column(name, types[name]) for name in self.inputs]
        try:
            value = ALL_KINDS[self.kind].build(columns, self.parameters)
        except ExpressionError as error:
            raise ExpressionError(f"the feature {self.name!r} cannot be made: {error}") from None
        return to_number(value) if value.type == UNCHECKED else value

    def expression(self, types: Mapping[str, str]) -> pl.Expr:
        """The feature in Polars, given the type of each input."""
        return to_polars(self.build(types)).alias(self.name)


class HasInputs(Protocol):
    @property
    def inputs(self) -> tuple[str, ...]: ...


def inputs_of(features: Iterable[HasInputs]) -> list[str]:
    """The raw columns that the features need, in order of first use."""
    return list(dict.fromkeys(name for feature in features for name in feature.inputs))


def list_needed(features: Iterable[HasInputs], defined: Mapping[str, Feature]) -> list[Feature]:
    """Those of `defined` that the features read as columns, each after those that it reads."""
    needed: dict[str, Feature] = {}
    for name in inputs_of(features):
        if name in defined:
            needed |= {each.name: each for each in list_needed([defined[name]], defined)}
            needed[name] = defined[name]
    return list(needed.values())


def make_distinct(
    names: Iterable[str], taken: Collection[str], key: Callable[[str], str] = str
) -> list[str]:
    """The names, each with a number added if it is taken or an earlier one has the same `key`."""
    used = set(map(key, taken))
    distinct = []
    for wanted in names:
        name, number = wanted, 1
        while key(name) in used:
            number += 1
            name = f"{wanted} ({number})"
        used.add(key(name))
        distinct.append(name)
    return distinct


def distinctly_named(features: Iterable[Named], taken: Collection[str]) -> list[Named]:
    """New features, each renamed if a real column or an earlier feature has its name."""
    features = list(features)
    names = make_distinct([each.name for each in features], taken)
    return [
        each if each.name == name else replace(each, name=name)
        for each, name in zip(features, names, strict=True)
    ]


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


def from_record(saved: Mapping[str, Any]) -> Feature:
    """The feature in a saved selection's record of it."""
    return Feature(saved["name"], saved["kind"], tuple(saved["inputs"]), saved["parameters"])
