"""Seconds to write and to run a large lookup and a zoned hour: python -m benchmarks.sql

PostgreSQL is measured if FEATSIFT_TEST_POSTGRES holds the address of a server.
"""

import os
import sqlite3
import time

import duckdb
import numpy as np
import polars as pl
import psycopg

from featsift.features.feature import Feature
from featsift.selection.sql import query

ROWS = 1_000_000
LEVELS = 50_000
TYPES = {"shop": "text", "price": "float", "t": "datetime"}
CREATE = "CREATE TEMPORARY TABLE orders (shop VARCHAR, price DOUBLE PRECISION, t TIMESTAMPTZ)"


def make_features(rng):
    levels = [[f"shop {number}" for number in range(LEVELS)]]
    means = {"levels": levels, "values": rng.random(LEVELS).tolist(), "default": 0.5, "fit": {}}
    quantiles = np.sort(rng.random((LEVELS, 9))).round(4).tolist()
    ranks = {"levels": levels, "values": quantiles, "default": quantiles[0]}
    return [
        Feature("target mean", "target_mean", ("shop",), means),
        Feature("group rank", "group_rank", ("price", "shop"), ranks),
        Feature("zoned hour", "calendar", ("t",), {"part": "hour", "zone": "Europe/Berlin"}),
    ]


def make_rows(rng):
    microseconds = rng.integers(1.5e9, 1.8e9, ROWS) * 10**6
    return pl.DataFrame(
        {
            "shop": [f"shop {number}" for number in rng.integers(LEVELS * 1.1, size=ROWS)],
            "price": rng.random(ROWS),
            "t": pl.Series(microseconds).cast(pl.Datetime("us", "UTC")),
        }
    )


def connect_all(rows):
    """Each engine's name, its connection with the rows loaded, and its dialect."""
    text = rows.with_columns(pl.col("t").dt.to_string("%F %T%:z"))
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(CREATE)
        database.register("given", rows.to_arrow()).execute("INSERT INTO orders FROM given")
        yield "DuckDB", database, "duckdb"
    database = sqlite3.connect(":memory:")
    database.execute(CREATE)
    database.executemany("INSERT INTO orders VALUES (?, ?, ?)", text.iter_rows())
    yield "SQLite", database, "sqlite"
    database.close()
    if address := os.environ.get("FEATSIFT_TEST_POSTGRES"):
        with psycopg.connect(address) as database:
            database.execute(CREATE)
            with database.cursor().copy("COPY orders FROM STDIN CSV") as copy:
                copy.write(text.write_csv(include_header=False))
            database.execute("ANALYZE orders")
            yield "PostgreSQL", database, "postgres"


def main():
    rng = np.random.default_rng(0)
    features = make_features(rng)
    print("| feature | engine | text, MB | write, s | run, s |\n" + "|---" * 5 + "|")
    for engine, database, dialect in connect_all(make_rows(rng)):
        for feature in features:
            started = time.perf_counter()
            text, _ = query([feature], TYPES, "orders", [], dialect, {})
            written = time.perf_counter()
            database.execute(f"CREATE TEMPORARY TABLE result AS {text}")
            seconds = f"{written - started:.1f} | {time.perf_counter() - written:.1f}"
            database.execute("DROP TABLE result")
            print(f"| {feature.name} | {engine} | {len(text) / 1e6:.2f} | {seconds} |")


if __name__ == "__main__":
    main()
