"""The rows, folds and model that the core flow searches with."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.generators.rounds import Rounds
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.prefilter import prefilter
from featsift.selectors.auto import search
from featsift.settings.auto import AutoConfig


@for_auto
@artifact("input", internal=True)
def auto_config() -> AutoConfig:
    """The tuned numbers of `auto`."""
    return AutoConfig()


@for_auto
@artifact("input", internal=True)
def search_rows__auto(checked_data: CheckedData, auto_config: AutoConfig, seed: int) -> np.ndarray:
    """All rows, or a sample of a very long table."""
    return search.sample_rows(checked_data, auto_config, seed)


@for_recipes
@artifact("input", internal=True)
def search_rows__recipes(checked_data: CheckedData) -> np.ndarray:
    """Every row."""
    return np.arange(checked_data.height)


@for_auto
@artifact("input", internal=True)
def search_data__auto(checked_data: CheckedData, search_rows: np.ndarray) -> CheckedData:
    """The checked data on those rows, with a winsorized target."""
    return search.prepare(checked_data, search_rows)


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


@for_auto
@artifact("input", internal=True)
def search_evaluator(
    search_folds: Evaluator,
    prefiltered_columns: list,
    generators: Rounds,
    booster: str,
    auto_config: AutoConfig,
) -> Evaluator:
    """Those folds, with the booster's trees of the capacity that predicts best."""
    return search.fit_capacity(
        search_folds, prefiltered_columns, generators.direct, booster, auto_config
    )
