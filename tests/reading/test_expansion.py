"""Small files that are large once decoded. Each takes 60 MB, and 55 MB are said to be free."""

import struct

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from featsift import memory
from featsift.errors import FeatsiftError
from featsift.reading import Expected, Spelling, load, scan
from featsift.reading.excel_size import measure_xls

ROWS, LONG = 3000, "x" * 20_000
NUMBERS = np.arange(ROWS)


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 55_000_000)


def repeated(value):
    """Only the first row is short, so that the start of the file tells nothing."""
    return pa.DictionaryArray.from_arrays(
        np.minimum(NUMBERS, 1).astype("int32"), [value[:1], value]
    )


def written_out(value, kind=None):
    return pa.chunked_array([pa.array([value] * 100, kind)] * (ROWS // 100))


DELTA = {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}}
PARQUET = {
    "text": (repeated(LONG), {"store_schema": False}),
    "category": (repeated(LONG), {}),
    "binary": (repeated(LONG.encode()), {"store_schema": False}),
    "list": (pa.ListArray.from_arrays(np.arange(ROWS + 1), repeated(LONG)), {}),
    "struct": (pa.StructArray.from_arrays([NUMBERS, repeated(LONG)], ["n", "s"]), {}),
    "fixed": (written_out(LONG.encode(), pa.binary(len(LONG))), {}),
    "delta": (written_out(LONG), DELTA),
    "large": (written_out(LONG, pa.large_string()), {}),
    "view": (written_out(LONG, pa.string_view()), {}),
}


@pytest.mark.parametrize("kind", PARQUET)
def test_repeated_text_in_parquet_is_refused_only_where_it_is_needed(tmp_path, kind):
    column, options = PARQUET[kind]
    pq.write_table(pa.table({"a": column, "b": NUMBERS}), path := tmp_path / "t.parquet", **options)
    with pytest.raises(FeatsiftError, match="GB of memory"):
        load(path)
    rows = scan(path).rows
    with pytest.raises(FeatsiftError, match="GB of memory"):
        rows.collect(engine="streaming")
    assert rows.select("b").filter(pl.col("b") > 5).head(2).collect()["b"].to_list() == [6, 7]


@pytest.mark.parametrize("read", [load, scan])
@pytest.mark.parametrize("write", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("value", [LONG, LONG.encode()], ids=["text", "binary"])
def test_repeated_text_in_an_arrow_dictionary_is_refused(tmp_path, value, write, read):
    table = pa.table({"a": repeated(value), "b": NUMBERS})
    with write(path := tmp_path / "t.arrow", table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(FeatsiftError, match="GB of memory"):
        read(path)


def test_repeated_text_in_an_arrow_file_does_not_stop_new_rows_that_need_none_of_it(tmp_path):
    table = pa.table({"a": repeated(LONG), "b": NUMBERS})
    with pa.ipc.new_file(path := tmp_path / "t.arrow", table.schema) as writer:
        writer.write_table(table)
    rows = scan(path, Expected(fitted={"b": Spelling()})).rows
    assert rows.select("b").collect().height == ROWS


@pytest.mark.parametrize(
    ("form", "part"), [("parquet", "row_group_size"), ("ipc", "record_batch_size")]
)
def test_a_long_file_is_scanned_unless_one_part_of_it_does_not_fit(tmp_path, form, part):
    zeros = pl.DataFrame({"a": np.zeros(8_000_000)})
    write, path = getattr(zeros, f"write_{form}"), tmp_path / f"t.{form}"
    write(path, compression="zstd", **{part: 1_000_000})
    assert scan(path).rows.head(2).collect().height == 2
    write(path, compression="zstd", **{part: zeros.height})
    with pytest.raises(FeatsiftError, match="smaller row groups or batches"):
        scan(path).rows.head(2).collect()


@pytest.mark.parametrize("form", ["parquet", "ipc", "excel"])
def test_one_long_text_among_short_ones_is_read(tmp_path, form):
    frame = pl.DataFrame({"a": [LONG] + ["short"] * ROWS})
    getattr(frame, f"write_{form}")(path := tmp_path / f"t.{form.replace('excel', 'xlsx')}")
    assert load(path).frame.equals(frame)


def test_cells_that_share_a_long_text_are_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["a"] + [LONG] * ROWS)
    with pytest.raises(FeatsiftError, match="GB of memory"):
        load(tmp_path / "t.xlsx")


def test_an_xls_file_is_measured_by_the_texts_that_its_cells_share():
    def record(kind, content):
        return struct.pack("<HH", kind, len(content)) + content

    # The first text goes on in a second record, in two bytes a letter.
    start = record(0x809, b"\0\6\5\0" + bytes(12))
    texts = record(0xFC, struct.pack("<IIHB", ROWS, 2, 9000, 0) + b"x" * 8000)
    texts += record(
        0x3C, b"\1" + "価".encode("utf-16-le") * 1000 + struct.pack("<HB", 2, 0) + b"no"
    )

    def measure(place):
        cells = (record(0xFD, struct.pack("<HHHI", row, 0, 0, place)) for row in range(ROWS))
        return measure_xls(start + texts + record(0x0A, b"") + b"".join(cells))

    assert measure(0) >= 9000 * ROWS
    assert measure(0) / measure(1) == 9000 / 2
