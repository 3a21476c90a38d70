"""A user's formula, in SQL syntax, as a feature. It is parsed, and never run as text."""

import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from featsift.errors import FeatsiftError
from featsift.features.expression import NUMBER, UNCHECKED
from featsift.features.feature import Feature
from featsift.features.kinds import KINDS
from featsift.messages.text import printable, width

MAX_LENGTH = 5000
_CONTEXT = 60  # the characters shown on each side of a fault


def parse_formula(
    name: str, text: str, types: Mapping[str, str], zones: Mapping[str, str] = MappingProxyType({})
) -> Feature:
    """The feature of kind "formula" that the text describes.

    `types` has the type of each column that may be used, and `zones` each zoned one's time zone.

    >>> parse_formula("area", "Width * depth", {"width": "float", "depth": "integer"}).describe()
    'the formula `width` * `depth`'
    """
    from featsift.features.formula_parser import SHORTEN, FormulaFault, Reader, parse_syntax

    if not isinstance(text, str) or not text.strip():
        raise FeatsiftError(
            f"the formula {name!r} must be text such as 'width * depth', not {text!r:.60}."
        )
    reader = Reader(types, zones)
    try:
        if len(text) > MAX_LENGTH:
            words = f"it is longer than {MAX_LENGTH:,} characters. {SHORTEN}"
            raise FormulaFault(words, MAX_LENGTH)
        node = reader.read(parse_syntax(text, types))
        if node.value.type not in (NUMBER, UNCHECKED):  # refuses text and dates
            reader.call("number", node)
        if not reader.inputs:
            raise FormulaFault("it uses no column, so it is the same in every row. Name a column")
    except FormulaFault as fault:
        raise _point_at(name, text, fault.position, _advise(str(fault), text, types)) from None
    inputs = tuple(column.name for column in reader.inputs)
    feature = Feature(name, "formula", inputs, {"tree": node.tree})
    try:
        KINDS["formula"].check(len(inputs), feature.parameters)
        feature.build(types)
    except ValueError as error:
        raise _point_at(name, text, 0, f"{error}. Simplify it.") from None
    return feature


def _advise(words: str, text: str, columns: Iterable[str]) -> str:
    """The fault as a sentence. A name that needs quotes and lacks them is its likely cause."""
    words += "" if words.endswith((".", "?")) else "."
    bare = re.sub(r'"[^"]*"', "", text).casefold()
    for name in sorted(columns, key=len, reverse=True):
        folded = name.casefold()
        if not name.strip() or (name.isidentifier() and folded not in ("case", "when", "not")):
            continue
        if folded in bare and re.search(rf"(?<!\w){re.escape(folded)}(?!\w)", bare):
            quoted = name.replace('"', '""')
            return f'{words} To name the column, put it in double quotes: "{quoted}".'
    return words


def _point_at(name: str, text: str, position: int, words: str) -> FeatsiftError:
    line = re.sub(r"\s", " ", text)
    before = "…" * (position > _CONTEXT) + printable(line[max(position - _CONTEXT, 0) : position])
    after = printable(line[position : position + _CONTEXT]) + "…" * (
        len(line) > position + _CONTEXT
    )
    return FeatsiftError(
        f"in the formula {name!r}, {words}\n  {before}{after}\n  {' ' * width(before)}^"
    )
