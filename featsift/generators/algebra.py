"""Formulas of columns in one canonical form, so that every fold gives a formula the same name."""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Tree = dict[str, Any]  # as a `nested` feature saves it


@dataclass(frozen=True)
class Formula:
    """A column, a logarithm, a sum of signed terms, or a product of powers."""

    operation: Literal["column", "log", "sum", "product"]
    operands: tuple[tuple["Formula", float], ...] = ()  # each with its sign, or its exponent
    position: int = -1  # of a column

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.operation, self.operands, self.position))

    @functools.cached_property
    def columns(self) -> tuple[int, ...]:
        """In the order in which they are written."""
        if self.operation == "column":
            return (self.position,)
        return tuple(at for operand, _ in self.operands for at in operand.columns)

    @functools.cached_property
    def column_bits(self) -> int:
        return sum(1 << at for at in self.columns)

    @functools.cached_property
    def complexity(self) -> float:
        """One for each column, and a half for each logarithm, root and power."""
        own = (self.operation == "log") + sum(abs(power) != 1 for _, power in self.operands)
        return own / 2 + (sum(operand.complexity for operand, _ in self.operands) or 1)

    @functools.cached_property
    def operators(self) -> frozenset[str]:
        """Which of `/-*+` it is written with."""
        signs = {"sum": "+-", "product": "*/"}.get(self.operation, "")
        own = {
            signs[number < 0]
            for place, (_, number) in enumerate(self.operands)
            if signs and (place or number < 0)
        }
        return frozenset(own).union(*(operand.operators for operand, _ in self.operands))

    def evaluate(
        self, X: np.ndarray, known: dict["Formula", np.ndarray] | None = None
    ) -> np.ndarray:
        """On a matrix of the columns. Outside a function's domain, the value is not finite.

        `known` keeps the values of the parts, for other formulas on the same matrix.
        """
        if self.operation == "column":
            return X[:, self.position]
        known = {} if known is None else known
        if (values := known.get(self)) is None:
            values = known[self] = self._combine(
                [(operand.evaluate(X, known), number) for operand, number in self.operands]
            )
        return values

    def _combine(self, parts: Sequence[tuple[np.ndarray, float]]) -> np.ndarray:
        if self.operation == "log":
            return np.log(parts[0][0])
        if self.operation == "sum":
            terms = [values if sign > 0 else -values for values, sign in parts]
            return functools.reduce(operator.add, terms)
        factors = [values if exponent == 1 else values**exponent for values, exponent in parts]
        return functools.reduce(operator.mul, factors)

    def write(self, names: Sequence[str]) -> str:
        if self.operation == "column":
            return names[self.position]
        if self.operation == "log":
            return f"log({self.operands[0][0].write(names)})"
        if self.operation == "sum":
            terms = (("-" if sign < 0 else "+") + each.write(names) for each, sign in self.operands)
            return "".join(terms)[1:]
        factors = "".join(
            ("/" if exponent < 0 else "*") + each._write_power(names, abs(exponent))
            for each, exponent in self.operands
        )
        return factors[1:] if factors[0] == "*" else f"1{factors}"

    def to_tree(self, inputs: Mapping[int, int]) -> Tree:
        """`inputs` has each column's place among the feature's inputs."""
        if self.operation == "column":
            return {"input": inputs[self.position]}
        parts = [(operand.to_tree(inputs), number) for operand, number in self.operands]
        if self.operation == "log":
            return _call("ln", parts[0][0])
        rising, falling = "add", "subtract"
        if self.operation == "product":
            rising, falling = "multiply", "divide"
            parts = [(_call_power(tree, abs(number)), number) for tree, number in parts]
        result = parts.pop(0)[0] if parts[0][1] > 0 else {"number": 1}
        for tree, number in parts:
            result = _call(rising if number > 0 else falling, result, tree)
        return result

    def _write_power(self, names: Sequence[str], exponent: float) -> str:
        text = self.write(names)
        if exponent == 0.5:
            return f"sqrt({text})"
        text = f"({text})" if self.operation in ("sum", "product") else text
        return text if exponent == 1 else f"{text}^{exponent:g}"


def column(position: int) -> Formula:
    return Formula("column", position=position)


def log(formula: Formula) -> Formula:
    return Formula("log", ((formula, 1),))


def power(formula: Formula, exponent: float) -> Formula:
    """A whole exponent goes to each factor of a product."""
    if exponent != round(exponent):
        return Formula("product", ((formula, exponent),))
    return _make_product((each, own * exponent) for each, own in _split(formula, "product"))


def multiply(left: Formula, right: Formula) -> Formula:
    return _make_product([*_split(left, "product"), *_split(right, "product")])


def add(left: Formula, right: Formula, sign: int) -> Formula:
    """The sum or difference, or its negative, which is the same to any model."""
    if left.operation == right.operation == "log":
        return log(multiply(left.operands[0][0], power(right.operands[0][0], sign)))
    terms = [*_split(left, "sum"), *((each, own * sign) for each, own in _split(right, "sum"))]
    terms.sort(key=lambda term: (-len(term[0].columns), term[0].columns))
    return Formula("sum", tuple((each, own * terms[0][1]) for each, own in terms))


def negate(formula: Formula) -> Formula:
    """The negative, if turning a difference or a ratio round gives it; else the formula itself."""
    operands = list(formula.operands)
    if formula.operation == "log" and len(formula.columns) > 1:
        return log(power(operands[0][0], -1))
    if formula.operation == "sum" and any(sign < 0 for _, sign in operands):
        terms = sorted(((each, -sign) for each, sign in operands), key=lambda term: -term[1])
        return Formula("sum", tuple(terms))
    for place, (factor, exponent) in enumerate(operands if formula.operation == "product" else ()):
        if abs(exponent) == 1 and (negative := negate(factor)) is not factor:
            operands[place] = (negative, exponent)
            return Formula("product", tuple(operands))
    return formula


def _split(formula: Formula, operation: str) -> tuple[tuple[Formula, float], ...]:
    return formula.operands if formula.operation == operation else ((formula, 1),)


def _make_product(factors: Iterable[tuple[Formula, float]]) -> Formula:
    ordered = tuple(sorted(factors, key=lambda factor: (factor[1] < 0, factor[0].columns)))
    return ordered[0][0] if len(ordered) == 1 == ordered[0][1] else Formula("product", ordered)


def _call(name: str, *arguments: Tree) -> Tree:
    return {"call": name, "arguments": list(arguments)}


def _call_power(tree: Tree, exponent: float) -> Tree:
    if exponent == 0.5:
        return _call("sqrt", tree)
    return tree if exponent == 1 else _call("power", tree, {"number": exponent})
