"""An earlier selection's features, checked against the new table and learned again on it."""

from dataclasses import dataclass, replace
from typing import Any

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.features.types import ARITHMETIC
from featsift.messages.refit import Unavailable
from featsift.models.encoders.relearning import find_encoder
from featsift.models.encoders.target_mean import TargetMean
from featsift.selection import Selection


@dataclass(frozen=True)
class Incumbents:
    features: list[Feature]  # those that can be made from the new table
    unavailable: dict[str, Unavailable]
    # The columns that then had a clear effect by themselves; None if the file does not say.
    associated: frozenset[str] | None


def require_same_target(previous: Selection, data: CheckedData) -> None:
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
    previous: Selection, data: CheckedData, cross_fit: bool, seed: int, gap: int
) -> Incumbents:
    """A column or a formula of the same name is taken as it is now."""
    if previous._settings.get("model") == "linear":
        raise FeatsiftError(
            'previous holds the shapes of a linear model. Pass model="linear" again, or leave '
            "previous out."
        )
    now = {name: Feature.raw(name) for name in data.names} | {f.name: f for f in data.formulas}
    features = []
    unavailable = {}
    for feature in previous._chosen:
        if feature.name in now:
            features.append(now[feature.name])
        elif cause := find_obstacle(feature, previous, data):
            unavailable[feature.name] = Unavailable(cause)
        elif isinstance(encoder := find_encoder(feature), TargetMean):
            position = find_class_position(encoder, previous, data)
            # The settings of this run decide what is safe to learn, and not those of the last.
            how: dict[str, Any] = {"cross_fit": cross_fit, "seed": seed, "gap": gap}
            features.append(replace(encoder, class_position=position, **how).fit(data))
        else:
            features.append(encoder.fit(data) if encoder else feature)
    associated = previous._data.get("associated")
    return Incumbents(features, unavailable, None if associated is None else frozenset(associated))


def find_obstacle(feature: Feature, previous: Selection, data: CheckedData) -> str | None:
    set_aside = {each.feature: each.reason for each in data.set_aside}
    for name in feature.inputs:
        if name in set_aside:
            return f"the column `{name}` is now set aside ({set_aside[name]})"
        if name not in data.types:
            return f"the table has no column `{name}`"
        types = {previous._types[name], data.types[name]}
        if len(types) > 1 and not types <= ARITHMETIC - {"boolean"}:
            return f"the column `{name}` was {previous._types[name]}, and is now {data.types[name]}"
    encoder = find_encoder(feature)
    is_share = isinstance(encoder, TargetMean) and data.classes
    if is_share and (label := _get_class(encoder, previous)) not in data.saved_classes:
        return f"the target no longer has the class {label!r}"
    return None


def find_class_position(encoder: TargetMean, previous: Selection, data: CheckedData) -> int | None:
    """Where the class of an earlier share is now, since others may have come or gone."""
    return data.saved_classes.index(_get_class(encoder, previous)) if data.classes else None


def _get_class(encoder: Any, previous: Selection) -> Any:
    position = encoder.class_position
    return None if position is None else previous._data["classes"][position]
