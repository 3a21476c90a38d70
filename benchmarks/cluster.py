"""`evaluate` on a Dask cluster of two one-core workers on this machine, beside one core.

python -m benchmarks.cluster [ROWS COLUMNS]
"""

import os

os.environ["POLARS_MAX_THREADS"] = "1"  # before its import, here and on the workers

import logging
import sys
import time
from typing import Any

from distributed import Client, LocalCluster, get_task_stream

import featsift
from benchmarks import scale

ROWS, COLUMNS = 20_000, 30
TARGET = 1.4  # times as fast


def evaluate(table: Any, **settings: Any) -> tuple[Any, float, float]:
    """The result, and the seconds that it took by the clock and of this process's processor."""
    started, used = time.perf_counter(), time.process_time()
    result = featsift.evaluate(table, "target", n_jobs=1, **settings)
    return result, time.perf_counter() - started, time.process_time() - used


def compare(client: Client, address: str, rows: int, columns: int) -> bool:
    """The table has timestamps and a category, so every kind of generator has work."""
    small, table = scale.with_times_and_users(300, 12), scale.with_times_and_users(rows, columns)
    for where in (None, address):  # imports and compiling are not timed
        evaluate(small, scheduler=where, outer_cv=2)
    here, alone, processor = evaluate(table)
    print(f"{rows:,} × {columns}: one core takes {alone:.0f} s ({processor:.0f} s of CPU)")
    before = client.run(time.process_time)
    with get_task_stream(client) as tasks:
        there, together, processor = evaluate(table, scheduler=address)
    print(f"Two workers take {together:.0f} s ({processor:.0f} s of CPU in client and scheduler)")
    for worker, used in client.run(time.process_time).items():
        spans = [
            span for task in tasks.data if task["worker"] == worker for span in task["startstops"]
        ]
        busy = sum(span["stop"] - span["start"] for span in spans if span["action"] == "compute")
        print(f"  a worker: busy {busy / together:.0%} of it, {used - before[worker]:.0f} s of CPU")
    frames = ("scores", "frequencies", "frontier", "scenarios")
    same = all(getattr(there, name).equals(getattr(here, name)) for name in frames)
    print(f"Times as fast: {alone / together:.2f}, with {'the same' if same else 'ANOTHER'} result")
    return same and alone / together >= TARGET


def main() -> None:
    rows, columns = map(int, sys.argv[1:] or (ROWS, COLUMNS))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        is_met = compare(client, cluster.scheduler_address, rows, columns)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
