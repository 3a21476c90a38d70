"""What could be chosen in place of the selection: other sizes, and other columns."""

from dataclasses import replace
from functools import partial

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.errors import FeatsiftError
from featsift.model_selection.capacity import with_best_capacity
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.subsampling import draw_sample, make_quick
from featsift.models.additive.model import AdditiveModel
from featsift.schemas import Frontier, Substitutes
from featsift.selection import Selection
from featsift.selectors.auto.path import order_by_elimination
from featsift.selectors.auto.shapes import ShapeTracer, map_to_sources
from featsift.selectors.frontier import Tracer
from featsift.selectors.substitutes import find_substitutes, measure_worth
from featsift.settings.auto import AutoConfig


@for_auto
@artifact("input", internal=True)
def scoring_evaluator__auto(
    search_evaluator: Evaluator, extended_data: CheckedData, auto_config: AutoConfig
) -> Evaluator:
    """The search's model, on the target as it is, so that its scores are in the user's units."""
    data = draw_sample(extended_data, auto_config.max_rows, search_evaluator.learner)
    return replace(search_evaluator, data=data, refit=False)


@for_recipes
@artifact("input", internal=True)
def scoring_evaluator__recipes(evaluator: Evaluator) -> Evaluator:
    """A small booster on a few folds."""
    return with_best_capacity(make_quick(evaluator), AutoConfig())


@for_auto
@artifact("selection", internal=True)
def tracer__auto(
    scoring_evaluator: Evaluator, additive_model: AdditiveModel | None, auto_config: AutoConfig
) -> Tracer:
    """How the frontier is traced: by further elimination."""
    ordering = partial(order_by_elimination, config=auto_config)
    if additive_model:
        return ShapeTracer(scoring_evaluator, ordering, model=additive_model)
    return Tracer(scoring_evaluator, ordering)


@for_recipes
@artifact("selection", internal=True)
def tracer__recipes(scoring_evaluator: Evaluator) -> Tracer:
    """How the frontier is traced: in the order of the features."""
    return Tracer(scoring_evaluator)


@artifact("selection", Frontier)
def frontier(selection: Selection) -> pl.DataFrame:
    """The best set of features found at each size, with its score and its cost."""
    return selection.frontier


@artifact("selection", Substitutes)
def substitutes(selection: Selection, scoring_evaluator: Evaluator) -> pl.DataFrame:
    """The columns that could stand in for each kept feature, and the held-out loss of the swap."""
    return find_substitutes(scoring_evaluator, map_to_sources(selection._chosen))


@artifact("selection", internal=True)
def feature_worth(selection: Selection, scoring_evaluator: Evaluator) -> dict:
    """What it would cost to lose each leading feature, or to replace it."""
    try:
        return measure_worth(scoring_evaluator, map_to_sources(selection._chosen))
    except FeatsiftError:  # the model or the metric refuses a subset; a report can do without
        return {}
