"""From all the columns to the base features."""

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper, for_recipes
from featsift.execution.workers import Workers
from featsift.models.learner import Learner
from featsift.schemas import Analyses, Curve, Ranking
from featsift.selectors import base, recipes
from featsift.selectors.referee import Outcome, Referee
from featsift.stats import association


@for_auto
@artifact("base", internal=True)
def column_trials(working_data: CheckedData, referee: Referee, booster: str) -> list[Outcome]:
    """Each fold's fits on ever fewer columns."""
    return base.eliminate(working_data, referee, booster)


@for_auto
@artifact("base", Ranking)
def importance_ranking__auto(
    working_data: CheckedData, column_trials: list[Outcome], referee: Referee
) -> pl.DataFrame:
    """The columns by a booster's gain."""
    return base.rank(working_data, column_trials, referee)


@for_recipes
@artifact("base", Ranking)
def importance_ranking__recipes(
    checked_data: CheckedData, learner: Learner, booster: str, preset: str
) -> pl.DataFrame:
    """The columns by a booster's gain."""
    return recipes.rank(checked_data, recipes.ranker(learner, booster, preset))


@for_auto
@artifact("base", Curve)
def forward_curve__auto(
    working_data: CheckedData,
    importance_ranking: pl.DataFrame,
    column_trials: list[Outcome],
    referee: Referee,
) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    return base.curve(working_data, importance_ranking, column_trials, referee)


@for_classic
@artifact("base", Curve)
def forward_curve__classic(
    checked_data: CheckedData, importance_ranking: pl.DataFrame, learner: Learner, workers: Workers
) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    names, model = list(importance_ranking["feature"]), recipes.classic_booster(learner)
    return recipes.training_curve(checked_data, names, model, workers)


@for_paper
@artifact("base", Curve)
def forward_curve__paper(
    checked_data: CheckedData,
    importance_ranking: pl.DataFrame,
    folds: list[Split],
    learner: Learner,
    workers: Workers,
) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    names, model = list(importance_ranking["feature"]), recipes.paper_model(learner, checked_data)
    return recipes.held_out_curve(checked_data, names, folds, model, workers)


@for_auto
@artifact("base")
def base_features__auto(
    working_data: CheckedData,
    importance_ranking: pl.DataFrame,
    forward_curve: pl.DataFrame,
    base_count: int | None,
    max_inputs: int | None,
) -> list[str]:
    """The top of the ranking, down to where more columns stop paying."""
    count = base_count or base.best_count(working_data, importance_ranking, forward_curve)
    return base.top(working_data, importance_ranking, min(count, max_inputs or count))


@for_recipes
@artifact("base")
def base_features__recipes(
    checked_data: CheckedData,
    importance_ranking: pl.DataFrame,
    forward_curve: pl.DataFrame,
    base_count: int | None,
    max_inputs: int | None,
) -> list[str]:
    """The top of the ranking, down to where more columns stop paying."""
    count = base_count or recipes.level_size(forward_curve)
    return base.top(checked_data, importance_ranking, min(count, max_inputs or count))


@for_auto
@artifact("base", internal=True)
def signal_found__auto(forward_curve: pl.DataFrame) -> bool:
    """Whether any columns beat a constant prediction."""
    return base.beats_constant(forward_curve)


@for_recipes
@artifact("base", internal=True)
def signal_found__recipes() -> bool:
    """The recipes take it for granted that some columns beat a constant prediction."""
    return True


@artifact("base", Analyses)
def feature_analyses(checked_data: CheckedData, seed: int, workers: Workers) -> pl.DataFrame:
    """Each column's own statistics against the target."""
    return association.analyse(checked_data, seed, workers)
