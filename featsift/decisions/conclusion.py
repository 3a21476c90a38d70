"""From every stage's verdicts to one final verdict on each column and candidate."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.limits import Limits
from featsift.data.splits import is_sorted_by_target
from featsift.decisions import alternatives, diagnostics
from featsift.decisions.profiling import list_identifying, profile_columns
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.categories import without_levels
from featsift.messages import cautions, reasons
from featsift.messages.cautions import Caution
from featsift.messages.generation import SettingsNotUsed
from featsift.messages.reasons import Reason
from featsift.messages.validity import SortedByTarget
from featsift.model_selection.cross_fitting import mark_fitted_rows
from featsift.selection import Selection
from featsift.selection.fates import Fates
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings


def on_base(
    data: CheckedData,
    base: Sequence[str],
    ranking: pl.DataFrame | None,
    signal: bool,
    noise: Collection[str],
) -> list[Verdict]:
    """Why each column is or is not a base feature. `noise` has those that failed every test."""
    places = {} if ranking is None else dict(ranking.select("feature", "rank").iter_rows())
    chosen, rows = data.usable(base), []
    inside = set(chosen)
    from_top = sum(places.get(name, data.width + 1) <= len(chosen) for name in chosen)
    by_rank = bool(chosen) and from_top >= len(chosen) - len(data.keep)
    for name in data.names:
        place = reasons.Place(places.get(name), data.width)
        reason: Reason
        if name in inside:
            reason = reasons.BaseFeature(place)
        elif not chosen and not signal:
            reason = reasons.NoSignal(place)
        elif by_rank and name in noise:
            reason = reasons.LikeNoise(place)
        elif by_rank:
            reason = reasons.BelowBaseCut(place, len(chosen))
        else:
            reason = reasons.NotInGivenBase(place)
        rows.append(Verdict.of(name, "base", reason))
    return rows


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
    associated: Collection[str] | None = None,
) -> Selection:
    """The Selection that these verdicts amount to.

    `defined` is every candidate that is not a raw column. `last` is the deciding stage's verdicts,
    ordered by its `score` column if it has one; anything else ends at the first stage to drop it.
    `signal` is whether any columns beat a constant. `method` is the single method that chose, if
    the core flow did not. `associated` has the columns with a clear effect by themselves.
    """
    known = {name: Feature.raw(name) for name in data.names} | {f.name: f for f in defined}
    chosen, verdicts = _settle(data, known, stages, last, settings)
    verdicts = _complete_reasons(verdicts, chosen, defined)
    was_cut_short = workers.deadline.passed
    frontier = None
    if tracer:
        others = alternatives.list_runners_up(known, verdicts, last, tracer.runners_up)
        frontier = tracer.trace(chosen, others)
        verdicts = alternatives.mark_redundant(data, chosen, others, verdicts, settings.seed)
    offered = list(dict.fromkeys([*chosen, *(frontier.list_definitions() if frontier else ())]))
    notes = [
        *warnings,
        *diagnostics.about_features(data, chosen),
        *_check_generation(settings),
        *_check_row_order(data, settings),
        *_check_outcome(bool(chosen), signal, method),
    ]
    if was_cut_short:
        notes.append(cautions.SearchStoppedEarly(settings.time_budget))
    described = {key: value for key, value in data.table.items() if key != "columns"}
    if associated is not None:
        described["associated"] = [name for name in inputs_of(offered) if name in associated]
    spellings = described.pop("reading", {})
    if needed := {name: spellings[name] for name in inputs_of(offered) if name in spellings}:
        described["reading"] = needed
    if identifying := list_identifying(data, offered):
        described["identifying"] = identifying
    return Selection(
        chosen,
        {name: data.types[name] for name in inputs_of(chosen)},
        verdicts,
        warnings=list(dict.fromkeys(map(str, notes))),
        candidates=list(map(_without_levels, defined)),
        passed=[(v.feature, v.stage, v.reason) for stage in stages for v in stage if v.kept],
        settings=settings.described(),
        data={
            "target": data.target,
            "task": data.task,
            "classes": data.saved_classes,
            **data.target_kind.to_saved(),
            "columns": len(data.table["columns"]) - len(data.targets),
            **described,
            **mark_fitted_rows(data, offered, chosen),
        },
        profile=profile_columns(data, inputs_of(offered)),
        frontier=frontier,
    )


def _complete_reasons(
    verdicts: pl.DataFrame, chosen: Sequence[Feature], defined: Sequence[Feature]
) -> pl.DataFrame:
    """The verdicts, in which each reason says how its column is used and how its partner fared."""
    named = [*inputs_of([*chosen, *defined]), *verdicts["related"].drop_nulls()]
    involved = verdicts.filter(pl.col("feature").is_in(named) | pl.col("related").is_not_null())
    rows = {row["feature"]: row for row in involved.iter_rows(named=True)}
    fates = Fates(rows, chosen, defined)
    completed = {name: fates.complete_reason(name) for name in rows}
    reason = pl.col("feature").replace_strict(
        completed, default=pl.col("reason"), return_dtype=pl.String
    )
    return verdicts.with_columns(reason=reason)


def _without_levels(feature: Feature) -> Feature:
    """Only a chosen feature needs its table of levels, which is large and comes from the data."""
    return replace(feature, parameters=without_levels(feature.parameters))


def _check_generation(settings: Settings) -> Iterator[Caution]:
    """A warning if settings ask for features that this flow never makes."""
    asked = {
        "generate": set(settings.generate or ()) - {"pairs"},
        "cross_fit": settings.cross_fit,
        "formulas": settings.formulas and not settings.runs_core_flow,
    }
    unused = [name for name, value in asked.items() if value]
    if unused and not (settings.runs_core_flow and settings.preset == "auto"):
        yield SettingsNotUsed(unused, settings.method or settings.preset)


def _check_row_order(data: CheckedData, settings: Settings) -> Iterator[Caution]:
    """The recipes cut their folds in row order, unless that is the order of the target."""
    in_row_order = data.time is None and data.groups is None and isinstance(settings.cv, int | None)
    if settings.preset in ("classic", "paper") and in_row_order and is_sorted_by_target(data):
        yield SortedByTarget(data.target)


def _check_outcome(has_features: bool, signal: bool, method: str | None) -> Iterator[Caution]:
    if not signal:
        yield cautions.KeptWithoutSignal() if has_features else cautions.NoSignal()
    elif not has_features:
        yield cautions.NothingKeptDespiteSignal(method)


def _settle(
    data: CheckedData,
    known: Mapping[str, Feature],
    stages: Iterable[Sequence[Verdict]],
    last: pl.DataFrame,
    settings: Settings,
) -> tuple[list[Feature], pl.DataFrame]:
    """The chosen features, most useful first, and a Verdicts frame that starts with them."""
    final: dict[str, Verdict] = {verdict.feature: verdict for verdict in data.set_aside}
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
    for name in known.keys() - final.keys():
        final[name] = Verdict.of(name, "override", reasons.LeftOutOfOverride())
    names = [*(f.name for f in chosen), *data.table["columns"], *known]
    return chosen, result_frames.verdicts(
        final[name] for name in dict.fromkeys(names) if name in final
    )


def _within_limits(
    wanted: Sequence[Feature], keep: Collection[str], limits: Limits
) -> tuple[list[Feature], list[Verdict]]:
    """The features that fit, and a verdict for each that does not."""
    if not limits.find_broken(wanted):
        return list(wanted), []
    excess = limits.find_excess(wanted, (feature for feature in wanted if feature.name in keep))
    cut = [Verdict.of(feature.name, "limit", broken) for feature, broken in excess.items()]
    return [feature for feature in wanted if feature not in excess], cut
