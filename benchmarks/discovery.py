"""The false share and the power of `discoveries` at a rate of 0.1, where the truth is known.

    python -m benchmarks.discovery DATA_FOLDER [--only NAME ...] [--runs COUNT] [--seed N]
                                               [--peer-runs COUNT]

First on plain simulated tables, beside `ipss`; then on awkward ones; then with a signal planted on
the columns of each real set. A pick is false if it is not in the formula, however much it
correlates with a column that is.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from ipss import ipss

import featsift
from benchmarks.discovery_scenes import PLAIN_SCENES, SCENES, TRUE_COUNT, Scene, make_signal

RATE = 0.1
MAX_ROWS = 2000

Picks = tuple[set[str], list[set[str]]]  # single columns, and families


def plant_on(path: Path, rng: np.random.Generator) -> Scene:
    """The set's own columns, with a made-up target of seven of its numbers as they are."""
    table = pl.read_parquet(path).drop("target")
    table = table.sample(min(table.height, MAX_ROWS), shuffle=True, seed=int(rng.integers(2**31)))
    numbers = table.select(pl.selectors.numeric()).cast(pl.Float64).fill_nan(None)
    varied = [each.name for each in numbers if not each.has_nulls() and each.n_unique() > 1]
    true = rng.choice(varied, TRUE_COUNT, replace=False).tolist()
    y = make_signal(numbers.select(true).to_numpy()) + rng.normal(0, 0.6, table.height)
    return Scene(table.rename({"y": "y_"}, strict=False).with_columns(y=y), set(true), {})


def pick_with_featsift(scene: Scene) -> Picks:
    driver = featsift.build_driver(false_discovery_rate=RATE, n_jobs=1, **scene.settings)
    inputs = {"data": scene.table, "target": "y"}
    result = driver.execute(["discoveries"], inputs=inputs)["discoveries"]
    families = result.filter("family_kept").group_by("family").agg("feature")
    return set(result.filter("kept")["feature"]), [set(names) for names in families["feature"]]


def pick_with_ipss(scene: Scene) -> Picks:
    X, y = scene.table.drop("y"), scene.table["y"].to_numpy() * 1
    result = ipss(X.to_numpy(), y, selector="gb", target_fdr=RATE)
    return {X.columns[int(position)] for position in result["selected_features"]}, []


def measure(scene: Scene, pick: Callable[[Scene], Picks]) -> dict[str, float]:
    started = time.process_time()
    kept, families = pick(scene)
    seconds = time.process_time() - started
    return {
        "false": len(kept - scene.true) / max(1, len(kept)),
        "false families": sum(not each & scene.true for each in families) / max(1, len(families)),
        "power": share_found(kept, scene),
        "with families": share_found(kept.union(*families), scene),
        "columns in families": sum(map(len, families)),
        "seconds": seconds,
    }


def share_found(picks: set[str], scene: Scene) -> float | None:
    return len(picks & scene.true) / len(scene.true) if scene.true else None


def report(title: str, makers: dict[str, Callable], pick: Callable, runs: int, seed: int) -> float:
    """Print each scene's figures and those of all, and return the mean time of a run."""
    everything = []
    for name, make in makers.items():
        scenes = (make(np.random.default_rng([seed, run])) for run in range(runs))
        everything.append(pl.DataFrame([measure(scene, pick) for scene in scenes]).cast(float))
        show(name, everything[-1])
    show(title.upper(), pl.concat(everything))
    return float(pl.concat(everything)["seconds"].mean())


def show(name: str, runs: pl.DataFrame) -> None:
    error = (runs["false"].std() or 0) / np.sqrt(runs.height)
    means = runs.mean().row(0, named=True)
    figures = [f"{key} {value:.3f}" for key, value in means.items() if value is not None]
    print(f"{name:20} {figures[0]} ± {error:.3f} ", "  ".join(figures[1:]), flush=True)


def main(folder: Path, only: Sequence[str] | None, runs: int, peer_runs: int, seed: int) -> None:
    sets = json.loads((folder / "manifest.json").read_text())
    real = {name: partial(plant_on, folder / f"{name}.parquet") for name in sets}
    for title, makers in (("plain", PLAIN_SCENES), ("awkward", SCENES), ("real", real)):
        wanted = {
            name: make for name, make in makers.items() if not only or {name, title} & {*only}
        }
        if not wanted:
            continue
        seconds = report(title, wanted, pick_with_featsift, runs, seed)
        if title == "plain" and peer_runs:
            peers = report("ipss", wanted, pick_with_ipss, peer_runs, seed)
            print(f"featsift takes {seconds / peers:.2f} of the CPU time of ipss")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="scenes or sets, or plain, awkward or real")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--peer-runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
