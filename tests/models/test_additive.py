"""The additive model and the tuned ridge, against dense algebra, scikit-learn and SciPy."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV

import featsift
from featsift.features.feature import Feature
from featsift.model_selection.evaluator import fit_subset
from featsift.models.additive import smoothing
from featsift.models.additive.axes import Curve
from featsift.models.additive.export import list_shapes, make_feature
from featsift.models.additive.model import AdditiveModel
from featsift.models.additive.table import Table
from featsift.models.ridge import fit_tuned_ridge
from featsift.settings.linear import AdditiveConfig

RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(RNG.normal(size=(300, 3)), ["a", "b", "e"]).select(
    "a",
    pl.when(pl.col("b") < 1.2).then("b"),
    town=pl.Series(RNG.choice(list("pqrs"), 300, p=[0.5, 0.3, 0.19, 0.01])),
    stars=pl.Series(RNG.integers(1, 6, 300)),
    y=pl.col("a").abs() + pl.col("a") * pl.col("b") + 0.5 * pl.col("e"),
)
A, B, TOWN, STARS = map(Feature.raw, ("a", "b", "town", "stars"))
SUBSET = (A, B, TOWN, Table.of(A, B), Table.of(TOWN, STARS), Table.of(STARS, B))
ROWS = np.arange(TABLE.height)


def check(table):
    inputs = {"data": table, "target": "y"}
    return featsift.build_driver().execute(["checked_data"], inputs=inputs)["checked_data"]


def to_dense(band):
    lower = sum(np.diag(band[back:, back], -back) for back in range(min(band.shape)))
    return lower + np.tril(lower, -1).T


@pytest.mark.parametrize("position", range(len(SUBSET)))
def test_a_smoother_gives_the_normal_posterior_and_its_marginal_likelihood(position):
    (data,) = fit_subset(check(TABLE), SUBSET, ROWS, ROWS)
    term = AdditiveModel().fit(data).terms[position].term
    cells = term.locate(data.X[:, position])
    y, noise, strengths = data.y - data.y.mean(), 0.7, np.zeros(len(term.penalties))
    start = (np.ones(len(y)), y[:, None], np.zeros((term.size, 1)))
    found = smoothing.smooth(*cells, *start, term.penalties, strengths, noise, True)

    design = smoothing.interpolate(*cells, np.eye(term.size))

    def make_precision(strengths):
        penalty = sum(
            np.exp(s) * to_dense(b) for s, b in zip(strengths, term.penalties, strict=True)
        )
        return len(y) * (penalty + smoothing._RIDGE * np.eye(term.size) / term.size)

    def measure(strengths):
        covariance = design @ np.linalg.solve(make_precision(strengths), design.T) + np.eye(len(y))
        return stats.multivariate_normal(cov=noise * covariance).logpdf(y)

    inverse = np.linalg.inv(design.T @ design + make_precision(strengths))
    assert found[0][:, 0] == pytest.approx(inverse @ design.T @ y, abs=1e-5)
    flat = np.full(len(strengths), smoothing.STRONGEST)
    assert found[2] == pytest.approx(measure(strengths) - measure(flat), abs=0.01)
    assert found[3] == pytest.approx(np.trace(inverse @ design.T @ design), rel=0.01)


@pytest.mark.parametrize("as_classes", [False, True])
def test_straight_effects_of_correlated_columns_are_those_of_a_linear_model(as_classes):
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (4000, 1)) + 0.2 * rng.uniform(-1, 1, (4000, 3))
    margins = X @ [6, -5, 1]
    y = rng.random(4000) < expit(margins) if as_classes else margins + rng.normal(0, 0.3, 4000)
    data = check(pl.DataFrame(X).with_columns(y=y))
    ours = AdditiveModel()(data, 0).output(data.X)
    if as_classes:
        oracle = LogisticRegression(C=1e6).fit(X, y).predict_proba(X)
    else:
        oracle = LinearRegression().fit(X, y).predict(X)
    assert np.abs(ours - oracle).mean() < 0.015


def test_a_saved_feature_gives_the_fitted_values():
    whole, subset = check(TABLE), (A, B, TOWN, Table.of(TOWN, STARS))
    (data,) = fit_subset(whole, subset, ROWS, ROWS)
    fit = AdditiveModel().fit(data)
    for shape in list_shapes(fit):
        source = subset[shape.position]
        saved = whole.compute([make_feature(fit, shape, getattr(source, "axes", [source]))])
        expected = shape.fitted.predict(data.X[:, shape.position]) * fit.likelihood.scale
        assert saved.to_numpy() == pytest.approx(expected, abs=0.01)


def test_a_model_that_remembers_its_knots_fits_other_rows_as_a_new_one_does():
    data, model = check(TABLE), AdditiveModel()
    model.fit(data)
    for other in (data.take(ROWS[:200]), replace(data, X=data.X[::-1]), replace(data, y=-data.y)):
        assert (model.fit(other).margins == AdditiveModel().fit(other).margins).all()


def test_a_stray_value_takes_no_knots_from_the_others():
    values = np.r_[np.random.default_rng(2).uniform(0, 1, 2000), 1e9]
    knots = Curve.learn(values, 24, AdditiveConfig()).knots
    assert knots.max() < 1.3
    assert len(knots) > 20


@pytest.mark.parametrize(
    ("extra", "specials"),
    [
        ([], []),
        ([-9] * 250 + [-8] * 250 + [-7] * 1000, [-9, -8, -7]),
        ([997] * 25 + [999] * 25, [997, 999]),
        ([0] * 5000, [0]),
        ([40] * 400, [40]),
        ([999] * 3, []),
    ],
)
def test_codes_and_heaps_are_special_values(extra, specials):
    ages = np.random.default_rng(3).normal(40, 12, 3000).round().clip(0, 80)
    ages = ages[(ages > 0) & (ages < 80)]
    assert Curve.learn(np.r_[ages, extra], 24, AdditiveConfig()).specials.tolist() == specials


def test_the_baseline_is_as_good_as_a_tuned_ridge_on_indicators():
    X = RNG.normal(size=(1200, 60))
    town = RNG.integers(0, 6, 1200)
    y = 0.15 * X.sum(axis=1) + RNG.normal(size=6)[town] * 2 + 2 * RNG.normal(size=1200)
    data = check(pl.DataFrame(X).with_columns(town=town.astype(str), y=y))
    ours = fit_tuned_ridge(data.take(np.arange(200)), 0).predict(data.X[200:])
    design = np.c_[X, np.eye(6)[town]]
    oracle = RidgeCV(np.logspace(-2, 4, 13)).fit(design[:200], y[:200]).predict(design[200:])
    assert np.std(ours - y[200:]) < 1.03 * np.std(oracle - y[200:])
