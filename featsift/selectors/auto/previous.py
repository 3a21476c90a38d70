"""An earlier selection's features, checked against the new table and learned again on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from featsift.data.dataset import CheckedData
from featsift.data.extending import list_values_read
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, list_needed
from featsift.features.kinds.aggregates import OWN
from featsift.features.kinds.text import TEXT_KINDS
from featsift.features.types import ARITHMETIC
from featsift.messages.reasons import Reason
from featsift.models.additive.model import AdditiveModel
from featsift.models.encoders.from_target import FromTarget
from featsift.models.encoders.relearning import find_encoder
from featsift.models.encoders.target_mean import TargetMean
from featsift.selection import Selection
from featsift.selection.result import as_selection
from featsift.selectors.auto.shapes import map_to_sources


@dataclass(frozen=True)
class Unavailable(Reason):
    code = "unavailable"
    cause: str

    def __str__(self) -> str:
        return f"was in the previous selection, but {self.cause}"


@dataclass(frozen=True)
class PreviousFeatures:
    features: Sequence[Feature] = ()  # those that can be made from the new table
    unavailable: Mapping[str, Unavailable] = field(default_factory=dict)
    # The columns that then had a clear effect by themselves; None if the file does not say.
    associated: frozenset[str] | None = None

    def add_to(self, defined: Sequence[Feature]) -> list[Feature]:
        """The definitions of a fresh search, and those of these features."""
        named = {each.name: each for each in (*defined, *self.features) if each.kind != "column"}
        return list(named.values())


def add_aggregates(
    proposed: Sequence[Feature], previous: Any, data: CheckedData, *, own: bool
) -> list[Feature]:
    """The proposals, and what `previous` read from the own rows or from related tables.

    Longer tables suggest other windows, which would leave its features without their inputs.
    """
    if previous is None or (catalog := data.summary.catalog) is None:
        return list(proposed)
    defined = {each.name: each for each in as_selection(previous)._list_derived()}
    hidden = data.summary.excluded
    features = {each.name: each for each in proposed}
    for name, each in defined.items():
        parts = list_needed([Feature.raw(name)], defined)
        tables = {part.parameters.get("table", OWN) for part in parts if part.kind == "aggregate"}
        is_hidden = not hidden.isdisjoint([*tables, *list_values_read(defined, [name])])
        if (tables == {OWN}) == own and not is_hidden and not catalog.find_fault(each, defined):
            features.setdefault(name, each)
    return list(features.values())


def _require_same_target(previous: Selection, data: CheckedData) -> None:
    then = previous._data
    if set(previous._targets) != set(data.targets):
        raise FeatsiftError(
            f"previous was selected for the target {then['target']!r}, and this run's is "
            f"{data.target!r}. Pass a selection for the same target, or leave previous out."
        )
    if then["task"] != data.task:
        raise FeatsiftError(
            f"previous was selected for {then['task']}, and this run's task is {data.task}. "
            f"Pass task={then['task']!r}, or leave previous out."
        )


def carry_over(
    previous: Selection,
    data: CheckedData,
    additive: AdditiveModel | None,
    cross_fit: bool,
    seed: int,
    gap: int,
) -> PreviousFeatures:
    """A column or a formula of the same name is taken as it is now, and a shape as its source."""
    _require_same_target(previous, data)
    if previous._settings.get("model") == "linear" and additive is None:
        raise FeatsiftError(
            'previous holds the shapes of a linear model. Pass model="linear" again, or leave '
            "previous out."
        )
    now = {name: Feature.raw(name) for name in data.names if name not in data.free_text}
    now |= {f.name: f for f in data.formulas}
    features = []
    unavailable = {}
    for feature in map_to_sources(previous._chosen).values():
        if additive and (cause := _find_conflict(feature, additive, cross_fit)):
            unavailable[feature.name] = Unavailable(cause)
        elif feature.name in now:
            features.append(now[feature.name])
        elif cause := _find_obstacle(feature, previous, data):
            unavailable[feature.name] = Unavailable(cause)
        elif isinstance(encoder := find_encoder(feature), FromTarget):
            position = _find_class_position(encoder, previous, data)
            # The settings of this run decide what is safe to learn, and not those of the last.
            how: dict[str, Any] = {"cross_fit": cross_fit, "seed": seed, "gap": gap}
            features.append(replace(encoder, class_position=position, **how).fit(data))
        else:
            features.append(encoder.fit(data) if encoder else feature)
    associated = previous._data.get("associated")
    return PreviousFeatures(
        features, unavailable, None if associated is None else frozenset(associated)
    )


def _find_conflict(feature: Feature, additive: AdditiveModel, cross_fit: bool) -> str | None:
    if feature.name in dict(additive.monotone):
        return None
    if barred := [name for name in feature.inputs if name in additive.constrained]:
        return f"`{barred[0]}` is a duration, or is bound by a direction in monotone"
    if feature.kind == TargetMean.kind and not cross_fit:
        return "a linear model takes target means only with cross_fit"
    return None


def _find_obstacle(feature: Feature, previous: Selection, data: CheckedData) -> str | None:
    set_aside = {each.feature: each.reason for each in data.summary.set_aside}
    for name in feature.inputs:
        if name in data.free_text and feature.kind not in TEXT_KINDS:
            return f"the column `{name}` is now free text"
        if name in set_aside:
            return f"the column `{name}` is now set aside ({set_aside[name]})"
        if name not in data.types:
            return f"the table has no column `{name}`"
        types = {previous._types[name], data.types[name]}
        if len(types) > 1 and not types <= ARITHMETIC - {"boolean"}:
            return f"the column `{name}` was {previous._types[name]}, and is now {data.types[name]}"
    encoder = find_encoder(feature)
    is_share = isinstance(encoder, FromTarget) and data.classes
    if is_share and (label := _get_class(encoder, previous)) not in data.saved_classes:
        return f"the target no longer has the class {label!r}"
    return None


def _find_class_position(encoder: FromTarget, previous: Selection, data: CheckedData) -> int | None:
    """Where the class of an earlier share is now, since others may have come or gone."""
    return data.saved_classes.index(_get_class(encoder, previous)) if data.classes else None


def _get_class(encoder: Any, previous: Selection) -> Any:
    position = encoder.class_position
    return None if position is None else previous._data["classes"][position]
