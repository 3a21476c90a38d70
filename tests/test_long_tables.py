"""The evaluation of a long table, which has three folds and an interval of its own."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from tables import QUICK, get, linear

import featsift
from featsift.data.units import is_long
from featsift.model_selection import intervals
from featsift.model_selection.subsampling import use_one_fold_if_long

LONG = linear(rows=10_000, columns=3)
ROW = pl.int_range(pl.len())
ONE_COLUMN = QUICK | {"method": "univariate_scores", "max_features": 1}
LEAST_SQUARES = ONE_COLUMN | {"estimator": LinearRegression()}


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        (LONG, {}, True),
        (LONG[1:], {}, False),
        (LONG.with_columns(at=ROW), {"time": "at"}, False),
        (LONG.with_columns(id=ROW % 1000), {"groups": "id"}, True),
        (LONG.with_columns(id=ROW % 999), {"groups": "id"}, False),
        (LONG.with_columns(y=ROW < 500), {}, True),
        (LONG.with_columns(y=ROW < 499), {}, False),
        (LONG.with_columns(weight=1 + ROW % 9), {"weights": "weight"}, False),
    ],
)
def test_a_table_is_long_by_its_independent_rows(table, settings, expected):
    assert is_long(get(table, "checked_data", **settings)) == expected


def test_three_folds_are_about_as_sure_as_five_and_hold_the_truth():
    three, five = (featsift.evaluate(LONG, "y", outer_cv=n, **LEAST_SQUARES) for n in (None, 5))
    assert [each.scores["fold"].n_unique() for each in (three, five)] == [3, 5]
    assert three.interval[0] < 0.3 - 1.09**0.5 < three.interval[1]
    assert three.retained_interval[0] < 4 / 5 < three.retained_interval[1]
    assert np.ptp(three.interval) < 2 * np.ptp(five.interval)


def test_three_folds_that_cannot_tell_are_cut_again_unless_they_were_asked_for():
    table = LONG.with_columns(y=pl.col("x0") / 12 + pl.col("x1") / 50 + pl.col("x2")).drop("x2")
    usual, asked = (featsift.evaluate(table, "y", outer_cv=n, **LEAST_SQUARES) for n in (None, 3))
    assert not asked.conclusive
    assert [each.scores["fold"].n_unique() for each in (usual, asked)] == [6, 3]


def measure_reach(shifts, noise, rng):
    parts = shifts[:, None] + rng.normal(0, noise, (3, 13))
    zeros = [{"units": np.zeros(13)}] * 3
    means = parts.mean(axis=1)
    return means, intervals.reach_of_few_folds(means, [{"units": each} for each in parts], zeros)


def test_folds_that_differ_by_their_selections_alone_get_the_t_interval():
    means, reach = measure_reach(np.array([1.0, 2.0, 4.0]), 1e-9, np.random.default_rng(0))
    assert means.mean() + reach == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval()[1]
    )


@pytest.mark.parametrize("spread", [0, 0.3, 3])
def test_the_interval_covers_whatever_share_of_the_variance_the_selections_have(spread):
    rng = np.random.default_rng(0)
    found = [measure_reach(rng.normal(0, spread, 3), 1, rng) for _ in range(1000)]
    # Before the widening for shared training rows, which `compared` adds.
    assert np.mean([abs(means.mean()) < reach for means, reach in found]) > 0.9


@pytest.mark.parametrize(
    ("settings", "folds"), [({"cv": None}, 1), ({"cv": 4}, 4), ({"cv": None, "metric": "r2"}, 5)]
)
def test_one_fold_takes_the_place_only_of_default_folds_with_the_default_metric(settings, folds):
    assert len(use_one_fold_if_long(get(LONG, "evaluator", **settings)).splits) == folds
