"""`Selection.drift` finds planted changes, and stays quiet on fresh rows."""

import datetime as dt
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp
from selections import selection_of
from tables import PRESETS, get, planted, select

import featsift
from featsift import FeatsiftError, reading, tasks
from featsift.cli import main
from featsift.data.checking import check
from featsift.data.profiling import profile_columns

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "selection-v1.json"
YEAR = dt.timedelta(days=365)


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    seconds = rng.integers(365, size=rows) * 86_400 + rng.normal(14, 2, rows) * 3600
    return pl.DataFrame(
        {
            "normal": rng.normal(size=rows),
            "price": rng.lognormal(5, 0.5, rows),
            "celsius": rng.normal(12, 8, rows),
            "tenths": rng.integers(1, 4, rows) / 10,
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.standard_cauchy(rows)),
            "flag": rng.random(rows) < 0.2,
            "colour": rng.choice(list("abc"), rows, p=[0.6, 0.3, 0.1]),
            "even": rng.integers(20, size=rows).astype(str),
            "zipf": rng.zipf(1.3, rows).astype(str),
            "stamp": (seconds * 1000 + 19_000 * 86_400_000).astype("datetime64[ms]"),
            "wait": rng.exponential(6e4, rows).astype("timedelta64[ms]"),
            "y": rng.normal(size=rows),
        }
    ).with_columns(day=pl.col("stamp").dt.date(), clock=pl.col("stamp").dt.time())


def profiled(table, data=None, **roles):
    """A selection of every column but the target and the groups."""
    names = [name for name in table.columns if name not in ("y", roles.get("groups"))]
    data = data or check(reading.Table(table), "y", keep=names, task="regression", **roles)
    selection = selection_of(table, *names)
    selection._profile = profile_columns(data, names)
    selection._settings = roles
    return selection


def alarms(selection, rows):
    return {row["column"]: row for row in selection.drift(rows).filter("drifted").to_dicts()}


def in_part(share, name, value):
    first = pl.int_range(pl.len()) < share * pl.len()
    return pl.when(first).then(value).otherwise(pl.col(name)).alias(name)


FITTED, FRESH = draw(2000, 0), draw(1000, 1)
SELECTION = profiled(FITTED)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (pl.col("price") * 100, "units", "multiplied by 100"),
        (pl.col("price") / 2.20462, "units", "divided by about 2.2"),
        (pl.col("price") * 30, "units", "multiplied by about 30"),
        (pl.col("celsius") * 30, "units", "multiplied by about 30"),
        (pl.col("price") / 30, "units", "divided by about 30"),
        (pl.col("price") * 3600, "units", "multiplied by about 3,600"),
        (pl.col("wait") + dt.timedelta(hours=2), "distribution", "2.011 hours, was 39.88 seconds"),
        (pl.col("normal") / 1000, "units", "divided by 1,000"),
        (pl.col("gappy") * 1000, "units", "multiplied by 1,000"),
        (pl.col("tenths") * 10, "units", "multiplied by 10"),
        (pl.col("wait") * 60, "units", "multiplied by about 60"),
        (pl.col("celsius") * 1.8 + 32, "units", "multiplied by 1.8 and shifted by +32"),
        (pl.col("celsius") + 273.15, "units", "look shifted by +273.15"),
        (pl.col("normal") + 0.5, "distribution", "are above"),
        (pl.col("normal") + 5, "distribution", "are above"),
        (in_part(0.05, "price", -999), "distribution", "% of the values are below"),
        (in_part(0.1, "price", None), "missing", "10%, against 0% when fitted"),
        (in_part(0.1, "price", float("inf")), "missing", "10%"),
        (in_part(0.3, "gappy", None), "missing", "more missing values"),
        (in_part(0.1, "stamp", None), "missing", "10%"),
        (pl.lit(None).alias("colour"), "missing", "100%"),
        (in_part(0.05, "colour", pl.lit("A")), "unseen", "such as 'A', in 5%"),
        (in_part(0.3, "zipf", pl.col("zipf") + "x"), "unseen", "unseen levels in"),
        (in_part(0.2, "colour", pl.lit("c")), "distribution", "are 'c'"),
        (in_part(0.1, "zipf", pl.lit("40")), "distribution", "one level, which was rare"),
        (~pl.col("flag"), "distribution", "changed distribution"),
        (in_part(0.1, "day", dt.date(1970, 1, 1)), "distribution", "1970-01-01, lie far before"),
        (in_part(0.1, "day", dt.date(9999, 1, 1)), "distribution", "lie far after"),
        (pl.col("stamp") + dt.timedelta(hours=5), "distribution", "time of day"),
        (in_part(0.5, "clock", dt.time(0)), "distribution", "are before 0"),
    ],
)
def test_a_planted_change_is_named_in_its_column_alone(change, code, words):
    found = alarms(SELECTION, FRESH.with_columns(change))
    assert list(found) == [FRESH.select(change).columns[0]]
    [row] = found.values()
    assert row["code"] == code
    assert words in row["reason"]


@pytest.mark.parametrize("fitted", ["colour", "zipf"])
def test_levels_that_may_identify_people_are_only_counted(fitted):
    addresses = pl.format("new{}@example.com", pl.int_range(pl.len()) % 2)
    reason = alarms(SELECTION, FRESH.with_columns(addresses.alias(fitted)))[fitted]["reason"]
    assert reason.startswith("2 unseen levels in 100% of the values")


@pytest.mark.parametrize(
    ("name", "count", "words"),
    [("patient_id", 150, "moved to another range"), ("n", 1000, "are above"), ("n", 180, "above")],
)
def test_a_shift_of_numbers_that_are_no_temperatures_is_no_change_of_units(name, count, words):
    table = FITTED.select("y", (pl.int_range(pl.len()) % count).alias(name))
    assert words in alarms(profiled(table), table.with_columns(pl.col(name) + 300))[name]["reason"]


def test_small_changes_in_many_levels_add_up():
    rng = np.random.default_rng(0)
    shares = np.repeat([0.065, 0.035], 10)
    rows = draw(5000, 2).with_columns(even=rng.choice(20, 5000, p=shares).astype(str))
    assert "are among" in alarms(SELECTION, rows)["even"]["reason"]


@pytest.mark.parametrize("factor", [2.20462, 1 / 2.20462, 28.35, 30, 3600])
def test_only_the_reason_rounds_a_factor(factor):
    drift = SELECTION.drift(FITTED.with_columns(pl.col("price") * factor)).filter("drifted")
    assert drift["factor"].item() == pytest.approx(factor, rel=1e-4)


def test_the_figures_are_those_of_the_rows():
    rows = FRESH.with_columns(
        pl.col("normal") + 1, pl.col("price") * 1000, in_part(0.25, "colour", pl.lit("new"))
    )
    drift = SELECTION.drift(rows)
    assert drift["column"].to_list() == SELECTION.inputs
    by_name = {row["column"]: row for row in drift.to_dicts()}
    exact = ks_2samp(FITTED["normal"], rows["normal"]).statistic
    assert exact - 0.03 < by_name["normal"]["distance"] <= exact + 1e-9
    assert by_name["price"]["factor"] == 1000
    assert by_name["colour"]["unseen"] == 0.25
    assert by_name["gappy"]["missing"] == pytest.approx(rows["gappy"].is_nan().mean())
    assert by_name["gappy"]["missing_fitted"] == pytest.approx(FITTED["gappy"].is_nan().mean())
    assert by_name["zipf"]["unseen_expected"] == pytest.approx(
        FITTED["zipf"].is_unique().mean(), abs=1e-3
    )


@pytest.mark.parametrize(
    "change",
    [
        pl.all(),
        pl.col("stamp", "day") + 3 * YEAR,
        pl.col("tenths").cast(pl.Float32),
        pl.col("flag").cast(pl.Int8),
        pl.col("colour").cast(pl.Categorical),
        pl.col("even").cast(pl.Float64),
        pl.col("stamp").dt.cast_time_unit("ns"),
        pl.col("day").cast(pl.Datetime),
    ],
)
def test_later_rows_and_other_storage_are_no_drift(change):
    assert not alarms(SELECTION, FRESH.with_columns(change))


def test_one_hour_of_rows_is_no_change_in_the_time_of_day():
    hour = pl.datetime(2030, 1, 1, 3) + pl.duration(seconds=pl.int_range(pl.len()))
    assert not alarms(SELECTION, FRESH.with_columns(stamp=hour))


@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
def test_a_time_column_of_any_type_may_move_on(kind):
    years = (2000 + pl.int_range(200) // 20).cast(pl.String) + "01"
    table = planted(200, 2).with_columns(month=years.cast(kind))
    selection = profiled(table, time="month")
    assert not alarms(selection, table.with_columns(month=pl.lit(201101).cast(kind)))


@pytest.mark.slow
@pytest.mark.parametrize(("fitted", "new"), [(40, 2000), (400, 3), (400, 400)])
def test_fresh_rows_seldom_raise_an_alarm(fitted, new):
    raised = [alarms(profiled(draw(fitted, seed)), draw(new, seed + 99)) for seed in range(25)]
    assert sum(map(bool, raised)) <= 1


def test_a_million_rows_make_no_alarm_of_a_trivial_shift():
    rng = np.random.default_rng(0)
    selection = profiled(pl.DataFrame(rng.normal(size=(200_000, 2)), ["x", "y"]))
    rows = pl.DataFrame({"x": rng.normal(0.05, 1, 1_000_000)})
    assert not alarms(selection, rows.with_columns(in_part(0.005, "x", None)))
    assert alarms(selection, rows.with_columns(in_part(0.05, "x", None)).reverse().lazy())


def test_new_groups_are_not_judged_as_so_many_new_rows():
    def by_group(seed):
        traits = draw(30, seed).select("normal", "colour", "zipf").with_row_index("shop")
        return traits[np.repeat(np.arange(30), 40)].hstack(draw(1200, seed).select("price", "y"))

    selection, naive = profiled(by_group(0), groups="shop"), profiled(by_group(0).drop("shop"))
    batches = [by_group(seed) for seed in range(1, 11)]
    assert all(alarms(naive, rows) for rows in batches)
    assert not any(alarms(selection, rows) for rows in batches)
    assert not any(alarms(selection, rows.drop("shop")) for rows in batches)
    changed = batches[0].with_columns(pl.col("normal") + 9, pl.col("price") * 1.3)
    assert set(alarms(selection, changed)) == {"normal", "price"}


def test_a_sample_that_is_enriched_with_a_rare_class_stands_for_the_whole_table():
    y = np.r_[np.arange(1, 21).repeat(20), np.zeros(20_000, int)]
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)) + 9 * (y > 0), "y": y})
    data = get(table, "checked_data", max_rows=400, task="classification")
    assert (data.y > 0).mean() == 0.5
    assert not alarms(profiled(table, data), table)


def test_fifty_thousand_levels_take_little_room_and_unseen_ones_still_show():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"id": rng.integers(50_000, size=220_000).astype(str)})
    selection = profiled(table.head(200_000).with_columns(y=rng.random(200_000)))
    assert len(json.dumps(selection._profile)) < 12_000
    rows = table.tail(2000)
    assert not alarms(selection, rows)
    assert alarms(selection, rows.with_columns(in_part(0.2, "id", pl.col("id") + "x")))
    for level in "abcdef":  # some of which the crowded filter lets through
        assert alarms(selection, rows.with_columns(in_part(0.1, "id", pl.lit(level))))


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(), min_size=2, max_size=12), st.floats(-1e9, 1e9))
def test_any_numbers_have_a_profile_that_they_match(values, factor):
    table = pl.DataFrame({"x": pl.Series(values, dtype=pl.Float64), "y": range(len(values))})
    table = pl.concat([table] * 10)
    selection = profiled(table)
    json.dumps(selection._profile, allow_nan=False)
    assert not alarms(selection, table)
    assert selection.drift(table.select(pl.col("x") * factor)).height == 1


def test_no_rows_and_no_features_are_no_drift():
    assert set(SELECTION.drift(FRESH.clear())["reason"]) == {"no rows to compare"}
    empty = selection_of(FITTED)
    empty._profile = {}
    assert empty.drift(FRESH).schema == SELECTION.drift(FRESH).schema


def test_only_the_selections_own_inputs_are_reported_and_needed():
    selection = selection_of(FITTED, ("price", "/", "normal"))
    selection._profile = SELECTION._profile
    assert selection.drift(FRESH["normal", "price"])["column"].to_list() == ["price", "normal"]
    with pytest.raises(FeatsiftError, match="lacks 'normal'"):
        selection.drift(FRESH.drop("normal"))


@pytest.mark.parametrize(
    "chosen", [*({"preset": preset} for preset in PRESETS), {"method": "univariate_scores"}]
)
def test_every_flow_saves_a_profile(chosen, tmp_path):
    select(planted(80, 3), operators="", **chosen).save(tmp_path / "s.json")
    rows = planted(80, 3, seed=1).with_columns(pl.col("x0") * 1000)
    assert list(alarms(featsift.load(tmp_path / "s.json"), rows)) == ["x0"]


def test_a_file_of_format_1_says_that_it_has_no_profile():
    with pytest.raises(FeatsiftError, match=r"no profile.*Select again"):
        featsift.load(VERSION_1).drift(FRESH)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SELECTION.save("s.json")
    FRESH.write_parquet("fresh.parquet")
    FRESH.with_columns(pl.col("price") * 100, pl.col("normal") + 0.4).write_parquet("off.parquet")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: p["price"]["numbers"]["cuts"].pop(), "price.numbers needs one share"),
        (lambda p: p["zipf"]["levels"].update(others="AA=="), "zipf.levels is not a Bloom"),
        (lambda p: p["flag"].update(missing=2), "flag.missing should be less"),
    ],
)
def test_a_damaged_profile_is_refused(files, change, words):
    saved = json.loads(Path("s.json").read_bytes())
    change(saved["profile"])
    Path("s.json").write_text(json.dumps(saved))
    with pytest.raises(FeatsiftError, match=f"damaged: profile.{words}"):
        featsift.load("s.json")


def test_the_command_prints_the_drift_and_fails_only_if_asked(files, capsys):
    assert main(["drift", "s.json", "off.parquet"]) == 0
    printed = capsys.readouterr().out
    assert "multiplied by 100" in printed
    assert printed.endswith("2 of 13 input columns drifted.\n")
    assert main(["drift", "s.json", "off.parquet", "--fail", "--json"]) == 1
    assert json.loads(capsys.readouterr().out) == SELECTION.drift("off.parquet").to_dicts()
    assert main(["drift", "s.json", "fresh.parquet", "--fail"]) == 0


@pytest.mark.slow
def test_apply_warns_of_gross_drift_only_and_imports_nothing_heavy(files):
    script = """
import sys, featsift.cli
for name in ("fresh", "off"):
    assert not featsift.cli.main(["apply", "s.json", f"{name}.parquet", "--out", "out.parquet"])
assert not {"hamilton", "lightgbm", "scipy", "sklearn"} & set(sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stderr == (
        "warning: Drift in column 'price': likely changed units: "
        "the values look multiplied by 100.\n"
    )
    assert_frame_equal(pl.read_parquet("out.parquet"), SELECTION.transform("off.parquet"))


def test_the_task_writes_the_drift_before_it_fails(files):
    path = tasks.drift("s.json", "fresh.parquet", out="calm.json", fail=True)
    assert {row["drifted"] for row in json.loads(Path(path).read_bytes())} == {False}
    with (
        pytest.warns(UserWarning, match="Drift in column"),
        pytest.raises(FeatsiftError, match="'normal', 'price' drifted"),
    ):
        tasks.drift("s.json", "off.parquet", out="drift.parquet", fail=True)
    assert_frame_equal(pl.read_parquet("drift.parquet"), SELECTION.drift("off.parquet"))


@pytest.mark.parametrize("out", ["s.json", "fresh.parquet", "drift.txt"])
def test_the_task_replaces_no_input_and_guesses_no_format(files, out):
    with pytest.raises(FeatsiftError, match=r"is an input|End it with"):
        tasks.drift("s.json", "fresh.parquet", out=out)
