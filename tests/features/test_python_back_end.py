"""An expression gives the same values in Polars and in exported Python."""

import itertools

import polars as pl
import pytest
from exported import assert_same_in_python
from hypothesis import given, settings
from hypothesis import strategies as st
from test_back_ends import EXAMPLES, FRAME, LEAVES, TRANSCENDENTAL, A, B, call, finish, nest
from test_formulas import ROW, TYPES, VALUES, ZONES
from test_sql_kinds import AWKWARD, MOMENTS, build, calendar, count, zoned
from test_words import FEATURES

from featsift.features import words
from featsift.features.expression import Literal, Operation, sum_weighted, to_finite, to_number
from featsift.features.feature import Feature
from featsift.features.formulas import parse_formula
from featsift.features.kinds.formula import MAX_DEPTH
from featsift.features.kinds.shapes import MAX_CELLS
from featsift.features.kinds.times import CLOCK_PARTS, DATE_PARTS


@pytest.mark.parametrize("name", Operation.__members__)
def test_each_operation_gives_the_same_values(name):
    rel = 1e-15 if name in (*TRANSCENDENTAL, "POWER") else 0
    assert len(set(assert_same_in_python(FRAME, finish(EXAMPLES[name]), rel=rel))) > 1


@pytest.mark.parametrize("name", ["ADD", "SUBTRACT", "MULTIPLY", "DIVIDE", "REMAINDER", "POWER"])
def test_a_constant_on_either_side_gives_the_same_values(name):
    constants = [Literal(each) for each in (None, 0, 1, -0.25, 49, 1e300)]
    pairs = [*itertools.product([A, *constants], constants), *((each, A) for each in constants)]
    expressions = [to_number(call(name, *pair)) for pair in pairs]
    assert_same_in_python(FRAME, *expressions, rel=1e-15 if name == "POWER" else 0)


@settings(max_examples=150)
@given(nest(st.recursive(LEAVES, nest, max_leaves=5)))
def test_any_nested_expression_gives_the_same_values(expression):
    assert_same_in_python(FRAME, to_finite(expression), to_number(call("NOT", A < B)))


def test_the_largest_features_are_not_too_deep_for_python():
    tree = {"input": 0}
    for name in itertools.islice(itertools.cycle(["remainder", "greater", "add"]), MAX_DEPTH - 1):
        tree = {"call": name, "arguments": [tree, {"input": 1}]}
    formula = Feature("f", "formula", ("a", "b"), {"tree": tree})
    knots = [at / 100 for at in range(MAX_CELLS - 1)]
    axis = {"name": "a", "inputs": [0], "kind": "column", "parameters": {}, "knots": knots}
    curve = build("shape", {"a": "float"}, axes=[axis], values=[at % 7 for at in range(MAX_CELLS)])
    assert_same_in_python(FRAME, formula.build({"a": "float", "b": "float"}), curve)
    total = sum_weighted([call("SIGN", A)] * 1500, [0.5] * 1500, range(1500))
    assert len(set(assert_same_in_python(FRAME[::18], to_number(total)))) == 4


def test_every_formula_of_the_reference_is_the_same():
    features = [parse_formula("f", formula, TYPES, ZONES) for formula in VALUES]
    assert_same_in_python(ROW, *(each.build(TYPES) for each in features), rel=1e-15)


@settings(max_examples=20)
@given(st.lists(st.datetimes(), min_size=5, max_size=30))
def test_the_parts_and_spans_of_naive_times_are_the_same(times):
    t = pl.Series([*MOMENTS, *times])
    frame = pl.DataFrame({"t": t, "u": t.reverse(), "day": t.dt.date(), "clock": t.dt.time()})
    assert_same_in_python(
        frame,
        *calendar("datetime"),
        *calendar("date", None, DATE_PARTS, "day"),
        *calendar("time", None, CLOCK_PARTS, "clock"),
        build("span", {"day": "date", "u": "datetime"}, unit="days", zones=[None, None]),
        build("elapsed", {"clock": "time"}, unit="hours", zone=None),
    )


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "Etc/GMT+5"])
def test_the_parts_and_spans_in_a_zone_are_the_same(zone):
    frame = pl.DataFrame({"t": zoned(MOMENTS, zone), "u": zoned(MOMENTS[::-1], zone)})
    span = build("span", {"t": "datetime", "u": "datetime"}, unit="hours", zones=[zone, zone])
    assert_same_in_python(frame, *calendar("datetime", zone), span)


def test_any_combination_of_keys_is_found():
    values = [[*AWKWARD, None], [2**62 + 1, 2**62, -1, None], [True, False, None]]
    rows = list(itertools.product(*values))
    types = {"word": "text", "whole": "integer", "flag": "boolean"}
    lookup = count(types, *map(list, zip(*rows[::2], strict=True)))
    found = assert_same_in_python(pl.DataFrame(rows, list(types), orient="row"), lookup)
    assert found[:4] == [1, 0, 2, 0]


@settings(max_examples=30)
@given(st.lists(st.none() | st.text() | st.text("Red wine,1.5 CAFÉ\n"), min_size=1, max_size=20))
def test_any_text_gives_the_same_values(texts):
    texts += ["".join(words.get_table()), "x " * words.MAX_CHARACTERS + "red 1", "1,234.5 " * 2]
    expressions = [each.build({"note": "text"}) for each in FEATURES]
    assert_same_in_python(pl.DataFrame({"note": texts}), *expressions)
