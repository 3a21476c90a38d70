"""Selecting on a sample of a table that is too long."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tables import get, planted, select

from featsift import FeatsiftError
from featsift.cli import main
from featsift.dataflows.edges import Gathered

TABLE = planted(5000, 3)
ROW = pl.int_range(pl.len())


def sample(table=TABLE, max_rows=300, **settings):
    return get(table, "checked_data", max_rows=max_rows, **settings)


def test_the_sample_is_stated_and_finds_the_signal():
    selection = select(TABLE.lazy(), max_rows=300, seed=7, operators="")
    assert {"x0", "x1"} <= set(selection.features)
    assert "300 of the 5,000 rows (max_rows=300): random rows, drawn with seed 7" in "".join(
        selection.warnings
    )


def test_the_rows_are_uniform_in_order_and_numbered_as_in_the_table():
    data = sample()
    assert data.height == 300
    assert (np.diff(data.rows) > 0).all()
    assert np.array_equal(data.y, TABLE["y"].to_numpy()[data.rows])
    assert stats.kstest(data.rows / 5000, "uniform").pvalue > 0.01


def test_the_seed_alone_decides_the_rows(tmp_path):
    TABLE.write_parquet(tmp_path / "t.parquet", row_group_size=700)
    TABLE.write_ipc(tmp_path / "t.arrow")
    TABLE.write_csv(tmp_path / "t.csv")
    rows = sample().rows
    for source in (TABLE.lazy(), *tmp_path.iterdir()):
        assert np.array_equal(sample(source).rows, rows)
    assert len(np.intersect1d(sample(seed=1).rows, rows)) < 50


def test_a_table_within_the_limit_is_used_whole_without_a_word():
    data = sample(TABLE.lazy(), 5000)
    assert (data.height, data.summary.notes) == (5000, ())


def test_classes_keep_their_shares_and_a_rare_one_survives():
    label = pl.when(ROW < 12).then(pl.lit("rare")).when(ROW < 1000).then(pl.lit("some"))
    data = sample(TABLE.with_columns(y=label.otherwise(pl.lit("most"))), 500)
    counts = dict(zip(data.classes, np.bincount(data.y), strict=True))
    assert counts == pytest.approx({"rare": 10, "some": 99, "most": 400}, abs=10)
    assert (counts["rare"], data.height) == (10, 500)


def test_groups_are_taken_whole():
    data = sample(TABLE.with_columns(patient=ROW % 500), groups="patient")
    assert np.bincount(data.groups).tolist() == [10] * 30
    assert "30 whole groups of the 500" in data.summary.notes[-1]


@pytest.mark.parametrize("dtype", [pl.Duration("us"), pl.Time, pl.Date, pl.Datetime("ns", "UTC")])
def test_groups_of_any_temporal_type_are_taken_whole(dtype):
    data = sample(TABLE.with_columns(shift=(ROW % 500).cast(dtype)), groups="shift")
    assert np.bincount(data.groups).tolist() == [10] * 30


def test_groups_of_an_unusable_type_are_refused_as_in_a_short_table():
    with pytest.raises(FeatsiftError, match="'visits' holds List"):
        sample(TABLE.with_columns(visits=pl.concat_list(ROW % 500)), groups="visits")


def test_a_rare_class_of_durations_survives():
    data = sample(TABLE.with_columns(y=(ROW < 12).cast(pl.Int64).cast(pl.Duration("ms"))))
    assert np.bincount(data.y).tolist() == [290, 10]


def test_a_class_that_got_more_than_its_share_is_named():
    data = sample(TABLE.with_columns(y=ROW < 25), 500)
    assert "Class True is rare, so the sample has 4.1 times its share" in data.summary.notes[-1]


def test_groups_too_large_to_take_whole_are_all_represented():
    data = sample(TABLE.with_columns(site=ROW % 5), groups="site")
    assert (len(set(data.groups)), data.height) == (5, 300)
    assert "too large to take whole" in data.summary.notes[-1]


def test_a_sample_in_time_covers_the_whole_span():
    data = sample(TABLE.with_columns(day=ROW), time="day")
    assert np.histogram(data.rows, 5, (0, 5000))[0].min() > 35
    assert "whole time span of 'day'" in data.summary.notes[-1]


def test_rows_without_a_target_or_a_weight_take_no_place():
    table = TABLE.with_columns(y=pl.when(ROW % 2 == 0).then("y"), w=ROW % 3)
    data = sample(table, weights="w")
    assert data.height == 300
    assert "2,500 of 5,000 rows have no value" in data.summary.notes[0]


@pytest.mark.parametrize("target", [None, float("nan")])
def test_a_long_table_without_any_target_is_refused(target):
    with pytest.raises(FeatsiftError, match="0 rows have a target"):
        sample(TABLE.with_columns(y=pl.lit(target, pl.Float64)))


def test_a_file_beyond_memory_is_sampled_unasked_and_never_read_whole(tmp_path, monkeypatch):
    planted(700_000, 3).write_parquet(file := tmp_path / "t.parquet", compression="uncompressed")
    monkeypatch.setattr("featsift.memory.free_memory", lambda: 10**6)
    monkeypatch.delattr("featsift.reading.columnar.read")
    data = sample(file, None)
    assert data.height <= 5000
    assert f"would not fit in memory; max_rows={data.height} repeats" in data.summary.notes[-1]
    assert np.array_equal(sample(file, data.height).rows, data.rows)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_run_reads_only_the_sample_whole_and_writes_every_row(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    table = TABLE.with_columns(id=ROW.cast(pl.String).str.zfill(6))
    table.write_parquet("t.parquet")
    table.write_csv("t.csv")
    monkeypatch.setattr("featsift.reading.streamed.is_needed", lambda path: True)
    monkeypatch.setattr("featsift.report.contents.gather_selection", only_the_selection)
    monkeypatch.setattr("featsift.cli.job.page", lambda *_, **__: "")
    monkeypatch.delattr("featsift.reading.columnar.read")
    monkeypatch.delattr("featsift.reading.files.LaidOutFile.read")
    words = "--target y --max-rows 100 --passthrough id --no-evaluate --cv 2 --out out"
    assert main(["run", name, *words.split()]) == 0
    assert "sample of 100 of the 5,000 rows" in " ".join(capsys.readouterr().err.split())
    assert pl.read_parquet("out/features.parquet")["y", "id"].equals(table["y", "id"])


def only_the_selection(graph, data, also):
    made = graph.execute(["selection", *also], {"checked_data": data})
    return Gathered(made | {"checked_data": data}, {})
