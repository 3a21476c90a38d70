"""Features for a linear or logistic model."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.dataflows.artifact import artifact
from featsift.decisions import linear
from featsift.errors import FeatsiftError
from featsift.generators.rounds import Rounds
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.model_selection.evaluator import Evaluator
from featsift.models import equation
from featsift.models.additive.listing import Scale, make_scorecard
from featsift.models.learner import Learner
from featsift.schemas import Scorecard, Substitutes
from featsift.selection import Selection
from featsift.selectors.linear import path, sources, swaps, validation
from featsift.selectors.linear.path import LinearPath, Step
from featsift.selectors.linear.previous import Earlier, carry_over
from featsift.selectors.linear.validation import Validator
from featsift.settings import Settings
from featsift.settings.linear import LinearConfig

_linear = config.when(flow="linear")


@_linear
@artifact("input", internal=True)
def linear_config() -> LinearConfig:
    """The tuned numbers of the search for shapes."""
    return LinearConfig()


@_linear
@artifact("input", internal=True)
def directions(checked_data: CheckedData, monotone: dict | None) -> dict:
    """The direction of each monotone shape, checked against the table."""
    sources.check_settings(checked_data, monotone or {})
    return monotone or {}


@_linear
@artifact("input", internal=True)
def shape_evaluator(evaluator: Evaluator) -> Evaluator:
    """The rows, folds and model that the search for shapes is checked by."""
    return validation.make_evaluator(evaluator)


@config(lambda given: given.get("flow") == "linear" and given.get("previous") is not None)
@artifact("previous", internal=True)
def earlier_terms__given(
    previous_selection: Selection,
    checked_data: CheckedData,
    directions: dict,
    cross_fit: bool,
    seed: int,
    gap: int,
) -> Earlier:
    """The terms of the previous selection."""
    how = {"cross_fit": cross_fit, "seed": seed, "gap": gap}
    return carry_over(previous_selection, checked_data, directions, how)


@config(lambda given: given.get("flow") == "linear" and given.get("previous") is None)
@artifact("input", internal=True)
def earlier_terms__none() -> Earlier:
    """None, since there is no previous selection."""
    return Earlier()


@_linear
@artifact("shapes", internal=True)
def shape_path(
    directions: dict,
    earlier_terms: Earlier,
    shape_evaluator: Evaluator,
    checked_data: CheckedData,
    generators: Rounds,
    max_features: int | None,
    max_inputs: int | None,
    max_cost: float | None,
    linear_config: LinearConfig,
) -> LinearPath:
    """The best shapes found at every size, with their held-out scores."""
    validator = Validator(shape_evaluator, linear_config, directions)
    limits = Limits(max_features, max_inputs, max_cost, checked_data.costs)
    return path.trace(validator, checked_data, generators, limits, earlier_terms)


@_linear
@artifact("selection")
def selection__linear(
    shape_evaluator: Evaluator,  # first, so that the time budget counts from the start
    checked_data: CheckedData,
    shape_path: LinearPath,
    earlier_terms: Earlier,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen shapes, and the reason for every column."""
    return linear.conclude(
        checked_data, shape_path, earlier_terms, shape_evaluator, data_warnings, settings
    )


@_linear
@artifact("selection", internal=True)
def selected_shapes(selection: Selection, shape_path: LinearPath) -> Step:
    """The model behind the selection, which the user may have taken from another size."""
    return shape_path.find_step(selection._chosen)


@_linear
@artifact("selection", Substitutes)
def substitutes__shapes(
    shape_evaluator: Evaluator,
    selected_shapes: Step,
    directions: dict,
    linear_config: LinearConfig,
) -> pl.DataFrame:
    """The columns that could stand in for each kept feature, and the held-out loss of the swap."""
    validator = Validator(shape_evaluator, linear_config, directions)
    return swaps.find_substitutes(validator, selected_shapes.outputs, selected_shapes.features)


@_linear
@artifact("selection", internal=True)
def feature_worth__shapes(
    shape_evaluator: Evaluator,
    selected_shapes: Step,
    directions: dict,
    linear_config: LinearConfig,
) -> dict:
    """What it would cost to lose each leading feature, or to replace it."""
    validator = Validator(shape_evaluator, linear_config, directions)
    return swaps.measure_worth(validator, selected_shapes.outputs, selected_shapes.features)


@_linear
@artifact("model")
def linear_equation__shapes(
    selected_shapes: Step, checked_data: CheckedData, learner: Learner
) -> str:
    """The model on the chosen shapes, written out with each shape's values."""
    features = selected_shapes.features
    if len(selected_shapes.intercepts) == 1:
        intercept = linear.find_intercept(checked_data, selected_shapes)
        return equation.write_additive(checked_data, features, intercept)
    values = compute_for_training(checked_data, features)
    return equation.write_multinomial(checked_data, features, values, learner)


@_linear
@artifact("model", internal=True)
def two_classes(checked_data: CheckedData) -> bool:
    """Refuses any other target before the search for a scorecard starts."""
    if len(checked_data.classes) != 2:
        raise FeatsiftError(
            f"a scorecard needs a target of two classes, which {checked_data.target!r} is not. "
            "Ask for linear_equation instead."
        )
    return True


@_linear
@artifact("model", Scorecard)
def scorecard__shapes(
    two_classes: bool,
    checked_data: CheckedData,
    selected_shapes: Step,
    points_to_double: float,
    base_points: float,
    base_odds: float,
) -> pl.DataFrame:
    """With `model="linear"` and two classes, the points of each knot and level."""
    intercept = linear.find_intercept(checked_data, selected_shapes)
    scale = Scale(base_points, base_odds, points_to_double)
    return make_scorecard(selected_shapes.features, intercept, checked_data.classes[1], scale)


@config.when_not(flow="linear")
@artifact("model", Scorecard)
def scorecard__trees(checked_data: CheckedData) -> pl.DataFrame:
    """With `model="linear"` and two classes, the points of each knot and level."""
    raise FeatsiftError(
        f"a scorecard lists the shapes of a linear model of {checked_data.target!r}. "
        'Pass model="linear".'
    )
