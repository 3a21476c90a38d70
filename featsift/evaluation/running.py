"""The selection, made on each outer fold's training rows and scored on its test rows."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from featsift.data.dataset import CheckedData
from featsift.data.extending import add_needed
from featsift.data.splits import (
    Split,
    order_by_priority,
)
from featsift.dataflows.rerun import RunningGraph
from featsift.driver import Driver
from featsift.evaluation.folds import OuterFolds
from featsift.evaluation.time_limit import TimeLimit
from featsift.execution.budget import NEVER, get_deadline, with_share
from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.nested import Scored
from featsift.model_selection.skill import Skill, find_margin, measure_skill
from featsift.process import restoring_filters
from featsift.selection import Selection

SELECTING_SHARE = 0.65  # of a time budget; the rest is for scoring

Graph = Driver | RunningGraph


class Run(NamedTuple):
    selection: Selection
    seconds: float
    was_cut_short: bool


@dataclass(frozen=True)
class HeldOut:
    """What one way of selecting did in the outer folds. Each list has an item for each fold."""

    selections: list[Selection]
    seconds: list[float]
    selected: list[Scored]
    everything: list[Scored]
    constant: list[Scored]
    gain: nested.Comparison  # over all columns
    conclusive: bool
    beats_constant: bool
    skill: Skill
    metric: str
    evaluator: Evaluator  # of those folds
    time_limit: TimeLimit


def run_selection(driver: Graph, data: CheckedData, frontier: bool = False) -> Run:
    """The driver's selection on these rows, without its frontier unless that is wanted."""
    start = time.perf_counter()
    given: dict[str, Any] = {"checked_data": data, **({} if frontier else {"tracer": None})}
    if data.is_part:  # what holds of a fold's rows, such as their number, is untrue of the table
        given["data_warnings"] = []
    selection = driver.execute(["selection"], overrides=given)["selection"]
    return Run(selection, time.perf_counter() - start, get_deadline().passed)


@restoring_filters()
def hold_out(
    drivers: Mapping[str, Graph],
    scoring: Graph,
    data: CheckedData,
    folds: Sequence[Split],
    on_run: Callable[[str, int], None],
    frontier: bool = False,
) -> dict[str, HeldOut]:
    """Run each driver on each fold's training rows alone, and score what it chose on the rest.

    `scoring` supplies the model and the metric. If any result is inconclusive and there are spare
    folds, every driver runs on those too.
    """
    screens = folds.screens if isinstance(folds, OuterFolds) else None
    data = screens.data if screens else data
    inner = scoring.execute(["evaluator"], overrides={"checked_data": data})["evaluator"]
    with with_share(1 - SELECTING_SHARE):
        scorer = nested.make_evaluator(inner, folds, models=1 + len(drivers))
    runs: dict[str, list[Run]] = {name: [] for name in drivers}
    selected: dict[str, list[Scored]] = {name: [] for name in drivers}
    everything: list[Scored] = []
    constant: list[Scored] = []
    done: list[Split] = []
    margin = 0.0
    for cut in (folds, folds.spare if isinstance(folds, OuterFolds) else ()):
        gains = (nested.compared(each, everything, done) for each in selected.values())
        if not cut or (done and all(gain.is_conclusive(margin) for gain in gains)):
            break
        names = screens.names if screens else [data.names] * len(cut)
        baselines = None
        if get_deadline() == NEVER:  # first, as it may refuse the metric
            baselines = nested.score_baselines(replace(scorer, given_splits=cut), names)
        order = order_by_priority(data, cut) if get_deadline() != NEVER else range(len(cut))
        parts = (screens.take(n, cut[n][0]) if screens else data.take(cut[n][0]) for n in order)
        with with_share(SELECTING_SHARE):
            in_turn = _select_in_turn(drivers, parts, len(cut), on_run, frontier)
        by_number = dict(zip(order, in_turn, strict=False))
        ran = sorted(by_number)
        by_fold = [by_number[number] for number in ran]
        needed = (
            f
            for own in by_fold
            for run in own
            for f in run.selection._list_derived(every_size=True)
        )
        scorer = replace(scorer, data=add_needed(scorer.data, needed))
        evaluator = replace(scorer, given_splits=[cut[number] for number in ran])
        baselines = baselines or nested.score_baselines(evaluator, [names[n] for n in ran])
        everything += baselines[0]
        constant += baselines[1]
        for name, own in zip(drivers, zip(*by_fold, strict=True), strict=True):
            runs[name] += own
            selected[name] += nested.score(evaluator, [run.selection._chosen for run in own])
        done += evaluator.splits
        evaluator = replace(scorer, given_splits=done)
        margin = find_margin(evaluator, everything, constant)
    results = {}
    for name, ours in selected.items():
        gain = nested.compared(ours, everything, done)
        subsets = [run.selection._chosen for run in runs[name]]
        results[name] = HeldOut(
            selections=[run.selection for run in runs[name]],
            seconds=[run.seconds for run in runs[name]],
            selected=ours,
            everything=everything,
            constant=constant,
            gain=gain,
            conclusive=gain.is_conclusive(margin),
            beats_constant=nested.beats_constant(evaluator, subsets, ours, constant),
            skill=measure_skill(evaluator, ours, everything, constant),
            metric=inner.learner.metric.name(data),
            evaluator=evaluator,
            time_limit=TimeLimit(
                stopped=sum(run.was_cut_short for run in runs[name]),
                folds=len(done),
                planned=len(folds),
                is_quick=nested.is_quick(scorer),
            ),
        )
    return results


def _select_in_turn(
    drivers: Mapping[str, Graph],
    parts: Iterable[CheckedData],
    count: int,
    on_run: Callable[[str, int], None],
    frontier: bool,
) -> list[list[Run]]:
    """Every driver's run on each fold's training rows, for as many folds as there is time."""
    by_fold: list[list[Run]] = []
    for number, part in enumerate(parts):
        by_fold.append([])
        for place, (name, driver) in enumerate(drivers.items()):
            on_run(name, number)
            with with_share(1 / ((count - number) * len(drivers) - place)):
                by_fold[-1].append(run_selection(driver, part, frontier))
        if get_deadline().seconds_left < sum(run.seconds for run in by_fold[-1]) / 2:
            break
    return by_fold
