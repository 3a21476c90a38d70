"""A subsample keeps more of a rare class, and no figure may show it."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, xlogy
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, make_scorer
from tables import QUICK, get, noise

import featsift
from featsift.model_selection import nested
from featsift.selectors import coefficients, permutation
from featsift.tuning import scoring

_COLUMNS = noise(40_000, 2)
CHANCES = expit(1.5 * _COLUMNS["x0"].to_numpy() - 6.3)  # about 0.5%
RARE = _COLUMNS.with_columns(y=np.random.default_rng(1).random(40_000) < CHANCES)
SHARE = RARE["y"].mean()
BRIER = brier_score_loss(RARE["y"], CHANCES)
ONE_COLUMN = {"method": "univariate_scores", "max_features": 1}


def without_weights(model, X, y):
    return -brier_score_loss(y, model.predict_proba(X)[:, 1])


def mean_errors(table=RARE, **settings):
    scores = featsift.evaluate(table, "y", outer_cv=2, **QUICK, **ONE_COLUMN, **settings).scores
    return dict(scores.group_by("model").agg(-pl.mean("score")).iter_rows())


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"estimator": LogisticRegression(), "metric": "neg_brier_score"},
        {"estimator": LinearDiscriminantAnalysis(), "metric": without_weights},
        {
            "estimator": LogisticRegression(),
            "metric": make_scorer(
                brier_score_loss, greater_is_better=False, response_method="predict_proba"
            ),
        },
    ],
)
def test_evaluate_gives_the_brier_score_of_all_the_rows(monkeypatch, settings):
    monkeypatch.setattr(nested, "MOST_TEST_ROWS", 4000)
    monkeypatch.setattr(nested, "TRAINING_CELLS", 1)
    errors = mean_errors(**settings)
    assert errors["constant"] == pytest.approx(SHARE * (1 - SHARE), rel=0.05)
    assert errors["selected"] == pytest.approx(BRIER, rel=0.25)


def test_evaluate_weights_back_the_rows_that_max_rows_added():
    errors = mean_errors(max_rows=500, estimator=LogisticRegression())
    assert errors["constant"] == pytest.approx(SHARE * (1 - SHARE), rel=0.05)


def test_permutation_importance_is_that_of_all_the_rows(monkeypatch):
    settings = {"estimator": LogisticRegression(), "metric": "neg_log_loss"}
    sampled = get(RARE, "permutation_importance", **settings)["score"][0]
    monkeypatch.setattr(permutation, "TEST_ROWS", RARE.height)
    whole = get(RARE, "permutation_importance", **settings)["score"][0]
    assert sampled == pytest.approx(whole, rel=0.15)


def test_the_penalty_is_chosen_on_the_scores_of_all_the_rows(monkeypatch):
    seen, score = [], coefficients._score_path
    monkeypatch.setattr(coefficients, "_score_path", lambda *a: seen.append(score(*a)) or seen[-1])
    get(RARE, "ridge_coefficients")
    assert -np.nanmax(np.mean(seen, axis=0)) == pytest.approx(BRIER, rel=0.05)


@pytest.mark.slow
def test_tuning_scores_its_trials_as_on_all_the_rows(monkeypatch):
    seen, score = [], scoring._score_fold
    monkeypatch.setattr(scoring, "MOST_ROWS", 3000)
    monkeypatch.setattr(scoring, "_score_fold", lambda fold: seen.append(score(fold)) or seen[-1])
    get(RARE[:16_000], "tuned_model", tune_trials=1, **ONE_COLUMN)
    assert -np.mean(seen) == pytest.approx(brier_score_loss(RARE["y"], CHANCES), rel=0.35)


def test_mutual_information_is_that_of_all_the_rows():
    def entropy(p):
        return -xlogy(p, p) - xlogy(1 - p, 1 - p)

    found = get(RARE, "feature_analyses")["mutual_information"]
    assert found[0] == pytest.approx(entropy(CHANCES.mean()) - entropy(CHANCES).mean(), rel=0.25)
    assert found[1] < found[0] / 10
