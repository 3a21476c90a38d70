"""The survival formulas, against scikit-survival."""

import numpy as np
import polars as pl
import pytest
from sksurv.linear_model.coxph import BreslowEstimator, CoxPHOptimizer, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv
from tables import get, survival

from featsift.data.survival import RiskSets, concordance_index, cox_deviance
from featsift.models.boosting import LightGBM
from featsift.models.objectives import make_objective


def draw(seed, rows=150):
    """Times, events and log risks, with ties among the times and among the risks."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=rows).round(1)
    return np.ceil(10 * rng.exponential(np.exp(-risk))), rng.random(rows) < 0.6, risk


@pytest.mark.parametrize("seed", range(4))
def test_the_concordance_index_is_harrells(seed):
    time, event, risk = draw(seed)
    expected = concordance_index_censored(event, time, risk)[0]
    assert concordance_index(time, event, risk) == pytest.approx(expected)


def test_the_concordance_index_is_undefined_without_a_pair_whose_order_is_known():
    assert np.isnan(concordance_index(np.array([1.0, 2]), np.array([False, True]), np.zeros(2)))


def test_expected_events_are_breslows():
    time, event, risk = draw(0)
    baseline = BreslowEstimator().fit(risk, event, time).cum_baseline_hazard_
    expected = RiskSets.of(time, event).expected_events(risk)
    assert expected == pytest.approx(baseline(time) * np.exp(risk))
    assert expected.sum() == pytest.approx(event.sum())


def test_the_deviance_differs_between_models_as_the_partial_likelihood_does():
    time, event, risk = draw(1)
    oracle = CoxPHOptimizer(risk[:, None], event, time, np.zeros(1), "breslow")
    expected = 2 * (oracle.nlog_likelihood(np.ones(1)) - oracle.nlog_likelihood(np.zeros(1)))
    sets = RiskSets.of(time, event)
    ours = cox_deviance(sets, event, risk) - cox_deviance(sets, event, 0 * risk)
    assert ours.mean() == pytest.approx(expected)


def test_a_weight_counts_as_that_many_rows():
    time, event, risk = draw(2)
    weights = np.random.default_rng(0).integers(1, 4, len(time))
    copies = np.repeat(np.arange(len(time)), weights)
    repeated = concordance_index(time[copies], event[copies], risk[copies])
    assert concordance_index(time, event, risk, weights) == pytest.approx(repeated)
    weighted = RiskSets.of(time, event, weights).expected_events(risk)
    expected = RiskSets.of(time[copies], event[copies]).expected_events(risk[copies])
    assert weighted[copies] == pytest.approx(expected)


def test_the_boosters_gradient_vanishes_at_the_cox_models_fit():
    data = get(survival(), "checked_data", event="seen")
    fit = CoxPHSurvivalAnalysis().fit(data.X, Surv.from_arrays(data.event, data.y))
    derivatives = make_objective(data).derivatives
    assert np.abs(data.X.T @ derivatives(fit.predict(data.X), None)[0]).max() < 1e-3
    assert np.abs(data.X.T @ derivatives(np.zeros(data.height), None)[0]).max() > 10


def test_some_rows_have_their_own_times_events_and_martingale_residuals():
    table = survival()
    part = get(table, "checked_data", event="seen").take(np.arange(0, 400, 2))
    time, event = table["y"].to_numpy()[::2], table["seen"].to_numpy()[::2]
    assert part.task == "survival"
    assert (part.y == time).all()
    assert (part.event == event).all()
    hazard = BreslowEstimator().fit(np.zeros(200), event, time).cum_baseline_hazard_(time)
    assert part.outcomes() == pytest.approx((event - hazard)[:, None])


def test_a_booster_splits_off_a_small_group_at_high_risk():
    rng = np.random.default_rng(0)
    flag = np.arange(2000) < 60
    table = pl.DataFrame({"flag": flag, "y": rng.exponential(np.exp(-3.0 * flag)), "died": True})
    data = get(table, "checked_data", event="died")
    log_risk = LightGBM(rounds=300)(data, 0).output(data.X)  # its steps are damped
    assert log_risk[0] - log_risk[-1] == pytest.approx(3, abs=0.5)
