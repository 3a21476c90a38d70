"""Any rows of a fitted file, under its header, transform as they did among the rest."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from selections import selection_of
from tables import get

from featsift.reading import ReadOptions, load
from featsift.reading.spellings import apply_spelling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 40
DAYS = [dt.datetime(2023, 1, 1) + dt.timedelta(days=9 * row) for row in range(ROWS)]


def cells(usual, *odd):
    """A column whose first cells are odd ones."""
    return [*odd, *(usual(row) for row in range(len(odd), ROWS))]


def dated(form, *odd):
    return cells(lambda row: DAYS[row].strftime(form), *odd)


def zoned(row):
    return DAYS[row].strftime("%FT08:30:00") + ("+02:00" if 3 < DAYS[row].month < 11 else "+01:00")


COLUMNS = {
    "points": cells(lambda row: f"{row + 1}.125", "0.5"),
    "commas": cells(lambda row: f"{row + 1},125", "0,5"),
    "thousands": cells(lambda row: f"{row + 1},250", "1,250.5"),
    "european": cells(lambda row: f"{row + 1}.250", "1.250,5"),
    "fractions": cells(lambda row: f"{row}.5"),
    "percent": cells(lambda row: f"{row}%", "7", "NA"),
    "late_float": cells(str, "2.5", "1e3"),
    "stray": cells(str, "oops", "true", "?"),
    "stray_mark": cells(lambda row: f"{row}.5", "1,5"),
    "truths": cells(lambda row: ("TRUE", "false")[row % 2], "?"),
    "levels": cells(lambda row: ("0", "1", "3+", "1.0", "01", "NA", "2,5", "2.0", "x")[row % 9]),
    "day_first": dated("%d/%m/%Y", "unknown"),
    "month_first": dated("%m/%d/%y"),
    "stray_date": dated("%F", "31.01.2024"),
    "mostly_midnight": dated("%F", "2023-01-01 08:30:00.5"),
    "zoned": cells(zoned, "2023-01-01 08:30"),
    "clock": cells(lambda row: f"{row % 24}:{row:02}:00", "late"),
    "wait": cells(lambda row: f"{row}:00:00"),
    "digits": cells(lambda row: str(int(DAYS[row].strftime("%d%m%Y"))), "never"),
    "born": cells(lambda row: f"01/02/{30 + row}"),
}
FORMATS = {"digits": "%d%m%Y", "born": "%d/%m/%y[1930-2029]"}


def fit(path, names, **options):
    """A selection of these columns as they are, which reads as one that was fitted on the file."""
    summary = get(path, "checked_data", keep=names, **options).summary
    frame = load(path, ReadOptions(**options)).frame
    selection = selection_of(frame, *names)
    selection._data |= {"reading": summary.reading, "layout": summary.layout}
    return selection, frame.select(names)


@settings(max_examples=25)
@given(
    names=st.lists(st.sampled_from(sorted(COLUMNS)), min_size=2, max_size=5, unique=True),
    subsets=st.lists(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=3), max_size=2),
    separator=st.sampled_from(",;"),
)
def test_any_rows_of_the_fitted_file_transform_as_they_did_in_it(
    tmp_path_factory, names, subsets, separator
):
    path = tmp_path_factory.mktemp("rows") / "table.csv"
    table = pl.DataFrame({name: COLUMNS[name] for name in names} | {"y": np.arange(ROWS)})
    table.write_csv(path, separator=separator)
    formats = {name: FORMATS[name] for name in names if name in FORMATS}
    selection, read = fit(path, names[1:], date_format=formats or None)
    for rows in ([0], [1], [4], *subsets):
        table[rows].write_csv(path, separator=separator)
        features = selection.transform(path)
        assert_frame_equal(features, read[rows], check_exact=True)


def test_one_of_more_stray_words_than_are_saved_is_missing_in_a_row_of_its_own(tmp_path):
    values = [f"<{row}" if row < 30 else str(row) for row in range(3000)]
    table = pl.DataFrame({"a": values, "y": np.arange(3000) % 97})
    table.write_csv(path := tmp_path / "table.csv")
    selection, _ = fit(path, ["a"])
    table[9].write_csv(path)
    assert selection.transform(path).item() is None


def test_a_tables_spellings_read_a_further_part_and_mark_what_they_cannot(tmp_path):
    names = sorted(COLUMNS.keys() - FORMATS.keys())
    written = pl.DataFrame({name: COLUMNS[name] for name in names})
    written.write_csv(tmp_path / "table.csv")
    table = load(tmp_path / "table.csv", ReadOptions(data_rows=f"2-{ROWS + 1}"))
    for column in written[3:].vstack(
        written[:2].with_columns(pl.Series(n, ["?", "!"]) for n in names)
    ):
        values, unread, _ = apply_spelling(column, table.spellings[column.name])
        assert values[:-2].to_list() == table.frame[column.name][3:].to_list()
        assert unread.arg_true().to_list() == ([] if column.name == "levels" else [ROWS - 2])
