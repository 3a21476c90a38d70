"""Names, counts and stages as a person reads them."""

import itertools
import unicodedata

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
    return "".join(c if c.isprintable() or c == "\u3000" else repr(c)[1:-1] for c in text)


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


def _start(text: str, most: int) -> str:
    return text[: sum(total <= most for total in itertools.accumulate(map(width, text[:most])))]
