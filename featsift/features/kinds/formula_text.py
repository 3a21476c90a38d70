"""A formula's tree, written out as a person would type it."""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import Any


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


def write_formula(tree: Mapping[str, Any], names: Sequence[str], within: int = 0) -> str:
    """The formula with these names for its inputs, in parentheses if `within` binds tighter."""
    text, binding = _write_call(tree, names) if "call" in tree else _write_leaf(tree, names)
    return f"({text})" if binding < within else text


def _write_leaf(node: Mapping[str, Any], names: Sequence[str]) -> tuple[str, _Binding]:
    if "input" in node:
        return names[node["input"]], _Binding.ATOM
    if "number" not in node:
        return "'" + node.get("text", node.get("date")).replace("'", "''") + "'", _Binding.ATOM
    text = "NULL" if node["number"] is None else repr(node["number"]).removesuffix(".0")
    return text, _Binding.SIGN if text.startswith("-") else _Binding.ATOM


def _write_call(node: Mapping[str, Any], names: Sequence[str]) -> tuple[str, _Binding]:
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
