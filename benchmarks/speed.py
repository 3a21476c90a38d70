"""Time on two cores, for many classes, of the commands, and under a budget.

python -m benchmarks.speed DATA_FOLDER [PART ...]
"""

import itertools
import json
import multiprocessing
import operator
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import featsift
from benchmarks import peers, planted
from benchmarks.quality import MOST_ROWS
from featsift.settings import PRESETS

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
    """Two processes that share nothing show how much the machine's second core can give."""
    table = planted.table(20_000, 100)
    runs = [partial(featsift.select, table, "target", n_jobs=cores) for cores in (1, 2)]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        side_by_side = partial(pool.map, operator.call, runs[:1] * 2, 1)
        side_by_side()  # imports are not timed
        seconds = [
            [measure(run, time.perf_counter) for run in (*runs, side_by_side)]
            for _ in range(2 * REPEATS)
        ]
    one, two, both = np.median(seconds, axis=0)
    same = "the same" if runs[0]().decisions.equals(runs[1]().decisions) else "ANOTHER"
    print(f"20,000 × 100: two cores are {one / two:.2f} times as fast as one, with {same} result")
    print(f"Two selections in two processes are {2 * one / both:.2f} times as fast as in turn")


def sets(folder: Path) -> None:
    """CPU time beside RFECV's, on as many rows of each set as `benchmarks.quality` trains on."""
    seconds = []
    for name, facts in json.loads((folder / "manifest.json").read_text()).items():
        table = pl.read_parquet(folder / f"{name}.parquet").sample(fraction=1, shuffle=True, seed=0)
        table, task = table.head(min(table.height, MOST_ROWS) * 2 // 3), facts["task"]
        y = table["target"] if task == "regression" else table["target"].rank("dense") - 1
        ours = measure(partial(featsift.select, table, "target", task=task, n_jobs=1))
        peer = measure(partial(peers.rfecv, table.drop("target"), y.to_numpy(), task, None))
        print(f"{name:20} {ours:.2f} s, {peer / ours:.1f} times as fast", flush=True)
        seconds.append((ours, peer))
    ours, peer = np.transpose(seconds)
    total, median = peer.sum() / ours.sum(), np.median(peer / ours)
    print(f"{total:.1f} times as fast as RFECV in total, and {median:.1f} on the median set")


def many_classes(_: Path) -> None:
    few, many = (
        measure(partial(featsift.select, table, "target", task="classification", n_jobs=1))
        for table in map(with_classes, (3, 100))
    )
    print(f"1,000 × 10: 100 classes take {many / few:.1f} times as long as 3 ({many:.1f} s)")


def command(folder: Path) -> None:
    """CPU time on California housing: of the report, and of the command with its start-up."""
    file = folder / "california_housing.parquet"
    with tempfile.TemporaryDirectory() as out:
        select = partial(featsift.select, file, "target", n_jobs=1)
        report = partial(featsift.write_report, file, "target", f"{out}/r.html", n_jobs=1)
        select()  # kernels that only this table needs are not timed
        seconds = [(measure(select), measure(report)) for _ in range(REPEATS)]
        flags = ["--target", "target", "--n-jobs", "1", "--out", out]
        whole = measure_process("-m", "featsift", "run", file, *flags)
    once, reported = np.median(seconds, axis=0)
    ratios = ", ".join(f"{later / first:.2f}" for first, later in seconds)
    print(
        f"write_report with its evaluation takes {reported / once:.2f} times one select "
        f"({reported:.1f} s against {once:.1f} s; in turn {ratios}), "
        f"and featsift run {whole / once:.1f} times"
    )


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


def with_other_rows_and_text(rows: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Daily rows of 100 shops, with a note on each, and three events for each row."""
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, (rows, 12)) % 2000
    table = planted.table(rows, 10).with_columns(
        shop=pl.int_range(rows) % 100,
        day=(pl.int_range(rows) // 100).cast(pl.Date),
        note=pl.Series([" ".join(f"w{word}" for word in row) for row in words]),
        target=pl.col("target") + (words == 5).any(axis=1),
    )
    events = table.select("shop", "day", amount="x0", price="x1")
    return table, events.sample(3 * rows, with_replacement=True, seed=0)


def tune(data: pl.DataFrame, target: str, **settings: Any) -> None:
    inputs = {"data": data, "target": target}
    featsift.build_driver(**settings).execute(["tuned_model"], inputs=inputs)


def list_budgeted_calls(out: str) -> Iterator[tuple[str, Callable[..., object]]]:
    """Every kind of run, each on a table for which the budget is far too short."""
    report = partial(featsift.write_report, path=f"{out}/r.html")
    tables: dict[str, dict[str, Any]] = {
        "20,000 × 100": {"data": planted.table(20_000, 100)},
        "100 classes": {"data": with_classes(100), "task": "classification"},
    }
    for name, given in tables.items():
        for call, preset in itertools.product((featsift.select, featsift.evaluate), PRESETS):
            yield f"{name}, {call.__name__} {preset}", partial(call, preset=preset, **given)
        yield f"{name}, compare", partial(featsift.compare, **given)
        yield f"{name}, write_report", partial(report, **given)
        yield f"{name}, tuning", partial(tune, **given)
        yield f"{name}, select linear", partial(featsift.select, model="linear", **given)
        yield f"{name}, evaluate linear", partial(featsift.evaluate, model="linear", **given)
        for method in ("stability_scores", "discoveries"):
            yield f"{name}, {method}", partial(featsift.select, method=method, **given)
    table, events = with_other_rows_and_text(40_000)
    in_time = {"data": table.drop("note"), "time": "day"}
    related = {"events": featsift.Related(events, key="shop", time="day")}
    tables = {
        "history": in_time | {"entity": "shop", "horizon": "1d"},
        "related": in_time | {"related": related},
        "text": {"data": table.drop("shop", "day")},
    }
    for (name, given), call in itertools.product(
        tables.items(), (featsift.select, featsift.evaluate)
    ):
        yield f"40,000 rows with {name}, {call.__name__}", partial(call, **given)


def budget(_: Path) -> None:
    """Wall time on one core, as a multiple of the budget."""
    with tempfile.TemporaryDirectory() as out:
        for label, call in list_budgeted_calls(out):
            run = partial(call, target="target", time_budget=BUDGET, n_jobs=1)
            print(f"{label}: {measure(run, time.perf_counter) / BUDGET:.2f}", flush=True)


PARTS = {each.__name__: each for each in (sets, two_cores, many_classes, command, start_up, budget)}


def main(folder: str, *parts: str) -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as out:  # imports and compiling are not timed
        featsift.write_report(planted.table(60, 9), "target", f"{out}/r.html", evaluation=False)
    for name in parts or PARTS:
        PARTS[name](Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
