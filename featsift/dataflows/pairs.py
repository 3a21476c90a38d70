"""New features from pairs of base features."""

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper
from featsift.features.feature import from_frame
from featsift.generators import pairs
from featsift.schemas import Definitions, Features
from featsift.selectors import screening
from featsift.selectors.referee import Referee


@for_auto
@artifact("pairs", internal=True)
def feature_limit(checked_data: CheckedData, max_features: int | None) -> int:
    """The most features allowed: never more than the table has columns."""
    return min(max_features or checked_data.width, checked_data.width)


@for_auto
@artifact("pairs", internal=True)
def pair_screens(
    working_data: CheckedData,
    base_features: list[str],
    operators: str,
    referee: Referee,
    feature_limit: int,
) -> list[list[screening.Proposal]]:
    """The best pairs on each fold's training rows, and on all rows."""
    return screening.screens(working_data, base_features, operators, referee, feature_limit)


@for_auto
@artifact("pairs", Definitions)
def feature_definitions__auto(
    checked_data: CheckedData, pair_screens: list[list[screening.Proposal]]
) -> pl.DataFrame:
    """How each pair feature is computed."""
    return pairs.proposed(checked_data, pair_screens[-1])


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
    working_rows: np.ndarray,
    working_data: CheckedData,
    base_features: list[str],
    pair_features: pl.DataFrame,
) -> CheckedData:
    """The base features, then the pair features."""
    return pairs.candidates(checked_data, working_rows, working_data, base_features, pair_features)
