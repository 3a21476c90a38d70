import datetime as dt
import sqlite3

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selections import selection_of

from featsift import FeatsiftError

INF, NAN = float("inf"), float("nan")
PAIRS = [("a", symbol, "b") for symbol in "/-*+"]
TYPES = {pl.Float64: "DOUBLE", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN", pl.String: "VARCHAR"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["duckdb", "sqlite"], scope="module")
def run(request):
    """Runs a query on a real table that holds the frame, and gives the names and the rows."""
    database = duckdb.connect() if request.param == "duckdb" else sqlite3.connect(":memory:")
    database.execute("ATTACH ':memory:' AS sales")

    def run(query, frame, table="t"):
        columns = ", ".join(f"{quoted(n)} {TYPES[type(t)]}" for n, t in frame.schema.items())
        database.execute(f"DROP TABLE IF EXISTS {table}")
        database.execute(f"CREATE TABLE {table} ({columns})")
        marks = ", ".join("?" * frame.width)
        database.executemany(f"INSERT INTO {table} VALUES ({marks})", frame.rows())
        result = database.execute(query)
        return [column[0] for column in result.description], result.fetchall()

    yield run
    database.close()


def assert_same(run, frame, *wanted):
    selection = selection_of(frame, *wanted)
    names, rows = run(selection.to_sql("t"), frame)
    assert names == selection.features
    assert rows == selection.transform(frame).rows()
    return rows


def test_whole_numbers_divide_exactly_and_a_zero_denominator_gives_missing(run):
    frame = pl.DataFrame({"a": [1, 2, 3], "b": [2, 0, -1]})
    assert assert_same(run, frame, ("a", "/", "b")) == [(0.5,), (None,), (-3.0,)]


def test_nan_infinity_and_overflow_are_missing(run):
    values = [None, NAN, INF, -INF, 0.0, -0.0, 1.7976931348623157e308, -1e308, 5e-324, 1.5]
    frame = pl.DataFrame({"a": values}).join(pl.DataFrame({"b": values}), how="cross")
    rows = assert_same(run, frame, "a", *PAIRS)
    assert set(rows[:40]) == {(None,) * 5}


def test_large_whole_numbers_neither_overflow_nor_round(run):
    frame = pl.DataFrame({"a": [2**63 - 1, -(2**63), 2**53 + 1], "b": [2**62, -1, None]})
    assert [row[0] for row in assert_same(run, frame, "a", *PAIRS)] == frame["a"].to_list()


def test_booleans_count_as_numbers_and_text_stays_text(run):
    frame = pl.DataFrame(
        {"a": [True, False, None], "b": [True, True, False], "c": ["01", "", None]}
    )
    assert_same(run, frame, "a", "c", *PAIRS)


@settings(max_examples=15, deadline=None)
@given(st.lists(st.tuples(st.none() | st.floats(), st.none() | st.floats()), min_size=1))
def test_any_doubles_give_the_values_of_transform(run, rows):
    frame = pl.DataFrame(rows, schema={"a": pl.Float64, "b": pl.Float64}, orient="row")
    assert_same(run, frame, "b", *PAIRS)


def test_any_name_is_only_a_name(run):
    names = [
        '"; DROP TABLE t; --',
        "価格",
        "*",
        "^a$",
        "x2",
        "x1",
        "t",
        "a.b",
        "?",
        "it's\n",
        "from",
    ]
    frame = pl.DataFrame({name: [float(i + 1), 2.0] for i, name in enumerate(names)})
    assert_same(run, frame, *names, *((name, "-", names[0]) for name in names[1:]))


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("sales.orders", "sales.orders"),
        ('sales."v1.2"', 'sales."v1.2"'),
        ("my table", '"my table"'),
        ("select", '"select"'),
        ('t"; DROP TABLE t; --', '"t""; DROP TABLE t; --"'),
    ],
)
def test_a_table_may_have_a_schema_or_any_name(run, name, table):
    frame = pl.DataFrame({"a": [1.5]})
    assert run(selection_of(frame, "a").to_sql(name), frame, table)[1] == [(1.5,)]


def test_an_absent_column_is_an_error_and_not_a_string(run):
    query = selection_of(pl.DataFrame({"gone": ["x"]}), "gone").to_sql("t")
    with pytest.raises((duckdb.Error, sqlite3.Error), match="gone"):
        run(query, pl.DataFrame({"a": [1]}))


def test_an_empty_selection_keeps_the_row_count(run):
    frame = pl.DataFrame({"a": [1, 2]})
    assert run(selection_of(frame).to_sql("t"), frame)[1] == [(None,), (None,)]


def test_names_that_differ_only_in_case_are_never_confused_silently():
    frame = pl.DataFrame({"a": [1], "A": [2], "é": [3], "É": [4]})
    with pytest.raises(FeatsiftError, match="both 'a' and 'A'"):
        selection_of(frame, ("a", "/", "A")).to_sql("t")
    with pytest.warns(UserWarning, match="leave 'a' out"):
        selection_of(frame, "A").to_sql("t")


def test_case_beyond_ascii_is_told_apart(run):
    assert_same(run, pl.DataFrame({"é": [3], "É": [4]}), ("é", "/", "É"))


def test_dates_and_decimals_come_through_duckdb():
    frame = pl.DataFrame({"day": [dt.date(2024, 1, 2)], "a": [1.25], "b": [2]})
    frame = frame.cast({"a": pl.Decimal(10, 2), "b": pl.UInt8})
    selection = selection_of(frame, "day", "a", "b", ("a", "/", "b"))
    database = duckdb.connect().register("t", frame.to_arrow())
    assert database.sql(selection.to_sql("t")).fetchall() == selection.transform(frame).rows()


@pytest.mark.parametrize("table", ["", None, "a\0"])
def test_what_cannot_be_a_table_name_is_refused(table):
    with pytest.raises(FeatsiftError, match="name"):
        selection_of(pl.DataFrame({"a": [1]}), "a").to_sql(table)
