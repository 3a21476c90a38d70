"""New rows read as the fitted ones did: none is lost, and a level is the same in any storage."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from selections import selection_of
from tables import get, select

import featsift
from featsift import FeatsiftError, FeatureSifter, tasks
from featsift.cli import main
from featsift.reading import delimited

ROWS = 60
RNG = np.random.default_rng(0)
PAIR = selection_of(pl.DataFrame({"a": [1.0], "b": [1.0]}), "a", "b")
CODES = pl.DataFrame({"zip": ["00111", "00222", "333"] * 20, "x": RNG.normal(size=ROWS)})
CODES = CODES.with_columns(y=pl.col("zip").cast(pl.Int64) / 100 + pl.col("x"))
CHEAP = {"operators": "", "method": "mrmr_ranking"}


def transform(selection, source, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        features = selection.transform(source, **options)
    return features, " ".join(str(each.message) for each in caught)


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
        return tmp_path / "rows.csv"

    return write


@pytest.mark.parametrize(
    ("text", "values", "told"),
    [
        ("a,b\n1,2\n,\n3,4\n", [1, None, 3], "No values in line 3"),
        ("a,b\n,\n1,2\n,\n", [None, 1, None], "No values in lines 2, 4"),
        ("a,b\n,\n", [None], "No values in line 2"),
        ("a,b\n1,2\n\n3,4\n\n", [1, 3], "Skipped line 3"),
        ("a,b\n1,2\n,\n,\n", [1], "Skipped lines 3-4"),
        ("id,a,b\nx,1,2\ny,1,2\nz,1,2\nTotal,7,9\n", [1, 1, 1, 7], ""),
        (
            "id,a,b\nx,1,2\ny,1,2\nz,1,2\nTotal,3,6\nSource: us\n",
            [1, 1, 1],
            "below the data: totals",
        ),
        ("id,a,b\nx,1,2\ny,1,2\nz,1,2\nlast one,,\n", [1, 1, 1, None], ""),
    ],
)
def test_a_row_that_may_be_data_is_never_dropped(write, text, values, told):
    features, notes = transform(PAIR, write(text))
    assert features["a"].to_list() == values
    assert told in notes if told else not notes


@pytest.mark.parametrize("gap", ["", '""'])
def test_in_a_file_of_one_column_an_empty_line_is_a_row(write, gap):
    selection = selection_of(pl.DataFrame({"a": [1.0]}), "a")
    assert transform(selection, write(f"a\n1\n{gap}\n3\n"))[0]["a"].to_list() == [1, None, 3]


@pytest.mark.parametrize("form", ["csv", "large csv", "excel"])
def test_apply_writes_a_row_for_each_row_without_values(tmp_path, monkeypatch, form):
    values = pl.when(pl.int_range(300) % 10 != 3).then(pl.int_range(300) / 4)
    table = pl.select(a=values, b=values)
    source = tmp_path / f"rows.{form.split()[-1].replace('excel', 'xlsx')}"
    getattr(table, f"write_{form.split()[-1]}")(source)
    if form == "large csv":
        monkeypatch.setattr(delimited, "PART_CHARACTERS", 500)
        monkeypatch.setattr("featsift.memory.free_memory", lambda: 0)
    PAIR.save(saved := tmp_path / "selection.json")
    with pytest.warns(UserWarning, match="Each gives a row"):
        out = tasks.apply(saved, source, out=tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(out), table)


def test_training_features_have_the_rows_that_were_fitted(write):
    lines = CODES.write_csv().splitlines()
    source = write("\n".join([*lines[:9], ",,", *lines[9:]]))
    assert get(source, "training_features", keep=["x"], **CHEAP)["x"].equals(CODES["x"])


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coded")
    CODES.write_csv(folder / "codes.csv")
    formulas = {"first": "CASE WHEN zip = '00111' THEN 1 ELSE 0 END"}
    settings = {"categorical": ["ZIP"], "keep": ["zip", "first"], "formulas": formulas}
    select(folder / "codes.csv", operators="", max_features=2, **settings).save(folder / "s.json")
    return featsift.load(folder / "s.json")


@pytest.mark.parametrize("form", ["frame", "csv", "excel"])
@pytest.mark.parametrize("given", [[111, 333, 4], [111.0, 333.0, 4.0], ["00111", "333", "4"]])
def test_a_number_is_the_one_level_that_spells_it(coded, tmp_path, given, form):
    rows = pl.DataFrame({"zip": given})
    if form != "frame":
        getattr(rows, f"write_{form}")(rows := tmp_path / f"rows.{form.replace('excel', 'xlsx')}")
    features = coded.transform(rows)
    assert features["zip", "first"].rows()[:2] == [("00111", 1), ("333", 0)]


@pytest.mark.parametrize("given", [[111, 333, 4], [111.0, 333.0, 4.0], ["00111", "333", "4"]])
def test_a_number_is_that_level_in_sql_and_in_expressions_too(coded, database, given):
    rows = pl.DataFrame({"zip": given})
    expected = coded.transform(rows)
    assert_frame_equal(rows.select(coded.expressions()), expected.cast({pl.Categorical: pl.String}))
    database.load(rows)
    assert database.run(coded.to_sql("t", database.dialect))[1] == expected.rows()


def test_codes_fitted_as_numbers_are_matched_in_a_file_that_pads_them(write):
    numbers = CODES.cast({"zip": pl.Int64})
    selection = select(numbers, categorical=["zip"], keep=["zip"], max_features=1, **CHEAP)
    assert selection.transform(write("zip\n00111\n222.0\n"))["zip"].to_list() == ["111", "222"]


def test_a_number_that_two_levels_spell_is_neither():
    table = CODES.with_columns(pl.col("zip").replace("00222", "0111"))
    selection = select(table, keep=["zip"], max_features=1, **CHEAP)
    assert selection.transform(pl.DataFrame({"zip": [111]})).item() == "111"


@pytest.mark.slow
def test_run_keeps_the_zeros_of_a_categorical_column(write, tmp_path):
    flags = "--target y --categorical zip --keep zip --method mrmr_ranking --cv 2 --no-evaluate"
    assert main(["run", str(write(CODES.write_csv())), *flags.split(), "--out", str(tmp_path)]) == 0
    assert pl.read_parquet(tmp_path / "features.parquet")["zip"].equals(CODES["zip"])


def test_a_pandas_category_of_whole_numbers_is_a_category_but_classes_stay_numbers():
    frame = CODES.to_pandas().astype({"zip": int}).astype({"zip": "category"})
    frame["y"] = pd.Categorical((frame["x"] > 0).astype(int))
    frame["rank"] = pd.Categorical(RNG.integers(1, 4, ROWS), ordered=True)
    for source in (frame, frame.iloc[::-1]):
        data = get(source, "checked_data", max_rows=50)
        assert data.types == {"zip": "text", "x": "float", "rank": "integer"}
        assert (data.columns[0].levels, data.classes) == (("111", "222", "333"), (0, 1))
    assert featsift.read_table(frame)["zip"][0] == "111"


@pytest.mark.parametrize("order", [["low", "mid", "high"], [3, 1, 2]])
def test_an_ordered_category_keeps_its_order(order):
    codes = np.arange(ROWS) % 3
    X = pd.DataFrame({"size": pd.Categorical.from_codes(codes, order, ordered=True)})
    assert get(X.assign(y=codes + 0.5), "checked_data").X[:, 0].tolist() == codes.tolist()
    sifter = FeatureSifter(encode_text="ordinal", keep=["size"], cv=2, **CHEAP).fit(X, CODES["y"])
    assert sifter.transform(X)[:, 0].tolist() == codes.tolist()


def test_pandas_reading_of_the_fitted_file_gives_the_same_features(write):
    columns = {
        " price ": [f"US${1000 + 37 * row:,}.50" for row in range(ROWS)],
        "share": [f"{row}%" for row in range(ROWS)],
        "age": ["?", "oops", *map(str, range(ROWS - 2))],
        "day": [f"{row % 28 + 1}/{row % 12 + 1}/2023" for row in range(ROWS)],
        "start": [f"{row % 24}:{row:02}" for row in range(ROWS)],
        "wait": [str(pd.Timedelta(hours=row)) for row in range(ROWS)],
        "pool": [" big", "None", "small "] * 20,
        "zip": CODES["zip"].to_list(),
        "new": ["TRUE", "FALSE", "?"] * 20,
    }
    source = write(pl.DataFrame(columns).with_columns(CODES["y"]).write_csv())
    names = [name.strip() for name in columns]
    selection = select(source, keep=names, categorical=["zip"], **CHEAP)
    features = transform(selection, source)[0][names]
    kinds = [pl.Float64, pl.Float64, pl.Int64, pl.Date, pl.Time, pl.Duration, *[pl.Categorical] * 2]
    assert [each.base_type() for each in features.dtypes] == [*kinds, pl.Boolean]
    frame = pd.read_csv(source)
    assert_frame_equal(transform(selection, frame)[0][names], features)
    for row in (0, 1):
        assert_frame_equal(transform(selection, frame[row : row + 1])[0][names], features[row])
        alone = write(pl.DataFrame(columns)[row].write_csv())
        assert_frame_equal(transform(selection, alone)[0][names], features[row])


def test_one_row_takes_the_fitted_decimal_mark_and_other_columns_cannot_refuse_it(write):
    text = CODES.write_csv(separator=";", decimal_comma=True)
    selection = select(write(text), keep=["x"], max_features=1, **CHEAP)
    assert selection.transform(write("x;other\n1,234;1.234\n")).item() == 1.234
    assert selection.transform(write("x;other\n1.234;0.25\n")).item() == 1.234


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_ids_of_twenty_digits_are_written_so_that_pyarrow_opens_them(write, tmp_path, suffix):
    ids = ["12345678901234567890", "98765432109876543211"]
    source = write("id,a\n" + "".join(f"{each},{each}\n" for each in ids))
    selection_of(pl.DataFrame({"a": [1]}), "a").save(saved := tmp_path / "s.json")
    out = tasks.apply(saved, source, out=tmp_path / f"out.{suffix}", passthrough="id")
    table = pq.read_table(out) if suffix == "parquet" else pd.read_feather(out)
    assert [list(map(str, table[name])) for name in ("id", "a")] == [ids, ids]


def test_ids_of_twenty_digits_in_a_row_are_told_apart_and_handed_to_the_next_task(write, tmp_path):
    ids = [9 * 10**19 + row for row in range(ROWS)]
    source = write(CODES.with_columns(id=pl.Series(map(str, ids))).write_csv())
    with pytest.warns(UserWarning, match="'id' looks like an identifier"):
        made = tasks.compute(
            "training_features", source, "y", out=tmp_path, keep=["id"], cv=2, **CHEAP
        )
    assert pq.read_table(made["training_features"])["id"].to_pylist() == ids


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"target": None}, "data.target"),
        ({"columns": "many"}, "data.columns"),
        ({"task": "ranking"}, "data.task"),
        ({"classes": 3}, "data.classes"),
        ({"fitted_rows": {"rows": [-1], "digests": {}}}, "data.fitted_rows.rows"),
        ({"reading": {"a": {"codes": 1}}}, "data.reading.a.codes"),
        ({"reading": {"a": {"zone": "Mars"}}}, "not a time zone"),
        ({"reading": {"a": {"date_format": "%Q"}}}, "not a date format"),
    ],
)
def test_a_damaged_data_block_is_refused_on_load(tmp_path, damage, cause):
    PAIR.save(path := tmp_path / "mine.json")
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"data": document["data"] | damage}))
    with pytest.raises(FeatsiftError, match=f"mine.json is damaged: .*{cause}"):
        featsift.load(path)


def test_a_failed_write_names_the_users_file(write, tmp_path, monkeypatch, capsys):
    def fail(self, path, **options):
        raise OSError(f"no space left for {path}")

    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", fail)
    flags = "--target y --method mrmr_ranking --cv 2 --no-evaluate"
    assert main(["run", str(write(CODES.write_csv())), *flags.split(), "--out", str(tmp_path)]) == 2
    file = tmp_path / "features.parquet"
    assert f"cannot write {file}: no space left for {file}." in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize(
    ("values", "told"),
    [
        (np.r_[[-999] * 4, RNG.normal(size=96)], "-999 in 4% of 'a'"),
        (np.r_[[99] * 10, RNG.integers(1, 6, 90)], "99 in 10% of 'a'"),
        (np.r_[[-999.9] * 4, RNG.uniform(0, 900, 96)].astype(np.float32), "in 4% of 'a'"),
        (np.r_[[99] * 10, RNG.integers(1, 99, 90)], None),
        (np.r_[[-999] * 4, RNG.uniform(-990, 990, 96)], None),
    ],
)
def test_a_likely_code_for_missing_values_is_named(values, told):
    notes = get(
        pl.DataFrame({"a": values, "y": RNG.normal(size=100)}), "checked_data"
    ).summary.notes
    assert told in notes[0] if told else not notes
