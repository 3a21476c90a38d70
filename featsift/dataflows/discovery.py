"""Which columns matter given all the others."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.model_selection.diagnostics import NothingKeptDespiteSignal
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Discoveries
from featsift.selection import Selection
from featsift.selectors import single_method
from featsift.selectors.discovery import verdicts
from featsift.selectors.discovery.analysis import Analysis, analyze
from featsift.settings import Settings


@artifact("discovery", internal=True, unscreened_for="discoveries")
def conditional_tests(
    checked_data: CheckedData,
    false_discovery_rate: float,
    max_rows: int | None,
    seed: int,
    workers: Workers,
) -> Analysis:
    """The test of each column given all the others."""
    return analyze(checked_data, false_discovery_rate, max_rows, seed, workers)


@artifact("discovery", Discoveries)
def discoveries(conditional_tests: Analysis) -> pl.DataFrame:
    """The columns by the q-value of each one's effect, given all the others."""
    return conditional_tests.frame


@artifact("discovery")
def discovery_warnings(conditional_tests: Analysis, data_warnings: list[str]) -> list[str]:
    """What looks wrong with the data, and which assumptions of `discoveries` they break."""
    return [*data_warnings, *conditional_tests.warnings]


@artifact("discovery", internal=True)
def discovery_notes(conditional_tests: Analysis, discovery_warnings: list[str]) -> list[str]:
    """The warnings, and what to use instead if no column was discovered."""
    if conditional_tests.frame["kept"].any():
        return discovery_warnings
    return [*discovery_warnings, str(NothingKeptDespiteSignal("discoveries"))]


@config.when(flow="method", method="discoveries")
@artifact("selection")
def selection__discoveries(
    evaluator: Evaluator,
    checked_data: CheckedData,
    discoveries: pl.DataFrame,
    discovery_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The discovered columns, and the reason for every column."""
    decided = verdicts.make_verdicts(checked_data, discoveries, settings.false_discovery_rate)
    warnings = [*discovery_warnings, *verdicts.warn_of_families(checked_data, discoveries)]
    return single_method.conclude(checked_data, decided, evaluator, warnings, settings)
