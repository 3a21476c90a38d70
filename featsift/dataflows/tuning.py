"""A tuned model on the selected features."""

from typing import Any

from featsift.data.dataset import CheckedData
from featsift.data.splits import make_folds
from featsift.dataflows.artifact import artifact
from featsift.selection import Selection
from featsift.selectors import tuning
from featsift.selectors.learner import Learner
from featsift.selectors.tuned import TunedModel
from featsift.workers import Workers


@artifact("tuning")
def tuned_model(
    workers: Workers,  # first, so that the time budget counts from the start
    checked_data: CheckedData,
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
    folds = make_folds(checked_data, cv, seed=seed, gap=gap)
    plan = tuning.Plan(preset == "paper", tune_trials, tune_seconds)
    return tuning.tune(checked_data, selection, folds, learner, plan, workers)
