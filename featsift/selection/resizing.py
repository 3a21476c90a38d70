"""From a selection to the one at another size of its frontier."""

import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from featsift.errors import FeatsiftError, listed
from featsift.features.feature import from_record, inputs_of
from featsift.messages.outcomes import Shaped
from featsift.messages.reasons import BeyondSize, NamedInKeep, Reason
from featsift.messages.text import counted
from featsift.messages.verdict import Verdict
from featsift.selection.decisions import Decisions
from featsift.selection.frontier import Frontier
from featsift.selection.outcomes import mark_shaped

STAGE = "frontier"


@dataclass(frozen=True)
class AtSize(Reason):
    code = "selected"
    kept = True
    size: int

    def __str__(self) -> str:
        return f"in the best set found with {counted(self.size, 'feature')}"


def find_size(frontier: Frontier, size: Any, max_cost: Any) -> int:
    """The size that `Selection.at` is asked for, which must be on the frontier."""
    found = _find_listed(frontier, size, max_cost)
    for each in frontier.withheld:
        if each.size == found:
            raise FeatsiftError(
                f"the set of {counted(found, 'feature')} needs {listed(each.columns)}, whose "
                "values may identify people, and so were left out of the saved file. "
                f"Select again, and call at({found}) before save."
            )
    return found


def _find_listed(frontier: Frontier, size: Any, max_cost: Any) -> int:
    sizes = sorted([*frontier.sizes, *(each.size for each in frontier.withheld)])
    if (size is None) == (max_cost is None):
        raise FeatsiftError("at takes either a size or max_cost, as in at(5) or at(max_cost=20).")
    if not sizes:
        raise FeatsiftError("the frontier is empty: no feature was in the running.")
    if max_cost is not None:
        return _find_affordable(frontier, max_cost)
    if isinstance(size, bool) or not isinstance(size, numbers.Integral):
        raise FeatsiftError(f"at takes a whole number of features, not {size!r}.")
    if int(size) not in sizes:
        fix = "Pass one of those"
        if int(size) < sizes[0] and sizes[0] > 1:
            fix += f": keep names {counted(sizes[0], 'feature')}"
        raise FeatsiftError(
            f"the frontier has sizes {sizes[0]:,} to {sizes[-1]:,}, and not {size:,}. {fix}."
        )
    return int(size)


def _find_affordable(frontier: Frontier, max_cost: Any) -> int:
    if isinstance(max_cost, bool) or not isinstance(max_cost, numbers.Real):
        raise FeatsiftError(f"max_cost must be a number, not {max_cost!r}.")
    table = frontier.to_frame()
    affordable = table.filter(table["cost"] <= float(max_cost))
    if not affordable.height:
        raise FeatsiftError(
            f"the frontier's cheapest set costs {table['cost'][0]:g}, more than {max_cost:g}. "
            "Select again with that max_cost, which searches among the cheaper columns."
        )
    if affordable["score"].is_null().all():
        return affordable["size"][-1]
    return affordable.sort("score", descending=True, nulls_last=True, maintain_order=True)["size"][
        0
    ]


def resize(saved: Mapping[str, Any], frontier: Frontier, size: int) -> dict[str, Any]:
    """The document of a selection, with the frontier's set of this size as its features."""
    chosen = frontier.get_subset(size)
    names = {each.name for each in chosen}
    earlier = Decisions.from_document(saved)
    verdicts = {name: _decide_again(each, names) for name, each in earlier.verdicts.items()}
    verdicts = mark_shaped(verdicts, chosen)
    neighbours = {
        name: neighbour
        for name, neighbour in earlier.neighbours.items()
        if not verdicts[name].kept and verdicts[name].related is None
    }
    decisions = Decisions(verdicts, neighbours)
    rows, evidence = decisions.show(chosen, map(from_record, saved["candidates"]))
    return {
        **saved,
        "features": [vars(each) for each in chosen],
        "inputs": {name: frontier.types[name] for name in inputs_of(chosen)},
        "decisions": [row._asdict() for row in rows],
        "evidence": evidence,
        "frontier": frontier.to_document(chosen),
    }


def _decide_again(verdict: Verdict, chosen: Collection[str]) -> Verdict:
    """A verdict stands unless it rested on the size, or on the shapes of that size."""
    name, size = verdict.feature, len(chosen)
    if name in chosen:
        is_forced = verdict.code == NamedInKeep.code
        return verdict if is_forced else Verdict.of(name, STAGE, AtSize(size))
    if verdict.kept:
        return Verdict.of(name, STAGE, BeyondSize(size))
    if verdict.code in (BeyondSize.code, Shaped.code):
        return Verdict.of(name, verdict.stage, BeyondSize(size))
    return verdict
