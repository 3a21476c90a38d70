"""Held-out comparisons between sets of features: what every cut of `auto` is decided by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds, thinned
from featsift.selectors import tables
from featsift.selectors.boosters import LightGBM
from featsift.selectors.learner import Learner
from featsift.workers import Workers

WORKING_ROWS = 30_000  # `auto` looks at a sample of a larger table
FIT_CELLS, FEWEST_FIT_ROWS = 2_000_000, 6_000  # a fit on many columns takes fewer of those rows

DOUBT = 0.5  # standard errors counted against a change
THRIFT = 0.006  # the share of the error that is worth e times fewer features


def working_rows(data: CheckedData, seed: int) -> np.ndarray:
    return thinned(data, np.arange(data.height), WORKING_ROWS, seed)


def working_folds(data: CheckedData, cv: Any, seed: int, gap: int) -> list[Split]:
    """Fewer folds as rows grow: each fit costs more, and a few already measure well."""
    count = 5 if data.height < 500 else 4 if data.height < 1000 else 3
    return make_folds(data, cv, default=count, seed=seed, gap=gap)


def working_learner(learner: Learner, data: CheckedData) -> Learner:
    """A small, quick booster, unless the user gave an estimator."""
    parameters = {
        "learning_rate": 0.12,
        "num_leaves": 15,
        "min_data_in_leaf": int(np.clip(data.height // 12, 1, 8)),
        "max_bin": 63,
        "feature_fraction": 0.7,
        "bagging_fraction": 0.8 if data.height >= 40 else 1.0,
        "bagging_freq": 1,
    }
    return learner.by_default(LightGBM(parameters, rounds=70))


class Outcome(NamedTuple):
    """How one choice of features did in every fold."""

    size: int
    scores: np.ndarray  # by fold
    losses: np.ndarray  # by independent unit: row or group, or fold for the user's metric
    importances: list[np.ndarray]  # by fold, as shares


@dataclass(frozen=True)
class Referee:
    folds: Sequence[Split]
    learner: Learner
    workers: Workers

    def play(self, data: CheckedData, columns: Sequence[np.ndarray], size: int) -> Outcome:
        """Fit each fold's training rows on that fold's columns, and test on the rest."""
        jobs = [(*split, each) for split, each in zip(self.folds, columns, strict=True)]
        scores, errors, importances = zip(
            *self.workers.map(_trial, jobs, data, self.learner), strict=True
        )
        if self.learner.metric.scorer is None:
            rows = np.concatenate([test for _, test in self.folds])
            units = rows if data.groups is None else data.groups[rows]
            weights = 1.0 if data.weights is None else data.weights[rows]
            index = np.unique(units, return_inverse=True)[1]
            losses = np.bincount(index, np.concatenate(errors) * weights)
        else:
            name = self.learner.metric.name(data)
            perfect = 0.0 if "neg_" in name or "False" in name else 1.0
            losses = perfect - np.array(scores)
        return Outcome(size, np.array(scores), losses, list(importances))

    def play_same(self, data: CheckedData, columns: np.ndarray) -> Outcome:
        return self.play(data, [columns] * len(self.folds), len(columns))

    def on_all_rows(self, data: CheckedData, columns: np.ndarray) -> np.ndarray:
        """Importance shares from one fit on every row."""
        return _trial((np.arange(data.height), None, columns), data, self.learner)[2]

    def excess(self, outcome: Outcome, reference: Outcome) -> tuple[float, float]:
        """The error above the reference's, as a share of it, and that share's standard error."""
        usable = np.isfinite(outcome.losses) & np.isfinite(reference.losses)
        ours, theirs = outcome.losses[usable], reference.losses[usable]
        if not (scale := (np.abs(ours).sum() + np.abs(theirs).sum()) / 2):
            return 0.0, 0.0
        if self.learner.metric.scorer is None:
            scale *= 2  # the losses are squares, and the error is their root
        gaps = ours - theirs
        spread = gaps.std(ddof=1) if len(gaps) > 1 else 0.0
        return float(gaps.sum() / scale), float(spread * len(gaps) ** 0.5 / scale)

    def cost(self, outcome: Outcome, reference: Outcome) -> float:
        return float(cost(outcome.size, *self.excess(outcome, reference)))

    def curve(self, outcomes: Sequence[Outcome], reference: Outcome) -> pl.DataFrame:
        """A Curve, with each size's `excess` error over the reference and its `excess_error`."""
        sizes = [outcome.size for outcome in outcomes]
        gaps = [(outcome.size, *self.excess(outcome, reference)) for outcome in outcomes]
        frame = tables.curve(sizes, np.array([outcome.scores for outcome in outcomes]))
        more = pl.DataFrame(gaps, ["size", "excess", "excess_error"], orient="row")
        return frame.join(more, on="size", maintain_order="left")


def cost(size: Any, excess: Any, error: Any) -> Any:
    """What a choice is judged by: its error, our doubt about it, and how many features it takes."""
    return excess + DOUBT * error + THRIFT * np.log(np.maximum(size, 0.5))


def best_size(curve: pl.DataFrame, most: int | None = None) -> int:
    """The size of least cost on a curve, within a limit."""
    if not curve.height:
        return most or 2**31
    sizes, scores = curve["size"].to_numpy(), curve["score"].to_numpy()
    if "excess" in curve.columns:
        costs = cost(sizes, curve["excess"].to_numpy(), curve["excess_error"].to_numpy())
    else:
        costs = cost(sizes, (scores.max() - scores) / (abs(scores.max()) or 1.0), 0.0)
    if most is not None and sizes.min() > most:
        return most
    return int(sizes[np.where(sizes <= (most or sizes.max()), costs, np.inf).argmin()])


def _trial(
    job: tuple[np.ndarray, np.ndarray | None, np.ndarray], data: CheckedData, learner: Learner
) -> tuple[float, np.ndarray, np.ndarray]:
    train, test, columns = job
    most = max(FEWEST_FIT_ROWS, FIT_CELLS // max(1, len(columns)))
    fitted = learner.fit(data.take(thinned(data, train, most, learner.seed), columns))
    shares = np.abs(fitted.importances) / (np.abs(fitted.importances).sum() or 1.0)
    if test is None:
        return np.nan, np.empty(0), shares
    rows = data.take(test, columns)
    errors = fitted.squared_errors(rows)
    return learner.metric(fitted, rows, errors), errors, shares
