"""Final reasons: from a stage's verdict on to a kept feature, or to the cause at the chain's end.

A stage knows only that a feature gave way to a partner, and not what became of that partner.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from featsift.features.feature import Feature
from featsift.messages.fates import AllKept, Chain, Dropped, Fate, Kept, Used

Row = Mapping[str, Any]  # of `decisions`

# Codes, by what they say of the feature in `related`
GAVE_WAY = frozenset({"duplicate", "correlated", "clustered", "overfits", "cost", "replaced"})
LOST_TO_INPUTS = frozenset({"adds_nothing", "pairs_lost"})
NOT_SEPARABLE = frozenset({"family", "determined"})  # neither won, so there is nothing to follow
ONLY_AN_INPUT = frozenset({"shaped", "combined"})  # the column never ran as a feature itself


def list_users(features: Iterable[Feature]) -> dict[str, list[str]]:
    """For each column, the features that are computed from it."""
    users: dict[str, list[str]] = {}
    for feature in features:
        if feature.kind != "column":
            for name in dict.fromkeys(feature.inputs):
                users.setdefault(name, []).append(feature.name)
    return users


def find_shapes(features: Iterable[Feature]) -> dict[str, str]:
    """For each column or formula of a linear model: its own shape, or the first that reads it."""
    shapes = [each for each in features if _is_shape(each)]
    users: dict[str, str] = {}
    for feature in reversed(shapes):
        axes = [axis["name"] for axis in feature.parameters.get("axes", ())]
        users |= dict.fromkeys([*feature.inputs, *axes], feature.name)
    for feature in reversed(shapes):
        if feature.kind == "shape":
            users[feature.parameters["axes"][0]["name"]] = feature.name
    return users


def _is_shape(feature: Feature) -> bool:
    """Whether it is a term of a linear model: a shape, a table, or a curve of a target mean."""
    return "axes" in feature.parameters or "curve" in feature.parameters.get("fit", ())


class Fates:
    """What became of each feature of `rows`, given the `chosen` ones."""

    def __init__(
        self, rows: Mapping[str, Row], chosen: Iterable[Feature], candidates: Iterable[Feature]
    ) -> None:
        self._rows = rows
        self._users = list_users(chosen)
        self._inputs = {each.name: each.inputs for each in candidates}

    def get_users(self, name: str) -> list[str]:
        """The kept features that need a column, starting with the one that its verdict names."""
        related = self._rows[name]["related"]
        return sorted(self._users.get(name, ()), key=lambda user: user != related)

    def list_partners(self, name: str) -> list[str]:
        """The features that the verdict on a dropped one rests on."""
        row = self._rows[name]
        if row["kept"] or row["code"] in NOT_SEPARABLE | ONLY_AN_INPUT:
            return []
        names = [row["related"]]
        if row["code"] in LOST_TO_INPUTS:
            names = list(dict.fromkeys(self._inputs.get(name, names)))
        return [each for each in names if each in self._rows and each != name]

    def are_kept(self, names: Iterable[str]) -> bool:
        return all(self._rows[name]["kept"] for name in names)

    def complete_reason(self, name: str) -> str:
        """The row's reason, with the column's use before it and its partners' fate after it."""
        row = self._rows[name]
        if row["kept"]:
            return row["reason"]
        users = self.get_users(name)
        if users and row["code"] in ONLY_AN_INPUT:
            return Used(users).as_reason()
        reason = row["reason"]
        if partners := [each for each in self.list_partners(name) if each not in users]:
            reason += f"; {self._follow(name, partners)}"
        return Used(users).as_reason(reason) if users else reason

    def _follow(self, name: str, partners: list[str]) -> AllKept | Chain:
        """The fate of the partner that fared worst."""
        if self.are_kept(partners):
            return AllKept(partners)
        dropped = [each for each in partners if isinstance(self._find_fate(each), Dropped)]
        first, *others = dropped or [each for each in partners if not self.are_kept([each])]
        chain = dict.fromkeys([name, last := first])
        while (successor := self._find_successor(last)) is not None and successor not in chain:
            chain[last := successor] = None
        return Chain(list(chain)[1:], self._find_fate(last), others if dropped else ())

    def _find_successor(self, name: str) -> str | None:
        """The feature that a dropped one gave way to."""
        if self._rows[name]["code"] not in GAVE_WAY or name in self._users:
            return None
        return next(iter(self.list_partners(name)), None)

    def _find_fate(self, name: str) -> Fate:
        if self._rows[name]["kept"]:
            return Kept()
        users = self.get_users(name)
        return Used(users) if users else Dropped(self._rows[name]["reason"])
