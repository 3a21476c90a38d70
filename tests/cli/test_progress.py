"""The time left that the commands show, by a clock that the tests move."""

import time

import polars as pl
import pytest
from tables import planted

from featsift.cli import main, progress
from featsift.execution.budget import within


@pytest.fixture
def now(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: seconds[0])
    monkeypatch.setattr(progress, "count_compile_seconds", lambda: 0.0)
    return seconds


def start(shown, stage):
    shown.run_before_node_execution(node_name=stage, node_tags={"stage": stage})


def read_estimates(capsys):
    lines = capsys.readouterr().err.splitlines()
    return [line.partition(", about ")[2].removesuffix(" left ...") for line in lines]


def test_the_pace_is_that_of_the_selection_and_then_that_of_the_folds(now, capsys):
    shown = progress.Progress()
    shown.expect_folds(3)
    for now[0], stage in ((1, "base"), (13, "selection")):
        start(shown, stage)
    for now[0], left in ((20, 3), (40, 2), (60, 1)):
        shown.show_fold("fold", left)
    assert read_estimates(capsys) == ["", "60 s", "40 s", "60 s", "40 s"]


def test_a_comparison_goes_by_whole_rounds_of_its_methods(now, capsys):
    shown = progress.Progress()
    for now[0], left in ((0, 3), (15, 3), (20, 2), (35, 2)):
        shown.show_fold("a slow method, then a quick one", left)
    assert read_estimates(capsys) == ["", "", "60 s", "45 s"]


def test_no_more_time_is_left_than_the_budget_has(now, capsys):
    with within(200):
        shown = progress.Progress()
    for now[0], left in ((0, 5), (2000, 4)):
        shown.show_fold("fold", left)
    assert read_estimates(capsys) == ["", "3 min"]


def test_the_pace_leaves_out_compiling_and_tuning(now, monkeypatch, capsys):
    shown = progress.Progress(tunes=True)
    monkeypatch.setattr(progress, "count_compile_seconds", lambda: 30.0)
    for now[0], stage in ((45, "selection"), (50, "tuning")):
        start(shown, stage)
    now[0] += 500
    shown.run_after_node_execution(node_name="tuned_model", node_tags={"stage": "tuning"})
    shown.show_fold("fold", 3)
    assert read_estimates(capsys) == ["", "", "40 s"]


@pytest.mark.slow
def test_the_folds_of_a_second_evaluation_are_foreseen_and_shown(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(progress.Progress, "expect_folds", lambda _, count: calls.append(count))
    monkeypatch.setattr(progress.Progress, "show_fold", lambda _, *fold: calls.append(fold))
    table = planted(150, 3).with_columns(refund=2 * pl.col("y") + pl.col("x2") / 100)
    table.write_csv(file := tmp_path / "table.csv")
    flags = ["--target", "y", "--outer-cv", "2", "--cv", "2", "--out", str(tmp_path)]
    assert main(["run", str(file), *flags]) == 0
    assert calls == [
        4,
        ("evaluating, fold 1 of 2", 4),
        ("evaluating, fold 2 of 2", 3),
        ("evaluating without likely leaks, fold 1 of 2", 2),
        ("evaluating without likely leaks, fold 2 of 2", 1),
    ]
