"""The false share and the power of `discoveries` at a rate of 0.1, where the truth is known.

    python -m benchmarks.discovery DATA_FOLDER [--only NAME ...] [--runs COUNT] [--seed N]
                                               [--contender ARTIFACT]

First on simulated tables, then with a signal planted on the columns of each real set. A pick is
false if it is not in the formula, however much it correlates with a column that is.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import featsift
from benchmarks.discovery_scenes import SCENES, TRUE_COUNT, Scene, make_signal

RATE = 0.1
MAX_ROWS = 2000


def plant_on(path: Path, rng: np.random.Generator) -> Scene:
    """The set's own columns, with a made-up target of seven of its numbers as they are."""
    table = pl.read_parquet(path).drop("target")
    table = table.sample(min(table.height, MAX_ROWS), shuffle=True, seed=int(rng.integers(2**31)))
    numbers = table.select(pl.selectors.numeric()).cast(pl.Float64).fill_nan(None)
    varied = [each.name for each in numbers if not each.has_nulls() and each.n_unique() > 1]
    true = rng.choice(varied, TRUE_COUNT, replace=False).tolist()
    y = make_signal(numbers.select(true).to_numpy()) + rng.normal(0, 0.6, table.height)
    return Scene(table.rename({"y": "y_"}, strict=False).with_columns(y=y), set(true), {})


def measure(scene: Scene, contender: str) -> dict[str, float]:
    driver = featsift.build_driver(false_discovery_rate=RATE, n_jobs=1, **scene.settings)
    started = time.perf_counter()
    result = driver.execute([contender], inputs={"data": scene.table, "target": "y"})[contender]
    seconds = time.perf_counter() - started
    kept, families = set(result.filter("kept")["feature"]), []
    if "family" in result.columns:
        members = result.filter("family_kept").group_by("family").agg("feature")
        families = [set(names) for names in members["feature"]]
    return {
        "false": len(kept - scene.true) / max(1, len(kept)),
        "false families": sum(not each & scene.true for each in families) / max(1, len(families)),
        "power": len(kept & scene.true) / max(1, len(scene.true)),
        "with families": len(kept.union(*families) & scene.true) / max(1, len(scene.true)),
        "columns in families": sum(map(len, families)),
        "seconds": seconds,
    }


def report(title: str, makers: dict[str, Callable], runs: int, seed: int, contender: str) -> None:
    everything = []
    for name, make in makers.items():
        scenes = (make(np.random.default_rng([seed, run])) for run in range(runs))
        everything.append(pl.DataFrame([measure(scene, contender) for scene in scenes]))
        show(name, everything[-1])
    if everything:
        show(title, pl.concat(everything))


def show(name: str, runs: pl.DataFrame) -> None:
    error = (runs["false"].std() or 0) / np.sqrt(runs.height)
    figures = [f"{key} {value:.2f}" for key, value in runs.mean().row(0, named=True).items()]
    print(f"{name:20} {figures[0]} ± {error:.2f} ", "  ".join(figures[1:]), flush=True)


def main(folder: Path, only: Sequence[str] | None, **options) -> None:
    sets = json.loads((folder / "manifest.json").read_text())
    real = {name: partial(plant_on, folder / f"{name}.parquet") for name in sets}
    for title, makers in (("simulated", SCENES), ("real", real)):
        wanted = {
            name: make for name, make in makers.items() if not only or {name, title} & {*only}
        }
        report(title.upper(), wanted, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="scenes or sets, or `simulated` or `real`")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--contender", default="discoveries")
    main(**vars(parser.parse_args()))
