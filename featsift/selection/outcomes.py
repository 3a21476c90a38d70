"""What became of each feature: kept, used inside kept ones, or dropped, and in whose favour.

A stage knows only that a feature gave way to a partner, and not what became of that partner.
"""

from collections.abc import Iterable, Mapping

from featsift.features.feature import Feature, list_needed
from featsift.messages.outcomes import AllKept, Chain, Dropped, Kept, Outcome, Shaped, Used
from featsift.messages.verdict import Verdict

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


def mark_shaped(verdicts: Mapping[str, Verdict], chosen: Iterable[Feature]) -> dict[str, Verdict]:
    """The verdicts, with the code `shaped` for each source of a linear model's chosen shapes."""
    shaped = {
        name: Verdict.of(name, verdicts[name].stage, Shaped(shape))
        for name, shape in find_shapes(chosen).items()
        if name in verdicts
    }
    return {**verdicts, **shaped}


def _is_shape(feature: Feature) -> bool:
    """Whether it is a term of a linear model: a shape, a table, or a curve of a target mean."""
    return "axes" in feature.parameters or "curve" in feature.parameters.get("fit", ())


class Outcomes:
    """What became of each feature that has a verdict, given the `chosen` ones."""

    def __init__(
        self,
        verdicts: Mapping[str, Verdict],
        chosen: Iterable[Feature],
        candidates: Iterable[Feature],
    ) -> None:
        self._verdicts = verdicts
        chosen, defined = list(chosen), {each.name: each for each in candidates}
        self._users = list_users([*chosen, *list_needed(chosen, defined)])
        self._inputs = {name: each.inputs for name, each in defined.items()}

    def find(self, name: str) -> Outcome:
        if self._verdicts[name].kept:
            return Kept()
        users = self.get_users(name)
        return Used(users) if users else Dropped(self._verdicts[name].reason)

    def involves_others(self, name: str) -> bool:
        """Whether it is no feature itself, and either is used in one or has partners."""
        is_used = name in self._users and not self._verdicts[name].kept
        return is_used or bool(self.list_partners(name))

    def get_users(self, name: str) -> list[str]:
        """The kept features that need a column, starting with the one that its verdict names."""
        related = self._verdicts[name].related
        return sorted(self._users.get(name, ()), key=lambda user: user != related)

    def list_partners(self, name: str) -> list[str]:
        """The features that the verdict on a dropped one rests on."""
        verdict = self._verdicts[name]
        if verdict.kept or verdict.related is None or verdict.code in NOT_SEPARABLE | ONLY_AN_INPUT:
            return []
        names = [verdict.related]
        if verdict.code in LOST_TO_INPUTS:
            names = list(dict.fromkeys(self._inputs.get(name, names)))
        return [each for each in names if each in self._verdicts and each != name]

    def follow_partners(self, name: str) -> AllKept | Chain | None:
        """The outcome of the partner that fared worst, among those not computed from it."""
        users = self.get_users(name)
        partners = [each for each in self.list_partners(name) if each not in users]
        if not (not_kept := [each for each in partners if not self._verdicts[each].kept]):
            return AllKept(partners) if partners else None
        dropped = [each for each in not_kept if isinstance(self.find(each), Dropped)]
        first, *others = dropped or not_kept
        chain = dict.fromkeys([name, last := first])
        while (successor := self._find_successor(last)) is not None and successor not in chain:
            chain[last := successor] = None
        return Chain(list(chain)[1:], self.find(last), others if dropped else ())

    def _find_successor(self, name: str) -> str | None:
        """The feature that a dropped one gave way to."""
        if self._verdicts[name].code not in GAVE_WAY or name in self._users:
            return None
        return next(iter(self.list_partners(name)), None)
