"""The shapes of a linear model, its equation and its scorecard."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.dataflows.artifact import artifact
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import from_frame
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.models import equation
from featsift.models.additive.listing import Scale, make_scorecard
from featsift.models.additive.model import AdditiveModel
from featsift.models.learner import Learner
from featsift.schemas import Definitions, Scorecard
from featsift.selection import Selection
from featsift.selectors.auto.previous import PreviousFeatures
from featsift.selectors.auto.result import SearchResult
from featsift.selectors.auto.shapes import find_intercept, fit_chosen, require_own_table
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings

_linear, _trees = config.when(model="linear"), config.when(model="trees")


@_linear
@artifact("shapes", Definitions)
def shapes__linear(
    extended_data: CheckedData,
    additive_model: AdditiveModel | None,
    refit_support: pl.DataFrame,
    feature_definitions: pl.DataFrame,
    previous_features: PreviousFeatures,
    max_features: int | None,
    max_inputs: int | None,
    max_cost: float | None,
    seed: int,
) -> pl.DataFrame:
    """With `model="linear"`, the curves and tables of one model of the features that are kept."""
    assert additive_model
    defined = previous_features.add_to(from_frame(feature_definitions))
    limits = Limits(max_features, max_inputs, max_cost, extended_data.costs)
    return fit_chosen(extended_data, additive_model, refit_support, defined, limits, seed)


@_trees
@artifact("shapes", Definitions)
def shapes__trees(checked_data: CheckedData) -> pl.DataFrame:
    """With `model="linear"`, the curves and tables of one model of the features that are kept."""
    raise FeatsiftError(
        f"shapes are the features of a linear model of {checked_data.target!r}. "
        'Pass model="linear".'
    )


@_linear
@artifact("selection")
def selection__linear(
    workers: Workers,  # first, so that the time budget counts from the start
    extended_data: CheckedData,
    additive_model: AdditiveModel | None,
    search_result: SearchResult,
    shapes: pl.DataFrame,
    tracer: Tracer | None,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen features, and the reason for every column and candidate."""
    assert additive_model
    limits = Limits(
        settings.max_features, settings.max_inputs, settings.max_cost, extended_data.costs
    )
    shaped = search_result.with_shapes(shapes, extended_data, additive_model, limits)
    return shaped.conclude(extended_data, data_warnings, settings, workers, tracer)


@_linear
@artifact("model")
def linear_equation__shapes(
    selection: Selection, extended_data: CheckedData, learner: Learner
) -> str:
    """The model on the chosen shapes, written out with each shape's values."""
    features = require_own_table(selection, extended_data)
    if len(extended_data.classes) <= 2:
        intercept = find_intercept(extended_data, features)
        return equation.write_additive(extended_data, features, intercept)
    values = compute_for_training(extended_data, features)
    return equation.write_multinomial(extended_data, features, values, learner)


@_linear
@artifact("input", internal=True)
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
    extended_data: CheckedData,
    selection: Selection,
    points_to_double: float,
    base_points: float,
    base_odds: float,
) -> pl.DataFrame:
    """With `model="linear"` and two classes, the points of each knot and level."""
    features = require_own_table(selection, extended_data)
    intercept = find_intercept(extended_data, features)
    scale = Scale(base_points, base_odds, points_to_double)
    return make_scorecard(features, intercept, extended_data.classes[1], scale)


@_trees
@artifact("model", Scorecard)
def scorecard__trees(checked_data: CheckedData) -> pl.DataFrame:
    """With `model="linear"` and two classes, the points of each knot and level."""
    raise FeatsiftError(
        f"a scorecard lists the shapes of a linear model of {checked_data.target!r}. "
        'Pass model="linear".'
    )
