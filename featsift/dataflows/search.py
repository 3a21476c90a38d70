"""The rows, folds and model that the core flow searches with."""

from typing import Any

import numpy as np
import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import AUTO_PRESETS, artifact, for_auto, for_recipes
from featsift.generators.rounds import Rounds
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.prefilter import prefilter
from featsift.models.additive.model import AdditiveModel
from featsift.schemas import BoosterCapacity
from featsift.selectors.auto import additive, search
from featsift.settings.auto import FOR_EARLIER_ROWS, FOR_LINEAR, AutoConfig


@for_auto
@artifact("input", internal=True)
def auto_config(model: str, horizon: str | None, related: Any) -> AutoConfig:
    """The tuned numbers of `auto`."""
    numbers = FOR_LINEAR if model == "linear" else {}
    has_past = horizon or any(table.time for table in (related or {}).values())
    return AutoConfig(**numbers, **(FOR_EARLIER_ROWS if has_past else {}))


@for_auto
@artifact("input", internal=True)
def search_rows__auto(extended_data: CheckedData, auto_config: AutoConfig, seed: int) -> np.ndarray:
    """All rows, or a sample of a very long table."""
    return search.sample_rows(extended_data, auto_config, seed)


@for_recipes
@artifact("input", internal=True)
def search_rows__recipes(checked_data: CheckedData) -> np.ndarray:
    """Every row."""
    return np.arange(checked_data.height)


@for_auto
@artifact("input", internal=True)
def search_data__auto(extended_data: CheckedData, search_rows: np.ndarray) -> CheckedData:
    """The checked data on those rows, with a winsorized target."""
    return search.prepare(extended_data, search_rows)


@for_recipes
@artifact("input", internal=True)
def search_data__recipes(checked_data: CheckedData) -> CheckedData:
    """The checked data."""
    return checked_data


@for_auto
@artifact("input", internal=True)
def search_folds(
    evaluator: Evaluator, search_data: CheckedData, auto_config: AutoConfig
) -> Evaluator:
    """The folds by which `auto` makes every comparison."""
    return search.make_folds(evaluator, search_data, auto_config)


@for_auto
@artifact("input", internal=True)
def prefiltered_columns(search_folds: Evaluator, auto_config: AutoConfig) -> list:
    """The columns that each fold's first model gets: all, unless they far outnumber the rows."""
    return prefilter(search_folds, auto_config)


@artifact("input", internal=True)
def additive_model(
    extended_data: CheckedData, model: str, monotone: dict | None
) -> AdditiveModel | None:
    """The model that `model="linear"` searches with and fits its shapes by. None for trees."""
    return additive.make_model(extended_data, monotone or {}) if model == "linear" else None


def _grows_trees(given: dict[str, Any]) -> bool:
    return given.get("model") == "trees" and given.get("estimator") is None


_with_trees = config(lambda given: given.get("preset") in AUTO_PRESETS and _grows_trees(given))
_without_trees = config(
    lambda given: given.get("preset") in AUTO_PRESETS and not _grows_trees(given)
)


@_with_trees
@artifact("base", BoosterCapacity)
def booster_capacity__trees(
    search_folds: Evaluator,
    prefiltered_columns: list,
    generators: Rounds,
    booster: str,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The size of the search's trees that predicts best."""
    return search.fit_capacity(
        search_folds, prefiltered_columns, generators.direct, booster, auto_config
    )


@_with_trees
@artifact("input", internal=True)
def search_evaluator__trees(
    search_folds: Evaluator, booster_capacity: pl.DataFrame, booster: str, auto_config: AutoConfig
) -> Evaluator:
    """The search's folds, with trees of that size."""
    return search.use_trees(search_folds, booster_capacity, booster, auto_config)


@_without_trees
@artifact("input", internal=True)
def search_evaluator__other(
    search_folds: Evaluator, additive_model: AdditiveModel | None
) -> Evaluator:
    """The search's folds, with the additive model or with the user's estimator."""
    return additive.use_model(search_folds, additive_model) if additive_model else search_folds
