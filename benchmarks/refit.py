"""How many features stay when a selection is made again on 5% more rows.

    python -m benchmarks.refit DATA_FOLDER [--sets NAME ...] [--seeds COUNT]

Each set is capped at 3,000 rows, and a selection has at most 12 features. Then the most useful
feature's first column is shuffled, to see whether the refit lets it go.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

import featsift

SETS = ("ames", "communities_crime", "german_credit", "spambase")
MAX_ROWS = 3000


def measure(table: pl.DataFrame, seed: int) -> dict[str, float]:
    table = table.sample(min(table.height, MAX_ROWS), shuffle=True, seed=seed)
    settings = {"max_features": 12, "n_jobs": 1}
    earlier = featsift.select(table.head(round(table.height / 1.05)), "target", **settings)
    fresh = featsift.select(table, "target", **settings)
    refit = featsift.select(table, "target", previous=earlier, **settings)
    broken = earlier.inputs[0]
    shuffled = table.with_columns(table[broken].shuffle(seed + 1))
    repaired = featsift.select(shuffled, "target", previous=earlier, **settings)
    return {
        "features": len(earlier.features),
        "stay in a fresh selection": len({*earlier.features} & {*fresh.features}),
        "stay with previous": len({*earlier.features} & {*refit.features}),
        "shuffled column goes": broken not in repaired.inputs,
    }


def main(folder: Path, sets: Sequence[str], seeds: int) -> None:
    for name in sets:
        table = pl.read_parquet(folder / f"{name}.parquet")
        runs = [measure(table, seed) for seed in range(seeds)]
        figures = (f"{key} {np.mean([run[key] for run in runs]):.3g}" for key in runs[0])
        print(f"{name:20}", "; ".join(figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    main(**vars(parser.parse_args()))
