"""50,000 × 300 with a planted signal: what `auto` finds, and its speed beside RFECV.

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
    data, started = table(50_000, 300), time.process_time()
    selection = featsift.select(data, "target", n_jobs=1)
    seconds = time.process_time() - started
    print(f"auto uses {found(selection)}: {', '.join(selection.features)}", flush=True)
    started = time.process_time()
    transform = peers.rfecv(data.drop("target"), data["target"].to_numpy(), "regression", None)
    peer = time.process_time() - started
    print(
        f"{peer / seconds:.1f} times as fast as RFECV ({seconds:.1f} s against {peer:.0f} s), "
        f"which keeps {transform(data).width} columns"
    )


if __name__ == "__main__":
    main()
