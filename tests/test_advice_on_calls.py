"""Advice on how to call the API and the commands works. test_advice.py has that on settings."""

import ast
import functools
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hamilton.lifecycle import NodeExecutionMethod
from selections import selection_of
from tables import planted

import featsift
from featsift import FeatsiftError, FeatureSifter, plot, tasks
from featsift.cli import main
from featsift.features.sql.dialects import DIALECTS
from featsift.report import drawing

TABLE = planted(60, 3)
X = TABLE.drop("y")
INPUTS = {"data": TABLE, "target": "y"}
QUICK = {"cv": 2, "n_jobs": 1, "operators": ""}
SELECTION = selection_of(TABLE, ("x0", "/", "x1"))
ONES = np.ones(TABLE.height)
TWINS = TABLE.with_columns(X0=pl.col("x1"), **{"a\0b": pl.col("x2")})
CLASH = TABLE.with_columns(pl.lit(1).alias("x0/x1"))
DAYS = pl.select(x0=pl.date(2024, 1, 31))


class RunsNodes(NodeExecutionMethod):
    def run_to_execute_node(self, *, node_callable, node_kwargs, **_):
        return node_callable(**node_kwargs)


def execute(inputs=INPUTS, overrides=None, **settings):
    driver = featsift.build_driver(**QUICK | settings)
    return driver.execute(["base_features"], overrides, inputs=inputs)


def select(target="y", table=TABLE, **settings):
    return featsift.select(table, target, **QUICK | settings)


@functools.cache
def select_once(scale=1):
    return select(table=TABLE * scale, method="mrmr_ranking", max_features=2)


def save_profiled(scale=1):
    select_once(scale).save("p.json")
    return "p.json"


def evaluate(**options):
    return featsift.evaluate(TABLE[:40], "y", **QUICK | options)


def fit(X=X, sample_weight=None, **settings):
    return FeatureSifter(**QUICK | settings).fit(X, TABLE["y"], sample_weight)


def compute(names, out="made", **options):
    return tasks.compute(names, TABLE, "y", out=out, **QUICK | options)


def command(line):
    """Run it as `main` does, but let its error through."""
    arguments = featsift.cli.parser().parse_args(line.split())
    arguments.handle(arguments)


RUN = "run t.csv --target y --cv 2 --max-features 1 --method mrmr_ranking --no-evaluate"
# For the words of each error: a call that gets it, then one for each piece of its advice.
CALLS = {
    "is a setting, not an input. Pass it to build_driver": [
        lambda: execute(INPUTS | {"seed": 1}),
        lambda: execute(seed=1),
    ],
    "is a setting, not an artifact. Pass it to build_driver": [
        lambda: execute(overrides={"seed": 1}),
        lambda: execute(seed=1),
    ],
    "pass it in overrides": [
        lambda: execute(INPUTS | {"base_features": ["x0"]}),
        lambda: execute(overrides={"base_features": ["x0"]}),
    ],
    "Pass inputs with data and target": [lambda: execute({"data": TABLE}), execute],
    "Drop yours, or cache_dir": [
        lambda: execute(adapters=[RunsNodes()], cache_dir="cache"),
        lambda: execute(cache_dir="cache"),
        lambda: execute(adapters=[RunsNodes()]),
    ],
    r"sizes 1 to 3, and not 4. Pass one of those\.": [
        lambda: select().at(4),
        lambda: select().at(3),
    ],
    "Select again with that max_cost": [
        lambda: select(costs={"x0": 5}).at(max_cost=2),
        lambda: select(costs={"x0": 5}, max_cost=2).at(max_cost=2),
    ],
    "Pass a selection for the same target, or leave previous out": [
        lambda: select(previous=select("x0")),
        lambda: select(previous=select()),
    ],
    "Pass task='regression', or leave previous out": [
        lambda: select(table=planted(60, 3, classes=3), previous=select()),
        lambda: select(table=planted(60, 3, classes=3), previous=select(), task="regression"),
    ],
    "Pass only one": [
        lambda: evaluate(test=TABLE[40:], outer_cv=2),
        lambda: evaluate(test=TABLE[40:]),
        lambda: evaluate(outer_cv=2),
    ],
    "Give it the same columns as data": [
        lambda: evaluate(test=TABLE[40:].drop("x2")),
        lambda: evaluate(test=TABLE[40:, ::-1]),
    ],
    "Read a file with read_table first": [
        lambda: fit("t.csv"),
        lambda: fit(featsift.read_table("t.csv").drop("y")),
    ],
    "Use only one": [
        lambda: fit(X.with_columns(w=ONES), ONES, weights="w"),
        lambda: fit(X.with_columns(w=ONES), weights="w"),
        lambda: fit(X, ONES),
    ],
    "Give some rows a weight above zero": [
        lambda: fit(X, 0 * ONES),
        lambda: fit(X, np.arange(TABLE.height) % 2),
    ],
    "Pass a frame with those columns": [
        lambda: selection_of(TWINS, "X0").transform(TWINS.to_numpy()),
        lambda: selection_of(TWINS, "X0").transform(TWINS.select("X0")),
    ],
    "Pass the same columns, in the same order": [
        lambda: SELECTION.transform(X.to_numpy()[:, :2]),
        lambda: SELECTION.transform(X.to_numpy()),
    ],
    "Rename one and select again, or use transform": [
        lambda: selection_of(TWINS, "x0", "X0").to_sql("t"),
        lambda: selection_of(TWINS.rename({"X0": "z"}), "x0", "z").to_sql("t"),
        lambda: selection_of(TWINS, "x0", "X0").transform(TWINS),
    ],
    "Rename it, or use transform": [
        lambda: selection_of(TWINS, "a\0b").to_sql("t"),
        lambda: selection_of(TWINS, "a\0b").transform(TWINS),
    ],
    "Did you mean 'postgres'": [
        lambda: SELECTION.to_sql("t", "postgre"),
        lambda: SELECTION.to_sql("t", "postgres"),
    ],
    "The dialects are duckdb, sqlite, postgres, bigquery, snowflake, spark, mysql, tsql": [
        lambda dialect=dialect: selection_of(X, "x0").to_sql("t", dialect)
        for dialect in ("oracle", *DIALECTS)
    ],
    "a table's name, such as 'sales.orders'": [
        lambda: SELECTION.to_sql(TABLE),
        lambda: SELECTION.to_sql("sales.orders"),
    ],
    "Select again with this release": [
        lambda: SELECTION.drift(TABLE),
        lambda: (save_profiled(), command("drift p.json t.csv")),
    ],
    r"an earlier release saved it\. Select again": [
        lambda: SELECTION.at(1),
        lambda: select_once().at(1),
    ],
    "End it with .parquet or .json": [
        lambda end=end: tasks.drift(save_profiled(), TABLE, out=f"d.{end}")
        for end in ("csv", "parquet", "json")
    ],
    "is an input, or would be part of one. Write somewhere else": [
        lambda: tasks.drift(save_profiled(), TABLE, out="p.json"),
        lambda: tasks.drift("p.json", TABLE, out="d.json"),
    ],
    "Mend the new rows, or select again on recent ones": [
        lambda: tasks.drift(save_profiled(), TABLE * 100, out="d.json", fail=True),
        lambda: tasks.drift("p.json", TABLE, out="d.json", fail=True),
        lambda: tasks.drift(save_profiled(100), TABLE * 100, out="d.json", fail=True),
    ],
    "Convert it to date values first": [
        lambda: selection_of(DAYS, "x0").transform(DAYS.cast(pl.Int64)),
        lambda: selection_of(DAYS, "x0").transform(DAYS),
    ],
    "Rename it to pass it through": [
        lambda: tasks.apply("s.json", CLASH, out="f.csv", passthrough="x0/x1"),
        lambda: tasks.apply("s.json", CLASH.rename({"x0/x1": "z"}), out="f.csv", passthrough="z"),
    ],
    "s.json is an input": [
        lambda: command("apply s.json t.csv --out s.json"),
        lambda: command("apply s.json t.csv --out f.csv"),
    ],
    "Pass what an earlier compute returned": [
        lambda: compute("variance_filtered_set", given=TABLE),
        lambda: compute("variance_filtered_set", given=compute("variance_filtered_set")),
    ],
    r"given twice.*Pass one\.": [
        lambda: compute(
            "variance_filtered_set", given=[compute("variance_filtered_set", to) for to in "ab"]
        ),
        lambda: compute("variance_filtered_set", given="a/variance_filtered_set.parquet"),
    ],
    "use 'ordinal', 'onehot' or None": [
        lambda way=way: fit(encode_text=way, method="mrmr_ranking", max_features=1)
        for way in ("label", "ordinal", "onehot", None)
    ],
    "Run the task that makes it again": [
        lambda: compute("variance_filtered_set", given="t.csv"),
        lambda: compute("variance_filtered_set", given=compute("variance_filtered_set")),
    ],
    "or a local path": [
        lambda: tasks.apply("s.json", TABLE, out="no-such-protocol://f.csv"),
        lambda: tasks.apply("s.json", TABLE, out="local/f.csv"),
    ],
    "Mend test": [
        lambda: evaluate(test=TABLE[40:].with_columns(x2=pl.lit("high"))),
        lambda: evaluate(test=TABLE[40:], method="mrmr_ranking", max_features=1),
    ],
    r"as in at\(5\) or at\(max_cost=20\)": [
        lambda: select_once().at(),
        lambda: select_once().at(2),
        lambda: select_once().at(max_cost=20),
    ],
    "Pass artifacts' names, or one selection": [
        lambda: featsift.lineage(TABLE),
        lambda: featsift.lineage("checked_data"),
    ],
    "Name a column or a candidate feature": [
        lambda: selection_of(X, "x0").explain("y"),
        lambda: SELECTION.explain("x0/x1"),
    ],
    "Name a file instead": [lambda: SELECTION.save("."), lambda: SELECTION.save("other.json")],
    "Name the selection.json": [lambda: featsift.load("t.csv"), lambda: featsift.load("s.json")],
    "Pass no artifacts or settings": [
        lambda: featsift.lineage(SELECTION, seed=1),
        lambda: featsift.lineage(SELECTION),
    ],
    "has its settings already. Pass them to build_driver": [
        lambda: featsift.lineage(featsift.build_driver(), preset="paper"),
        lambda: featsift.lineage(featsift.build_driver(preset="paper")),
    ],
    r"Pass the result of compare, or of driver.execute\(\['importance_ranking', 'lasso_coe": [
        lambda: plot.agreement({}),
        lambda: plot.agreement(
            featsift.compare(
                TABLE, "y", ["mrmr_ranking", "ridge_coefficients"], outer_cv=2, **QUICK
            )
        ),
        lambda: plot.agreement(
            featsift.build_driver(**QUICK).execute(
                ["importance_ranking", "lasso_coefficients"], inputs=INPUTS
            )
        ),
    ],
    "Name one, such as 'selection'": [lambda: compute([]), lambda: compute("selection")],
    "Compute it with build_driver": [
        lambda: compute("checked_data"),
        lambda: featsift.build_driver().execute(["checked_data"], inputs=INPUTS),
    ],
    "Give both tasks the same setting, or compute it again": [
        lambda: compute("selection", given=compute("base_features"), seed=1),
        lambda: compute("selection", given=compute("base_features", seed=1), seed=1),
    ],
    "Add one with passthrough, or write Parquet": [
        lambda: tasks.apply("empty.json", TABLE, out="f.csv"),
        lambda: tasks.apply("empty.json", TABLE, out="f.csv", passthrough=["y"]),
        lambda: command("apply empty.json t.csv --out f.csv --passthrough y"),
        lambda: command("apply empty.json t.csv --out f.parquet"),
    ],
    "End it with .parquet, .csv, .tsv or .arrow": [
        lambda end=end: command(f"apply s.json t.csv --out f.{end}")
        for end in ("xyz", "parquet", "csv", "tsv", "arrow")
    ],
    "Write somewhere else": [
        lambda: command("apply s.json t.csv --out t.csv"),
        lambda: command("apply s.json t.csv --out new/t.csv"),
    ],
    "is a file, not a folder. Choose another path": [
        lambda: command(f"{RUN} --out t.csv"),
        lambda: command(f"{RUN} --out new/folder"),
    ],
    "Did you mean '--max-rows'": [
        lambda: command("get t.csv checked_data --target y --max_rows 50"),
        lambda: command("get t.csv checked_data --target y --max-rows 50"),
    ],
    "End it in .svg, .png or .dot": [
        lambda end=end: command(f"lineage checked_data --out g.{end}")
        for end in ("xyz", "svg", "png", "dot")
    ],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")
    SELECTION.save("s.json")
    selection_of(TABLE).save("empty.json")


@pytest.mark.filterwarnings("ignore:The selection has no features", "ignore:Drift in column")
@pytest.mark.parametrize("words", CALLS, ids=lambda words: re.sub(r"\W+", " ", words)[:50])
def test_the_advice_on_a_call_works(words):
    wrong, *mended = CALLS[words]
    with pytest.raises(FeatsiftError, match=words):
        wrong()
    assert mended
    for call in mended:
        call()


@pytest.mark.parametrize(
    "name",
    ["correlations", "dendrogram", "forward_curve", "importance", "rfecv_curve", "stability"],
)
def test_a_plot_draws_the_artifacts_that_it_asks_for(name):
    with pytest.raises(FeatsiftError, match=r"driver\.execute") as caught:
        getattr(plot, name)({})
    asked = ast.literal_eval(re.search(r"\[.*?\]", str(caught.value))[0])
    artifacts = featsift.build_driver(**QUICK).execute(asked, inputs=INPUTS)
    assert getattr(plot, name)(artifacts).axes


def test_a_graph_that_is_too_large_to_draw_can_be_saved_as_dot_or_drawn_in_part(
    monkeypatch, capsys
):
    monkeypatch.setattr(drawing, "MOST_EDGES", 10)
    assert main(["lineage", "--out", "g.svg"]) == 2
    assert "Save it as .dot, or draw less of it" in capsys.readouterr().err
    assert main(["lineage", "--out", "g.dot"]) == 0
    assert main(["lineage", "checked_data", "--out", "g.svg"]) == 0
    assert Path("g.dot").stat().st_size and Path("g.svg").stat().st_size
