"""Times, lookups and formulas give the same values in Polars and in each database."""

import contextlib
import datetime as dt
import random
import sqlite3
import zoneinfo
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_formulas import ROW, TYPES, VALUES, ZONES

from featsift import FeatsiftError
from featsift.features.feature import Feature
from featsift.features.formulas import parse_formula
from featsift.features.kinds.times import CLOCK_PARTS, DATE_PARTS, PARTS
from featsift.features.levels import as_levels
from featsift.features.sql.lookups import MAX_CASES
from featsift.features.sql.query import MAX_JOINS, ROWS_IN_A_PART
from featsift.features.sql.zones import list_changes
from featsift.features.to_sql import to_sql

NAN = float("nan")
BERLIN = "Europe/Berlin"
MOMENTS = [
    None,
    dt.datetime(1900, 2, 28, 23, 59, 59),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999900),
    dt.datetime(2000, 2, 1, 0, 0, 0, 1500),
    dt.datetime(2023, 12, 31, 23, 59, 59, 999999),
    dt.datetime(2024, 2, 29, 12, 30, 5, 500000),
    dt.datetime(2024, 3, 31, 1),
    dt.datetime(2024, 10, 27, 0, 30),
    dt.datetime(2024, 10, 27, 1, 30),
    dt.datetime(2051, 6, 11, 7, 8, 9),
]
AWKWARD = [
    "a",
    "A",
    "a ",
    " a",
    "",
    "it's",
    '"',
    "\\",
    "\\'",
    "a\nb",
    "価",
    "%",
    "{0}",
    "?",
    "NULL",
    "${a}",
    "$${env:LANG}",
]
sizes = pytest.mark.parametrize("padding", [0, MAX_CASES], ids=["case", "join"])


def build(kind, types, **parameters):
    return Feature("f", kind, tuple(types), parameters).build(types)


def calendar(column_type, zone=None, parts=PARTS, name="t"):
    return [build("calendar", {name: column_type}, part=part, zone=zone) for part in parts]


def zoned(moments, zone):
    return pl.Series(moments, dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)


def count(types, *levels, padding=0):
    """Each combination's position from 1, or else 0. Padding adds others that no row has."""
    fill = {"text": "0{}".format, "integer": int, "boolean": bool}
    padded = [
        [*each, *map(fill[kind], range(900, 900 + padding))]
        for each, kind in zip(levels, types.values(), strict=True)
    ]
    values = list(range(1, len(padded[0]) + 1))
    return build("count", types, levels=padded, values=values, default=0)


def test_the_parts_of_naive_values_are_the_same(database):
    t = pl.Series([*MOMENTS, dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)])
    frame = pl.DataFrame({"t": t, "day": t.dt.date(), "clock": t.dt.time()})
    parts = calendar("date", None, DATE_PARTS, "day") + calendar("time", None, CLOCK_PARTS, "clock")
    database.assert_same(
        frame, *calendar("datetime"), *parts, *calendar("datetime", name="day")[:8]
    )


@pytest.mark.parametrize(
    "zone", ["UTC", BERLIN, "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata", "Etc/GMT+5"]
)
def test_the_parts_in_a_zone_are_the_same_around_each_change_of_the_clocks(database, zone):
    changes = [instant for instant, _ in list_changes(zone)[1] if instant > 0]
    around = [(instant + step) * 10**6 for instant in changes for step in (-1, 0)]
    t = pl.concat([zoned(MOMENTS[2:], zone), zoned(around, zone), zoned([None], zone)])
    database.assert_same(pl.DataFrame({"t": t}), *calendar("datetime", zone))


def test_a_zone_that_is_named_like_an_offset_keeps_its_summer_time(database):
    frame = pl.DataFrame({"t": zoned([dt.datetime(2024, 7, 1)], "CET")})
    assert database.assert_same(frame, *calendar("datetime", "CET", ["hour"])) == [2]


def test_columns_in_one_zone_share_its_offsets(database):
    frame = pl.DataFrame({"t": zoned(MOMENTS, BERLIN), "u": zoned(MOMENTS[::-1], "UTC")})
    hours = [calendar("datetime", BERLIN, ["hour"], name)[0] for name in frame.columns]
    database.assert_same(frame, *hours)
    assert to_sql([("t", hours[0]), ("u", hours[1])], ["t"], "sqlite").count("VALUES") == 1


def test_sqlite_parses_a_zoned_time_once_for_all_its_parts():
    def count_parses(parts):
        outputs = list(zip(parts, calendar("datetime", BERLIN, parts), strict=True))
        program = database.execute(f"EXPLAIN {to_sql(outputs, ['t'], 'sqlite')}")
        return sum("julianday" in str(instruction) for instruction in program)

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (t)")
        assert 0 < count_parses(["hour", "minute", "month"]) == count_parses(["hour"])


@pytest.mark.parametrize("dialect", ["mysql", "tsql"])
def test_an_engine_that_cannot_be_trusted_with_zones_gets_their_offsets(dialect):
    [hour] = calendar("datetime", BERLIN, ["hour"])
    query = to_sql([("hour", hour)], ["t"], dialect)
    assert str(int(dt.datetime(2051, 3, 26, 1, tzinfo=dt.UTC).timestamp())) in query
    assert BERLIN not in query


def test_the_changes_of_the_clocks_are_those_of_zoneinfo():
    initial, changes = list_changes(BERLIN)
    instant = dt.datetime(2024, 3, 31, 3, tzinfo=zoneinfo.ZoneInfo(BERLIN)).timestamp()
    assert (initial, dict(changes)[instant]) == (53 * 60 + 28, 7200)


moments = st.none() | st.datetimes(dt.datetime(1920, 1, 1), dt.datetime(2099, 1, 1))


@settings(max_examples=4)
@given(st.lists(st.tuples(moments, moments), min_size=8, max_size=20))
def test_any_span_is_the_same(database, pairs):
    starts, ends = zip(*pairs, *zip(MOMENTS, MOMENTS[::-1], strict=True), strict=True)
    t = pl.Series(starts, dtype=pl.Datetime("us"))
    u = pl.Series(ends, dtype=pl.Datetime("us"))
    frame = pl.DataFrame(
        {
            "naive": t,
            "day": u.dt.date(),
            "berlin": zoned(ends, BERLIN),
            "tokyo": zoned(starts, "Asia/Tokyo"),
            "opens": t.dt.time(),
            "closes": u.dt.time(),
        }
    )
    spans = [
        ({"naive": "datetime", "day": "date"}, "days", [None, None]),
        ({"naive": "datetime", "berlin": "datetime"}, "hours", [None, BERLIN]),
        ({"tokyo": "datetime", "berlin": "datetime"}, "seconds", ["Asia/Tokyo", BERLIN]),
        ({"opens": "time", "closes": "time"}, "minutes", [None, None]),
    ]
    built = [build("span", types, unit=unit, zones=zones) for types, unit, zones in spans]
    database.assert_same(frame, *built)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_reads_each_iso_form_of_a_time_and_nothing_else(database):
    same = ["2024-07-01T05:00:00Z", "2024-07-01 07:00+02:00", "2024-07-01 01:30:00.25 -0330"]
    database.load(pl.DataFrame({"t": [*same, "2024-07-01", "", "NA", "1719810000"]}))
    (hours,) = database.compute(calendar("datetime", BERLIN, ["time_of_day"]))
    assert hours == [7, 7, 7, 2, None, None, None]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("declared", ["", "REAL", "TEXT"])
@pytest.mark.parametrize("fitted", ["float", "integer"])
def test_words_among_numbers_in_sqlite_are_missing(database, declared, fitted):
    database.load(pl.DataFrame({"a": ["", "NA", "3 kg", "0", "2.5"]}), types={"a": declared})
    raw, total = database.compute(
        [build("column", {"a": fitted}), Feature("a+a", "sum", ("a", "a")).build({"a": fitted})]
    )
    assert (raw[:3], total) == ([None] * 3, [None, None, None, 0, 5])


@sizes
def test_levels_match_character_by_character(database, padding):
    frame = pl.DataFrame({"k": [*AWKWARD, None, "new", "a  "]})
    lookup = count({"k": "text"}, [*AWKWARD, None], padding=padding)
    expected = [*range(1, len(AWKWARD) + 2), 0, 0]
    assert database.assert_same(frame, lookup) == expected
    with database.setting("mysql", "sql_mode", "'ANSI,NO_BACKSLASH_ESCAPES'"):
        assert database.compute([lookup]) == [expected]


@sizes
@pytest.mark.parametrize("levels", [["a", "b"], ["a", "1"]])
def test_a_case_blind_collation_is_ignored(database, padding, levels):
    own = {"mysql": "TEXT COLLATE utf8mb4_0900_ai_ci", "spark": "STRING COLLATE UTF8_LCASE"}
    blind = own.get(database.dialect, "VARCHAR COLLATE NOCASE")
    if database.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.execute(f"CREATE COLLATION IF NOT EXISTS nocase ({options})")
    lookup = count({"k": "text"}, levels, padding=padding)
    formula = parse_formula("f", "k = 'a'", {"k": "text"}).build({"k": "text"})
    frame = pl.DataFrame({"k": ["a", "A"]})
    assert database.assert_same(frame, lookup, formula, types={"k": blind}) == [1, 0]


@sizes
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([111, 7, 8, 100, 5, None], [1, 2, 0, 6, 0, 8]),
        ([111.0, 7.0, 2.5, 100.0, 111.5, NAN], [1, 2, 7, 6, 0, 8]),
        ([Decimal("111.00"), Decimal("2.50"), Decimal("100.00")], [1, 7, 6]),
        (["111", "00111", "07", "100.0", "nan"], [0, 1, 3, 0, 0]),
    ],
    ids=["integer", "float", "decimal", "text"],
)
def test_a_code_that_is_stored_as_a_number_gets_the_only_level_that_fits(
    database, padding, stored, expected
):
    levels = ["00111", "7", "07", "08", "008", "100", "2.50", None]
    lookup = count({"k": "text"}, levels, padding=padding and padding + 1)
    assert database.assert_same(pl.DataFrame({"k": stored}), lookup) == expected


@sizes
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_float_is_its_level_however_the_engine_writes_it(database, padding, dtype):
    values = [0.1, 1 / 3, -2.5, 1234567, 12345678, 0.0001, 1e-5, 1e-7, 98765.4321]
    frame = pl.DataFrame({"k": [*values, *np.arange(padding) / 7 + 50.01]}, {"k": dtype})
    levels = frame.select(as_levels(pl.col("k"), dtype))["k"].to_list()
    found = database.assert_same(frame, count({"k": "text"}, levels))
    assert found == [*range(1, len(levels) + 1)]


@sizes
@pytest.mark.parametrize(
    ("stored", "levels", "expected"),
    [
        ([3.0, 3.5, NAN, None, 0.0, -1.0], [3, None, -1], [1, 0, 2, 2, 0, 3]),
        ([2**53 + 1, 2**53, None, 0], [2**53 + 1, 0], [1, 0, 0, 2]),
        ([3, None], [], [0, 0]),
    ],
)
def test_an_integer_key_matches_by_value(database, padding, stored, levels, expected):
    lookup = count({"k": "integer"}, levels, padding=padding)
    assert database.assert_same(pl.DataFrame({"k": stored}), lookup) == expected


combinations = st.tuples(
    st.sampled_from([None, *AWKWARD[:6]]),
    st.sampled_from([None, 0, 1]),
    st.sampled_from([None, True, False]),
)


@sizes
@settings(max_examples=6)
@given(st.lists(combinations, min_size=6, max_size=30, unique=True))
def test_any_combination_of_three_keys_is_found(database, padding, rows):
    types = {"word": "text", "whole": "integer", "flag": "boolean"}
    schema = {"word": pl.String, "whole": pl.Int64, "flag": pl.Boolean}
    lookup = count(types, *zip(*rows[:-3], strict=True), padding=padding)
    found = database.assert_same(pl.DataFrame(rows, schema, orient="row"), lookup)
    assert found == [*range(1, len(rows) - 2), 0, 0, 0]


@pytest.mark.parametrize("size", [2, 300])
def test_group_statistics_are_the_same_even_for_a_number_on_a_quantile(database, size):
    rng = np.random.default_rng(0)
    quantiles = np.sort(rng.lognormal(size=(size, 9)))
    levels = [f"group {position}" for position in range(size)]
    x = [*quantiles.ravel(), None, 1e308, 1.0]
    frame = pl.DataFrame(
        {"x": x, "k": [*np.repeat(levels, 9).tolist(), levels[0], levels[1], None]}
    )
    types = {"x": "float", "k": "text"}
    means = {"levels": [levels], "values": [0, 1e-5, *rng.normal(size=size - 2)], "default": -2}
    database.assert_same(
        frame,
        build("group_rank", types, levels=[levels], values=quantiles.tolist(), default=[1] * 9),
        build("group_ratio", types, **means),
        build("group_difference", types, **means),
        build("target_mean", {"k": "text"}, **means, fit={}),
    )


def test_a_constant_keeps_its_last_bit(database):
    rng = random.Random(0)
    values = [rng.random() * 10 ** rng.randint(-5, 5) for _ in range(200_000)]
    hard = [x for x in values if float(np.longdouble(repr(x))) != x] + values[:MAX_CASES]
    keys = list(range(len(hard)))
    lookup = build("count", {"k": "integer"}, levels=[keys], values=hard, default=0)
    assert database.assert_same(pl.DataFrame({"k": keys}), lookup) == hard


def test_more_lookups_than_an_engine_joins_at_once(database):
    lookups = [count({"k": "integer"}, [n], padding=MAX_CASES) for n in range(3 * MAX_JOINS)]
    assert database.assert_same(pl.DataFrame({"k": [1, 0, 70]}), *lookups) == [0, 1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("joined", [True, False], ids=["joined", "fenced"])
def test_rows_keep_their_order_in_a_large_table(database, joined):
    if database.dialect == "spark":
        pytest.skip("a table of Spark's has no order")
    if database.dialect == "duckdb":
        database.execute("SET threads = 4")
    elif database.dialect == "postgres":  # a parallel scan has no order to keep
        database.execute("SET max_parallel_workers_per_gather = 0")
    keys = np.random.default_rng(0).integers(
        60_000, size=40_000 if database.dialect == "mysql" else 400_000
    )
    frame = pl.DataFrame({"k": keys}).with_columns(word=pl.format("level {}", "k"))
    levels = [f"level {number}" for number in range(50_000)]
    deep = parse_formula("f", "sqrt(" * 12 + "k" + ")" * 12, {"k": "integer"})
    value = count({"word": "text"}, levels) if joined else deep.build({"k": "integer"})
    database.assert_same(frame, value)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("size", [300, pytest.param(40_000, marks=pytest.mark.slow)])
def test_sqlite_indexes_every_table_that_it_joins(database, size):
    numbers = list(range(size))
    words = [f"level {number}" for number in numbers]
    expressions = [
        count({"word": "text"}, words),
        count({"word": "text"}, [f"0{number}" for number in numbers]),
        count({"whole": "integer"}, numbers),
        count({"word": "text", "whole": "integer"}, [*words, None], [None, *numbers]),
        *calendar("datetime", BERLIN, ["hour"]),
    ]
    database.load(pl.DataFrame({"word": ["a"], "whole": [1], "t": zoned(MOMENTS[-1:], BERLIN)}))
    query = to_sql([(f"f{n}", each) for n, each in enumerate(expressions)], ["t"], database.dialect)
    plan = [row[-1] for row in database.run(f"EXPLAIN QUERY PLAN {query}")[1]]
    assert sum("USING AUTOMATIC" in line for line in plan) == query.count("LEFT JOIN") == 6


def test_a_lookup_that_is_written_in_parts_is_whole(database):
    size = 2 * ROWS_IN_A_PART + 1
    lookup = count({"k": "integer"}, range(size))
    assert database.assert_same(pl.DataFrame({"k": range(size)}), lookup) == [*range(1, size + 1)]


def test_rows_keep_their_order_when_they_are_fewer_than_the_levels(database):
    frame = pl.DataFrame({"k": [400, -1, 3, None, 250, 3]})
    lookup = count({"k": "integer"}, range(500))
    assert database.assert_same(frame, lookup) == [401, 0, 4, 0, 251, 4]


def test_a_level_that_sql_cannot_spell_is_refused():
    with pytest.raises(FeatsiftError, match="NUL character"):
        to_sql([("f", count({"k": "text"}, ["a\0"]))], ["t"], "duckdb")


def test_every_formula_of_the_reference_is_the_same(database):
    texts = [text for text in VALUES if "TWIN" not in text]
    formulas = [parse_formula("f", text, TYPES, ZONES).build(TYPES) for text in texts]
    database.assert_same(ROW.drop("TWIN").extend(ROW.drop("TWIN").clear(1)), *formulas, rel=1e-15)


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_duckdbs_other_column_types_are_read(database):
    last = pl.Series([1704067199_999999999, -1], dtype=pl.Datetime("ns"))
    frame = pl.DataFrame({"t": last, "k": ["b", "7"], "n": ["1.5", "2"], "whole": [7, 8]})
    types = {"t": "TIMESTAMP_NS", "k": "ENUM('7', 'b')", "whole": "UTINYINT"}
    database.assert_same(
        frame,
        *calendar("datetime"),
        parse_formula("f", "t - '2000-01-01'", {"t": "datetime"}).build({"t": "datetime"}),
        count({"k": "text"}, ["b", "07"]),
        count({"whole": "text"}, ["b", "07"]),
        build("column", {"n": "float"}),
        types=types,
    )
