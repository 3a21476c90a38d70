"""Time and peak memory of `auto` on long and on wide tables, each beside one a tenth its size.

python -m benchmarks.scale
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable

import numpy as np
import polars as pl

import featsift
from benchmarks import planted

WEAK = 0.015  # the weak column's effect, in standard deviations of the noise
LEVELS = 100_000


def with_weak_column(rows: int, columns: int) -> pl.DataFrame:
    weak = np.random.default_rng(1).normal(size=rows)
    table = planted.table(rows, columns - 1)
    return table.with_columns(target=table["target"] + 0.5 * WEAK * weak, weak=weak)


def with_times_and_users(rows: int, columns: int) -> pl.DataFrame:
    rng = np.random.default_rng(1)
    user, seconds = rng.integers(0, LEVELS, rows), rng.integers(0, 365 * 86400, rows)
    effects = rng.normal(0, 0.3, LEVELS)[user] + np.sin(2 * np.pi * seconds / 86400)
    return planted.table(rows, columns - 2).with_columns(
        pl.col("target") + effects,
        user="u" + pl.Series(user).cast(pl.String),
        start=pl.from_epoch(pl.Series(1_700_000_000 + seconds)),
    )


CASES = [
    (with_weak_column, (100_000, 200), (1_000_000, 200)),
    (with_times_and_users, (100_000, 20), (1_000_000, 20)),
    (planted.table, (500, 5_000), (500, 50_000)),
]


def run(make: Callable, rows: int, columns: int) -> tuple[float, int, int, featsift.Selection]:
    featsift.select(planted.table(200, 10), "target")  # imports are not timed
    data = make(rows, columns)
    started = time.perf_counter()
    selection = featsift.select(data, "target")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, peak, int(data.estimated_size()), selection


def main() -> None:
    # A process for each run, since the peak of memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for make, tenth, (rows, columns) in CASES:
            before = pool.apply(run, (make, *tenth))[0]
            seconds, peak, size, selection = pool.apply(run, (make, rows, columns))
            others = sorted(set(selection.inputs) - planted.PLANTED)
            print(
                f"{rows:,} × {columns:,}: {seconds:.0f} s, {seconds / before:.1f} times that of "
                f"{tenth[0]:,} × {tenth[1]:,}; peak {peak / 1e9:.2f} GB with the table, against a "
                f"goal of {3 * size / 1e9 + 1:.1f} GB; uses {planted.found(selection)}: {others}"
            )


if __name__ == "__main__":
    main()
