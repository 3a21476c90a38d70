"""The limits that a set of features must stay within."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, listed
from featsift.features.costs import Costs
from featsift.features.feature import Feature, HasInputs, inputs_of
from featsift.messages.reasons import Reason


@dataclass(frozen=True)
class OverLimit(Reason):
    code = "limit"
    setting: Literal["max_features", "max_inputs", "max_cost"]
    limit: float

    def __str__(self) -> str:
        if self.setting == "max_cost":
            return f"it would take the total cost above max_cost={self.limit:g}"
        return f"no room is left for it within {self.setting}={self.limit}"


@dataclass(frozen=True)
class Limits:
    max_features: int | None = None
    max_inputs: int | None = None
    max_cost: float | None = None
    costs: Costs = field(default_factory=Costs)

    def find_broken(self, features: Collection[HasInputs]) -> OverLimit | None:
        """The first limit that these features exceed, if any."""
        inputs = self.costs.list_raw(inputs_of(features))
        if self.max_features is not None and len(features) > self.max_features:
            return OverLimit("max_features", self.max_features)
        if self.max_inputs is not None and len(inputs) > self.max_inputs:
            return OverLimit("max_inputs", self.max_inputs)
        if self.max_cost is not None and self.costs.sum(inputs) > self.max_cost:
            return OverLimit("max_cost", self.max_cost)
        return None

    def find_excess(
        self, ranked: Iterable[Feature], forced: Iterable[Feature]
    ) -> dict[Feature, OverLimit]:
        """Those that must go, and why. Each stays if it fits beside the forced and those before.

        So a feature that is too dear takes no cheaper ones with it.
        """
        held = set(forced)
        excess = {}
        for feature in ranked:
            if feature not in held and (broken := self.find_broken([*held, feature])):
                excess[feature] = broken
            else:
                held.add(feature)
        return excess


def list_forced_columns(data: CheckedData) -> list[str]:
    """The columns that are paid for whatever is chosen: those in `keep`, and its formulas'."""
    formulas = (each for each in data.formulas if each.name in data.kept_formulas)
    return list(dict.fromkeys([*sorted(data.keep), *inputs_of(formulas)]))


def require_affordable(data: CheckedData, max_cost: float | None) -> None:
    """Refuse a budget that cannot pay for the kept columns, or for any column."""
    if max_cost is None:
        return
    forced = list_forced_columns(data)
    if (cost := data.costs.sum(forced)) > max_cost:
        raise FeatsiftError(
            f"keep needs {listed(forced)}, at a cost of {cost:g}, which is more than "
            f"max_cost={max_cost:g}. Raise max_cost, or keep fewer."
        )
    if data.record is not None or not data.width:  # other rows or text may be cheaper still
        return
    cheapest = min(data.names, key=lambda name: data.costs.sum([name]))
    if (cost := data.costs.sum([cheapest])) > max_cost:
        raise FeatsiftError(
            f"max_cost={max_cost:g} buys no column: the cheapest, {cheapest!r}, costs {cost:g}. "
            "Raise max_cost."
        )
