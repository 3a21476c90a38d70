"""Times with UTC offsets keep their clocks, and no new row is shifted without a word."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import select

import featsift
from featsift import FeatsiftError
from featsift.reading import ReadOptions, load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
CLOCKS = pd.Series(pd.date_range("2023-01-01 08:00", periods=120, freq="3D"))
CLOCKS += pd.to_timedelta(RNG.integers(0, 12 * 60, 120), "min")
HOUR = {"formulas": {"h": "extract(hour from t)"}, "keep": ["h"], "operators": ""}
IN_BERLIN = {"t": "%Y-%m-%d[Europe/Berlin]"}


def as_text(times):
    return times.map(pd.Timestamp.isoformat)


def fit(times, **options):
    table = pd.DataFrame({"t": times, "y": RNG.normal(size=len(times))})
    return select(table, max_features=1, **HOUR, **options)


def hours(selection, *times, **options):
    return selection.transform(pl.DataFrame({"t": times}), **options)["h"].to_list()


@pytest.fixture(scope="module")
def in_winter():
    return fit(as_text(CLOCKS[:20].dt.tz_localize("Europe/Berlin")))


@pytest.mark.parametrize("zone", ["+05:30", "-03:00", "UTC", "Europe/London", "Australia/Adelaide"])
@pytest.mark.parametrize("source", ["frame", "objects", "csv", "parquet", "feather"])
def test_the_times_of_one_place_keep_their_clocks(zone, source, tmp_path):
    frame = pd.DataFrame({"t": CLOCKS.dt.tz_localize(zone), "x": 1})
    if source == "objects":
        frame["t"] = pd.Series(map(dt.datetime.fromisoformat, as_text(frame["t"])), dtype=object)
    elif source != "frame":
        getattr(frame, f"to_{source}")(tmp_path / f"table.{source}")
    table = load(frame if source in ("frame", "objects") else tmp_path / f"table.{source}")
    assert table.frame["t"].dt.replace_time_zone(None).to_list() == CLOCKS.tolist()
    assert not [note for note in table.notes if "'t'" in note]


@pytest.mark.parametrize(
    "zones", [("Asia/Tokyo", "America/Lima"), ("Europe/Berlin", "Europe/Athens"), ("UTC", "+01:00")]
)
def test_the_times_of_several_places_keep_their_instants_and_that_is_told(zones):
    times = [clock.tz_localize(zones[row % 2]) for row, clock in enumerate(CLOCKS[:20])]
    table = load(pl.DataFrame({"t": [each.isoformat() for each in times]}))
    assert table.frame["t"].to_list() == times
    assert "'t' was read in UTC" in table.notes[0]


@pytest.mark.parametrize("there", ["America/New_York", "Europe/London", "UTC", "+05:30"])
@pytest.mark.parametrize("rows", [20, 120])
def test_a_span_between_two_places_is_elapsed_time(there, rows):
    left = CLOCKS[:rows].dt.tz_localize("Europe/Berlin")
    landed = (left + pd.Timedelta(hours=2)).dt.tz_convert(there)
    frame = load(pd.DataFrame({"left": as_text(left), "landed": as_text(landed)})).frame
    instants = frame.select(pl.all().dt.convert_time_zone("UTC"))
    assert all(dtype.time_zone for dtype in frame.dtypes)
    assert set(instants["landed"] - instants["left"]) == {dt.timedelta(hours=2)}


def test_a_span_across_a_change_of_the_clocks_is_told_and_right_in_a_named_zone():
    start = CLOCKS.dt.tz_localize("Europe/Berlin")
    frame = pd.DataFrame({"a": as_text(start), "b": as_text(start + pd.Timedelta(days=9))})
    assert "a span between them is an hour off" in load(frame).notes[0]
    table = load(frame, ReadOptions(date_format=IN_BERLIN["t"]))
    assert (set(table.frame["b"] - table.frame["a"]), table.notes) == ({dt.timedelta(days=9)}, ())


def test_summer_rows_keep_their_clocks_after_a_fit_in_winter(in_winter):
    with pytest.warns(UserWarning, match=r"'t' had times at \+01:00 .* now has times at \+02:00"):
        assert hours(in_winter, "2024-07-01T08:30+02:00", "2024-12-01T17:30+01:00") == [8, 17]
    assert hours(in_winter, "2024-01-01T08:30+01:00", "2024-07-01 09:30") == [8, 9]


@pytest.mark.parametrize(
    "time",
    ["2024-07-01T06:30Z", "2024-07-01T02:30-04:00", dt.datetime(2024, 7, 1, 6, 30, tzinfo=dt.UTC)],
)
def test_rows_from_elsewhere_are_refused_until_the_zone_is_named(in_winter, time):
    with pytest.raises(FeatsiftError, match=r"column 't'.*\[Europe/Berlin\]"):
        hours(in_winter, time)
    assert hours(in_winter, time, date_format=IN_BERLIN) == [8]


def test_utc_in_summer_is_not_taken_for_london():
    selection = fit(as_text(CLOCKS.dt.tz_localize("Europe/London")))
    assert hours(selection, "2024-01-01T08:30Z", "2024-07-01T08:30+01:00") == [8, 8]
    with pytest.raises(FeatsiftError, match="column 't'"):
        hours(selection, "2024-07-01T07:30Z")


def test_a_named_zone_is_saved_and_converts_any_offset(tmp_path):
    winter = as_text(CLOCKS[:20].dt.tz_localize("Europe/Berlin"))
    fit(winter, date_format=IN_BERLIN).save(tmp_path / "s.json")
    selection = featsift.load(tmp_path / "s.json")
    assert hours(selection, "2024-07-01T06:30Z", "2024-07-01T08:30+02:00") == [8, 8]


def test_a_frame_at_a_fixed_offset_refuses_summer_rows_unless_an_earlier_release_saved_it(tmp_path):
    fit(CLOCKS[:20].dt.tz_localize("+01:00")).save(path := tmp_path / "s.json")
    summer = pd.DataFrame({"t": pd.to_datetime(["2024-07-01T08:30+02:00"])})
    with pytest.raises(FeatsiftError, match=r"column 't'.*summer"):
        featsift.load(path).transform(summer)
    document = json.loads(path.read_text())
    document["data"]["reading"]["t"] = {"date_format": "%Y-%m-%d", "zone": "Etc/GMT-1"}
    path.write_text(json.dumps(document))
    assert hours(featsift.load(path), "2024-07-01T08:30+02:00") == [7]


def test_sql_says_how_to_store_times_that_were_read_by_their_clocks(in_winter):
    with pytest.warns(UserWarning, match="'t' was read as its clock shows.*store the local time"):
        in_winter.to_sql("rows", "sqlite")
