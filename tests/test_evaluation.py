import numpy as np
import polars as pl
import pytest
from scipy import signal, stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from tables import QUICK, linear, noise, planted

import featsift
from featsift import FeatsiftError
from featsift.models.learner import Learner


def evaluate(table, **settings):
    return featsift.evaluate(table, "y", **QUICK | settings)


@pytest.mark.slow
def test_scores_of_all_columns_match_cross_val_score():
    table, model = planted(), LinearRegression()
    result = evaluate(table, outer_cv=KFold(3), estimator=model, metric="r2")
    expected = cross_val_score(model, table.drop("y").to_numpy(), table["y"], cv=KFold(3))
    assert result.scores.filter(model="all")["score"].to_numpy() == pytest.approx(expected)
    assert set(result.scores["model"]) == {"selected", "all", "constant"}


def test_a_planted_ratio_helps_and_is_chosen_in_every_fold():
    table = planted(500, 5).with_columns(y=pl.col("x0") / pl.col("x1"))
    result = evaluate(table, outer_cv=5)
    assert result.outcome == "helped"
    assert "may leak" in result.alarms[0]  # as any exact formula of the target does
    assert "The selection helped" in result.verdict
    assert result.interval[0] < result.difference < result.interval[1]
    assert ("x0/x1", 1.0) in result.frequencies.rows()


@pytest.mark.slow
def test_too_tight_a_limit_is_said_to_hurt():
    assert "hurt" in evaluate(planted(400, 3), max_features=1, operators="", outer_cv=4).verdict


@pytest.mark.slow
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


CHEAP = {"estimator": Ridge(), "method": "univariate_scores", "max_features": 2}
FEW_ROWS = linear(rows=30, columns=4).with_columns(pl.col("y") + 0.2 * pl.col("x2"))


def count_folds(result):
    return result.scores["fold"].n_unique()


@pytest.mark.slow
def test_a_wide_interval_cannot_tell_after_a_second_cut_and_says_how_to_find_out():
    result = evaluate(FEW_ROWS, **CHEAP)
    assert (result.outcome, result.conclusive) == ("no measurable difference", False)
    assert result.verdict.startswith("We can't tell whether")
    assert "To narrow the interval, evaluate on more rows" in result.verdict
    assert count_folds(result) == 10
    assert result.frequencies["frequency"].max() == 1


def test_more_rows_turn_cannot_tell_into_no_difference_with_one_cut():
    result = evaluate(linear(rows=500, columns=6), **CHEAP)
    assert result.verdict.startswith("The selection made no measurable difference")
    assert (result.conclusive, count_folds(result)) == (True, 5)


def test_the_folds_that_were_asked_for_are_never_repeated():
    result = evaluate(FEW_ROWS, outer_cv=3, **CHEAP)
    assert (result.conclusive, count_folds(result)) == (False, 3)
    assert "use 5 outer folds or more" in result.verdict


@pytest.mark.slow
def test_repeated_folds_give_the_corrected_t_interval_of_nadeau_and_bengio():
    result = evaluate(FEW_ROWS, **CHEAP)
    ours, theirs = (result.scores.filter(model=name)["score"] for name in ("selected", "all"))
    error = (ours - theirs).std() * (1 / 10 + 6 / 24) ** 0.5
    assert result.interval == pytest.approx(stats.t.interval(0.95, 9, result.difference, error))


@pytest.mark.slow
def test_compare_cannot_tell_where_evaluate_cannot():
    table, settings = FEW_ROWS, {"estimator": Ridge(), "max_features": 2}
    row = featsift.compare(table, "y", "univariate_scores", **QUICK, **settings).row(0, named=True)
    assert not row["conclusive"]
    assert row["difference"] == pytest.approx(evaluate(table, **CHEAP).difference)


@pytest.mark.slow
def test_an_interval_on_later_rows_of_persistent_series_holds_the_truth():
    held = 0
    for seed in range(40):
        shocks = np.random.default_rng(seed).normal(size=(700, 7))
        series = signal.lfilter([(1 - 0.95**2) ** 0.5], [1, -0.95], shocks, axis=0)[100:]
        X, effects = series[:, 1:], np.array([1, 1, 0, 0, 0, 0])
        y = X @ effects + series[:, 0]
        table = pl.DataFrame(X, schema=list("abcdef")).with_columns(y=y, day=np.arange(600))
        result = evaluate(table[:400], test=table[400:], time="day", keep=["a", "b"], **CHEAP)
        errors = []
        for width in (2, 6):
            model = Ridge().fit(X[:400, :width], y[:400])
            excess = np.square(model.coef_ - effects[:width]).sum() + model.intercept_**2
            errors.append((1 + excess) ** 0.5)
        held += result.interval[0] <= errors[1] - errors[0] <= result.interval[1]
    assert held >= 35


DAYS = planted(120, 3).with_columns(day=pl.int_range(120), shop=pl.int_range(120) // 4)


def test_the_gap_before_a_test_table_is_taken_from_the_end_of_data(monkeypatch):
    seen, fit = set(), Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda s, rows: seen.update(rows.rows) or fit(s, rows))
    evaluate(DAYS[:90], test=DAYS[90:], time="day", gap=7, **CHEAP)
    assert seen == set(range(83))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("roles", "advice", "mended"),
    [
        ({"time": "day", "gap": 2}, "only what follows data's last time", pl.col("day") > 89),
        ({"groups": "shop"}, "Remove from test the groups that data has", pl.col("shop") > 22),
    ],
)
def test_each_advice_on_a_test_table_that_overlaps_works(roles, advice, mended):
    with pytest.raises(FeatsiftError, match=f"{advice}, or pass all the rows as data"):
        evaluate(DAYS[:90], test=DAYS[80:], **roles, **CHEAP)
    assert evaluate(DAYS[:90], test=DAYS[80:].filter(mended), **roles, **CHEAP).beats_constant
    assert evaluate(DAYS, **roles, **CHEAP).beats_constant


def test_a_gap_as_long_as_data_and_a_test_table_without_targets_name_their_cause():
    with pytest.raises(FeatsiftError, match="Use a smaller gap"):
        evaluate(DAYS[:90], test=DAYS[90:], time="day", gap=90, **CHEAP)
    with pytest.raises(FeatsiftError, match="test has no row with a target"):
        evaluate(DAYS[:90], test=DAYS[90:].with_columns(y=None), **CHEAP)
