"""From a selection to the one at another size of its frontier."""

import numbers
from collections.abc import Mapping
from typing import Any

from featsift.errors import FeatsiftError
from featsift.features.feature import inputs_of
from featsift.messages.frontier import AtSize, BeyondSize
from featsift.messages.text import counted
from featsift.selection.fitted_frontier import FittedFrontier
from featsift.selection.frontier import Frontier

STAGE = "frontier"


def find_size(frontier: Frontier, size: Any, max_cost: Any) -> int:
    """The size that `Selection.at` is asked for, which must be on the frontier."""
    sizes = frontier.sizes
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
    names = [each.name for each in chosen]
    decisions = {}
    for row in saved["decisions"]:
        is_chosen = row["feature"] in names
        if is_chosen != row["kept"] or (is_chosen and row["code"] != "keep"):
            reason = AtSize(size) if is_chosen else BeyondSize(size)
            row = {**row, "kept": is_chosen, "stage": STAGE, "code": reason.code}
            row |= {"related": None, "reason": str(reason)}
        decisions[row["feature"]] = row
    if isinstance(frontier, FittedFrontier):
        decisions = frontier.restate(decisions, size)
    return {
        **saved,
        "features": [vars(each) for each in chosen],
        "inputs": {name: frontier.types[name] for name in inputs_of(chosen)},
        "decisions": [decisions[name] for name in dict.fromkeys([*names, *decisions])],
        "frontier": frontier.to_document(chosen),
    }
