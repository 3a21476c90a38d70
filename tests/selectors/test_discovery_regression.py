"""The regression behind `discoveries`, against textbook least squares."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from tables import get, noise

from featsift.selectors.discovery import stepwise
from featsift.selectors.discovery.regression import Design, Regression
from featsift.selectors.discovery.response import Fixed, Martingale
from featsift.settings.discovery import DiscoveryConfig


def start(table, **settings):
    data = get(table, "checked_data", **settings)
    return data, Regression.start(Design.of(data, DiscoveryConfig()), Fixed(data.y[:, None]))


def test_predictions_are_those_of_weighted_least_squares():
    table = noise(100, 3).with_columns(w=1.0 + pl.int_range(100) % 4)
    data, regression = start(table, weights="w")
    expected = LinearRegression().fit(data.X, data.y, data.weights).predict(data.X)
    np.testing.assert_allclose(regression.with_values(data.X).predict(), expected, atol=1e-5)


def test_without_controls_the_predictions_are_exactly_equal():
    assert len(set(start(noise(100, 1))[1].predict())) == 1


def test_with_equal_variances_the_p_value_is_pearsons_or_a_little_larger():
    data, regression = start(noise(2000, 20))
    ours = np.array([regression.test(column[:, None]).p_value for column in data.X.T])
    pearsons = np.array([stats.pearsonr(column, data.y).pvalue for column in data.X.T])
    assert (ours >= pearsons - 1e-9).all()
    np.testing.assert_allclose(ours, pearsons, atol=0.03)


def test_unequal_variances_do_not_make_it_bold():
    data, regression = start(noise(300, 1))
    rng, column = np.random.default_rng(0), data.X[:, :1]
    draws = [column**2 * rng.normal(size=column.shape) for _ in range(400)]
    ours = [regression.with_outcomes(each).test(column).p_value for each in draws]
    pearsons = [stats.pearsonr(column[:, 0], each[:, 0]).pvalue for each in draws]
    assert np.mean(np.less(pearsons, 0.05)) > 0.25
    assert np.mean(np.less(ours, 0.05)) <= 0.07


def test_the_martingale_residuals_are_those_of_scikit_survival():
    rng, table = np.random.default_rng(0), noise(200, 2)
    table = table.with_columns(y=rng.exponential(np.exp(table["x0"])), seen=rng.random(200) < 0.7)
    data, regression = start(table, task="survival", event="seen")
    response = Martingale(data.y, data.event, regression.config.hazard_prior_variance)
    cox = Regression.start(regression.design, response).with_values(data.X)
    model = CoxPHSurvivalAnalysis().fit(data.X, Surv.from_arrays(data.event, data.y))
    expected = data.event - model.cum_baseline_hazard_(data.y) * np.exp(model.predict(data.X))
    np.testing.assert_allclose(cox.outcomes[:, 0], expected, atol=0.01)


def test_the_scan_orders_effects_whose_p_values_underflow():
    close = {name: pl.col("y") + pl.col(name) * size for name, size in (("x0", 0.2), ("x1", 0.1))}
    scan = stepwise.scan_columns(start(noise(5000, 2).with_columns(**close))[1])
    assert 1000 < scan.trend[0] < scan.trend[1] < np.inf


@pytest.mark.parametrize("freedom", [1, 6])
def test_the_significance_is_scipys_where_that_is_finite(freedom):
    values = np.array([0, 3, 1000, 1400, 1600.0])
    ours = stepwise._find_significance(values, freedom)
    np.testing.assert_allclose(ours[:-1], -stats.chi2.logsf(values[:-1], freedom), rtol=1e-4)
    assert ours[-1] - ours[-2] == pytest.approx(100, abs=0.5)
