"""Held-out comparisons between sets of features: what every cut of `auto` is decided by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds, subsample_rows
from featsift.data.target import winsorize
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.models.boosting import LightGBM
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.selectors import lines

WORKING_ROWS = 20_000  # `auto` looks at a sample of a larger table
FIT_CELLS, FEWEST_FIT_ROWS = 2_000_000, 6_000  # a fit on many columns takes fewer of those rows

ROUNDS, COLUMNS_A_TREE = 60, 40
LINE_VOTE, LINE_CREDIT = 0.1, 0.2  # a linear model's share in the error, and in the importances


def working_rows(data: CheckedData, seed: int) -> np.ndarray:
    return subsample_rows(data, np.arange(data.height), WORKING_ROWS, seed)


def working_data(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """One mistyped target would otherwise outweigh every other row's squared error."""
    part = data.take(rows)
    return part if part.classes else replace(part, y=winsorize(part.y))


def working_folds(data: CheckedData, cv: Any, seed: int, gap: int) -> list[Split]:
    """Fewer folds as rows grow: each fit costs more, and a few already measure well."""
    count = 5 if data.height < 500 else 4 if data.height < 1000 else 3
    return make_folds(data, cv, default=count, seed=seed, gap=gap)


def working_learner(learner: Learner, data: CheckedData) -> Learner:
    """A small, quick booster, unless the user gave an estimator."""
    return learner.by_default(QuickTrees(data.height))


@dataclass(frozen=True)
class QuickTrees:
    """Sized for a table of so many rows. On many columns, each tree looks at a smaller share."""

    rows: int
    every_column: bool = False

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        rounds = ROUNDS if len(train.classes) < 3 else ROUNDS * 2 // 3  # a tree for each class
        share = 1.0 if self.every_column else np.clip(COLUMNS_A_TREE / train.width, 0.2, 0.7)
        parameters = {
            "learning_rate": 8.4 / rounds,
            "num_leaves": int(np.clip(self.rows // 40, 7, 15)),
            "min_data_in_leaf": int(np.clip(self.rows // 12, 1, 8)),
            "max_bin": 63 if train.width <= 100 else 31,
            "feature_fraction": float(share),
            "bagging_fraction": 0.8 if self.rows >= 40 else 1.0,
            "bagging_freq": 1,
        }
        return LightGBM(parameters, rounds)(train, seed)


class Outcome(NamedTuple):
    """How one choice of features did in every fold."""

    size: int
    scores: np.ndarray  # by fold
    losses: np.ndarray  # by model, then by unit: row or group, or fold for the user's metric
    importances: list[np.ndarray]  # by fold, as shares
    columns: Sequence[np.ndarray]  # by fold


@dataclass(frozen=True)
class Referee:
    folds: Sequence[Split]
    learner: Learner
    workers: Workers
    gap: int = 0
    cv: Any = None
    line_votes: bool = False

    def with_line_vote(self) -> "Referee":
        """A linear model gets a small say too, unless the user chose the model or the metric.

        It steadies close calls, and spares columns that trees can do without but lines cannot.
        """
        ours = not self.learner.users_model and self.learner.metric.scorer is None
        return replace(self, line_votes=ours)

    def play(self, data: CheckedData, columns: Sequence[np.ndarray], size: int) -> Outcome:
        """Fit each fold's training rows on that fold's columns, and test on the rest."""
        jobs = [(at, *split, columns[at]) for at, split in enumerate(self.folds)]
        scores, errors, importances = zip(
            *self.workers.map(_trial, jobs, data, self.learner, self.line_votes), strict=True
        )
        if self.learner.metric.scorer is None:
            rows = np.concatenate([test for _, test in self.folds])
            units = rows if data.groups is None else data.groups[rows]
            weights = 1.0 if data.weights is None else data.weights[rows]
            index = np.unique(units, return_inverse=True)[1]
            losses = np.array([np.bincount(index, each * weights) for each in np.hstack(errors)])
        elif size and np.isnan(scores).all():
            raise FeatsiftError(
                f"metric {self.learner.metric.name(data)} is undefined on every fold's test rows. "
                "Pass a cv with larger folds, or another metric."
            )
        else:
            losses = -np.array([scores])
        return Outcome(size, np.array(scores), losses, list(importances), columns)

    def play_same(self, data: CheckedData, columns: np.ndarray) -> Outcome:
        return self.play(data, [columns] * len(self.folds), len(columns))

    def on_all_rows(self, data: CheckedData, columns: np.ndarray) -> np.ndarray:
        """Importance shares from one fit on every row."""
        job = (0, np.arange(data.height), None, columns)
        return _trial(job, data, self.learner, self.line_votes)[2]

    def excess(self, outcome: Outcome, reference: Outcome) -> tuple[float, float]:
        """The error above the reference's, as a share of it, and that share's standard error."""
        usable = np.isfinite(outcome.losses[0]) & np.isfinite(reference.losses[0])
        ours, theirs = outcome.losses[:, usable], reference.losses[:, usable]
        if self.learner.metric.scorer is not None:
            perfect = self.learner.metric.perfect(-np.r_[ours, theirs])
            ours, theirs = perfect + ours, perfect + theirs
        scales = (np.abs(ours).sum(axis=1) + np.abs(theirs).sum(axis=1)) / 2
        if self.learner.metric.scorer is None:
            scales *= 2  # the losses are squares, and the error is their root
        votes = np.array([1 - LINE_VOTE, LINE_VOTE] if self.line_votes else [1.0])
        gaps = votes / np.where(scales > 0, scales, 1) @ (ours - theirs)
        spread = gaps.std(ddof=1) if len(gaps) > 1 else 0.0
        return float(gaps.sum()), float(spread * len(gaps) ** 0.5)

    def curve(self, outcomes: Sequence[Outcome], reference: Outcome) -> pl.DataFrame:
        """A Curve, with each size's `excess` error over the reference and its `excess_error`."""
        sizes = [outcome.size for outcome in outcomes]
        gaps = [(outcome.size, *self.excess(outcome, reference)) for outcome in outcomes]
        frame = result_frames.curve(sizes, np.array([outcome.scores for outcome in outcomes]))
        more = pl.DataFrame(gaps, ["size", "excess", "excess_error"], orient="row")
        return frame.join(more, on="size", maintain_order="left")


def _trial(
    job: tuple[int, np.ndarray, np.ndarray | None, np.ndarray],
    data: CheckedData,
    learner: Learner,
    line_votes: bool,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The score, each model's error on each test row, and the columns' shares of importance."""
    fold, train, test, columns = job
    # With one seed, a column that the first trees happen to skip would be slighted in every fold.
    learner = replace(learner, seed=(learner.seed + fold) % 2**31)
    most = max(FEWEST_FIT_ROWS, FIT_CELLS // max(1, len(columns)))
    part = data.take(subsample_rows(data, train, most, learner.seed), columns)
    fits = [learner.fit(part)]
    shares = as_shares(fits[0].importances)
    if line_votes:
        fits.append(lines.ridge(part) if part.width else fits[0])
        shares = (1 - LINE_CREDIT) * shares + LINE_CREDIT * as_shares(fits[1].importances)
    if test is None:
        return np.nan, np.empty(0), shares
    rows = data.take(test, columns)
    errors = np.array([fitted.squared_errors(rows) for fitted in fits])
    return learner.metric(fits[0], rows, errors[0]), errors, shares


def as_shares(importances: np.ndarray) -> np.ndarray:
    return np.abs(importances) / (np.abs(importances).sum() or 1.0)
