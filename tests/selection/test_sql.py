import datetime as dt
import re
import warnings
from pathlib import Path

import duckdb
import polars as pl
import pytest
import sqlglot
from databases import connect
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from selections import selection_of
from sqlglot import exp
from test_saving import ROWS_2

import featsift
from featsift import FeatsiftError
from featsift.features.feature import Feature
from featsift.features.formulas import parse_formula

INF, NAN = float("inf"), float("nan")
PAIRS = [("a", symbol, "b") for symbol in "/-*+"]
VERSION_2 = Path(__file__).parents[1] / "fixtures" / "selection-v2.json"
UNRUN = ["bigquery", "snowflake", "tsql"]


def assert_same(database, frame, *wanted):
    selection = selection_of(frame, *wanted)
    database.load(frame)
    names, rows = database.run(selection.to_sql("t", database.dialect))
    assert names == selection.features
    assert rows == selection.transform(frame).rows()
    return rows


def test_whole_numbers_divide_exactly_and_a_zero_denominator_gives_missing(database):
    frame = pl.DataFrame({"a": [1, 2, 3], "b": [2, 0, -1]})
    assert assert_same(database, frame, ("a", "/", "b")) == [(0.5,), (None,), (-3.0,)]


def test_nan_infinity_and_overflow_are_missing(database):
    values = [None, NAN, INF, -INF, 0.0, -0.0, 1.7976931348623157e308, -1e308, 5e-324, 1.5]
    frame = pl.DataFrame({"a": values}).join(pl.DataFrame({"b": values}), how="cross")
    rows = assert_same(database, frame, "a", *PAIRS)
    assert set(rows[:40]) == {(None,) * 5}


def test_large_whole_numbers_neither_overflow_nor_round(database):
    frame = pl.DataFrame({"a": [2**63 - 1, -(2**63), 2**53 + 1], "b": [2**62, -1, None]})
    assert [row[0] for row in assert_same(database, frame, "a", *PAIRS)] == frame["a"].to_list()


def test_booleans_count_as_numbers_and_text_stays_text(database):
    frame = pl.DataFrame(
        {"a": [True, False, None], "b": [True, True, False], "c": ["01", "", None]}
    )
    assert_same(database, frame, "a", "c", *PAIRS)


@settings(max_examples=15, deadline=None)
@given(st.lists(st.tuples(st.none() | st.floats(), st.none() | st.floats()), min_size=1))
def test_any_doubles_give_the_values_of_transform(database, rows):
    frame = pl.DataFrame(rows, schema={"a": pl.Float64, "b": pl.Float64}, orient="row")
    assert_same(database, frame, "b", *PAIRS)


def test_any_name_is_only_a_name(database):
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
        "it's\na",
        "from",
        "{0}",
        "back\\",
        "100%s",
        "row_order",
    ]
    frame = pl.DataFrame({name: [i + 1, 2] for i, name in enumerate(names)})
    table = {"levels": [list(range(30))], "values": list(range(30)), "default": 0}
    counts = [Feature(f"count of {name}", "count", (name,), table) for name in names]
    pairs = [(name, "-", names[0]) for name in names[1:]]
    assert_same(database, frame, *names, *pairs, *counts)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("sales.orders", ["sales", "orders"]),
        ('sales."v1.2"', ["sales", "v1.2"]),
        *((name, name) for name in ("my table", "select", "inputs", 't"`; DROP TABLE t; --')),
    ],
)
def test_a_table_may_have_a_schema_or_any_name(database, name, table):
    if database.dialect == "spark" and "v1.2" in name:
        pytest.skip("Spark's catalog takes no such name")
    frame = pl.DataFrame({"a": [1.5]})
    database.load(frame, table)
    assert database.run(selection_of(frame, "a").to_sql(name, database.dialect))[1] == [(1.5,)]


def test_an_absent_column_is_an_error_and_not_a_string(database):
    query = selection_of(pl.DataFrame({"gone": ["x"]}), "gone").to_sql("t", database.dialect)
    database.load(pl.DataFrame({"a": [1]}))
    with pytest.raises(database.error, match="gone"):
        database.run(query)


def test_an_empty_selection_keeps_the_row_count(database):
    frame = pl.DataFrame({"a": [1, 2]})
    database.load(frame)
    assert database.run(selection_of(frame).to_sql("t", database.dialect))[1] == [(None,)] * 2


def test_duckdb_is_the_default_dialect_and_none_is_no_dialect():
    selection = featsift.load(VERSION_2)
    assert selection.to_sql("t") == selection.to_sql("t", "duckdb")
    with pytest.raises(FeatsiftError, match="no SQL dialect None"):
        selection.to_sql("t", None)


KEYED = pl.DataFrame(
    {"id": [2**53 + 1, 5], "row_order": ["07", None], "word": ["w1", "w2"], "a": [INF, 2.0]}
).with_columns(b=4)


@pytest.mark.parametrize("shape", ["empty", "arithmetic", "joined"])
def test_passthrough_columns_follow_the_features_as_they_are_stored(database, shape):
    joined = lookup_of([f"w{number}" for number in range(30)])
    wanted = {"empty": [], "arithmetic": [("a", "/", "b")], "joined": [joined, ("a", "/", "b")]}
    selection = selection_of(KEYED.drop("id"), *wanted[shape])
    keys = ["id", "row_order", "word", "a"]
    rows = KEYED.cast({"b": pl.Int64})
    if database.dialect == "mysql":  # which has no infinity
        rows = rows.with_columns(pl.col("a").replace(INF, 1e308))
    database.load(rows)
    names, found = database.run(selection.to_sql("t", database.dialect, passthrough=keys))
    assert names == [*selection.features, *keys]
    assert found == rows.select(*selection.expressions(), *keys).rows()


@pytest.mark.parametrize("dialect", ["duckdb", *UNRUN])
def test_a_passthrough_column_comes_once_in_every_dialect(dialect):
    selection = selection_of(KEYED, "a")
    query = selection.to_sql("t", dialect, passthrough=["id", "a", "ID"])
    assert query == selection.to_sql("t", dialect, passthrough="id")
    assert sqlglot.parse_one(query, dialect).named_selects == ["a", "id"]


@pytest.mark.parametrize(
    ("passthrough", "error"), [("a/b", "both a column and a computed"), ([3], "list of names")]
)
def test_what_cannot_be_passed_through_is_refused(passthrough, error):
    with pytest.raises(FeatsiftError, match=error):
        selection_of(KEYED, ("a", "/", "b")).to_sql("t", passthrough=passthrough)


def test_names_that_differ_only_in_case_are_never_confused_silently():
    frame = pl.DataFrame({"a": [1], "A": [2], "é": [3], "É": [4]})
    with pytest.raises(FeatsiftError, match="both 'a' and 'A'"):
        selection_of(frame, ("a", "/", "A")).to_sql("t")
    with pytest.warns(UserWarning, match="leave 'a' out"):
        selection_of(frame, "A").to_sql("t")


def test_case_beyond_ascii_is_told_apart_or_refused(database):
    frame = pl.DataFrame({"é": [3], "É": [4]})
    if database.dialect in ("mysql", "spark"):
        with pytest.raises(FeatsiftError, match="both 'é' and 'É'"):
            selection_of(frame, ("é", "/", "É")).to_sql("t", database.dialect)
    else:
        assert_same(database, frame, ("é", "/", "É"))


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


@pytest.mark.parametrize("alias", ["PostgreSQL", "pg"])
def test_a_dialect_has_aliases(alias):
    selection = featsift.load(VERSION_2)
    assert selection.to_sql("t", alias) == selection.to_sql("t", "postgres")
    assert selection.to_sql("t", "SQL Server") == selection.to_sql("t", "tsql")


def test_an_unknown_dialect_gets_the_nearest():
    with pytest.raises(FeatsiftError, match="Did you mean 'snowflake'"):
        featsift.load(VERSION_2).to_sql("t", "snowflak")


def test_every_kind_gives_the_values_of_transform(database):
    selection = featsift.load(VERSION_2)
    database.load(ROWS_2)
    rows = database.run(selection.to_sql("t", database.dialect))[1]
    assert rows == selection.transform(ROWS_2).rows()


def test_the_query_can_be_a_view(database):
    selection = featsift.load(VERSION_2)
    database.load(ROWS_2)
    kind = "TEMPORARY VIEW" if database.dialect == "spark" else "VIEW"  # as its table is
    database.execute(f"CREATE {kind} features AS {selection.to_sql('t', database.dialect)}")
    rows = database.run("SELECT * FROM features")[1]
    database.execute("DROP VIEW features")
    assert rows == selection.transform(ROWS_2).rows()


def test_a_name_that_a_dialect_forbids_is_changed_with_a_warning():
    frame = pl.DataFrame({"a": [1], "b": [1], "é" * 40: [1]})
    with pytest.warns(UserWarning, match="has 'a_over_b' instead"):
        assert "AS `a_over_b`" in selection_of(frame, ("a", "/", "b")).to_sql("t", "bigquery")
    long = selection_of(frame, ("é" * 40, "/", "a"), ("é" * 40, "/", "b"))
    with pytest.warns(UserWarning, match="postgres cannot name"):
        names = sqlglot.parse_one(long.to_sql("t", "postgres"), "postgres").named_selects
    assert names == ["é" * 28, "é" * 28 + "_2"]


@pytest.mark.parametrize(
    ("cell", "warning"),
    [
        ("{}/03/2024", "as %d/%m/%Y"),
        ("{},5", "decimal commas"),
        ("{}%", "symbols"),
        ("${}", "symbols"),
        ("{},250.5", "thousands separators"),
        ("1:{} PM", "another form than 13:05:00"),
        (" town {}", "spaces around"),
        ("2024-03-{}", None),
        ("{}.5", None),
        ("13:{}", None),
        ("town {}", None),
    ],
)
def test_a_local_notation_that_the_query_does_not_parse_is_warned_of(cell, warning, tmp_path):
    lines = [f"{cell.format(10 + row % 20)};{row % 20}" for row in range(40)]
    (path := tmp_path / "table.csv").write_text("\n".join(["x;y", *lines]))
    selection = featsift.select(path, "y", keep="x", operators="", cv=2, n_jobs=1)
    selection.save(tmp_path / "selection.json")
    with warnings.catch_warnings(record=True, action="always") as caught:
        featsift.load(tmp_path / "selection.json").to_sql("t")
    assert [warning in str(each.message) for each in caught] == [True] * bool(warning)


def lookup_of(levels, name="n"):
    table = {"levels": [levels], "values": list(range(1, len(levels) + 1)), "default": 0}
    return Feature(name, "count", ("word",), table)


AWKWARD = ["it's", "back\\", "\\'; --", "a\nb", '"', "価 "]
# What sqlglot leaves in SQL Server's form, or takes for a narrower type.
UNTRANSLATED = {
    r"\+ N'\|'": "|| '|'",
    r"\bN'": "'",
    r"AS REAL": "AS DOUBLE",
}
FORMULA = (
    "ln(a) + log10(a) + exp(b) + sqrt(a) + round(a / 3) + a % 2 + a ^ b + ceil(a / 4) + sign(b)"
    " + sin(a) * cos(a) + least(a, b) + greatest(a, b) + coalesce(nullif(a, 1), -abs(b))"
    " + (word IN ('it''s') OR NOT flag AND b IS NULL)"
)


@pytest.mark.filterwarnings("ignore:bigquery cannot name")
@pytest.mark.parametrize("dialect", UNRUN)
def test_every_kind_is_parsed_back_in_the_dialects_that_are_not_run(dialect):
    selection = featsift.load(VERSION_2)
    parsed = sqlglot.parse_one(selection.to_sql("sales.orders", dialect), dialect)
    assert len(parsed.selects) == len(selection.features)


@pytest.mark.parametrize("dialect", UNRUN)
def test_arithmetic_and_lookups_keep_their_values_when_translated_back_to_duckdb(dialect):
    words = [*AWKWARD, "IT'S", "価", None]
    frame = pl.DataFrame({"word": words}).with_columns(
        a=pl.int_range(pl.len()), b=pl.int_range(pl.len()) / 2 - 1, flag=True
    )
    types = {"word": "text", "a": "integer", "b": "float", "flag": "boolean"}
    many = lookup_of([*AWKWARD, None, *(f"level {n}" for n in range(30))], "many")
    selection = selection_of(frame, lookup_of(AWKWARD), many, parse_formula("f", FORMULA, types))
    parsed = sqlglot.parse_one(selection.to_sql("t", dialect), dialect)
    for node in list(parsed.find_all(exp.Collate)):  # DuckDB has other collations
        node.replace(node.this)
    translated = parsed.sql("duckdb")
    for pattern, replacement in UNTRANSLATED.items():
        translated = re.sub(pattern, replacement, translated)
    database = connect("duckdb")
    database.load(frame)
    for name, symbol in {"add": "+", "subtract": "-", "multiply": "*"}.items():
        database.execute(f"CREATE MACRO safe_{name}(a, b) AS a {symbol} b")
    rows = database.run(translated)[1]
    database.close()
    found = pl.DataFrame(rows, selection.features, orient="row").cast(pl.Float64).sort(pl.all())
    assert_frame_equal(found, selection.transform(frame).sort(pl.all()), rel_tol=1e-12)
