"""The share of a model's skill that each selector retains, on ordinary tables with a weak signal.

    python -m benchmarks.everyday DATA_FOLDER [--only SELECTOR ...] [--sets NAME ...] [--seed N]
                                              [--tune FIELD=VALUE ...]

The folder holds one Parquet file a set, with the outcome in `target`, and `manifest.json`, which
gives each set's `task` and its `groups` column or null.
"""

import argparse
import json
import time
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl
from sklearn.model_selection import GroupKFold

from benchmarks import peers
from benchmarks.business import Fold, measure_error

LEAST_SKILL = 0.03  # a loss is a share of at least this much skill, since below it noise rules
SELECTORS = {
    "own": {"auto": peers.ours, "rfecv": peers.rfecv, "boruta": peers.boruta},
    "budget": {"auto": peers.ours, "top-gain": peers.top_gain, "rfe": peers.rfe},
}


def read_folds(
    folder: Path, sets: Collection[str], seed: int
) -> Iterator[tuple[Fold, pl.Series | None]]:
    """Three folds of each table, with the groups of the training rows if it has any."""
    for name, about in json.loads((folder / "manifest.json").read_text()).items():
        if sets and name not in sets:
            continue
        table = pl.read_parquet(folder / f"{name}.parquet")
        y = peers.encode_target(table.drop_in_place("target").to_numpy(), about["task"])
        groups, splitter = None, peers.splitter(about["task"], 3, seed)
        if about["groups"]:
            groups = table.drop_in_place(about["groups"])
            splitter = GroupKFold(3, shuffle=True, random_state=seed)
        for train, test in splitter.split(y, y, groups):
            fold = Fold(name, about["task"], None, table[train], table[test], y[train], y[test])
            yield fold, None if groups is None else groups[train]


def measure(fold: Fold, groups: pl.Series | None, only: Collection[str]) -> Iterator[dict]:
    width = fold.train.width
    baselines = {
        "all": measure_error(fold, (fold.train, fold.test)),
        "constant": measure_error(fold, (fold.train[:, []], fold.test[:, []])),
    }
    for size, selectors in SELECTORS.items():
        limit = min(10, -(-width // 2)) if size == "budget" else None
        for name in [name for name in selectors if not only or name in only]:
            train, settings = fold.train, {}
            if name == "auto" and groups is not None:  # the peers take no groups
                train, settings = train.with_columns(groups), {"groups": groups.name}
            started = time.process_time()
            transform = selectors[name](train, fold.y_train, fold.task, limit, **settings)
            seconds = time.process_time() - started
            features = transform(fold.train), transform(fold.test)
            yield {
                "size": size,
                "selector": name,
                "set": fold.name,
                "error": measure_error(fold, features),
                **baselines,
                "kept": features[0].width / width,
                "seconds": seconds,
                "columns": width,
            }


def main(
    folder: Path, only: Collection[str], sets: Collection[str], seed: int, tune: Collection[str]
) -> None:
    peers.retune(tune)
    rows = [row for each in read_folds(folder, sets, seed) for row in measure(*each, only)]
    skill, full = (1 - pl.col(name) / pl.col("constant") for name in ("error", "all"))
    results = (
        pl.DataFrame(rows)
        .group_by("size", "selector", "set", maintain_order=True)
        .mean()
        .with_columns(retained=1 + (skill - full) / full.clip(LEAST_SKILL))
    )
    summary = results.group_by("size", "selector", maintain_order=True).agg(
        retained=pl.mean("retained"),
        median=pl.median("retained"),
        worst=pl.min("retained"),
        under_95=(pl.col("retained") < 0.95).sum(),
        kept=pl.col("kept").clip(1 / pl.col("columns")).log().mean().exp(),
        seconds=pl.sum("seconds"),
    )
    each = results.pivot("selector", index=["size", "set"], values="retained").sort("size")
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=120, float_precision=3):
        print(each, summary, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    names = SELECTORS["own"] | SELECTORS["budget"]
    parser.add_argument("--only", nargs="+", default=(), choices=names)
    parser.add_argument("--sets", nargs="+", default=())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tune", nargs="+", default=(), help="other values of the tuned numbers")
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
