"""An expression gives the same values in Polars, DuckDB and SQLite."""

import itertools
import operator
import sqlite3
import sys

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift.features.expression import (
    NUMBER,
    Case,
    Column,
    Literal,
    Operation,
    sum_weighted,
    to_integer,
    to_number,
    to_text,
)
from featsift.features.to_polars import MAX_SEPARATE_TERMS, to_polars
from featsift.features.to_sql import to_sql

LARGEST = sys.float_info.max
INF = float("inf")
DOUBLES = [None, float("nan"), INF, -INF, 0.0, -0.0, LARGEST, -1e308, 5e-324, 1.5, -0.1, 3.0]
OTHERS = [(2**53 + 1, True, "01"), (0, False, ""), (None, None, None), (-7, True, "it's")]
ROWS = [(a, b, *others) for a, b, others in itertools.product(DOUBLES, DOUBLES, OTHERS)]
FRAME = pl.DataFrame(ROWS, schema=["a", "b", "whole", "flag", "word"], orient="row")

A = to_number(Column("a", "float"))
B = to_number(Column("b", "float"))
WHOLE = Column("whole", "integer")
FLAG = Column("flag", "boolean")
EXAMPLES = {
    Operation.TO_NUMBER: to_number(WHOLE),
    Operation.TO_INTEGER: to_integer(WHOLE),
    Operation.TO_TEXT: to_text(Column("word", "text")),
    Operation.ADD: to_number(A + B),
    Operation.SUBTRACT: to_number(A - B),
    Operation.MULTIPLY: to_number(A * B),
    Operation.DIVIDE: to_number(A / B),
    Operation.LESS: A < B,
    Operation.LESS_OR_EQUAL: A <= B,
    Operation.GREATER_OR_EQUAL: A >= B,
    Operation.WEIGHTED_SUM: to_number(sum_weighted([A, B], [0.5, -2], [3, -0.25])),
}


@pytest.fixture(params=["duckdb", "sqlite"], scope="module")
def database(request):
    connection = duckdb.connect() if request.param == "duckdb" else sqlite3.connect(":memory:")
    connection.execute(
        "CREATE TABLE t (a DOUBLE, b DOUBLE, whole BIGINT, flag BOOLEAN, word VARCHAR)"
    )
    if request.param == "duckdb":
        connection.from_arrow(FRAME.to_arrow()).insert_into("t")
    else:
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", ROWS)
    yield connection
    connection.close()


def assert_same(database, expression):
    query = to_sql([("value", expression), ("flag", FLAG)], ["t"])
    in_sql = [row[0] for row in database.execute(query).fetchall()]
    in_polars = FRAME.with_columns(value=to_polars(expression))["value"].to_list()
    assert in_sql == in_polars
    return in_polars


@pytest.mark.parametrize("operation", EXAMPLES, ids=lambda operation: operation.name)
def test_each_operation_gives_the_same_values(database, operation):
    values = assert_same(database, EXAMPLES[operation])
    assert len(set(values)) > 2


def test_a_case_takes_the_first_branch_that_holds_and_is_otherwise_missing(database):
    case = Case(((A < 0, Literal(-1)), (A < 2, Literal(1))))
    value_at = dict(zip(FRAME["a"], assert_same(database, case), strict=True))
    assert [value_at[a] for a in (-0.1, 1.5, 3.0, -INF, None)] == [-1, 1, None, None, None]


@pytest.mark.parametrize(
    "expression", [A - (B - A), A * (B + A), (A + B) / B, A - -1.5, A * (B / A)]
)
def test_nesting_keeps_the_order_of_operations(database, expression):
    assert_same(database, to_number(expression))


@pytest.mark.parametrize("count", [MAX_SEPARATE_TERMS, MAX_SEPARATE_TERMS + 1, 1500])
def test_a_long_weighted_sum_is_right_and_not_too_deep(database, count):
    total = sum_weighted([to_number(FLAG)] * count, [0.5] * count, range(count))
    half = sum(range(count)) / 2
    assert set(assert_same(database, to_number(total))) == {half, -half, 0}


def make_finite(expression):
    return expression if expression.type == NUMBER else to_number(expression)


def nest(values):
    """One more level of every operation on numbers."""
    finite = values.map(make_finite)
    arithmetic = st.sampled_from([operator.add, operator.sub, operator.mul])
    comparison = st.sampled_from([operator.lt, operator.le, operator.ge])
    conditions = st.just(to_number(FLAG) >= 1) | st.builds(
        operator.call, comparison, finite, finite
    )
    # Never a constant, by which Polars divides with another rounding.
    divisors = COLUMNS | st.builds(operator.sub, values, COLUMNS).map(to_number)
    branches = st.lists(st.tuples(conditions, values), min_size=1, max_size=2)
    return st.one_of(
        st.builds(operator.call, arithmetic, values, values),
        st.builds(operator.truediv, values, divisors),
        st.builds(lambda x, y: sum_weighted([x, y], [0.5, -3], [2, -0.25]), finite, finite),
        branches.map(tuple).map(Case),
    )


COLUMNS = st.sampled_from([A, B, to_number(WHOLE), to_number(FLAG)])
LITERALS = st.sampled_from([0, 1, -1.5, 3, 2.0**64]).map(Literal)


@settings(max_examples=150)
@given(nest(st.recursive(COLUMNS | LITERALS, nest, max_leaves=4)))
def test_any_nested_expression_gives_the_same_values(database, expression):
    assert_same(database, to_number(expression))
