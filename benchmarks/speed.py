"""Time on two cores, for many classes, of the commands, and under a budget.

python -m benchmarks.speed DATA_FOLDER [PART ...]
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import featsift
from benchmarks import planted

BUDGET = 5.0
REPEATS = 3


def measure(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return clock() - started


def measure_process(*words: str | Path) -> float:
    """The CPU time of Python with these arguments, start-up included."""
    run = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
    return measure(run, lambda: sum(os.times()[2:4]))


def with_classes(classes: int) -> pl.DataFrame:
    table = planted.table(1000, 10)
    return table.with_columns((pl.col("target").rank("ordinal") - 1) * classes // 1000)


def two_cores(_: Path) -> None:
    table = planted.table(20_000, 100)
    runs = [partial(featsift.select, table, "target", n_jobs=cores) for cores in (1, 2)]
    seconds = [[measure(run, time.perf_counter) for run in runs] for _ in range(REPEATS)]
    one, two = np.median(seconds, axis=0)
    same = "the same" if runs[0]().decisions.equals(runs[1]().decisions) else "ANOTHER"
    print(f"20,000 × 100: two cores are {one / two:.2f} times as fast as one, with {same} result")


def many_classes(_: Path) -> None:
    few, many = (
        measure(partial(featsift.select, table, "target", task="classification", n_jobs=1))
        for table in map(with_classes, (3, 100))
    )
    print(f"1,000 × 10: 100 classes take {many / few:.1f} times as long as 3 ({many:.1f} s)")


def command(folder: Path) -> None:
    """CPU time, with the command's start-up and without `select`'s."""
    file = folder / "california_housing.parquet"
    once = measure(partial(featsift.select, file, "target", n_jobs=1))
    with tempfile.TemporaryDirectory() as out:
        flags = ["--target", "target", "--n-jobs", "1", "--out", out]
        whole = measure_process("-m", "featsift", "run", file, *flags)
    print(f"featsift run takes {whole / once:.1f} times one select ({whole:.0f} s)")


def start_up(_: Path) -> None:
    """CPU time of the quick commands, as a multiple of importing scikit-learn's selectors."""
    table = planted.table(200, 10)
    with tempfile.TemporaryDirectory() as out:
        rows, saved = f"{out}/rows.parquet", f"{out}/selection.json"
        table.write_parquet(rows)
        featsift.select(table, "target").save(saved)
        commands = {
            "peer": ["-c", "import sklearn.feature_selection"],
            "--help": ["-m", "featsift", "--help"],
            "load": ["-c", f"import featsift; featsift.load({saved!r})"],
            "apply": ["-m", "featsift", "apply", saved, rows, "--out", f"{out}/new.parquet"],
            "lineage": ["-m", "featsift", "lineage", "--out", f"{out}/lineage.dot"],
        }
        seconds = {
            name: np.median([measure_process(*words) for _ in range(REPEATS)])
            for name, words in commands.items()
        }
    peer = seconds.pop("peer")
    print(", ".join(f"{name}: {each / peer:.2f} ({each:.2f} s)" for name, each in seconds.items()))


def budget(_: Path) -> None:
    """Wall time on one core, as a multiple of the budget."""
    tables = {"20,000 × 100": planted.table(20_000, 100), "100 classes": with_classes(100)}
    for (name, table), task in zip(tables.items(), (None, "classification"), strict=True):
        given = {
            "data": table,
            "target": "target",
            "task": task,
            "time_budget": BUDGET,
            "n_jobs": 1,
        }
        with tempfile.TemporaryDirectory() as out:
            calls = {
                f"{call.__name__} {preset}": partial(call, preset=preset, **given)
                for call in (featsift.select, featsift.evaluate)
                for preset in ("auto", "staged", "classic", "paper")
            }
            calls["compare"] = partial(featsift.compare, **given)
            calls["write_report"] = partial(featsift.write_report, path=f"{out}/r.html", **given)
            for label, call in calls.items():
                print(
                    f"{name}, {label}: {measure(call, time.perf_counter) / BUDGET:.2f}", flush=True
                )


PARTS = {each.__name__: each for each in (two_cores, many_classes, command, start_up, budget)}


def main(folder: str, *parts: str) -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as out:  # imports and compiling are not timed
        featsift.write_report(planted.table(60, 9), "target", f"{out}/r.html", evaluation=False)
    for name in parts or PARTS:
        PARTS[name](Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
