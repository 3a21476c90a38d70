"""What a typed formula means, and what a bad one is told."""

import datetime as dt
import json
import math
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift import FeatsiftError
from featsift.features.formulas import MAX_LENGTH, parse_formula
from featsift.features.kinds.formula import MAX_DEPTH, write_formula
from featsift.features.types import type_of

ZONES = {"t": "Europe/Berlin"}
ROW = pl.DataFrame(
    {
        "a": [7],
        "b": [2],
        "gap": pl.Series([None], dtype=pl.Float64),
        "flag": [True],
        "town": ["it's"],
        "unit price": [2.5],
        "sepal.width": [3],
        "Twin": [1],
        "TWIN": [2],
        "order": [3],
        "end": [dt.date(2024, 3, 1)],
        "date": [dt.date(2024, 2, 1)],
        "from": [4],
        "hour": [5],
        "case": [6],
        "t": pl.Series([dt.datetime(2024, 3, 31, 1, 30)], dtype=pl.Datetime("us", "UTC")),
    }
)
TYPES = {name: type_of(dtype) for name, dtype in ROW.schema.items()}
VALUES = {
    "a / b": 3.5,
    "a - b - 1": 4,
    "a - (b - 1)": 6,
    "-a % 4": -3,
    "a % 0": None,
    "2 * a ^ 2": 98,
    "-a ** 2": -49,
    "(-a) ** 2": 49,
    "b ^ -1": 0.5,
    "POWER(-b, a)": -128,
    "(-b) ^ 0.3": None,
    "A + B": 9,
    '"unit price" * TWIN + sepal.width': 8,
    "LOG(a)": math.log(7),
    "log(2, b * 4)": 3,
    "FLOOR(LOG10(b * 500))": 3,
    "log1p(b) + log2(b)": math.log(3) + 1,
    "LN(b - 2)": None,
    "EXP(a * 1000)": None,
    "SQRT(ABS(b - 11))": 3,
    "FLOOR(a * 7 / 49) + CEIL(a / b) + TRUNC(-a / b)": 2,
    'ROUND(-"unit price")': -3,
    "ROUND(a / 3, 2) + ROUND(a * 10, -2)": 102.33,
    "COS(pi() * b) * SIGN(-a)": -1,
    "LEAST(a, gap, b) + GREATEST(gap, a)": 9,
    "COALESCE(gap, NULLIF(a, 7), b)": 2,
    "COALESCE(a / 0, 1_000)": 1000,
    "CASE WHEN gap > 1 THEN 1 WHEN a > b AND NOT b = 3 THEN 2 ELSE 3 END": 2,
    "CASE town WHEN 'x' THEN 1 WHEN 'it''s' THEN 2 END": 2,
    "CASE WHEN flag THEN NULL ELSE 1 END": None,
    "IF(a != 7 OR flag, 1, 2)": 1,
    "gap > 1": None,
    "gap > 1 OR flag": 1,
    "(gap > 1) IS TRUE": 0,
    "(a > 1) + (b == 1) + (flag = TRUE)": 2,
    "gap IS NULL AND town IS NOT NULL AND t IS NOT NULL": 1,
    "a BETWEEN b AND 7": 1,
    "a NOT BETWEEN (b) AND 7": 0,
    "a NOT IN (-1, 7)": 0,
    "town IN ('It''s', 'it''s ', '--;')": 0,
    "CAST(a AS DOUBLE) / b + (a / b)::int": 7.5,
    "EXTRACT(hour FROM t) + hour": 8,
    "hour(t) + weekday(t) + EXTRACT(DOW FROM t) + date_part('doy', t)": 101,
    "EXTRACT(ISODOW FROM date) + EXTRACT(day_of_year FROM date)": 36,
    "end - date": 29,
    "(t - DATE '2024-03-31') * 24": 3.5,
    "date < end AND t >= '2024-03-31 03:30'": 1,
    'CASE WHEN end > date THEN order ELSE from END * "case"': 18,
    "+".join(["a"] * (MAX_DEPTH - 1)): 7 * (MAX_DEPTH - 1),
}


def compute(text):
    return ROW.select(parse_formula("f", text, TYPES, ZONES).expression(TYPES)).item()


@pytest.mark.parametrize("text", VALUES, ids=lambda text: text[:40])
def test_a_formula_means_what_a_person_would_expect(text):
    assert compute(text) == (VALUES[text] and pytest.approx(VALUES[text], rel=1e-15))


@pytest.mark.parametrize("text", VALUES, ids=lambda text: text[:40])
def test_a_formula_that_is_written_out_reads_back_as_the_same(text):
    feature = parse_formula("f", text, TYPES, ZONES)
    tree = json.loads(json.dumps(feature.parameters["tree"]))
    written = write_formula(tree, [f'"{name}"' for name in feature.inputs])
    assert parse_formula("f", written, TYPES, ZONES) == feature


def test_the_inputs_are_in_order_of_first_use():
    assert parse_formula("f", "b / (A + b)", TYPES).inputs == ("b", "a")


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("a + ▸towns", "no usable column is named 'towns'. Did you mean 'town'?"),
        ('town = ▸"Oslo"', "single quotes"),
        ("a + ▸twin", "any of 'Twin', 'TWIN'"),
        ("unit ▸price * 2", 'double quotes: "unit price"'),
        ("a * ▸'unit price'", 'use double quotes: "unit price"'),
        ("a * ▸`unit price`", "double quotes"),
        ("a + ▸sqroot(b)", "Did you mean 'SQRT'?"),
        ("▸read_csv('x')", "there is no function READ_CSV"),
        ("▸datediff('day', date, end)", "subtract them"),
        ("a - ▸AVG(a)", "no aggregate"),
        ("▸max(a, b)", "LEAST or GREATEST"),
        ("a - ▸lag(a) OVER (ORDER BY b)", "window"),
        ("a + (▸SELECT 1)", "no query"),
        ("a▸; DROP TABLE t", "one expression"),
        ("a▸--b", "comment"),
        ("a ▸+", "a value is missing"),
        ("a ▸b", "missing operator"),
        ("a +\n b ▸b", "missing operator"),
        ("▸(a + b", "never closed"),
        ("a + b▸)", "never opened"),
        ("town = ▸'x", "never closed"),
        ("CASE WHEN flag THEN ▸1", "lacks its END"),
        ("a * ▸town", "'town' is text, where a number is needed"),
        ("▸date + 1", "Subtract another date"),
        ("▸town", "is text"),
        ("town = ▸1", "single quotes"),
        ("flag AND ▸a", "as in x > 0"),
        ("hour(▸a)", "dates or times"),
        ("hour(▸date)", "have no hour"),
        ("EXTRACT(era FROM ▸t)", "no part of a date"),
        ("date > ▸'soon'", "no date"),
        ("CAST(▸a AS TEXT)", "only a number"),
        ("a IN (1, ▸b)", "a list of numbers"),
        ("▸town LIKE 'a%'", "LIKE is not offered"),
        ("▸sqrt(a, b)", "takes 1 argument, not 2"),
        ("ROUND(a, ▸b)", "whole number"),
        ("a ^ b ^ ▸2", "two ways"),
        ("a * ▸1e999", "too large"),
        ("▸1 + 2", "uses no column"),
        ("(" * 20 + "▸(a" + ")" * 21, "20 deep"),
    ],
)
def test_a_bad_formula_is_named_with_the_place_and_the_fix(marked, words):
    with pytest.raises(FeatsiftError, match="in the formula 'f'") as caught:
        compute(marked.replace("▸", ""))
    message, shown, caret = str(caught.value).split("\n")
    assert words in message
    assert shown == "  " + marked.replace("▸", "").replace("\n", " ")
    assert caret == " " * (2 + marked.index("▸")) + "^"


@pytest.mark.parametrize(
    ("wrong", "advice", "mended", "value"),
    [
        ("a--b", "write - - with a space", "a - - b", 9),
        ("a /* m */", "Remove it", "a", 7),
        ("a; b", "Remove the semicolon", "a", 7),
        ("unit price * 2", 'double quotes: "unit price"', '"unit price" * 2', 5),
        ("case + 1", 'double quotes: "case"', '"case" + 1', 7),
        ("a IN [7, 8]", "lists in parentheses", "a IN (7, 8)", 1),
        ("flag && a > 1", "Write AND", "flag AND a > 1", 1),
        ("flag || a > 9", "Write OR", "flag OR a > 9", 1),
        ("a // b", "Write FLOOR(a / b)", "FLOOR(a / b)", 3),
        ("b^b^3", "Write (a^b)^c", "(b^b)^3", 64),
        ("b^b^3", "or a^(b^c)", "b^(b^3)", 256),
        ("twin", "its own letter case", "Twin", 1),
        ("sqroot(b + 2)", "Did you mean 'SQRT'", "SQRT(b + 2)", 2),
        ("max(a, b)", "use LEAST or GREATEST", "GREATEST(a, b) - LEAST(a, b)", 5),
        ("IF(flag, 1", "Close it", "IF(flag, 1)", 1),
        ("CASE WHEN flag THEN 1", "ELSE c END", "CASE WHEN flag THEN b ELSE a END", 2),
        ("flag AND a", "as in x > 0", "flag AND a > 0", 1),
        ("town * 2", "as in town = 'Oslo'", "town = 'Oslo'", 0),
        ("town = 1", "single quotes", "town = '1'", 0),
        ("CAST(a AS TEXT)", "Cast to DOUBLE", "CAST(a AS DOUBLE)", 7),
        ("CAST(a AS TEXT)", "or INTEGER", "CAST(a AS INTEGER)", 7),
        ("datediff('day', date, end)", "subtract them", "end - date", 29),
        ("date + 1", "as in month(t)", "month(date) + 1", 3),
        ("date > 'soon'", "Write '2024-01-31'", "date > '2024-01-31'", 1),
        ("t > '2024-01-31 18:30Z'", "or '2024-01-31 18:30'", "t > '2024-01-31 18:30'", 1),
        ("date - 1", "DATE '2024-01-31'", "date - DATE '2024-01-31'", 1),
        ("EXTRACT(era FROM t)", "Use one of year", "EXTRACT(year FROM t)", 2024),
        ("+".join("a" * 2000), "to the table as a column", "a + a", 14),
    ],
    ids=lambda text: str(text)[:24],
)
def test_a_formula_that_is_mended_as_advised_is_computed(wrong, advice, mended, value):
    with pytest.raises(FeatsiftError, match=re.escape(advice)):
        compute(wrong)
    assert compute(mended) == value


def test_every_part_of_a_date_that_an_error_offers_is_taken():
    with pytest.raises(FeatsiftError) as caught:
        compute("EXTRACT(era FROM t)")
    parts = re.search(r"one of (.+)\.", str(caught.value))[1].split(", ")
    assert len(parts) > 5
    assert None not in [compute(f"EXTRACT({part} FROM t)") for part in parts]


def nest_between(depth):
    return f"({nest_between(depth - 1)} BETWEEN 0 AND 1)" if depth else "a"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" ", "must be text"),
        (3, "must be text"),
        ("case + 1", 'double quotes: "case"'),
        ("a" + " " * MAX_LENGTH, "longer than"),
        ("+".join("a" * 2000), "deep"),
        ("NOT " * 1000 + "flag", "deep"),
        (nest_between(19), "nodes"),
    ],
    ids=range(7),
)
def test_what_is_no_formula_or_past_a_limit_is_refused(text, words):
    with pytest.raises(FeatsiftError, match=words):
        compute(text)


PIECES = [
    *"ab()(),+-*/^%<=.:?@{}$!",
    *["1", "1e", "0x1", "'x'", "NULL", "TRUE", "town", "t", "end", "date", "ln(", "round(", "pi()"],
    *["CASE", "WHEN", "THEN", "ELSE", "END", "IS", "NOT", "IN", "AND", "BETWEEN", "AS", "FROM"],
    *["CAST(", "EXTRACT(", "::", "int", "INTERVAL", "OVER", "DISTINCT", "->"],
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join))
def test_any_text_gives_a_number_or_an_error_that_points(text):
    try:
        value = compute(text)
    except FeatsiftError as error:
        assert str(error).endswith("^")
    else:
        assert value is None or math.isfinite(value)


FORMS = ["({} + {})", "({} / {})", "({} % {})", "POWER({}, {})", "LOG({}, {})", "({} > {})"]
FORMS += ["LEAST({}, -{})", "COALESCE(EXP({}), {})", "CASE WHEN {} IS NULL THEN {} END"]
WELL_FORMED = st.recursive(
    st.sampled_from(["a", "gap", "flag", "0", "2.5", "1e300", "NULL", "month(t)", "(end - date)"]),
    lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts),
    max_leaves=6,
)


@given(WELL_FORMED)
def test_any_well_formed_formula_gives_a_finite_number_or_a_missing_one(text):
    value = compute(f"b * {text}")
    assert value is None or math.isfinite(value)
