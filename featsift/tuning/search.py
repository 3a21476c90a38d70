"""Bayesian optimisation of LightGBM on the selected features, through Optuna."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.execution.budget import NEVER, Deadline, ending_by, find_deadline
from featsift.execution.workers import Workers
from featsift.messages.cautions import Caution
from featsift.messages.text import counted
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.models.learner import Learner
from featsift.models.metrics import UndefinedScoreError
from featsift.process import Shared
from featsift.selection import Selection
from featsift.tuning import space
from featsift.tuning.model import TunedModel
from featsift.tuning.scoring import MOST_ROWS, TrialScores
from featsift.tuning.space import Trial

UNPRUNED_TRIALS, PUBLISHED_RANDOM_TRIALS = 5, 10  # at the start of a search
MOST_MEMBERS = 5
DEFAULT_WORK = 40e6  # about two minutes of one core, in the units of `Plan.numbers`


@dataclass(frozen=True)
class ConstantModel(Caution):
    code = "constant_model"

    def __str__(self) -> str:
        return "No feature was selected, so the model predicts a constant."


@dataclass(frozen=True)
class EstimatorNotTuned(Caution):
    code = "estimator_not_tuned"

    def __str__(self) -> str:
        return "Your estimator chose the features, but is not tuned: the tuned model is LightGBM."


@dataclass(frozen=True)
class NoTrialScored(Caution):
    code = "no_trial_scored"
    trials: int

    def __str__(self) -> str:
        cause = "the metric was undefined in every fold" if self.trials else "time ran out"
        return f"No trial was scored, as {cause}, so the model has untuned parameters."


@dataclass(frozen=True)
class TuningStoppedEarly(Caution):
    code = "tuning_stopped_early"
    trials: int

    def __str__(self) -> str:
        return f"Tuning stopped early, at time_budget, after {counted(self.trials, 'trial')}."


@dataclass(frozen=True)
class Plan:
    """How to search, and for how long."""

    as_published: bool
    trials: int | None
    seconds: float | None

    def numbers(self, data: CheckedData, folds: Sequence[Split]) -> Iterable[int]:
        """One for each trial. The default goes by size, not by the clock, so that it repeats."""
        if self.trials is not None:
            return range(self.trials)
        if self.seconds is not None:
            return itertools.count()
        if self.as_published:
            return range(100)
        trees = len(data.classes) if len(data.classes) > 2 else 1
        work = (
            trees
            * (data.width + 10)
            * sum(min(len(train), MOST_ROWS) + 3_000 for train, _ in folds)
        )
        return range(int(np.clip(DEFAULT_WORK / work, 6, 50)))

    def deadline(self, shared: Deadline) -> Deadline:
        with ending_by(shared):
            return find_deadline(self.seconds)


def tune(
    checked: CheckedData,
    selection: Selection,
    folds: Sequence[Split],
    learner: Learner,
    plan: Plan,
    workers: Workers,
) -> TunedModel:
    """Search on the folds, then refit the best trials on every row."""
    features = tuple(selection._chosen)
    generated = compute_for_training(checked, [each for each in features if each.kind != "column"])
    raw = checked.only(each.name for each in features if each.kind == "column")
    data = raw.joined(generated).only(selection.features)
    if plan.as_published and data.classes:
        learner = learner.scoring_by_default("f1_weighted")
    metric = learner.metric.name(data)
    if not data.width:
        notes = [str(ConstantModel())]
        return TunedModel(
            selection, data, (), parameters=(), trials=0, metric=metric, warnings=notes
        )
    # The folds compute the features themselves, since a target mean must not see their test rows.
    evaluator = Evaluator(checked, learner, workers, given_splits=folds)
    constraints = _find_constraints(selection)
    ranked, count = _search(data, evaluator, features, constraints, plan)
    hurried = workers.deadline.passed
    best = ranked or [Trial(space.starts(data)[0] | constraints)]
    if hurried and not ranked:
        best = [best[0].in_larger_steps()]
    elif plan.as_published or hurried:
        best = best[:1]
    else:
        best = [trial.in_smaller_steps() for trial in best[: min(MOST_MEMBERS, 1 + count // 4)]]
    return TunedModel(
        selection,
        data,
        workers.map(_refitted, enumerate(best), data, learner),
        parameters=[dict(trial.values) for trial in best],
        trials=count,
        metric=metric,
        warnings=list(map(str, _find_cautions(learner, count, bool(ranked), hurried))),
    )


def _find_constraints(selection: Selection) -> dict[str, Any]:
    """A monotone shape has its column's direction already, so the model must rise with it."""
    monotone = selection._settings.get("monotone") or {}
    rises = [
        int(each.kind == "shape" and each.parameters["axes"][0]["name"] in monotone)
        for each in selection._chosen
    ]
    return {"monotone_constraints": rises} if any(rises) else {}


def _search(
    data: CheckedData,
    evaluator: Evaluator,
    features: Subset,
    constraints: dict[str, Any],
    plan: Plan,
) -> tuple[list[Trial], int]:
    """The trials that were scored on every fold, best first, and how many were tried."""
    deadline, seed = plan.deadline(evaluator.deadline), evaluator.learner.seed
    folds = evaluator.splits[::-1]  # in time order, the last have the most training rows
    first = math.ceil(len(folds) / 3)
    scoring = TrialScores(replace(evaluator, given_splits=folds), features)
    scored: list[tuple[float, Trial]] = []
    count = 0
    undefined = None
    with _study(seed, plan.as_published) as (study, states):
        for start in () if plan.as_published else space.starts(data):
            study.enqueue_trial(start)

        def ask() -> tuple[Any, Trial]:
            asked = study.ask()
            if plan.as_published:
                space.suggest_as_published(asked, data)
            else:
                space.suggest(asked, data, is_monotone=bool(constraints))
            return asked, Trial(asked.params | constraints, deadline)

        trials = (ask() for _ in plan.numbers(data, folds))
        # The first trials depend on no other's score, so they can all run at once.
        independent = PUBLISHED_RANDOM_TRIALS if plan.as_published else UNPRUNED_TRIALS
        opening = list(itertools.islice(trials, independent if deadline == NEVER else 0))
        scoring.work_ahead({asked.number: trial for asked, trial in opening}, range(len(folds)))
        for asked, trial in itertools.chain(opening, trials):
            try:
                scores = scoring.score(asked.number, trial, range(first))
                asked.report(_average(scores), step=0)
                pruned = not np.isnan(scores).all() and asked.should_prune()
                if not pruned:
                    scores += scoring.score(asked.number, trial, range(first, len(folds)))
            except UndefinedScoreError as error:  # other parameters may predict within its range
                undefined, scores, pruned = error, [], False
            if deadline.passed:  # some of its fits were cut short
                break
            count += 1
            if pruned or not np.isfinite(score := _average(scores)):
                study.tell(asked, state=states.PRUNED if pruned else states.FAIL)
            else:
                study.tell(asked, score)
                scored.append((score, replace(trial, deadline=NEVER)))
    if undefined and not scored:
        raise undefined.with_fix("Pass another metric.")
    return [trial for _, trial in sorted(scored, key=lambda pair: -pair[0])], count


def _average(scores: Sequence[float]) -> float:
    """The mean over the folds in which the metric is defined."""
    defined = [score for score in scores if not math.isnan(score)]
    return float(np.mean(defined)) if defined else math.nan


@contextmanager
def _silence_optuna() -> Iterator[None]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


_silent_optuna = Shared(_silence_optuna)


@contextmanager
def _study(seed: int, as_published: bool) -> Iterator[tuple[Any, Any]]:
    """A silent study and Optuna's trial states. The user's own verbosity is put back after."""
    import optuna

    pruner = (
        optuna.pruners.NopPruner() if as_published else optuna.pruners.MedianPruner(UNPRUNED_TRIALS)
    )
    startup = PUBLISHED_RANDOM_TRIALS if as_published else 6
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup)
    with _silent_optuna:
        study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        yield study, optuna.trial.TrialState


def _refitted(member: tuple[int, Trial], data: CheckedData, learner: Learner) -> Any:
    number, trial = member
    return replace(learner, model=trial, seed=(learner.seed + number) % 2**31).fit(data).output


def _find_cautions(learner: Learner, count: int, scored: bool, hurried: bool) -> Iterator[Caution]:
    if learner.users_model:
        yield EstimatorNotTuned()
    if not scored:
        yield NoTrialScored(count)
    elif hurried:
        yield TuningStoppedEarly(count)
