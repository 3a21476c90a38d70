"""The text of a formula as sqlglot's syntax tree. Importing this module imports sqlglot."""

import re
from collections.abc import Collection, Sequence

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from featsift.errors import FeatsiftError

MAX_PARENTHESES = 20
SHORTEN = "Add a part of it to the table as a column"  # a formula cannot name another
FUNCTION_PREFIX = "formula_"  # so that sqlglot leaves every function as it was typed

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
                    token.text = FUNCTION_PREFIX + word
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
