from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import get

from featsift.stats.levels import LevelCoding, median_level_sizes

LEVELS = ["a", "b", "c", "d", None]
ROWS = st.lists(st.tuples(*[st.sampled_from(range(len(LEVELS)))] * 2), min_size=1, max_size=30)
EVERY_PAIR = [(first, second) for first in LEVELS for second in LEVELS] * 2


@pytest.mark.parametrize("block_cells", [1, 10_000])
def test_levels_are_coded_by_frequency_and_then_by_first_appearance(monkeypatch, block_cells):
    monkeypatch.setattr("featsift.stats.blocks.CELLS", block_cells)
    table = pl.DataFrame(EVERY_PAIR, ["u", "v"], orient="row")
    x, y = np.random.default_rng(0).normal(size=(2, table.height))
    data = get(table.with_columns(x=x, y=y), "checked_data")
    assert data.is_text.tolist() == [True, True, False]

    @settings(max_examples=40)
    @given(ROWS)
    def check(pairs):
        train = data.take(np.array([len(LEVELS) * first + second for first, second in pairs]))
        coded = LevelCoding.learn(train).apply(data.X)
        assert (coded[:, 2] == data.X[:, 2]).all()
        for at in (0, 1):
            seen = Counter(code for code in train.X[:, at] if not np.isnan(code)).most_common()
            places = {code: place for place, (code, _) in enumerate(seen)}
            expected = [places.get(code, len(seen)) + 0 * code for code in data.X[:, at]]
            np.testing.assert_array_equal(coded[:, at], expected)

    check()


@settings(max_examples=40)
@given(ROWS)
def test_the_median_level_size_is_that_of_the_rows(pairs):
    codes = np.array(pairs)
    expected = [np.median(np.bincount(column)[column]) for column in codes.T]
    X = np.where(codes == 4, np.nan, codes)
    assert median_level_sizes(X, np.arange(2)).tolist() == expected
