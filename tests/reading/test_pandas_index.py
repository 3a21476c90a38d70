"""The index of a pandas frame is no feature, wherever the frame was written."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from selections import selection_of

import featsift
from featsift import reading
from featsift.selection.writing import write_features

FRAME = pd.DataFrame({"x": [1.5, 2.5, 3.5], "y": [1, 0, 1]}, index=[7, 2, 9])
INDEXED = {
    "unnamed": FRAME,
    "named": FRAME.rename_axis("id"),
    "a copy of a column": FRAME.set_index("x", drop=False),
    "a range": FRAME.reset_index(drop=True).rename_axis("x"),
}


def write(frame, form, folder):
    table = pa.Table.from_pandas(frame)
    if form == "arrow table":
        return table
    if form in ("parquet", "folder"):
        frame.to_parquet(folder / "part.parquet")
        return folder if form == "folder" else folder / "part.parquet"
    writer = pa.ipc.new_file if form == "feather" else pa.ipc.new_stream
    with writer(folder / "rows.arrow", table.schema) as file:
        file.write(table)
    return folder / "rows.arrow"


FORMS = pytest.mark.parametrize("form", ["parquet", "folder", "feather", "stream", "arrow table"])


def check(source, **settings):
    driver = featsift.build_driver(**settings)
    return driver.execute(["checked_data"], inputs={"data": source, "target": "y"})["checked_data"]


@FORMS
def test_a_named_index_is_no_feature_unless_a_setting_names_it(form, tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 2))
    days = pd.date_range("2024-01-01", periods=60, name="day")
    source = write(pd.DataFrame(values, index=days, columns=["x", "y"]), form, tmp_path)
    assert featsift.read_table(source).columns == ["x", "y", "day"]
    assert check(source).names == check(source, max_rows=40).names == ["x"]
    assert check(source, keep=["day"]).names == ["x", "day"]
    assert check(source, time="day").time.tolist() == list(range(60))


@FORMS
@pytest.mark.parametrize("index", ["unnamed", "a copy of a column", "a range"])
def test_a_written_frame_is_read_as_the_frame_itself(index, form, tmp_path):
    source = write(INDEXED[index], form, tmp_path)
    expected = featsift.read_table(INDEXED[index])
    assert featsift.read_table(source).equals(expected)
    assert reading.scan(source).rows.collect().equals(expected)


@pytest.mark.parametrize("read", [pl.read_parquet, pl.scan_parquet])
def test_an_unnamed_index_is_known_after_polars_has_read_it(read, tmp_path):
    rows = read(write(FRAME, "parquet", tmp_path))
    assert reading.scan(rows).rows.collect_schema().names() == ["x", "y"]


def test_a_selection_that_reads_an_index_still_applies(tmp_path):
    path = write(FRAME, "parquet", tmp_path)
    selection = selection_of(pl.read_parquet(path), "__index_level_0__")
    assert selection.transform(path).to_series().to_list() == [7, 2, 9]


def test_a_named_index_can_be_passed_through(tmp_path):
    path = write(INDEXED["named"], "parquet", tmp_path)
    selection = selection_of(pl.read_parquet(path), "x")
    write_features(selection, path, tmp_path / "out.parquet", ["id"])
    assert pl.read_parquet(tmp_path / "out.parquet")["id"].to_list() == [7, 2, 9]
