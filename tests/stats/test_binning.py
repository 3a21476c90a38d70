"""Quantile bins and their tables, against pandas."""

import numpy as np
import pandas as pd

from featsift.stats.binning import bin_by_quantile, cross_tabulate


def test_distinct_values_get_the_bins_of_qcut():
    values = np.random.default_rng(0).lognormal(size=100)
    np.testing.assert_array_equal(bin_by_quantile(values, 5), pd.qcut(values, 5, labels=False))


def test_equal_values_share_a_bin_and_missing_ones_have_the_last():
    values = np.array([0, 0, 0, 0, np.nan, 5, 6])
    assert bin_by_quantile(values, 3).tolist() == [1, 1, 1, 1, 3, 2, 2]


def test_the_table_is_that_of_crosstab():
    rng = np.random.default_rng(0)
    (x, y), weights = rng.integers(0, 3, (2, 200)), rng.random(200)
    expected = pd.crosstab(x, y, weights, aggfunc="sum")
    np.testing.assert_allclose(cross_tabulate(x, y, weights), expected)
