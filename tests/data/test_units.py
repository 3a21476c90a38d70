"""Which rows are one unit, and how many units they are worth."""

import numpy as np
import polars as pl
import pytest
from tables import get, noise

from featsift.data.units import count_effective_rows, count_units, deal_units, find_units

ROW = np.arange(40)
TABLE = noise(40, 1).with_columns(subject=pl.Series(ROW % 4 * 7), day=pl.Series(ROW // 2))


@pytest.mark.parametrize(
    ("roles", "blocks", "expected"),
    [
        ({}, 5, ROW),
        ({"time": "day"}, 5, ROW // 8),
        ({"time": "day"}, 1000, ROW // 2),
        ({"time": "day"}, None, ROW),
        ({"time": "day", "groups": "subject"}, 5, ROW % 4),
    ],
)
def test_a_unit_is_a_group_else_a_block_of_time_else_a_row(roles, blocks, expected):
    units = find_units(get(TABLE, "checked_data", **roles), blocks=blocks)
    np.testing.assert_array_equal(units, expected)


def test_the_blocks_of_some_rows_span_the_times_of_those_alone():
    data = get(TABLE, "checked_data", time="day")
    assert find_units(data, ROW[-8:], blocks=2).tolist() == [0] * 4 + [1] * 4
    assert not len(find_units(data, ROW[:0]))


def test_a_row_that_is_listed_twice_is_one_unit():
    assert find_units(get(TABLE, "checked_data"), np.array([9, 3, 9])).tolist() == [1, 0, 1]


def test_units_are_dealt_whole_and_evenly():
    parts = deal_units(ROW // 4, 5, seed=0)
    assert not np.ptp(parts.reshape(-1, 4), axis=1).any()
    assert np.bincount(parts).tolist() == [8] * 5


@pytest.mark.parametrize("scale", [1, 1e200])
def test_uneven_weights_are_worth_fewer_rows(scale):
    weights = np.array([1.0, 1, 2]) * scale
    present = np.array([[True, False, False], [True, True, False], [False, True, False]])
    assert count_effective_rows(weights) == pytest.approx(16 / 6)
    assert count_effective_rows(weights, present) == pytest.approx([2, 9 / 5, 0])


def test_the_rows_of_a_group_count_once_for_each_code():
    codes, groups = np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 1, 1])
    assert count_units(codes, 3, np.ones(6), None).tolist() == [4, 2, 0]
    assert count_units(codes, 3, np.ones(6), groups).tolist() == [2, 1, 0]
