"""Names, counts and stages as a person reads them."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence

_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"  # spaces and joiners of everyday writing
_PART_OF_A_WORD = re.compile(r"[^\W_]{1,8}\Z")
_OPERATOR_GAP = re.compile("…[-/*+]…")
_STAGES = {
    "input": "input check",
    "base": "base ranking",
    "pairs": "pair features",
    "correlation": "correlation pruning",
    "cluster": "clustering",
    "rfecv": "elimination",
    "shapes": "shape search",
    "limit": "size limit",
    "previous": "comparison with previous",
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
    tail = (most - 3) // 2
    start, end = _start(name, most - 3 - tail), _start(name[::-1], tail)[::-1]
    return start.rstrip("… ") + _gap(name[len(start) : len(name) - len(end)]) + end.lstrip("… ")


def shortened_apart(names: Sequence[str], most: int) -> list[str]:
    """Each name shortened, so that different names still read differently.

    Those that would read alike lose the start and end that they share. If need be, they are
    numbered.
    """
    labels = {name: shortened(name, most) for name in names}
    for group in _alike({name: _OPERATOR_GAP.sub("…", label) for name, label in labels.items()}):
        labels |= {name: shortened(core, most) for name, core in _cores(group).items()}
    for number, name in enumerate(itertools.chain(*_alike(labels)), 1):
        ending = f" #{number}"
        labels[name] = shortened(labels[name], most - len(ending)) + ending
    return [labels[name] for name in names]


def _alike(labels: Mapping[str, str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name, label in labels.items():
        groups.setdefault(label, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _cores(names: list[str]) -> dict[str, str]:
    """Without their shared start and end, which a pair feature's name holds twice."""

    def shared(texts: list[str]) -> str:
        columns = zip(*texts, strict=False)
        alike = itertools.takewhile(lambda letters: len(set(letters)) == 1, columns)
        return _PART_OF_A_WORD.sub("", "".join(letters[0] for letters in alike))

    cores = {name: name for name in names}
    for part in (shared(names), shared([name[::-1] for name in names])[::-1]):
        if width(part) > 3:
            cores = {name: core.replace(part, _gap(part)) for name, core in cores.items()}
    return cores


def _gap(hidden: str) -> str:
    """An operator still shows, or a pair feature would pass for a column."""
    return next((f"…{symbol}…" for symbol in "/*+-" if symbol in hidden), "…")


def _start(text: str, most: int) -> str:
    return text[: sum(total <= most for total in itertools.accumulate(map(width, text[:most])))]
