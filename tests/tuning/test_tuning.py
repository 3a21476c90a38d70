import json
import pickle

import numpy as np
import optuna
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, r2_score

import featsift
from featsift import FeatsiftError
from featsift.cli.tune import summed_up
from featsift.tuning.space import Trial

FEATURES = ["a", "^b$", "colour"]


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 2, (2, rows))
    colour = rng.choice(["red", "green", "blue"], rows)
    y = 3 * a - 2 * b + (colour == "green") + rng.normal(0, 0.05, rows)
    # One column is tiny, so that it is rescaled for the booster.
    return pl.DataFrame({"a": a * 1e-9, "^b$": b, "colour": colour, "y": y})


@pytest.fixture(scope="module")
def selection():
    return featsift.select(table(), "y", keep=FEATURES, operators="", cv=2)


def tuned(data, selection, **settings):
    driver = featsift.build_driver(**{"tune_trials": 1, "cv": 2, "n_jobs": 1, **settings})
    inputs, overrides = {"data": data, "target": "y"}, {"selection": selection}
    return driver.execute(["tuned_model"], overrides, inputs=inputs)["tuned_model"]


@pytest.fixture(scope="module")
def model(selection):
    return tuned(table(), selection, tune_trials=8)


@pytest.fixture
def fits(monkeypatch):
    """The training rows of every fit."""
    seen, fit = [], Trial.__call__
    monkeypatch.setattr(
        Trial, "__call__", lambda self, train, seed: seen.append(train) or fit(self, train, seed)
    )
    return seen


@pytest.mark.slow
def test_it_predicts_new_raw_rows_and_so_does_a_pickled_copy(model):
    new = table(seed=1)
    assert r2_score(new["y"], model.predict(new.drop("y"))) > 0.95
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.predict(new.to_pandas()) == model.predict(new.lazy())).all()
    assert copy.predict(new[5]) == model.predict(new)[5]
    assert copy.predict(new.head(0)).shape == (0,)
    with pytest.raises(FeatsiftError, match="Call predict"):
        model.predict_proba(new)


@pytest.mark.slow
def test_it_computes_pair_features_from_raw_rows():
    def ratios(seed):
        a, b = np.random.default_rng(seed).uniform(1, 9, (2, 200))
        return pl.DataFrame({"a": a, "b": b, "y": np.log(a / b)})

    selection = featsift.select(
        ratios(0), "y", preset="classic", base_count=2, max_features=1, cv=2, cluster_distance=0
    )
    model = tuned(ratios(0), selection)
    assert selection.features in (["a/b"], ["b/a"])
    assert r2_score(ratios(1)["y"], model.predict(ratios(1).drop("y"))) > 0.95


def test_an_unseen_level_counts_as_missing(model):
    unseen, missing = (table(5).with_columns(colour=pl.lit(x, pl.String)) for x in ("pink", None))
    assert np.isfinite(model.predict(unseen)).all()
    assert (model.predict(unseen) == model.predict(missing)).all()


def test_a_date_predicts_the_same_when_it_comes_back_as_a_datetime():
    data = table().select("y", day=(pl.col("y") * 100).cast(pl.Int32).cast(pl.Date))
    model = tuned(data, featsift.select(data, "y", keep=["day"], cv=2))
    assert r2_score(data["y"], model.predict(data)) > 0.9
    assert (model.predict(data.to_pandas()) == model.predict(data)).all()


def test_it_repeats_on_any_cores_and_optuna_is_silent(model, selection, capfd, caplog):
    before = optuna.logging.get_verbosity()
    optuna.logging.get_logger("optuna").addHandler(caplog.handler)
    try:
        again = tuned(table(), selection, tune_trials=8, n_jobs=2)
    finally:
        optuna.logging.get_logger("optuna").removeHandler(caplog.handler)
    assert again.parameters == model.parameters
    assert (again.predict(table()) == model.predict(table())).all()
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert optuna.logging.get_verbosity() == before


@pytest.mark.parametrize("labels", [["low", "mid", "top"], [7, 3], [False, True]])
def test_labels_come_back_as_given(selection, labels):
    data = table()
    ranks = (data["y"].rank("ordinal").to_numpy() - 1) * len(labels) // data.height
    data = data.with_columns(y=pl.Series([labels[rank] for rank in ranks]))
    model = tuned(data, selection)
    predicted, chances = model.predict(data), model.predict_proba(data)
    assert model.classes_.tolist() == sorted(labels)
    assert (predicted == data["y"].to_numpy()).mean() > 0.9
    assert (model.classes_[chances.argmax(axis=1)] == predicted).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_the_metric_picks_the_trial(selection):
    def worst(y, predicted):
        return -r2_score(y, predicted)

    good, bad = (
        tuned(table(), selection, tune_trials=3, metric=metric)
        for metric in ("r2", make_scorer(worst))
    )
    assert good.parameters != bad.parameters


def test_heavy_rows_decide_the_fit(selection):
    up = table().with_columns(w=pl.lit(1000))
    data = pl.concat([up, up.with_columns(y=-pl.col("y"), w=pl.lit(1))])
    assert r2_score(up["y"], tuned(data, selection, weights="w").predict(up)) > 0.9


def test_folds_keep_groups_whole_and_time_in_order(selection, fits):
    data = table().with_columns(unit=pl.int_range(200) // 10)
    tuned(data, selection, groups="unit")
    assert [set(np.bincount(train.groups)) for train in fits] == [{0, 10}, {0, 10}, {10}]
    fits.clear()
    tuned(data, selection, time="unit")
    assert [train.rows.max() + 1 for train in fits] == [train.height for train in fits]
    assert len({train.height for train in fits}) == 3


def test_paper_searches_its_own_space_on_five_oversampled_folds(selection, fits):
    data = table().with_columns(y=pl.col("y") > pl.col("y").quantile(0.8))
    model = tuned(data, selection, preset="paper", cv=None)
    [found] = model.parameters
    assert set(found) == {"learning_rate", "num_iterations", "num_leaves"}
    assert model.metric == "f1_weighted"
    assert [train.y.mean() for train in fits] == [0.5] * 6
    assert f1_score(data["y"], model.predict(data)) > 0.9


@pytest.mark.parametrize("limit", ["time_budget", "tune_seconds"])
def test_with_no_time_it_still_gives_a_model_and_says_so(selection, limit):
    model = tuned(table(), selection, tune_trials=None, **{limit: 1e-9})
    assert model.trials == 0
    assert "time ran out" in model.warnings[0]
    assert r2_score(table()["y"], model.predict(table())) > 0.9


def test_it_says_that_an_estimator_is_not_tuned(selection):
    assert "not tuned" in repr(tuned(table(), selection, estimator=Ridge()))


def test_with_no_features_it_predicts_the_mean():
    data = pl.DataFrame({"a": [0, 1] * 40, "y": [0.0, 0.0, 1.0, 1.0] * 20})
    empty = featsift.select(data, "y", task="regression")
    model = pickle.loads(pickle.dumps(tuned(data, empty, task="regression")))
    assert model.predict(data).tolist() == [0.5] * 80
    assert summed_up(model)[1]["model"] == "constant"


def test_a_handful_of_rows_is_enough(selection):
    model = tuned(table(6), selection, tune_trials=8)
    assert r2_score(table(6)["y"], model.predict(table(6))) > 0


def test_the_summary_gives_parameters_and_no_score(model):
    lines, value = summed_up(model)
    assert "in 8 trials; the model averages the best 3" in lines[0]
    assert json.loads(json.dumps(value))["parameters"] == model.parameters
    assert "score" not in json.dumps([lines, value])


def test_the_model_keeps_the_directions_of_a_linear_selection():
    rows = table().with_columns(y=pl.col("y") + np.random.default_rng(1).normal(size=200))
    settings = {"model": "linear", "operators": "", "cv": 2, "n_jobs": 1}
    model = tuned(rows, featsift.select(rows, "y", monotone={"^b$": -1}, **settings))
    grid = pl.DataFrame({"a": 1.5e-9, "^b$": np.linspace(1, 2, 100), "colour": "red"})
    steps = np.diff(model.predict(grid))
    assert (steps <= 0).all()
    assert steps.sum() < -0.5
