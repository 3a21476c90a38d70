"""Long names, shortened and wrapped for a drawing so that they can still be told apart."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from featsift.messages.text import printable, shortened, width

Words = tuple[str, ...]

_OPERATORS = "/*+-"
_SHORT_OPERAND = 16  # letters, up to which it stays whole, as `last 30 times` does
_LINE_FILL = 0.9  # the rest of a line is the room to choose a break in
_JOINT = r"[/*+\-(),=]| where | by "  # between the operands of a generated name
_ASIDE = r"(?:(?<=\w) +|(?<=\)))\([^()]*\)"  # as in `weight (kg/m)`, whose marks are no joints
# Each word has the gap before it. An aside in brackets is one word, and a long word is several.
_WORD = re.compile(
    r"[\W_]*?(?:[(\[][^()\[\]]{0,28}[)\]]"
    r"|[\u2e80-\uffef]{1,2}"
    r"|[^\W_](?:'|(?<![a-z])[A-Z]|[^\W_A-Z\u2e80-\uffef]){0,15})"
    r"|[\W_]+"
)


def shortened_apart(names: Sequence[str], usual: int, columns: Collection[str] = ()) -> list[str]:
    """Each name in the `usual` number of letters, or in up to half as many again if it needs them.

    A formula keeps its operators and brackets, and its longest operand gives up words first. The
    operands are the `columns` in its name, or else whatever lies between operators. Each keeps its
    first word and those that tell it from another operand or column, and then the words nearest to
    these. Names that would still read alike are numbered.
    """
    labels = {name: printable(name) for name in names}
    if all(width(label) <= usual for label in labels.values()):
        return [labels[name] for name in names]
    whole = [printable(name) for name in columns]
    with_joints = [name for name in whole if re.search(_JOINT, name)]
    parts = {name: _split(label, with_joints) for name, label in labels.items()}
    operands = {*whole, *(operand for each in parts.values() for operand in each[::2])}
    forks = _find_forks(map(_list_words, operands))
    most = usual + usual // 2
    labels = {name: shortened(_fit(parts[name], usual, forks), most) for name in labels}
    counts = Counter(labels.values())
    for number, name in enumerate([name for name in labels if counts[labels[name]] > 1], 1):
        ending = f" #{number}"
        labels[name] = shortened(labels[name], most - len(ending)) + ending
    return [labels[name] for name in names]


def wrapped(label: str, most: int) -> str:
    """On lines of `most` letters: broken at an operator, or else between words."""
    if width(label) <= most:
        return label
    further_lines = math.ceil(width(label) / (_LINE_FILL * most)) - 1

    def demerit(at: int) -> tuple[int, ...]:
        rest = width(label[at:])
        if further_lines > 1:
            rest = math.ceil(rest / (_LINE_FILL * further_lines))
        longer = max(width(label[:at].rstrip()), rest)
        is_in_word = label[at - 1] not in " _.,)…" and label[at] != "("
        open_brackets = label.count("(", 0, at) - label.count(")", 0, at)
        is_no_operator, wraps_again = label[at] not in _OPERATORS, width(label[at:]) > most
        return max(longer, most), is_no_operator, is_in_word, wraps_again, open_brackets, longer

    at = min(range(1, len(label)), key=demerit)
    return f"{label[:at].rstrip()}\n{wrapped(label[at:].lstrip(), most)}"


def _split(name: str, columns: Collection[str]) -> list[str]:
    """The name's operands, with the joint between each two. No column is split."""
    inside = sorted((each for each in columns if each in name), key=lambda each: (-len(each), each))
    parts, start = [], 0
    pattern = "|".join([*map(re.escape, inside), _ASIDE, f"( ?(?:{_JOINT}) ?)"])
    for found in re.finditer(pattern, name):
        if found[1]:
            parts += [name[start : found.start()], found[1]]
            start = found.end()
    return [*parts, name[start:]]


def _list_words(operand: str) -> Words:
    return tuple(_WORD.findall(operand))


def _find_forks(operands: Iterable[Words]) -> set[Words]:
    """The beginnings after which some operands go on in different ways."""
    next_words = defaultdict(set)
    for words in operands:
        for at in range(len(words) + 1):
            next_words[words[:at]].add(words[at : at + 1])
    return {start for start, ways in next_words.items() if len(ways) > 1}


def _fit(parts: Sequence[str], most: int, forks: Collection[Words]) -> str:
    """The name with as many words as fit, or else with the fewest that it can have."""
    shown = {operand: operand for operand in parts[::2]}
    shorter = {
        operand: _drop_words(_list_words(operand), forks, keeps_end=len(parts) == 1)
        for operand in shown
        if width(operand) > _SHORT_OPERAND
    }

    def join() -> str:
        return "".join(part if at % 2 else shown[part] for at, part in enumerate(parts))

    while shorter and width(join()) > most:
        longest = max(shorter, key=lambda operand: width(shown[operand]))
        if (label := next(shorter[longest], None)) is None:
            del shorter[longest]
        else:
            shown[longest] = label
    return join()


def _drop_words(words: Words, forks: Collection[Words], *, keeps_end: bool) -> Iterator[str]:
    """The operand with one word less each time. The farthest from any needed word goes first."""
    needed = {0, *(at for at in range(len(words)) if words[:at] in forks)}
    anchors = needed | {len(words) - 1} if keeps_end else needed
    order = sorted(range(len(words)), key=lambda at: (min(abs(at - a) for a in anchors), at))
    left = list(words)
    for at in reversed(order):
        if at not in needed:
            left[at] = "…"
            yield re.sub("…[… _]*", "…", "".join(left))
