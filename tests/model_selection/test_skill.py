"""Skill, as the search weighs a loss by it and as an evaluation states it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from tables import QUICK, get, linear, noise

import featsift
from featsift.evaluation.verdict import describe_skill
from featsift.report.answer import summarize_scores
from featsift.settings.auto import AutoConfig

CAPACITIES = AutoConfig().capacities
x0, x1, y = pl.col("x0"), pl.col("x1"), pl.col("y")
ONE_COLUMN = QUICK | {"method": "univariate_scores", "max_features": 1}
LEAST_SQUARES = ONE_COLUMN | {"estimator": LinearRegression()}


def weak(rows, columns=3, seed=0):
    """x0 has four fifths of a skill of 11%, and x1 the rest."""
    return noise(rows, columns, seed).with_columns(y=y + (2 * x0 + x1) / 40**0.5)


def measure_shortfall(table, **settings):
    """Of x0 alone, against x0 and x1."""
    evaluator = get(table, "evaluator", estimator=LinearRegression(), **settings)
    subsets = (evaluator.in_every_fold(names) for names in (["x0"], ["x0", "x1"]))
    return evaluator.measure_shortfall(*map(evaluator.cross_validate, subsets))


@pytest.mark.parametrize("metric", [None, "r2", "neg_mean_absolute_error"])
def test_a_shortfall_is_a_share_of_a_weak_skill(metric):
    shortfall = measure_shortfall(weak(50_000), metric=metric, cv=5)
    assert shortfall.lower(3) < 0.2 < shortfall.upper(3)
    assert shortfall.standard_error < 0.02


def test_a_shortfall_is_a_share_of_the_error_where_that_is_less_than_the_skill():
    table = noise(50_000, 2).with_columns(y=y + 5 * x0 + 0.2 * x1)
    shortfall = measure_shortfall(table)
    assert shortfall.lower(3) < 0.04 < shortfall.upper(3)


def test_a_weak_signal_gets_small_trees_and_an_intricate_one_large_trees():
    assert get(weak(1500, 10), "booster_capacity")["leaves"].item() == CAPACITIES[-1].leaves
    intricate = noise(3000, 2).with_columns(y=(3 * x0).sin() * (3 * x1).sin() + y / 10)
    assert get(intricate, "booster_capacity").row(0) == CAPACITIES[0]


def test_a_signal_in_the_parts_of_a_timestamp_gets_trees_that_can_fit_it():
    table = noise(3000, 2).with_columns(
        at=pl.datetime(2024, 1, 1) + pl.duration(hours=pl.int_range(3000) * 7)
    )
    at = pl.col("at").dt
    table = table.with_columns(y=((at.hour() // 4 + at.weekday()) % 2) + y / 10)
    assert get(table, "booster_capacity")["leaves"].item() > CAPACITIES[-1].leaves


def test_the_scoring_model_has_most_of_the_skill_that_a_weak_table_allows():
    train, test = weak(1500, 20), weak(10_000, 20, seed=1)
    result = featsift.evaluate(train, "y", test=test, **ONE_COLUMN)
    assert 0.08 < result.all_columns_skill < 0.12
    assert result.skill < result.all_columns_skill


def test_oversampled_copies_do_not_make_the_scoring_model_overfit():
    train, test = (weak(1500, 10, seed).with_columns(y > 1.3) for seed in (0, 1))
    settings = ONE_COLUMN | {"test": test, "metric": "roc_auc"}
    plain, oversampled = (
        featsift.evaluate(train, "y", oversampling=each, **settings) for each in ("none", "random")
    )
    assert oversampled.all_columns_skill > 0.8 * plain.all_columns_skill > 0


def test_the_skill_for_rmse_is_r_squared_against_the_training_mean():
    train, test = weak(2000), weak(4000, seed=1)
    result = featsift.evaluate(train, "y", test=test, **LEAST_SQUARES)

    def score(names):
        model = LinearRegression().fit(train[names], train["y"])
        return r2_score(test["y"], model.predict(test[names]))

    constant = r2_score(test["y"], np.full(test.height, train["y"].mean()))
    ours, full = ((score(n) - constant) / (1 - constant) for n in (["x0"], ["x0", "x1", "x2"]))
    assert (result.skill, result.all_columns_skill) == pytest.approx((ours, full), rel=1e-4)
    assert result.retained_skill == pytest.approx(ours / full, rel=1e-4)


@pytest.mark.parametrize("held_out", [{"outer_cv": 5}, {"test": weak(8000, seed=1)}])
def test_the_interval_holds_the_planted_share_and_the_verdict_states_it(held_out):
    result = featsift.evaluate(weak(8000), "y", **LEAST_SQUARES, **held_out)
    low, high = result.retained_interval
    assert 0.55 < low < 0.8 < high < 1
    assert (
        f"{result.retained_skill:.0%} of their skill (95% interval {low:.0%} to" in result.verdict
    )


def test_a_skill_far_above_that_of_all_columns_is_told_as_a_multiple():
    result = featsift.evaluate(weak(8000), "y", **LEAST_SQUARES)
    result = replace(result, retained_skill=3.67, retained_interval=(2.36, 6.87))
    assert describe_skill(result).endswith("has 3.7 times their skill (95% interval 2.4 to 6.9).")
    assert summarize_scores(result)["retained"] == ("3.7×", "all columns' skill")


def test_no_share_is_stated_of_a_skill_that_may_be_none():
    result = featsift.evaluate(noise(300, 3), "y", **LEAST_SQUARES)
    assert np.isnan([result.retained_skill, *result.retained_interval]).all()
    assert "Skill" not in result.verdict


def test_a_small_difference_in_error_is_not_called_none_if_it_may_be_much_of_the_skill():
    table = noise(3000, 2).with_columns(y=y + 0.25 * x0 + 0.06 * x1)
    result = featsift.evaluate(table, "y", outer_cv=5, **LEAST_SQUARES)
    assert result.outcome == "no measurable difference"
    assert max(map(abs, result.interval)) < 0.02
    assert not result.conclusive


def test_the_report_states_the_retained_skill(tmp_path):
    table = linear()
    result = featsift.evaluate(table, "y", **LEAST_SQUARES)
    featsift.write_report(table, "y", tmp_path / "report.html", evaluation=result, **LEAST_SQUARES)
    assert f"<dd>{result.retained_skill:.0%}</dd>" in (tmp_path / "report.html").read_text("utf-8")
