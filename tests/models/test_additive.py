"""The additive model and the tuned ridge, against scikit-learn and SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression, RidgeCV

import featsift
from featsift.features.feature import Feature
from featsift.models.additive.export import Output, compute_outputs, make_feature
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.posterior import constrain
from featsift.models.additive.terms import Sample, Term
from featsift.models.ridge import fit_tuned_ridge
from featsift.settings.linear import LinearConfig

RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(RNG.normal(size=(300, 3)), ["a", "b", "e"]).select(
    "a",
    pl.when(pl.col("b") < 1.2).then("b"),
    town=pl.Series(RNG.choice(list("pqrs"), 300, p=[0.5, 0.3, 0.19, 0.01])),
    y=pl.col("a").abs() + pl.col("a") * pl.col("b") + 0.5 * pl.col("e"),
)
A, B, TOWN = map(Feature.raw, ("a", "b", "town"))
TERMS = [Term((A,)), Term((TOWN,)), Term((A, B)), Term((TOWN, B))]


def check(table):
    inputs = {"data": table, "target": "y"}
    return featsift.build_driver().execute(["checked_data"], inputs=inputs)["checked_data"]


def fit(table, train=None):
    train = np.arange(table.height) if train is None else train
    return AdditiveFit.start(Sample(check(table), train, LinearConfig(), {})).move_to(TERMS)


def expand(model):
    """The design, scaled so that every coefficient's prior is standard normal."""
    columns = [block.design @ block.basis for block in model.blocks]
    return np.hstack(columns) * np.sqrt(model.variances[1:])


def test_the_evidence_is_the_marginal_likelihood():
    def measure(model):
        X = expand(model)
        covariance = X @ X.T + model.variances[0] + model.noise * np.eye(len(X))
        return stats.multivariate_normal(cov=covariance).logpdf(model.likelihood.targets[:, 0])

    larger = fit(TABLE)
    smaller = larger.remove(TERMS[2:])
    expected = measure(larger) - measure(smaller)
    assert larger.evidence - smaller.evidence == pytest.approx(expected, abs=0.1)


def test_two_classes_get_the_penalised_logistic_fit():
    table = TABLE.with_columns(pl.col("y") > 0.8)
    model = fit(table).refit()
    oracle = LogisticRegression(C=1, tol=1e-8, max_iter=2000).fit(expand(model), table["y"])
    expected = oracle.predict_proba(expand(model))[:, 1]
    assert model.likelihood.predict(model.margins)[:, 0] == pytest.approx(expected, abs=0.02)


def test_a_saved_feature_gives_the_fitted_values():
    model = fit(TABLE)
    outputs = [Output(term) for term in TERMS]
    saved = model.sample.data.compute([make_feature(model, each) for each in outputs])
    expected = compute_outputs(model, outputs, np.arange(TABLE.height)).T
    assert saved.to_numpy() == pytest.approx(expected, abs=0.006)


def test_held_out_rows_change_no_shape():
    rows = np.arange(TABLE.height)
    is_test = pl.Series(rows >= 200, dtype=pl.Float64)
    changed = TABLE.with_columns(pl.col("a", "y") * (1 + 9 * is_test))
    assert fit(changed, rows[:200]).margins == pytest.approx(fit(TABLE, rows[:200]).margins)


def test_a_constraint_to_rise_is_isotonic_regression():
    values, weights = RNG.normal(size=12), RNG.uniform(1, 3, 12)
    found, lost = constrain(values[:, None], np.diag(1 / weights), np.diff(np.eye(12), axis=0))
    expected = isotonic_regression(values, sample_weight=weights)
    assert found[:, 0] == pytest.approx(expected, abs=1e-6)
    assert lost == pytest.approx(weights @ (expected - values) ** 2 / 2)


def test_the_baseline_is_as_good_as_a_tuned_ridge_on_indicators():
    X = RNG.normal(size=(1200, 60))
    town = RNG.integers(0, 6, 1200)
    y = 0.15 * X.sum(axis=1) + RNG.normal(size=6)[town] * 2 + 2 * RNG.normal(size=1200)
    data = check(pl.DataFrame(X).with_columns(town=town.astype(str), y=y))
    ours = fit_tuned_ridge(data.take(np.arange(200)), 0).predict(data.X[200:])
    design = np.c_[X, np.eye(6)[town]]
    oracle = RidgeCV(np.logspace(-2, 4, 13)).fit(design[:200], y[:200]).predict(design[200:])
    assert np.std(ours - y[200:]) < 1.03 * np.std(oracle - y[200:])
