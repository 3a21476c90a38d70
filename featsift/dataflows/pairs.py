"""New features from pairs of base features."""

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper
from featsift.features.feature import from_frame, to_frame
from featsift.generators import pairs
from featsift.generators.arithmetic import PairGenerator
from featsift.generators.protocol import Generator
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Definitions, Features
from featsift.selectors.auto.generation import Generated, generate
from featsift.settings.auto import AutoConfig


@for_auto
@artifact("pairs", internal=True)
def generators(operators: str) -> list[Generator]:
    """Which kinds of feature `auto` tries."""
    return [PairGenerator(operators)] if operators else []


@for_auto
@artifact("pairs", internal=True)
def generated(
    search_evaluator: Evaluator,
    base_features: list[str],
    generators: list[Generator],
    max_features: int | None,
    auto_config: AutoConfig,
) -> Generated:
    """The features that each fold finds, and which of them pay on held-out rows."""
    return generate(search_evaluator, base_features, generators, max_features, auto_config)


@for_auto
@artifact("pairs", Definitions)
def feature_definitions__auto(generated: Generated) -> pl.DataFrame:
    """How each pair feature is computed."""
    return to_frame(generated.features)


@for_classic
@artifact("pairs", internal=True)
def pair_count(checked_data: CheckedData, base_count: int | None, operators: str) -> int:
    """How many pairs `base_count` asks for. Too many are refused here, before any ranking."""
    return pairs.require_few(checked_data, base_count, operators)


@for_classic
@artifact("pairs", Definitions)
def feature_definitions__classic(
    pair_count: int, checked_data: CheckedData, base_features: list[str], operators: str
) -> pl.DataFrame:
    """How each pair feature is computed."""
    return pairs.every_pair(checked_data, base_features, operators)


@for_paper
@artifact("pairs", Definitions)
def feature_definitions__paper(
    checked_data: CheckedData,
    base_features: list[str],
    feature_analyses: pl.DataFrame,
    operators: str,
) -> pl.DataFrame:
    """How each pair feature is computed."""
    leaders = pairs.leaders(checked_data, base_features, feature_analyses)
    return pairs.every_pair(checked_data, leaders, operators)


@artifact("pairs", Features)
def ratio_features(checked_data: CheckedData, feature_definitions: pl.DataFrame) -> pl.DataFrame:
    """The values of the ratios."""
    return checked_data.compute(from_frame(feature_definitions.filter(kind="ratio")))


@artifact("pairs", Features)
def pair_features(
    checked_data: CheckedData, feature_definitions: pl.DataFrame, ratio_features: pl.DataFrame
) -> pl.DataFrame:
    """The values of the pair features of every operator."""
    return pairs.beside_ratios(checked_data, feature_definitions, ratio_features)


@artifact("pairs", internal=True)
def candidates(
    checked_data: CheckedData,
    search_rows: np.ndarray,
    search_data: CheckedData,
    base_features: list[str],
    pair_features: pl.DataFrame,
) -> CheckedData:
    """The base features, then the pair features."""
    return pairs.candidates(checked_data, search_rows, search_data, base_features, pair_features)
