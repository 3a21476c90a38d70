"""The tests of dependence hold their level, and the bases behind them are what they claim."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.linear_model import LinearRegression
from tables import get, noise

from featsift.stats.basis import RankBasis, rank_basis, root_weights
from featsift.stats.correlation import ranks
from featsift.stats.dependence import measure_conditional_dependence, measure_dependence
from featsift.stats.differences import relative_difference
from featsift.stats.uniqueness import order_by_unique_importance, uniqueness

x0, x1, x2, y = map(pl.col, ("x0", "x1", "x2", "y"))


def p_values(table, **settings):
    data = get(table, "checked_data", **settings)
    return measure_dependence(data, data.outcomes(), 0).p_values


def null_table(kind):
    table = noise(400, 500)
    if kind == "groups":
        group = np.arange(400) // 10
        return table[group].with_columns(g=group), {"groups": "g"}
    if kind == "time":
        smooth = table.select(pl.all().ewm_mean(alpha=0.15))
        return smooth.with_columns(t=np.arange(400)), {"time": "t"}
    if kind == "weights":
        return table.with_columns(w=noise(400, 1, 1)["y"].exp()), {"weights": "w"}
    if kind == "classes":
        return table.with_columns(y.round().clip(-1, 2).cast(int)), {}
    if kind == "text":
        return table.with_columns((pl.exclude("y") * 2).round().cast(int).cast(str)), {}
    return table, {}


@pytest.mark.parametrize("kind", ["plain", "groups", "time", "weights", "classes", "text"])
def test_noise_is_significant_at_about_the_stated_rate_or_less(kind):
    table, settings = null_table(kind)
    assert 0.005 < (p_values(table, **settings) < 0.05).mean() < 0.075


def test_a_curve_and_a_pattern_of_missing_values_are_found():
    table = noise(400, 3).with_columns(y + x0**2).with_columns(x1=pl.when(y < 2).then(x1))
    assert (p_values(table) < 1e-6).tolist() == [True, True, False]


def test_a_neighbour_adds_nothing_given_the_true_column_but_not_the_other_way():
    data = get(noise(500, 2).with_columns(y + x0, x1=x0 + x1 / 2), "checked_data")
    found = [
        measure_conditional_dependence(data, np.array(given), data.outcomes(), 0)
        for given in ([True, False], [False, True])
    ]
    assert [tests.any_significant(0.01) for tests in found] == [False, True]


@settings(max_examples=40)
@given(arrays(float, (30, 3), elements=st.sampled_from([0, 1, 2, 3.5, -1e9, np.nan])))
def test_the_basis_is_centred_and_orthonormal_or_zero(X):
    roots = root_weights(np.linspace(1, 3, 30), 30)
    for vectors in rank_basis(X, roots).transpose(2, 1, 0):
        lengths = vectors.any(axis=0).astype(float)
        assert vectors.T @ vectors == pytest.approx(np.diag(lengths), abs=1e-2)
        assert roots.T @ vectors == pytest.approx(0, abs=1e-2)


@pytest.mark.parametrize("count", [0, 1, 4, 7])
def test_a_projection_on_the_basis_is_the_product_with_its_values(count):
    rng = np.random.default_rng(count)
    X = np.c_[rng.normal(size=(700, 80)), rng.random((700, 5)) < 0.01, np.ones(700)]
    X[::9, :3] = np.nan
    basis = RankBasis(root_weights(rng.uniform(1, 3, 700), 700), X[:, :7], X[:, 7:])
    vectors = rng.normal(size=(700, count)).astype(np.float32) / 700**0.5
    assert basis.project(vectors) == pytest.approx(vectors.T @ basis.expand(), abs=1e-4)


def test_ranks_are_scipys_with_ties_and_missing_values():
    X = np.random.default_rng(0).integers(0, 9, (300, 400)).astype(float)
    X[X == 8] = np.nan
    np.testing.assert_array_equal(ranks(X), stats.rankdata(X, axis=0, nan_policy="omit"))


def test_a_difference_has_the_standard_error_of_a_paired_t_test():
    a, b = np.random.default_rng(0).exponential(size=(2, 50))
    difference = relative_difference(a, b, widen=False)
    assert difference.mean / difference.standard_error == pytest.approx(stats.ttest_rel(a, b)[0])
    assert relative_difference(a, b).standard_error > difference.standard_error


def test_uniqueness_is_one_less_r_squared():
    X = noise(2000, 3).with_columns(x2=x0 + x1 + x2).drop("y").to_numpy()
    expected = 1 - LinearRegression().fit(X[:, :2], X[:, 2]).score(X[:, :2], X[:, 2])
    found = uniqueness(np.corrcoef(X.T), np.array([True, True, False]), 2000)
    assert found == pytest.approx([expected], abs=0.01)


def test_a_family_that_shares_its_importance_keeps_one_place_and_no_more():
    correlations = np.eye(5)
    correlations[:3, :3] = 0.99 + 0.01 * np.eye(3)
    for family in (0.1, 0.25):
        importances = np.array([family, family, family, 0.2, 0.12])
        assert set(order_by_unique_importance(importances, correlations, 2, 0.5)[:2]) == {0, 3}


@pytest.mark.slow
def test_the_joint_test_of_very_many_columns_of_noise_is_not_biased():
    """With eight outcomes there are few probes, so the bias would be over two standard errors."""
    data = get(noise(40, 8000), "checked_data")
    outcomes = np.random.default_rng(1).normal(size=(10, 40, 8))
    tests = (measure_dependence(data, each, seed) for seed, each in enumerate(outcomes))
    p_values = [each.joint_p_value(np.arange(8000)) for each in tests]
    assert 0.25 < np.mean(p_values) < 0.75
