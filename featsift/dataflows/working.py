"""The rows, folds and model that the core flow works with."""

from typing import Any

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.execution.workers import Workers
from featsift.models.learner import Learner
from featsift.selectors import referee as refereeing
from featsift.selectors.referee import Referee


@for_auto
@artifact("input", internal=True)
def working_rows__auto(checked_data: CheckedData, seed: int) -> np.ndarray:
    """The rows that the core flow looks at: all, or a sample of a very long table."""
    return refereeing.working_rows(checked_data, seed)


@for_recipes
@artifact("input", internal=True)
def working_rows__recipes(checked_data: CheckedData) -> np.ndarray:
    """Every row."""
    return np.arange(checked_data.height)


@for_auto
@artifact("input", internal=True)
def working_data__auto(checked_data: CheckedData, working_rows: np.ndarray) -> CheckedData:
    """The checked data on the working rows, with any wild value of the target drawn in."""
    return refereeing.working_data(checked_data, working_rows)


@for_recipes
@artifact("input", internal=True)
def working_data__recipes(checked_data: CheckedData) -> CheckedData:
    """The checked data."""
    return checked_data


@for_auto
@artifact("input", internal=True)
def referee(
    working_data: CheckedData, cv: Any, seed: int, gap: int, learner: Learner, workers: Workers
) -> Referee:
    """The folds and the model by which every cut is judged."""
    splits = refereeing.working_folds(working_data, cv, seed, gap)
    return Referee(splits, refereeing.working_learner(learner, working_data), workers, gap, cv)
