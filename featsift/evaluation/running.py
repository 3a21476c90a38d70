"""The selection, made on each outer fold's training rows and scored on its test rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from featsift.data.dataset import CheckedData
from featsift.data.extending import add_needed
from featsift.data.splits import Split
from featsift.evaluation.folds import OuterFolds
from featsift.evaluation.selecting import Graph, Run, Selections
from featsift.evaluation.time_limit import TimeLimit
from featsift.execution.budget import NEVER, get_deadline, with_share
from featsift.execution.sending import derive
from featsift.execution.threads import limiting_native_threads
from featsift.execution.workers import one_run
from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.nested import Scored
from featsift.model_selection.skill import Skill, find_margin, measure_skill
from featsift.process import restoring_filters
from featsift.selection import Selection

SELECTING_SHARE = 0.65  # of a time budget; the rest is for scoring
_LEAST_SHARE = 0.2  # for selecting, however long the scoring takes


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


def start_ahead(
    drivers: Mapping[str, Graph],
    scoring: Graph,
    data: CheckedData,
    folds: Sequence[Split],
    frontier: bool = False,
) -> Selections | None:
    """The selections for `hold_out`, which a cluster can make while the caller does other work.

    None with a time budget, of which their share is not known yet.
    """
    if get_deadline() != NEVER:
        return None
    workers = scoring.execute(["workers"])["workers"]
    return Selections.in_folds(drivers, data, folds, workers, frontier)


def _divide_time(fold_seconds: float) -> tuple[int | None, float]:
    """How many folds there is time to score, and the share that this leaves their selections."""
    left = get_deadline().seconds_left
    if not fold_seconds or left <= 0:
        return None, SELECTING_SHARE
    folds = max(1, int((1 - SELECTING_SHARE) * left / fold_seconds))
    return folds, min(SELECTING_SHARE, max(_LEAST_SHARE, 1 - fold_seconds / left))


@one_run()
@restoring_filters()
@limiting_native_threads()  # as in a node, which a comparison is not
def hold_out(
    drivers: Mapping[str, Graph],
    scoring: Graph,
    data: CheckedData,
    folds: Sequence[Split],
    on_run: Callable[[str, int], None],
    frontier: bool = False,
    started: Selections | None = None,
    max_rows: int | None = None,
) -> dict[str, HeldOut]:
    """Run each driver on each fold's training rows alone, and score what it chose on the rest.

    `scoring` supplies the model and the metric. If any result is inconclusive and there are spare
    folds, every driver runs on those too. With `max_rows`, they select on a sample of those rows.
    """
    screens = folds.screens if isinstance(folds, OuterFolds) else None
    data = screens.data if screens else data
    inner = scoring.execute(["evaluator"], overrides={"checked_data": data})["evaluator"]
    with with_share(1 - SELECTING_SHARE):
        scorer = nested.make_evaluator(inner, folds, models=1 + len(drivers))
    max_folds, share = _divide_time(nested.predict_fold_seconds(scorer, 1 + len(drivers)))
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
        selections = None if done else started
        with with_share(share):
            selections = selections or Selections.in_folds(
                drivers, data, cut, inner.workers, frontier, max_folds, max_rows
            )
        selections.announce(on_run)
        baselines = None
        # Here they come first, as they may refuse the metric. On a cluster they come last, and so
        # occupy the workers that have no fold left.
        if get_deadline() == NEVER:
            baselines = nested.score_baselines(replace(scorer, given_splits=cut), names)
        by_number = selections.collect()
        ran = sorted(by_number)
        by_fold = [by_number[number] for number in ran]
        needed = [
            f
            for own in by_fold
            for run in own
            for f in run.selection._list_derived(every_size=True)
        ]
        scorer = replace(scorer, data=derive(add_needed, scorer.data, needed))
        evaluator = replace(scorer, given_splits=[cut[number] for number in ran])
        baselines = baselines or nested.score_baselines(evaluator, [names[n] for n in ran])
        everything += baselines[0]
        constant += baselines[1]
        for name, own in zip(drivers, zip(*by_fold, strict=True), strict=True):
            runs[name] += own
            chosen = [run.selection._chosen for run in own]
            selected[name] += nested.score(evaluator, chosen, baselines[0])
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
                max_rows=max_rows,
            ),
        )
    return results
