"""The `input_summary` artifact."""

import numpy as np
import polars as pl
from tables import get, noise

TABLE = noise(60, 2).with_columns(
    pl.when(pl.int_range(60) >= 5).then("y").alias("y"), same=1, twin=pl.col("x0")
)


def test_it_counts_the_input_and_says_what_was_left_out():
    summary = get(TABLE, "input_summary")
    assert (summary.rows, summary.rows_used, summary.sampled) == (60, 55, False)
    assert (summary.columns, summary.types) == (TABLE.columns, {"float": 2})
    left_out = {each.feature: each.code for each in summary.set_aside}
    assert left_out == {"same": "constant", "twin": "duplicate"}
    assert "5 of 60 rows" in summary.notes[0]


def test_a_part_of_the_rows_has_the_summary_of_the_whole_input():
    data = get(TABLE, "checked_data")
    assert data.take(np.arange(10)).summary == data.summary
