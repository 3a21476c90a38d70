"""From a selection to the one at another size of its frontier."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from featsift.errors import FeatsiftError, listed
from featsift.features.feature import Feature, from_record, inputs_of
from featsift.messages import causes
from featsift.messages.frontier import AtSize, BeyondSize
from featsift.messages.linear import Shaped
from featsift.messages.text import counted
from featsift.selection.fates import Fates, Row, find_shapes
from featsift.selection.frontier import Frontier

STAGE = "frontier"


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
    names = [each.name for each in chosen]
    decisions = {}
    for row in saved["decisions"]:
        is_chosen = row["feature"] in names
        if is_chosen != row["kept"] or (is_chosen and row["code"] != "keep"):
            reason = AtSize(size) if is_chosen else BeyondSize(size)
            row = {**row, "kept": is_chosen, "stage": STAGE, "code": reason.code}
            row |= {"related": None, "reason": str(reason)}
        decisions[row["feature"]] = row
    shapes = find_shapes(chosen)
    for name, row in decisions.items():
        if not row["kept"] and (name in shapes or row["code"] == Shaped.code):
            use = Shaped(shapes[name]) if name in shapes else BeyondSize(size)
            decisions[name] = row | {"code": use.code, "related": use.related, "reason": str(use)}
    decisions = _restate_dropped(saved, decisions, chosen)
    return {
        **saved,
        "features": [vars(each) for each in chosen],
        "inputs": {name: frontier.types[name] for name in inputs_of(chosen)},
        "decisions": [decisions[name] for name in dict.fromkeys([*names, *decisions])],
        "frontier": frontier.to_document(chosen),
    }


def _restate_dropped(
    saved: Mapping[str, Any], decisions: Mapping[str, Row], chosen: Sequence[Feature]
) -> dict[str, Any]:
    """The decisions, with a new reason wherever the saved one may not hold at this size.

    A saved sentence cannot be taken apart, so the new one starts from its code, without figures.
    """
    candidates = list(map(from_record, saved["candidates"]))
    earlier = {row["feature"]: row for row in saved["decisions"]}
    before = Fates(earlier, map(from_record, saved["features"]), candidates)
    after = Fates(decisions, chosen, candidates)

    def restate(name: str, row: Row) -> str | None:
        """The reason before it is completed; None if the saved one stands as it is."""
        code, partners = row["code"], after.list_partners(name)
        was_used, is_used = bool(before.get_users(name)), bool(after.get_users(name))
        if code == BeyondSize.code:
            return causes.name_partners(code, str(BeyondSize(len(chosen))), partners)
        if code == Shaped.code or (is_used and not was_used and not partners):
            return row["reason"]
        if was_used or is_used or not (before.are_kept(partners) and after.are_kept(partners)):
            return causes.name_partners(code, causes.describe_code(code), partners)
        return None

    restated = {
        name: {**row, "reason": reason}
        for name, row in decisions.items()
        if not row["kept"] and (reason := restate(name, row)) is not None
    }
    fates = Fates({**decisions, **restated}, chosen, candidates)
    completed = {
        name: row | {"reason": fates.complete_reason(name)} for name, row in restated.items()
    }
    return {**decisions, **completed}
