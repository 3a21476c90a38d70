"""One trial of the tuning: the values that it may take, and the booster that they describe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from featsift.data.class_shares import relative_weights
from featsift.data.dataset import CheckedData
from featsift.execution.budget import Deadline
from featsift.models.boosting import explain_failure, library, prepare_lightgbm
from featsift.models.fitted import Fitted


def suggest_as_published(trial: Any, data: CheckedData) -> None:
    """The space of Jung, Jung and Cole (2023)."""
    trial.suggest_float("learning_rate", 0.01, 1, log=True)
    trial.suggest_int("num_iterations", 100, 800)
    trial.suggest_int("num_leaves", 10, 100)


def suggest(trial: Any, data: CheckedData, *, is_monotone: bool) -> None:
    """The trees' size, their regularisation and the objective."""
    trial.suggest_float("learning_rate", 0.015, 0.2, log=True)
    trial.suggest_int("num_iterations", 60, 600, log=True)
    trial.suggest_int("num_leaves", 3, 96, log=True)
    trial.suggest_int("min_data_in_leaf", 1, _most_in_leaf(data), log=True)
    trial.suggest_float("feature_fraction", 0.15, 1)
    trial.suggest_float("bagging_fraction", 0.5, 1)
    trial.suggest_float("lambda_l2", 0.01, 50, log=True)
    trial.suggest_categorical("extra_trees", [False, True])
    if data.classes:
        trial.suggest_categorical("balance_classes", [False, True])
        return
    trial.suggest_categorical("target_power", [1.0, 0.5])
    objectives = ["l2", "huber"] if is_monotone else ["l2", "huber", "l1"]  # LightGBM's own limit
    if trial.suggest_categorical("objective", objectives) == "huber":
        trial.suggest_float("alpha", 0.05, 1, log=True)


def starts(data: CheckedData) -> list[dict[str, Any]]:
    """The first trials: unlike one another, and each good on some common kind of table."""
    shape = ("learning_rate", "num_iterations", "num_leaves", "min_data_in_leaf")
    restraint = ("feature_fraction", "bagging_fraction", "lambda_l2", "extra_trees")
    plain, robust = {"objective": "l2"}, {"objective": "huber", "alpha": 0.4}
    trials = []
    for sizes, limits, objective, power in (
        ((0.05, 250, 31, 15), (0.6, 0.9, 1.0, False), plain, 1.0),
        ((0.07, 500, 32, 2), (0.6, 1.0, 5.0, True), robust, 1.0),
        ((0.05, 400, 64, 6), (0.3, 1.0, 1.0, False), plain, 0.5),
        ((0.04, 200, 5, 10), (0.7, 0.7, 5.0, False), plain, 1.0),
        ((0.05, 500, 24, 2), (0.7, 1.0, 5.0, True), plain, 1.0),
        ((0.08, 400, 48, 8), (0.4, 1.0, 1.0, False), robust, 0.5),
    ):
        values: dict[str, Any] = dict(zip(shape + restraint, sizes + limits, strict=True))
        values["min_data_in_leaf"] = min(values["min_data_in_leaf"], _most_in_leaf(data))
        aim = (
            {"balance_classes": power != 1}
            if data.classes
            else {**objective, "target_power": power}
        )
        trials.append(values | aim)
    return trials


def _most_in_leaf(data: CheckedData) -> int:
    return int(np.clip(data.height // 10, 1, 100))


@dataclass(frozen=True)
class Trees:
    """A fitted booster's output in the target's units. Unlike a closure, it can be pickled."""

    booster: Any
    classes: int
    low: float = 0.0
    unit: float = 1.0
    power: float = 1.0
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        values = self.booster.predict(X, num_threads=1)
        if self.classes:
            return np.c_[1 - values, values] if self.classes == 2 else values
        values = np.sign(values) * np.abs(values * self.unit) ** (1 / self.power)
        return np.clip(values + self.low, *self.bounds)


@dataclass(frozen=True)
class Trial:
    """A model: LightGBM's own parameters, and `target_power` and `balance_classes`."""

    values: Mapping[str, Any]
    deadline: Deadline = field(default_factory=Deadline)  # boosting stops there

    def in_smaller_steps(self) -> "Trial":
        """Twice the trees at half the rate: too slow to search with, and seldom worse."""
        return self._scale_steps(0.5)

    def in_larger_steps(self) -> "Trial":
        """A fifth of the trees at five times the rate, for when the time is up."""
        return self._scale_steps(5)

    def _scale_steps(self, factor: float) -> "Trial":
        rate, rounds = self.values["learning_rate"], self.values["num_iterations"]
        scaled = {"learning_rate": rate * factor, "num_iterations": round(rounds / factor)}
        return replace(self, values={**self.values, **scaled})

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        lightgbm, classes, own = library("lightgbm"), len(train.classes), dict(self.values)
        rounds, power = own.pop("num_iterations"), own.pop("target_power", None)
        label, weights, scale = train.y, relative_weights(train), {}
        if own.pop("balance_classes", False):
            weights = np.ones(train.height) if weights is None else weights
            weights = weights / np.bincount(train.y, weights)[train.y]
            weights /= weights.mean()
        if classes:
            own |= (
                {"objective": "multiclass", "num_class": classes}
                if classes > 2
                else {"objective": "binary"}
            )
        else:
            low, high = train.y.min(), train.y.max()
            label = (train.y - low) ** (power or 1)
            scale = {"low": low, "unit": label.std()}  # so that `alpha` is in standard deviations
            scale |= {"power": power, "bounds": (low, high)} if power else {}
            label = label / scale["unit"]
        parameters = {
            "min_data_in_leaf": min(20, max(1, train.height // 4)),
            "min_data_in_bin": 1,
            "bagging_freq": int(train.height >= 10),  # a bag of fewer rows could be empty
            "feature_pre_filter": False,
            **own,
        }
        parameters, rows = prepare_lightgbm(train, label, weights, parameters, seed)
        with explain_failure("LightGBM", train, lightgbm.basic.LightGBMError):
            booster = lightgbm.Booster(parameters, rows)
            for _ in range(rounds):
                booster.update()
                if self.deadline.passed:
                    break
        booster.free_dataset()
        trees = Trees(booster, classes, **scale)
        return Fitted(trees, lambda: booster.feature_importance("gain"), np.arange(classes))
