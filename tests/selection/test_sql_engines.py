"""What one engine stores or spells in its own way."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
import sqlglot
from polars.testing import assert_frame_equal
from selections import selection_of
from test_sql import lookup_of

import featsift
from featsift import FeatsiftError
from featsift.features.formulas import parse_formula
from featsift.features.sql.lookups import MAX_CASES

QUICK = {"operators": "", "cv": 2, "n_jobs": 1}
FORMULAS = {"hour": "hour(t)", "wait": "t - sent"}


@pytest.fixture(scope="module", params=["Europe/Berlin", "America/New_York"])
def zoned(request):
    """A selection that was fitted in a zone, and that zone."""
    rng = np.random.default_rng(0)
    instants = pl.Series(rng.integers(1.70e9, 1.73e9, 60) * 10**6).cast(pl.Datetime("us", "UTC"))
    t = instants.dt.convert_time_zone(request.param)
    table = pl.DataFrame({"t": t, "sent": instants.reverse(), "y": rng.normal(size=60)})
    kept = {"formulas": FORMULAS, "keep": list(FORMULAS), "max_features": 2}
    return featsift.select(table, "y", **kept, **QUICK), request.param


def test_a_time_without_a_zone_is_in_the_fitted_one(database, zoned):
    """On a summer's day, and on those when either zone changes its clocks."""
    selection, zone = zoned
    days = [dt.datetime(2024, *day) for day in [(7, 1), (3, 10), (3, 31), (10, 27), (11, 3)]]
    times = [day + dt.timedelta(minutes=30 * step) for day in days for step in range(18)]
    rows = pl.DataFrame({"t": [*times, None]}).with_columns(sent=dt.datetime(2024, 1, 1))
    if database.dialect == "mysql":
        with pytest.warns(UserWarning, match=f"fitted in {zone}, and mysql has no type"):
            selection.to_sql("t", "mysql")
        return
    with pytest.warns(UserWarning, match="times without a zone"):
        expected = selection.transform(rows)
    database.load(rows)
    assert database.run(selection.to_sql("t", database.dialect))[1] == expected.rows()
    assert expected["hour"][17] == 8


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql"])
def test_the_choice_of_a_zone_is_parsed_back_in_the_dialects_that_are_not_run(zoned, dialect):
    query = zoned[0].to_sql("t", dialect)
    assert sqlglot.parse_one(query, dialect).named_selects == zoned[0].features


def test_float32_categories_have_the_same_levels_everywhere(database):
    level = np.arange(90) % 9
    table = pl.DataFrame({"tariff": (level / 10).astype(np.float32), "y": np.sin(level * 5)})
    selection = featsift.select(table, "y", model="linear", categorical=["tariff"], **QUICK)
    expected = selection.transform(table)
    assert expected.n_unique() == 9
    assert_frame_equal(table.select(selection.expressions()), expected)
    database.load(table)
    assert database.run(selection.to_sql("t", database.dialect))[1] == expected.rows()


@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("mysql", marks=pytest.mark.mysql)], indirect=True
)
def test_the_words_true_and_false_are_not_both_0(database):
    formula = parse_formula("f", "CASE WHEN v THEN 1 WHEN NOT v THEN 2 END", {"v": "boolean"})
    selection = selection_of(pl.DataFrame({"v": [True]}), formula)
    database.load(pl.DataFrame({"v": ["TRUE", "false", " True", "1", "0", None]}))
    rows = database.run(selection.to_sql("t", database.dialect))[1]
    assert [value for (value,) in rows] == [1, 2, 1, 1, 2, None]


def test_spark_gets_no_name_that_it_would_take_for_a_variable():
    frame = pl.DataFrame({"word": ["a"], "${a}": [1]})
    with pytest.warns(UserWarning, match="spark cannot name"):
        assert "${" not in selection_of(frame, lookup_of(["${a}"], "is ${a}")).to_sql("t", "spark")
    with pytest.raises(FeatsiftError, match="cannot name"):
        selection_of(frame, "${a}").to_sql("t", "spark")


def test_databricks_gets_names_that_a_delta_table_takes():
    names = ["count(a)", "count(a, b)", "a=b;\t{c}\n", "a/b"]
    frame = pl.DataFrame({"word": ["a"]})
    selection = selection_of(frame, *(lookup_of(["a"], name) for name in names))
    with pytest.warns(UserWarning, match="databricks cannot name"):
        query = selection.to_sql("t", "databricks")
    found = sqlglot.parse_one(query, "databricks").named_selects
    assert found == ["count_a_", "count_a__b_", "a_b___c__", "a/b"]
    assert sqlglot.parse_one(selection.to_sql("t", "spark"), "spark").named_selects == names


def test_a_query_too_long_for_bigquery_is_refused():
    lookup = lookup_of([f"level {number:>1000}" for number in range(1100)])
    selection = selection_of(pl.DataFrame({"word": ["a"]}), lookup)
    with pytest.raises(FeatsiftError, match="bigquery takes 1,048,576"):
        selection.to_sql("t", "bigquery")


def test_snowflake_is_told_that_each_listed_number_is_a_float():
    lookup = lookup_of([f"level {number}" for number in range(MAX_CASES + 1)])
    lookup.parameters["values"][:2] = [1e30, 1e-30]
    query = selection_of(pl.DataFrame({"word": ["a"]}), lookup).to_sql("t", "snowflake")
    assert len(re.findall(r"\('level \d+', \S+::FLOAT\)", query)) == MAX_CASES + 1


def test_sql_server_matches_a_float_by_its_value_and_not_by_its_six_digits():
    selection = selection_of(pl.DataFrame({"word": ["a"]}), lookup_of(["1234567", "0.1234567"]))
    query = selection.to_sql("t", "tsql")
    assert "WHEN 0.1234567e0 THEN N'0.1234567'" in query
    assert "CAST(CAST(t.[word_number] AS BIGINT) AS NVARCHAR(4000))" in query
