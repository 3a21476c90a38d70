"""The frontier of a linear model, whose shapes are fitted again at each size."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from featsift.features.feature import Feature, from_record
from featsift.messages.frontier import BeyondSize
from featsift.messages.linear import Shaped
from featsift.selection.frontier import Frontier, Point


@dataclass(frozen=True)
class FittedFrontier(Frontier):
    """Its sets need not be nested. `features` has one definition of each name in any of them."""

    sets: tuple[tuple[Feature, ...], ...] = ()  # the smallest first

    @classmethod
    def of(
        cls,
        sets: Sequence[Sequence[Feature]],
        chosen: Sequence[Feature],
        types: Mapping[str, str],
        costs: Mapping[str, float],
        metric: str,
        points: Sequence[Point],
    ) -> "FittedFrontier":
        named = {each.name: each for subset in (*sets, chosen) for each in subset}
        frozen = tuple(map(tuple, sets))
        return cls(tuple(named.values()), (), types, costs, metric, tuple(points), frozen)

    @property
    def sizes(self) -> list[int]:
        return [len(subset) for subset in self.sets]

    def get_subset(self, size: int) -> list[Feature]:
        within = [each for each in self.sets if len(each) <= size]
        return list(within[-1]) if within else []

    def list_definitions(self) -> list[Feature]:
        return [each for subset in self.sets for each in subset]

    def _without_sizes(self, sizes: Collection[int]) -> Self:
        sets = tuple(subset for subset in self.sets if len(subset) not in sizes)
        names = {each.name for subset in sets for each in subset}
        return replace(self, features=tuple(f for f in self.features if f.name in names), sets=sets)

    def to_document(self, chosen: Sequence[Feature]) -> dict[str, Any]:
        nested = Frontier(
            (), (), self.types, self.costs, self.metric, self.points, withheld=self.withheld
        )
        sets = [[vars(each) for each in subset] for subset in self.sets]
        return nested.to_document(chosen) | {"sets": sets}

    def restate(self, decisions: Mapping[str, dict], size: int) -> dict[str, dict]:
        """A column's verdict names the feature that uses it, which may differ at this size."""
        users = find_users(self.get_subset(size))
        restated = {}
        for name, row in decisions.items():
            if not row["kept"] and (name in users or row["code"] == Shaped.code):
                reason = Shaped(users[name]) if name in users else BeyondSize(size)
                row = row | {"code": reason.code, "related": reason.related, "reason": str(reason)}
            restated[name] = row
        return restated


def read_frontier(saved: Mapping[str, Any], chosen: Sequence[Feature]) -> Frontier:
    """Either kind of frontier, from its part of a selection's document."""
    nested = Frontier.from_document(saved, chosen)
    if "sets" not in saved:
        return nested
    sets = [list(map(from_record, subset)) for subset in saved["sets"]]
    fitted = FittedFrontier.of(
        sets, chosen, nested.types, nested.costs, nested.metric, nested.points
    )
    return replace(fitted, withheld=nested.withheld)


def find_users(features: Sequence[Feature]) -> dict[str, str]:
    """For each column and formula in use, its own shape, or else the first feature to read it."""
    users: dict[str, str] = {}
    for feature in reversed(features):
        axes = [axis["name"] for axis in feature.parameters.get("axes", ())]
        users |= dict.fromkeys([*feature.inputs, *axes], feature.name)
    for feature in reversed(features):
        if feature.kind == "shape":
            users[feature.parameters["axes"][0]["name"]] = feature.name
    return users
