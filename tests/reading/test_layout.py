"""A layout that is not plain is refused with options that read it, and a selection keeps them."""

import ast
import json
import re
import shlex
from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import featsift
from featsift import FeatsiftError
from featsift.cli import main
from featsift.reading import ReadOptions, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = pl.DataFrame(
    [(date(2020, 1, 1) + timedelta(n), n % 7 + 0.5, 2 * (n % 7) + n % 3 + 0.25) for n in range(40)],
    ["day", "rate", "y"],
    orient="row",
)
HEADER, *ROWS = TABLE.write_csv().splitlines()
METADATA = ["Unit:,Percent,Percent", "Multiplier:,1,1", "Identifier:,R/A,R/B"]
CHEAP = {"method": "mrmr_ranking", "keep": ["rate"], "max_features": 1, "cv": 2, "n_jobs": 1}

# For each, the lines above and below the rows of data
LAYOUTS = {
    "rows of metadata": ([HEADER, *METADATA], []),
    "metadata above the names": (["Series,First one,", *METADATA, HEADER], []),
    "a label under units": ([HEADER, "Unit,kg,cm", "Scale,1,1000"], []),
    "names under names": ([HEADER, "Date,First,Second", "id1,id2,id3"], []),
    "a stacked header": (["Long series,,", ",Share,Retail", ",Index,Price", HEADER], []),
    "a second table": ([HEADER], ["", "Whole years,,", "year,mean,most", "2020,1.5,2.5"]),
    "a second table with the same names": ([HEADER], ["", HEADER, "2021-01-01,1.5,2.5"]),
    "two more tables": ([HEADER], ["", "year,mean,most", "2020,1.5,2.5"] * 2),
    "a second table at once": ([HEADER], ["year,mean,most", "2020,1.5,2.5"]),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(lines, name="table.csv", encoding="utf-8"):
    if name.endswith(".xlsx"):
        with xlsxwriter.Workbook(name, {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line.split(","))
    else:
        with open(name, "w", encoding=encoding) as file:
            file.write("\n".join(lines) + "\n")
    return name


def list_advice(path, **options):
    """Each set of options that the refusal of a file spells out, as flags and as keywords."""
    with pytest.raises(FeatsiftError) as caught:
        featsift.read_table(path, **options)
    found = re.findall(r"(--[a-z-]+[^()]*) \((\w+=[^()]+) in Python\)", str(caught.value))
    calls = (ast.parse(f"f({keywords})", mode="eval").body for _, keywords in found)
    options = ({each.arg: ast.literal_eval(each.value) for each in c.keywords} for c in calls)
    return [(shlex.split(flags), each) for (flags, _), each in zip(found, options, strict=True)]


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_options_that_a_refusal_names_read_the_table_and_are_kept(layout, name):
    above, below = LAYOUTS[layout]
    path = write([*above, *ROWS, *below], name)
    options = list_advice(path)[0][1]
    assert_frame_equal(featsift.read_table(path, **options), TABLE)

    featsift.select(path, "y", **CHEAP, **options).save("selection.json")
    selection = featsift.load("selection.json")
    for rows in (ROWS, ROWS[:1], ROWS * 2):
        rates = [float(row.split(",")[1]) for row in rows]
        assert selection.transform(write([*above, *rows, *below], name))["rate"].to_list() == rates
    assert selection.transform(write([HEADER, *ROWS], name)).equals(TABLE[["rate"]])


def test_the_flags_read_the_table_and_do_not_cut_the_new_rows(capsys):
    path = write([HEADER, *METADATA, *ROWS, "", "Whole years", "year,mean", "2020,1.5"])
    first = list_advice(path)[0]
    flags = [*first[0][:2], *list_advice(path, **first[1])[0][0]]
    assert flags == ["--header-row", "1", "--data-rows", "5-44"]
    new = write([HEADER, *METADATA, *ROWS * 3], "new.csv")
    words = "--target y --method mrmr_ranking --keep rate --cv 2 --no-evaluate --out ."
    assert main(["run", path, *words.split(), *flags, "--new-rows", new]) == 0
    assert pl.read_parquet("features.parquet")["rate"].equals(TABLE["rate"])
    assert "lines 45-124" not in "".join(capsys.readouterr())
    assert main(["apply", "selection.json", new, "--out", "new.parquet"]) == 0
    assert pl.read_parquet("new.parquet").height == 120


def test_the_advised_end_of_a_first_table_is_above_its_totals():
    path = write([HEADER, *ROWS, "Total,135,280", "", "year,a,b", "2020,1.5,2.5"])
    assert list_advice(path)[0][1] == {"data_rows": "2-41"}


def test_rows_in_doubt_are_data_if_the_user_says_so():
    path = write([HEADER, *ROWS, "2020-03-01,1.5,2.5", "soon,low,high", *ROWS])
    assert featsift.read_table(path, **list_advice(path)[-1][1]).height == 82


def test_the_repeated_headers_of_joined_files_are_left_out_once_named():
    path = write([HEADER, *ROWS[:10], HEADER, *ROWS[10:30], HEADER, *ROWS[30:]])
    options = list_advice(path)[0][1]
    assert options == {"data_rows": "2-11,13-32,34-"}
    selection = featsift.select(path, "y", **CHEAP, **options)
    assert selection.transform(write([HEADER, ROWS[0], HEADER, *ROWS[1:]])).equals(TABLE[["rate"]])


@pytest.mark.parametrize("notes", [[], ["Northfield", "Grid 12E 56N, latitude 52.1, 40 m high"]])
@pytest.mark.parametrize("units", [[], ["       mm   degC"]])
def test_columns_aligned_by_spaces_are_read_under_notes_and_units(notes, units):
    path = write([*notes, *(line.replace(",", "   ") for line in (HEADER, *units, *ROWS))])
    options = list_advice(path)[0][1] if notes else {}
    assert_frame_equal(featsift.read_table(path, **options), TABLE)


def test_a_ragged_line_can_be_left_out():
    path = write([HEADER, *ROWS[:20], "2020-03-01,1,2,3", *ROWS[20:]])
    options = list_advice(path)[0][1]
    table = load(path, ReadOptions(**options))
    assert_frame_equal(table.frame, TABLE)
    assert table.notes == ("Skipped line 22 of table.csv, outside data_rows.",)


def test_a_row_with_two_stray_words_of_its_own_is_data():
    rows = [f"S{n},{n},{n}.5" for n in range(40)]
    assert featsift.read_table(write(["s,a,b", *rows, "S40,ND,BDL", *rows])).height == 81


@pytest.mark.parametrize("first", ["about 3", "３"])
def test_an_odd_first_cell_among_numbers_raises_no_doubt(first):
    assert featsift.read_table(write(["a,b", f"{first},1", *["1,2"] * 30])).height == 31


def test_a_lone_unit_far_to_the_right_is_no_row():
    path = write([",".join("abcdefghijkl"), "," * 11 + "kg", *[",".join("1" * 12)] * 30])
    assert list_advice(path)[0][1] == {"header_row": 1, "data_rows": "3-"}


@pytest.mark.parametrize("words", ["refused,unknown", "n/a,n/a", "refused,3.5"])
def test_words_that_stand_for_missing_values_raise_no_doubt(words):
    lines = [HEADER, f"2020-03-01,{words}", *ROWS, "", f",{words}", *ROWS]
    assert featsift.read_table(write(lines)).height == 82


@pytest.mark.parametrize("data_rows", ["4-13", "4:13", (4, 13), [4, 13], range(4, 14), "4-8, 9-13"])
@pytest.mark.parametrize("header_row", [None, 3, "3"])
def test_the_lines_are_counted_from_1_and_what_lies_outside_is_not_parsed(header_row, data_rows):
    path = write(["A; title", "", HEADER, *ROWS[:10], '"no, end'])
    table = load(path, ReadOptions(header_row=header_row, data_rows=data_rows))
    assert_frame_equal(table.frame, TABLE[:10])
    assert [note.split(" of ")[0] for note in table.notes] == [
        "Skipped lines 1-2",
        "Skipped line 14",
    ]


def test_data_rows_alone_takes_the_names_above_them():
    path = write(["a,b", "1,2", "", '"Second', HEADER, *ROWS])
    assert featsift.read_table(path, data_rows="2-2").rows() == [(1, 2)]
    assert featsift.read_table(path, header_row=5).equals(TABLE)
    assert featsift.read_table(write(['"Report', HEADER, *ROWS]), header_row=2).equals(TABLE)
    path = write(["a,b,c", "1,2,3", "", HEADER, *ROWS])
    assert featsift.read_table(path, data_rows="15-").equals(TABLE[10:])
    assert featsift.read_table(path, data_rows="15-", header=False).shape == (30, 3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"header_row": 0}, "header_row"),
        ({"header_row": True}, "header_row"),
        ({"header_row": 99}, "header_row is 99"),
        ({"header_row": 1, "header": False}, "Unset one"),
        ({"data_rows": 100}, "first and the last line"),
        ({"data_rows": "9-3"}, "first and the last line"),
        ({"data_rows": "5-,7-9"}, "first and the last line"),
        ({"data_rows": "0-9"}, "counted from 1"),
        ({"data_rows": "1-9"}, "--header-row"),
        ({"data_rows": "99-"}, "empty in lines 99-"),
        ({"data_rows": "3-9", "header_row": 3}, "start below header_row"),
    ],
)
def test_lines_that_cannot_be_are_refused(options, words):
    path = write([HEADER, *ROWS])
    for read in (featsift.read_table, lambda *a, **k: featsift.select(*a, "y", **k)):
        with pytest.raises(FeatsiftError, match=words):
            read(path, **options)


def fit(lines, target="y", keep="rate", *, name="table.csv", writing="utf-8", **options):
    path = write(lines, name, writing)
    featsift.select(path, target, **CHEAP | {"keep": [keep]}, **options).save("selection.json")
    return featsift.load("selection.json")


def test_a_file_without_a_header_is_followed_by_others_of_its_width():
    selection = fit(ROWS, "column_3", "column_2", header=False)
    assert selection.transform(write(ROWS[:1])).rows() == [(0.5,)]
    assert selection.transform(write(["column_2", "1.5"])).rows() == [(1.5,)]
    with pytest.raises(FeatsiftError, match="--no-header"):
        selection.transform(write([row.partition(",")[2] for row in ROWS]))


def test_names_that_look_like_data_are_found_again_under_any_title():
    selection = fit(["1,2023,2024", *ROWS], "2024", "2023", header=True)
    assert selection.transform(write(["Sales", "", "1,2023,2024", ROWS[1]])).rows() == [(1.5,)]


def test_the_separator_and_the_meaning_of_quotes_are_kept():
    lines = ["note~rate~y", *(f'"{n % 2}, a~{n % 7}~{n}' for n in range(40))]
    selection = fit(lines, keep="note", separator="~", quotes=False)
    assert selection.transform(write(lines[:2])).rows() == [('"0, a',)]
    assert selection.transform(write(["rate,note", '1,"x, y"'])).rows() == [("x, y",)]


def test_the_encoding_is_kept_where_a_few_rows_could_not_show_it():
    lines = ["town,y", *(f"{('Brno', 'Děčín')[n % 2]},{n % 2 + n / 99}" for n in range(40))]
    selection = fit(lines, keep="town", writing="cp852", encoding="cp852")
    for encoding in ("cp852", "utf-8", "utf-16"):
        assert selection.transform(write(lines[:3], encoding=encoding))["town"][1] == "Děčín"


def test_the_sheet_is_kept():
    with xlsxwriter.Workbook("book.xlsx") as book:
        TABLE.head(3).write_excel(book, "first days")
        TABLE.write_excel(book, "all")
    selection = featsift.select("book.xlsx", "y", sheet=2, **CHEAP)
    assert selection.transform("book.xlsx").equals(TABLE[["rate"]])


def test_skipped_lines_are_known_again_by_their_labels(folder):
    selection = fit([HEADER, *METADATA, "Depth,10,10", *ROWS], data_rows="6-")
    assert "Depth" not in json.dumps(json.loads((folder / "selection.json").read_text())["data"])
    changed = [HEADER, "Unit:,Share,Share", "Multiplier:,5,5", "Depth,20,20", ROWS[0]]
    assert selection.transform(write(changed)).rows() == [(0.5,)]
    with pytest.raises(FeatsiftError, match="--data-rows '4-'"):
        selection.transform(write([HEADER, METADATA[0], "Updated:,1,1", *ROWS]))


def test_new_rows_end_only_at_the_line_that_ended_the_fitted_ones():
    for below, data_rows in ((["", "Whole years,,", "year,a,b"], "2-41"), ([], "2-31")):
        selection = fit([HEADER, *ROWS, *below], data_rows=data_rows)
        assert selection.transform(write([HEADER, *ROWS * 2, *below])).height == 80
        with pytest.raises(FeatsiftError, match="line 43"):
            selection.transform(write([HEADER, *ROWS, "", "soon,low,high", *ROWS]))


def test_the_first_table_is_not_taken_for_the_fitted_second():
    lines = [HEADER, *ROWS[:10], "", HEADER, *ROWS[10:], "", HEADER, ROWS[0]]
    selection = fit(lines, data_rows="14-43")
    with pytest.raises(FeatsiftError, match="--data-rows"):
        selection.transform(write([HEADER, ROWS[0], *lines[1:]]))


def test_a_first_new_row_with_stray_words_is_not_taken_for_units():
    selection = fit([HEADER, *ROWS])
    assert selection.transform(write([HEADER, ",low,high", *ROWS])).height == 41


def test_units_that_were_skipped_in_fitting_are_skipped_again_even_if_they_change():
    selection = fit([HEADER, "-,m,kg", *ROWS])
    for units in ("-,m,kg", "-,cm,g"):
        assert selection.transform(write([HEADER, units, ROWS[0]])).rows() == [(0.5,)]


def test_lines_that_the_user_leaves_out_are_not_quoted():
    path = write(["name,age", "Ann Example,31", "", HEADER, *ROWS])
    assert load(path, ReadOptions(header_row=4)).notes == (
        "Skipped lines 1-3 of table.csv, above the data.",
    )


def test_years_can_be_names():
    rows = [f"town {n},{n},{n + 0.5}" for n in range(30)]
    path = write(["town,a,b", *rows, "", "sector,2022,2023", "farms,1,2"])
    assert list_advice(path)[0][1] == {"data_rows": "2-31"}
    path = write(
        [
            "Source,Bank",
            "Updated,today",
            "",
            "name,code,2021,2022,2023",
            *[f"a,{r},1" for r in rows],
        ]
    )
    assert featsift.read_table(path, **list_advice(path)[0][1]).shape == (30, 5)


@pytest.mark.parametrize("edit", [{"separator": "ab"}, {"encoding": "nope"}, {"labels_above": 1}])
def test_a_damaged_saved_layout_is_refused(folder, edit):
    fit([HEADER, *ROWS])
    saved = json.loads((folder / "selection.json").read_text())
    saved["data"]["layout"] |= edit
    (folder / "selection.json").write_text(json.dumps(saved))
    with pytest.raises(FeatsiftError, match=r"data\.layout"):
        featsift.load("selection.json")
