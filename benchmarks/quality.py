"""Held-out error with each selector's features, as a ratio to the error with every column.

    python -m benchmarks.quality DATA_FOLDER [--only SELECTOR ...] [--seed N] [--each]
                                             [--tune FIELD=VALUE ...]

The folder holds one Parquet file a set, with the outcome in `target`, and `manifest.json`, which
gives each set's `task`.
"""

import argparse
import json
import time
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import featsift
from benchmarks import peers, planted

MOST_ROWS = 6000
TREES = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "num_leaves": 15,
    "min_child_samples": 10,
    "colsample_bytree": 0.7,
    "subsample": 0.8,
    "subsample_freq": 1,
}


class Fold(NamedTuple):
    name: str
    task: str
    train: pl.DataFrame
    test: pl.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray


def folds_of(folder: Path, seed: int) -> Iterator[Fold]:
    for name, about in json.loads((folder / "manifest.json").read_text()).items():
        table, task = pl.read_parquet(folder / f"{name}.parquet"), about["task"]
        if table.height > MOST_ROWS:
            drawn = np.random.default_rng(seed).choice(table.height, MOST_ROWS, replace=False)
            table = table[np.sort(drawn)]
        y = peers.encode_target(table.drop_in_place("target").to_numpy(), task)
        for train, test in peers.splitter(task, 3, seed).split(y, y):
            yield Fold(name, task, table[train], table[test], y[train], y[test])


def errors(fold: Fold, transform: peers.Transform) -> tuple[float, float]:
    """The summed squared errors (Brier scores for classes) of boosted trees and a linear model."""
    rows = transform(pl.concat([fold.train, fold.test]))
    X = peers.numbers(rows) if rows.width else np.zeros((len(fold.train) + len(fold.test), 1))
    cut, regression = len(fold.train), fold.task == "regression"
    clipped = X.clip(*np.nanquantile(X[:cut], [0.005, 0.995], axis=0))
    sums = []
    for model, values in (
        (peers.booster(fold.task, **TREES), X),
        (peers.linear_model(fold.task), clipped),
    ):
        model.fit(values[:cut], fold.y_train)
        if regression:
            misses = model.predict(values[cut:]) - fold.y_test
        else:
            misses = model.predict_proba(values[cut:]) - (fold.y_test[:, None] == model.classes_)
        sums.append(float(np.square(misses).sum()))
    return sums[0], sums[1]


def measured(folder: Path, seed: int, only: Collection[str]) -> pl.DataFrame:
    """One row for each set, selector and kind of size."""
    rows = []
    for fold in folds_of(folder, seed):
        width, everything = fold.train.width, errors(fold, lambda frame: frame)
        for limit, selectors in ((None, peers.OWN_SIZE), (min(10, -(-width // 2)), peers.BUDGET)):
            for name in [name for name in selectors if not only or name in only]:
                started = time.process_time()
                transform = selectors[name](fold.train, fold.y_train, fold.task, limit)
                seconds = time.process_time() - started
                which = ("budget" if limit else "own", name, fold.name)
                sizes = (transform(fold.test).width, width)
                rows.append((*which, *errors(fold, transform), *everything, *sizes, seconds))
    names = [
        "size",
        "selector",
        "set",
        "trees",
        "linear",
        "all_trees",
        "all_linear",
        "features",
        "columns",
        "seconds",
    ]
    return (
        pl.DataFrame(rows, names, orient="row")
        .group_by(names[:3], maintain_order=True)
        .mean()
        .with_columns((pl.col(m) / pl.col(f"all_{m}")).sqrt() for m in ("trees", "linear"))
        .drop("all_trees", "all_linear")
    )


def main(folder: Path, only: Collection[str] = (), seed: int = 0, each: bool = False) -> None:
    with warnings.catch_warnings(action="ignore"):
        featsift.select(planted.table(200, 10), "target")  # imports and compiling are not timed
        sets = measured(folder, seed, only)
    if "rfecv" in sets["selector"]:
        peer = sets.filter(selector="rfecv").select("set", peer="seconds")
        sets = sets.join(peer, on="set", maintain_order="left")
    speed = pl.col("peer") / pl.col("seconds")
    speeds = {
        "times_as_fast_as_rfecv": pl.sum("peer") / pl.sum("seconds"),
        "on_median_set": speed.median(),
        "on_worst_set": speed.min(),
    }
    summary = sets.group_by("size", "selector", maintain_order=True).agg(
        trees=pl.col("trees").log().mean().exp(),
        median=pl.median("trees"),
        worst=pl.max("trees"),
        linear=pl.col("linear").log().mean().exp(),
        kept=(pl.col("features").clip(1) / pl.col("columns")).log().mean().exp(),
        seconds=pl.sum("seconds"),
        **(speeds if "peer" in sets else {}),
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3):
        print(*([sets.sort("size", "selector", maintain_order=True)] * each), summary, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=(), choices=peers.OWN_SIZE | peers.BUDGET)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", action="store_true", help="print every set's figures too")
    parser.add_argument("--tune", nargs="+", default=(), help="other values of the tuned numbers")
    arguments = vars(parser.parse_args())
    peers.retune(arguments.pop("tune"))
    main(**arguments)
