"""Awkward values, names and targets, under every preset."""

import datetime as dt
import decimal
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import PRESETS, get, kept, noise, planted, select, verdict

from featsift import FeatsiftError

every_preset = pytest.mark.parametrize("preset", PRESETS)
ODD_NAMES = ["dose (mg, daily)", "^x.*$", "*", '{"k": 1}', "価格", "<script>[0]"]


@pytest.mark.slow
@every_preset
def test_null_nan_and_infinity_all_mean_missing(preset):
    table, gaps = planted(120, 3), pl.int_range(pl.len()) % 7 == 0
    results = [
        select(table.with_columns(x0=pl.when(gaps).then(gap).otherwise("x0")), preset=preset)
        for gap in (None, np.nan, -np.inf)
    ]
    assert "x0" in results[0].inputs
    assert all(each.decisions.equals(results[0].decisions) for each in results)


@every_preset
def test_constant_repeated_and_unusable_columns_are_dropped_with_that_reason(preset):
    table = planted(120, 3).with_columns(
        tenth=0.1, twin="x0", items=[1, 2], note=pl.format("remark {}", pl.int_range(pl.len()))
    )
    decisions = select(table, preset=preset).decisions
    codes = [verdict(decisions, name)["code"] for name in ("tenth", "twin", "items", "note")]
    assert codes == ["constant", "duplicate", "unusable_type", "free_text"]
    assert verdict(decisions, "twin")["related"] == "x0"


@pytest.mark.parametrize("preset", ["classic", "paper"])
def test_a_zero_denominator_gives_a_missing_ratio(preset):
    table = pl.DataFrame({"a": [1, 2, 3], "b": [2, 0, -1], "y": [0.5, 1.5, 4.0]})
    ratios = get(table, "ratio_features", overrides={"base_features": ["a", "b"]}, preset=preset)
    assert ratios["a/b"].to_list() == [0.5, None, -3]


@pytest.mark.parametrize(
    "recode",
    [
        lambda x: x * 1e300,
        lambda x: x * 1e-300,
        lambda x: (x * 1000).cast(pl.Int64) + 2**60,
        lambda x: x.cast(pl.Decimal(10, 4)),
        lambda x: x > 2,
        lambda x: (x * 1000).cast(pl.Int32).cast(pl.Date),
        lambda x: (x * 1e9).cast(pl.Int64).cast(pl.Duration("ms")),
    ],
)
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_any_magnitude_and_type_of_number_is_used(preset, recode):
    table = planted(120, 3).with_columns(recode(pl.col("x0")))
    ranking, selection = get(table, "importance_ranking", "selection", preset=preset)
    assert ranking["feature"][0] == "x0"
    assert "x0" in selection.inputs
    assert selection.transform(table).null_count().sum_horizontal().item() < table.height


@pytest.mark.slow
@every_preset
def test_the_target_in_other_units_gives_the_same_selection(preset):
    table = planted(120, 4)
    chosen = [
        select(table.with_columns(pl.col("y") * unit), preset=preset).features
        for unit in (1, 1e-9, 1e9)
    ]
    assert chosen[0] == chosen[1] == chosen[2]


@every_preset
def test_a_text_column_is_one_feature_and_stays_text(preset):
    city = pl.Series(np.random.default_rng(1).choice(["Oslo", "=1+1", "Lima", "東京"], 150))
    table = planted(150, 3).with_columns(city=city, y=pl.col("y") + 9 * (city == "Lima").cast(int))
    selection = select(table, preset=preset)
    assert selection.transform(table)["city"].to_list() == city.to_list()
    assert [name for name in selection.features if "city" in name] == ["city"]


@pytest.mark.slow
@every_preset
def test_odd_names_come_back_unchanged(preset):
    table = planted(120)
    odd = table.rename(dict(zip(table.columns[:6], ODD_NAMES, strict=True)))
    plain, renamed = select(table, preset=preset), select(odd, preset=preset)
    assert set(ODD_NAMES) <= set(renamed.decisions["feature"])
    assert renamed.transform(odd).rows() == plain.transform(table).rows()


def test_a_real_column_and_a_generated_one_of_the_same_name_both_exist():
    table = planted().rename({"x2": "x0/x1"})
    ratios = get(table, "ratio_features", preset="classic", base_count=2)
    assert ratios["x0/x1 (2)"].equals(table["x0"] / table["x1"])


def test_pruning_keeps_both_ends_of_a_chain_and_names_a_kept_partner():
    a, c, jitter = np.random.default_rng(0).normal(size=(3, 400))
    c = 0.75 * a + 0.66 * c
    table = pl.DataFrame({"c": c, "b": a + c, "a": a, "y": a + 0.1 * jitter})
    base = {"base_features": ["c", "b", "a"]}
    pruned = get(
        table, "correlation_pruned_set", overrides=base, operators="", correlation_threshold=0.9
    )
    assert set(kept(pruned)) == {"a", "c"}
    assert verdict(pruned, "b")["related"] in ("a", "c")


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[1, 2, 3], ["low", "mid", "high"], [False, True]])
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_classes_work_and_are_reported_as_given(preset, labels):
    table = planted(120, 3, classes=len(labels))
    table = table.with_columns(y=pl.Series(labels).gather(table["y"]))
    data, selection = get(table, "checked_data", "selection", preset=preset)
    assert sorted(data.classes) == sorted(labels)
    assert "x0" in selection.inputs


@pytest.mark.parametrize(
    ("table", "settings", "cause"),
    [
        (planted(), {"task": "classification"}, "continuous"),
        (planted().with_columns(y=1.0), {}, "nothing to predict"),
        (planted().drop("y"), {}, "no column named 'y'"),
        (planted().clear(), {}, "no rows"),
        (planted().with_columns(y=pl.int_range(200) < 3), {"cv": 5}, "class True has 3 rows"),
    ],
)
def test_an_unusable_target_is_refused_with_its_cause(table, settings, cause):
    with pytest.raises(FeatsiftError, match=cause):
        select(table, **settings)


@every_preset
def test_the_default_fold_count_shrinks_for_a_rare_class(preset):
    table = planted(60, 3).with_columns(y=pl.col("x0").rank() <= 3)
    assert any("too few" in each for each in select(table, preset=preset, cv=None).warnings)


def test_missing_targets_are_left_out_and_counted():
    table = planted().with_columns(y=pl.when(pl.int_range(200) >= 7).then("y"))
    selection = select(table)
    assert selection.features == select(table[7:]).features
    assert "7 of 200 rows have no value" in selection.warnings[0]


@every_preset
def test_very_few_rows_or_one_column_give_a_sensible_result(preset):
    table = planted(12, 4).with_columns(y=pl.col("x2") * 2 + pl.col("x1") / 50)
    ranking = get(table, "importance_ranking", preset=preset)
    assert ranking["feature"][0] == "x2"
    assert ranking["score"][0] > 0
    assert select(planted().select("x0", "y"), preset=preset).features == ["x0"]


def test_pure_noise_gives_an_empty_selection_that_transforms():
    table = noise(100, 300)
    selection = select(table, cv=None)
    assert selection.features == []
    assert selection.transform(table).shape == (100, 0)
    assert any("constant" in each for each in selection.warnings)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (planted().with_columns(copy=pl.col("y") * 2), "'copy' may leak"),
        (planted(classes=2).with_columns(copy=pl.col("y") + pl.col("x3") / 9), "'copy' may leak"),
        (planted().sort("y").with_row_index("n"), "'n' looks like an identifier"),
        (pl.concat([planted(80)] * 2), "80 of 160 rows duplicate"),
        (planted(20), "too few"),
    ],
)
def test_a_risk_is_warned_of_once(table, words):
    assert sum(words in each for each in select(table, operators="").warnings) == 1


@every_preset
def test_a_leak_is_ranked_first(preset):
    table = planted(classes=2).with_columns(copy=pl.col("y") + pl.col("x3") / 9)
    assert get(table, "importance_ranking", preset=preset)["feature"][0] == "copy"


def test_a_denominator_that_crosses_zero_is_warned_of():
    table = planted(300, 2).with_columns(x1=pl.col("x1") - 2.05)
    table = table.with_columns(y=(pl.col("x0") / pl.col("x1")).arctan())
    selection = select(table, preset="classic", base_count=2, cluster_distance=0)
    assert sum("crosses zero" in each for each in selection.warnings) == 1


@pytest.mark.slow
@every_preset
def test_a_clean_table_gets_no_warning_and_no_chatter(preset, capfd):
    with warnings.catch_warnings(action="error"):
        assert select(planted(120, 3, classes=3), preset=preset).warnings == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_frames_of_any_library_and_files_give_the_same_selection(tmp_path):
    table = planted(120, 3)
    table.write_csv(tmp_path / "table.csv")
    expected = select(table).decisions
    for source in (table.lazy(), table.to_pandas(), table.to_arrow(), tmp_path / "table.csv"):
        assert_frame_equal(select(source).decisions, expected)


def test_a_chosen_date_stays_a_date_and_a_decimal_becomes_a_float():
    table = planted(60, 2).with_columns(
        day=pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 2, 29)),
        price=pl.Series([decimal.Decimal(n) / 4 for n in range(60)]).shuffle(0),
    )
    result = select(table, keep=["day", "price"]).transform(table)
    assert_frame_equal(result["day", "price"], table["day", "price"].cast({"price": pl.Float64}))


def test_all_ratios_of_thousands_of_columns_are_refused_before_any_fit():
    with pytest.raises(FeatsiftError, match="Lower base_count"):
        get(noise(10, 5000), "ratio_features", preset="classic", base_count=5000)


def test_a_correlation_matrix_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr("featsift.memory.free_memory", lambda: 10**8)
    table = noise(10, 2500)
    base = {"base_features": table.columns[:-1]}
    with pytest.raises(FeatsiftError, match=r"correlation matrix of 2,500.*Lower base_count"):
        get(table, "correlation_pruned_set", overrides=base, preset="classic", operators="")
