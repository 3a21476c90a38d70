"""From all the columns to the base features."""

import polars as pl

from featsift.data.dataset import CheckedData, Verdict
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper, for_recipes
from featsift.decisions import conclusion
from featsift.execution.workers import Workers
from featsift.generators.rounds import Rounds
from featsift.model_selection.evaluator import Evaluator
from featsift.models.learner import Learner
from featsift.schemas import Analyses, Curve, Ranking
from featsift.selectors import recipes
from featsift.selectors.auto import columns
from featsift.selectors.auto.costs import Purchase
from featsift.selectors.auto.path import SearchPath
from featsift.selectors.auto.relevance import Relevance, add_faint, find_relevant
from featsift.selectors.elimination import name_metric
from featsift.selectors.size import take_top
from featsift.settings.auto import AutoConfig
from featsift.settings.registry import refuse
from featsift.stats import association


@for_auto
@artifact("base", internal=True)
def column_evaluator(search_evaluator: Evaluator) -> Evaluator:
    """The evaluator that ranks the columns, with none of them forced."""
    return columns.make_evaluator(search_evaluator)


@for_auto
@artifact("base", internal=True)
def column_path(
    column_evaluator: Evaluator, prefiltered_columns: list, auto_config: AutoConfig
) -> SearchPath:
    """Each fold's fits on ever fewer columns."""
    return columns.eliminate_columns(column_evaluator, prefiltered_columns, auto_config)


@for_auto
@artifact("base", internal=True)
def relevance(
    search_evaluator: Evaluator,
    column_evaluator: Evaluator,
    column_path: SearchPath,
    generators: Rounds,
    checked_data: CheckedData,
    auto_config: AutoConfig,
) -> Relevance:
    """Which columns are better than noise."""
    found = find_relevant(column_evaluator, column_path, generators.target_free, auto_config)
    return add_faint(found, search_evaluator, checked_data, auto_config)


@for_auto
@artifact("base", Ranking)
def importance_ranking__auto(
    search_data: CheckedData, column_path: SearchPath, relevance: Relevance
) -> pl.DataFrame:
    """The columns by a booster's gain."""
    return columns.rank(search_data, column_path, relevance)


@for_recipes
@artifact("base", Ranking)
def importance_ranking__recipes(
    checked_data: CheckedData, learner: Learner, booster: str, preset: str
) -> pl.DataFrame:
    """The columns by a booster's gain."""
    return recipes.rank(checked_data, recipes.ranker(learner, booster, preset))


@for_auto
@artifact("base", internal=True)
def ranked_path(
    column_evaluator: Evaluator,
    importance_ranking: pl.DataFrame,
    column_path: SearchPath,
    relevance: Relevance,
    auto_config: AutoConfig,
) -> SearchPath:
    """The fits along `importance_ranking`: the column path, unless the ranking is your own."""
    return columns.follow_ranking(
        column_evaluator, importance_ranking, column_path, relevance, auto_config
    )


@for_auto
@artifact("base", Curve)
def forward_curve__auto(column_evaluator: Evaluator, ranked_path: SearchPath) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    curve = ranked_path.curve(column_evaluator.cross_validate_constant())
    return name_metric(curve, column_evaluator)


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
def forward_curve__paper(evaluator: Evaluator, importance_ranking: pl.DataFrame) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    return recipes.held_out_curve(evaluator, list(importance_ranking["feature"]))


@for_auto
@artifact("base", internal=True)
def top_columns(
    search_evaluator: Evaluator,
    importance_ranking: pl.DataFrame,
    forward_curve: pl.DataFrame,
    ranked_path: SearchPath,
    relevance: Relevance,
    auto_config: AutoConfig,
    base_count: int | None,
    max_inputs: int | None,
) -> list[str]:
    """The top of the ranking, down to where more columns no longer improve the score."""
    count = base_count or columns.count_base(
        search_evaluator, importance_ranking, forward_curve, ranked_path, relevance, auto_config
    )
    return take_top(search_evaluator.data, importance_ranking, min(count, max_inputs or count))


@for_auto
@artifact("base")
def base_features__auto(top_columns: list[str], purchase: Purchase) -> list[str]:
    """The top of the ranking, down to where more columns no longer improve the score."""
    return purchase.apply(top_columns)


@for_recipes
@artifact("base")
def base_features__recipes(
    checked_data: CheckedData,
    importance_ranking: pl.DataFrame,
    forward_curve: pl.DataFrame,
    base_count: int | None,
    max_inputs: int | None,
    workers: Workers,
) -> list[str]:
    """The top of the ranking, down to where more columns no longer improve the score."""
    count = base_count or recipes.count_base_features(checked_data, forward_curve, workers.deadline)
    return take_top(checked_data, importance_ranking, min(count, max_inputs or count))


@for_auto
@artifact("base", internal=True)
def signal_found__auto(relevance: Relevance) -> bool:
    """Whether the columns say anything about the target."""
    return relevance.has_signal


@for_recipes
@artifact("base", internal=True)
def signal_found__recipes() -> bool:
    """The recipes take it for granted that some columns beat a constant prediction."""
    return True


@for_auto
@artifact("base", internal=True)
def base_verdicts__auto(
    checked_data: CheckedData,
    base_features: list[str],
    importance_ranking: pl.DataFrame,
    relevance: Relevance,
    purchase: Purchase,
) -> list[Verdict]:
    """Why each column is or is not a base feature."""
    noise = set(checked_data.names) - relevance.columns
    top = purchase.undo(base_features)
    verdicts = conclusion.on_base(
        checked_data, top, importance_ranking, relevance.has_signal, noise
    )
    return purchase.amend(verdicts, base_features)


@for_auto
@artifact("base", internal=True)
def associated_columns__auto(relevance: Relevance) -> frozenset | None:
    """The columns with a clear effect by themselves. A refit looks for those that have lost it."""
    return relevance.associated


@for_recipes
@artifact("base", internal=True)
def associated_columns__recipes() -> frozenset | None:
    """Not known: the recipes make no such test."""
    return None


@for_recipes
@artifact("base", internal=True)
def base_verdicts__recipes(
    checked_data: CheckedData, base_features: list[str], importance_ranking: pl.DataFrame
) -> list[Verdict]:
    """Why each column is or is not a base feature."""
    return conclusion.on_base(checked_data, base_features, importance_ranking, True, ())


@artifact("base", Analyses)
def feature_analyses(checked_data: CheckedData, seed: int, workers: Workers) -> pl.DataFrame:
    """Each column's own statistics against the target."""
    if not (checked_data.target_kind.is_number or checked_data.classes):
        raise refuse("feature_analyses", checked_data.task, "Ask for univariate_scores.")
    return association.analyse(checked_data, seed, workers)
