"""Names, counts and stages as a person reads them."""

import itertools
import os
import unicodedata
from collections.abc import Sequence

_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"  # spaces and joiners of everyday writing
_STAGES = {
    "input": "input check",
    "base": "base ranking",
    "pairs": "pair features",
    "correlation": "correlation pruning",
    "cluster": "clustering",
    "rfecv": "elimination",
    "limit": "size limit",
}


def stage_name(stage: str) -> str:
    return _STAGES.get(stage, stage.replace("_", " "))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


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
    tail = (most - 1) // 2
    return f"{_start(name, most - 1 - tail)}…{_start(name[::-1], tail)[::-1]}"


def shortened_apart(names: Sequence[str], most: int) -> list[str]:
    """Each name shortened. Those that would then read alike show where they first differ."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for label, group in alike.items():
        differs = max(0, len(os.path.commonprefix(group)) - 3)
        for name in group:
            middle = _start(printable(name[differs:]), most - 9)
            labels[name] = f"{_start(label, 7)}…{middle}…" if len(group) > 1 else label
    return [labels[name] for name in names]


def _start(text: str, most: int) -> str:
    return text[: sum(total <= most for total in itertools.accumulate(map(width, text[:most])))]
