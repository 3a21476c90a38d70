"""The user's estimator and metric see the labels and the weights as in scikit-learn."""

import datetime
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import PRESETS, QUICK, get, noise, planted, select

import featsift
from featsift import FeatsiftError
from featsift.models.boosting import LightGBM
from featsift.models.learner import Learner

ONE_COLUMN = {"method": "univariate_scores", "max_features": 1}
NOISY = noise(200, 3).with_columns(y=pl.col("x0") + pl.col("y"))
WEIGHTS = 1.0 + 9 * (NOISY["x1"].to_numpy() > 1)


def labelled(first, second):
    return NOISY.with_columns(y=pl.Series([first, second]).gather((NOISY["y"] > 0).cast(int)))


def score_all_columns(table, **settings):
    result = featsift.evaluate(table, "y", outer_cv=KFold(5), **QUICK | ONE_COLUMN | settings)
    return result.scores.filter(model="all")["score"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "weighted", "metric"),
    [
        ((1, 2), 1, "accuracy"),
        ((1, 2), 2, "recall"),
        ((1, 2), 1, "average_precision"),
        (("no", "yes"), "no", "neg_log_loss"),
        ((False, True), True, "f1"),
        ((-1.0, 1.0), -1, "roc_auc"),
    ],
)
def test_class_weight_and_the_metric_mean_the_labels_as_given(labels, weighted, metric):
    table = labelled(*labels)
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight={weighted: 8}))
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    expected = cross_val_score(model, X, y, cv=KFold(5), scoring=metric)
    assert score_all_columns(table, estimator=model, metric=metric) == pytest.approx(expected)


def test_a_weighted_class_may_be_absent_from_a_fold():
    data = get(planted(90, 3, classes=3), "checked_data")
    learner = get(
        planted(90, 3, classes=3), "learner", estimator=LogisticRegression(class_weight={2: 8})
    )
    fitted = learner.fit(data.take(np.flatnonzero(data.y < 2)))
    assert set(fitted.predict(data.X)) == {0, 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels", [("no", "yes"), (0.5, 1.5), (datetime.date(2020, 1, 1), datetime.date(2021, 1, 1))]
)
def test_a_classifier_that_refuses_the_labels_gets_their_positions(labels):
    from xgboost import XGBClassifier

    for model in (XGBClassifier(n_estimators=3, n_jobs=1), LogisticRegression()):
        expected = score_all_columns(labelled(0, 1), estimator=model)
        assert score_all_columns(labelled(*labels), estimator=model) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("scaler_asks", [True, False, None])
def test_a_pipeline_under_metadata_routing_gets_the_weights_that_it_asks_for(scaler_asks, n_jobs):
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=scaler_asks),
            Ridge(100).set_fit_request(sample_weight=True),
        )
        settings = {"estimator": model, "weights": "w", "metric": "r2", "n_jobs": n_jobs}
        found = score_all_columns(NOISY.with_columns(w=WEIGHTS), **settings)
    X, y = NOISY.drop("y").to_numpy(), NOISY["y"].to_numpy()
    for score, (train, test) in zip(found, KFold(5).split(X), strict=True):
        weights = WEIGHTS[train] if scaler_asks else None
        Z = StandardScaler().fit(X[train], sample_weight=weights).transform(X)
        ridge = Ridge(100).fit(Z[train], y[train], WEIGHTS[train])
        assert score == pytest.approx(ridge.score(Z[test], y[test], WEIGHTS[test]))


@pytest.mark.slow
def test_weights_reach_the_last_step_of_nested_pipelines():
    table = NOISY.with_columns(w=WEIGHTS)
    nested = score_all_columns(table, estimator=make_pipeline(make_pipeline(Ridge())), weights="w")
    assert nested == pytest.approx(score_all_columns(table, estimator=Ridge(), weights="w"))


def test_a_boosters_own_error_names_its_cause():
    from lightgbm import LGBMRegressor

    with pytest.raises(FeatsiftError, match=r"estimator LGBMRegressor failed.*negative"):
        select(NOISY, estimator=LGBMRegressor(objective="poisson", verbose=-1))
    with pytest.raises(FeatsiftError, match=r"LightGBM failed.*num_leaves"):
        Learner(LightGBM({"num_leaves": 1})).fit(get(NOISY, "checked_data"))


WITHOUT_OPENMP = """
import featsift
from tables import planted, select
assert select(planted(60, 3), operators="").features
try:
    select(planted(60, 3), booster="xgboost")
except featsift.FeatsiftError as error:
    print(error)
"""


@pytest.mark.slow
def test_the_default_runs_where_xgboost_cannot_load(tmp_path):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libomp.dylib could not be loaded.')")
    paths = [str(tmp_path), *map(str, Path(__file__).parents[1:3])]
    code = f"import sys; sys.path[:0] = {paths!r}{WITHOUT_OPENMP}"
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "brew install libomp" in said
    assert "set booster to 'lightgbm'" in said


COUNTS = NOISY.with_columns(y=np.random.default_rng(0).poisson(np.exp(1.5 * NOISY["x0"] - 1)))
POISSON = {"metric": "neg_mean_poisson_deviance", "task": "regression"}


@pytest.mark.parametrize(
    "settings",
    [
        *({"preset": preset} for preset in PRESETS),
        *({"method": name} for name in ("permutation_importance", "mrmr_ranking")),
    ],
)
def test_predictions_that_the_metric_cannot_score_are_an_error(settings):
    with pytest.raises(FeatsiftError, match=r"undefined for the model's.*strictly positive"):
        select(COUNTS, estimator=Ridge(), **POISSON, **settings)


@pytest.mark.slow
def test_the_advice_on_an_undefined_score_works():
    with pytest.raises(FeatsiftError, match="or an estimator whose predictions it can score"):
        featsift.evaluate(COUNTS, "y", **QUICK, **POISSON, **ONE_COLUMN)
    settings = {**QUICK, **POISSON, **ONE_COLUMN, "estimator": PoissonRegressor(alpha=0.01)}
    assert featsift.evaluate(COUNTS, "y", **settings).scores["score"].is_finite().sum() >= 15
    with pytest.raises(FeatsiftError, match="or set lasso_alpha"):
        get(COUNTS, "lasso_coefficients", **POISSON)
    assert get(COUNTS, "lasso_coefficients", lasso_alpha=0.1, **POISSON)["feature"][0] == "x0"


def test_tuning_refuses_a_metric_that_can_score_no_trial():
    def only_constants(y, predicted):
        return np.nan if np.ptp(predicted) else 0.0

    with pytest.raises(FeatsiftError, match=r"it gave nan. Pass another metric.$"):
        get(NOISY, "tuned_model", tune_trials=1, metric=make_scorer(only_constants), **ONE_COLUMN)


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "mrmr_ranking"},
        {"method": "ridge_coefficients", "max_features": 1},
        {"method": "permutation_importance", "max_features": 1},
        {"preset": "paper"},
        {"preset": "classic"},
    ],
)
def test_a_metric_that_no_fold_defines_is_an_error(settings):
    with pytest.raises(FeatsiftError, match="undefined on every fold"):
        select(planted(12, 3), estimator=Ridge(), metric="r2", cv=LeaveOneOut(), **settings)


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
def test_evaluate_refuses_a_metric_that_no_outer_fold_defines():
    with pytest.raises(FeatsiftError, match="undefined on every fold"):
        featsift.evaluate(NOISY[:12], "y", estimator=Ridge(), metric="r2", outer_cv=LeaveOneOut())


def test_a_metric_that_no_constant_has_is_not_read_as_chance():
    def correlation(y, predicted):
        return np.corrcoef(y, predicted)[0, 1] if np.ptp(predicted) else np.nan

    settings = {"estimator": Ridge(), "metric": make_scorer(correlation), "method": "mrmr_ranking"}
    result = featsift.evaluate(NOISY, "y", outer_cv=3, **QUICK, **settings)
    assert result.beats_constant
    assert ("x0", 1.0) in result.frequencies.rows()
