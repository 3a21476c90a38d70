"""Run by .ci/airflow, in Airflow's environment: the example DAG's state and outputs."""

import json
import runpy
from datetime import timedelta
from pathlib import Path

import fsspec
import numpy as np
import polars as pl
from records import make_customers

import featsift
from featsift import tasks

here = Path.cwd()
X = np.random.default_rng(0).normal(size=(500, 12))
table = pl.DataFrame(X).with_columns(y=3 * X[:, 0] - 2 * X[:, 1] + 0.1 * X[:, -1] ** 3)
train, new = table.head(400), table.tail(100).drop("y")
train.write_parquet("train.parquet")
new.write_parquet("new.parquet")
settings = {"max_features": 4, "seed": 1}

compute, calls = tasks.compute, []


def failing_once(artifact, *args, **kwargs):
    """The first try at the selection dies after it has written its file."""
    calls.append(artifact)
    paths = compute(artifact, *args, **kwargs)
    if artifact == "selection" and calls.count(artifact) == 1:
        raise ConnectionError("the worker was lost")
    return paths


tasks.compute = failing_once
dag = runpy.run_path("dags/airflow_dag.py")["feature_selection"]()
for task in dag.tasks:
    task.retry_delay = timedelta(0)
assert {task.task_id: task.upstream_task_ids for task in dag.tasks} == {
    "rank": set(),
    "stability": set(),
    "select": {"rank", "stability"},
    "evaluate": {"select"},
    "drift": {"select"},
    "apply": {"evaluate", "drift"},
}

paths = {"data": "train.parquet", "new_data": "new.parquet", "out": "out"}
conf = {key: str(here / name) for key, name in paths.items()}
run = dag.test(run_conf=conf | {"target": "y", "settings": settings})

# dag.test() returns normally when a task fails.
states = {each.task_id: (each.state, each.try_number) for each in run.get_task_instances()}
assert run.state == "success", states
assert states == dict.fromkeys(dag.task_ids, ("success", 1)) | {"select": ("success", 2)}, states

[folder] = (here / "out").iterdir()
assert sorted(path.name for path in folder.iterdir()) == [
    "drift.parquet",
    "evaluation.json",
    "features.parquet",
    "importance_ranking.parquet",
    "selection.json",
    "stability_scores.parquet",
]
selection = featsift.load(folder / "selection.json")
assert selection == featsift.select(here / "train.parquet", "y", **settings)
assert {"column_0", "column_1"} <= set(selection.inputs)
stable = pl.read_parquet(folder / "stability_scores.parquet").filter("kept")["feature"]
assert {"column_0", "column_1"} <= set(stable)
assert json.loads((folder / "evaluation.json").read_text())["value"]["beats_constant"]
assert pl.read_parquet(folder / "features.parquet").equals(selection.transform(new))
assert pl.read_parquet(folder / "drift.parquet").equals(selection.drift(new))

new.with_columns(pl.col("column_0") * 1000).write_parquet("new.parquet")
tasks.compute = compute
run = dag.test(run_conf=conf | {"target": "y", "settings": settings, "fail_on_drift": True})
states = {each.task_id: each.state for each in run.get_task_instances()}
assert (states["drift"], states["apply"]) == ("failed", "upstream_failed"), states

rows, tables = make_customers()
is_new = pl.col("day") == pl.col("day").max()
for name, each in {"train": rows.filter(~is_new), "new": rows.filter(is_new), **tables}.items():
    each.write_parquet(f"{name}.parquet")
related = {name: {"data": str(here / f"{name}.parquet"), "key": "customer"} for name in tables}
related["orders"]["time"] = "at"
settings |= {"time": "day", "entity": "customer", "horizon": "30d", "related": related}
run = dag.test(run_conf=conf | {"target": "y", "settings": settings, "out": "memory://bucket/past"})
assert run.state == "success"
[folder] = fsspec.filesystem("memory").ls("bucket/past", detail=False)  # the tasks ran in here
selection = featsift.load(f"memory://{folder}/selection.json")
assert selection.features[0] == "sum(orders.amount, last 30d)+people.age"  # the planted target
expected = selection.transform(rows.filter(is_new), history=rows, related=tables)
assert featsift.read_table(f"memory://{folder}/features.parquet").equals(expected)
print("The DAG's outputs are right, with a retry and with related tables, and drift stops it.")
