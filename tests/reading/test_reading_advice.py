"""What an error or a note advises works, as written, from Python and from the command line."""

import ast
import re
import shlex

import polars as pl
import pytest
from selections import selection_of
from tables import planted

import featsift
from featsift import FeatsiftError, tasks
from featsift.cli import main
from featsift.reading import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = planted(rows=30, columns=2).select(pl.all().round(3))
CSV = TABLE.write_csv()
DATED = TABLE.with_columns(t=pl.format("{}/{}/2024", *[pl.int_range(30) % n + 1 for n in (12, 7)]))
CHEAP = {"method": "mrmr_ranking", "max_features": 2, "cv": 2, "n_jobs": 1}
SELECTION = selection_of(TABLE, "x0")


def two_sheets(path, table=TABLE):
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        TABLE.head(3).write_excel(book, "notes")
        table.write_excel(book, "this year")


def advice_in(message):
    """The first option that a message spells out, as flags and as keywords."""
    flags, name, value = re.search(
        r"(--[a-z-]+(?: '[^']*'| [^ (]+)?) \((\w+)=(.+?) in Python", message
    ).groups()
    return shlex.split(flags), {name: ast.literal_eval(value)}


def refusal(action):
    with pytest.raises(FeatsiftError) as caught:
        action()
    return str(caught.value)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


FILES = {
    "sheet": two_sheets,
    "decimal": lambda path: TABLE.with_columns(y=pl.col("y").abs() + 1).write_csv(
        path, decimal_comma=True, float_precision=3
    ),
    "encoding": lambda path: path.write_bytes(
        b"\xef\xbb\xbf" + f"\n{CSV}".encode() + b"Note: \xe9"
    ),
    "separator": lambda path: path.write_text(CSV.replace(",", "~") + "Note: a, b\nNote: c, d, e"),
}


@pytest.mark.parametrize("option", FILES)
def test_the_option_that_a_refusal_names_reads_the_file(folder, capsys, option):
    FILES[option](path := folder / ("table.xlsx" if option == "sheet" else "table"))
    SELECTION.save("s.json")
    message = refusal(lambda: featsift.select(path, "y", **CHEAP))
    flags, options = advice_in(message)
    if option == "separator":  # the message can only give an example
        flags, options = [flags[0], "~"], dict.fromkeys(options, "~")
    assert list(options) == [option]
    selection = featsift.select(path, "y", keep=["x0"], **CHEAP, **options)
    assert selection.transform(path, **options)["x0"].equals(TABLE["x0"])
    assert (
        main(["get", str(path), "selection", "--target", "y", "--method", "mrmr_ranking", *flags])
        == 0
    )
    assert main(["apply", "s.json", str(path), "--out", "out.parquet", *flags]) == 0
    assert pl.read_parquet("out.parquet").equals(TABLE[["x0"]])


@pytest.mark.slow
def test_every_way_in_takes_the_reading_options(folder):
    two_sheets(path := folder / "book.xlsx")
    options, quick = {"sheet": "this year"}, {"cv": 2, "outer_cv": 2, "n_jobs": 1}
    selection = featsift.select(path, "y", **CHEAP, **options)
    assert selection == featsift.select(TABLE, "y", **CHEAP)
    two_sheets(test := folder / "test.xlsx", planted(rows=30, columns=2, seed=1))
    for extra in ({"outer_cv": 2}, {"test": test}):
        assert featsift.evaluate(path, "y", **CHEAP, **options, **extra).beats_constant
    assert featsift.compare(path, "y", "mrmr_ranking", **quick, **options).height == 1
    made = tasks.compute(["selection", "training_features"], path, "y", out=".", **CHEAP, **options)
    out = tasks.apply(made["selection"], path, out="out.parquet", **options)
    for written in (out, made["training_features"]):
        assert pl.read_parquet(written).equals(selection.transform(TABLE))
    flags = ["--target", "y", "--sheet", "2", "--cv", "2", "--outer-cv", "2"]
    assert main(["run", str(path), *flags, "--method", "mrmr_ranking"]) == 0
    assert main(["compare", str(path), *flags, "--methods", "mrmr_ranking"]) == 0
    assert "Did you mean 'sheet'" in refusal(lambda: selection.transform(path, sheets=1))


def test_either_answer_about_the_header_is_taken(folder, capsys):
    (path := folder / "table.csv").write_text(CSV.partition("\n")[2])
    flags, options = advice_in(message := refusal(lambda: featsift.select(path, "column_3")))
    assert featsift.select(path, "column_3", **CHEAP, **options).inputs == ["column_1", "column_2"]
    assert main(["get", str(path), "checked_data", "--target", "column_3", *flags]) == 0
    assert "30 rows" in capsys.readouterr().out
    flags, options = advice_in(message.partition("if it is data")[2])
    assert featsift.read_table(path, **options).height == 29
    assert main(["get", str(path), "checked_data", "--target", str(TABLE["y"][0]), *flags]) == 0


@pytest.mark.slow
def test_the_date_format_that_is_advised_in_fitting_is_taken_and_saved(folder):
    DATED.write_csv("table.csv")
    note = featsift.select("table.csv", "y", **CHEAP).warnings[0]
    flags, options = advice_in(refusal(lambda: featsift.select("table.csv", "y", time="t")))
    assert advice_in(note) == (flags, options)
    assert featsift.select("table.csv", "y", time="t", **CHEAP, **options).features
    words = "run table.csv --target y --keep t --method mrmr_ranking --no-evaluate --out ."
    assert main([*words.split(), *flags]) == 0
    dates = DATED["t"].str.to_date("%d/%m/%Y")
    assert pl.read_parquet("features.parquet")["t"].equals(dates)
    assert featsift.load("selection.json").transform(DATED[1])["t"].item() == dates[1]
    sifter = featsift.FeatureSifter(keep=["t"], **CHEAP, **options).fit(DATED.drop("y"), DATED["y"])
    assert sifter.selection_.transform(DATED)["t"].equals(dates)


def test_the_date_format_that_is_advised_for_new_rows_is_taken(folder):
    dates = DATED.select(pl.col("t").str.to_date("%d/%m/%Y"))
    selection_of(dates, "t").save("s.json")
    DATED.write_csv("table.csv")
    flags, options = advice_in(refusal(lambda: featsift.load("s.json").transform("table.csv")))
    assert featsift.load("s.json").transform("table.csv", **options).equals(dates)
    assert main(["apply", "s.json", "table.csv", "--out", "out.parquet", *flags]) == 0
    assert pl.read_parquet("out.parquet").equals(dates)


@pytest.mark.parametrize(
    ("before", "advice", "after"),
    [
        ("x0,b\n1,2\n1,2,3\n2,3\n", "line 3 .* Mend that line", "x0,b\n1,2\n1,2\n2,3\n"),
        ('x0,b\n1,"a\n2,b\n', "line 2 .* Close it", 'x0,b\n1,"a"\n2,b\n'),
        ("<html>x0</html>", "Save it as CSV", "x0\n1\n"),
        ("x_0,b\n1,2\n", "Did you mean 'x_0'", "x0,b\n1,2\n"),
        ("x0,b\none,2\ntwo,3\n", "'one'. Convert it to numbers", "x0,b\n1,2\n2,3\n"),
    ],
)
def test_a_file_that_is_mended_as_advised_is_applied(folder, capsys, before, advice, after):
    SELECTION.save("s.json")
    words = ["apply", "s.json", "rows.csv", "--out", "out.parquet"]
    (folder / "rows.csv").write_text(before)
    assert re.search(advice, refusal(lambda: SELECTION.transform("rows.csv")))
    assert main(words) == 2
    assert re.search(advice, capsys.readouterr().err)
    (folder / "rows.csv").write_text(after)
    assert main(words) == 0
    assert SELECTION.transform("rows.csv")["x0"][0] == pl.read_parquet("out.parquet")["x0"][0] == 1


@pytest.mark.parametrize("dtype", [pl.Time, pl.Duration("us")])
def test_a_time_written_as_in_the_example_is_read(dtype):
    selection = selection_of(pl.DataFrame(schema={"t": dtype}), "t")
    message = refusal(lambda: selection.transform(pl.DataFrame({"t": ["half past one"]})))
    example = re.search(r"as in (\S+),", message)[1]
    assert selection.transform(pl.DataFrame({"t": [example]}))["t"].count() == 1


def test_the_values_that_a_bad_option_suggests_are_taken(folder):
    (folder / "table.csv").write_text(CSV.replace(",", "\t"))
    encodings = refusal(lambda: featsift.read_table("table.csv", encoding="latin-99"))
    names = re.search(r"Try (\S+), (\S+) or (\S+)\.", encodings).groups()
    assert "'tab'" in refusal(lambda: featsift.read_table("table.csv", separator="tabs"))
    for name in names:
        assert featsift.read_table("table.csv", encoding=name, separator="tab").equals(TABLE)


@pytest.mark.parametrize(
    ("wrong", "advice", "mended"),
    [
        ("%d/%m", "such as '%d/%m/%Y'", "%d/%m/%Y"),
        ({"t": "%d.%m.%Y"}, "Mend the format", {"t": "%d/%m/%Y"}),
        ({"T1": "%d/%m/%Y"}, "no column named 'T1'", {"t": "%d/%m/%Y"}),
    ],
)
def test_a_date_format_that_is_mended_as_advised_is_taken(wrong, advice, mended):
    assert advice in refusal(lambda: featsift.read_table(DATED, date_format=wrong))
    dates = featsift.read_table(DATED, date_format=mended)["t"]
    assert dates.equals(DATED["t"].str.to_date("%d/%m/%Y"))


def test_dates_that_are_mended_as_advised_are_read():
    before, after = ["31/01/2024", "30/01/2024", "01/29/2024"], "29/01/2024"
    assert "Mend such values" in load(pl.DataFrame({"t": before})).notes[0]
    table = load(pl.DataFrame({"t": ["31/01/2024", "30/01/2024", after]}))
    assert (table.frame["t"].dt.strftime("%d/%m/%Y")[-1], table.notes) == (after, ())


def test_a_file_that_is_named_as_advised_is_read(folder):
    (folder / "table.csv").write_text(CSV)
    assert "name one file" in refusal(lambda: featsift.read_table(folder))
    nearest = re.search("mean '(.+)'", refusal(lambda: featsift.read_table("tabel.csv")))[1]
    assert featsift.read_table(nearest).equals(TABLE)
