"""The kinds of feature that look up what the training rows of a category had in common."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from featsift.features.expression import Column, Expression, Level, Lookup, to_number
from featsift.features.kinds.protocol import Definition, Parameters, quote_inputs
from featsift.features.parameters import (
    is_unicode,
    require_inputs,
    require_numbers,
    require_parameters,
)

MAX_KEYS = 3
MAX_LEVELS = 2_000_000  # the codes of three keys must fit one 64-bit integer
MAX_QUANTILES = 100
MAX_WHOLE_LEVEL = 10**38
_TABLE = ("levels", "values", "default")


class Count:
    """A number for each combination of the inputs' levels."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return _look_up(inputs, parameters)

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_parameters(parameters, *_TABLE)
        _require_table(input_count, parameters)

    def describe(self, feature: Definition) -> str:
        return f"how many training rows have the same {quote_inputs(feature)}"


class TargetMean:
    """As `Count`, with `fit` to say how the values were learned."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return _look_up(inputs, parameters)

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_parameters(parameters, *_TABLE, "fit")
        _require_table(input_count, parameters)
        require_fit(parameters["fit"])

    def describe(self, feature: Definition) -> str:
        mean = f"the mean target of the training rows with the same {quote_inputs(feature)}"
        return f"a fitted curve of {mean}" if "curve" in feature.parameters["fit"] else mean


@dataclass(frozen=True)
class GroupComparison:
    """A number against the value of its row's category."""

    apply: Callable[[Expression, Expression], Expression]
    words: str

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return self.apply(to_number(inputs[0]), _look_up(inputs[1:], parameters))

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 2)
        require_parameters(parameters, *_TABLE)
        _require_table(1, parameters)

    def describe(self, feature: Definition) -> str:
        x, key = feature.inputs
        return f"`{x}` {self.words} its mean in the training rows with the same `{key}`"


class GroupRank:
    """The share of its category's quantiles that a number reaches."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        x = to_number(inputs[0])
        levels = _freeze_levels(parameters)
        defaults = parameters["default"]
        columns = list(zip(*parameters["values"], strict=True)) or [()] * len(defaults)
        reached = [
            to_number(x >= Lookup((inputs[1],), levels, quantiles, default))
            for quantiles, default in zip(columns, defaults, strict=True)
        ]
        return functools.reduce(operator.add, reached) / len(reached)

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 2)
        require_parameters(parameters, *_TABLE)
        _require_levels(1, parameters)
        default = parameters["default"]
        require_numbers(default, "default")
        if len(default) > MAX_QUANTILES:
            raise ValueError(f"a level may have {MAX_QUANTILES} quantiles at most")
        for quantiles in (default, *parameters["values"]):
            require_numbers(quantiles, "a level's quantiles", len(default))
            if list(quantiles) != sorted(quantiles):
                raise ValueError("quantiles must not fall")

    def describe(self, feature: Definition) -> str:
        x, key = feature.inputs
        return f"the rank of `{x}`, from 0 to 1, among the training rows with the same `{key}`"


def require_fit(how: Any) -> None:
    if not isinstance(how, Mapping):
        raise ValueError("fit must be an object")
    share = how.get("unseen_share", 0)
    if type(share) not in (int, float) or not 0 <= share <= 1:
        raise ValueError("unseen_share must be from 0 to 1")


def without_levels(parameters: Parameters) -> Parameters:
    """The parameters, with their table of levels or of terms emptied if they have one."""
    if "terms" in parameters:
        return {**parameters, "terms": [], "weights": []}
    if "levels" not in parameters:
        return parameters
    return {**parameters, "levels": [[] for _ in parameters["levels"]], "values": []}


def _look_up(keys: Sequence[Column], parameters: Parameters) -> Lookup:
    values = tuple(parameters["values"])
    return Lookup(tuple(keys), _freeze_levels(parameters), values, parameters["default"])


def _freeze_levels(parameters: Parameters) -> tuple[tuple[Level, ...], ...]:
    return tuple(map(tuple, parameters["levels"]))


def _require_table(key_count: int, parameters: Parameters) -> None:
    _require_levels(key_count, parameters)
    require_numbers([parameters["default"]], "default")
    if parameters["values"]:
        require_numbers(parameters["values"], "values")


def _require_levels(key_count: int, parameters: Parameters) -> None:
    if not 1 <= key_count <= MAX_KEYS:
        raise ValueError(f"it takes 1 to {MAX_KEYS} inputs, not {key_count}")
    levels = parameters["levels"]
    values = parameters["values"]
    if not isinstance(values, list | tuple) or len(values) > MAX_LEVELS:
        raise ValueError(f"values must be a list of {MAX_LEVELS:,} entries at most")
    if not _is_list(levels, key_count) or not all(_is_list(each, len(values)) for each in levels):
        raise ValueError("levels must hold a list for each key, as long as values")
    if not all(_is_level(level) for each in levels for level in each):
        raise ValueError("a level must be text, a whole number, true, false or null")
    if len(set(zip(*levels, strict=True))) < len(values):
        raise ValueError("levels must not repeat")


def _is_list(value: Any, length: int) -> bool:
    return isinstance(value, list | tuple) and len(value) == length


def _is_level(value: Any) -> bool:
    if isinstance(value, str):
        return is_unicode(value)
    return value is None or (isinstance(value, int) and abs(value) < MAX_WHOLE_LEVEL)
