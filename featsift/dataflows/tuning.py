"""A tuned model on the selected features."""

from typing import Any

from featsift.data.dataset import CheckedData
from featsift.data.splits import make_folds
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.models.learner import Learner
from featsift.selection import Selection
from featsift.settings.registry import require_basic_task
from featsift.tuning import search
from featsift.tuning.model import TunedModel


@artifact("input", internal=True)
def tunable_target(checked_data: CheckedData) -> bool:
    """Refuses a target that cannot be tuned for, before the selection starts."""
    fix = "Fit a model of your own on the selected features."
    require_basic_task("tuned_model", checked_data.task, fix)
    return True


@artifact("tuning")
def tuned_model(
    workers: Workers,  # first, so that the time budget counts from the start
    extended_data: CheckedData,
    tunable_target: bool,
    selection: Selection,
    learner: Learner,
    cv: Any,
    seed: int,
    gap: int,
    preset: str,
    tune_trials: int | None,
    tune_seconds: float | None,
) -> TunedModel:
    """LightGBM on the selected features, tuned by Bayesian optimisation. It takes raw rows."""
    folds = make_folds(extended_data, cv, seed=seed, gap=gap)
    plan = search.Plan(preset == "paper", tune_trials, tune_seconds)
    return search.tune(extended_data, selection, folds, learner, plan, workers)
