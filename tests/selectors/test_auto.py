"""The default preset on planted signals, and its quick measures against their oracles."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit
from tables import get, kept, noise, planted, select, verdict

from featsift import FeatsiftError
from featsift.selectors import lines, sizing, steps
from featsift.stats.correlation import ranks

x0, x1, x2, x3 = (pl.col(f"x{n}") for n in range(4))
jitter = pl.col("y")


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_columns_are_found_and_no_noise_beside_them(seed):
    table = noise(1000, 30, seed).with_columns(y=2 * x0 + (2 * x1).sin() + x2 * x3 + jitter / 2)
    selection = select(table, cv=None)
    assert set(selection.inputs) == {"x0", "x1", "x2", "x3"}
    assert {"x2*x3", "x3*x2"} & set(selection.features)


def test_the_bend_in_one_column_is_no_reason_to_pair_it_with_noise():
    table = planted(1500, 6).with_columns(y=4 / x0**2 + noise(1500, 1)["y"] / 5)
    definitions = get(table, "feature_definitions", base_count=6)
    assert not definitions["promising"].any()


def test_one_place_goes_to_the_pair_that_makes_the_target():
    table = planted(400, 5).with_columns(y=x2 / x3)
    assert select(table, max_features=1).features in (["x2/x3"], ["x3/x2"])


def test_a_limit_on_inputs_holds_and_features_never_outnumber_columns():
    table = planted(400, 3).with_columns(y=x0 / x1 + x1 * x2 + x0 - x2)
    assert len(select(table).features) <= 3
    assert len(select(table, max_inputs=2).inputs) == 2


def test_a_complete_column_does_not_give_way_to_its_copy_with_gaps():
    table = planted(200, 3).with_columns(half=pl.when(x0 > 2).then(x0))
    pruned = get(table, "correlation_pruned_set", base_count=4, operators="")
    assert "x0" in kept(pruned)


def test_a_near_copy_is_pruned_in_favour_of_a_kept_column():
    table = planted(200, 4).with_columns(near=x0 + x3 / 100)
    pruned = get(table, "correlation_pruned_set", base_count=5, operators="")
    (dropped,) = {"x0", "near"} - set(kept(pruned))
    assert verdict(pruned, dropped)["related"] in {"x0", "near"} - {dropped}


@pytest.mark.parametrize(
    ("excess", "error", "size"),
    [
        ([0.3, 0.0, 0.0], 0.002, 10),
        ([0.3, 0.05, 0.0], 0.002, 20),
        ([0.3, 0.0, 0.0], 0.1, 20),
    ],
)
def test_a_smaller_set_wins_only_if_it_is_surely_about_as_good(excess, error, size):
    curve = pl.DataFrame(
        {"size": [5, 10, 20], "score": -1.0, "excess": excess, "excess_error": [error, error, 0.0]}
    )
    assert sizing.best_size(curve, 20) == size


def test_ranks_are_scipys_with_ties_and_gaps():
    X = np.random.default_rng(0).integers(0, 9, (300, 400)).astype(float)
    X[X == 8] = np.nan
    np.testing.assert_array_equal(ranks(X), rankdata(X, axis=0, nan_policy="omit"))


def test_step_gains_are_the_variance_between_bins():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1))
    y = x**2 + rng.normal(size=(500, 1))
    codes = steps.quantile_bins(x, 6)
    between = sum((codes == k).sum() * (y[codes == k].mean() - y.mean()) ** 2 for k in range(6))
    assert steps.step_gains(codes, y, None) == pytest.approx(between / y.var() - 5, rel=1e-4)


def test_stepwise_gains_are_the_likelihood_ratios_of_least_squares():
    data = get(planted(200, 5), "checked_data")
    units, target = lines.by_value(data.X, None), lines.by_value(data.outcomes(), None)

    def unexplained(columns):
        return 1 - LinearRegression().fit(units[:, columns], target).score(
            units[:, columns], target
        )

    search = lines.Stepwise(units, target, np.zeros(5, bool))
    expected = 197 * np.log(unexplained([0]) / unexplained([0, 1]))
    assert search.gains([0])[1] == pytest.approx(expected, rel=0.01)
    assert set(search.best_set(2)) == {0, 1}


def test_the_linear_vote_predicts_as_ridge_does():
    data = get(planted(300, 4), "checked_data")
    expected = Ridge(0.1).fit(data.X, data.y).predict(data.X)
    assert lines.ridge(data).predict(data.X) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("seed", range(1, 4))
def test_noise_is_dropped_from_a_narrow_table_too(seed):
    table = noise(400, 6, seed).with_columns(y=x0 + x1 + x2 + jitter / 3)
    assert set(select(table, operators="", cv=None).features) == {"x0", "x1", "x2"}


def test_a_rare_class_does_not_derail_the_ranking():
    table = noise(1500, 5).with_columns(y=(x3 + jitter).round().clip(-4, 4).cast(int))
    ranking, curve = get(table, "importance_ranking", "forward_curve", task="classification")
    assert ranking["feature"][0] == "x3"
    assert curve["score"].max() > curve.filter(size=0)["score"].item()


def test_one_wild_target_value_is_warned_of_and_does_not_hide_the_signal():
    table = planted(300).with_columns(y=pl.when(pl.int_range(300) == 7).then(9999).otherwise("y"))
    selection = select(table, operators="")
    assert {"x0", "x1"} <= set(selection.features)
    assert "9999 in row 8" in selection.warnings[0]


def test_a_metric_of_your_own_chooses_the_same_in_any_units():
    def negated_error(model, X, y):
        return -np.abs(model.predict(X) - y).mean()

    tables = [planted().with_columns(jitter * unit) for unit in (1, 2**-14)]
    assert len({tuple(select(table, metric=negated_error).features) for table in tables}) == 1


def test_a_metric_that_no_fold_can_score_is_an_error():
    with pytest.raises(FeatsiftError, match="undefined on every fold"):
        select(planted(8, 2), cv=LeaveOneOut(), metric="r2")


def test_a_splitter_reaches_the_pair_screens_own_folds():
    trained = []

    class Spy(LinearRegression):
        def fit(self, X, y):
            trained.append(y)
            return super().fit(X, y)

    table = planted(120, 3)
    select(table, cv=TimeSeriesSplit(3), estimator=Spy())
    assert all(np.array_equal(y, table["y"][: len(y)]) for y in trained)


def test_features_forced_out_of_noise_come_with_a_warning():
    assert "Nothing beats a constant" in select(noise(100, 30), base_count=3).warnings[0]


def test_an_empty_override_is_not_blamed_on_the_data():
    selection = get(planted(), "selection", overrides={"base_features": []})
    assert selection.warnings == ["No feature is left. Check the overrides and the limits."]


def test_a_spectrum_is_not_pruned_down_to_one_column():
    table = noise(150, 24)
    level = table["y"]
    table = table.with_columns(pl.exclude("y") / 50 + level)
    assert len(kept(get(table, "correlation_pruned_set", base_count=24, operators=""))) >= 8
