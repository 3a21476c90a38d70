"""Features from earlier rows and related tables, against featuretools, getML and mlforecast.

    python -m benchmarks.history DATA_FOLDER [--only CONTENDER ...] [--sets NAME ...] [--seed N]
                                             [--peers PYTHON] [--tune FIELD=VALUE ...]

`manifest.json` gives each set's `task`, `time`, `entity` and `horizon`, and the `name`, `key` and
`time` of any related `tables`. A set is `NAME.parquet`, or the folder `NAME` with `main.parquet`
and a file for each table. Its rows are in time order, with the outcome in `target`.

The peers need an older pandas, so `--peers` names the Python of an environment of their own. They
run in a network namespace with only the loopback device, since getML starts a server that can
send usage statistics. That needs Linux, with `unshare` and `ip`.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import polars as pl

import featsift
from benchmarks import business, peers

TRAINING_SHARE = 0.7
PEER_SECONDS = 300
OFFLINE = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child")
LOOPBACK = ("sh", "-c", 'ip link set lo up && exec "$@"', "sh")
Made = tuple[pl.DataFrame, float] | None  # the features of all rows, and the seconds taken


class Problem(NamedTuple):
    name: str
    rows: pl.DataFrame
    settings: dict
    related: dict[str, featsift.Related]
    train: int  # the rows before this one have their targets when the test begins
    test: int


def read_problems(folder: Path, sets: Collection[str]) -> Iterator[Problem]:
    for name, about in json.loads((folder / "manifest.json").read_text()).items():
        if sets and name not in sets:
            continue
        related = {
            each["name"]: featsift.Related(
                pl.read_parquet(folder / name / f"{each['name']}.parquet"),
                each["key"],
                each["time"],
            )
            for each in about.get("tables", ())
        }
        rows = pl.read_parquet(folder / f"{name}{'/main' * bool(related)}.parquet")
        times = rows[about["time"]]
        start = times[int(TRAINING_SHARE * len(times))]
        train, test = (times.dt.offset_by(about["horizon"]) <= start).sum(), (times < start).sum()
        settings = {key: about[key] for key in ("task", "time", "entity", "horizon")}
        yield Problem(name, rows, settings, related, int(train), int(test))


def ours(problem: Problem, seed: int) -> Made:
    started, train = time.perf_counter(), problem.rows[: problem.train]
    settings = problem.settings | {"related": problem.related, "seed": seed}
    made = peers.execute(["selection"], train, train["target"].to_numpy(), **settings)
    features = made["selection"].transform(
        problem.rows, history=problem.rows, related=problem.related
    )
    return features, time.perf_counter() - started


def run_peer(problem: Problem, peer: str, python: str) -> Made:
    """Its features beside the raw and the looked-up columns; None if it cannot make them."""
    if not (_is_series(problem) if peer == "mlforecast" else problem.related or peer == "getml"):
        return None
    script = Path(__file__).with_name("history_peers.py").resolve()
    with tempfile.TemporaryDirectory() as name:
        _write_for_peers(problem, folder := Path(name))
        command = [*OFFLINE, *LOOPBACK, os.path.abspath(python), script, peer, folder]
        try:
            subprocess.run(
                command, cwd=folder, check=True, timeout=PEER_SECONDS, stdout=subprocess.DEVNULL
            )
        except subprocess.TimeoutExpired:
            print(f"{peer} did not finish {problem.name} in {PEER_SECONDS} s")
            return None
        features = pl.read_parquet(folder / "features.parquet")
        seconds = float((folder / "seconds").read_text())
    rows = problem.rows.drop("target")
    for table in (each for each in problem.related.values() if each.time is None):
        rows = rows.join(table.data, list(table.key), "left", maintain_order="left")
    return rows.hstack(features), seconds


def _is_series(problem: Problem) -> bool:
    """Whether each entity has at most one row a time, and has one at most of its times."""
    entity = problem.settings["entity"] or pl.lit(0)
    steps = problem.rows.select(key=entity, step=pl.col(problem.settings["time"]).rank("dense"))
    lengths = steps.group_by("key").agg(pl.max("step") - pl.min("step") + 1)["step"]
    return not (problem.related or steps.is_duplicated().any() or lengths.sum() > 2 * len(steps))


def _write_for_peers(problem: Problem, folder: Path) -> None:
    """A table's own past is one more table of events, each known a horizon after its time."""
    clock, entity = pl.col(problem.settings["time"]), problem.settings["entity"]
    instant = pl.Datetime("ns")
    rows = problem.rows.with_columns(
        now=clock.cast(instant),
        revealed=clock.dt.offset_by(problem.settings["horizon"]).cast(instant),
        whole=pl.col(entity).cast(pl.String) if entity else pl.lit("all"),
    )
    keys = {"past": "whole"}
    past = rows.select(pl.selectors.numeric().cast(pl.Float64), key="whole", known="revealed")
    past.rename({"target": "past_target"}).write_parquet(folder / "past.parquet")
    for name, table in problem.related.items():
        if table.time:
            (keys[name],) = table.key
            wait = "1d" if table.data[table.time].dtype == pl.Date else "1s"
            table.data.select(
                pl.exclude(*table.key, table.time),
                key=pl.col(keys[name]).cast(pl.String),
                known=pl.col(table.time).cast(instant).dt.offset_by(wait),
            ).cast({pl.Boolean: pl.Float64}).write_parquet(folder / f"{name}.parquet")
    text = pl.col(*set(keys.values())).cast(pl.String).fill_null("")
    rows.with_columns(text, pl.col("target").cast(pl.Float64)).write_parquet(
        folder / "rows.parquet"
    )
    about = {"keys": keys, "train": problem.train, "task": problem.settings["task"]}
    (folder / "problem.json").write_text(json.dumps(about))


def measure_error(problem: Problem, features: pl.DataFrame) -> float:
    """RMSE, or root Brier score. The last sixth of the training rows sets the number of trees."""
    X, text = business.as_matrix(features, problem.train)
    y, cut = problem.rows["target"].cast(pl.Float64).to_numpy(), problem.train * 5 // 6
    objective = "regression" if problem.settings["task"] == "regression" else "binary"
    parameters = business.TREES | {"objective": objective, "min_data_in_leaf": 40}

    def take(rows: slice) -> lightgbm.Dataset:
        return lightgbm.Dataset(X[rows], y[rows], categorical_feature=text)

    stopping = [lightgbm.early_stopping(30, verbose=False)]
    held_out = [take(slice(cut, problem.train))]
    trial = lightgbm.train(parameters, take(slice(cut)), 600, held_out, callbacks=stopping)
    booster = lightgbm.train(parameters, take(slice(problem.train)), trial.best_iteration)
    errors = booster.predict(X[problem.test :], num_threads=1) - y[problem.test :]
    return float(np.sqrt(np.square(errors).mean()))


def main(arguments: argparse.Namespace) -> None:
    peers.retune(arguments.tune)
    contenders = {"featsift": partial(ours, seed=arguments.seed)}
    for peer in ("featuretools", "getml", "mlforecast") if arguments.peers else ():
        contenders[peer] = partial(run_peer, peer=peer, python=arguments.peers)
    rows = []
    for problem in read_problems(arguments.folder, arguments.sets):
        raw = measure_error(problem, problem.rows.drop("target"))
        for name in arguments.only or contenders:
            if made := contenders[name](problem):
                error = measure_error(problem, made[0]) / raw
                rows.append((problem.name, name, error, made[0].width, made[1]))
                print("{:20} {:13} ÷ raw {:.3f} {:4} features {:6.1f} s".format(*rows[-1]))
    columns = ["set", "contender", "error", "features", "seconds"]
    results = pl.DataFrame(rows, columns, orient="row")
    base = results.filter(contender="featsift").drop("contender")
    ratios = (
        (pl.col(each) / pl.col(f"{each}_right")).log().mean().exp().alias(f"{each} ÷ featsift's")
        for each in columns[2:]
    )
    by_contender = results.join(base, "set").group_by("contender", maintain_order=True)
    with pl.Config(tbl_cols=-1, float_precision=3):
        print(by_contender.agg(pl.len().alias("sets"), pl.col("error").log().mean().exp(), *ratios))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=())
    parser.add_argument("--sets", nargs="+", default=())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", default=os.environ.get("FEATSIFT_PEERS"))
    parser.add_argument("--tune", nargs="+", default=(), help="other values of the tuned numbers")
    warnings.simplefilter("ignore")
    main(parser.parse_args())
