"""The kind of feature that is a formula, saved as a tree of JSON objects.

A node is one of:

- `{"input": 0}`, with `"zone"` if the input is a zoned datetime
- `{"number": 2.5}`, or null for a missing one
- `{"text": "a"}`
- `{"date": "2024-01-31"}`, in ISO form, which may have a time of day
- `{"call": "add", "arguments": [...]}`, which names one of `FUNCTIONS`

This is the saved form alone, which holds no types. `build` makes the `Expression` for the types
that the inputs have, and only that is checked for types, computed or turned into SQL.
"""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum, auto
from typing import Any

from featsift.features.expression import Column, Expression, ExpressionError, Literal, is_deeper
from featsift.features.kinds.functions import FUNCTIONS, Moment, Value, as_number
from featsift.features.kinds.protocol import Definition, Parameters
from featsift.features.kinds.times import require_zone
from featsift.features.parameters import is_unicode, require_numbers, require_parameters
from featsift.features.types import TEMPORAL

MAX_DEPTH = 64
MAX_EXPRESSION_DEPTH = 130  # a call may build several levels, and the back ends recurse
MAX_NODES = 1000

Tree = Mapping[str, Any]


class Formula:
    """Functions of the inputs, nested as a `tree`."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        value = as_number(_build_node(parameters["tree"], inputs))
        if is_deeper(value, MAX_EXPRESSION_DEPTH):
            raise ExpressionError("its functions are nested too deeply")
        return value

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_parameters(parameters, "tree")
        used = set()
        for count, node in enumerate(_walk(parameters["tree"], 1), 1):
            if count > MAX_NODES:
                raise ValueError(f"the tree has more than {MAX_NODES:,} nodes")
            if "input" in node:
                used.add(node["input"])
        if not used or used != set(range(input_count)):
            raise ValueError("the tree must use each of the inputs, and no other")

    def describe(self, feature: Definition) -> str:
        names = [f"`{name}`" for name in feature.inputs]
        return f"the formula {write_formula(feature.parameters['tree'], names)}"


def build_leaf(node: Tree, inputs: Sequence[Column]) -> Value:
    """The value of a node that is no call."""
    if "input" in node:
        column = inputs[node["input"]]
        return Moment(column, node.get("zone")) if column.type in TEMPORAL else column
    if "date" in node:
        return Moment(dt.datetime.fromisoformat(node["date"]), None)
    return Literal(node["text"] if "text" in node else node["number"])


def _build_node(node: Tree, inputs: Sequence[Column]) -> Value:
    if "call" not in node:
        return build_leaf(node, inputs)
    arguments = [_build_node(argument, inputs) for argument in node["arguments"]]
    return FUNCTIONS[node["call"]].build(*arguments)


def _walk(node: Any, depth: int) -> Iterator[Tree]:
    """Each node, once its form is checked."""
    if depth > MAX_DEPTH:
        raise ValueError(f"the tree is more than {MAX_DEPTH} levels deep")
    _check_node(node)
    yield node
    for argument in node.get("arguments", ()):
        yield from _walk(argument, depth + 1)


def _check_node(node: Any) -> None:
    match node:
        case {"input": position, **rest} if type(position) is int and set(rest) <= {"zone"}:
            require_zone(rest.get("zone"))
        case {"number": number, **rest} if not rest:
            require_numbers([0 if number is None else number], "number")
        case {"text": str(text), **rest} if not rest and is_unicode(text):
            pass
        case {"date": str(text), **rest} if not rest:
            if dt.datetime.fromisoformat(text).tzinfo:
                raise ValueError("a date is read on the wall clock, and takes no offset")
        case {"call": str(name), "arguments": [*arguments], **rest} if not rest:
            if name not in FUNCTIONS:
                raise ValueError(f"the tree calls the unknown function {name!r:.60}")
            if not FUNCTIONS[name].takes(len(arguments)):
                raise ValueError(f"{name} has the wrong number of arguments: {len(arguments)}")
        case _:
            raise ValueError("a node of the tree must be an input, number, text, date or call")


class _Binding(IntEnum):
    """How tightly an operator binds."""

    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    ATOM = auto()


_INFIX = {
    "or": (" OR ", _Binding.OR),
    "and": (" AND ", _Binding.AND),
    "less": (" < ", _Binding.COMPARISON),
    "less_or_equal": (" <= ", _Binding.COMPARISON),
    "greater": (" > ", _Binding.COMPARISON),
    "greater_or_equal": (" >= ", _Binding.COMPARISON),
    "equal": (" = ", _Binding.COMPARISON),
    "not_equal": (" <> ", _Binding.COMPARISON),
    "add": (" + ", _Binding.SUM),
    "subtract": (" - ", _Binding.SUM),
    "multiply": (" * ", _Binding.PRODUCT),
    "divide": (" / ", _Binding.PRODUCT),
    "remainder": (" % ", _Binding.PRODUCT),
    "power": ("^", _Binding.POWER),
}


def write_formula(tree: Tree, names: Sequence[str], within: int = 0) -> str:
    """The formula with these names for its inputs, in parentheses if `within` binds tighter."""
    text, binding = _write_call(tree, names) if "call" in tree else _write_leaf(tree, names)
    return f"({text})" if binding < within else text


def _write_leaf(node: Tree, names: Sequence[str]) -> tuple[str, _Binding]:
    if "input" in node:
        return names[node["input"]], _Binding.ATOM
    if "number" not in node:
        return "'" + node.get("text", node.get("date")).replace("'", "''") + "'", _Binding.ATOM
    text = "NULL" if node["number"] is None else repr(node["number"]).removesuffix(".0")
    return text, _Binding.SIGN if text.startswith("-") else _Binding.ATOM


def _write_call(node: Tree, names: Sequence[str]) -> tuple[str, _Binding]:
    name = node["call"]
    first, *others = node["arguments"]
    if name in _INFIX:
        symbol, binding = _INFIX[name]
        chains = binding not in (_Binding.COMPARISON, _Binding.POWER)
        left = write_formula(first, names, binding if chains else binding + 1)
        return left + symbol + write_formula(others[0], names, binding + 1), binding
    rest = [write_formula(argument, names) for argument in others]
    match name:
        case "negate":
            return f"-{write_formula(first, names, _Binding.POWER)}", _Binding.SIGN
        case "not":
            return f"NOT {write_formula(first, names, _Binding.NOT)}", _Binding.NOT
        case "is_null" | "in":
            test = f"IN ({', '.join(rest)})" if rest else "IS NULL"
            return f"{write_formula(first, names, _Binding.SUM)} {test}", _Binding.COMPARISON
        case "number":
            return f"CAST({write_formula(first, names)} AS DOUBLE)", _Binding.ATOM
    parts = [write_formula(first, names), *rest]
    if name != "case":
        return f"{name}({', '.join(parts)})", _Binding.ATOM
    branches = [f"WHEN {parts[at]} THEN {parts[at + 1]}" for at in range(0, len(parts) - 1, 2)]
    otherwise = f" ELSE {parts[-1]}" if len(parts) % 2 else ""
    return f"CASE {' '.join(branches)}{otherwise} END", _Binding.ATOM
