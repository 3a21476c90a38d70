"""50,000 × 300 with a planted signal: what `auto` finds, its speed beside RFECV, and two cores.

python -m benchmarks.planted
"""

import time

import numpy as np
import polars as pl

import featsift
from benchmarks import peers

PLANTED = {f"x{number}" for number in range(8)}


def table(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Columns x0 to x7 make the target: a ratio, a product, two lines and two curves."""
    rng = np.random.default_rng(seed)
    x = [rng.uniform(1, 3, rows) for _ in range(columns)]
    y = 2 * x[0] / x[1] + 2 * (x[2] - 2) * (x[3] - 1.7) + x[4] - 0.7 * x[5]
    y += np.sin(3 * x[6]) + 2 * (x[7] - 1.8) ** 2 + rng.normal(0, 0.5, rows)
    return pl.DataFrame({f"x{at}": x[at] for at in rng.permutation(columns)} | {"target": y})


def found(selection: featsift.Selection) -> str:
    inputs = set(selection.inputs)
    return f"{len(inputs & PLANTED)} of 8 planted columns and {len(inputs - PLANTED)} others"


def main() -> None:
    featsift.select(table(200, 10), "target")  # imports are not timed
    data, seconds, selections = table(50_000, 300), {}, {}
    for cores in (1, 2):
        started = time.perf_counter()
        selections[cores] = featsift.select(data, "target", n_jobs=cores)
        seconds[cores] = time.perf_counter() - started
    print(f"auto uses {found(selections[1])}: {', '.join(selections[1].features)}")
    same = "the same" if selections[1].decisions.equals(selections[2].decisions) else "ANOTHER"
    print(f"two cores: {seconds[1] / seconds[2]:.2f} times as fast as one, with {same} result")
    started = time.perf_counter()
    transform = peers.rfecv(data.drop("target"), data["target"].to_numpy(), "regression", None)
    peer = time.perf_counter() - started
    print(
        f"one core: {peer / seconds[1]:.1f} times as fast as RFECV ({seconds[1]:.1f} s against "
        f"{peer:.0f} s), which keeps {transform(data).width} columns"
    )


if __name__ == "__main__":
    main()
