"""`to_python` and `featsift export`: source that gives what `transform` gives."""

import datetime as dt
import json
import subprocess
import sys
import warnings
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exported import run_source
from hypothesis import given, settings
from hypothesis import strategies as st
from selections import selection_of

import featsift
from featsift.cli import main
from featsift.features.feature import Feature

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("selection-v*.json"))
QUICK = {"operators": "", "cv": 2, "n_jobs": 1}
HOSTILE = [
    *("a\nimport os", '"""', "'''; raise SystemExit #", "\\", "a\rraise SystemExit", "\0", "\x0c"),
    *(
        "# coding: utf-7",
        "\u202eabc",
        "row",
        "math",
        "class",
        "features",
        "finite",
        "価",
        "1",
        "{0}",
    ),
]


def assert_as_transform(selection, rows):
    features = run_source(selection.to_python())
    for row in rows:
        with warnings.catch_warnings(action="ignore"):
            (wanted,) = selection.transform(row).to_dicts()
        near = {k: pytest.approx(v, 1e-12) if type(v) is float else v for k, v in wanted.items()}
        assert features(row) == near
        assert list(features(row)) == selection.features


def make_values(kind, levels):
    usual = {
        "float": st.floats(-1e3, 1e3) | st.sampled_from([np.nan, np.inf, 0, 3]),
        "integer": st.integers(-5, 50) | st.just(2.0),
        "boolean": st.booleans(),
        "text": st.sampled_from([*levels, "unseen", "red wine 12"]),
        "date": st.dates(dt.date(1990, 1, 1), dt.date(2030, 1, 1)),
        "datetime": st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2030, 1, 1)),
        "time": st.times(),
        "duration": st.timedeltas(dt.timedelta(-9), dt.timedelta(9)),
    }
    return st.one_of(*[usual[kind]] * 5, st.none())


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
@settings(max_examples=8)
@given(data=st.data())
def test_every_kind_of_feature_in_every_format_is_as_in_transform(path, data):
    saved = json.loads(path.read_text())
    selection = featsift.load(path)
    selection._derived = None  # the row brings any features from other rows
    keys = (level for each in saved["features"] for level in each["parameters"].get("levels", ()))
    levels = [level for each in keys for level in each if isinstance(level, str)]
    values = {name: make_values(kind, levels) for name, kind in saved["inputs"].items()}
    assert_as_transform(selection, [data.draw(st.fixed_dictionaries(values))])


def test_users_text_stays_text():
    frame = pl.DataFrame(dict.fromkeys(HOSTILE, HOSTILE))
    table = {"levels": [HOSTILE], "values": list(range(len(HOSTILE))), "default": -1}
    counts = [Feature(f"n{name}", "count", (name,), table) for name in HOSTILE]
    terms = [Feature(f"t{name}", "has_term", (name,), {"term": f"x{name}"}) for name in HOSTILE]
    selection = selection_of(frame, *HOSTILE, *counts, *terms)
    source = selection.to_python()
    assert all(each.isprintable() for each in source.split("\n"))
    features = run_source(source.encode())
    assert list(map(features, frame.to_dicts())) == selection.transform(frame).to_dicts()


@pytest.fixture(scope="module")
def from_a_file(tmp_path_factory):
    """With codes, a local date format, and times of one place."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("file") / "rows.csv"
    lines = ["code,day,at,x,y"] + [
        f"{rng.choice(['007', '0.50', 'x'])},{13 + at % 15}/01/2024,"
        f"2024-{'01-05T08:30+01:00' if at % 2 else '07-05T09:30+02:00'},{rng.normal()},{at % 9}.5"
        for at in range(60)
    ]
    path.write_text("\n".join(lines))
    formulas = {"weekday": "weekday(day)", "hour": "hour(at)"}
    return featsift.select(path, "y", formulas=formulas, keep=[*formulas, "code", "x"], **QUICK)


ROW = {"code": "007", "day": "14/01/2024", "at": "2024-07-05T09:30+02:00", "x": 1.5}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"code": 7, "day": "2024-01-15", "at": "2024-01-05 23:30:00", "x": Decimal("2.5")},
        {"code": 0.5, "day": dt.datetime(2024, 1, 16, 8), "at": dt.date(2024, 1, 1), "x": True},
        {"code": np.int64(8), "day": pd.Timestamp("2024-01-17"), "x": np.float32(0.25)},
        {"code": np.float32(0.1)},
        {"code": Decimal("0.500")},
        {"code": np.nan, "day": pd.NaT, "at": None, "x": pd.NA},
    ],
)
def test_values_are_read_as_transform_reads_them(from_a_file, change):
    assert_as_transform(from_a_file, [ROW | change])


@pytest.mark.parametrize(
    "change", [{"x": "many"}, {"day": "soon"}, {"at": "2024-07-05T07:30Z"}, {"code": 2.0**60}]
)
def test_what_transform_refuses_is_refused_by_name(from_a_file, change):
    with pytest.raises(featsift.FeatsiftError):
        from_a_file.transform(ROW | change)
    with pytest.raises(ValueError, match=f"^{next(iter(change))!r} must be"):
        run_source(from_a_file.to_python())(ROW | change)


def test_an_absent_column_is_not_taken_for_a_missing_value(from_a_file):
    with pytest.raises(ValueError, match="lacks 'x'"):
        run_source(from_a_file.to_python())({k: v for k, v in ROW.items() if k != "x"})


def test_a_time_without_a_zone_is_read_in_the_fitted_one():
    times = pl.datetime_range(dt.date(2024, 1, 1), dt.date(2024, 1, 3), "1h", eager=True)
    frame = pl.DataFrame({"t": times.dt.replace_time_zone("Europe/Berlin")})
    frame = frame.with_columns(y=pl.col("t").dt.hour() / 7)
    selection = featsift.select(frame, "y", formulas={"h": "hour(t)"}, keep=["h"], **QUICK)
    texts = ["2024-03-31 02:30", "2024-10-27 02:30", "2024-07-01T12:00Z", "2024-01-01 08:30"]
    assert_as_transform(selection, [{"t": each} for each in [*texts, dt.date(2024, 4, 1)]])


TOKYO, DENVER = (
    dt.datetime(2024, 3, 1, 15, tzinfo=ZoneInfo(z)) for z in ("Asia/Tokyo", "America/Denver")
)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("t", [dt.date(2024, 3, 1), dt.datetime(2024, 3, 1, 15)]),
        ("t", [TOKYO, dt.datetime(2024, 3, 1, 15)]),
        ("t", [TOKYO, DENVER]),
        ("code", [111, "00222", 2.5, "x", 3.0]),
    ],
)
def test_a_dict_reads_in_a_list_as_it_does_alone(name, values):
    frame = pl.DataFrame({"t": [dt.datetime(2024, 1, 1)], "code": ["00111"]})
    hour = Feature("hour", "calendar", ("t",), {"part": "hour", "zone": None})
    selection = selection_of(frame, hour, "code")
    selection._data["reading"] = {"t": {}, "code": {"codes": ["00111", "00222", "2.50"]}}
    rows = [frame.row(0, named=True) | {name: value} for value in values]
    assert selection.transform(rows).rows() == [selection.transform(row).row(0) for row in rows]
    assert_as_transform(selection, rows)


@pytest.mark.parametrize(
    ("date_format", "text"),
    [
        ("%m/%d/%Y", "08/01/2024 1:53 PM"),
        ("%d/%m/%y", "01/08/69"),
        ("%d.%m.%y[1930-2029]", "01.08.45"),
    ],
)
def test_text_in_the_fitted_date_format_is_read(date_format, text):
    selection = selection_of(pl.DataFrame({"t": [dt.datetime(2024, 1, 1)]}), "t")
    selection._data["reading"] = {"t": {"date_format": date_format}}
    assert_as_transform(selection, [{"t": text}])


def test_the_command_writes_a_module_that_runs_without_any_package(from_a_file, tmp_path, capsys):
    from_a_file.save(saved := tmp_path / "selection.json")
    assert main(["export", str(saved), "--out", str(tmp_path / "made.py")]) == 0
    code = f"import made; print(made.features({ROW!r})['weekday'])"
    run = subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"7.0"
    capsys.readouterr()
    assert main(["export", str(saved)]) == 0
    assert capsys.readouterr().out == from_a_file.to_python()
    assert main(["export", str(saved), "--out", str(tmp_path / "rows.csv")]) == 2
