"""Markers are planted as levels and as folders, and the whole page is searched for them."""

import functools
import html
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import runs
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from tables import planted

import featsift
from featsift.cli import main
from featsift.features.identifiers import names_things
from featsift.report import gallery
from featsift.report.contents import check_drift
from featsift.report.page import page
from featsift.report.usage import locate_files

MARKER = re.compile("zq|7,?731,?[0-9]{3}")  # of text, and of whole numbers
QUICK = {"cv": 2, "n_jobs": 1, "evaluation": False}
RNG = np.random.default_rng(0)
WHO = np.minimum(RNG.geometric(0.08, 500), 30)
COLOUR = RNG.choice(["crimson", "teal"], len(WHO))
PEOPLE = pl.DataFrame(
    {
        "owner": [f"zq{n} O'Neil" for n in WHO],
        "colour": COLOUR,
        "y": np.log(np.bincount(WHO)[WHO]) + (COLOUR == "teal") + RNG.normal(0, 0.1, len(WHO)),
    }
)
NUMBERED = PEOPLE.with_columns(owner=7_731_000 + WHO).rename({"owner": "customer_id"})
FEW = PEOPLE.with_columns(owner=pl.Series([f"zq{min(n // 4, 3)}" for n in WHO]))
FEW = FEW.rename({"owner": "surname"})
LINEAR = {"model": "linear", "operators": ""}
CASES = {
    "lookup": (PEOPLE, {"keep": "owner"}),
    "shape": (PEOPLE, LINEAR),
    "table": (
        FEW.with_columns(y=pl.col("y") * ((pl.col("colour") == "teal") - 0.5) * 4),
        {"model": "linear"},
    ),
    "codes": (NUMBERED, {"categorical": "customer_id", "keep": "customer_id"}),
    "knots": (NUMBERED, LINEAR),
    "formula": (FEW, {"formulas": {"vip": "surname = 'zq0'"}, "keep": "vip", "operators": ""}),
    "shape of a formula": (
        NUMBERED,
        {"formulas": {"vip": "customer_id IN (7731001, 7731002)"}, "keep": "vip", **LINEAR},
    ),
}


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])


@functools.cache
def run(case):
    table, settings = CASES[case]
    return runs.artifacts_of(table, time_budget=1000, **settings)


def read_code(text):
    return {k: html.unescape(v) for k, v in re.findall(r'<pre id="(\w+)">(.*?)</pre>', text, re.S)}


@pytest.mark.parametrize("case", CASES)
def test_the_levels_of_an_identifier_are_shown_only_on_request(case, no_plots):
    hidden = page(run(case), None)
    assert not MARKER.findall(hidden)
    assert re.search(r"hides the values of <code>\w+</code> \((30|4) (levels|values)\)", hidden)
    assert MARKER.search(page(run(case), None, show_levels=True))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_no_plot_holds_a_level(case):
    text = page(run(case), None)
    assert "<figure>" in text
    assert not MARKER.findall(re.sub(r' (id|clip-path|xlink:href)="[^"]*"', "", text))


def test_a_table_of_two_columns_is_summarized(no_plots):
    assert "table" in [feature.kind for feature in run("table")["selection"]._chosen]
    equation = read_code(page(run("table"), None))["equation"]
    assert "selection.json has its values, for `surname` (4 levels)" in equation


def test_an_ordinary_category_is_still_shown(no_plots):
    text = page(run("shape"), None)
    assert '<span class="level">crimson<' in text
    assert re.search(r"teal +0\.\d+", read_code(text)["equation"])
    plain = runs.artifacts_of(PEOPLE.drop("owner"), **LINEAR)
    assert page(plain, None) == page(plain, None, show_levels=True)


@pytest.mark.parametrize(
    ("name", "level", "is_plain"),
    [
        ("country", "New Zealand", True),
        ("product_name", "blue mug", True),
        ("homeCountry", "NZ", True),
        ("dest", "JFK", True),
        ("dest", "ZELDA SMITHSON", False),
        ("airport", "Zelda Smithson", False),
        ("store", "12 Main Street", False),
        ("category", "zelda@example.com", False),
        ("provider", "SMITHSON, ZELDA MD", False),
        ("device", "zelda's phone", False),
        ("postcode", "N1 9GU", False),
        ("slot", "zelda", False),
        ("code", "ABC", False),
    ],
)
def test_only_a_category_that_is_named_for_things_counts_as_one(name, level, is_plain):
    assert names_things(name, [level]) == is_plain


@pytest.mark.parametrize("settings", [{"keep": "country"}, LINEAR], ids=str)
def test_of_many_places_only_the_commonest_are_named(settings, no_plots):
    table = PEOPLE.drop("owner").with_columns(country=pl.Series([f"land{n}" for n in WHO]))
    text = page(runs.artifacts_of(table, **settings), None)
    named = set(re.findall(r"land\d+", text))
    assert named == set(re.findall(r'<span class="level">(land\d+)<', text))
    assert len(named) == 12
    assert all((table["country"] == each).sum() >= 5 for each in named)
    assert "Of <code>country</code> (30 levels), only the commonest levels are named" in text


def test_a_page_that_shows_words_of_a_text_does_not_claim_to_hide_them(no_plots):
    rng = np.random.default_rng(0)
    words = ["late", "parcel", "refund", "asked", "about", "order", "angry", "box", "call", "soon"]
    notes = pl.Series([" ".join(rng.choice(words, 10)) for _ in range(400)])
    y = notes.str.contains("angry").to_numpy() + rng.normal(0, 0.3, len(notes))
    text = page(runs.artifacts_of(pl.DataFrame({"notes": notes, "y": y})), None)
    assert "angry" in text
    assert "Words that recur in <code>notes</code> are shown" in text
    assert not any(note in text for note in notes)


def test_hidden_sql_is_replaced_by_code_that_runs_it(no_plots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    selection = run("shape")["selection"]
    code = read_code(page(run("shape"), None))
    assert "sql" not in code
    selection.save("selection.json")
    assert "zq1 O'Neil" in Path("selection.json").read_text()
    PEOPLE.write_csv("new_rows.csv")
    exec(code["duckdb"], names := {})
    assert names["features"].to_numpy() == pytest.approx(selection.transform(PEOPLE).to_numpy())


@pytest.mark.parametrize(
    ("case", "change", "words"),
    [
        ("lookup", pl.col("owner") + "zq new", "unseen levels in 100% of the values"),
        ("lookup", pl.lit("zq20 O'Neil").alias("owner"), "changed distribution"),
        ("lookup", pl.lit("zq@example.com").alias("colour"), "unseen level"),
        ("lookup", pl.lit("mauve").alias("colour"), "such as &#39;mauve&#39;"),
        ("knots", pl.col("customer_id") + 100, "changed distribution"),
        ("knots", pl.lit("zq" * 50).alias("customer_id"), "could not be checked"),
    ],
)
def test_drift_quotes_no_hidden_level_of_the_new_rows(case, change, words, no_plots):
    new_rows = CASES[case][0].with_columns(change)
    text = page(run(case) | check_drift(run(case)["selection"], new_rows), None)
    assert words in text
    assert not MARKER.findall(text)


def test_a_warning_quotes_no_cell_of_groups_or_of_a_column_of_many_levels(no_plots, tmp_path):
    rows = pl.int_range(pl.len())
    table = NUMBERED.with_columns(
        shop=pl.when(rows % 5 == 1).then(pl.format("zq{}'s", rows % 75)).otherwise(rows % 41),
        ward=pl.when(rows % 5 == 3).then(pl.format("zq{}", rows % 75)).otherwise(rows % 50),
        dose=pl.when(rows == 9).then(pl.lit("lots")).otherwise(rows % 37),
    )
    table.write_csv(file := tmp_path / "t.csv")
    report = tmp_path / "r.html"
    selection = featsift.write_report(file, "y", report, groups="ward", operators="", **QUICK)
    assert sum("zq" in each for each in selection.warnings) == 2
    assert not MARKER.findall(report.read_text())
    assert "lots" in report.read_text()


@pytest.mark.parametrize("settings", [{}, {"model": "linear"}], ids=str)
def test_the_classes_of_a_target_that_names_people_are_numbered(settings, no_plots):
    rng = np.random.default_rng(0)
    town = rng.integers(60, size=900)
    agent = np.where(rng.random(900) < 0.9, town % 3, rng.integers(3, size=900))
    agents = [*(f"zq{n}@example.com" for n in agent[4:]), *["zq9@example.com"] * 4]
    table = pl.DataFrame({"town": [f"town {n}" for n in np.roll(town, -4)], "y": agents})
    artifacts = runs.artifacts_of(table, cross_fit=True, time_budget=1000, **settings)
    assert MARKER.search(str(artifacts["selection"].decisions["feature"].to_list()))
    notes = ("Evaluate on more rows of class 'zq9@example.com'.",)
    text = page(artifacts, replace(runs.evaluation(), notes=notes))
    assert not MARKER.findall(text)
    assert "more rows of class #4." in text
    assert "<code>y</code> = <code>#" in text


def test_the_command_hides_levels_and_absolute_paths_and_its_code_runs(
    no_plots, tmp_path, monkeypatch
):
    home = tmp_path / "zq home"
    (home / "data").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    PEOPLE.write_csv(table := home / "data/t.csv")
    run("shape")["selection"].save(previous := home / "old.json")
    flags = {"--out": home / "out", "--previous": previous, "--cache-dir": home / "cache"}
    words = ["run", str(table), *(f"{flag}={path}" for flag, path in flags.items())]
    words += shlex.split("--target y --no-evaluate --cv 2 --n-jobs 1 --model linear --operators=")
    assert main(words) == 0
    text = (home / "out/report.html").read_text()
    assert not MARKER.findall(text)
    assert tmp_path.name not in text
    assert "Run these in this report&#39;s folder" in text
    monkeypatch.chdir(home / "out")
    exec(read_code(text)["python"], names := {})
    assert names["features"].height == PEOPLE.height
    assert main([*words, "--show-levels"]) == 0
    text = (home / "out/report.html").read_text()
    assert "zq1 O" in text
    assert "zq home" not in text


def test_rows_that_are_far_from_the_report_get_an_examples_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate_files(tmp_path / "out/s.json", tmp_path / "t.csv", {})[:2] == (
        "out/s.json",
        "t.csv",
    )
    far = locate_files(Path("out/s.json"), "/zq/data/t.parquet", {})
    assert (far.rows, far.has_rows) == ("new_rows.parquet", False)


def test_no_folder_shows_in_an_estimator_or_in_an_error_about_new_rows(no_plots, tmp_path):
    (folder := tmp_path / "zq zq").mkdir()
    model = make_pipeline(Ridge(), memory=str(folder / "memory"))
    artifacts = runs.artifacts_of(planted(60, 3), estimator=model, method="mrmr_ranking")
    (folder / "new.parquet").write_text("PAR1 and no more")
    text = page(artifacts | check_drift(artifacts["selection"], folder / "new.parquet"), None)
    assert "read new.parquet" in text
    assert "memory=&#39;memory&#39;" in text
    assert not MARKER.findall(text)
