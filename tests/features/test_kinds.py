"""Each kind's values in Polars, against values worked out by hand, and its checks."""

import datetime as dt
import math

import polars as pl
import pytest

from featsift.features.expression import ExpressionError
from featsift.features.feature import Feature
from featsift.features.kinds import ALL_KINDS
from featsift.features.kinds.formula import MAX_DEPTH, MAX_NODES
from featsift.features.types import type_of

NAN = float("nan")
BERLIN = "Europe/Berlin"
A = {"input": 0}
B = {"input": 1}


def call(name, *arguments):
    nodes = [each if isinstance(each, dict) else {"number": each} for each in arguments]
    return {"call": name, "arguments": nodes}


def compute(kind, columns, types=None, **parameters):
    """The values, which must be the same for each row alone and in the streaming engine."""
    frame = pl.DataFrame(columns)
    ALL_KINDS[kind].check(frame.width, parameters)
    types = {name: type_of(dtype) for name, dtype in frame.schema.items()} | (types or {})
    expression = Feature("f", kind, tuple(frame.columns), parameters).expression(types)
    values = frame.lazy().select(expression).collect(engine="streaming")["f"]
    assert values.dtype == pl.Float64
    alone = [
        row.lazy().select(expression).collect(engine="in-memory") for row in frame.iter_slices(1)
    ]
    assert pl.concat(alone)["f"].to_list() == values.to_list()
    return values.to_list()


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("year", [2024, 2024]),
        ("quarter", [1, 1]),
        ("month", [1, 3]),
        ("day", [1, 31]),
        ("day_of_year", [1, 91]),
        ("weekday", [1, 7]),
        ("weekend", [0, 1]),
        ("days_to_month_end", [30, 0]),
        ("hour", [0, 3]),
        ("minute", [30, 0]),
        ("time_of_day", [0.5, 3.01]),
    ],
)
def test_a_calendar_part_is_read_on_the_wall_clock_of_its_zone(part, expected, unit):
    utc = [dt.datetime(2023, 12, 31, 23, 30), dt.datetime(2024, 3, 31, 1, 0, 36, 999000), None]
    t = pl.Series(utc, dtype=pl.Datetime(unit, "UTC")).dt.convert_time_zone("Asia/Tokyo")
    assert compute("calendar", {"t": t}, part=part, zone=BERLIN) == [*expected, None]


@pytest.mark.parametrize(
    ("value", "part", "zone", "words"),
    [
        (dt.date(2024, 1, 1), "hour", None, "have no hour"),
        (dt.time(1), "weekend", None, "have no weekend"),
        (dt.date(2024, 1, 1), "day", BERLIN, "has no time zone"),
        (1.5, "day", None, "needs dates or times in 't'"),
    ],
)
def test_a_part_that_the_type_lacks_is_refused(value, part, zone, words):
    with pytest.raises(ExpressionError, match=words):
        compute("calendar", {"t": [value]}, part=part, zone=zone)


def test_a_span_is_elapsed_time_between_instants_and_wall_clock_time_otherwise():
    start = pl.Series([dt.datetime(2024, 3, 31), None])
    end = pl.Series([dt.datetime(2024, 3, 31, 12, 30)] * 2).dt.replace_time_zone(BERLIN)
    zoned = {"start": start.dt.replace_time_zone(BERLIN), "end": end}
    assert compute("span", zoned, unit="hours", zones=[BERLIN, BERLIN]) == [11.5, None]
    mixed = {"start": start.dt.date(), "end": end}
    assert compute("span", mixed, unit="hours", zones=[None, BERLIN]) == [12.5, None]


def test_a_span_cuts_each_end_down_to_the_millisecond():
    ends = {"start": [dt.datetime(1969, 12, 31, 23, 59, 59, 999900)], "end": [dt.date(1970, 1, 1)]}
    assert compute("span", ends, unit="seconds", zones=[None, None]) == [0.001]
    times = {"start": [dt.time(1, 0, 0, 1999)], "end": [dt.time(1)]}
    assert compute("span", times, unit="seconds", zones=[None, None]) == [-0.001]


def test_combinations_of_levels_never_collide():
    levels = [["a", "a,b", None, "null", ""], ["b,c", "c", "", "", None]]
    keys = {"p": [*levels[0], "a", "new", None], "q": [*levels[1], "c", "c", None]}
    values = compute("count", keys, levels=levels, values=[1, 2, 3, 4, 5], default=0)
    assert values == [1, 2, 3, 4, 5, 0, 0, 0]


@pytest.mark.parametrize(
    ("stored", "fitted", "levels", "expected"),
    [
        ([3.0, 3.5, NAN, None, 1e30], "integer", [3, None], [1, 0, 2, 2, 0]),
        ([2**53 + 1, 2**53, None], "integer", [2**53 + 1, 7], [1, 0, 0]),
        (pl.Series([2**64 - 1, 7], dtype=pl.UInt64), "integer", [2**64 - 1, None], [1, 0]),
        ([1, 0, None], "boolean", [True, False], [1, 2, 0]),
        ([True, False, None], "boolean", [False, None], [0, 1, 2]),
        (pl.Series(["b", "B", None], dtype=pl.Categorical), "text", ["b", None], [1, 0, 2]),
        (["a", None], "text", [None], [0, 1]),
        (["a", None], "text", ["a"], [1, 0]),
        (["a", None], "text", [], [0, 0]),
        ([1, None], "integer", [], [0, 0]),
    ],
)
def test_a_key_matches_its_level_however_it_is_stored(stored, fitted, levels, expected):
    table = {"levels": [levels], "values": [1, 2][: len(levels)], "default": 0, "fit": {}}
    assert compute("target_mean", {"k": stored}, {"k": fitted}, **table) == expected


def test_levels_of_another_type_than_their_key_are_refused():
    with pytest.raises(ExpressionError, match="levels of 'k' must be of type integer"):
        compute("count", {"k": [1]}, levels=[["1"]], values=[1], default=0)


def test_a_number_is_set_against_its_group():
    rows = {"x": [6, 6, 6, None], "k": ["a", "zero", "new", "a"]}
    table = {"levels": [["a", "zero"]], "values": [4, 0], "default": 2}
    assert compute("group_ratio", rows, **table) == [1.5, None, 3, None]
    assert compute("group_difference", rows, **table) == [2, 6, 4, None]
    table = {"levels": [["a", "zero"]], "values": [[5, 6, 7], [0, 0, 0]], "default": [7, 8, 9]}
    assert compute("group_rank", rows, **table) == [2 / 3, 1, 0, None]
    assert compute("group_rank", rows, levels=[[]], values=[], default=[6, 7]) == [0.5] * 3 + [None]


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (call("ln", A), [None, None, math.log(49), math.log(1e200), None]),
        (call("sqrt", A), [None, 0, 7, 1e100, None]),
        (call("power", A, 2), [16, 0, 2401, None, None]),
        (call("power", A, -1), [-0.25, None, 1 / 49, 1e-200, None]),
        (call("power", A, 1.5), [None, 0, 343, pytest.approx(1e300), None]),
        (call("divide", A, 49), [-4 / 49, 0, 1, 1e200 / 49, None]),
        (call("divide", 1, call("multiply", A, A)), [1 / 16, None, 1 / 2401, None, None]),
        (call("case", call("less", 1, 2), 5, A), [5] * 5),
        (call("coalesce", 5, A), [5] * 5),
    ],
)
def test_a_formula_is_missing_outside_its_domain(tree, expected):
    assert compute("nested", {"a": [-4.0, 0.0, 49.0, 1e200, NAN]}, tree=tree) == expected


@pytest.mark.slow
def test_the_deepest_formula_does_not_grow_exponentially():
    tree = A
    for _ in range((MAX_DEPTH - 1) // 3):
        tree = call("sqrt", call("divide", call("power", tree, 2), 4))
    assert compute("formula", {"a": [2.0**21, None]}, tree=tree) == [1, None]


def nest(depth):
    return call("abs", nest(depth - 1)) if depth else A


TABLE = {"levels": [["a", "b"]], "values": [1, 2], "default": 0}


@pytest.mark.parametrize(
    ("kind", "inputs", "parameters", "words"),
    [
        ("calendar", 1, {"part": "era", "zone": None}, "part must be one of"),
        ("calendar", 1, {"part": "day", "zone": "Mars/Olympus"}, "not a time zone"),
        ("calendar", 1, {"part": "day", "zone": "../UTC"}, "not a time zone"),
        ("span", 2, {"unit": [], "zones": [None, None]}, "unit must be one of"),
        ("span", 2, {"unit": "days", "zones": [None]}, "for each input"),
        ("count", 4, TABLE, "1 to 3 inputs"),
        ("count", 2, TABLE, "a list for each key"),
        ("count", 1, TABLE | {"values": [1]}, "as long as values"),
        ("count", 1, TABLE | {"values": [1, None]}, "finite numbers"),
        ("count", 1, TABLE | {"levels": [["a", "a"]]}, "must not repeat"),
        ("count", 1, TABLE | {"levels": [["a", 1.5]]}, "a level must be"),
        ("count", 1, TABLE | {"levels": [["a", "\ud800"]]}, "a level must be"),
        ("target_mean", 1, TABLE | {"fit": []}, "fit must be an object"),
        ("group_rank", 2, TABLE | {"values": [[1, 2], [2, 1]], "default": [0, 0]}, "not fall"),
        ("group_rank", 2, TABLE | {"values": [[1, 2], [2]], "default": [0, 0]}, "list of 2"),
        ("formula", 1, {"tree": call("system", A)}, "unknown function"),
        ("formula", 1, {"tree": call("add", A)}, "number of arguments"),
        ("formula", 1, {"tree": call("add", A, B)}, "each of the inputs"),
        ("formula", 1, {"tree": {"input": True}}, "a node of the tree"),
        ("formula", 1, {"tree": nest(MAX_DEPTH)}, "levels deep"),
        ("formula", 1, {"tree": call("least", *[A] * MAX_NODES)}, "nodes"),
    ],
)
def test_a_damaged_definition_is_refused(kind, inputs, parameters, words):
    with pytest.raises(ValueError, match=words):
        ALL_KINDS[kind].check(inputs, parameters)


@pytest.mark.parametrize(
    ("kind", "inputs", "parameters", "words"),
    [
        ("ratio", "ab", {}, "`a` divided by `b`"),
        ("component", "abcde", {}, "a weighted sum of `a`, `b`, `c` and 2 more columns"),
        ("calendar", "t", {"part": "hour", "zone": BERLIN}, "the hour of `t` in Europe/Berlin"),
        ("count", "ab", {}, "how many training rows have the same `a` and `b`"),
        (
            "nested",
            "ab",
            {"tree": call("divide", call("subtract", A, B), call("power", B, 2))},
            "the formula (`a` - `b`) / `b`^2",
        ),
    ],
)
def test_a_feature_says_in_words_what_it_is(kind, inputs, parameters, words):
    assert Feature("f", kind, tuple(inputs), parameters).describe() == words
