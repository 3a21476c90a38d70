"""Groups, time, weights and the rest reach every fit: a model that records its rows proves it."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from tables import PRESETS, get, planted, select, verdict

import featsift
from featsift import FeatsiftError
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner

every_preset = pytest.mark.parametrize("preset", PRESETS)
ROWS = 120
ORDER = np.random.default_rng(0).permutation(ROWS)
TABLE = planted(ROWS, 4).with_columns(subject=ORDER // 6, day=ORDER // 2, weight=1.0 + ORDER % 5)
ROW_OF_TARGET = {value: row for row, value in enumerate(TABLE["y"])}


@pytest.fixture
def splits(monkeypatch):
    """For each prediction, the input rows that its model was fitted on and those it predicted."""
    seen, fit = [], Learner.fit
    row_of_value = {v: row for name in TABLE.columns[:4] for row, v in enumerate(TABLE[name])}

    def recording_fit(self, train):
        fitted = fit(self, train)

        def output(X):
            tested = {row_of_value[v] for v in X.ravel() if v in row_of_value}
            if tested and tested != set(train.rows):  # `classic` also scores its training rows
                seen.append((train.rows, np.array(sorted(tested))))
            return fitted.output(X)

        return Fitted(output, lambda: fitted.importances, fitted.classes_)

    monkeypatch.setattr(Learner, "fit", recording_fit)
    return seen


def evaluate(table=TABLE, **settings):
    settings = {"outer_cv": 2, "cv": 2, "n_jobs": 1, "estimator": Ridge()} | settings
    roles = {settings.get(role) for role in ("groups", "time", "weights")}
    unused = {"subject", "day", "weight"} - roles
    return featsift.evaluate(table.drop(unused), "y", **settings)


@every_preset
def test_no_group_is_on_both_sides_at_any_depth(preset, splits):
    evaluate(preset=preset, groups="subject")
    subject = TABLE["subject"].to_numpy()
    assert min(len(train) for train, _ in splits) < ROWS / 3
    assert not any(set(subject[train]) & set(subject[test]) for train, test in splits)


@every_preset
def test_no_fold_trains_on_later_rows_or_within_the_gap(preset, splits):
    evaluate(preset=preset, time="day", gap=2)
    day = TABLE["day"].to_numpy()
    assert min(len(train) for train, _ in splits) < ROWS / 4
    assert all(day[train].max() + 2 < day[test].min() for train, test in splits)


@pytest.mark.slow
@every_preset
def test_weights_follow_their_rows_into_every_fit(preset):
    fits = []

    class Spy(Ridge):
        def fit(self, X, y, sample_weight=None):
            fits.append(([ROW_OF_TARGET[value] for value in y], sample_weight))
            return super().fit(X, y, sample_weight)

    evaluate(preset=preset, weights="weight", estimator=Spy())
    assert len(fits) > 10
    for rows, weights in fits:
        assert np.ptp(weights / TABLE["weight"].to_numpy()[rows]) < 1e-9


@pytest.mark.slow
@every_preset
def test_weight_zero_equals_leaving_the_row_out(preset):
    table = planted(140, 3).with_columns(w=(pl.int_range(140) % 7).cast(pl.Float64))
    full, without = (
        select(t, preset=preset, weights="w") for t in (table, table.filter(pl.col("w") > 0))
    )
    assert full.decisions.equals(without.decisions)


def test_weights_decide_which_column_matters():
    first = pl.int_range(400) < 200
    table = planted(400, 2).with_columns(y=pl.when(first).then("x0").otherwise("x1"))
    for heavy, name in ((first, "x0"), (~first, "x1")):
        weighted = table.with_columns(w=pl.when(heavy).then(50).otherwise(1))
        assert select(weighted, weights="w", max_features=1, operators="").features == [name]


@pytest.mark.slow
@every_preset
def test_splits_that_can_be_iterated_once_serve_every_stage(preset):
    once = select(TABLE, preset=preset, cv=KFold(3).split(TABLE))
    assert once.decisions.equals(select(TABLE, preset=preset, cv=KFold(3)).decisions)


def test_given_splits_follow_row_numbers_past_missing_targets(splits):
    table = TABLE.select("x0", "x1", y=pl.when(pl.int_range(ROWS) >= 10).then("y"))
    select(table, cv=[(np.arange(80), np.arange(80, ROWS))], operators="")
    assert {(tuple(a), tuple(b)) for a, b in splits} == {
        (tuple(range(10, 80)), tuple(range(80, ROWS)))
    }


def test_a_splitter_that_would_mix_groups_is_refused():
    with pytest.raises(FeatsiftError, match="group on both sides"):
        select(TABLE, groups="subject", cv=KFold(3))


@every_preset
def test_kept_columns_survive_and_excluded_ones_are_never_seen(preset):
    selection = select(planted(120), preset=preset, keep="x5", exclude=["x0"], max_features=2)
    assert "x5" in selection.features
    assert len(selection.features) <= 2
    assert [name for name in selection.decisions["feature"] if "x0" in name] == ["x0"]
    assert verdict(selection.decisions, "x0")["code"] == "excluded"


@every_preset
def test_max_inputs_bounds_the_raw_columns(preset):
    assert select(planted(120), preset=preset, max_inputs=1).inputs == ["x0"]


@every_preset
def test_the_metric_scores_the_last_stage(preset):
    curve = get(planted(120, 3), "rfecv_curve", preset=preset, metric="r2", cluster_distance=0)
    assert 0.7 < curve["score"].max() <= 1


def test_an_estimator_without_importances_is_served_by_permutation():
    assert set(select(planted(), estimator=KNeighborsRegressor(), operators="").features) == {
        "x0",
        "x1",
    }


def test_an_estimator_that_cannot_honour_weights_says_so():
    class Unweighted(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            raise AssertionError("fitted")

        def predict(self, X):
            raise AssertionError("asked to predict")

    with pytest.raises(FeatsiftError, match="cannot honour weights"):
        select(TABLE, weights="weight", estimator=Unweighted())


@pytest.mark.slow
@every_preset
def test_the_number_of_cores_does_not_change_the_result(preset):
    one, two = (select(planted(150, 4), preset=preset, n_jobs=n) for n in (1, 2))
    assert one.decisions.equals(two.decisions)
