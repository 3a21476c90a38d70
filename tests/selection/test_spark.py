"""A saved selection with history, on Spark: the manual's example, and how its work is spread."""

import re
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from records import QUICK, make_customers, relate, selection_of

import featsift
from featsift.features.kinds.aggregates import Aggregate

pytestmark = [
    pytest.mark.spark,
    pytest.mark.parametrize("database", ["spark"], indirect=True),
]
MANUAL = Path(__file__).parents[2] / "docs" / "sql.md"
ROWS, TABLES = make_customers()
SETTINGS = {"time": "day", "entity": "customer", "horizon": "30d", "related": relate(TABLES)}


def test_the_manuals_example_writes_the_values_of_transform(database, tmp_path, monkeypatch):
    selection = featsift.select(ROWS, "y", **SETTINGS, **QUICK)
    monkeypatch.chdir(tmp_path)
    selection.save("selection.json")
    due = ROWS.filter(pl.col("day") == pl.col("day").max()).drop("y")
    for name, table in {"due": due, "months": ROWS, **TABLES}.items():
        database.load(table, ["sales", name])

    (example,) = re.findall(r"(?s)```py\n(from pyspark.*?)```", MANUAL.read_text("utf-8"))
    exec(example, {})

    found = pl.from_arrow(database.execute("SELECT * FROM sales.features").toArrow())
    expected = selection.transform(due, history=ROWS, related=TABLES)
    assert any("orders" in name for name in expected.columns)
    assert_frame_equal(
        found.sort("customer").select(expected.columns), expected, check_dtypes=False
    )


def test_no_step_gathers_the_rows_on_one_machine_or_pairs_them(database):
    own = {"column": "y", "keys": ("customer",)}
    orders = {"table": "orders", "keys": ("customer",)}
    aggregates = [
        *(Aggregate(how, **own, last=3) for how in ("lag", "mean", "std")),
        Aggregate("mean", **own, season=("month",)),
        *(Aggregate("mean", column="y", **window) for window in ({"span": "60d"}, {"last": 3})),
        Aggregate("since_last", **orders),
        Aggregate("sum", **orders, column="amount", span="30d"),
        Aggregate("distinct", **orders, column="channel", span="30d"),
        Aggregate("lookup", "people", ("customer",), "age"),
    ]
    query = selection_of(ROWS, "y", aggregates, **SETTINGS).to_sql("months", "spark")
    for name, table in {"months": ROWS, **TABLES}.items():
        database.load(table, name)
    with database.setting("spark", "spark.sql.autoBroadcastJoinThreshold", -1):  # as if large
        ((plan,),) = database.run(f"EXPLAIN {query}")[1]

    assert set(re.findall(r"\w+Join\b|CartesianProduct", plan)) == {"SortMergeJoin"}
    # All that meets is the count of each period's times, for the window that has no key.
    (gathered,) = re.findall(r"Exchange SinglePartition.*\n(.*)", plan)
    assert "HashAggregate" in gathered and "count(" in gathered
    # Spark adds up a sliding frame anew for each row, so none may be longer than a few times.
    assert max(map(int, re.findall(r"RangeFrame, -(\d+)", plan))) == 2
