"""The quality gate: how much of a planted signal a selection retains, and with how many features.

The columns are independent and their effects add up. So the best model of some columns has the
share of the skill that their squared effects have of all, and no model need be fitted to know it.
"""

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge

import featsift

pytestmark = pytest.mark.quality

SEEDS = range(4)
SPREAD_OUT = 0.85 ** np.arange(10)  # the effects of x0, x1, ...
FEW = np.array([1, 0.7, 0.5])


def draw_columns(rng, rows, columns):
    """Numbers, flags and ratings, each of variance 1."""
    kinds = (
        lambda: rng.normal(size=rows),
        lambda: rng.random(rows) < 0.3,
        lambda: rng.integers(1, 6, rows),
    )
    X = np.column_stack([kinds[at % 3]() for at in range(columns)])
    return X, (X - X.mean(axis=0)) / X.std(axis=0)


def number(signal, rng):
    return {"y": signal + rng.normal(size=len(signal))}, {}


def two_classes(signal, rng):
    return {"y": 1.4 * signal + rng.normal(size=len(signal)) > 0.8}, {}


def count(signal, rng):
    return {"y": rng.poisson(np.exp(signal))}, {"task": "count"}


def survival(signal, rng):
    ends, leaves = rng.exponential(np.exp(-1.2 * signal)), rng.exponential(2, len(signal))
    return {"y": np.minimum(ends, leaves), "seen": ends <= leaves}, {"event": "seen"}


def several(signal, rng):
    errors = rng.normal(size=(2, len(signal)))
    return {"y": signal + errors[0], "z": 1e3 * (errors[1] - signal)}, {"target": ["y", "z"]}


TARGETS = [number, two_classes, count, survival, several]


def select_each(effects, skill, rows, target=number, columns=30, **settings):
    """A selection for each seed. `skill` is the best R² that a numeric target allows."""
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, standard = draw_columns(rng, rows, columns)
        signal = standard[:, : len(effects)] @ effects / np.linalg.norm(effects)
        outcome, own = target(signal * (skill / (1 - skill)) ** 0.5, rng)
        table = pl.DataFrame(X, schema=[f"x{at}" for at in range(columns)]).with_columns(**outcome)
        yield featsift.select(table, **{"target": "y", "n_jobs": 1} | own | settings)


def retained(effects, names):
    kept = np.isin([f"x{at}" for at in range(len(effects))], names)
    return np.square(effects[kept]).sum() / np.square(effects).sum()


def measure(effects, *how, **settings):
    """The mean share of the skill that is retained, and the mean number of features."""
    selections = select_each(effects, *how, **settings)
    figures = [(retained(effects, each.inputs), len(each.features)) for each in selections]
    return np.mean(figures, axis=0)


@pytest.mark.parametrize("target", TARGETS)
def test_a_weak_spread_out_signal_is_retained(target):
    share, size = measure(SPREAD_OUT, 0.08, 4000, target)
    assert share >= 0.9
    assert size <= 15


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": Ridge()},
        {"estimator": LGBMRegressor(n_estimators=30, verbose=-1, n_jobs=1)},
        {"booster": "xgboost"},
        {"method": "mrmr_ranking"},
        {"method": "importance_ranking"},
    ],
    ids=["ridge", "lightgbm", "xgboost", "mrmr", "importance"],
)
def test_a_weak_signal_is_retained_with_another_model_or_method(settings):
    share, size = measure(SPREAD_OUT, 0.08, 4000, **settings)
    assert share >= 0.9
    assert size <= 18


def test_the_noise_that_is_kept_in_doubt_does_not_grow_with_the_width():
    share, size = measure(FEW[:1], 0.06, 1000, columns=600)
    assert share == 1
    assert size <= 5


def test_the_room_under_a_limit_is_used_for_the_best_columns():
    share, size = measure(SPREAD_OUT, 0.08, 4000, max_features=6)
    assert share >= 0.9 * retained(SPREAD_OUT, [f"x{at}" for at in range(6)])
    assert size == 6


def test_the_frontier_of_a_weak_signal_rises_with_its_first_features():
    for selection in select_each(SPREAD_OUT, 0.08, 4000):
        curve = selection.frontier.sort("size")
        best = curve.sort("score").row(-1, named=True)
        assert retained(SPREAD_OUT, best["features"]) >= 0.8


@pytest.mark.parametrize("target", TARGETS)
def test_a_strong_signal_keeps_its_columns_and_little_else(target):
    share, size = measure(FEW, 0.6, 1000, target)
    assert share == 1
    assert size <= len(FEW) + 1


@pytest.mark.parametrize("target", TARGETS)
def test_pure_noise_gives_nothing(target):
    assert measure(FEW, 0, 2000, target)[1] == 0
