"""Features from earlier rows and related tables, which join the columns before the search."""

from typing import Any

import polars as pl

from featsift.data import extending
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.features.feature import from_frame, to_frame
from featsift.generators import history, related
from featsift.schemas import AggregateValues, Definitions
from featsift.selectors.auto.previous import add_aggregates
from featsift.settings.auto import AutoConfig
from featsift.settings.generation import choose_generators
from featsift.settings.registry import CORE_STAGES


@for_auto
@artifact("other_rows", internal=True)
def column_generators(generate: Any, operators: str, flow: str, method: str | None) -> tuple:
    """The generators that need further columns. Only the core flow can select their features."""
    wanted = ["history", "related"] * (flow == "core" or method in CORE_STAGES)
    wanted += ["text"] * (flow == "core")  # an early stage could take free text for a feature
    return tuple(name for name in wanted if name in choose_generators(generate, operators))


@for_auto
@artifact("other_rows", Definitions)
def history_definitions(
    checked_data: CheckedData,
    column_generators: tuple,
    monotone: dict | None,
    previous: Any,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The candidates from the table's own earlier rows. There are none without `horizon`."""
    if "history" not in column_generators:
        return to_frame([])
    proposed = history.propose(checked_data, monotone or (), auto_config)
    return to_frame(add_aggregates(proposed, previous, checked_data, own=True))


@for_auto
@artifact("other_rows", Definitions)
def related_definitions(
    checked_data: CheckedData,
    column_generators: tuple,
    monotone: dict | None,
    previous: Any,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The candidates from the tables in `related`."""
    if "related" not in column_generators:
        return to_frame([])
    proposed = related.propose(checked_data, monotone or (), auto_config)
    return to_frame(add_aggregates(proposed, previous, checked_data, own=False))


@for_auto
@artifact("other_rows", internal=True)
def aggregated_rows(
    checked_data: CheckedData,
    history_definitions: pl.DataFrame,
    related_definitions: pl.DataFrame,
    auto_config: AutoConfig,
    seed: int,
) -> CheckedData:
    """The rows that get those features: all, or a sample of a very long table."""
    count = history_definitions.height + related_definitions.height
    return extending.draw_rows(checked_data, count, auto_config, seed) if count else checked_data


@for_auto
@artifact("other_rows", AggregateValues)
def history_features(
    aggregated_rows: CheckedData, history_definitions: pl.DataFrame
) -> pl.DataFrame:
    """The values of the candidates from earlier rows."""
    return extending.compute(aggregated_rows, from_frame(history_definitions))


@for_auto
@artifact("other_rows", AggregateValues)
def related_features(
    aggregated_rows: CheckedData, related_definitions: pl.DataFrame
) -> pl.DataFrame:
    """The values of the candidates from related tables."""
    return extending.compute(aggregated_rows, from_frame(related_definitions))


@for_auto
@artifact("other_rows")
def extended_data__auto(
    aggregated_rows: CheckedData,
    history_definitions: pl.DataFrame,
    related_definitions: pl.DataFrame,
    history_features: pl.DataFrame,
    related_features: pl.DataFrame,
    column_generators: tuple,
) -> CheckedData:
    """The checked data, with its free text and the candidates from other rows as columns."""
    defined = [*from_frame(history_definitions), *from_frame(related_definitions)]
    data = extending.extend(aggregated_rows, defined, [history_features, related_features])
    return extending.read_text(data, is_wanted="text" in column_generators)


@for_recipes
@artifact("other_rows")
def extended_data__recipes(checked_data: CheckedData) -> CheckedData:
    """The checked data, with its free text and the candidates from other rows as columns."""
    return extending.read_text(checked_data, is_wanted=False)
