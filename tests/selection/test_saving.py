"""selection.json: what it holds, and what `load` does with good and bad files."""

import datetime as dt
import json
import pickle
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from tables import planted, select

import featsift
from featsift import FeatsiftError
from featsift.features.kinds import KINDS, PAIRS
from featsift.features.kinds.text import TEXT_KINDS
from featsift.selection.document import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = FIXTURES / "selection-v1.json"  # never edited: users hold files like it
VERSION_2 = FIXTURES / "selection-v2.json"
TABLE = planted(80, 3).rename({"x0": '価格 "a"'})
ROWS = pl.DataFrame({"a": [1, 2, 6], "b": [2.0, 0.0, None], "town": ["Oslo", None, "Lima"]})
ROWS_2 = ROWS.with_columns(
    t=pl.Series([dt.datetime(2024, 3, 31, 1), dt.datetime(2024, 3, 31, 0, 30), None])
    .dt.replace_time_zone("UTC")
    .dt.convert_time_zone("Europe/Berlin"),
    day=pl.Series([dt.date(2024, 3, 31), dt.date(2024, 2, 27), None]),
    opens=pl.Series([dt.time(8, 15), None, dt.time(0)]),
    member=pl.Series([True, None, True]),
)


@pytest.fixture(scope="module")
def selection():
    return select(
        TABLE, estimator=Ridge(alpha=2), metric=lambda m, X, y: -abs(m.predict(X) - y).sum()
    )


def edited(tmp_path, change):
    document = json.loads(VERSION_1.read_bytes())
    change(document)
    (file := tmp_path / "selection.json").write_text(json.dumps(document))
    return file


def test_a_loaded_or_unpickled_selection_is_the_same_in_every_way(selection, tmp_path):
    selection.save(tmp_path / "first.json")
    for copy in (featsift.load(tmp_path / "first.json"), pickle.loads(pickle.dumps(selection))):
        assert copy == selection
        assert_frame_equal(copy.transform(TABLE), selection.transform(TABLE), check_exact=True)
        assert_frame_equal(copy.decisions, selection.decisions)
        assert copy.explain("x2") == selection.explain("x2")
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "first.json").read_bytes()


def test_the_file_is_readable_and_describes_settings_that_are_objects(selection, tmp_path):
    selection.save(file := tmp_path / "selection.json")
    saved = json.loads(file.read_bytes())
    assert "価格" in file.read_text("utf-8")
    assert saved["settings"]["estimator"] == "Ridge(alpha=2)"
    assert saved["settings"]["metric"].endswith("<lambda>>")
    assert saved["versions"]["polars"] == pl.__version__
    assert (saved["data"]["rows"], len(saved["data"]["fingerprint"])) == (80, 64)


def test_every_format_version_has_a_fixture():
    assert len(list(FIXTURES.glob("selection-v*.json"))) == FORMAT_VERSION


def test_a_file_of_version_1_gives_the_values_that_it_always_gave():
    loaded = featsift.load(VERSION_1)
    assert loaded.transform(ROWS).to_dict(as_series=False) == {
        "a/b": [0.5, None, None],
        "a-b": [-1.0, 2.0, None],
        "a*b": [2.0, 0.0, None],
        "a+b": [3.0, 2.0, None],
        "a": [1, 2, 6],
        "town": ["Oslo", None, "Lima"],
        "pc1": [-2.5, 2.0, 2.0],
        "a^2": [1.0, 0.0, 16.0],
        "a spline": [0.5, 1.0, 3.0],
    }
    assert {feature.kind for feature in loaded._chosen} == {
        "column",
        *PAIRS,
        "component",
        "power",
        "spline",
    }
    assert "identical to `a`" in loaded.explain("copy")


def test_a_file_of_version_2_gives_the_values_that_it_always_gave():
    loaded = featsift.load(VERSION_2)
    older = featsift.load(VERSION_1).transform(ROWS).to_dict(as_series=False)
    assert loaded.transform(ROWS_2).to_dict(as_series=False) == older | {
        "hour of t": [3, 1, None],
        "days to month end of day": [0, 2, None],
        "time of day of opens": [8.25, None, 0],
        "hours from day to t": [3, 33 * 24 + 1.5, None],
        "count of town": [120, 50, 0],
        "target mean of town, a, member": [0.75, 0.25, 0.5],
        "b over its town's mean": [0.25, 0, None],
        "b minus its town's mean": [-6, -4, None],
        "rank of b in town": [0.5, 0.25, None],
        "sqrt(a^2*b^2)": [2, 0, None],
        "hours of opens": [8.25, None, 0],
        "shape(a/b)": [0, 0.5, 0.5],
        "table(a, town)": [1, 4, 7],
        "late": [-1, 2, None],
    }
    assert {feature.kind for feature in loaded._chosen} == {"column", *KINDS} - TEXT_KINDS.keys()


def test_a_file_of_version_3_opens_with_its_targets():
    loaded = featsift.load(FIXTURES / "selection-v3.json")
    assert loaded.transform(pl.DataFrame({"x2": [2.0], "x0": [1.0]})).row(0) == (1.0, 2.0)
    assert "for 'large', 'label' (multioutput)" in str(loaded)


def test_a_file_of_version_4_gives_its_features_from_other_rows_and_text():
    days = [dt.date(2024, month, 1) for month in (1, 3, 5)]
    history = pl.DataFrame({"customer": 7, "day": days, "y": [10.0, 30.0, 500.0]})
    times = [dt.datetime(2024, month, 20, 12) for month in (3, 4, 5)]
    orders = pl.DataFrame({"customer": 7, "at": times, "amount": [1.0, 2, 4], "channel": "web"})
    related = {"orders": orders, "people": pl.DataFrame({"customer": [7], "age": [41]})}
    loaded = featsift.load(FIXTURES / "selection-v4.json")
    row = history.tail(1).with_columns(note=pl.lit("1,200.5 bottles: ROSÉ, red-wine category"))
    features = loaded.transform(row, history=history, related=related)
    assert features.row(0, named=True) == {
        "sum(orders.amount, last 30d)": 2,
        "count(orders where channel = web)": 2,
        "people.age": 41,
        "(last(y) - mean(y))": 10,
        "has(note, red wine)": 1,
        "length(note)": len("1 200 5 bottles rose red wine category"),
        "first_number(note)": 1200.5,
        "score(note)": 1 + 2 + 0.5 - 0.25,
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_any_format_is_saved_again_in_the_current_one_and_loses_nothing(
    version, tmp_path
):
    original = FIXTURES / f"selection-v{version}.json"
    featsift.load(original).save(file := tmp_path / "selection.json")
    expected = json.loads(original.read_bytes()) | {"format_version": FORMAT_VERSION}
    assert json.loads(file.read_bytes()) == expected
    assert featsift.load(file) == featsift.load(original)


def test_a_new_selection_is_saved_in_the_current_format(selection, tmp_path):
    selection.save(file := tmp_path / "selection.json")
    assert json.loads(file.read_bytes())["format_version"] == FORMAT_VERSION


def test_each_kind_names_its_inputs_when_it_is_described():
    features = featsift.load(VERSION_2)._chosen
    assert features
    assert all(f"`{name}`" in feature.describe() for feature in features for name in feature.inputs)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_a_windows_editor_loads(tmp_path, encoding):
    (file := tmp_path / "s.json").write_text(VERSION_1.read_text("utf-8"), encoding, newline="\r\n")
    assert featsift.load(file) == featsift.load(VERSION_1)


def test_unknown_keys_are_ignored(tmp_path):
    file = edited(tmp_path, lambda d: (d.update(note=1), d["features"][0].update(note=1)))
    assert featsift.load(file) == featsift.load(VERSION_1)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    file = edited(tmp_path, lambda d: d.update(format_version=FORMAT_VERSION + 1, features=None))
    with pytest.raises(FeatsiftError, match=r"from a newer featsift.*Upgrade"):
        featsift.load(file)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d.pop("features"), "features is missing"),
        (lambda d: d.update(format_version="1"), "format_version should be"),
        (lambda d: d["decisions"][0].update(kept="yes"), "decisions.0.kept"),
        (lambda d: d["inputs"].pop("b"), "needs 'b'"),
        (lambda d: d["inputs"].update(b="text"), "needs numbers in 'b'"),
        (lambda d: d["inputs"].update(b="blob"), "unknown type 'blob'"),
        (lambda d: d["features"][0].update(kind="os.system"), "kind 'os.system'"),
        (lambda d: d["features"][0].update(inputs=["a"]), "takes 2 inputs"),
        (lambda d: d["features"][4].update(inputs=["a", "b"]), "takes 1 input"),
        (lambda d: d["features"][0].update(name="a"), "2 features are named 'a'"),
        (lambda d: d["features"][7]["parameters"].update(centre="1); --"), "finite numbers"),
        (lambda d: d["features"][7]["parameters"].update(centre=float("nan")), "not a finite"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place_of_the_fault(tmp_path, change, words):
    with pytest.raises(FeatsiftError, match=f"is damaged: .*{words}"):
        featsift.load(edited(tmp_path, change))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (VERSION_1.read_bytes()[:900], "not valid JSON"),
        (b'{"a": "\xff"}', "not valid JSON"),
        (b'{"a":' * 100_000, "not valid JSON"),
        (b'{"name": "something else"}', "not a featsift selection"),
        (b"a,b\n1,2\n", "not a featsift selection"),
        (pickle.dumps(print), "not a featsift selection"),
    ],
    ids=range(7),
)
def test_what_is_not_a_whole_selection_is_refused(tmp_path, content, words):
    (file := tmp_path / "selection.json").write_bytes(content)
    with pytest.raises(FeatsiftError, match=words):
        featsift.load(file)


def test_a_path_that_is_no_file_is_named(selection, tmp_path):
    with pytest.raises(FeatsiftError, match=r"absent\.json"):
        featsift.load(tmp_path / "absent.json")
    with pytest.raises(FeatsiftError, match="it is a folder"):
        selection.save(tmp_path)


@pytest.mark.slow
def test_loading_and_applying_import_neither_hamilton_nor_a_model_library(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    script = f"""
import sys, featsift, featsift.cli
import featsift.features.formulas
featsift.load({str(VERSION_2)!r}).to_sql("t")
selection = featsift.load({str(VERSION_1)!r})
selection.transform("rows.csv"), selection.to_sql("t"), selection.explain("a"), repr(selection)
assert featsift.cli.main(["apply", {str(VERSION_1)!r}, "rows.csv", "--out", "out.parquet"]) == 0
heavy = {{"hamilton", "lightgbm", "xgboost", "sklearn", "pandera", "sqlglot"}} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_frame_equal(
        pl.read_parquet(tmp_path / "out.parquet"), featsift.load(VERSION_1).transform(ROWS)
    )


def test_save_does_not_replace_a_table_and_records_no_folder(tmp_path):
    planted().write_csv(table := tmp_path / "rows.csv")
    select(table, operators="").save(first := tmp_path / "first.json")
    refit = select(table, operators="", previous=first)
    with pytest.raises(featsift.FeatsiftError, match="may be your data"):
        refit.save(table)
    assert pl.read_csv(table).height == planted().height
    refit.save(first)
    assert tmp_path.name not in first.read_text("utf-8")
