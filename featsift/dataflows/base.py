"""From all the columns to the base features."""

from typing import Any

import polars as pl
from hamilton.function_modifiers import config

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.dataflows.artifact import (
    AUTO_PRESETS,
    artifact,
    for_auto,
    for_classic,
    for_paper,
    for_recipes,
)
from featsift.execution.workers import Workers
from featsift.generators.rounds import Rounds
from featsift.model_selection.evaluator import Evaluator
from featsift.models.learner import Learner
from featsift.schemas import Analyses, Curve, Ranking, Verdicts
from featsift.selectors import recipes
from featsift.selectors.auto import base, costs, ranking
from featsift.selectors.auto.ranking import Evidence
from featsift.selectors.base_features import Account, BaseFeatures, explain_cut, get_account
from featsift.selectors.size import take_top
from featsift.settings.auto import AutoConfig
from featsift.settings.registry import refuse
from featsift.stats import association


@for_auto
@artifact("base", Ranking)
def importance_ranking__auto(
    search_evaluator: Evaluator,
    extended_data: CheckedData,
    prefiltered_columns: list,
    generators: Rounds,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The columns by their importance in the search's model."""
    return ranking.rank_columns(
        search_evaluator, extended_data, prefiltered_columns, generators.probes, auto_config
    )


@for_recipes
@artifact("base", Ranking)
def importance_ranking__recipes(
    checked_data: CheckedData, learner: Learner, booster: str, preset: str
) -> pl.DataFrame:
    """The columns by their importance in the search's model."""
    return recipes.rank(checked_data, recipes.ranker(learner, booster, preset))


@for_auto
@artifact("base", internal=True)
def ranking_evidence(
    search_evaluator: Evaluator,
    extended_data: CheckedData,
    importance_ranking: pl.DataFrame,
    generators: Rounds,
    auto_config: AutoConfig,
) -> Evidence:
    """The tests and scores that the ranking carries. For one of your own, they are measured."""
    return ranking.find_evidence(
        search_evaluator, extended_data, importance_ranking, generators.probes, auto_config
    )


@for_auto
@artifact("base", Curve)
def forward_curve__auto(ranking_evidence: Evidence) -> pl.DataFrame:
    """The score against the number of top-ranked columns."""
    return ranking_evidence.curve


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
@artifact("base")
def top_columns(
    extended_data: CheckedData,
    importance_ranking: pl.DataFrame,
    forward_curve: pl.DataFrame,
    ranking_evidence: Evidence,
    base_count: int | None,
    max_inputs: int | None,
) -> list[str]:
    """The top of the ranking, down to where more columns no longer improve the score."""
    count = base_count or base.count_top(
        extended_data, importance_ranking, forward_curve, ranking_evidence
    )
    return take_top(extended_data, importance_ranking, min(count, max_inputs or count))


def _is_priced(given: dict[str, Any]) -> bool:
    return bool(given.get("costs")) or given.get("max_cost") is not None


@config(lambda given: given.get("preset") in AUTO_PRESETS and not _is_priced(given))
@artifact("base", Verdicts)
def cost_decisions__free(top_columns: list[str]) -> pl.DataFrame:
    """The top columns that are not worth their cost, and those that take their place."""
    return result_frames.verdicts([])


@config(lambda given: given.get("preset") in AUTO_PRESETS and _is_priced(given))
@artifact("base", Verdicts)
def cost_decisions__priced(
    search_evaluator: Evaluator,
    top_columns: list[str],
    importance_ranking: pl.DataFrame,
    ranking_evidence: Evidence,
    generators: Rounds,
    max_features: int | None,
    max_inputs: int | None,
    base_count: int | None,
    max_cost: float | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The top columns that are not worth their cost, and those that take their place."""
    most_columns = min(filter(None, (max_inputs, base_count)), default=None)
    verdicts = costs.weigh_costs(
        search_evaluator,
        top_columns,
        importance_ranking["feature"].to_list(),
        ranking_evidence.relevance,
        generators.probes,
        Limits(max_features, most_columns, max_cost, search_evaluator.data.costs),
        auto_config,
    )
    return result_frames.verdicts(verdicts)


@for_auto
@artifact("base")
def base_features__auto(
    extended_data: CheckedData,
    top_columns: list[str],
    cost_decisions: pl.DataFrame,
    importance_ranking: pl.DataFrame,
    ranking_evidence: Evidence,
    auto_config: AutoConfig,
) -> list[str]:
    """The columns that go on: the top of the ranking, as far as they are worth their cost."""
    return base.choose(
        extended_data,
        top_columns,
        cost_decisions,
        importance_ranking,
        ranking_evidence,
        auto_config,
    )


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
    """The columns that go on: the top of the ranking, as far as they are worth their cost."""
    count = base_count or recipes.count_base_features(checked_data, forward_curve, workers.deadline)
    top = take_top(checked_data, importance_ranking, min(count, max_inputs or count))
    return BaseFeatures(top, Account(explain_cut(checked_data, top, importance_ranking)))


@for_auto
@artifact("base", internal=True)
def base_account__auto(
    search_evaluator: Evaluator, base_features: list[str], auto_config: AutoConfig
) -> Account:
    """Why each column is or is not a base feature."""
    return base.find_account(search_evaluator, base_features, auto_config)


@for_recipes
@artifact("base", internal=True)
def base_account__recipes(checked_data: CheckedData, base_features: list[str]) -> Account:
    """Why each column is or is not a base feature."""
    account = get_account(checked_data, base_features)
    return account or Account(explain_cut(checked_data, base_features))


@artifact("base", Analyses)
def feature_analyses(checked_data: CheckedData, seed: int, workers: Workers) -> pl.DataFrame:
    """Each column's own statistics against the target."""
    if not (checked_data.target_kind.is_number or checked_data.classes):
        raise refuse("feature_analyses", checked_data.task, "Ask for univariate_scores.")
    return association.analyse(checked_data, seed, workers)
