"""From every stage's verdicts to a `Selection`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.data.profiling import list_identifying, profile_columns, save_levels
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, inputs_of, list_needed
from featsift.features.kinds.categories import without_levels
from featsift.messages import cautions, reasons
from featsift.messages.cautions import Caution
from featsift.messages.reasons import BeyondSize
from featsift.messages.verdict import Verdict
from featsift.model_selection import diagnostics
from featsift.model_selection.cross_fitting import mark_fitted_rows
from featsift.selection import Selection
from featsift.selection.decisions import Decisions, Neighbour
from featsift.selection.outcomes import mark_shaped
from featsift.selectors.auto.refit import SignalGone
from featsift.selectors.frontier import Tracer
from featsift.selectors.substitutes import SAME_FAMILY, add_inputs, compare_features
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
        others = list_runners_up(known, verdicts, last, ranked)
        frontier = tracer.trace(chosen, others)
        neighbours = find_neighbours(data, chosen, others, verdicts, settings.seed)
        # A linear model has further shapes at other sizes.
        further = {f.name: f for f in frontier.list_definitions() if f.name not in known}
        verdicts |= {
            name: Verdict.of(name, "frontier", BeyondSize(len(chosen))) for name in further
        }
        defined = [*defined, *further.values()]
    defined = [*data.derived.values(), *defined]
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
        profile=profile_columns(data, inputs_of(offered), offered),
        frontier=frontier,
        was_cut_short=was_cut_short,
    )


def _describe_data(
    data: CheckedData,
    chosen: Sequence[Feature],
    offered: Sequence[Feature],
    associated: Collection[str] | None,
) -> dict[str, Any]:
    """The `data` of a saved selection. `offered` has the features at every size of the frontier."""
    described = data.summary.to_saved(inputs_of(offered))
    if data.summary.catalog and data.derived:
        described["other_rows"] = data.summary.catalog.restrict(
            list_needed(offered, data.derived)
        ).to_saved()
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
        **save_levels(data, offered),
    }


def _without_levels(feature: Feature) -> Feature:
    """Only a chosen feature needs its table of levels, which is large and comes from the data."""
    return replace(feature, parameters=without_levels(feature.parameters))


def settle(
    data: CheckedData,
    known: Mapping[str, Feature],
    stages: Iterable[Sequence[Verdict]],
    last: pl.DataFrame,
    settings: Settings,
) -> tuple[list[Feature], dict[str, Verdict]]:
    """The chosen features, most useful first, and the final verdicts in the order of the table.

    `last` is the deciding stage's verdicts, ordered by its `score` column if it has one. Anything
    else ends at the first stage to drop it.
    """
    final: dict[str, Verdict] = {verdict.feature: verdict for verdict in data.summary.set_aside}
    final |= {name: Verdict.of(name, "input", reasons.ReadAsWords()) for name in data.free_text}
    for stage in stages:
        for verdict in stage:
            if not verdict.kept:
                final.setdefault(verdict.feature, verdict)
    if "score" in last.columns:
        last = last.sort("score", descending=True, nulls_last=True, maintain_order=True)
    deciding = {verdict.feature: verdict for verdict in result_frames.verdicts_in(last)}
    data.usable(name for name in deciding if name not in known)  # refuses an unknown name
    deciding = {name: verdict for name, verdict in deciding.items() if name in known}
    keep = data.keeping_formulas().keep
    for name in known:
        if name in keep and not (name in deciding and deciding[name].kept):
            deciding[name] = result_frames.protected(name, "input")
    final |= deciding
    wanted = [known[name] for name, verdict in deciding.items() if verdict.kept]
    limits = Limits(settings.max_features, settings.max_inputs, settings.max_cost, data.costs)
    chosen, cut = _within_limits(wanted, keep, limits)
    final |= {verdict.feature: verdict for verdict in cut}
    for name in {*known, *data.derived} - final.keys():
        final[name] = Verdict.of(name, "override", reasons.LeftOutOfOverride())
    names = [*data.summary.columns, *data.derived, *known]
    return chosen, {name: final[name] for name in names if name in final}


def _within_limits(
    wanted: Sequence[Feature], keep: Collection[str], limits: Limits
) -> tuple[list[Feature], list[Verdict]]:
    """The features that fit, and a verdict for each that does not."""
    if not limits.find_broken(wanted):
        return list(wanted), []
    excess = limits.find_excess(wanted, (feature for feature in wanted if feature.name in keep))
    cut = [Verdict.of(feature.name, "limit", broken) for feature, broken in excess.items()]
    return [feature for feature in wanted if feature not in excess], cut


MAX_COMPARED = 1000  # the best of the dropped columns


def list_runners_up(
    known: Mapping[str, Feature],
    verdicts: Mapping[str, Verdict],
    last: pl.DataFrame,
    ranking: Sequence[str],
) -> list[Feature]:
    """Those that the `last` stage dropped, and then the columns below the cut of the ranking."""
    dropped = (each for each in verdicts.values() if not each.kept)
    stages = {each.feature: each.stage for each in dropped if each.code != SignalGone.code}
    names = [
        *(name for name in last["feature"] if name in stages),
        *(name for name in ranking if stages.get(name) == "base"),
    ]
    return [known[name] for name in dict.fromkeys(names) if name in known]


def find_neighbours(
    data: CheckedData,
    chosen: Sequence[Feature],
    runners_up: Sequence[Feature],
    verdicts: Mapping[str, Verdict],
    seed: int,
) -> dict[str, Neighbour]:
    """For each dropped column that is much like a kept feature or an input of one, the nearest.

    Its reason would otherwise read as that of noise. A verdict that names a feature needs none.
    """
    used = set(inputs_of(chosen))
    columns = (each for each in runners_up if each.kind == "column" and each.name not in used)
    dropped = tuple(each for each in columns if verdicts[each.name].related is None)[:MAX_COMPARED]
    parts = add_inputs(chosen[:MAX_COMPARED])[:MAX_COMPARED]
    similarities = compare_features(data, parts, dropped, seed).T
    return {
        column.name: Neighbour(parts[row.argmax()].name, float(row.max()))
        for column, row in zip(dropped, similarities, strict=True)
        if row.max(initial=0) >= SAME_FAMILY
    }
