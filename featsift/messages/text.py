"""Names, counts and stages as a person reads them."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Protocol

_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"  # spaces and joiners of everyday writing
_STAGES = {
    "input": "input check",
    "screen": "sparse screening",
    "other_rows": "other rows",
    "base": "base ranking",
    "pairs": "feature generation",
    "correlation": "correlation pruning",
    "cluster": "clustering",
    "rfecv": "elimination",
    "shapes": "shape search",
    "limit": "size limit",
    "previous": "comparison with previous",
}


class Names(Protocol):
    """Any collection of names but a `str`, which a type checker takes for a `Sequence[str]`."""

    def __iter__(self) -> Iterator[str]: ...

    def __contains__(self, name: object, /) -> bool: ...  # that of `str` takes no `object`


def stage_name(stage: str) -> str:
    return _STAGES.get(stage, stage.replace("_", " "))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(parts: Sequence[str], conjunction: str = "and") -> str:
    *others, last = parts
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def quoted(names: Names, most: int = 3) -> str:
    """The first few features in backticks, and a count of the rest."""
    shown = [f"`{name}`" for name in names]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return joined(shown)


def printable(text: str) -> str:
    """Control characters in a name would otherwise drive the terminal, or break an SVG."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _HARMLESS else repr(c)[1:-1] for c in text)


def width(text: str) -> int:
    """The room that the text takes, in Latin letters."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def shortened(name: str, most: int) -> str:
    """The name, less its middle if it is wider than `most`: long names often differ at the end."""
    name = printable(name)
    if width(name) <= most:
        return name
    tail = (most - 3) // 2
    start, end = _start(name, most - 3 - tail), _start(name[::-1], tail)[::-1]
    return start.rstrip("… ") + _gap(name[len(start) : len(name) - len(end)]) + end.lstrip("… ")


def _gap(hidden: str) -> str:
    """An operator still shows, or a pair feature would pass for a column."""
    return next((f"…{symbol}…" for symbol in "/*+-" if symbol in hidden), "…")


def _start(text: str, most: int) -> str:
    return text[: sum(total <= most for total in itertools.accumulate(map(width, text[:most])))]


def find_sign(metric: str) -> int:
    """-1 for an error, which scikit-learn negates so that higher is better; else 1."""
    return -1 if metric.startswith("neg_") else 1
