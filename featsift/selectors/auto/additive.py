"""What `model="linear"` supplies to the search: its learner, and the rules of `monotone`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.feature import Feature
from featsift.model_selection.evaluator import Evaluator
from featsift.models.additive.export import list_sources
from featsift.models.additive.model import AdditiveModel
from featsift.models.linear import fit_light_ridge


def make_model(data: CheckedData, monotone: Mapping[str, int]) -> AdditiveModel:
    """Durations get no shape. Nor does an input of a monotone formula, which could undo it."""
    _check_directions(data, monotone)
    durations = {name for name in data.names if data.types[name] == "duration"}
    if named := sorted(durations & {*monotone, *data.keep}):
        raise FeatsiftError(
            f"{named[0]!r} holds durations, which have no shape. Convert it to a number of "
            "seconds or days."
        )
    inputs = {name for each in data.formulas if each.name in monotone for name in each.inputs}
    covered = inputs - {*monotone, *data.keep}
    _check_formulas(data, monotone, covered)
    return AdditiveModel(monotone=tuple(monotone.items()), shapeless=frozenset(durations | covered))


def use_model(evaluator: Evaluator, model: AdditiveModel) -> Evaluator:
    """The user's own estimator is trained on the shapes, and so is a model with oversampling."""
    learner = evaluator.learner
    if learner.users_model or (learner.oversampling != "none" and evaluator.data.classes):
        model = replace(model, downstream=learner.by_default(fit_light_ridge).fit)
    return replace(evaluator, learner=replace(learner, model=model))


def _check_directions(data: CheckedData, monotone: Mapping[str, int]) -> None:
    """Refuse directions that no shape can honour."""
    formulas = [formula.name for formula in data.formulas]
    aside = {verdict.feature: verdict for verdict in data.summary.set_aside}
    for name in monotone:
        if name in aside and aside[name].code != "constant":
            raise FeatsiftError(
                f"monotone names {name!r}, which gets no shape: {aside[name].reason}. "
                "Remove it from monotone."
            )
        if name == data.target:
            raise FeatsiftError(f"monotone names the target {name!r}. Name a column to shape.")
        if name not in (*data.names, *formulas, *aside):
            hint = did_you_mean(name, [*data.names, *formulas]) or " Name a column or a formula."
            raise FeatsiftError(f"monotone names {name!r}, and no column has that name.{hint}")
        if data.types.get(name) == "text" and not data.only([name]).columns[0].order:
            raise FeatsiftError(
                f"monotone names {name!r}, whose levels have no order. Make it an ordered "
                "category, or numbers that categorical does not name; or remove it from monotone."
            )
    if monotone and len(data.classes) > 2:
        raise FeatsiftError(
            f"monotone needs a target that can rise or fall, and {data.target!r} has "
            f"{len(data.classes)} classes. Unset monotone, or use task 'regression'."
        )


def _check_formulas(data: CheckedData, monotone: Mapping[str, int], covered: set[str]) -> None:
    """Refuse a free formula of a monotone column, or of one that a monotone formula covers."""
    for formula in data.formulas:
        bound = [name for name in formula.inputs if name in monotone or name in covered]
        if bound and formula.name not in monotone:
            whose = "its" if bound[0] in monotone else "a monotone formula's"
            raise FeatsiftError(
                f"the formula {formula.name!r} reads {bound[0]!r}, and could undo {whose} "
                f"direction. Give {formula.name!r} a direction in monotone too, or remove one of "
                "them."
            )


def require_directions(shapes: Sequence[Feature], model: AdditiveModel) -> None:
    """Refuse shapes that an override brought in, if they could go against a direction."""
    directions = dict(model.monotone)
    for shape in shapes:
        sources = list_sources(shape)
        if shape.kind == "shape" and sources[0].name in directions:
            steps = np.diff(shape.parameters["values"][:-1])  # the last is for a missing value
            broken = [sources[0].name] if (directions[sources[0].name] * steps < 0).any() else []
        else:
            used = (*shape.inputs, *(each.name for each in sources))
            broken = [name for name in used if name in model.constrained]
        if broken:
            raise FeatsiftError(
                f"{shape.name!r} comes from an override, and could go against the direction that "
                f"monotone sets for {broken[0]!r}. Make the override with the same monotone."
            )
