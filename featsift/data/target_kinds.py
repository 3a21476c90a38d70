"""The kinds of target: each one's loss, residuals and score, for the rows of a `CheckedData`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from featsift.data.survival import RiskSets, concordance_index, cox_deviance
from featsift.data.target import winsorize

if TYPE_CHECKING:
    from featsift.data.dataset import CheckedData

_LEAST_MEAN = 1e-10  # of a count: a prediction of 0 would make any other count infinitely wrong


class Target(ABC):
    """What differs between the kinds. The defaults are those of squared error.

    `predicted` is a model's output: a value for each row, or a row of them.
    """

    task: ClassVar[str]
    metric: ClassVar[str]  # the name of `score`
    is_number: ClassVar[bool] = False  # whether `y` can be averaged and sorted as it is
    has_means: ClassVar[bool] = True  # whether a category can be encoded by its mean target

    def outcomes(self, data: "CheckedData") -> np.ndarray:
        """A matrix whose mean does not depend on a column that says nothing about the target."""
        return data.y[:, None]

    def predict_constant(self, data: "CheckedData") -> np.ndarray:
        """The best prediction for these rows that uses no feature."""
        return _average_outcomes(data)[0]

    def residuals(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        """What the predictions miss of `outcomes`."""
        return self.outcomes(data) - np.column_stack([predicted])

    def loss(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        """One for each row; of several targets, a column for each."""
        return np.square(self.residuals(data, predicted)).sum(axis=1)

    def measure_null_loss(self, data: "CheckedData") -> float | np.ndarray:
        """The mean loss of a constant, without weights."""
        return float(self.outcomes(data).var(axis=0).sum())

    def pool(self, data: "CheckedData", losses: np.ndarray) -> np.ndarray:
        """One number for each row, so that a share of their sum means what it does of a variance.

        `data` has the test rows of all folds, and `losses` what `loss` gave in each.
        """
        return losses

    @abstractmethod
    def score(self, data: "CheckedData", predicted: np.ndarray) -> float:
        """The default metric, where higher is better."""

    def varies(self, data: "CheckedData") -> bool:
        """Whether these rows hold anything to learn."""
        return bool(data.height and np.ptp(data.y))

    def strata(self, data: "CheckedData") -> np.ndarray | None:
        """The codes whose shares a split keeps, if any."""
        return None

    def winsorize(self, data: "CheckedData") -> "CheckedData":
        """The data with no target so extreme that it could outweigh all other errors."""
        return replace(data, y=winsorize(data.y)) if self.is_number else data

    def find_rows(self, data: "CheckedData") -> list[np.ndarray]:
        """For each target, the positions of the rows that have it."""
        return [np.arange(data.height)]

    def split(self, data: "CheckedData") -> list["CheckedData"]:
        """The data for each target that gets a model of its own, on the rows that have it."""
        return [data]

    def split_for_tests(self, data: "CheckedData") -> list["CheckedData"]:
        """Numbers or classes whose means depend on the columns that the target depends on."""
        return self.split(data)

    def split_as_given(self, data: "CheckedData") -> list["CheckedData"]:
        """Each of the table's columns behind the target, as numbers or classes."""
        return self.split(data)

    def name_targets(self, data: "CheckedData") -> list[str]:
        return [data.target]

    def describe(self, data: "CheckedData") -> str:
        return f"{self.task} of {len(data.classes)} classes" if data.classes else self.task

    def to_saved(self) -> dict[str, Any]:
        """What a saved selection holds of it, beside the name, the task and the classes."""
        return {}


@dataclass(frozen=True)
class Number(Target):
    task = "regression"
    metric = "neg_root_mean_squared_error"
    is_number = True

    def score(self, data: "CheckedData", predicted: np.ndarray) -> float:
        return -(_average(self.loss(data, predicted), data) ** 0.5)


@dataclass(frozen=True)
class Classes(Target):
    """A model predicts each class's probability, and the loss is the Brier score."""

    task = "classification"
    metric = "neg_brier_score"

    def outcomes(self, data: "CheckedData") -> np.ndarray:
        return (data.y[:, None] == np.arange(len(data.classes))).astype(float)

    def predict_constant(self, data: "CheckedData") -> np.ndarray:
        return _average_outcomes(data)

    def score(self, data: "CheckedData", predicted: np.ndarray) -> float:
        mean = _average(self.loss(data, predicted), data)
        return -mean / 2 if len(data.classes) == 2 else -mean  # as scikit-learn scales it

    def strata(self, data: "CheckedData") -> np.ndarray:
        return data.y


@dataclass(frozen=True)
class Count(Target):
    """A model predicts the mean, and the loss is the Poisson deviance."""

    task = "count"
    metric = "neg_mean_poisson_deviance"
    is_number = True

    def loss(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        means = np.maximum(predicted, _LEAST_MEAN)
        ratios = np.where(data.y > 0, data.y / means, 1.0)
        return 2 * (data.y * np.log(ratios) - data.y + means)

    def measure_null_loss(self, data: "CheckedData") -> float:
        return float(self.loss(data, np.full(data.height, data.y.mean())).mean())

    def score(self, data: "CheckedData", predicted: np.ndarray) -> float:
        return -_average(self.loss(data, predicted), data)


@dataclass(frozen=True)
class Survival(Target):
    """`y` is the time, and `event` says whether it was observed. A model predicts the log hazard.

    Only the order of the predictions' rows in time counts, so the baseline hazard is no part of a
    model: Cox's partial likelihood profiles it out of whichever rows are scored.
    """

    task = "survival"
    metric = "concordance_index"
    has_means = False
    event: str  # the column's name

    def outcomes(self, data: "CheckedData") -> np.ndarray:
        return self.residuals(data, np.zeros(data.height))

    def predict_constant(self, data: "CheckedData") -> np.ndarray:
        return np.zeros(())

    def residuals(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        """Martingale residuals. Deviance residuals would depend on what predicts censoring."""
        return (get_event(data) - make_risk_sets(data).expected_events(predicted))[:, None]

    def loss(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        """The Cox deviance, less that of a constant."""
        sets, event = make_risk_sets(data), get_event(data)
        return cox_deviance(sets, event, predicted) - cox_deviance(sets, event, 0 * predicted)

    def measure_null_loss(self, data: "CheckedData") -> float:
        return 0.0

    def pool(self, data: "CheckedData", losses: np.ndarray) -> np.ndarray:
        """The deviance grows with the risk sets, so a share of it would mean little.

        exp(deviance / events) is the randomness left unexplained, as 1 − R² is of a number. The
        rows average to it, and differ as it depends on each of them.
        """
        events = _average(get_event(data), data) if data.height else 0.0
        if not events:
            return np.ones(data.height)
        mean = _average(losses, data)
        return np.exp(mean / events) * (1 + (losses - mean) / events)

    def score(self, data: "CheckedData", predicted: np.ndarray) -> float:
        return concordance_index(data.y, get_event(data), predicted, data.weights)

    def varies(self, data: "CheckedData") -> bool:
        return bool(get_event(data).any() and np.ptp(data.y))

    def strata(self, data: "CheckedData") -> np.ndarray:
        return get_event(data).astype(np.intp)

    def split_for_tests(self, data: "CheckedData") -> list["CheckedData"]:
        return [replace(data, y=self.outcomes(data)[:, 0], event=None, target_kind=Number())]

    def split_as_given(self, data: "CheckedData") -> list["CheckedData"]:
        times = replace(data, event=None, target_kind=Number())
        events = Member(self.event, Classes(), (False, True)).place(times, self.strata(data))
        return [times, events]

    def describe(self, data: "CheckedData") -> str:
        return f"survival with {get_event(data).sum():,} events in {self.event}"

    def to_saved(self) -> dict[str, Any]:
        return {"event": self.event}


class Member(NamedTuple):
    """One of several targets."""

    name: str
    kind: Target
    classes: tuple[Any, ...]

    def place(self, data: "CheckedData", y: np.ndarray) -> "CheckedData":
        """The data with this as its only target."""
        y = y.astype(np.intp if self.classes else float)
        return replace(data, y=y, target=self.name, target_kind=self.kind, classes=self.classes)


@dataclass(frozen=True)
class Several(Target):
    """`y` has a column for each target. Predictions are side by side, each in its own units.

    A target is NaN in the rows that lack it, and so is its loss. It is learned and scored on the
    others. If it had no training rows, its predictions are NaN, and it is not scored at all.
    """

    task = "multioutput"
    metric = "mean_r2"
    has_means = False
    members: tuple[Member, ...]

    def outcomes(self, data: "CheckedData") -> np.ndarray:
        """Centred, and scaled so that each target has a variance of 1 on these rows.

        A missing value is the mean, which no column can be correlated with.
        """
        values = fill_with_means(self._gather(data, lambda each: each.outcomes()), data)
        shares = np.repeat((~np.isnan(data.y)).mean(axis=0), self._widths)
        spreads = self.measure_spreads(data) * np.sqrt(np.where(shares > 0, shares, 1))
        return (values - values.mean(axis=0)) / spreads

    def measure_spreads(self, data: "CheckedData") -> np.ndarray:
        """For each column of the predictions, its target's standard deviation."""
        spreads = [
            each.outcomes().var(axis=0).sum() ** 0.5 if each.varies else 1.0
            for each in self._split_targets(data)
        ]
        return np.repeat(spreads, self._widths)

    def predict_constant(self, data: "CheckedData") -> np.ndarray:
        parts = self._split_targets(data)
        return np.hstack([each.target_kind.predict_constant(each) for each in parts])

    def residuals(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        """0 where a target is missing."""
        return np.nan_to_num(self._gather(data, lambda each: each.outcomes()) - predicted)

    def loss(self, data: "CheckedData", predicted: np.ndarray) -> np.ndarray:
        parts = self._split_targets(data), self.split_predictions(predicted), self.find_rows(data)
        losses = [
            each.target_kind.loss(each, own[rows]) for each, own, rows in zip(*parts, strict=True)
        ]
        return align(losses, data)

    def measure_null_loss(self, data: "CheckedData") -> np.ndarray:
        parts = self._split_targets(data)
        return np.array([p.target_kind.measure_null_loss(p) if p.height else 0.0 for p in parts])

    def pool(self, data: "CheckedData", losses: np.ndarray) -> np.ndarray:
        """The rows average to the geometric mean of the targets' losses.

        So a tenth more error counts the same in any target, whatever its units and its noise.
        """
        means = _average_present(losses, data) if data.height else np.zeros(0)
        if not len(usable := np.flatnonzero(means > 0)):
            return np.zeros(data.height)
        if (is_missing := np.isnan(losses)).any():  # the fewer its rows, the more each sways a mean
            shares = np.average(~is_missing, axis=0, weights=data.weights)
            losses = means + np.nan_to_num(losses - means) / shares.clip(1e-300)
        return np.exp(np.log(means[usable]).mean()) * (losses / means.clip(1e-300)).mean(axis=1)

    def score(
        self, data: "CheckedData", predicted: np.ndarray, constant: np.ndarray | None = None
    ) -> float:
        """The mean share of each target's loss that is saved, against a `constant` prediction."""
        constant = self.predict_constant(data) if constant is None else constant
        ours, null = (
            _average_present(self.loss(data, each), data)
            for each in (predicted, np.full(predicted.shape, constant))
        )
        return float(1 - (ours[null > 0] / null[null > 0]).mean()) if null.any() else np.nan

    def varies(self, data: "CheckedData") -> bool:
        return any(each.varies for each in self._split_targets(data))

    def winsorize(self, data: "CheckedData") -> "CheckedData":
        y = self._gather(data, lambda p: p.target_kind.winsorize(p).y if p.height else p.y)
        return replace(data, y=y)

    def find_rows(self, data: "CheckedData") -> list[np.ndarray]:
        return [np.flatnonzero(~np.isnan(y)) for y in data.y.T]

    def split(self, data: "CheckedData") -> list["CheckedData"]:
        own = zip(self.members, data.y.T, self.find_rows(data), strict=True)
        return [each.place(data.take(rows), y[rows]) for each, y, rows in own]

    def split_for_tests(self, data: "CheckedData") -> list["CheckedData"]:
        """Without a target that none of these rows has."""
        return [each for each in self.split(data) if each.height]

    def split_as_given(self, data: "CheckedData") -> list["CheckedData"]:
        return self.split_for_tests(data)

    def split_predictions(self, predicted: np.ndarray) -> list[np.ndarray]:
        blocks = np.split(predicted, np.cumsum(self._widths)[:-1], axis=-1)
        return [block if block.shape[-1] > 1 else block[..., 0] for block in blocks]

    def name_targets(self, data: "CheckedData") -> list[str]:
        return [each.name for each in self.members]

    def describe(self, data: "CheckedData") -> str:
        tasks = ", ".join(
            each.target_kind.describe(each)
            + f" in {each.height:,} rows" * (each.height < data.height)
            for each in self._split_targets(data)
        )
        return f"{len(self.members)} targets: {tasks}"

    def to_saved(self) -> dict[str, Any]:
        return {
            "targets": [
                {"name": each.name, "task": each.kind.task, "classes": save_labels(each.classes)}
                for each in self.members
            ]
        }

    @property
    def is_amount(self) -> np.ndarray:
        """Which columns of the predictions are in units of the user's choosing."""
        return np.repeat([isinstance(each.kind, Number) for each in self.members], self._widths)

    @property
    def _widths(self) -> list[int]:
        return [len(each.classes) or 1 for each in self.members]

    def _split_targets(self, data: "CheckedData") -> list["CheckedData"]:
        """Without the columns, which would have to be copied."""
        return self.split(data.take(columns=[]))

    def _gather(
        self, data: "CheckedData", compute: Callable[["CheckedData"], np.ndarray]
    ) -> np.ndarray:
        return align(map(compute, self._split_targets(data)), data)


def align(blocks: Iterable[np.ndarray], data: "CheckedData") -> np.ndarray:
    """Each target's values for its own rows, side by side on all rows, with NaN in the others."""
    aligned = []
    for block, rows in zip(blocks, data.target_kind.find_rows(data), strict=True):
        aligned.append(np.full((data.height, *block.shape[1:]), np.nan))
        aligned[-1][rows] = block
    return np.column_stack(aligned)


def fill_with_means(values: np.ndarray, data: "CheckedData") -> np.ndarray:
    return np.where(np.isnan(values), _average_present(values, data), values)


def get_event(data: "CheckedData") -> np.ndarray:
    assert data.event is not None
    return data.event


def make_risk_sets(data: "CheckedData") -> RiskSets:
    return RiskSets.of(data.y, get_event(data), data.weights)


def save_labels(classes: Iterable[Any]) -> list[Any]:
    """The labels as a saved selection holds them."""
    return [each if isinstance(each, int | float | str) else str(each) for each in classes]


def _average_present(values: np.ndarray, data: "CheckedData") -> np.ndarray:
    """Each column's weighted mean where it is not NaN; 0 if it always is."""
    shares = np.average(~np.isnan(values), axis=0, weights=data.weights)
    return np.average(np.nan_to_num(values), axis=0, weights=data.weights) / shares.clip(1e-300)


def _average_outcomes(data: "CheckedData") -> np.ndarray:
    """NaN if there are no rows, as one of several targets may have none in a fold."""
    outcomes = data.outcomes()
    if not data.height:
        return np.full(outcomes.shape[1], np.nan)
    return np.average(outcomes, axis=0, weights=data.weights)


def _average(values: np.ndarray, data: "CheckedData") -> float:
    return float(np.average(values, weights=data.weights))
