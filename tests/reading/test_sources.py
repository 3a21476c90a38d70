import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from featsift import memory
from featsift.errors import FeatsiftError
from featsift.reading import ReadOptions, load, scan
from featsift.reading.excel import read_sheet

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "files"
FRAME = pl.DataFrame(
    {
        "a": [1.234, 1.234567890123e-12, None],
        "b": ["x", "NA", "z"],
        "c": [1, 2, 3],
        "d": [date(2024, 1, day) for day in (1, 2, 3)],
        "e": [datetime(2024, 1, 1, hour, 30) for hour in (1, 2, 3)],
        "f": [True, False, None],
    }
)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return path


@pytest.mark.parametrize(
    ("form", "suffix"),
    [
        ("csv", "csv"),
        ("parquet", "pq"),
        ("ipc", "arrow"),
        ("ipc_stream", "arrow"),
        ("excel", "xlsx"),
    ],
)
def test_every_format_gives_the_same_frame(tmp_path, form, suffix):
    path = tmp_path / f"a[1].{suffix}"
    getattr(FRAME, f"write_{form}")(path)
    assert_frame_equal(load(path).frame, FRAME, check_exact=True)
    assert_frame_equal(scan(str(path)).rows.collect(), FRAME, check_exact=True)


def test_frames_in_memory_give_the_same_frame():
    assert load(FRAME).frame is FRAME
    for source in (
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.to_pandas(use_pyarrow_extension_array=True),
    ):
        assert_frame_equal(load(source).frame, FRAME)
    assert load(np.eye(2)).frame.to_dict(as_series=False) == {"x0": [1, 0], "x1": [0, 1]}


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([0, 1], ["0", "1"]),
        (["a", "a"], ["a", "a_2"]),
        (pd.MultiIndex.from_tuples([("a", "mean"), ("b", "")]), ["a_mean", "b"]),
    ],
)
def test_pandas_labels_become_unique_text_and_are_told(labels, names):
    table = load(pd.DataFrame([[1, 2]], columns=labels))
    assert table.frame.columns == names
    assert len(table.notes) == 1


def test_pandas_dtypes_keep_their_values_and_the_frame_is_unchanged():
    frame = pd.DataFrame(
        {
            "numbers": [1, "?", 2.5],
            "words": ["a", 1, "b"],
            "levels": pd.Categorical(["a", None, "b"]),
            "numbered": pd.Categorical([5, None, 7]),
            "bins": pd.cut([1, 2, 3], [0, 2, 4]),
            "nullable": pd.array([2**53 + 1, None, 3], dtype="Int64"),
            "sparse": pd.arrays.SparseArray([0.0, 0.0, 1.0], fill_value=0.0),
        },
        index=[7, 7, 3],
    )
    before = frame.copy()
    assert load(frame).frame.to_dict(as_series=False) == {
        "numbers": [1, None, 2.5],
        "words": ["a", "1", "b"],
        "levels": ["a", None, "b"],
        "numbered": [5, None, 7],
        "bins": ["(0, 2]", "(0, 2]", "(2, 4]"],
        "nullable": [2**53 + 1, None, 3],
        "sparse": [0, 0, 1],
    }
    pd.testing.assert_frame_equal(frame, before)


def test_a_folder_or_glob_is_read_in_counting_order(tmp_path):
    for part in (10, 2):
        pl.DataFrame({"a": [part]}).write_parquet(tmp_path / f"part-{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, tmp_path / "*.parquet"):
        assert load(source).frame["a"].to_list() == [2, 10]


def test_partition_folders_become_columns(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"year={year}").mkdir()
        pl.DataFrame({"a": [1]}).write_parquet(tmp_path / f"year={year}" / "0.parquet")
    assert load(tmp_path).frame.rows() == [(1, 2023), (1, 2024)]


def test_only_the_folders_under_the_given_one_are_keys(tmp_path):
    root = tmp_path / "version=7" / "site=a"
    for city in ("New%20York", "__HIVE_DEFAULT_PARTITION__"):
        (root / f"city={city}").mkdir(parents=True)
        pl.DataFrame({"version": [1]}).write_parquet(root / f"city={city}" / "0.parquet")
    expected = pl.DataFrame({"version": [1, 1], "city": ["New York", None]})
    assert_frame_equal(load(root).frame, expected)
    assert_frame_equal(scan(root).rows.collect(engine="streaming"), expected)


def test_a_folder_is_read_without_its_bookkeeping_and_a_files_own_column_wins(tmp_path):
    root = tmp_path / "run [1]"
    parts = ["m=2/d=2024-01-31/000000_0", "m=10/d=2024-02-29/a.snappy.parquet"]
    for at, name in enumerate([*parts, "_delta_log/1.checkpoint.parquet"]):
        (root / name).parent.mkdir(parents=True)
        pl.DataFrame({"m": [f"own {at}"]}).write_parquet(root / name)
    for name in ("_SUCCESS", "README", "notes.md", "m=2/.a.parquet.crc", "m=2/a.parquet.md5"):
        (root / name).write_text("no table")
    assert load(root).frame.rows() == [("own 0", date(2024, 1, 31)), ("own 1", date(2024, 2, 29))]


def test_a_damaged_part_is_refused_by_name(tmp_path):
    FRAME.write_parquet(tmp_path / "part-1.parquet")
    (tmp_path / "part-2.parquet").write_bytes((tmp_path / "part-1.parquet").read_bytes()[:-9])
    with pytest.raises(FeatsiftError, match=r"part-2\.parquet: it is not Parquet, or is damaged"):
        scan(tmp_path)


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "xlsx"])
def test_a_file_that_is_not_what_its_suffix_says_is_told_to_be_renamed(tmp_path, suffix):
    FRAME.write_csv(path := tmp_path / f"a.{suffix}")
    for read in (load, scan):
        with pytest.raises(FeatsiftError, match=rf"a\.{suffix}: it is not .* the suffix of its"):
            read(path)


@pytest.mark.parametrize("form", ["parquet", "ipc"])
def test_a_type_that_only_polars_has_is_read(tmp_path, form):
    frame = pl.DataFrame({"a": pl.Series([2**100], dtype=pl.Int128)})
    getattr(frame, f"write_{form}")(path := tmp_path / f"a.{form}")
    assert_frame_equal(load(path).frame, frame)


def with_formula(path, cell):
    """A workbook whose second sheet has this XML as the cell B3."""
    workbook(plain := io.BytesIO(), plain=[["a"], [1]], sums=[["a"], [1], [777], [3]])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as edited:
        for name in source.namelist():
            edited.writestr(name, source.read(name).replace(b'<c r="B3"><v>777</v></c>', cell))
    return path


@pytest.mark.parametrize(
    "cell",
    [
        b'<c r="B3"><f>B2*2</f><v /></c>',
        b'<c r="B3"><f>B2*2</f><v></v></c>',
        b'<c r="B3" t="str"><f>B2*2</f></c>',
        b'<c r="B3"><f t="shared" si="0"/></c>',
    ],
)
def test_a_formula_with_no_saved_value_is_refused_on_the_chosen_sheet_only(tmp_path, cell):
    path = with_formula(tmp_path / "a.xlsx", cell)
    with pytest.raises(
        FeatsiftError, match=r"'sums' of a.xlsx .* as in B3\. Open the file .* save"
    ):
        read_sheet(path, "sums")
    assert read_sheet(path, "plain").cells["0"].to_list() == ["a", "1"]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (b'<c r="B3"><f>B2*2</f><v>2</v></c>', "2"),
        (b'<c r="B3" t="str"><f>""</f><v></v></c>', None),
    ],
)
def test_a_formula_gives_its_saved_value_even_if_that_is_empty(tmp_path, cell, value):
    sheet = read_sheet(with_formula(tmp_path / "a.xlsx", cell), "sums")
    assert sheet.cells["0"].to_list() == ["a", "1", value, "3"]


@pytest.mark.filterwarnings("error")
def test_cells_merged_down_are_filled_and_a_hidden_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet("lists")
        sheet.merge_range("B1:C1", "Sales")
        sheet.write_row("B2", ["region", "amount"])
        sheet.merge_range("B3:B5", "north")
        sheet.write_column("C3", [1, 2, 3, 4])
        hidden.write_column("A1", ["choice", 1])
        hidden.hide()
    assert load(tmp_path / "a.xlsx").frame["region"].to_list() == ["north"] * 3 + [None]
    assert load(tmp_path / "a.xlsx", ReadOptions(sheet="lists")).frame.item() == 1


@pytest.mark.parametrize(
    ("lower", "names"),
    [
        (["Q1", "Q2", "Q1", "Q2"], ["Sales_Q1", "Sales_Q2", "Costs_Q1", "Costs_Q2"]),
        ([2023, 2024, 2023, 2024], ["Sales_2023", "Sales_2024", "Costs_2023", "Costs_2024"]),
        (["units", "price", "rent", "wages"], ["units", "price", "rent", "wages"]),
    ],
)
def test_a_header_of_two_rows_gives_each_column_one_name(tmp_path, lower, names):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "id")
        sheet.merge_range("B1:C1", "Sales")
        sheet.merge_range("D1:E1", "Costs")
        sheet.write_row("B2", lower)
        for row in (2, 3):
            sheet.write_row(row, 0, range(row, row + 5))
    table = load(tmp_path / "a.xlsx")
    assert (table.frame.columns, table.notes) == (["id", *names], ())
    assert table.frame.rows() == [(2, 3, 4, 5, 6), (3, 4, 5, 6, 7)]


def test_a_workbook_gives_times_of_day_and_durations(tmp_path):
    frame = pl.DataFrame({"t": [time(8, 30), time(17)], "d": [timedelta(hours=h) for h in (2, 30)]})
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for at, (series, form) in enumerate(zip(frame, ("hh:mm", "[h]:mm"), strict=True)):
            sheet.write_column(0, at, [series.name, *series], book.add_format({"num_format": form}))
    assert_frame_equal(load(tmp_path / "a.xlsx").frame, frame)


def test_a_title_and_empty_sheets_rows_and_columns_are_passed_over(tmp_path):
    rows = [[], ["Homes"], [], [" a ", None, "b"], [1.234, None, "1,5"], [], ["n/a", None, "2,5"]]
    table = load(workbook(tmp_path / "a.xlsx", blank=[], homes=rows))
    assert table.frame.to_dict(as_series=False) == {"a": [1.234, None], "b": [1.5, 2.5]}
    assert table.notes == (
        "Skipped rows 1-3 of a.xlsx, above the data: 'Homes'.",
        "Skipped row 6 of a.xlsx, with no values.",
    )


def test_digits_typed_as_text_follow_the_decimal_mark_and_number_cells_do_not(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", homes=[["a", "b", "c"], [1.234, "1.234", "1,5"], [1, 2, 3]]
    )
    assert load(path).frame.rows() == [(1.234, 1234, 1.5), (1, 2, 3)]


def test_several_sheets_need_the_sheet_option(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["a"], [1]], new=[["a"], [2]])
    with pytest.raises(FeatsiftError, match=r"'old', 'new'.*--sheet"):
        load(path)
    for sheet in ("new", "2", 2):
        assert load(path, ReadOptions(sheet=sheet)).frame.item() == 2
    with pytest.raises(FeatsiftError, match="no sheet 0"):
        load(path, ReadOptions(sheet=0))


def test_a_sheet_keeps_its_row_numbers_and_tells_its_fractions(tmp_path):
    sheet = read_sheet(workbook(tmp_path / "a.xlsx", homes=[[], ["a", "b"], [1, 2.5]]), None)
    assert sheet.cells.to_dict(as_series=False) == {"0": [None, "a", "1"], "1": [None, "b", "2.5"]}
    assert (sheet.name, sheet.merged, sheet.fractions) == ("homes", set(), {"1": [2]})


def test_the_usual_sheet_is_taken_unless_it_is_empty_or_another_is_wanted(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["a"], [1]], new=[["a"], [2]], blank=[])
    assert read_sheet(path, None, "new").name == "new"
    assert read_sheet(path, "old", "new").name == "old"
    for usual in ("blank", "absent"):
        with pytest.raises(FeatsiftError, match="data on 2 sheets"):
            read_sheet(path, None, usual)


@pytest.mark.parametrize("read", [load, scan])
@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", b""),
        ("csv", b"\n \n"),
        ("csv", b'""'),
        ("csv", bytes(range(256))),
        ("parquet", b"PAR1 cut"),
        ("arrow", b"ARROW1 cut"),
        ("xlsx", b"PK\3\4 cut"),
        ("csv.gz", b"\x1f\x8b cut"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, read, suffix, content):
    (path := tmp_path / f"broken.{suffix}").write_bytes(content)
    with pytest.raises(FeatsiftError, match="broken"):
        read(path)


def test_what_is_no_table_is_refused_with_the_cause(tmp_path):
    for source, cause in [
        (tmp_path, "no Parquet files"),
        (tmp_path / "absent.csv", "no such file"),
        ("file:///absent.csv", "no such file"),
        (np.zeros(3), "rows × columns"),
        (None, "NoneType"),
    ]:
        with pytest.raises(FeatsiftError, match=cause):
            load(source)


@pytest.mark.parametrize("form", ["gzip", "parquet", "ipc", "xlsx"])
def test_a_small_file_that_unpacks_beyond_memory_is_refused(tmp_path, monkeypatch, form):
    path = tmp_path / f"small.{'csv.gz' if form == 'gzip' else form}"
    if form == "gzip":
        path.write_bytes(gzip.compress(b"0,0\n" * 250_000) * 100)
    elif form == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write("A1", 1)
            sheet.write("CV20000", 1)
    else:
        zeros = pl.DataFrame({"a": np.zeros(8_000_000)})
        getattr(zeros, f"write_{form}")(path, compression="zstd")
    monkeypatch.setattr(memory, "free_memory", lambda: 55_000_000)
    with pytest.raises(FeatsiftError, match="GB of memory"):
        load(path)
    if form in ("parquet", "ipc"):
        assert scan(path).rows.head(2).collect().height == 2


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the published files are not here")
@pytest.mark.parametrize(
    ("name", "shape", "texts", "target", "first"),
    [
        ("Concrete_Data.xls", (1030, 9), 0, "Age (day)", 28),
        ("ENB2012_data.xlsx", (768, 10), 0, "Y1", 15.55),
        ("winequality-white.csv", (4898, 12), 0, "quality", 6),
        ("housing.csv", (20640, 10), 1, "median_house_value", 452600),
        ("auto_imports.csv", (201, 26), 10, "column_26", 13495),
    ],
)
def test_published_files_are_read_as_they_are(name, shape, texts, target, first):
    table = load(PUBLISHED / name, ReadOptions(header=False if "auto" in name else None))
    assert (table.frame.shape, table.frame.dtypes.count(pl.String)) == (shape, texts)
    assert (table.frame[target][0], table.notes) == (first, ())
