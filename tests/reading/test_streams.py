"""Objects with the Arrow stream interface give what the same rows give as a table."""

import gc
import pickle
import tempfile
from datetime import date, timedelta

import adbc_driver_sqlite.dbapi
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from selections import selection_of
from sklearn.base import clone
from tables import planted

import featsift
from featsift import FeatsiftError, FeatureSifter, Related, read_table, reading, tasks
from featsift.reading import streams

TABLE = planted(200, 3)
SELECTION = selection_of(TABLE, ("x0", "/", "x1"))
QUICK = {"cv": 2, "n_jobs": 1, "method": "mrmr_ranking", "max_features": 2}


def reader(table=TABLE):
    arrow = table if isinstance(table, pa.Table) else table.to_arrow()
    return pa.RecordBatchReader.from_batches(arrow.schema, arrow.to_batches(max_chunksize=30))


class Stream:
    """It has nothing but the interface. Each read gets the next of its readers, or the last."""

    def __init__(self, *readers):
        self.readers, self.reads = readers, 0

    def __arrow_c_stream__(self, requested_schema=None):
        self.reads += 1
        return self.readers[: self.reads][-1].__arrow_c_stream__(requested_schema)


def once(table=TABLE):
    return Stream(reader(table))


@pytest.fixture(params=["short", "long"])
def length(request, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if request.param == "long":
        monkeypatch.setattr(streams, "PART_BYTES", 1)
    return request.param


@pytest.fixture
def sqlite():
    with adbc_driver_sqlite.dbapi.connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("t", TABLE.to_arrow())
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": "30"})
        yield cursor


@pytest.fixture(params=["duckdb", "adbc", "adbc reader", "reader", "plain"])
def stream(request, sqlite):
    """A function that gives a new stream of `TABLE`."""
    return {
        "duckdb": lambda: duckdb.connect().from_arrow(TABLE.to_arrow()),
        "adbc": lambda: sqlite.execute("SELECT * FROM t").fetch_arrow(),
        "adbc reader": lambda: sqlite.execute("SELECT * FROM t").fetch_record_batch(),
        "reader": reader,
        "plain": once,
    }[request.param]


def test_each_kind_of_stream_is_read_sampled_and_transformed(stream, length):
    assert_frame_equal(read_table(stream()), TABLE)
    assert_frame_equal(SELECTION.transform(stream()), SELECTION.transform(TABLE))
    driver = featsift.build_driver(max_rows=50)
    ours, theirs = (
        driver.execute("checked_data", inputs={"data": data, "target": "y"})["checked_data"]
        for data in (stream(), TABLE)
    )
    assert (ours.height, ours.summary.fingerprint) == (50, theirs.summary.fingerprint)


def training_features(data):
    inputs = {"data": data, "target": "y"}
    made = featsift.build_driver(**QUICK).execute("training_features", inputs=inputs)
    return made["training_features"].rows()


def computed(data):
    with tempfile.TemporaryDirectory() as out:
        paths = tasks.compute("training_features", data, "y", out=out, **QUICK)
        return pl.read_parquet(paths["training_features"]).rows()


def applied(data):
    with tempfile.TemporaryDirectory() as out:
        SELECTION.save(f"{out}/s.json")
        return read_table(tasks.apply(f"{out}/s.json", data, out=f"{out}/f.arrow")).rows()


def sifted(make):
    sifter = FeatureSifter(**QUICK).fit(make(TABLE.drop("y")), TABLE["y"])
    return list(sifter.feature_names_in_), sifter.transform(make(TABLE.drop("y"))).tolist()


def compared(make):
    return featsift.compare(make(TABLE), "y", methods=["mrmr_ranking"], outer_cv=2, cv=2, n_jobs=1)


CALLS = {
    "select": lambda make: featsift.select(make(TABLE), "y", **QUICK),
    "driver": lambda make: training_features(make(TABLE)),
    "compute": lambda make: computed(make(TABLE)),
    "apply": lambda make: applied(make(TABLE)),
    "drift": lambda make: selection_with_profile().drift(make(TABLE)).rows(),
    "sifter": sifted,
    "evaluate": lambda make: featsift.evaluate(
        make(TABLE[:120]), "y", test=make(TABLE[120:]), **QUICK
    ).scores.rows(),
    "compare": lambda make: compared(make)["score"].to_list(),
}


def selection_with_profile():
    return featsift.select(TABLE, "y", **QUICK)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in ("evaluate", "compare")))
        for name in CALLS
    ],
)
def test_every_entry_point_sees_all_of_a_stream_that_can_be_read_once(call, length):
    assert CALLS[call](once) == CALLS[call](lambda table: table)


@pytest.mark.parametrize("call", [training_features, computed])
def test_one_call_runs_a_query_once_since_its_order_may_change(call):
    query = Stream(reader(), reader(TABLE.reverse()))
    assert call(query) == call(TABLE)
    assert query.reads == 1


def test_a_reader_serves_later_calls_too(length):
    rows = reader()
    assert_frame_equal(read_table(rows), TABLE)
    assert_frame_equal(SELECTION.transform(rows), SELECTION.transform(TABLE))


def test_a_second_call_is_refused_if_the_stream_has_nothing_left(sqlite, length):
    for rows in (once(), sqlite.execute("SELECT * FROM t").fetch_arrow()):
        read_table(rows)
        for _ in range(2):
            with pytest.raises(FeatsiftError, match="can be read only once"):
                SELECTION.transform(rows)


def test_a_stream_that_came_empty_is_reported():
    (rows := reader()).read_all()
    with pytest.warns(UserWarning, match="No rows came from the RecordBatchReader"):
        assert SELECTION.transform(rows).height == 0


def test_the_rest_of_a_stream_that_broke_off_is_not_taken_for_the_table(length):
    def batches():
        yield from TABLE[:100].to_arrow().to_batches(max_chunksize=30)
        raise OSError("the connection was lost")

    rows = pa.RecordBatchReader.from_batches(TABLE.to_arrow().schema, batches())
    with pytest.raises(FeatsiftError, match="the connection was lost"):
        read_table(rows)
    with pytest.raises(FeatsiftError, match="did not reach its end"):
        read_table(rows)


def test_a_relation_is_run_again_by_each_call_and_the_cache_follows_its_rows(tmp_path):
    connection = duckdb.connect()
    connection.from_arrow(TABLE.to_arrow()).create("t")
    relation, settings = connection.table("t"), {**QUICK, "max_features": 1}
    assert featsift.select(relation, "y", cache_dir=tmp_path, **settings).features != ["x2"]
    connection.execute("UPDATE t SET y = x2 + 0.01 * x0")
    assert featsift.select(relation, "y", cache_dir=tmp_path, **settings).features == ["x2"]


def test_a_long_stream_has_the_types_of_the_same_table(length):
    def batch(levels):
        grades = pa.DictionaryArray.from_arrays([0, 1], levels, ordered=True)
        columns = [grades, pa.array([7, 8]).dictionary_encode(), [1.5, None], ["a", "b"]]
        return pa.record_batch(columns, names=["grade", "code", "twice", "twice"])

    table = pa.Table.from_batches([batch(["low", "high"]), batch(["top", "low"])])
    whole, scan = reading.load(table), reading.scan(reader(table))
    assert_frame_equal(scan.rows.collect(), whole.frame)
    assert (scan.notes, scan.categories) == (whole.notes, {"code"})
    for query in (
        lambda rows: rows.select("twice_2", "grade").head(3),
        lambda rows: rows.filter(pl.col("code") == 8).select("twice_2"),
        lambda rows: rows.select(pl.len()),
    ):
        assert_frame_equal(query(scan.rows).collect(), query(whole.frame))


def test_a_long_stream_is_held_a_part_at_a_time_and_leaves_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(streams, "PART_BYTES", 100_000)
    part, held = planted(5_000, 3).to_arrow().to_batches()[0], []

    def batches():
        for _ in range(40):
            held.append(pa.total_allocated_bytes())
            yield part.take(np.arange(len(part)))

    rows = pa.RecordBatchReader.from_batches(part.schema, batches())
    assert SELECTION.transform(rows).height == 200_000
    assert 0 < max(held) - held[0] < 8 * part.nbytes
    assert list(tmp_path.iterdir())
    del rows
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_history_and_related_tables_may_be_streams(length):
    random = np.random.default_rng(0)
    shops = pl.DataFrame({"shop": range(40), "size": random.normal(size=40)})
    days = pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(n) for n in range(20)]})
    walks = random.normal(size=(40, 20)).cumsum(axis=1).ravel()
    sales = shops.join(days, how="cross").select("shop", "day", y=pl.col("size") + walks)
    settings = {"time": "day", "entity": "shop", "horizon": "1d", "cv": 2, "n_jobs": 1}

    def run(make):
        related = {"shops": Related(make(shops), key="shop")}
        selection = featsift.select(make(sales), "y", related=related, **settings)
        rows = make(sales)  # which are their own history
        return selection, selection.transform(rows, history=rows, related={"shops": make(shops)})

    (ours, features), (theirs, expected) = run(once), run(lambda table: table)
    assert ours == theirs and ours._derived
    assert_frame_equal(features, expected)


def test_a_transformer_with_a_related_stream_can_be_cloned_and_pickled():
    relation = duckdb.connect().from_arrow(TABLE.to_arrow())
    sifter = FeatureSifter(related={"other": Related(relation, key="x0")})
    assert clone(sifter).related["other"].data is relation
    with pytest.raises(FeatsiftError, match="cannot go to another process"):
        read_table(pickle.loads(pickle.dumps(sifter)).related["other"].data)


@pytest.mark.parametrize(
    "query",
    [
        lambda db: db.sql("from 't.parquet'"),
        lambda db: db.sql("from t.parquet"),
        lambda db: db.sql(
            "with a as (from read_parquet(['*.parquet'])) from a where 'f.csv' > '.'"
        ),
        lambda db: db.sql("from range(1), (from './t.parquet')"),
        lambda db: db.read_parquet("t.parquet").filter("x0 is not null").limit(50),
    ],
)
def test_no_output_replaces_a_file_that_a_relation_names(query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("t.parquet")
    SELECTION.save("s.json")
    relation = query(duckdb.connect(config={"threads": 1}))
    with pytest.raises(FeatsiftError, match="is an input"):
        tasks.apply("s.json", relation, out="t.parquet")
    assert_frame_equal(pl.read_parquet("t.parquet"), TABLE)
    assert pl.read_csv(tasks.apply("s.json", relation, out="f.csv")).columns == SELECTION.features


def with_intervals():
    query = """
        select *, if(n = 3, null, to_days(n - 5) + to_microseconds(n)) took,
            to_months((n = 199)::int) term, [interval 1 day] gaps, union_value(a := n) either
        from (select *, (row_number() over () - 1)::int n from t)
    """
    return pa.table(duckdb.connect().from_arrow(TABLE.to_arrow()).query("t", query))


def test_an_interval_is_a_duration_unless_any_row_has_months(length):
    table = read_table(reader(with_intervals()))
    took = [None if n == 3 else timedelta(days=n - 5, microseconds=n) for n in range(200)]
    assert table["took"].to_list() == took
    assert table["term"][199] == {"months": 1, "days": 0, "nanoseconds": 0}
    rows = reading.scan(reader(with_intervals())).rows
    assert_frame_equal(rows.collect(), table)
    assert_frame_equal(rows.select("term").collect(), table.select("term"))
    assert read_table(with_intervals().slice(2, 3))["took"].to_list() == took[2:5]
    assert read_table(with_intervals().slice(0, 0)).schema["took"] == pl.Duration("us")


def test_types_that_polars_refuses_block_no_table(tmp_path):
    more = {
        "wide": pa.array(range(200), pa.decimal256(50, 2)),
        "runs": pa.RunEndEncodedArray.from_arrays([100, 200], ["a", "b"]),
        "views": pa.array([[1]] * 200, pa.list_view(pa.int8())),
    }
    table = with_intervals()
    for name, values in more.items():
        table = table.append_column(name, values)
    with pa.ipc.new_file(path := tmp_path / "t.arrow", table.schema) as writer:
        writer.write_table(table)
    for source in (table, reader(table), path):
        assert read_table(source).select("wide", "runs").row(199) == (199.0, "b")
        assert_frame_equal(SELECTION.transform(source), SELECTION.transform(TABLE))
    decisions = featsift.select(reader(table), "y", **QUICK).decisions
    unusable = decisions.filter(pl.col("feature").is_in(["term", "gaps", "either", "views"]))
    assert unusable["reason"].str.contains("type").to_list() == [True] * 4
