"""How much `auto`'s and its peers' features change when a tenth of the rows is left out.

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
SETS = (
    *("abalone", "ames", "breast_cancer", "california_housing", "communities_crime", "concrete"),
    *("diabetes", "german_credit", "solubility", "spambase"),
)
# Each selector, and whether it is held to ten features or half the columns.
SELECTORS = {
    "auto": (peers.ours, False),
    "auto, budget": (peers.ours, True),
    "Boruta": (peers.boruta, False),
    "RFE, budget": (peers.rfe, True),
}


def measure_overlap(table: pl.DataFrame, task: str, selector: str, seed: int) -> float:
    select, has_budget = SELECTORS[selector]
    limit = min(10, table.width // 2) if has_budget else None
    table = table.sample(min(table.height, MAX_ROWS), seed=0)
    chosen = []
    for run in range(RUNS):
        rows = table.sample(fraction=0.9, shuffle=True, seed=RUNS * seed + run)
        y = rows.drop_in_place("target").to_numpy()
        chosen.append(set(select(rows, peers.encode_target(y, task), task, limit)(rows).columns))
    return float(np.mean([len(a & b) / max(1, len(a | b)) for a, b in combinations(chosen, 2)]))


def main(folder: Path, sets: Sequence[str], seed: int, tune: Sequence[str]) -> None:
    peers.retune(tune)
    manifest = json.loads((folder / "manifest.json").read_text())
    rows = []
    for name in sets or SETS:
        table, task = pl.read_parquet(folder / f"{name}.parquet"), manifest[name]["task"]
        with warnings.catch_warnings(action="ignore"):
            rows.append({each: measure_overlap(table, task, each, seed) for each in SELECTORS})
        print(name, describe(rows[-1]), flush=True)
    print("mean", describe(pl.DataFrame(rows).mean().row(0, named=True)))


def describe(overlaps: dict[str, float]) -> str:
    return "; ".join(f"{selector} {overlap:.2f}" for selector, overlap in overlaps.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tune", nargs="+", default=(), help="other values of auto's numbers")
    main(**vars(parser.parse_args()))
