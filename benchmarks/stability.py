"""Stability selection: its speed beside a loop over `lasso_path`, its bound and its power.

python -m benchmarks.stability
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import lasso_path
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import featsift

GOAL, RUNS, TRUE_COLUMNS = 8, 30, 5
# Rows, columns, how neighbouring columns correlate, the noise, and any settings.
DESIGNS: dict[str, tuple[int, int, float, float, dict[str, Any]]] = {
    "independent": (200, 400, 0.0, 1.0, {}),
    "correlated 0.7": (200, 400, 0.7, 1.0, {}),
    "correlated 0.9": (200, 400, 0.9, 1.0, {}),
    "noisier": (200, 400, 0.0, 2.0, {}),
    "noisier, random scaling": (200, 400, 0.0, 2.0, {"random_scaling": True}),
    "wider": (100, 1000, 0.0, 1.0, {}),
}


def simulated(
    rows: int, columns: int, correlation: float, noise: float, seed: int
) -> tuple[pl.DataFrame, set[str]]:
    """A target that is the sum of five evenly spaced columns, and their names."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(columns, rows))
    for at in range(1, columns):
        X[at] = correlation * X[at - 1] + (1 - correlation**2) ** 0.5 * X[at]
    names, step = [f"x{n}" for n in range(columns)], columns // TRUE_COLUMNS
    y = X[::step].sum(axis=0) + rng.normal(0, noise, rows)
    return pl.DataFrame(dict(zip(names, X, strict=True))).with_columns(y=y), set(names[::step])


def ours(table: pl.DataFrame, **settings: Any) -> pl.DataFrame:
    driver = featsift.build_driver(n_jobs=1, **settings)
    inputs = {"data": table, "target": "y"}
    return driver.execute(["stability_scores"], inputs=inputs)["stability_scores"]


def by_loop(table: pl.DataFrame, picks: int) -> np.ndarray:
    """Each column's frequency, from scikit-learn's default path on the same number of halves."""
    X, y = scale(table.drop("y").to_numpy()), scale(table["y"].to_numpy())
    counts, rng = np.zeros(X.shape[1]), np.random.default_rng(0)
    for _ in range(50):
        for rows in np.array_split(rng.permutation(len(y)), 2):
            used = lasso_path(X[rows], y[rows])[1] != 0
            entry = np.where(used.any(axis=1), used.argmax(axis=1), used.shape[1])
            counts[np.argsort(entry, kind="stable")[:picks]] += 1
    return counts / 100


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least CPU time of three runs, and the result."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def speed() -> None:
    table, _ = simulated(20_000, 300, 0.0, 1.0, 0)
    with threadpool_limits(1):
        seconds, ranking = timed(lambda: ours(table))
        peer_seconds, shares = timed(lambda: by_loop(table, ranking["picks"][0]))
    theirs = {f"x{n}" for n in np.flatnonzero(shares >= ranking["threshold"][0])}
    kept = set(ranking.filter("kept")["feature"])
    print(
        f"20,000 × 300, CPU seconds: featsift {seconds:.2f} (checking the table included), "
        f"lasso_path loop {peer_seconds:.2f}: {peer_seconds / seconds:.1f}× (goal {GOAL}×). "
        f"They keep {len(kept)} and {len(theirs)} columns, {len(kept & theirs)} in common."
    )


def bound_and_power() -> None:
    print(f"\nMeans of {RUNS} simulated tables, with max_false_positives=1")
    print(f"{'design':26}{'shape':>12}{'bound':>8}{'false picks':>13}{'power':>8}")
    for name, (rows, columns, correlation, noise, settings) in DESIGNS.items():
        false, found = [], []
        for seed in range(RUNS):
            table, true = simulated(rows, columns, correlation, noise, seed)
            ranking = ours(table, **settings)
            kept = set(ranking.filter("kept")["feature"])
            false.append(len(kept - true))
            found.append(len(kept & true) / len(true))
        print(
            f"{name:26}{f'{rows} × {columns:,}':>12}{ranking['bound'][0]:8.2f}"
            f"{np.mean(false):13.2f}{np.mean(found):8.0%}"
        )


def main() -> None:
    speed()
    bound_and_power()


if __name__ == "__main__":
    main()
