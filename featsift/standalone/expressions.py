"""Expressions as the statements of one Python function, which has a `row`."""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from typing import Any, NamedTuple, assert_never

from featsift.features import words
from featsift.features.expression import (
    NUMBER,
    UNCHECKED,
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Lookup,
    Operation,
    children_of,
)
from featsift.standalone.source import INDENT, Source

_CHARACTERS_IN_A_LINE = 40


class _Binding(IntEnum):
    """How tightly an operator binds."""

    SUM = auto()
    PRODUCT = auto()
    ATOM = auto()


class _Code(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM

    def enclose(self, needed: int) -> str:
        return self.text if self.binding >= needed else f"({self.text})"


_ARITHMETIC = {
    Operation.ADD: ("+", _Binding.SUM),
    Operation.SUBTRACT: ("-", _Binding.SUM),
    Operation.MULTIPLY: ("*", _Binding.PRODUCT),
    Operation.DIVIDE: ("/", _Binding.PRODUCT),
}
_COMPARISONS = {
    Operation.LESS: ("<", "lt"),
    Operation.LESS_OR_EQUAL: ("<=", "le"),
    Operation.GREATER: (">", "gt"),
    Operation.GREATER_OR_EQUAL: (">=", "ge"),
    Operation.EQUAL: ("==", "eq"),
}
# Each is called with the arguments, and then with the constants. Most are in `runtime`.
_FUNCTIONS = {
    Operation.TO_NUMBER: "finite",
    Operation.DIVIDE: "divide",
    Operation.SAME_TEXT: "is_same_text",
    Operation.IS_IN: "is_among",
    Operation.IS_IN_TEXT: "is_among_texts",
    Operation.AND: "both",
    Operation.OR: "either",
    Operation.REMAINDER: "remainder",
    Operation.WHOLE_POWER: "whole_power",
    Operation.POWER: "power",
    Operation.LN: "ln",
    Operation.LOG10: "log10",
    Operation.EXP: "exp",
    Operation.SQRT: "sqrt",
    Operation.ABS: "abs",
    Operation.SIGN: "sign",
    Operation.SIN: "math.sin",
    Operation.COS: "math.cos",
    Operation.FLOOR: "floor",
    Operation.CEIL: "ceil",
    Operation.ROUND: "round_half_away",
    Operation.LEAST: "least",
    Operation.GREATEST: "greatest",
    Operation.COALESCE: "coalesce",
    Operation.NULLIF: "nullif",
    Operation.LENGTH: "measure_length",
    Operation.FIRST_NUMBER: "find_first_number",
    Operation.MILLISECONDS: "milliseconds",
}


class Body:
    """Collects the assignments that must precede the expressions that it writes.

    No operation raises an error, so whatever is used twice can be computed beforehand.
    """

    def __init__(self, source: Source, read: Callable[[Column], str]) -> None:
        """`read` writes the call that takes a column's own value from the row."""
        self._source, self._read = source, read
        self._assigned: dict[str, str] = {}
        self._label = ""
        self._uses: Counter[int] = Counter()
        self._shared: dict[int, str] = {}
        self._mentioned: list[str] = []

    @property
    def lines(self) -> list[str]:
        return [f"{name} = {value}" for name, value in self._assigned.items()]

    def write(self, expression: Expression, label: str) -> str:
        """A missing number is NaN in it. Its tables and functions are named after the label."""
        self._label, self._uses, self._shared = label, Counter(), {}
        self._count_uses(expression)
        return self._compile(expression).text

    def write_result(self, expression: Expression, label: str) -> str:
        """As `write`, but a missing number is None."""
        if expression.type not in (NUMBER, UNCHECKED):
            return self.write(expression, label)
        match expression:
            case Call(Operation.TO_NUMBER, (Call() | Case() as unchecked,)):
                expression = unchecked
        return f"to_result({self.write(expression, label)})"

    def _count_uses(self, expression: Expression) -> None:
        self._uses[id(expression)] += 1
        if self._uses[id(expression)] == 1:
            for child in children_of(expression):
                self._count_uses(child)

    def assign(self, label: str, value: str) -> str:
        """The variable that holds this value."""
        name = self._source.name_variable(label, value)
        self._assigned[name] = value
        return name

    def _compile(self, expression: Expression) -> _Code:
        match expression:
            case Literal():
                return _Code(_write_constant(expression.value))
            case Call(Operation.TO_NUMBER, (Column() as column,)):
                name = self.assign(column.name, f"read_number(row, {column.name!r})")
            case Call(Operation.TO_INTEGER | Operation.TO_TEXT, (converted,)):
                return self._compile(converted)
            case Column():
                name = self.assign(expression.name, self._read(expression))
            case Call(Operation.WORDS, (text,)):  # which several features may read
                label = "".join(each.name for each in children_of(text) if isinstance(each, Column))
                name = self.assign(f"{label} words", self._compile_apart(expression))
            case _ if self._uses[id(expression)] > 1:
                if id(expression) not in self._shared:
                    value = self._compile_apart(expression)
                    self._shared[id(expression)] = self.assign(f"for {self._label}", value)
                name = self._shared[id(expression)]
            case _:
                return self._compile_node(expression)
        self._mentioned.append(name)
        return _Code(name)

    def _compile_apart(self, expression: Call | Case | Lookup) -> str:
        """For an assignment, whose variables are not those of the function in hand."""
        before = len(self._mentioned)
        text = self._compile_node(expression).text
        del self._mentioned[before:]
        return text

    def _compile_node(self, expression: Call | Case | Lookup) -> _Code:
        match expression:
            case Call():
                return self._compile_call(expression)
            case Case():
                return _Code(self._compile_case(expression))
            case Lookup():
                return _Code(self._compile_lookup(expression))
            case _:
                assert_never(expression)

    def _compile_call(self, call: Call) -> _Code:
        operation, arguments = call.operation, [self._compile(each) for each in call.arguments]
        last = call.arguments[-1]
        is_safe = operation != Operation.DIVIDE or (isinstance(last, Literal) and last.value)
        if operation in _ARITHMETIC and is_safe:
            symbol, binding = _ARITHMETIC[operation]
            left, right = arguments
            return _Code(f"{left.enclose(binding)} {symbol} {right.enclose(binding + 1)}", binding)
        if operation == Operation.NEGATE:
            return _Code(f"-{arguments[0].enclose(_Binding.ATOM)}", _Binding.PRODUCT)
        if operation == Operation.NOT:
            return _Code(f"1.0 - {arguments[0].enclose(_Binding.PRODUCT)}", _Binding.SUM)
        if operation == Operation.TO_NUMBER and last.type != UNCHECKED:
            return arguments[0]
        return _Code(self._write_function_call(call, [each.text for each in arguments]))

    def _write_function_call(self, call: Call, arguments: list[str]) -> str:
        first, add_table = arguments[0], self._source.add_table
        match call.operation:
            case operation if operation in _COMPARISONS:
                return f"compare({first}, operator.{_COMPARISONS[operation][1]}, {arguments[1]})"
            case Operation.IS_MISSING if call.arguments[0].type == NUMBER:
                return f"float(math.isnan({first}))"
            case Operation.IS_MISSING:
                return f"float({first} in [None])"  # Python warns of `is` beside a constant
            case Operation.WEIGHTED_SUM:
                pairs = map(_write_constant, zip(*call.constants, strict=True))
                table = add_table(self._label, "[", pairs, "]")
                return f"weighted_sum({table}, {', '.join(arguments)})"
            case Operation.WORDS:
                return f"to_words({first}, {_add_characters(self._source)})"
            case Operation.TERM_WEIGHTS:
                return f"sum_weights({first}, {self._write_weights(*call.constants)})"
            case Operation.CALENDAR_PART:
                zone, part = call.constants
                return _write_call("calendar_part", [first], [str(part), zone])
        return _write_call(_FUNCTIONS[call.operation], arguments, call.constants)

    def _write_weights(self, terms: Any, weights: Any) -> str:
        items = [f"{term!r}: {float(x)!r}" for term, x in zip(terms, weights, strict=True)]
        if len(items) <= 1:
            return f"{{{''.join(items)}}}"
        return self._source.add_table(self._label, "{", items, "}")

    def _compile_case(self, case: Case) -> str:
        """As a function, since a chain of hundreds of branches is too deep for Python's parser."""
        before, lines = len(self._mentioned), []
        for condition, value in case.branches:
            lines += [f"if {self._test(condition)}:", f"{INDENT}return {self._compile(value).text}"]
        lines.append(f"return {self._compile(case.otherwise).text}")
        arguments = list(dict.fromkeys(self._mentioned[before:]))
        name = self._source.add_function(f"compute {self._label}", arguments, lines)
        return f"{name}({', '.join(arguments)})"

    def _test(self, condition: Expression) -> str:
        """Whether it holds, which neither a missing condition nor a comparison with NaN does."""
        match condition:
            case Call(operation, (left, right)) if operation in _COMPARISONS:
                symbol = _COMPARISONS[operation][0]
                return f"{self._compile(left).text} {symbol} {self._compile(right).text}"
        return f"{self._compile(condition).text} == 1"

    def _compile_lookup(self, lookup: Lookup) -> str:
        keys = [self._compile(each).text for each in lookup.keys]
        levels = zip(*lookup.levels, strict=True) if len(keys) > 1 else lookup.levels[0]
        items = (f"{level!r}: {float(x)!r}" for level, x in zip(levels, lookup.values, strict=True))
        table = self._source.add_table(self._label, "{", items, "}")
        key = f"({', '.join(keys)})" if len(keys) > 1 else keys[0]
        return f"{table}.get({key}, {float(lookup.default)!r})"


def _write_call(function: str, arguments: list[str], constants: Iterable[Any]) -> str:
    """A last constant of None is the function's default."""
    given = [repr(each) for each in constants if each is not None]
    return f"{function}({', '.join([*arguments, *given])})"


def _write_constant(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_write_constant, value))})"
    return "math.nan" if value is None else repr(value if isinstance(value, str) else float(value))


def _add_characters(source: Source) -> str:
    """The table of `words`, as the characters that change, what they become, and those that go."""
    table = words.get_table()
    changed = "".join(old for old, new in table.items() if new)
    deleted = "".join(old for old, new in table.items() if not new)

    def wrap(text: str) -> str:
        starts = range(0, len(text), _CHARACTERS_IN_A_LINE)
        return f"\n{INDENT}".join(repr(text[at : at + _CHARACTERS_IN_A_LINE]) for at in starts)

    texts = map(wrap, (changed, "".join(table.values()), deleted))
    return source.add_table("characters", "str.maketrans(", texts, ")")
