"""Properties of the whole flow, over small awkward tables."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from tables import PRESETS, UNUSABLE, select

from featsift import FeatsiftError

CELLS = {
    pl.Float64: st.floats(),
    pl.Float32: st.sampled_from([0.0, 1.0, -2.5]),
    pl.Int64: st.integers(-(2**63), 2**63 - 1),
    pl.UInt8: st.integers(0, 2),
    pl.Boolean: st.booleans(),
    pl.String: st.sampled_from(["a", "b", "", "é"]),
    pl.Date: st.dates(),
}
TARGETS = CELLS | {
    pl.Float64: st.floats(-1e30, 1e30, width=64).map(lambda value: round(value, 9) + 0.0),
    pl.Int64: st.integers(-(2**53), 2**53),
    pl.String: st.sampled_from(["a", "b", "é"]),
}
presets = st.sampled_from(PRESETS)


@st.composite
def usable_tables(draw):
    """Each value of `y` is in two rows or more, and `varied` varies. The rest may hold anything."""
    kind = draw(st.sampled_from(list(TARGETS)))
    values = draw(st.lists(TARGETS[kind], min_size=2, max_size=8, unique=True))
    extra = draw(st.lists(st.sampled_from([*values, None]), max_size=8))
    y = pl.Series(draw(st.permutations(values * 2 + extra)), dtype=kind)
    columns = {"y": y, "varied": y.is_not_null().cum_sum() % 3 / 2}
    for name in draw(st.lists(st.text(max_size=3).filter("y".__ne__), max_size=3, unique=True)):
        kind = draw(st.sampled_from(list(CELLS)))
        cells = st.lists(CELLS[kind] | st.none(), min_size=len(y), max_size=len(y))
        columns[name] = pl.Series(draw(cells), dtype=kind)
    return pl.DataFrame(columns)


@st.composite
def tables_with_signal(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    a, b, c = rng.uniform(1, 3, (3, 80))
    level = rng.choice(["p", "q", "r"], 80)
    y = a / b + (level == "q") / 2 + rng.normal(0, 0.05, 80)
    c[rng.random(80) < 0.3] = np.nan
    columns = {"a": a, "b": b, "c": c, "d": rng.integers(0, 3, 80), "level": level}
    return pl.DataFrame({**columns, "y": y > np.median(y) if draw(st.booleans()) else y})


@settings(max_examples=50)
@given(usable_tables(), presets)
def test_a_small_awkward_table_gives_one_verdict_a_column(table, preset):
    before = table.clone()
    # As classes, such floats are refused for the digits that they may have lost.
    is_vast = table["y"].dtype.is_float() and table["y"].abs().max() >= 1e11
    selection = select(table, preset=preset, task="regression" if is_vast else None)
    names = selection.decisions["feature"].to_list()
    assert len(names) == len(set(names))
    assert set(table.columns) - {"y"} <= set(names)
    assert selection.decisions.filter("kept")["feature"].to_list() == selection.features
    assert selection.transform(table).shape == (table.height, len(selection.features))
    assert_frame_equal(table, before)


@pytest.mark.parametrize("flaw", UNUSABLE)
@pytest.mark.parametrize("preset", PRESETS)
def test_a_table_with_too_little_to_learn_from_is_refused_with_the_cause(preset, flaw):
    table, settings, cause = UNUSABLE[flaw]
    with pytest.raises(FeatsiftError, match=cause):
        select(table, preset=preset, **settings)


@pytest.mark.slow
@settings(max_examples=8)
@given(tables_with_signal(), presets, st.lists(st.text(), min_size=6, max_size=6, unique=True))
def test_names_do_not_change_the_choice(table, preset, names):
    names = [name for name in names if name != "y"][:5]
    renamed = pl.DataFrame(dict(zip([*names, "y"], table, strict=True)))
    chosen = [select(t, preset=preset).transform(t).rows() for t in (table, renamed)]
    assert chosen[0] == chosen[1]


@pytest.mark.slow
@settings(max_examples=8)
@given(tables_with_signal(), presets, st.integers(0, 79))
def test_a_row_transforms_alone_as_in_a_batch(table, preset, row):
    selection = select(table, preset=preset)
    alone = pl.DataFrame([table.row(row, named=True)])
    assert selection.transform(alone).rows() == selection.transform(table)[row].rows()


@pytest.mark.slow
@settings(max_examples=4)
@given(tables_with_signal(), presets)
def test_the_callers_pandas_frame_is_never_changed(table, preset):
    frame = table.to_pandas()
    select(frame, preset=preset).transform(frame)
    assert frame.equals(table.to_pandas())
