"""The test of a share, and the Bloom filter."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from featsift.drift.bloom import MAX_BYTES, BloomFilter
from featsift.drift.shares import Shift


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_the_p_value_follows_fishers_exact_test(fitted_rows, new_rows, first, second):
    fitted, new = round(first**3 * fitted_rows), round(second**3 * new_rows)
    shift = Shift(fitted / fitted_rows, new / new_rows, fitted_rows, new_rows)
    side = "greater" if shift.new > shift.fitted else "less"
    exact = fisher_exact([[new, new_rows - new], [fitted, fitted_rows - fitted]], side).pvalue
    # Each empty cell makes the approximation about 14% too small, and there are at most two.
    assert shift.p_value >= 0.7 * exact - 1e-300
    if min(fitted, new, fitted_rows - fitted, new_rows - new) >= 5 and 1e-12 < exact < 0.1:
        assert shift.p_value <= 2 * exact


def test_the_p_value_is_multiplied_by_the_number_of_tries():
    once = Shift(0.5, 0.6, 1000, 1000).p_value
    assert Shift(0.5, 0.6, 1000, 1000, math.log(40)).p_value == pytest.approx(40 * once)


@pytest.mark.parametrize("count", [3, 3000, 50_000])
def test_a_bloom_filter_holds_its_levels_and_knows_its_error_rate(count):
    levels = [f"é{number}" for number in range(count)]
    bloom = BloomFilter.decode(BloomFilter.of(levels).encode())
    assert len(bloom.bits) <= MAX_BYTES
    assert all(level in bloom for level in levels)
    passed = sum(f"other {number}" in bloom for number in range(4000)) / 4000
    assert passed == pytest.approx(bloom.false_positive_rate, abs=0.025)


def test_a_saved_bloom_filter_keeps_its_meaning():
    saved = "CAgAAIogAAAABQCpIjAE"
    assert [town in BloomFilter.decode(saved) for town in ("Oslo", "東京", "Lima")] == [1, 1, 0]
