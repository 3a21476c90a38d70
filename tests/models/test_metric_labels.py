"""Labels that scikit-learn's scorers cannot take as they are."""

import polars as pl
import pytest
from tables import get, planted


def test_whole_labels_beyond_64_bits_score_as_small_ones_do():
    table = planted(classes=3)
    huge = table.with_columns(
        y=pl.Series([-7 * 10**29, 0, 3 * 10**20], dtype=pl.Int128)[table["y"]]
    )
    curves = (get(each, "forward_curve", metric="f1_weighted") for each in (table, huge))
    assert next(curves)["score"].to_list() == pytest.approx(next(curves)["score"].to_list())
