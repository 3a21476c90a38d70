"""Long names, shortened for a drawing so that they can still be told apart."""

import itertools
import re
from collections.abc import Mapping, Sequence

from featsift.messages.text import _gap, shortened, width

_PART_OF_A_WORD = re.compile(r"[^\W_]{1,8}\Z")
_OPERATOR_GAP = re.compile("…[-/*+]…")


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
