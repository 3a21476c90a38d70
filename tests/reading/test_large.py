"""Text files too large to read whole. The whole reading of the same file is the oracle."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from selections import selection_of
from tables import get

from featsift import FeatsiftError, reading
from featsift.cli import main
from featsift.reading import delimited

ROW = pl.int_range(400)
TABLE = pl.select(
    id=ROW.cast(pl.String).str.zfill(5),
    big=ROW + 2**60,
    late=pl.when(ROW == 399).then(pl.lit("0.5")).otherwise(ROW.cast(pl.String)),
    gaps=pl.when(ROW % 7 == 0).then(pl.lit("NA")).otherwise(ROW.cast(pl.String)),
    rare=pl.when(ROW > 390).then(pl.lit("word")),
    text=pl.when(ROW % 2 == 0).then(pl.lit('two\n"lines",\n\nx')).otherwise(pl.lit(" NA ")),
    flag=ROW % 2 == 0,
    day=ROW.cast(pl.Date),
    moment=pl.lit(dt.datetime(2024, 1, 1, 8)) + pl.duration(seconds=ROW),
    zoned=pl.lit("2024-01-01T08:00:00+02:00"),
    y=ROW / 8,
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 5000)
    monkeypatch.setattr("featsift.memory.free_memory", lambda: 0)
    return tmp_path / "large [1].csv"


@pytest.mark.parametrize("start", range(5000, 5140, 35))
@pytest.mark.parametrize(
    ("table", "form"),
    [
        (TABLE, {}),
        (TABLE, {"separator": "\t", "line_terminator": "\r\n", "include_bom": True}),
        (TABLE.cast({"late": pl.Float64}), {"separator": ";", "decimal_comma": True}),
    ],
)
def test_a_file_read_in_parts_equals_the_file_read_whole(file, monkeypatch, table, form, start):
    monkeypatch.setattr(delimited, "PART_CHARACTERS", start)
    table.write_csv(file, **form)
    file.write_bytes(file.read_bytes() + b"\n\n")
    assert reading.can_scan(file)
    in_parts = reading.load(reading.scan(file).rows)
    assert_frame_equal(in_parts.frame, reading.load(file).frame, check_exact=True)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (b"1,oops", "column 'b' holds 'oops'"),
        (b'1,"1,234"', "column 'b' holds '1,234'"),
        (b"1,2,3", "line 5002 .* 3 fields"),
        (b"1", "line 5002 .* 1 field"),
        (b"a,b\n1,2", "line 5002 .* does not look like data"),
        (b'1,"2\n3,4', "line 5002 .* never closed"),
    ],
)
def test_what_needs_tidying_late_in_the_file_is_refused(file, last, words):
    file.write_bytes(b"a,b\n" + b"1,2\n" * 5000 + last)
    with pytest.raises(FeatsiftError, match=words):
        reading.scan(file)


def test_any_encoding_is_read_in_parts_and_skipped_lines_are_told(file):
    lines = TABLE["big", "y"].write_csv().splitlines()
    lines = ["Zürich", *lines[:300], "", *lines[300:], "Source: a survey"]
    file.write_text("\n".join(lines), "utf-16")
    assert reading.can_scan(file)
    scan = reading.scan(file)
    assert_frame_equal(scan.rows.collect(), TABLE["big", "y"])
    assert scan.rows.head(333).filter(pl.col("y") > 1).collect().height == 333 - 9
    assert sorted(scan.notes) == sorted(reading.load(file).notes)
    assert len(scan.notes) == 3
    assert set(scan.notes) < set(get(file, "input_summary", max_rows=50).notes)


def test_it_is_sampled_and_applied_without_being_read_whole(file, tmp_path, monkeypatch):
    TABLE.write_csv(file)
    monkeypatch.delattr("featsift.reading.files.LaidOutFile.read")
    data = get(file, "checked_data", max_rows=50)
    assert np.array_equal(data.rows, get(TABLE, "checked_data", max_rows=50).rows)
    selection_of(TABLE, "y", target="none").save(saved := tmp_path / "selection.json")
    out = tmp_path / "out.parquet"
    assert main(["apply", str(saved), str(file), "--out", str(out), "--passthrough", "id"]) == 0
    assert_frame_equal(pl.read_parquet(out), TABLE["y", "id"])
