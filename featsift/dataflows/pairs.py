"""New features from the base features."""

from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper, for_recipes
from featsift.features.feature import from_frame
from featsift.generators import pairs
from featsift.generators.categories import TargetMeanGenerator
from featsift.generators.formulas import parse_candidates
from featsift.generators.rounds import Rounds, make_rounds
from featsift.model_selection.evaluator import Evaluator
from featsift.models.additive.model import AdditiveModel
from featsift.schemas import Definitions, Features
from featsift.selectors.auto import generation
from featsift.settings.auto import AutoConfig


@for_auto
@artifact("pairs", internal=True)
def generators(
    generate: Any,
    operators: str,
    cross_fit: bool,
    seed: int,
    gap: int,
    additive_model: AdditiveModel | None,
) -> Rounds:
    """Which kinds of feature `auto` tries."""
    means = TargetMeanGenerator(cross_fit, seed, gap)
    return make_rounds(generate, operators, means, additive_model)


@for_auto
@artifact("pairs")
def candidate_formulas() -> dict:
    """Further candidates, as formulas by name. There are none until your own node gives some."""
    return {}


@for_auto
@artifact("pairs", Definitions)
def feature_definitions__auto(
    search_evaluator: Evaluator,
    extended_data: CheckedData,
    base_features: list[str],
    generators: Rounds,
    candidate_formulas: dict,
    max_features: int | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """How each generated feature is computed."""
    formulas = parse_candidates(candidate_formulas, extended_data)
    return generation.generate(
        search_evaluator,
        extended_data,
        base_features,
        generators,
        formulas,
        max_features,
        auto_config,
    )


@for_recipes
@artifact("pairs", internal=True)
def pair_operators(operators: str, generate: Any) -> str:
    """The operators, unless `generate` leaves pairs out."""
    return operators if generate is None or "pairs" in generate else ""


@for_classic
@artifact("pairs", internal=True)
def pair_count(checked_data: CheckedData, base_count: int | None, pair_operators: str) -> int:
    """How many pairs `base_count` asks for. Too many are refused here, before any ranking."""
    return pairs.require_few(checked_data, base_count, pair_operators)


@for_classic
@artifact("pairs", Definitions)
def feature_definitions__classic(
    pair_count: int, checked_data: CheckedData, base_features: list[str], pair_operators: str
) -> pl.DataFrame:
    """How each generated feature is computed."""
    return pairs.every_pair(checked_data, base_features, pair_operators)


@for_paper
@artifact("pairs", Definitions)
def feature_definitions__paper(
    checked_data: CheckedData,
    base_features: list[str],
    feature_analyses: pl.DataFrame,
    pair_operators: str,
) -> pl.DataFrame:
    """How each generated feature is computed."""
    leaders = pairs.leaders(checked_data, base_features, feature_analyses)
    return pairs.every_pair(checked_data, leaders, pair_operators)


@artifact("pairs", Features)
def ratio_features(extended_data: CheckedData, feature_definitions: pl.DataFrame) -> pl.DataFrame:
    """The values of the ratios."""
    return extended_data.compute(from_frame(feature_definitions.filter(kind="ratio")))


@artifact("pairs", Features)
def pair_features(
    extended_data: CheckedData, feature_definitions: pl.DataFrame, ratio_features: pl.DataFrame
) -> pl.DataFrame:
    """The values of all the generated features, pairs or not."""
    return pairs.beside_ratios(extended_data, feature_definitions, ratio_features)


@artifact("pairs", internal=True)
def candidates(
    extended_data: CheckedData,
    search_rows: np.ndarray,
    search_data: CheckedData,
    base_features: list[str],
    pair_features: pl.DataFrame,
    additive_model: AdditiveModel | None,
) -> CheckedData:
    """The base features that the model can use, then the generated ones."""
    usable = additive_model.drop_shapeless(base_features) if additive_model else base_features
    return pairs.candidates(extended_data, search_rows, search_data, usable, pair_features)
