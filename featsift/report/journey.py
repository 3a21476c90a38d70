"""How a selection's columns and candidates went through its stages."""

from collections import Counter
from typing import NamedTuple

from featsift.features.kinds import PAIRS
from featsift.messages.text import stage_name
from featsift.selection import Selection

_AFTER_ALL = ("override", "limit")


class Step(NamedTuple):
    """How many raw columns and computed features are still in the running."""

    name: str
    raw: int
    computed: int


def stages(selection: Selection) -> list[str]:
    """The stages that gave a verdict, in the order that they ran."""
    passed = [stage for _, stage, _ in selection._passed]
    ended = selection.decisions.sort("kept", maintain_order=True)["stage"]
    found = dict.fromkeys([*passed, *ended.unique(maintain_order=True)])
    return sorted(found, key=lambda stage: (stage != "input", stage in _AFTER_ALL))


def steps(selection: Selection) -> list[Step]:
    """The counts at the start, after each stage, and wherever computed features join."""
    kinds = {feature.name: feature.kind for feature in selection._candidates}
    rows = selection.decisions.select("feature", "stage", "kept").rows()
    first_seen = {name: stage for name, stage, _ in rows if name in kinds}
    first_seen |= {name: stage for name, stage, _ in selection._passed[::-1] if name in kinds}
    ran = stages(selection)
    if "components" in ran:  # they are there before the columns that they replace have gone
        first_seen |= {name: "components" for name in first_seen if kinds[name] == "component"}
    dropped = Counter((stage, name in kinds) for name, stage, kept in rows if not kept)
    raw, computed = len(rows) - len(first_seen), 0
    result = [Step("columns", raw, computed)]
    for stage in ran:
        if joining := [kinds[name] for name, first in first_seen.items() if first == stage]:
            computed += len(joining)
            what = "pair" if set(joining) <= set(PAIRS) else "new"
            result.append(Step(f"+ {what} features", raw, computed))
        raw, computed = raw - dropped[stage, False], computed - dropped[stage, True]
        result.append(Step(stage_name(stage), raw, computed))
    return result
