"""Features from history and events on Spark, beside `transform`: python -m benchmarks.spark

It needs pyspark and Java. In the skewed tables, one customer has a third of the orders.
"""

import os
import tempfile
import time

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from pyspark.sql import SparkSession

import featsift

ROWS, ORDERS, CUSTOMERS = 1_000_000, 3_000_000, 50_000
YEAR = 365 * 86_400_000
SPARK = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.sql.shuffle.partitions": "8",
}


def make_tables(share=1.0, skew=0.0):
    """Visits whose target follows the customer's recent orders, own level, and the season."""
    rng = np.random.default_rng(0)
    customers = int(CUSTOMERS * share)

    def draw(count, skew):
        customer = rng.integers(customers, size=count) * (rng.random(count) >= skew)
        at = pl.Series(54 * YEAR + rng.integers(YEAR, size=count)).cast(pl.Datetime("ms"))
        return pl.DataFrame({"customer": customer, "at": at}).sort("at")

    visits, orders = draw(int(ROWS * share), 0), draw(int(ORDERS * share), skew)
    orders = orders.with_columns(amount=rng.exponential(10, orders.height))
    spend = pl.col("amount").rolling_sum_by("at", "30d").over("customer")
    recent = visits.join_asof(
        orders.with_columns(spend), on="at", by="customer", check_sortedness=False
    )["amount"].fill_null(0)
    level = rng.normal(0, 20, customers)[visits["customer"]]
    return visits.with_columns(y=recent + level + rng.normal(size=visits.height)), orders


def main():
    visits, orders = make_tables(share=0.005)
    related = {"orders": featsift.Related(orders, key="customer", time="at")}
    selection = featsift.select(
        visits,
        "y",
        time="at",
        entity="customer",
        horizon="1d",
        related=related,
        operators="",
        max_features=10,
    )
    print(*selection.features, sep="\n")
    query = selection.to_sql("visits", "spark", passthrough="id")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.config(map=SPARK).getOrCreate()
    print("| tables | Spark, s | transform, s | ratio |\n" + "|---" * 4 + "|")
    for label, skew in {"even": 0, "skewed": 1 / 3}.items():
        visits, orders = make_tables(skew=skew)
        with tempfile.TemporaryDirectory() as folder:
            for name, table in {"visits": visits.with_row_index("id"), "orders": orders}.items():
                table.write_parquet(f"{folder}/{name}")
                spark.read.parquet(f"{folder}/{name}").createOrReplaceTempView(name)
            started = time.perf_counter()
            spark.sql(query).write.parquet(f"{folder}/features")
            on_spark = time.perf_counter() - started
            found = pl.read_parquet(f"{folder}/features/*.parquet").sort("id").drop("id")
        started = time.perf_counter()
        expected = selection.transform(visits, history=visits, related={"orders": orders})
        in_memory = time.perf_counter() - started
        assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-9)
        print(f"| {label} | {on_spark:.0f} | {in_memory:.0f} | {on_spark / in_memory:.1f} |")


if __name__ == "__main__":
    main()
