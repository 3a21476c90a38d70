"""The parser of formulas. Importing this module imports sqlglot.

sqlglot reads the syntax. `Reader` builds the `Expression` from that, which checks the types, and
notes each call that it made: that record is what a selection saves.
"""

import datetime as dt
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.features.expression import Column, ExpressionError, Literal
from featsift.features.kinds.formula import MAX_DEPTH, build_leaf
from featsift.features.kinds.functions import FUNCTIONS, Moment, Value, WrongType
from featsift.features.kinds.times import PARTS

MAX_PARENTHESES = 20
SHORTEN = "Add a part of it to the table as a column"  # a formula cannot name another
_FUNCTION_PREFIX = "formula_"  # so that sqlglot leaves every function as it was typed

_DIALECT = Dialect.get_or_raise("duckdb")  # it reads ^ and ** as powers
_WORD = re.compile(r"[^\W\d]\w*")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_MARKS = {
    "--": "-- would start a comment. Remove it, or write - - with a space",
    "/*": "a formula can hold no comment. Remove it",
    ";": "a formula is one expression. Remove the semicolon and what follows it",
    "`": 'names go in double quotes, as in "unit price"',
    "[": 'names go in double quotes, as in "unit price", and lists in parentheses',
    "'": "this quote is never closed. Close it",
    '"': "this quote is never closed. Close it",
    "&": "this operator is not offered. Write AND",
    "|": "this operator is not offered. Write OR",
}
# These have a syntax of their own where a value may stand, so a column so named needs quotes.
_RESERVED = {"case", "when", "not", "null", "true", "false"}
_SPECIAL_CALLS = {"cast", "try_cast", "extract", "select", *_RESERVED}
_BEFORE_A_VALUE = {
    *("(", ",", "+", "-", "*", "/", "//", "%", "^", "**"),
    *("<", "<=", ">", ">=", "=", "==", "<>", "!="),
    *("and", "or", "not", "case", "when", "then", "else", "between", "from"),
}
_LITERAL = (TokenType.STRING, TokenType.IDENTIFIER)

_OPERATORS: dict[type, str] = {
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "remainder",
    exp.LT: "less",
    exp.LTE: "less_or_equal",
    exp.GT: "greater",
    exp.GTE: "greater_or_equal",
    exp.EQ: "equal",
    exp.NEQ: "not_equal",
    exp.And: "and",
    exp.Or: "or",
}
_ON_DATES = {
    "subtract",
    "less",
    "less_or_equal",
    "greater",
    "greater_or_equal",
    "equal",
    "not_equal",
}
# The functions by the names that a user may type.
_NAMES = {
    **{name: name for name in ("ln", "log", "log10", "exp", "sqrt", "abs", "sign", "sin", "cos")},
    **{name: name for name in ("power", "floor", "ceil", "round")},
    **{name: name for name in ("least", "greatest", "coalesce", "nullif", *PARTS)},
    **dict.fromkeys(("if", "iif", "iff"), "case"),
    **dict.fromkeys(("dayofyear", "doy"), "day_of_year"),
    "dayofmonth": "day",
    "isodow": "weekday",
    "pow": "power",
    "mod": "remainder",
    "ceiling": "ceil",
    "ifnull": "coalesce",
}
_SHORTHANDS = ("log2", "log1p", "pi", "trunc", "dow", "dayofweek", "date_part")
_AGGREGATES = {
    *("sum", "avg", "mean", "median", "count", "min", "max", "std", "stddev", "var", "variance"),
    *("lag", "lead", "rank", "row_number"),
}
_ONE_ROW = "a formula reads one row, so it can hold no aggregate or window"
_DATE_ADVICE = "Subtract another date for the days between, or take a part, as in month(t)"
_TYPE_ADVICE = {
    "text": "Text can be compared, as in town = 'Oslo'",
    "date": _DATE_ADVICE,
    "datetime": _DATE_ADVICE,
    "time": "Take a part, as in hour(t)",
    "duration": "Make it a number in the table first",
}
_WANTED_ADVICE = {
    "a condition": "Compare it, as in x > 0",
    "text": "Put text in single quotes",
    "a date or time": "Write a fixed date as DATE '2024-01-31'",
}


class FormulaFault(FeatsiftError):
    """What is wrong with a formula and how to mend it, at a position in its text."""

    def __init__(self, words: str, position: int = 0) -> None:
        super().__init__(words)
        self.position = position


def parse_syntax(text: str, columns: Collection[str]) -> exp.Expression:
    """The syntax tree, in which each function call is `Anonymous`."""
    bare = _QUOTED.sub(lambda quoted: " " * len(quoted[0]), text)
    if found := [(bare.index(mark), words) for mark, words in _MARKS.items() if mark in bare]:
        position, words = min(found)
        raise FormulaFault(words, position)
    _check_parentheses(bare)
    try:
        tokens = _DIALECT.tokenize(text)
        _mark_names(tokens, {name.casefold() for name in columns})
        trees = _DIALECT.parser().parse_into(exp.Condition, tokens, text)
    except (ParseError, TokenError) as error:
        raise _explain(error, text) from None
    tree = trees[0] if len(trees) == 1 else None
    if not isinstance(tree, exp.Expression):
        raise FormulaFault("this is no expression. Write one such as width * depth")
    return tree


def _check_parentheses(bare: str) -> None:
    opened = []
    for position, character in enumerate(bare):
        if character == "(":
            opened.append(position)
            if len(opened) > MAX_PARENTHESES:
                words = f"parentheses may nest {MAX_PARENTHESES} deep at most. Simplify it"
                raise FormulaFault(words, position)
        elif character == ")":
            if not opened:
                raise FormulaFault("this parenthesis was never opened. Remove it", position)
            opened.pop()
    if opened:
        raise FormulaFault("this parenthesis is never closed. Close it", opened[-1])


def _mark_names(tokens: Sequence[Token], columns: Collection[str]) -> None:
    """Where a value may stand, make a word a function or a column, even if SQL reserves it."""
    value_is_next = True
    for position, token in enumerate(tokens):
        word = token.text.casefold()
        following = tokens[position + 1].token_type if position + 1 < len(tokens) else None
        is_part = position >= 2 and tokens[position - 2].text.casefold() == "extract"
        if word == "select" and token.token_type not in _LITERAL and word not in columns:
            raise FormulaFault("a formula reads one row, and can hold no query", token.start)
        if token.token_type not in _LITERAL and value_is_next and _WORD.fullmatch(word):
            if following == TokenType.L_PAREN:
                if word not in _SPECIAL_CALLS and word not in ("in", "between"):
                    token.token_type = TokenType.VAR
                    token.text = _FUNCTION_PREFIX + word
            elif is_part and following == TokenType.FROM:
                token.token_type = TokenType.VAR
            elif word in columns and word not in _RESERVED and following != TokenType.STRING:
                token.token_type = TokenType.IDENTIFIER
        value_is_next = token.token_type not in _LITERAL and word in _BEFORE_A_VALUE


def _explain(error: ParseError | TokenError, text: str) -> FormulaFault:
    if isinstance(error.__cause__, RecursionError):
        return FormulaFault(f"it is nested too deeply. {SHORTEN}")
    if not isinstance(error, ParseError) or not error.errors:
        return FormulaFault("it cannot be read as SQL. Write it as in width * depth")
    place = error.errors[0]
    found = place.get("highlight") or ""
    line_start = sum(map(len, text.split("\n")[: place["line"] - 1])) + place["line"] - 1
    position = max(line_start + place["col"] - len(found), 0)
    if "Expected END" in place["description"]:
        return FormulaFault("a CASE lacks its END. Write CASE WHEN a THEN b ELSE c END", position)
    if "Required keyword" in place["description"]:
        return FormulaFault("a value is missing here. Add a column or a number", position)
    words = f"{found!r} is not expected here. Check for a missing operator or comma"
    return FormulaFault(words, position)


class Node(NamedTuple):
    """A part of the formula, as it is saved and as it is computed, and where its text starts."""

    tree: dict[str, Any]
    value: Value
    position: int


class Reader:
    """Reads one formula, and collects its `inputs` in order of first use."""

    def __init__(self, types: Mapping[str, str], zones: Mapping[str, str]) -> None:
        self.inputs: list[Column] = []
        self._types = types
        self._zones = zones
        self._position = 0  # of the last name or literal, for nodes that sqlglot does not place

    def read(self, syntax: exp.Expression) -> Node:
        """The node for a piece of syntax. Raises FormulaFault."""
        position = self._position = self._locate(syntax)
        if syntax.depth > MAX_DEPTH:
            raise FormulaFault(f"it is more than {MAX_DEPTH} operations deep. {SHORTEN}", position)
        if name := _OPERATORS.get(type(syntax)):
            return self.call(name, self.read(syntax.this), self.read(syntax.expression))
        match syntax:
            case exp.Paren():
                return self.read(syntax.this)
            case exp.Column():
                return self._read_column(".".join(part.name for part in syntax.parts))
            case exp.Literal(is_string=True):
                return self._leaf(text=syntax.this)
            case exp.Literal():
                return self._read_number(syntax.this)
            case exp.Boolean():
                return self._leaf(number=int(syntax.this))
            case exp.Null():
                return self._leaf(number=None)
            case exp.Neg():
                return self._negate(self.read(syntax.this))
            case exp.Not():
                return self.call("not", self.read(syntax.this))
            case exp.Pow():
                return self._read_power(syntax.this, syntax.expression)
            case exp.Is(expression=exp.Null()):
                return self.call("is_null", self.read(syntax.this))
            case exp.Is(expression=exp.Boolean()):
                known = self.call("equal", self.read(syntax.this), self.read(syntax.expression))
                return self._is_one(self.call("coalesce", known, self._leaf(number=0)))
            case exp.Between() if not syntax.args.get("symmetric"):
                value = self.read(syntax.this)
                low = self.call("greater_or_equal", value, self.read(syntax.args["low"]))
                high = self.call("less_or_equal", value, self.read(syntax.args["high"]))
                return self.call("and", low, high)
            case exp.In() if syntax.expressions:
                return self.call("in", *map(self.read, [syntax.this, *syntax.expressions]))
            case exp.Case():
                return self._read_case(syntax)
            case exp.Cast():
                return self._read_cast(self.read(syntax.this), syntax.to)
            case exp.Extract():
                return self._read_part(syntax.name, self.read(syntax.expression))
            case exp.DayOfWeek():  # what sqlglot makes of EXTRACT(DOW FROM t)
                return self._read_part("dow", self.read(syntax.this))
            case exp.Anonymous():
                return self._read_function(syntax)
            case exp.Window() | exp.Filter():
                raise FormulaFault(f"{_ONE_ROW}. Add it to the table as a column", position)
            case exp.IntDiv():
                raise FormulaFault("// is not offered. Write FLOOR(a / b)", position)
        words = f"{syntax.key.upper()} is not offered in formulas. Add it to the table as a column"
        raise FormulaFault(words, position)

    def call(self, name: str, *arguments: Node) -> Node:
        """The node that applies one of `FUNCTIONS`."""
        if name in _ON_DATES and any(isinstance(each.value, Moment) for each in arguments):
            arguments = tuple(map(self._read_if_date, arguments))
        position = arguments[0].position
        try:
            value = FUNCTIONS[name].build(*(each.value for each in arguments))
        except WrongType as error:
            culprit = next((each for each in arguments if each.value is error.value), arguments[0])
            raise FormulaFault(f"{error}. {self._advise(error)}", culprit.position) from None
        except ExpressionError as error:
            raise FormulaFault(str(error), arguments[-1].position) from None
        return Node({"call": name, "arguments": [each.tree for each in arguments]}, value, position)

    def _advise(self, error: WrongType) -> str:
        if isinstance(error.value, Literal) and error.value.value in self._types:
            return f'For the column, use double quotes: "{error.value.value}"'
        general = _TYPE_ADVICE.get(error.value.type, "Use another column")
        return _WANTED_ADVICE.get(error.wanted, general)

    def _locate(self, syntax: exp.Expression) -> int:
        starts = (node.meta.get("start") for node in syntax.dfs())
        return next((start for start in starts if start is not None), self._position)

    def _leaf(self, **tree: Any) -> Node:
        return Node(tree, build_leaf(tree, self.inputs), self._position)

    def _read_column(self, typed: str) -> Node:
        fits = [name for name in self._types if name.casefold() == typed.casefold()]
        if typed not in fits and len(fits) > 1:
            words = f"{typed!r} could be any of {listed(fits)}. Type it in its own letter case"
            raise FormulaFault(words, self._position)
        if not fits:
            advice = did_you_mean(typed, self._types) or (
                f" Text goes in single quotes, and the columns are {listed(self._types)}."
            )
            raise FormulaFault(f"no usable column is named {typed!r}.{advice}", self._position)
        name = typed if typed in fits else fits[0]
        column = Column(name, self._types[name])
        if column not in self.inputs:
            self.inputs.append(column)
        zone = {"zone": self._zones[name]} if self._zones.get(name) else {}
        return self._leaf(input=self.inputs.index(column), **zone)

    def _read_number(self, text: str) -> Node:
        if not re.fullmatch(r"[\d_]*\.?[\d_]*(e[-+]?\d+)?", text, re.IGNORECASE):
            raise FormulaFault(f"{text!r} is no number. Write one such as 2.5e3", self._position)
        if not math.isfinite(number := float(text.replace("_", ""))):
            raise FormulaFault("this number is too large. Stay below 1e308", self._position)
        return self._leaf(number=number)

    def _read_if_date(self, node: Node) -> Node:
        """Text that meets a date is a date."""
        if "text" not in node.tree:
            return node
        self._position = node.position
        try:
            if not dt.datetime.fromisoformat(node.tree["text"]).tzinfo:
                return self._leaf(date=node.tree["text"])
        except ValueError:
            pass
        words = "this is no date. Write '2024-01-31' or '2024-01-31 18:30', with no offset"
        raise FormulaFault(words, node.position)

    def _negate(self, node: Node) -> Node:
        if node.tree.get("number") is not None:
            return self._leaf(number=-node.tree["number"])
        return self.call("negate", node)

    def _is_one(self, node: Node) -> Node:
        return self.call("equal", node, self._leaf(number=1))

    def _read_power(self, base: exp.Expression, exponent: exp.Expression) -> Node:
        if isinstance(base, exp.Neg):  # SQL would square the sign of -a^2
            return self._negate(self._read_power(base.this, exponent))
        if isinstance(base, exp.Pow):
            words = "a^b^c can be read in two ways. Write (a^b)^c or a^(b^c)"
            raise FormulaFault(words, self._locate(exponent))
        return self.call("power", self.read(base), self.read(exponent))

    def _read_case(self, syntax: exp.Case) -> Node:
        subject = self.read(syntax.this) if syntax.this else None
        parts = []
        for branch in syntax.args["ifs"]:
            test = self.read(branch.this)
            parts.append(self.call("equal", subject, test) if subject else test)
            parts.append(self.read(branch.args["true"]))
        if otherwise := syntax.args.get("default"):
            parts.append(self.read(otherwise))
        return self.call("case", *parts)

    def _read_cast(self, node: Node, to: exp.DataType) -> Node:
        if to.is_type(*exp.DataType.TEMPORAL_TYPES) and "text" in node.tree:
            return self._read_if_date(node)
        if to.is_type(*exp.DataType.INTEGER_TYPES):
            return self.call("round", node)
        if not to.is_type(*exp.DataType.REAL_TYPES):
            words = "CAST can give only a number. Cast to DOUBLE or INTEGER, or leave it out"
            raise FormulaFault(words, node.position)
        return self.call("number", node)

    def _read_part(self, typed: str, moment: Node) -> Node:
        part = typed.casefold()
        if part in ("dow", "dayofweek"):  # Sunday is 0, as in PostgreSQL and DuckDB
            return self.call("remainder", self.call("weekday", moment), self._leaf(number=7))
        if _NAMES.get(part) not in PARTS:
            words = f"{typed!r} is no part of a date. Use one of {', '.join(PARTS)}"
            raise FormulaFault(words, moment.position)
        return self.call(_NAMES[part], moment)

    def _read_function(self, syntax: exp.Anonymous) -> Node:
        position = self._position
        typed = syntax.name.removeprefix(_FUNCTION_PREFIX).casefold()
        if typed in _AGGREGATES:
            advice = "Add it to the table as a column"
            if typed in ("min", "max"):
                advice = "Within a row, use LEAST or GREATEST"
            raise FormulaFault(f"{_ONE_ROW}. {advice}", position)
        if typed not in _NAMES and typed not in _SHORTHANDS:
            known = [name.upper() for name in (*_NAMES, *_SHORTHANDS)]
            advice = did_you_mean(typed, known) or f" There are {', '.join(sorted(known))}."
            if "diff" in typed:
                advice = " For the days between two dates, subtract them."
            raise FormulaFault(f"there is no function {typed.upper()}.{advice}", position)
        arguments = [self.read(argument) for argument in syntax.expressions]
        self._position = position
        if node := self._read_shorthand(typed, arguments):
            return node._replace(position=position)
        if typed in _SHORTHANDS or not FUNCTIONS[_NAMES[typed]].takes(len(arguments)):
            words = f"{typed.upper()} takes {_count_arguments(typed)}, not {len(arguments)}"
            raise FormulaFault(words, position)
        return self.call(_NAMES[typed], *arguments)._replace(position=position)

    def _read_shorthand(self, typed: str, arguments: list[Node]) -> Node | None:
        match typed, arguments:
            case "log", [x]:
                return self.call("ln", x)
            case "log", [Node(tree={"number": 10}), x]:
                return self.call("log10", x)
            case "log2", [x]:
                return self.call("log", self._leaf(number=2), x)
            case "log1p", [x]:
                return self.call("ln", self.call("add", self._leaf(number=1), x))
            case "pi", []:
                return self._leaf(number=math.pi)
            case "trunc", [x]:
                whole = self.call("floor", self.call("abs", x))
                return self.call("multiply", self.call("sign", x), whole)
            case "dow" | "dayofweek", [moment]:
                return self._read_part(typed, moment)
            case "date_part", [Node(tree={"text": part}), moment]:
                return self._read_part(part, moment)
        return None


def _count_arguments(typed: str) -> str:
    special = {"log": "1 or 2 arguments", "pi": "no argument", "date_part": "a 'part' and a date"}
    if typed in special or typed in _SHORTHANDS:
        return special.get(typed, "1 argument")
    _, fewest, most = FUNCTIONS[_NAMES[typed]]
    count = str(fewest) if most == fewest else f"{fewest} or {most or 'more'}"
    return f"{count} argument{'s' * (count != '1')}"
