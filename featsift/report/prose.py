"""Sentences as HTML, with the names in them as they were typed."""

import re
from collections.abc import Collection

from markupsafe import Markup, escape

from featsift.data.dataset import CheckedData
from featsift.messages.text import printable
from featsift.selection import Selection

_MARK = re.compile("[`'\"]")


def list_marked(selection: Selection, data: CheckedData) -> frozenset[str]:
    """The names and levels that have a backtick of their own, in each way that they are quoted."""
    names = [*selection.decisions["feature"], *data.summary.columns, *map(str, data.classes)]
    names += [level for column in data.columns for level in column.levels]
    for name, table in data.summary.catalog.tables.items() if data.summary.catalog else ():
        names += [name, *table.types]
    return frozenset(
        quoted for name in names if "`" in name for quoted in (printable(f"`{name}`"), repr(name))
    )


def split_names(sentence: str, marked: Collection[str]) -> list[str]:
    """Text and names by turns. A name stands in backticks, and one of `marked` holds more."""
    sentence = printable(sentence)
    marks = [found.start() for found in _MARK.finditer(sentence)]
    parts, start, passed = [], 0, 0
    for opening in marks:
        if opening < passed:
            continue
        ends = [at + 1 for at in marks if at > opening and sentence[at] == sentence[opening]]
        known = [end for end in ends if sentence[opening:end] in marked]
        if sentence[opening] == "`" and ends:
            passed = known[-1] if known else ends[0]
            parts += [sentence[start:opening], sentence[opening + 1 : passed - 1]]
            start = passed
        elif known:
            passed = known[-1]
    return [*parts, sentence[start:]]


def join_names(parts: list[str]) -> Markup:
    """The result of `split_names` as HTML, with each name set as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else typed(part)
        for at, part in enumerate(parts)
    )


def prose(sentence: str, marked: Collection[str]) -> Markup:
    return join_names(split_names(sentence, marked))


def typed(text: str) -> Markup:
    """Escaped text, in which a browser shows every space."""
    html = escape(printable(text))
    return Markup('<span class="typed">{}</span>').format(html) if "  " in text else html


def verbatim(code: str) -> Markup:
    return escape(code).replace("\r", Markup("&#13;"))  # or HTML would make it a line feed
