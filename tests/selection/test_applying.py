"""A selection on new rows: `transform`, `expressions` and `featsift apply`."""

import datetime as dt

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from selections import selection_of

from featsift import FeatsiftError
from featsift.cli import main

TABLE = pl.DataFrame(
    {
        "id": ["007", "008", "009"],
        "a": [1, 2, 3],
        "b": [2.0, 0.0, -1.0],
        "zip": ["01234", None, "99999"],
        "new": [True, None, False],
        "day": [dt.date(2024, 1, 31), None, dt.date(2024, 2, 1)],
        "y": [0.0, 1.0, 2.0],
    }
)
SELECTION = selection_of(TABLE, ("a", "/", "b"), "zip", "a", "new", "day")
EXPECTED = TABLE["zip", "a", "new", "day"].insert_column(0, pl.Series("a/b", [0.5, None, -3.0]))


@pytest.fixture
def apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SELECTION.save("selection.json")
    TABLE.write_parquet("rows.parquet")
    return lambda words: main(["apply", "selection.json", *words.split()])


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        TABLE.select(TABLE.columns[::-1]),
        TABLE.with_columns(pl.lit([1]).alias("a/b")),
        TABLE.select(SELECTION.inputs),
        TABLE.cast({"a": pl.UInt8, "b": pl.Decimal(5, 2), "zip": pl.Categorical}),
        TABLE.to_arrow(),
    ],
)
def test_order_other_columns_and_storage_types_change_nothing(rows):
    assert_frame_equal(SELECTION.transform(rows), EXPECTED)


def test_a_pandas_frame_gives_the_same_values():
    result = SELECTION.transform(TABLE.to_pandas(date_as_object=True))
    assert result.rows() == EXPECTED.rows()


def test_expressions_give_the_same_in_the_users_own_query():
    assert_frame_equal(TABLE.select(SELECTION.expressions()), EXPECTED)


def test_a_lazy_frame_stays_lazy_and_other_columns_are_never_computed():
    failing = TABLE.lazy().with_columns(y=pl.col("day").cast(pl.String).cast(pl.Int64))
    result = SELECTION.transform(failing)
    assert isinstance(result, pl.LazyFrame)
    assert_frame_equal(result.collect(), EXPECTED)


@pytest.mark.parametrize("row", range(3))
def test_one_row_gives_what_it_gives_in_a_batch(row, tmp_path):
    alone = pl.DataFrame([TABLE.row(row, named=True)])  # a gap alone has no type
    alone.write_csv(tmp_path / "row.csv")
    for source in (alone, tmp_path / "row.csv"):
        assert_frame_equal(SELECTION.transform(source), EXPECTED[row])


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64])
@pytest.mark.parametrize("name", ["b", "zip", "new", "day"])
def test_a_needed_column_that_is_all_null_may_have_any_type(name, dtype):
    gaps = TABLE.with_columns(pl.lit(None, dtype).alias(name))
    typed = gaps.with_columns(pl.lit(None, TABLE.schema[name]).alias(name))
    assert_frame_equal(SELECTION.transform(gaps), SELECTION.transform(typed))


def test_no_rows_give_no_rows_and_no_features_keep_the_rows():
    assert_frame_equal(SELECTION.transform(TABLE.clear()), EXPECTED.clear())
    assert selection_of(TABLE).transform(TABLE).shape == (3, 0)


def test_an_unseen_level_and_a_first_fraction_come_through():
    result = SELECTION.transform(TABLE.with_columns(zip=pl.lit("unseen"), a=2.5))
    assert result.row(0)[:3] == (1.25, "unseen", 2.5)


def test_an_absent_column_is_named_with_the_nearest():
    with pytest.raises(FeatsiftError, match=r"lacks 'zip'.*Did you mean 'zips'"):
        SELECTION.transform(TABLE.rename({"zip": "zips"}))


def test_headers_in_another_letter_case_are_matched_and_told(tmp_path):
    TABLE.rename(str.upper).write_csv(tmp_path / "rows.csv")
    with pytest.warns(UserWarning, match="'ZIP'.*another letter case"):
        assert_frame_equal(SELECTION.transform(tmp_path / "rows.csv"), EXPECTED)


@pytest.mark.parametrize("target", ["y", "A"])
def test_a_column_is_never_taken_for_its_twin_in_another_case(target):
    selection = selection_of(TABLE.with_columns(A=0), "a", target=target)
    with pytest.raises(FeatsiftError, match="lacks 'a'"):
        selection.transform(pl.DataFrame({"A": [0]}))


def test_words_where_numbers_were_are_refused_with_an_example():
    with pytest.raises(FeatsiftError, match=r"'b' held numbers.*'two'"):
        SELECTION.transform(TABLE.with_columns(b=pl.Series(["1", "two", "3"])))


@pytest.mark.parametrize(
    ("out", "read"), [("out.parquet", pl.read_parquet), ("new/out.arrow", pl.read_ipc)]
)
@pytest.mark.parametrize("source", ["rows.parquet", "rows.csv", "rows.csv --decimal ,"])
def test_apply_writes_every_row_in_order_with_the_passthrough(apply, source, out, read):
    european = {"separator": ";", "decimal_comma": True} if "," in source else {}
    TABLE.write_csv("rows.csv", **european)
    assert apply(f"{source} --out {out} --passthrough ID a") == 0
    assert_frame_equal(read(out), EXPECTED.with_columns(TABLE["id"]))


def test_a_formula_stays_text_in_a_file_for_spreadsheets(apply, tmp_path):
    TABLE.with_columns(zip=pl.Series(["=1+1", "-5", "@x"])).write_parquet("rows.parquet")
    assert apply("rows.parquet --out out.csv") == 0
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(",")[1] for line in lines] == ["zip", "'=1+1", "-5", "'@x"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lacking.parquet --out out.parquet", "lacks 'b'"),
        ("damaged.parquet --out out.parquet", "damaged.parquet"),
        ("absent.csv --out out.parquet", "no such file"),
        ("rows.parquet --out out.parquet --passthrough idd", "Did you mean 'id'"),
        ("rows.parquet --out out.xlsx", "End it with .parquet"),
        ("rows.parquet --out rows.parquet", "is an input"),
        ("rows.parquet --out selection.json", "is an input"),
    ],
)
def test_a_mistake_exits_2_and_changes_no_file(apply, tmp_path, capsys, words, cause):
    TABLE.drop("b").write_parquet("lacking.parquet")
    (tmp_path / "damaged.parquet").write_bytes((tmp_path / "rows.parquet").read_bytes()[:-20])
    (tmp_path / "out.parquet").write_text("earlier")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert apply(words) == 2
    assert cause in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
