"""What every kind of feature offers."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from featsift.features.expression import Column, Expression

MAX_NAMED_INPUTS = 4

Parameters = Mapping[str, Any]


class Definition(Protocol):
    """The part of a `Feature` that its kind reads."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def parameters(self) -> Parameters: ...


class Kind(Protocol):
    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        """The feature's value. A result that is not finite is made missing afterwards."""

    def check(self, input_count: int, parameters: Parameters) -> None:
        """Raise ValueError unless these make a feature of this kind."""

    def describe(self, feature: Definition) -> str:
        """What the feature is, as a phrase with its inputs in backticks."""


def quote_inputs(feature: Definition) -> str:
    """The inputs as a phrase, such as "`a`, `b` and `c`"."""
    names = [f"`{name}`" for name in feature.inputs]
    if len(names) > MAX_NAMED_INPUTS:
        shown = names[: MAX_NAMED_INPUTS - 1]
        names = [*shown, f"{len(names) - len(shown):,} more columns"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
