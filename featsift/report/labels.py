"""Long names, shortened and wrapped for a drawing so that they can still be told apart."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from featsift.messages.text import printable, shortened, width

_SHORTEST_OPERAND = 6
_OPERATORS = "/*+-"
_PART_OF_A_WORD = re.compile(r"[^\W_]{1,8}\Z")
_UNCLOSED = re.compile(r"(?<=.)[(\[][^)\]]*\Z")
_OPERATOR_GAP = re.compile("…[-/*+]…")


def shortened_apart(names: Sequence[str], most: int, columns: Collection[str] = ()) -> list[str]:
    """Each name in at most `most` letters, so that different names still read differently.

    A formula keeps its operators, and each of its operands is shortened. Those are the `columns`
    in its name, or else whatever lies between operators. Any other name loses its middle. Names
    that would still read alike are numbered.
    """
    known = {column for column in columns if width(column) > _SHORTEST_OPERAND}
    formulas = {
        name: parts
        for name in names
        if width(name) > most and len(parts := _split(name, known)) > 1
    }
    operands = {*known, *itertools.chain(*formulas.values())}
    labels = _shorten_each(names, most, shortened)
    by_room: dict[int, dict[str, str]] = {}
    for name, parts in formulas.items():
        if room := _find_room(parts, most):
            if room not in by_room:
                by_room[room] = _shorten_each(operands, room, _cut_end)
            labels[name] = "".join(by_room[room][part] for part in parts)
    for number, name in enumerate(itertools.chain(*_find_alike(labels)), 1):
        ending = f" #{number}"
        labels[name] = shortened(labels[name], most - len(ending)) + ending
    return [labels[name] for name in names]


def wrapped(label: str, most: int) -> str:
    """On two lines if it is wider than `most`: broken at an operator, or else between words."""
    if width(label) <= most:
        return label

    def demerit(at: int) -> tuple[int, bool, bool, int, int]:
        longer = max(width(label[:at].rstrip()), width(label[at:]))
        is_in_word = label[at - 1] not in " _.,)…" and label[at] != "("
        open_brackets = label.count("(", 0, at) - label.count(")", 0, at)
        return max(longer, most), label[at] not in _OPERATORS, is_in_word, open_brackets, longer

    at = min(range(1, len(label)), key=demerit)
    return f"{label[:at].rstrip()}\n{label[at:].lstrip()}"


def _split(name: str, columns: Collection[str]) -> list[str]:
    """The name's operands, and what lies between them."""
    if name in columns:
        return [name]
    inside = sorted((each for each in columns if each in name), key=lambda each: (-len(each), each))
    pattern = "|".join(map(re.escape, [*inside, *_OPERATORS]))
    return [part for part in re.split(f"({pattern})", name) if part]


def _find_room(parts: Sequence[str], most: int) -> int | None:
    """The most letters that each part may have; None if there are too many parts."""
    widths = [width(printable(part)) for part in parts]
    rooms = range(most, _SHORTEST_OPERAND - 1, -1)
    return next((room for room in rooms if sum(min(w, room) for w in widths) <= most), None)


def _shorten_each(
    names: Iterable[str], most: int, shorten: Callable[[str, int], str]
) -> dict[str, str]:
    """Names that would read alike lose the start and the end that they share instead."""
    labels = {name: shorten(name, most) for name in names}
    blurred = {name: _OPERATOR_GAP.sub("…", label) for name, label in labels.items()}
    for group in _find_alike(blurred):
        labels |= {name: shortened(core, most) for name, core in _find_cores(group).items()}
    return labels


def _cut_end(name: str, most: int) -> str:
    """The name's first words, less any bracket that they leave open."""
    name = printable(name)
    if width(name) <= most:
        return name
    start = name[: sum(total < most for total in itertools.accumulate(map(width, name)))]
    if name[len(start)].isalnum():
        start = _PART_OF_A_WORD.sub("", start) or start
    return _UNCLOSED.sub("", start).rstrip(" _") + "…"


def _find_alike(labels: dict[str, str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name, label in labels.items():
        groups.setdefault(label, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _find_cores(names: list[str]) -> dict[str, str]:
    """Each name without the start and the end that all of them share."""

    def shared(texts: list[str]) -> str:
        columns = zip(*texts, strict=False)
        alike = itertools.takewhile(lambda letters: len(set(letters)) == 1, columns)
        return _PART_OF_A_WORD.sub("", "".join(letters[0] for letters in alike))

    cores = {name: name for name in names}
    for part in (shared(names), shared([name[::-1] for name in names])[::-1]):
        if width(part) > 3:
            cores = {name: core.replace(part, "…") for name, core in cores.items()}
    return cores
