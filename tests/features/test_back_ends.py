"""An expression gives the same values in Polars and in each database."""

import datetime as dt
import itertools
import math
import operator
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift import FeatsiftError
from featsift.features.expression import (
    Call,
    Case,
    Column,
    Literal,
    Operation,
    Part,
    sum_weighted,
    to_finite,
    to_integer,
    to_number,
    to_text,
)
from featsift.features.feature import Feature
from featsift.features.kinds.formula import MAX_DEPTH
from featsift.features.to_polars import MAX_SEPARATE_TERMS
from featsift.features.to_sql import to_sql

LARGEST = sys.float_info.max
INF = float("inf")
DOUBLES = [
    *(None, float("nan"), INF, -INF, 0.0, -0.0, LARGEST, -1e308, 5e-324, 1e-200),
    *(1.0, -1.0, 2.5, -0.1, 3.0, 1000.0, -745.0, 0.49999999999999994),
]
OTHERS = [
    (2**53 + 1, True, "01", dt.datetime(2024, 2, 29, 23, 59, 59, 999900)),
    (0, False, "", dt.datetime(1969, 12, 31)),
    (None, None, None, None),
    (-7, True, "it's", dt.datetime(2000, 1, 1, 12)),
    (49, False, "It's", dt.datetime(2100, 7, 4)),
]
ROWS = [
    (*pair, *others)
    for pair, others in zip(itertools.product(DOUBLES, DOUBLES), itertools.cycle(OTHERS))
]
FRAME = pl.DataFrame(ROWS, schema=["a", "b", "whole", "flag", "word", "t"], orient="row")

A = to_number(Column("a", "float"))
B = to_number(Column("b", "float"))
WHOLE = Column("whole", "integer")
FLAG = to_number(Column("flag", "boolean"))
WORD = to_text(Column("word", "text"))
T = Column("t", "datetime")


def call(name, *arguments, constants=()):
    return Call(Operation[name], arguments, constants)


UNARY = ["NEGATE", "SQRT", "ABS", "SIGN", "FLOOR", "CEIL", "ROUND"]
BINARY = ["LEAST", "GREATEST", "COALESCE", "NULLIF", "REMAINDER", "DIVIDE"]
COMPARISONS = ["LESS", "LESS_OR_EQUAL", "GREATER", "GREATER_OR_EQUAL", "EQUAL"]
# Maths libraries may round these differently.
TRANSCENDENTAL = ["LN", "LOG10", "EXP", "SIN", "COS"]
EXAMPLES = {
    "TO_NUMBER": to_number(WHOLE),
    "TO_INTEGER": to_integer(WHOLE),
    "TO_TEXT": WORD,
    **{name: call(name, A) for name in (*UNARY, *TRANSCENDENTAL)},
    **{name: call(name, A, B) for name in (*BINARY, *COMPARISONS)},
    **{name: call(name, A, B) for name in ("ADD", "SUBTRACT", "MULTIPLY", "POWER")},
    "WHOLE_POWER": call("WHOLE_POWER", A, constants=(3,)),
    "WEIGHTED_SUM": sum_weighted([A, B], [0.5, -2], [3, -0.25]),
    "SAME_TEXT": call("SAME_TEXT", WORD, Literal("it's")),
    "IS_IN": call("IS_IN", A, constants=((0, 2.5),)),
    "IS_IN_TEXT": call("IS_IN_TEXT", WORD, constants=(("", "it's", "01 "),)),
    "IS_MISSING": call("IS_MISSING", A),
    "AND": call("AND", A < 1, call("OR", B < 1, FLAG < 1)),
    "OR": call("OR", A < 1, B < 1),
    "NOT": call("NOT", A < B),
    "WORDS": call("WORDS", WORD),
    "TERM_WEIGHTS": call("TERM_WEIGHTS", call("WORDS", WORD), constants=((" it ", "s "), (1, 0.5))),
    "LENGTH": call("LENGTH", call("WORDS", WORD)),
    "FIRST_NUMBER": call("FIRST_NUMBER", WORD),
    "CALENDAR_PART": call("CALENDAR_PART", T, constants=(None, Part.WEEKDAY)),
    "MILLISECONDS": call("MILLISECONDS", T, constants=(None,)),
}


def finish(expression):
    """As a feature would have it."""
    return expression if expression.type in ("text", "words", "integer") else to_finite(expression)


@pytest.mark.parametrize("name", Operation.__members__)
def test_each_operation_gives_the_same_values(database, name):
    rel = 1e-15 if name in (*TRANSCENDENTAL, "POWER") else 0
    assert len(set(database.assert_same(FRAME, finish(EXAMPLES[name]), rel=rel))) > 1


@pytest.mark.parametrize("name", ["ADD", "MULTIPLY", "DIVIDE", "REMAINDER", "POWER"])
def test_a_constant_on_either_side_gives_the_same_values(database, name):
    constants = [Literal(each) for each in (None, 0, 1, -0.25, 3, 49, 1e300, 1e-300)]
    pairs = [*((A, each) for each in constants), *((each, A) for each in constants)]
    pairs += itertools.product(constants[:2] + constants[-3:], repeat=2)
    expressions = [to_number(call(name, *pair)) for pair in pairs]
    database.assert_same(FRAME, *expressions, rel=1e-15 if name == "POWER" else 0)


def test_results_at_the_ends_of_the_range_of_doubles_are_the_same(database):
    middles = [2.0**512, 2.0**-537.5, LARGEST / 2, 2.0**970, 0.5, 2.0]
    near = [math.nextafter(x, towards) for x in middles for towards in (0, x, INF)]
    values = pl.DataFrame({"a": [*near, LARGEST]})
    frame = values.join(values.rename({"a": "b"}), how="cross")
    database.assert_same(frame, *map(to_number, [A * A, A + B, A / B, A * 2, A / 0.5, A * 0.5]))
    database.assert_same(frame.filter(pl.max_horizontal("a", "b") > 0.1), to_number(A * B))


def test_a_constant_outside_a_domain_is_missing(database):
    outside = [("LN", 0), ("LOG10", -1), ("SQRT", -1), ("EXP", 1000)]
    expressions = [call(name, Literal(number)) for name, number in outside]
    assert set(database.assert_same(FRAME, *expressions, A)) == {None}


def test_the_logarithm_of_a_power_of_ten_is_whole(database):
    frame = pl.DataFrame({"a": [float(f"1e{power}") for power in range(-8, 20)]})
    assert database.assert_same(frame, call("LOG10", A)) == list(range(-8, 20))


def test_a_case_takes_the_first_branch_that_holds_and_is_otherwise_missing(database):
    case = Case(((A < 0, Literal(-1)), (A < 2, Literal(1))))
    value_at = dict(zip(FRAME["a"], database.assert_same(FRAME, case), strict=True))
    assert [value_at[a] for a in (-0.1, 1.0, 3.0, -INF, None)] == [-1, 1, None, None, None]


def test_nesting_keeps_the_order_of_operations(database):
    nested = [A - (B - A), A * (B + A), (A + B) / B, A - -1.5, A * (B / A), A / call("ROUND", B)]
    database.assert_same(FRAME, *map(to_number, nested))


@pytest.mark.parametrize("count", [MAX_SEPARATE_TERMS, MAX_SEPARATE_TERMS + 1, 1500])
def test_a_long_weighted_sum_is_right_and_not_too_deep(database, count):
    total = sum_weighted([FLAG] * count, [0.5] * count, range(count))
    half = sum(range(count)) / 2
    assert set(database.assert_same(FRAME.head(5), to_number(total))) == {half, -half, 0}


@pytest.mark.parametrize("names", [("sqrt", "multiply"), ("remainder", "greater", "add")])
def test_the_deepest_formula_stays_short_and_runs(database, names):
    tree = {"input": 0}
    for name in itertools.islice(itertools.cycle(names), MAX_DEPTH - 1):
        tree = {"call": name, "arguments": [tree] if name == "sqrt" else [tree, {"input": 1}]}
    formula = Feature("f", "formula", ("a", "b"), {"tree": tree})
    expression = formula.build({"a": "float", "b": "float"})
    if database.dialect == "mysql" and "remainder" in names:
        with pytest.raises(FeatsiftError, match="too deep for mysql"):
            to_sql([("f", expression)], ["t"], "mysql")
        return
    assert len(to_sql([("f", expression)], ["t"], database.dialect)) < 1000 * MAX_DEPTH
    with database.setting("spark", "spark.sql.analyzer.maxIterations", 1000):
        assert len(set(database.assert_same(FRAME, expression))) > 2


@pytest.mark.parametrize(
    "database", [pytest.param("mysql", marks=pytest.mark.mysql)], indirect=True
)
def test_the_deepest_formula_that_is_written_for_mysql_runs(database):
    deeper = A
    with pytest.raises(FeatsiftError, match="too deep for mysql"):
        while True:
            deepest, deeper = deeper, to_finite(call("REMAINDER", deeper, B))
            to_sql([("f", deeper)], ["t"], "mysql")
    assert len(set(database.assert_same(FRAME, deepest))) > 2


def nest(values):
    """One more level of every operation on numbers that has an exact result."""
    finite = values.map(to_finite)
    arithmetic = st.sampled_from([operator.add, operator.sub, operator.mul])
    conditions = st.builds(call, st.sampled_from(COMPARISONS), finite, finite)
    conditions |= st.builds(call, st.sampled_from(["AND", "OR"]), conditions, conditions)
    branches = st.lists(st.tuples(conditions, values), min_size=1, max_size=2)
    return st.one_of(
        st.builds(operator.call, arithmetic, values, values),
        st.builds(call, st.sampled_from(UNARY), finite),
        st.builds(call, st.sampled_from(BINARY), finite, finite),
        st.builds(Case, branches.map(tuple), values),
        conditions.map(to_number),
    )


LEAVES = st.sampled_from([A, B, to_number(WHOLE), FLAG, *map(Literal, [0, 1, -1.5, 3, 2.0**64])])


@settings(max_examples=60)
@given(nest(st.recursive(LEAVES, nest, max_leaves=4)))
def test_any_nested_expression_gives_the_same_values(database, expression):
    database.assert_same(FRAME, to_finite(expression), A)
