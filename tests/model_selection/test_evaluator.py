"""The evaluator and the test for signal, against scikit-learn and planted signals."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from tables import get, linear, noise

from featsift.data.units import TIME_BLOCKS
from featsift.features.feature import Feature
from featsift.model_selection.signal import has_signal


def evaluator_of(table, **settings):
    return get(table, "evaluator", **{"estimator": LinearRegression(), "cv": 4} | settings)


def cross_validate(evaluator, *names):
    return evaluator.cross_validate(evaluator.in_every_fold(names))


@pytest.mark.parametrize("metric", [None, "r2"])
def test_the_scores_are_scikit_learns(metric):
    table = linear()
    result = cross_validate(evaluator_of(table, cv=KFold(4), metric=metric), "x0", "x3")
    scoring = metric or "neg_root_mean_squared_error"
    X = table["x0", "x3"].to_numpy()
    expected = cross_val_score(LinearRegression(), X, table["y"], cv=KFold(4), scoring=scoring)
    assert result.scores == pytest.approx(expected)


def test_a_comparison_is_the_relative_rise_in_rmse():
    evaluator = evaluator_of(linear(rows=5000).with_columns(pl.col("y") + 0.15 * pl.col("x2")))
    full = cross_validate(evaluator, "x0", "x1", "x2")
    excess = evaluator.compare(cross_validate(evaluator, "x0", "x1"), full)
    assert excess.lower(3) < 1.25**0.5 - 1 < excess.upper(3)
    assert excess.standard_error < 0.01


def test_repeating_rows_within_groups_does_not_shrink_the_standard_error():
    def standard_error(table):
        evaluator = evaluator_of(table, groups="g")
        results = [cross_validate(evaluator, *names) for names in (["x0"], ["x0", "x1"])]
        return evaluator.compare(*results).standard_error

    table = linear(rows=80).with_columns(g=np.arange(80))
    assert standard_error(pl.concat([table] * 10)) == pytest.approx(standard_error(table))


def test_with_time_the_units_are_blocks():
    evaluator = evaluator_of(linear().with_columns(t=np.arange(500)), time="t")
    assert len(cross_validate(evaluator, "x0").losses) == TIME_BLOCKS


def test_a_candidate_is_fitted_on_each_folds_training_rows_alone():
    @dataclass(frozen=True)
    class Centred:
        name: str = "centred"
        inputs: tuple = ("x0",)
        seen: list = field(default_factory=list, compare=False)

        def fit(self, train):
            self.seen.append(train.rows)
            return Feature(self.name, "power", self.inputs, {"centre": train.X.mean(), "degree": 1})

    evaluator = evaluator_of(linear())
    candidate = Centred()
    result = evaluator.cross_validate([(candidate,)] * 4)
    assert [rows.tolist() for rows in candidate.seen] == [a.tolist() for a, _ in evaluator.splits]
    assert result.scores == pytest.approx(cross_validate(evaluator, "x0").scores)


def test_working_ahead_gives_the_same_results_and_leaves_nothing_to_fit(monkeypatch):
    choices = [("x0",), ("x0", "x1"), ("x0",), ("x2",)]
    one_by_one, ahead = evaluator_of(linear()), evaluator_of(linear(), n_jobs=2)
    expected = [cross_validate(one_by_one, *names).scores.tolist() for names in choices]
    ahead.work_ahead(ahead.in_every_fold(names) for names in choices)
    monkeypatch.delattr(LinearRegression, "fit")
    assert [cross_validate(ahead, *names).scores.tolist() for names in choices] == expected


def test_the_refit_has_importances_and_no_score_and_a_result_is_computed_once():
    evaluator = replace(evaluator_of(linear()), refit=True)
    subsets = evaluator.in_every_fold(["x0", "x1"])
    result = evaluator.cross_validate(subsets, importances=True)
    assert (len(result.scores), len(result.importances)) == (4, 5)
    assert result.importances[-1] == pytest.approx([2 / 3, 1 / 3], abs=0.03)
    assert evaluator.cross_validate(subsets, importances=True) is result


def test_there_is_signal_if_a_column_or_a_model_shows_it():
    nothing = np.ones(12)
    assert has_signal(evaluator_of(linear()), nothing, 0.02, 2.5)
    assert has_signal(evaluator_of(noise(300, 12)), np.r_[1e-4, nothing], 0.02, 2.5)
    assert not has_signal(evaluator_of(noise(300, 12)), np.r_[0.01, nothing], 0.02, 2.5)


def test_a_single_held_out_group_still_gives_a_standard_error():
    table = noise(200, 3).with_columns(g=np.arange(200) // 50)
    evaluator = evaluator_of(table, groups="g", cv=[(np.arange(150), np.arange(150, 200))])
    excess = evaluator.compare(cross_validate(evaluator, "x0"), cross_validate(evaluator))
    assert excess.standard_error > 0
