"""A Dask cluster of two workers on this machine, beside one and two local cores.

python -m benchmarks.cluster
"""

import logging
import time
from typing import Any

from distributed import LocalCluster
from sklearn.ensemble import RandomForestRegressor

import featsift
from benchmarks import scale

# Each job's rows, columns and settings.
JOBS: dict[str, tuple[int, int, dict[str, Any]]] = {
    "the built-in booster": (100_000, 50, {}),
    "a random forest": (
        5000,
        15,
        {"estimator": RandomForestRegressor(20, max_features=0.3, min_samples_leaf=5)},
    ),
}


def compare(address: str) -> None:
    """The tables have timestamps and a category, so every kind of generator has work."""
    small = scale.with_times_and_users(300, 12)
    places = {"one core": {"n_jobs": 1}, "two cores": {"n_jobs": 2}, "Dask": {"scheduler": address}}
    featsift.select(small, "target", scheduler=address)  # imports are not timed
    featsift.select(small, "target")
    for job, (rows, columns, settings) in JOBS.items():
        table = scale.with_times_and_users(rows, columns)
        seconds, selections = {}, []
        for place, where in places.items():
            started = time.perf_counter()
            selections.append(featsift.select(table, "target", **settings, **where))
            seconds[place] = time.perf_counter() - started
        alone = seconds.pop("one core")
        gains = ", ".join(f"{place} {alone / each:.2f}" for place, each in seconds.items())
        same = all(each.decisions.equals(selections[0].decisions) for each in selections)
        print(
            f"{rows:,} × {columns} with {job}: one core takes {alone:.0f} s. Times as fast: "
            f"{gains}, with {'the same' if same else 'ANOTHER'} result",
            flush=True,
        )


def main() -> None:
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    ) as cluster:
        compare(cluster.scheduler_address)


if __name__ == "__main__":
    main()
