"""Whether the intervals and rates that featsift states hold, on tables whose truth is known.

python -m benchmarks.coverage [--only intervals|long|long_five|discoveries|stability] [--runs N]
"""

import argparse
import itertools
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
from scipy import signal
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

import featsift
from featsift import evaluation, reading
from featsift.data import checking
from featsift.data.dataset import CheckedData
from featsift.data.splits import split_off_test
from featsift.driver import driver_for
from featsift.evaluation.running import hold_out
from featsift.execution.workers import Workers
from featsift.features.feature import Feature
from featsift.selectors import stability, univariate
from featsift.stats import association
from featsift.stats.correlation import explained_share

EFFECTS = np.array([1, 0.5, 0.25, 0.15, 0, 0, 0, 0, 0, 0])
TIED_EFFECTS = np.array([1, 0.5, 0.25, 0.24, 0, 0, 0, 0, 0, 0])
KEPT = 3  # columns, by the selection whose intervals are checked
GRID = np.linspace(-5, 5, 81)  # of a standard normal, over which a true score is integrated
NOISE_COLUMNS, STABILITY_COLUMNS = 20, 100
GROUP_SIZE, GROUP_SHARE = 10, 0.7  # the share of the variance that a group's rows have in common
PERSISTENCE = 0.95  # the correlation of neighbours in time
RARE_LOG_ODDS = -4.1  # about 3% of the rows
TESTS = ("f", "pearson", "spearman", "mutual_information", "chi_squared")


@dataclass(frozen=True)
class Design:
    """How the rows hang together, and how they are held out."""

    kind: str  # plain, groups, time or rare
    rows: int
    test_rows: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    # The standard deviation of the luck in a column's rank. With some, the selection varies between
    # folds as a greedy search's does, and by far more than the test rows could explain.
    luck: float = 0.0
    is_tied: bool = False  # two like effects compete for the last place, and the rows decide

    @property
    def effects(self) -> np.ndarray:
        return TIED_EFFECTS if self.is_tied else EFFECTS

    @property
    def roles(self) -> dict[str, str]:
        return {self.kind: "unit"} if self.kind in ("groups", "time") else {}

    def __str__(self) -> str:
        test = f", test of {self.test_rows:,}" if self.test_rows else ""
        varies = ["tied"] * self.is_tied + [f"luck {self.luck}"] * bool(self.luck)
        return ", ".join([self.kind, f"{self.rows:,} rows{test}", *self.settings.values(), *varies])


INTERVAL_DESIGNS = [
    Design("plain", 60),
    Design("plain", 300),
    Design("groups", 300),
    Design("time", 400),
    Design("rare", 1000),
    Design("plain", 300, 200),
    Design("groups", 300, 200),
    Design("time", 400, 100),
    Design("time", 400, 300),
    Design("rare", 1000, 500),
    Design("rare", 1000, 500, {"metric": "roc_auc"}),
]
LONG_DESIGNS = [  # which have three folds
    Design("plain", 10_000),
    Design("groups", 10_000),
    Design("rare", 20_000),
    Design("plain", 10_000, is_tied=True),
    Design("plain", 10_000, luck=0.01),
    Design("plain", 10_000, luck=0.02),
    Design("plain", 10_000, luck=0.05),
]
RATE_DESIGNS = [
    Design("plain", 300),
    Design("groups", 300),
    Design("time", 300),
    Design("rare", 500),
]


def draw_normal(kind: str, rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal columns, independent of each other, whose rows hang together by `kind`."""
    values = rng.normal(size=(rows, columns))
    if kind == "groups":
        shared = rng.normal(size=(rows // GROUP_SIZE, columns)).repeat(GROUP_SIZE, axis=0)
        return GROUP_SHARE**0.5 * shared + (1 - GROUP_SHARE) ** 0.5 * values
    if kind == "time":
        values[1:] *= (1 - PERSISTENCE**2) ** 0.5
        return signal.lfilter([1], [1, -PERSISTENCE], values, axis=0)
    return values


def draw_table(
    design: Design, effects: np.ndarray, rng: np.random.Generator, log_odds: float = RARE_LOG_ODDS
) -> pl.DataFrame:
    rows = design.rows + design.test_rows
    values = draw_normal(design.kind, rows, len(effects) + 1, rng)
    X, noise = values[:, :-1], values[:, -1]
    y = X @ effects + noise
    if design.kind == "rare":
        y = rng.random(rows) < expit(X @ effects + log_odds)
    table = pl.DataFrame(X, schema=[f"x{n}" for n in range(len(effects))]).with_columns(y=y)
    size = GROUP_SIZE if design.kind == "groups" else 1
    return table.with_columns(unit=np.arange(rows) // size) if design.roles else table


def check(table: pl.DataFrame, design: Design) -> CheckedData:
    return checking.check(reading.Table(table), "y", time_features=False, **design.roles)


class TopCorrelated:
    """Stands in for a driver, whose checks would take most of the time. It keeps its models."""

    def __init__(self, estimator: Any, luck: float) -> None:
        self.estimator, self.luck = estimator, luck
        self.config = {"time_budget": None}
        self.models: list[tuple[np.ndarray, np.ndarray]] = []  # the selection's, and all columns'

    def execute(self, _: Any, overrides: dict[str, CheckedData]) -> dict[str, Any]:
        train = overrides["checked_data"]
        rng = np.random.default_rng(zlib.crc32(train.X[:, 0].tobytes()))
        best = np.argsort(-explained_share(train) + rng.normal(0, self.luck, train.width))[:KEPT]
        self.models.append((self._fit(train, best), self._fit(train, np.arange(train.width))))
        chosen = [Feature.raw(train.names[at]) for at in best]
        selection = SimpleNamespace(_chosen=chosen, warnings=[], _list_derived=lambda **_: [])
        return {"selection": selection}

    def _fit(self, train: CheckedData, columns: np.ndarray) -> np.ndarray:
        """A coefficient for every column, then the intercept."""
        model = clone(self.estimator).fit(train.X[:, columns], train.y)
        coefficients = np.zeros(train.width + 1)
        coefficients[[*columns, -1]] = np.r_[model.coef_.ravel(), model.intercept_]
        return coefficients


def score_truly(model: np.ndarray, design: Design) -> float:
    """A linear or logistic model's score on all the rows that could ever be drawn."""
    slopes, intercept = model[:-1], model[-1]
    if design.kind != "rare":
        return -(float(1 + np.square(slopes - design.effects).sum() + intercept**2) ** 0.5)
    # The true and the fitted log odds are jointly normal, so a grid over two dimensions will do.
    length = np.linalg.norm(design.effects)
    along = slopes @ design.effects / length
    across = max(0.0, slopes @ slopes - along**2) ** 0.5
    first, second = (each.ravel() for each in np.meshgrid(GRID, GRID))
    density = np.exp(-(first**2 + second**2) / 2)
    true = expit(length * first + RARE_LOG_ODDS)
    fitted = expit(along * first + across * second + intercept)
    if design.settings.get("metric") != "roc_auc":
        return -float(np.average((fitted - true) ** 2 + true * (1 - true), weights=density))
    order = np.argsort(fitted)
    positive, negative = (density * true)[order], (density * (1 - true))[order]
    return float(positive @ (negative.cumsum() - negative / 2) / positive.sum() / negative.sum())


def measure_true_retention(models: list[tuple[np.ndarray, np.ndarray]], design: Design) -> float:
    """The share of the skill of all columns that the selection has, against the best constant."""
    constant = np.zeros(len(EFFECTS) + 1)
    if design.kind == "rare":
        density = np.exp(-(GRID**2) / 2)
        shares = expit(np.linalg.norm(design.effects) * GRID + RARE_LOG_ODDS)
        constant[-1] = logit(np.average(shares, weights=density))
    scores = np.array([[score_truly(each, design) for each in (*two, constant)] for two in models])
    selected, everything, null = (scores if design.kind == "rare" else -(scores**2)).mean(axis=0)
    return (selected - null) / (everything - null)


def report_intervals(designs: Sequence[Design], outer_cv: int | None, runs: int) -> None:
    print("\n95% intervals of the difference from all columns. Shares of the tables:")
    print(
        f"{'design':44}{'holds truth':>12}{'holds mean':>12}{'cannot tell':>13}{'width':>9}"
        f"{'states retained skill':>23}{'and holds it':>14}"
    )
    for design in designs:
        model = LogisticRegression(solver="newton-cholesky") if design.kind == "rare" else Ridge()
        settings = featsift.Settings(estimator=model, n_jobs=1, **design.roles, **design.settings)
        scoring, found, holds_skill = driver_for(settings), [], []
        for seed in range(runs):
            data = check(draw_table(design, design.effects, np.random.default_rng(seed)), design)
            if design.test_rows:
                folds = [split_off_test(data, design.rows, gap=0)]
            else:
                folds = evaluation.outer_folds(data, outer_cv, scoring)
            selector: Any = TopCorrelated(model, design.luck)
            held = hold_out({"": selector}, scoring, data, folds, lambda *_: None)[""]
            gains = [score_truly(a, design) - score_truly(b, design) for a, b in selector.models]
            found.append((held.gain.low, held.gain.high, np.mean(gains), not held.conclusive))
            if np.isfinite(held.skill.retained):
                retained = measure_true_retention(selector.models, design)
                holds_skill.append(held.skill.low <= retained <= held.skill.high)
        low, high, truth, unsure = np.transpose(found)
        holds, holds_mean = (((low <= x) & (x <= high)).mean() for x in (truth, truth.mean()))
        mean = "" if design.test_rows else f"{holds_mean:.1%}"
        width = np.median(high - low)
        print(
            f"{design!s:44}{holds:12.1%}{mean:>12}{unsure.mean():13.0%}{width:9.4f}"
            f"{len(holds_skill) / runs:23.0%}{np.mean(holds_skill):14.1%}",
            flush=True,
        )


def reshape(table: pl.DataFrame, shape: str) -> pl.DataFrame:
    """The normal columns as they are, as overdispersed counts, rare flags or five levels."""
    columns = pl.col("^x.*$")
    if shape == "counts":
        return table.with_columns((columns + 1).exp().floor())
    if shape == "flags":
        return table.with_columns(columns > 2)
    if shape == "text":
        return table.with_columns(columns.clip(-2, 2).round().cast(pl.Int8).cast(pl.String))
    return table


def report_discoveries(runs: int) -> None:
    print(f"\nTables of {NOISE_COLUMNS} noise columns with any discovery at a rate of 5%:")
    print(f"{'design':20}{'columns':9}" + "".join(f"{test:>20}" for test in TESTS))
    for design, shape in itertools.product(RATE_DESIGNS, ("normal", "counts", "flags", "text")):
        tests = TESTS[:-1] if shape == "normal" else TESTS
        found = np.zeros(len(tests))
        for seed in range(runs):
            table = draw_table(design, np.zeros(NOISE_COLUMNS), np.random.default_rng(seed), -3.5)
            table = reshape(table, shape)
            numbers = check(table, design)
            classes = check(table.with_columns(y=pl.col("y") > table["y"].median()), design)
            for at, test in enumerate(tests):
                p_values = univariate.compute_p_values(
                    classes if test == "chi_squared" else numbers, test
                )
                found[at] += (association.adjusted(p_values) <= 0.05).any()
        print(f"{design!s:20}{shape:9}" + "".join(f"{n / runs:20.1%}" for n in found), flush=True)


def report_stability(runs: int) -> None:
    print(f"\nFalse picks of stability_scores among {STABILITY_COLUMNS} columns, at a bound of 1:")
    print(f"{'design':20}{'no true column':>16}{'4 true columns':>16}")
    for design in RATE_DESIGNS:
        means = []
        for effects in (np.zeros(0), EFFECTS[EFFECTS > 0]):
            padded = np.r_[effects, np.zeros(STABILITY_COLUMNS - len(effects))]
            false = 0
            for seed in range(runs):
                data = check(draw_table(design, padded, np.random.default_rng(seed), -3.5), design)
                ranking = stability.by_lasso(data, 1.0, None, True, False, 0, Workers())
                kept = data.positions(ranking.filter("kept")["feature"])
                false += int((padded[kept] == 0).sum())
            means.append(false / runs)
        print(f"{design!s:20}" + "".join(f"{mean:16.2f}" for mean in means), flush=True)


# Each part, and its usual number of simulated tables for a figure.
PARTS = {
    "intervals": (partial(report_intervals, INTERVAL_DESIGNS, None), 200),
    "long": (partial(report_intervals, LONG_DESIGNS, None), 200),
    "long_five": (partial(report_intervals, LONG_DESIGNS[-3:], 5), 200),
    "discoveries": (report_discoveries, 200),
    "stability": (report_stability, 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(PARTS))
    parser.add_argument("--runs", type=int, help="simulated tables for each figure")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in [arguments.only] if arguments.only else PARTS:
            report, runs = PARTS[name]
            start = time.process_time()
            report(arguments.runs or runs)
            print(
                f"{arguments.runs or runs} tables each, {time.process_time() - start:.0f} s of CPU"
            )


if __name__ == "__main__":
    main()
