"""The `staged` funnel: variance, a univariate score, components if need be, then one selector."""

import polars as pl
from hamilton.function_modifiers import config, resolve_from_config

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.dataflows.edges import repeats
from featsift.dataflows.rerun import Rerun
from featsift.features.feature import from_frame, to_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Definitions, Verdicts
from featsift.selection import Selection
from featsift.selectors import funnel, single_method
from featsift.selectors.auto.generation import drop_screened_out
from featsift.settings import Settings

_staged = config.when(flow="staged")


@_staged
@artifact("filter", Verdicts, internal=True)
def shortlist__staged(
    checked_data: CheckedData,
    variance_filtered_set: pl.DataFrame,
    univariate_scores: pl.DataFrame,
    univariate_count: int | None,
) -> pl.DataFrame:
    """The filtered columns that score best by themselves."""
    return funnel.shortlist(
        checked_data, variance_filtered_set, univariate_scores, univariate_count
    )


@_staged
@artifact("components", Definitions, internal=True)
def reduced_definitions__staged(
    checked_data: CheckedData,
    shortlist: pl.DataFrame,
    reduction: str,
    reduce_above: int,
    component_count: int | None,
    standardize: bool,
    max_inputs: int | None,
) -> pl.DataFrame:
    """The components that replace a shortlist that is still too wide."""
    passed = result_frames.surviving(checked_data, shortlist)
    return funnel.reduced(passed, reduction, reduce_above, component_count, standardize, max_inputs)


@config.when(flow="staged", operators="")
@artifact("components", Definitions, internal=True)
def staged_definitions__alone(reduced_definitions: pl.DataFrame) -> pl.DataFrame:
    """The new features that the last selector sees."""
    return reduced_definitions


@config(lambda given: given.get("flow") == "staged" and given.get("operators") != "")
@artifact("components", Definitions, internal=True)
def staged_definitions__with_pairs(
    reduced_definitions: pl.DataFrame, feature_definitions: pl.DataFrame
) -> pl.DataFrame:
    """The new features that the last selector sees. Any column may feed a pair, dropped or not."""
    passed = from_frame(drop_screened_out(feature_definitions))
    return to_frame([*from_frame(reduced_definitions), *passed])


@_staged
@resolve_from_config(decorate_with=lambda method: repeats(method))
@artifact("model", internal=True)
def staged_result__staged(
    checked_data: CheckedData,
    shortlist: pl.DataFrame,
    staged_definitions: pl.DataFrame,
    method: str,
    rerun: Rerun,
) -> pl.DataFrame:
    """What `method` makes of the columns and new features that have come through."""
    return rerun.compute_frame(
        method, funnel.candidates(checked_data, shortlist, from_frame(staged_definitions))
    )


@_staged
@artifact("selection")
def selection__staged(
    evaluator: Evaluator,
    rerun: Rerun,
    checked_data: CheckedData,
    variance_filtered_set: pl.DataFrame,
    shortlist: pl.DataFrame,
    staged_definitions: pl.DataFrame,
    staged_result: pl.DataFrame,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen features, and the reason for every column and candidate."""
    defined = from_frame(staged_definitions)
    replaced = funnel.on_reduced(result_frames.surviving(checked_data, shortlist), defined)
    return single_method.conclude(
        checked_data,
        staged_result,
        evaluator,
        data_warnings,
        settings,
        defined=defined,
        stages=[
            result_frames.verdicts_in(variance_filtered_set),
            result_frames.verdicts_in(shortlist),
            replaced,
        ],
        repeat=rerun.make_repeat("staged_result", "staged_definitions"),
    )
