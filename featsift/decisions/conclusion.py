"""From every stage's verdicts to a `Selection`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.decisions import alternatives, diagnostics
from featsift.decisions.profiling import list_identifying, profile_columns
from featsift.decisions.settling import settle
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.categories import without_levels
from featsift.messages import cautions
from featsift.messages.cautions import Caution
from featsift.messages.frontier import BeyondSize
from featsift.model_selection.cross_fitting import mark_fitted_rows
from featsift.selection import Selection
from featsift.selection.decisions import Decisions
from featsift.selection.outcomes import mark_shaped
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings


def conclude(
    data: CheckedData,
    defined: Sequence[Feature],
    stages: Sequence[Sequence[Verdict]],
    last: pl.DataFrame,
    warnings: Sequence[Caution | str],
    settings: Settings,
    workers: Workers,
    signal: bool,
    method: str | None = None,
    *,
    tracer: Tracer | None = None,
    ranked: Sequence[str] = (),
    associated: Collection[str] | None = None,
) -> Selection:
    """The Selection that these verdicts amount to.

    `defined` is every candidate that is not a raw column, and `last` the deciding stage's verdicts.
    `signal` is whether any columns beat a constant. `method` is the single method that chose, if
    the core flow did not. `ranked` has the columns from the best down, and `associated` those with
    a clear effect by themselves.
    """
    known = {name: Feature.raw(name) for name in data.names} | {f.name: f for f in defined}
    chosen, verdicts = settle(data, known, stages, last, settings)
    was_cut_short = workers.deadline.passed
    frontier, neighbours = None, {}
    if tracer:
        others = alternatives.list_runners_up(known, verdicts, last, ranked)
        frontier = tracer.trace(chosen, others)
        neighbours = alternatives.find_neighbours(data, chosen, others, verdicts, settings.seed)
        # A linear model has further shapes at other sizes.
        further = {f.name: f for f in frontier.list_definitions() if f.name not in known}
        verdicts |= {
            name: Verdict.of(name, "frontier", BeyondSize(len(chosen))) for name in further
        }
        defined = [*defined, *further.values()]
    rows, evidence = Decisions(mark_shaped(verdicts, chosen), neighbours).show(chosen, defined)
    notes = [
        *warnings,
        *diagnostics.about_features(data, chosen),
        *diagnostics.about_settings(data, settings),
        *diagnostics.about_signal(bool(chosen), signal, method),
    ]
    if was_cut_short:
        notes.append(cautions.SearchStoppedEarly(settings.time_budget))
    offered = list(dict.fromkeys([*chosen, *(frontier.list_definitions() if frontier else ())]))
    return Selection(
        chosen,
        {name: data.types[name] for name in inputs_of(chosen)},
        result_frames.verdicts(rows),
        evidence=evidence,
        warnings=list(dict.fromkeys(map(str, notes))),
        candidates=list(map(_without_levels, defined)),
        passed=[(v.feature, v.stage, str(v.reason)) for stage in stages for v in stage if v.kept],
        settings=settings.described(),
        data=_describe_data(data, chosen, offered, associated),
        profile=profile_columns(data, inputs_of(offered)),
        frontier=frontier,
    )


def _describe_data(
    data: CheckedData,
    chosen: Sequence[Feature],
    offered: Sequence[Feature],
    associated: Collection[str] | None,
) -> dict[str, Any]:
    """The `data` of a saved selection. `offered` has the features at every size of the frontier."""
    described = data.summary.to_saved(inputs_of(offered))
    if associated is not None:
        described["associated"] = [name for name in inputs_of(offered) if name in associated]
    if identifying := list_identifying(data, offered):
        described["identifying"] = identifying
    return {
        "target": data.target,
        "task": data.task,
        "classes": data.saved_classes,
        **data.target_kind.to_saved(),
        "columns": len(data.summary.columns) - len(data.targets),
        **described,
        **mark_fitted_rows(data, offered, chosen),
    }


def _without_levels(feature: Feature) -> Feature:
    """Only a chosen feature needs its table of levels, which is large and comes from the data."""
    return replace(feature, parameters=without_levels(feature.parameters))
