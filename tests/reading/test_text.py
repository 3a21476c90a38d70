import gzip
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from featsift.errors import FeatsiftError
from featsift.reading import Expected, ReadOptions, load, read_table

CSV = "city,price,rooms\nZürich,1234.5,3\nMünchen,0.25,\nKöln,-7.0,1200\n"
CLEAN = pl.DataFrame(
    {"city": ["Zürich", "München", "Köln"], "price": [1234.5, 0.25, -7.0], "rooms": [3, None, 1200]}
)


@pytest.fixture
def read(tmp_path):
    def read(content, text=(), **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, ReadOptions(**options), Expected(text))

    return read


def column(values):
    return "x,y\n" + "".join(f'"{value}",{row}\n' for row, value in enumerate(values))


SPELLINGS = {
    "clean": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "thousands": CSV.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "thousands with points": "city;price;rooms\nZürich;1.234,5;3\nMünchen;0,25;\nKöln;-7;1.200\n",
    "thousands with spaces": CSV.replace("1234", "1\u202f234").replace("1200", "1 200"),
    "currency": CSV.replace("0.25", "$0.25").replace("-7.0", "−7 €"),
    "lettered currency": CSV.replace("1234.5", '"US$1,234.50"').replace("-7.0", "-US$7"),
    "currency code": CSV.replace("0.25", "CHF 0.25").replace("-7.0", "-7 CHF"),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "empty rows around": f"\n,,\n{CSV}\n,,\n",
    "another separator's spaces": CSV.replace(",", "; "),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "spaces": CSV.replace(",", " , "),
    "spaces around quotes": CSV.replace(",0.25,", ', "0.25" ,'),
} | {na: CSV.replace("0.25,", f"0.25,{na}") for na in ("NA", "N/A", "?", "#N/A", "null", "NaN")}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_gives_the_clean_frame_without_a_note(read, spelling):
    table = read(SPELLINGS[spelling])
    assert_frame_equal(table.frame, CLEAN)
    assert table.notes == ()


def test_the_suffix_decides_the_format(tmp_path):
    (packed := tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    assert_frame_equal(read_table(packed), CLEAN)
    (text := tmp_path / "a.csv").write_text("PAR1,PK\n1,2\n")
    assert read_table(text).columns == ["PAR1", "PK"]
    CLEAN.write_parquet(text)
    with pytest.raises(FeatsiftError, match=r"give it that suffix, such as \.parquet"):
        read_table(text)


def test_empty_rows_within_the_data_are_skipped_and_told(read):
    table = read(CSV.replace("\n", "\n\n,,\n"))
    assert_frame_equal(table.frame, CLEAN)
    assert table.notes == ("Skipped lines 2-3, 5-6, 8-9 of table.csv, with no values.",)


@pytest.mark.parametrize("sign", "€£")
def test_prices_from_a_spreadsheet_are_numbers(read, sign):
    rows = "".join(f"{('tea', 'milk')[n % 2]};{n},{n + 10} {sign}\n" for n in range(80))
    assert read(f"item;price\n{rows}".encode("cp1252")).frame["price"][1] == 1.11


@pytest.mark.parametrize("separator", ["¦", "§", "~"])
def test_any_character_can_be_named_as_the_separator(read, separator):
    content = 'a,b\n1,"x,y"\n'.replace(",", separator)
    assert read(content, separator=separator).frame.rows() == [(1, f"x{separator}y")]


@pytest.mark.parametrize(
    ("content", "encoding"), [(CSV, "cp1252"), ("都市,価格\n東京,1\n大阪,2\n京都,3\n", "shift_jis")]
)
def test_a_legacy_encoding_is_found_and_named(read, content, encoding):
    table = read(content.encode(encoding))
    assert_frame_equal(table.frame, read(content).frame)
    assert "--encoding" in table.notes[0]
    assert read(content.encode(encoding), encoding=encoding).notes == ()


def test_an_accent_far_down_the_file_is_decoded(read):
    content = "a,b\n" + "Paris,1\n" * 40_000 + "Zürich,2\n"
    assert read(content).frame["a"][-1] == "Zürich"


@pytest.mark.parametrize("title", ["Homes\n", "Homes,,\n,,\n", "Homes, 2024\n\nBy hand\n"])
def test_a_title_is_skipped_and_told(read, title):
    table = read(title + CSV)
    assert_frame_equal(table.frame, CLEAN)
    assert "Homes" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (CSV + "Total,1227.75,1203\n", "totals"),
        (CSV + ",1227.75,1203\n", "totals"),
        (CSV + "Total,1227.75,1203\n\nFigures are provisional\n", "totals"),
        (CSV + ',"1,227.75","1,203"\nSource: a survey, 2024\n', "totals"),
        (CSV + "Total,1227.75,1203\nSource: ONS, BEA, IMF\n", "totals"),
        (CSV + "Total,1227.75,1203\nAverage,409.25,601.5\nMade by us, 2024\n", "totals"),
        (CSV + "Total (all cities),1227.75,1203\n", "totals"),
        (CSV + "All cities,1227.75,\nProvisional\n", "totals"),
        (CSV + "\nSource: a survey,,\nAll rights reserved,,\n", "Source: a survey"),
        (CSV.replace("rooms\n", "rooms\n,EUR,-\n"), "EUR -"),
    ],
)
def test_a_row_of_totals_units_or_footnotes_is_left_out_and_told(read, content, told):
    table = read(content)
    assert_frame_equal(table.frame, CLEAN)
    assert told in table.notes[0]


@pytest.mark.parametrize("name", ["Total Recall", "All", "Average"])
def test_a_last_row_that_only_sounds_like_totals_is_data(read, name):
    table = read(CSV + f"{name},5.5,2\n")
    assert (table.frame["city"][-1], table.notes) == (name, ())


def test_repeated_and_empty_names_are_made_unique_and_told(read):
    table = read(",a,a,a_2,^b$,*\n1,2,3,4,5,6\n")
    assert table.frame.columns == ["column_1", "a", "a_3", "a_2", "^b$", "*"]
    assert table.frame.row(0) == (1, 2, 3, 4, 5, 6)
    assert "'column_1', 'a_3'" in table.notes[0]


@pytest.mark.parametrize("name", ['{"k": 1}', "<h1>", "x[0]", "=1+1", "価格"])
def test_an_odd_name_comes_back_unchanged(read, name):
    assert read(f"{name},b\n1,2\n").frame.columns == [name, "b"]


def test_a_late_thousands_point_among_decimal_commas_is_not_a_fraction(read):
    assert read("a;b\n" + "1,5;2\n" * 100 + "1.234;2\n").frame["a"][-1] == 1234


def test_a_late_decimal_is_not_rounded(read):
    assert read("a,b\n" + "1,2\n" * 50_000 + "1.5,2\n").frame["a"][-1] == 1.5


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ([2**53 + 1, 1], [2**53 + 1, 1]),
        ([2**70 + 1, 1], [2**70 + 1, 1]),
        (["1e3", "-inf", "NaN"], [1000.0, float("-inf"), None]),
        (["TRUE", "false", ""], [True, False, None]),
        (["2024-01-02", "NA"], [date(2024, 1, 2), None]),
        (["2024-01-02T03:04", "2024-01-03"], [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 3)]),
        (["2024-01-02T03:00:00Z"], [datetime(2024, 1, 2, 3, tzinfo=UTC)]),
        (["(1,200.5)", "3-", "１２"], [-1200.5, -3, 12]),
        (["2024/01/02"], [date(2024, 1, 2)]),
        (["2 Jan 2024", "3 March 2024"], [date(2024, 1, 2), date(2024, 3, 3)]),
        (["01/02/2024"], ["01/02/2024"]),
        (["2024-13-45"], ["2024-13-45"]),
        (["NA", "None", "EU"], ["NA", "None", "EU"]),
        (["5%", "12.5%"], [0.05, 0.125]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
        (["a\nb", "c,d"], ["a\nb", "c,d"]),
    ],
)
def test_a_column_takes_the_type_that_its_values_share(read, written, values):
    assert read(column(written)).frame["x"].to_list() == values


def test_a_stray_word_is_missing_and_named_with_its_row(read):
    table = read('a,b\n1.5,"two\nlines"\noops,x\n2.5,y\n')
    assert table.frame["a"].to_list() == [1.5, None, 2.5]
    assert table.notes == ("Column 'a' holds numbers, so 'oops' in row 4 was read as missing.",)


def test_a_column_named_as_text_keeps_its_zeros(read):
    assert read(column(["007", "NA"]), text=["x"]).frame["x"].to_list() == ["007", "NA"]


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [('a,b\n"1,234",1\n', 1234, 1.234), ("a;b\n1.234;1\n", 1.234, 1234)],
)
def test_a_mark_that_could_be_either_needs_the_decimal_option(read, content, point, comma):
    with pytest.raises(FeatsiftError, match=r"column 'a', row 2.*--decimal"):
        read(content)
    assert read(content, decimal=".").frame["a"][0] == point
    assert read(content, decimal=",").frame["a"][0] == comma


def test_a_first_row_like_data_needs_the_header_option(read):
    content = "3,?,audi\n1,164,bmw\n2,158,audi\n"
    with pytest.raises(FeatsiftError, match="--no-header"):
        read(content)
    assert read(content, header=False).frame["column_2"].to_list() == [None, 164, 158]
    assert read(content, header=True).frame.columns == ["3", "?", "audi"]


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", "1", "1,2,3,", '1,2,"3'])
@pytest.mark.parametrize("rows_before", [0, 300])
def test_a_ragged_row_is_refused_with_its_line(read, row, rows_before):
    content = 'a,b,c\n1,"x\ny",\n' + "1,x,3\n" * rows_before + row + "\n4,z,6\n"
    with pytest.raises(FeatsiftError, match=f"line {rows_before + 4} "):
        read(content)


def test_rows_that_lack_only_a_last_field_are_read_and_told(read):
    table = read("a,b,c\n1,2,3\n4,5\n6,7\n8,9\n")
    assert table.frame["c"].to_list() == [3, None, None, None]
    assert "lines 3-5 of table.csv" in table.notes[0]
    assert read("a,b,note\n1,2,late\n3,4\n").frame["note"].to_list() == ["late", None]


def test_a_long_field_is_read(read):
    assert len(read(f'a,b\n1, "{"x" * 2_000_000}"\n').frame["b"][0]) == 2_000_000


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a\n1\n2\n", [(1,), (2,)]),
        ("a,b\n", []),
        (",a\n0,1.5\n1,2.5\n", [(0, 1.5), (1, 2.5)]),
        ("a,b\n1,2,\n3,4,\n", [(1, 2), (3, 4)]),
        ("a,b,\n1,2\n3,4\n", [(1, 2), (3, 4)]),
        ('a,b\n1,5" nail\n2,x\n', [(1, '5" nail'), (2, "x")]),
        ("a   b\n1  2.5\n10 3.5\n", [(1, 2.5), (10, 3.5)]),
    ],
)
def test_odd_shapes_keep_every_row(read, content, rows):
    assert read(content).frame.rows() == rows


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "nope"},
        {"sheet": 1.5},
        {"header": 0},
        {"quotes": "some"},
    ],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(FeatsiftError, match=next(iter(options))):
        ReadOptions(**options)


def test_read_table_gives_its_notes_as_warnings(tmp_path):
    (tmp_path / "a.csv").write_text("Homes\n" + CSV, encoding="utf-8")
    with pytest.warns(UserWarning, match="Homes"):
        assert_frame_equal(read_table(tmp_path / "a.csv"), CLEAN)
