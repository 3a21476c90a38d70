"""The default preset from end to end, on planted signals."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit
from tables import QUICK, get, kept, linear, noise, planted, select, verdict

import featsift
from featsift import FeatsiftError
from featsift.features.feature import Feature
from featsift.generators.protocol import Proposals
from featsift.generators.rounds import Rounds

x0, x1, x2, x3 = (pl.col(f"x{n}") for n in range(4))
jitter = pl.col("y")


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_columns_are_found_and_no_noise_beside_them(seed):
    table = noise(1000, 30, seed).with_columns(y=2 * x0 + (2 * x1).sin() + x2 * x3 + jitter / 2)
    selection = select(table, cv=None)
    assert set(selection.inputs) == {"x0", "x1", "x2", "x3"}
    assert {"x2*x3", "x3*x2"} & set(selection.features)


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


@pytest.mark.parametrize("seed", range(2))
def test_a_forced_column_takes_no_true_columns_place(seed):
    assert set(select(linear(seed), keep=["x5"], cv=None).inputs) == {"x0", "x1", "x5"}


@pytest.mark.parametrize("seed", range(2))
def test_columns_that_are_noise_for_each_group_are_not_kept(seed):
    group = np.repeat(np.arange(30), 15)
    table = noise(30, 10, seed)[group].with_columns(jitter + noise(450, 1, 9)["y"] / 3, g=group)
    selection = select(table, groups="g", cv=None)
    assert selection.features == []
    assert "Nothing beats a constant" in selection.warnings[0]


def test_a_signal_within_a_few_groups_is_found():
    table = linear(0).with_columns(g=np.arange(500) // 125)
    assert set(select(table, groups="g", cv=None).inputs) == {"x0", "x1"}


@pytest.mark.parametrize("seed", range(2))
def test_noisy_copies_of_a_true_column_are_dropped_with_the_noise(seed):
    extra = noise(500, 2, seed + 10)
    table = linear(seed).with_columns(
        jitter + extra["y"],
        near=0.95 * x0 + 0.31 * extra["x0"],
        far=0.9 * x0 + 0.44 * extra["x1"],
        exponential=x0.exp(),
    )
    assert set(select(table, cv=None).inputs) == {"x0", "x1"}


def test_a_pair_with_a_trending_column_must_win_on_later_rows():
    day = np.arange(600)
    season = np.sin(day / 40) + day / 200
    table = linear(0, 600).with_columns(jitter + season, month=day // 30, day=day)
    selection = select(table, time="day", cv=None)
    assert {"x0", "x1"} <= set(selection.inputs)
    assert [name for name in selection.features if "month" in name] in ([], ["month"])


@pytest.mark.slow
def test_a_text_column_of_many_small_levels_is_kept_and_proves_itself():
    rng = np.random.default_rng(0)
    shop = rng.permutation(1000) % 100
    table = noise(1000, 3).with_columns(
        jitter / 10 + rng.normal(size=100)[shop], shop=pl.Series(shop).cast(pl.String)
    )
    assert select(table, cv=None).features == ["shop"]
    assert featsift.evaluate(table, "y", outer_cv=3, **QUICK).beats_constant


def test_a_column_that_repeats_with_the_rows_is_not_lost_to_sampling():
    weekday = np.arange(1800) % 7
    table = noise(1800, 3).with_columns(jitter + (weekday == 3) * 2, weekday=weekday)
    assert select(table).features == ["weekday"]


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "ridge_coefficients", "impurity_importance"])
def test_renaming_levels_and_groups_changes_nothing(method):
    rng = np.random.default_rng(0)
    codes = {"shop": rng.integers(0, 12, 300), "junk": rng.integers(0, 9, 300)}
    codes["g"] = np.arange(300) // 5
    base = linear(0, 300).with_columns(jitter + rng.normal(size=12)[codes["shop"]])
    results = []
    for names in (np.arange(60), rng.permutation(60)):
        text = {name: [f"n{each:02}" for each in names[code]] for name, code in codes.items()}
        table = base.with_columns(pl.Series(*item) for item in text.items())
        results.append(select(table, method=method, groups="g").decisions)
    assert "shop" in kept(results[0])
    assert results[0].equals(results[1])


DOCUMENTED = {
    "importance_ranking": ["feature", "score", "rank"],
    "forward_curve": ["size", "score", "spread"],
    "feature_definitions": [
        *("feature", "kind", "inputs", "parameters"),
        *("outcome", "in_folds", "harmful_inputs", "tried"),
    ],
    "feature_clusters": ["feature", "cluster"],
    "rfecv_curve": ["size", "score", "spread"],
    "rfecv_support": ["feature", "kept", "stage", "code", "related", "reason"],
}


@pytest.mark.slow
def test_artifacts_passed_back_with_their_documented_columns_give_the_same_selection():
    table = planted(300, 8).with_columns(y=jitter / 4 + x2 / x3)
    selection, *values = get(table, "selection", *DOCUMENTED)
    for (name, columns), value in zip(DOCUMENTED.items(), values, strict=True):
        assert get(table, "selection", overrides={name: value.select(columns)}) == selection, name


def test_a_curve_of_the_users_own_sets_the_size():
    curve = pl.DataFrame({"size": [1, 3, 5], "score": [-2.0, -1.0, -1.5], "spread": 0.1})
    assert len(get(planted(), "base_features", overrides={"forward_curve": curve})) == 3
    overrides = {"rfecv_curve": curve, "base_features": ["x0", "x1", "x2", "x3", "x4"]}
    assert len(kept(get(planted(), "rfecv_support", overrides=overrides))) == 3


def test_the_base_features_are_the_top_of_the_ranking_and_noise_is_called_noise():
    ranking, base, selection = get(linear(0), "importance_ranking", "base_features", "selection")
    assert base == ranking["feature"].head(2).to_list() == ["x0", "x1"]
    assert "no test distinguishes it from noise" in verdict(selection.decisions, "x4")["reason"]


def test_a_ratio_is_found_the_right_way_up():
    table = planted(400, 4).with_columns(y=x3 / x2)
    assert select(table).features[0] == "x3/x2"


def test_another_generator_is_screened_and_used():
    class Products:
        def propose(self, train, importances, count):
            values = train.only(["x0", "x1"]).X.prod(axis=1, keepdims=True)
            return Proposals([Feature("area", "product", ("x0", "x1"))], values)

    table = noise(400, 4).with_columns(y=x0 * x1 + jitter / 5)
    overrides = {"generators": Rounds(pairs=(Products(),))}
    assert get(table, "selection", overrides=overrides).features[0] == "area"


@pytest.mark.parametrize("count", [2, 3])
def test_a_strong_signal_is_found_in_two_or_three_groups(count):
    table = linear(0, 240, 4).with_columns(g=np.arange(240) % count)
    assert set(select(table, groups="g", cv=None).inputs) == {"x0", "x1"}


def test_an_exact_signal_is_found_in_a_dozen_rows():
    assert select(noise(12, 4).with_columns(y=2 * x0 + jitter / 100)).inputs == ["x0"]


def test_a_perfect_fit_brings_no_noise_with_it():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"d{n}": rng.choice(["u", "v"], 200) for n in range(6)})
    level = rng.integers(0, 4, 200)
    table = table.with_columns(c=np.array(list("pqrs"))[level], y=level * 1.5)
    assert select(table, task="regression", cv=None).features == ["c"]
    exact = noise(200, 5).with_columns(y=2 * x0 + x1)
    assert set(select(exact, estimator=LinearRegression(), cv=None).inputs) == {"x0", "x1"}


def test_a_linear_estimator_gets_a_column_that_matters_only_in_a_pair():
    table = noise(200, 5).with_columns(y=x0 * x1 + x0 + jitter / 10)
    selection = select(table, estimator=LinearRegression(), cv=None)
    assert set(selection.features) == {"x0", "x0*x1"}


def test_pairs_that_the_search_turned_down_compete_if_the_user_passes_them():
    table = noise(150, 4).with_columns(y=x0 * x1 + x0 + x2 * x3 + x2 + jitter / 2)
    definitions, pruned = get(table, "feature_definitions", "correlation_pruned_set")
    assert not pruned["kept"].all()
    everything = {"correlation_pruned_set": pruned.with_columns(kept=True)}
    assert get(table, "rfecv_support", overrides=everything).height > pruned["kept"].sum()
    last = definitions.tail(1)
    again = get(table, "correlation_pruned_set", overrides={"feature_definitions": last})
    assert last["feature"].item() in kept(again)
