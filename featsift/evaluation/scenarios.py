"""Further evaluations, for the ways in which new rows may be harder than the held-out ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.data.structure import find_clock
from featsift.data.subjects import find_subjects
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError
from featsift.evaluation.folds import OuterFolds, count_default_folds, cut_outer_folds
from featsift.evaluation.running import hold_out
from featsift.execution.budget import with_share
from featsift.execution.sending import derive
from featsift.features.feature import Feature
from featsift.model_selection.leaks import TargetLeak
from featsift.model_selection.nested import Scored

WITHOUT, UNSEEN, LATER = "without", "unseen", "later"
_TITLES = {
    WITHOUT: "evaluating without likely leaks",
    UNSEEN: "evaluating on unseen IDs",
    LATER: "evaluating on later rows",
}
# Folds need no second look if fewer of their test rows have a known ID, or precede a training row.
MIN_EASY_SHARE = 0.1
_SCHEMA = {
    "scenario": pl.String(),
    "columns": pl.List(pl.String),
    "score": pl.Float64(),
    "constant": pl.Float64(),
    "beats_constant": pl.Boolean(),
}


@dataclass(frozen=True)
class Scenario:
    """The user's settings on other columns or other folds."""

    name: str
    columns: list[str]
    data: CheckedData
    folds: Sequence[Split] = ()
    roles: CheckedData | None = None  # the rows with the groups or times to cut new folds by


class Outcome(NamedTuple):
    name: str
    columns: list[str]
    score: float | None = None
    constant: float | None = None
    beats_constant: bool = False
    failure: str = ""


def without_leaks(
    data: CheckedData, folds: Sequence[Split], found: Sequence[TargetLeak]
) -> Iterator[Scenario]:
    """The same folds, without every column behind a likely leak."""
    if not (names := list(dict.fromkeys(name for each in found for name in each.columns))):
        return
    same = OuterFolds(folds)
    if isinstance(folds, OuterFolds) and folds.screens:
        same.screens = folds.screens.excluding(names)
    yield Scenario(WITHOUT, names, derive(CheckedData.excluding, data, names), same)


def for_new_ids(data: CheckedData, folds: Sequence[Split]) -> Iterator[Scenario]:
    """Folds that keep each ID on one side, if one repeats and the given folds do not."""
    if data.is_screened or (subjects := find_subjects(data, data.names)) is None:
        return
    codes = subjects.codes
    if np.mean([np.isin(codes[b], codes[a]).mean() for a, b in folds]) >= MIN_EASY_SHARE:
        roles = replace(data, groups=codes, groups_are_copies=False)
        yield Scenario(UNSEEN, [subjects.column], data, roles=roles)


def for_later_rows(
    data: CheckedData, folds: Sequence[Split], features: Sequence[Feature]
) -> Iterator[Scenario]:
    """Folds in time, if the features use a clock and the given folds are not in its order."""
    if data.time is not None or data.is_screened or (name := find_clock(data, features)) is None:
        return
    values = np.nan_to_num(data.X[:, data.positions([name])[0]], nan=-np.inf)
    time = np.unique(values, return_inverse=True)[1]
    if np.mean([(time[b] < time[a].max()).mean() for a, b in folds]) >= MIN_EASY_SHARE:
        yield Scenario(LATER, [name], data, roles=replace(data, time=time))


def foresee(
    data: CheckedData, folds: Sequence[Split], found: Sequence[TargetLeak]
) -> list[Scenario]:
    """Those that are known before any selection is made."""
    return [*without_leaks(data, folds, found), *for_new_ids(data, folds)]


def count_folds(scenarios: Sequence[Scenario]) -> int:
    return sum(
        len(each.folds) or count_default_folds(each.roles or each.data) for each in scenarios
    )


def announce_folds(
    on_fold: Callable[[str, int], None], title: str, folds: int, later: int
) -> Callable[[str, int], None]:
    """What `hold_out` calls before each of so many folds, which so many `later` ones follow."""
    return lambda _, at: on_fold(f"{title}, fold {at + 1} of {folds}", folds - at + later)


def run(
    graph: RunningGraph, scenarios: Sequence[Scenario], on_fold: Callable[[str, int], None]
) -> list[Outcome]:
    """One that cannot be run says why, since the main evaluation must not be lost."""
    outcomes = []
    for place, scenario in enumerate(scenarios):
        try:
            with with_share(1 / (len(scenarios) - place)):
                outcomes.append(
                    _run_one(graph, scenario, on_fold, count_folds(scenarios[place + 1 :]))
                )
        except FeatsiftError as error:
            cause = str(error).split(". ")[0].rstrip(".")  # its advice is for the main evaluation
            outcomes.append(Outcome(scenario.name, scenario.columns, failure=cause))
    return outcomes


def _run_one(
    graph: RunningGraph, scenario: Scenario, on_fold: Callable[[str, int], None], later: int
) -> Outcome:
    if not scenario.data.width:
        raise FeatsiftError("no other column is left.")
    if monotone := graph.settings.monotone:  # which refuses a column that is left out
        left = {*scenario.data.names, *(each.name for each in scenario.data.formulas)}
        changed = {"monotone": {name: monotone[name] for name in monotone if name in left} or None}
        graph = replace(graph, settings=graph.settings.model_copy(update=changed), driver=None)
    folds = scenario.folds
    if scenario.roles is not None:
        folds = cut_outer_folds(scenario.roles, None, graph.settings.seed + 1, graph.settings.gap)
    announce = announce_folds(on_fold, _TITLES[scenario.name], len(folds), later)
    held = hold_out({"": graph}, graph, scenario.data, folds, announce)[""]
    means = _average(held.selected), _average(held.constant)
    return Outcome(scenario.name, scenario.columns, *means, held.beats_constant)


def _average(folds: Sequence[Scored]) -> float | None:
    scores = [each.score for each in folds if not np.isnan(each.score)]
    return float(np.mean(scores)) if scores else None


def tabulate(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    return pl.DataFrame([each[: len(_SCHEMA)] for each in outcomes], _SCHEMA, orient="row")
