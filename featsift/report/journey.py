"""How a selection's columns and candidates went through its stages."""

from collections import Counter
from typing import NamedTuple

from featsift.features.kinds import PAIRS
from featsift.messages.text import stage_name
from featsift.selection import Selection, story

_AFTER_ALL = ("override", "limit")


class Step(NamedTuple):
    """How many raw columns and computed features are still in the running."""

    name: str
    raw: int
    computed: int


def list_endings(selection: Selection) -> list[tuple[str, str, bool]]:
    """Each column and candidate, the stage that decided on it, and whether it was kept."""
    rows = selection.decisions.iter_rows(named=True)
    return [(row["feature"], story.find_last_stage(row), row["kept"]) for row in rows]


def stages(selection: Selection) -> list[str]:
    """The stages that gave a verdict, in the order that they ran."""
    passed = [stage for _, stage, _ in selection._passed]
    ended = [stage for _, stage, _ in sorted(list_endings(selection), key=lambda row: row[2])]
    found = list(dict.fromkeys([*passed, *ended]))
    if "pairs" in found and "correlation" in found:
        found.remove("pairs")
        found.insert(found.index("correlation"), "pairs")
    return sorted(found, key=lambda stage: (stage != "input", stage in _AFTER_ALL))


def steps(selection: Selection) -> list[Step]:
    """The counts at the start, and wherever features are dropped or computed ones join."""
    kinds = {feature.name: feature.kind for feature in selection._candidates}
    rows = list_endings(selection)
    first_seen = {name: stage for name, stage, _ in rows if name in kinds}
    first_seen |= {name: stage for name, stage, _ in selection._passed[::-1] if name in kinds}
    ran = stages(selection)
    if "pairs" in ran:  # those that it let through have their first verdict from pruning
        first_seen |= {name: "pairs" for name in first_seen if first_seen[name] == "correlation"}
    if "components" in ran:  # they are there before the columns that they replace have gone
        first_seen |= {name: "components" for name in first_seen if kinds[name] == "component"}
    if from_other_rows := [name for name in first_seen if kinds[name] == "aggregate"]:
        first_seen |= dict.fromkeys(from_other_rows, ran[0])  # they join the table as its columns
    dropped = Counter((stage, name in kinds) for name, stage, kept in rows if not kept)
    raw, computed = len(rows) - len(first_seen), 0
    result = [Step("columns", raw, computed)]
    for stage in ran:
        if joining := [kinds[name] for name, first in first_seen.items() if first == stage]:
            computed += len(joining)
            result.append(Step(f"+ {_name_kinds(set(joining))}", raw, computed))
        raw, computed = raw - dropped[stage, False], computed - dropped[stage, True]
        if (raw, computed) != result[-1][1:]:
            result.append(Step(stage_name(stage), raw, computed))
    return result


def _name_kinds(kinds: set[str]) -> str:
    if kinds == {"aggregate"}:
        return "from other rows"
    return "pair features" if kinds <= set(PAIRS) else "new features"
