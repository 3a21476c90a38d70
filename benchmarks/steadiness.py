"""How much `auto`'s features change when a tenth of the rows is left out.

    python -m benchmarks.steadiness DATA_FOLDER [--sets NAME ...] [--tune FIELD=VALUE ...]

Each set is capped at 2,000 rows, and selected from on four random 90% samples. The overlap is the
mean Jaccard index of the features' names over the six pairs of runs.
"""

import argparse
import json
import warnings
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import peers

MAX_ROWS = 2000
RUNS = 4


def measure_overlap(table: pl.DataFrame, task: str, limit: int | None, seed: int) -> float:
    table = table.sample(min(table.height, MAX_ROWS), seed=0)
    chosen = []
    for run in range(RUNS):
        rows = table.sample(fraction=0.9, shuffle=True, seed=RUNS * seed + run)
        y = rows.drop_in_place("target").to_numpy()
        chosen.append(
            set(peers.ours(rows, peers.encode_target(y, task), task, limit)(rows).columns)
        )
    return float(np.mean([len(a & b) / max(1, len(a | b)) for a, b in combinations(chosen, 2)]))


def main(folder: Path, sets: Sequence[str], seed: int, tune: Sequence[str]) -> None:
    peers.retune(tune)
    manifest = json.loads((folder / "manifest.json").read_text())
    overlaps = []
    for name in sets or manifest:
        table = pl.read_parquet(folder / f"{name}.parquet")
        with warnings.catch_warnings(action="ignore"):
            limits = (None, min(10, table.width // 2))
            overlaps.append(
                [measure_overlap(table, manifest[name]["task"], n, seed) for n in limits]
            )
        print("{:20} own size {:.2f}  budget {:.2f}".format(name, *overlaps[-1]), flush=True)
    print("{:20} own size {:.2f}  budget {:.2f}".format("mean", *np.mean(overlaps, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tune", nargs="+", default=(), help="other values of auto's numbers")
    main(**vars(parser.parse_args()))
