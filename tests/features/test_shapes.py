"""Shapes and tables give the values that SciPy interpolates, in Polars and in each database."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from featsift.features.feature import Feature
from featsift.features.kinds import KINDS

TYPES = {"a": "float", "b": "float", "town": "text", "t": "datetime"}
ROWS = pl.DataFrame(
    {
        "a": [-1e300, -3.0, 0.0, 0.25, 1.0, 7.5, 1e300, None, float("inf")],
        "b": [1.0, None, 2.0, 0.0, -4.0, 0.5, 1e-300, 3.0, 1.0],
        "town": ["Oslo", "it's", None, "Lima", "Oslo", "new", "it's", None, "Lima"],
        "t": [*(dt.datetime(2024, 1, day, 3 * day - 1) for day in range(1, 9)), None],
    }
)
TOWN = {"name": "town", "inputs": [2], "levels": ["Oslo", None, "it's"]}
knot_lists = st.lists(st.integers(-8, 8), min_size=1, max_size=5, unique=True).map(sorted)


def number(inputs, knots, kind="column", **parameters):
    return {"name": "x", "inputs": inputs, "kind": kind, "parameters": parameters, "knots": knots}


def make(*axes):
    sizes = [len(axis.get("knots") or axis["levels"]) + 1 for axis in axes]
    values = np.random.default_rng(0).normal(size=sizes)
    kind = "shape" if len(axes) == 1 else "table"
    parameters = {"axes": list(axes), "values": values.tolist()}
    KINDS[kind].check(len(TYPES), parameters)
    return Feature("f", kind, tuple(TYPES), parameters), values


def locate(name, knots):
    """Each row's place among the cells, of which the last is for a missing value."""
    x = ROWS[name].to_numpy()
    return np.where(np.isfinite(x), np.interp(x, knots, np.arange(len(knots))), len(knots))


@settings(max_examples=15)
@given(knot_lists, knot_lists)
def test_a_table_is_bilinear_and_level_outside(first, second):
    feature, values = make(number([0], first), number([1], second))
    oracle = RegularGridInterpolator([np.arange(size) for size in values.shape], values)
    expected = oracle(np.c_[locate("a", first), locate("b", second)])
    assert ROWS.select(feature.expression(TYPES))["f"].to_numpy() == pytest.approx(expected)


def test_levels_pick_their_own_rows_and_columns():
    feature, values = make(TOWN, TOWN)
    cells = [0, 2, 1, 3, 0, 3, 2, 1, 3]
    assert ROWS.select(feature.expression(TYPES))["f"].to_list() == values[cells, cells].tolist()


@pytest.mark.slow
def test_every_pair_of_axes_is_the_same_in_sql(database):
    axes = [
        number([0, 1], [-2.0, 0.0, 10.0], "ratio"),
        number([3], list(range(0, 24, 2)), "calendar", part="hour", zone=None),
        TOWN,
    ]
    count = {"levels": [["Oslo", None]], "values": [9, 4], "default": 1}
    alone = [
        number([3], [19724.0, 19728.0], "elapsed", unit="days", zone=None),
        number([2], [2.0, 5.0], "count", **count),
        number([0], [0.5]),
        {**TOWN, "levels": []},
    ]
    features = [make(axis) for axis in (*axes, *alone)]
    features += [make(first, second) for first in axes for second in axes]
    for feature, _ in features:
        assert None not in database.assert_same(ROWS, feature.build(TYPES))


@pytest.mark.parametrize(
    ("axis", "values", "message"),
    [
        (number([0], [1.0, 1.0]), [0, 0, 0], "knots must rise"),
        (number([0], [0.0, 1.0]), [0, 0], "values must be a list of 3"),
        (number([0], [0.0]), [1e308, 0], "values must lie within"),
        (number([9], [0.0]), [0, 0], "positions among"),
        (number([0], [0.0], "shape"), [0, 0], "kind must be one of"),
        (number([0], [0.0], "ratio"), [0, 0], "takes 2 inputs"),
        ({**TOWN, "levels": ["a", "a"]}, [0, 0, 0], "must not repeat"),
        ("a", [0], "parameters must be"),
    ],
)
def test_a_damaged_shape_is_refused(axis, values, message):
    with pytest.raises(ValueError, match=message):
        KINDS["shape"].check(len(TYPES), {"axes": [axis], "values": values})
