import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from tables import QUICK, noise, planted

import featsift
from featsift import FeatsiftError
from featsift.models.learner import Learner


def evaluate(table, **settings):
    return featsift.evaluate(table, "y", **QUICK | settings)


def test_scores_of_all_columns_match_cross_val_score():
    table, model = planted(), LinearRegression()
    result = evaluate(table, outer_cv=KFold(3), estimator=model, metric="r2")
    expected = cross_val_score(model, table.drop("y").to_numpy(), table["y"], cv=KFold(3))
    assert result.scores.filter(model="all")["score"].to_numpy() == pytest.approx(expected)
    assert set(result.scores["model"]) == {"selected", "all", "constant"}


def test_a_planted_ratio_helps_and_is_chosen_in_every_fold():
    table = planted(500, 5).with_columns(y=pl.col("x0") / pl.col("x1"))
    result = evaluate(table, outer_cv=4)
    assert result.outcome == "helped"
    assert result.verdict.startswith("The selection helped")
    assert result.interval[0] < result.difference < result.interval[1]
    assert ("x0/x1", 1.0) in result.frequencies.rows()


def test_too_tight_a_limit_is_said_to_hurt():
    assert "hurt" in evaluate(planted(400, 3), max_features=1, operators="", outer_cv=4).verdict


@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_pure_noise_reports_chance(preset):
    result = evaluate(noise(80, 200), preset=preset, outer_cv=4, base_count=4)
    assert not result.beats_constant
    assert result.verdict.startswith("Nothing beats a constant")


def test_test_rows_are_never_fitted_on(monkeypatch):
    seen, fit = set(), Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda self, rows: seen.update(rows.y) or fit(self, rows))
    train, test = planted(150), planted(100, seed=1)
    result = evaluate(train, test=test.select(reversed(test.columns)))
    assert seen == set(train["y"])
    assert result.scores.height == 3
    assert result.beats_constant
    assert np.isfinite(result.interval).all()


def test_test_rows_that_lack_a_column_are_refused():
    with pytest.raises(FeatsiftError, match="test lacks 'x2'"):
        evaluate(planted(), test=planted().drop("x2"))


def test_two_folds_are_enough_to_tell_a_clear_signal_from_chance():
    table = planted().with_columns(y=pl.col("y") + noise(200, 1, seed=5)["y"])
    assert evaluate(table, outer_cv=2, operators="").beats_constant
