"""The same dates give the same result however they come, and one new row reads as in a batch."""

import ast
import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from tables import get, select

import featsift
from featsift import FeatsiftError, FeatureSifter
from featsift.cli import main
from featsift.reading import ReadOptions, load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
DAYS = pd.Series(pd.date_range("2023-01-01", periods=200)).sample(frac=1, random_state=0)
DAYS = DAYS.reset_index(drop=True)
TIMES = DAYS + pd.to_timedelta(RNG.integers(4 * 60, 24 * 60, 200), "min")
REST = pd.DataFrame({"x": RNG.normal(size=200).round(3), "y": RNG.normal(size=200).round(3)})
HOUR = {"formulas": {"h": "extract(hour from t)"}, "keep": ["h", "t"]}
CHEAP = {"max_features": 2, "operators": ""}


def read(values, **options):
    table = load(pl.DataFrame({"t": values}), ReadOptions(**options))
    return table.frame["t"], table.notes


def advised(message):
    return ast.literal_eval(re.search(r"\(date_format=(.+?) in Python", str(message))[1])


def saved_as(frame, form, folder):
    path = folder / f"table.{form}"
    if form == "xlsx":
        pl.from_pandas(frame).write_excel(path)
    elif form == "csv":
        frame.to_csv(path, index=False)
    else:
        getattr(frame, f"to_{form}")(path)
    return path


@pytest.fixture(scope="module")
def day_first(tmp_path_factory):
    """A selection fitted on a CSV whose times are written as 31/01/2023 13:30, saved and loaded."""
    folder = tmp_path_factory.mktemp("day_first")
    written = TIMES.dt.strftime("%d/%m/%Y %H:%M").mask(TIMES.index == 7, "unknown")
    select(saved_as(REST.assign(t=written), "csv", folder), **HOUR | CHEAP).save(folder / "s.json")
    return featsift.load(folder / "s.json")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d/%m/%y", "%d-%m-%Y"),
        *("%d.%m.%Y", "%d.%m.%y", "%d.%m.%Y 00:00", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"),
        *("%a, %d %b %Y", "%Y年%m月%d日", " %Y-%m-%dT00:00:00 "),
    ],
)
def test_dates_that_read_only_one_way_are_read(form):
    values, notes = read(DAYS.dt.strftime(form))
    assert (values.to_list(), notes) == (DAYS.dt.date.tolist(), ())


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %I:%M %p", "%m/%d/%Y, %I:%M:%S%p", "%d.%m.%Y %H:%M", "%Y-%m-%dT%H:%M:%S.%f"]
)
def test_a_time_may_follow_any_date(form):
    assert read(TIMES.dt.strftime(form))[0].to_list() == TIMES.tolist()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2024-02", dt.date(2024, 2, 1)),
        ("Feb 2024", dt.date(2024, 2, 1)),
        ("2024-Q3", dt.date(2024, 7, 1)),
        ("1/31/2024", dt.date(2024, 1, 31)),
        ("13:05", dt.time(13, 5)),
        ("1:05:01.5 p.m.", dt.time(13, 5, 1, 500_000)),
        ("26:05:00", dt.timedelta(hours=26, minutes=5)),
        ("1 day, 2:05:00", dt.timedelta(hours=26, minutes=5)),
        ("-1 days +21:00:00", dt.timedelta(hours=-3)),
        ("3 days", dt.timedelta(days=3)),
        ("-P1DT0.5S", -dt.timedelta(days=1, seconds=0.5)),
    ],
)
def test_months_times_of_day_and_durations_are_read(written, value):
    assert read([written, None])[0].to_list() == [value, None]


@pytest.mark.parametrize(
    "values",
    [
        ["1.2.10", "1.3.11"],
        ["1234-5", "1235-6"],
        ["2010-11", "2011-12", "2012-13", "2013-14", "2014-15"],
        ["10:30", "45:10", "12:00"],
        ["10-12", "1-5"],
        ["P1", "PT"],
        ["Flat 2024", "House 1999"],
        ["May", "June"],
    ],
)
def test_text_that_only_resembles_times_stays_text(values):
    assert read(values)[0].to_list() == values


@pytest.mark.parametrize(
    "values",
    [
        ["01/02/2024", "03/04/2024"],
        ["23/01/31", "23/02/01"],
        ["23-01-31", "23-02-01"],
        ["13/02/2024"] * 200 + ["02/13/2024"],
    ],
)
def test_dates_that_read_two_ways_stay_text_and_the_option_is_named(values):
    column, notes = read(values)
    assert column.to_list() == values
    assert "--date-format" in notes[0]


@pytest.mark.parametrize(
    ("written", "date_format"),
    [
        (["01/02/2024"], "%d/%m/%Y"),
        (["02/01/2024 00:00"], "%m/%d/%Y %H:%M"),
        (["24/02/01"], {"T": "%y/%m/%d"}),
        ([20240201], "%Y%m%d"),
        ([1022024.0], {"t": "%d%m%Y"}),
        (["01FEB2024:00:00:00"], "%d%b%Y:%H:%M:%S"),
    ],
)
def test_date_format_says_how_they_read(written, date_format):
    assert read(written, date_format=date_format)[0].to_list() == [dt.date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("date_format", "cause"),
    [
        ({"tt": "%d/%m/%Y"}, "Did you mean 't'"),
        ({"t": "%Y%m%d"}, "does not read '01/02/2024'"),
        ("dd/mm/yyyy", "strptime"),
        ("%d/%m/%y[1930-1999]", r"100 years, such as \[1930-2029\]"),
        ("%d/%m/%Y[Mars]", "not a time zone"),
    ],
)
def test_a_wrong_date_format_is_refused(date_format, cause):
    with pytest.raises(FeatsiftError, match=cause):
        read(["01/02/2024"], date_format=date_format)


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%m/%d/%y %H:%M"])
@pytest.mark.parametrize(("first", "last"), [(1940, 1999), (1921, 1944), (1932, 2019)])
def test_years_of_two_digits_that_are_not_plainly_recent_need_their_century(form, first, last):
    days = pd.Series(pd.date_range(f"{first}-01-01", f"{last}-12-31", freq="97D"))
    with pytest.raises(FeatsiftError, match="'t' has years of two digits") as refusal:
        read(days.dt.strftime(form))
    values, notes = read(days.dt.strftime(form), date_format=advised(refusal.value))
    assert (values.to_list(), notes) == (days.dt.date.tolist(), ())


def test_plainly_recent_years_of_two_digits_are_read_without_a_word():
    values, notes = read(["31/01/70", "31/01/99", "31/01/35"])
    assert (values.dt.year().to_list(), notes) == ([1970, 1999, 2035], ())


def test_the_century_is_saved_for_new_rows(tmp_path):
    table = REST.assign(t=(DAYS - pd.DateOffset(years=70)).dt.strftime("%d/%m/%y"))
    selection = select(table, keep=["t"], date_format={"t": "%d/%m/%y[1925-2024]"}, **CHEAP)
    selection.save(tmp_path / "s.json")
    rows = pl.DataFrame({"t": ["01/02/25", "29/02/00", "2030-01-01"], "x": 1.0})
    years = featsift.load(tmp_path / "s.json").transform(rows)["t"].dt.year()
    assert years.to_list() == [1925, 2000, 2030]


def test_a_new_year_far_ahead_of_recent_ones_is_told():
    selection = select(REST.assign(t=DAYS.dt.strftime("%d/%m/%y")), keep=["t"], **CHEAP)
    with pytest.warns(UserWarning, match="'t' has years of two digits that may be 1955 or 2055"):
        selection.transform(pl.DataFrame({"t": ["01/02/55"], "x": 1.0}))


@pytest.mark.parametrize("source", ["frame", "csv", "xlsx"])
def test_a_stray_word_among_dates_is_missing_and_named(source, tmp_path):
    frame = REST.assign(t=DAYS.dt.strftime("%F").mask(DAYS.index == 5, "unknown"))
    table = load(frame if source == "frame" else saved_as(frame, source, tmp_path))
    assert table.frame["t"].to_list() == [*DAYS.dt.date[:5], None, *DAYS.dt.date[6:]]
    assert f"'unknown' in row {6 if source == 'frame' else 7} was read as missing" in table.notes[0]


@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q", "min"])
@pytest.mark.parametrize("source", ["frame", "arrow", "csv", "parquet", "feather"])
def test_a_period_is_its_start(frequency, source, tmp_path):
    frame = REST.assign(t=TIMES.dt.to_period(frequency).mask(TIMES.index == 3))
    sources = {"frame": frame, "arrow": pa.table(frame)}
    values = load(sources[source] if source in sources else saved_as(frame, source, tmp_path))
    starts = pl.from_pandas(frame["t"].dt.start_time)
    assert values.frame["t"].cast(starts.dtype).to_list() == starts.to_list()


@pytest.mark.parametrize("role", [{}, {"time": "t"}, {"time": "t", "max_rows": 150}])
def test_the_checked_data_is_the_same_from_every_source(role, tmp_path):
    real = REST.assign(t=TIMES)
    text = REST.assign(t=TIMES.dt.strftime("%Y-%m-%d %I:%M %p"))
    sources = [
        text,
        pl.from_pandas(text).lazy(),
        REST.assign(t=TIMES.dt.to_period("min")),
        saved_as(REST.assign(t=TIMES.dt.strftime("%d/%m/%Y %H:%M")), "csv", tmp_path),
        saved_as(real, "xlsx", tmp_path),
        saved_as(text, "parquet", tmp_path),
    ]
    if role:
        sources += [text.astype({"t": "category"})]
    prints = {get(each, "checked_data", **role).summary.fingerprint for each in sources}
    assert prints == {get(real, "checked_data", **role).summary.fingerprint}


def test_a_zone_does_not_change_the_order_of_the_time_column():
    tables = [REST.assign(t=TIMES), REST.assign(t=TIMES.dt.tz_localize("+05:30"))]
    naive, zoned = (get(each, "checked_data", time="t").time for each in tables)
    assert naive.tolist() == zoned.tolist()


def test_text_dates_give_the_selection_of_real_ones_and_work_in_its_expressions():
    real = REST.assign(t=DAYS, y=0.1 * REST["y"] + (DAYS.dt.day_of_week >= 5))
    text = pl.from_pandas(real.assign(t=DAYS.dt.strftime("%m/%d/%Y")))
    selection, usual = (select(each, generate="calendar") for each in (text, real))
    assert selection.features == usual.features
    assert selection.features[0].startswith("week")
    assert_frame_equal(selection.transform(text), usual.transform(real))
    assert_frame_equal(text.select(selection.expressions()), usual.transform(real))
    assert_frame_equal(text.lazy().select(selection.expressions()).collect(), usual.transform(real))


def test_classes_that_look_like_months_stay_as_given(tmp_path):
    frame = REST.assign(y=np.where(REST["x"] > 0, "2024-01", "2024-02"))
    for source in (frame, saved_as(frame, "csv", tmp_path)):
        assert get(source, "checked_data").classes == ("2024-01", "2024-02")


def test_an_ordered_category_gives_the_order_of_time():
    seasons = ["spring", "summer", "autumn", "winter"]
    codes = np.arange(200) % 4
    frame = REST.assign(t=pd.Categorical.from_codes(codes, seasons, ordered=True))
    assert get(frame, "checked_data", time="t").time.tolist() == codes.tolist()


@pytest.mark.parametrize("written", ["01/02/2024 15:30", "2024-02-01T15:30", "1 Feb 2024 3:30 PM"])
def test_one_new_row_reads_as_the_fitted_ones_did(day_first, written, tmp_path):
    row = pd.DataFrame({"t": [written], "x": [1]})
    for source in (row, saved_as(row, "csv", tmp_path), saved_as(row, "parquet", tmp_path)):
        features = day_first.transform(source)
        assert features["t", "h"].row(0) == (dt.datetime(2024, 2, 1, 15, 30), 15)


def test_a_word_that_was_missing_in_fitting_is_missing_in_one_row(day_first):
    with pytest.warns(UserWarning, match="'unknown' in 1 row was read as missing"):
        assert day_first.transform(pl.DataFrame({"t": ["unknown"]})).row(0) == (None, None)


def test_new_dates_in_the_opposite_order_are_refused_until_their_format_is_named(day_first):
    rows = pl.DataFrame({"t": ["01/02/2024", "01/03/2024", "01/13/2024", "01/14/2024"]})
    with pytest.raises(FeatsiftError, match=r"'01/13/2024'.*date_format=\{'t': '%m/%d/%Y'\}"):
        day_first.transform(rows)
    features = day_first.transform(rows, date_format={"t": "%m/%d/%Y"})
    assert features["t"].dt.month().to_list() == [1] * 4


def test_naive_times_are_read_in_the_fitted_zone_with_a_warning(tmp_path):
    zone = ZoneInfo("America/New_York")
    selection = select(REST.assign(t=TIMES.dt.tz_localize(zone)), **HOUR | CHEAP)
    naive = pd.DataFrame({"t": [dt.datetime(2024, 7, 1, 9), dt.datetime(2024, 3, 10, 2, 30)]})
    expected = [
        dt.datetime(2024, 7, 1, 9, tzinfo=zone),
        dt.datetime(2024, 3, 10, 3, 30, tzinfo=zone),
    ]
    for source in (naive, naive.astype(str), saved_as(naive, "csv", tmp_path)):
        with pytest.warns(UserWarning, match="read in America/New_York"):
            assert selection.transform(source)["t", "h"].rows() == [(t, t.hour) for t in expected]
    with pytest.warns(UserWarning, match="read in America/New_York"):
        assert pl.from_pandas(naive).select(selection.expressions())["h"].to_list() == [9, 3]
    elsewhere = pl.DataFrame({"t": ["2024-07-01T18:30+05:30"]})
    for source in (elsewhere, elsewhere.to_pandas().apply(pd.to_datetime)):
        assert selection.transform(source)["t", "h"].row(0) == (expected[0], 9)


def test_zoned_times_keep_their_clocks_where_the_fitted_ones_had_no_zone(day_first):
    rows = pl.DataFrame({"t": ["2024-07-01T18:30+05:30"]})
    for source in (rows, rows.to_pandas().apply(pd.to_datetime)):
        with pytest.warns(UserWarning, match="had no time zone"):
            assert day_first.transform(source)["h"].item() == 18


def test_a_sifter_reads_one_row_as_it_read_the_batch():
    X = REST[["x"]].assign(t=DAYS.dt.strftime("%d/%m/%Y"))
    one = [int(np.flatnonzero(DAYS == "2023-02-01")[0])]
    for rows, name in ((X, "t"), (X.to_numpy(), "x1"), (pa.table(X), "t")):
        sifter = FeatureSifter(keep=[name], max_features=1, operators="", cv=2, n_jobs=1)
        with pytest.warns(UserWarning, match="raw date or timestamp|Nothing beats"):
            batch = sifter.fit_transform(rows, REST["y"])
        alone = rows.take(one) if name == "t" else rows[one]
        assert sifter.transform(alone).item() == batch[one].item() == 19_389
        assert sifter.get_feature_names_out().tolist() == [name]


def test_a_test_table_is_read_as_the_training_table(tmp_path):
    frame = REST.assign(t=DAYS).sort_values("t")
    train, test = frame[:181], frame[181:193]  # the test days, 1 to 12 July, read two ways
    settings = {"time": "t", "method": "mrmr_ranking", "max_features": 1, "cv": 2, "n_jobs": 1}
    paths = [tmp_path / "train.csv", tmp_path / "test.csv"]
    for part, path in zip((train, test), paths, strict=True):
        part.to_csv(path, index=False, date_format="%d/%m/%Y")
    scores = featsift.evaluate(paths[0], "y", test=paths[1], **settings).scores
    assert_frame_equal(scores, featsift.evaluate(train, "y", test=test, **settings).scores)


def test_evaluate_tells_how_it_read_both_tables():
    train = REST.assign(t=TIMES.dt.tz_localize("UTC"), x=REST["x"].mask(REST.index < 6, -999))[:150]
    settings = {"method": "mrmr_ranking", "max_features": 1, "cv": 2, "n_jobs": 1}
    with pytest.warns(UserWarning) as caught:
        featsift.evaluate(train, "y", test=REST.assign(t=TIMES)[150:], **settings)
    zone, code = (str(each.message) for each in caught)
    assert zone.startswith("In test: Column 't' has times without a zone")
    assert "-999 in 3% of 'x'" in code
    assert caught[0].filename == __file__


def test_another_size_reads_a_column_that_the_chosen_set_lacks_as_it_was_fitted(tmp_path):
    times = TIMES.dt.tz_localize("Asia/Tokyo").dt.strftime("%d/%m/%Y %H:%M%z")
    table = REST.assign(t=times, y=REST["x"] + 0.1 * REST["y"])
    in_tokyo = {"t": "%d/%m/%Y[Asia/Tokyo]"}
    selection = select(table, method="mrmr_ranking", max_features=1, date_format=in_tokyo)
    assert selection.inputs == ["x"]
    selection.save(tmp_path / "s.json")
    row = pl.DataFrame({"x": [1.0], "t": ["01/02/2024 15:30"]})
    for each in (selection, featsift.load(tmp_path / "s.json")):
        with pytest.warns(UserWarning, match="without a zone"):
            time = each.at(2).transform(row)["t"].item()
        assert time.isoformat() == "2024-02-01T15:30:00+09:00"


def test_apply_reads_by_the_saved_format_and_copies_other_text_as_it_is(day_first, tmp_path):
    day_first.save(saved := tmp_path / "s.json")
    (tmp_path / "new.csv").write_text("t,month,shipped\n01/02/2024 15:30,2024-02,2024-02-03\n")
    words = [str(tmp_path / "new.csv"), "--out", str(out := tmp_path / "out.parquet")]
    assert main(["apply", str(saved), *words, "--passthrough", "month", "shipped"]) == 0
    expected = (dt.datetime(2024, 2, 1, 15, 30), "2024-02", dt.date(2024, 2, 3))
    assert pl.read_parquet(out)["t", "month", "shipped"].row(0) == expected


def test_read_table_keeps_a_single_offset_and_tells_of_those_that_it_cannot_keep():
    winter, summer = "2024-01-02T03:00:00+01:00", "2024-07-02T03:00:00+02:00"
    read = featsift.read_table(pl.DataFrame({"t": [winter]}))
    assert read["t"].item().isoformat() == winter
    with pytest.warns(UserWarning, match="'t' .* without its UTC offsets"):
        read = featsift.read_table(pl.DataFrame({"t": [winter, summer]}))
    assert read["t"].dt.hour().to_list() == [3, 3]
