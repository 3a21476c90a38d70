"""Real databases that hold Polars frames, for comparing SQL with Polars."""

import datetime as dt
import os
import sqlite3
from decimal import Decimal

import duckdb
import polars as pl
import pytest

from featsift.features.to_polars import to_polars
from featsift.features.to_sql import to_sql

SESSION_ZONE = "America/St_Johns"  # no result may depend on it
TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.String: "VARCHAR",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Datetime: "TIMESTAMP",
    pl.Decimal: "DECIMAL(10, 2)",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A connection to an engine, which is named as its dialect is."""

    def __init__(self, connection, dialect):
        self.execute = connection.execute
        self.close = connection.close
        self.connection = connection
        self.dialect = dialect
        self._held = None

    def load(self, frame, table="t", types=None):
        """Make a real table of the frame. `types` has any column types to use instead."""
        if self._held is frame and table == "t" and not types:
            return
        self._held = frame if table == "t" and not types else None
        usual = {
            name: "TIMESTAMPTZ" if getattr(dtype, "time_zone", None) else TYPES[type(dtype)]
            for name, dtype in frame.schema.items()
        }
        columns = ", ".join(f"{quoted(n)} {kind}" for n, kind in (usual | (types or {})).items())
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({columns})")
        if self.dialect == "duckdb":
            self.connection.register("given", frame.to_arrow())
            self.execute(f"INSERT INTO {table} FROM given")
        elif self.dialect == "sqlite":
            rows = [[as_sqlite(value) for value in row] for row in frame.rows()]
            marks = ", ".join("?" * frame.width)
            self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        else:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in frame.rows():
                    copy.write_row(row)

    def run(self, query):
        """The names of the result's columns, and its rows."""
        result = self.execute(query)
        return [column[0] for column in result.description], result.fetchall()

    def compute(self, expressions):
        """Each expression's values on the table `t`."""
        outputs = [(f"value {position}", each) for position, each in enumerate(expressions)]
        _, rows = self.run(to_sql(outputs, ["t"], self.dialect))
        return [list(values) for values in zip(*rows, strict=True)]

    def assert_same(self, frame, *expressions, rel=0, types=None):
        """Compare with Polars, and give the first expression's values."""
        self.load(frame, types=types)
        expected = [frame.with_columns(_=to_polars(each))["_"].to_list() for each in expressions]
        for position, values in enumerate(self.compute(expressions)):
            wrong = [
                (frame.row(row), found, wanted)
                for row, (found, wanted) in enumerate(zip(values, expected[position], strict=True))
                if not agree(found, wanted, rel)
            ]
            assert not wrong, f"expression {position}: {len(wrong)} rows differ, as {wrong[:3]}"
        return expected[0]


def agree(found, wanted, rel):
    if not isinstance(wanted, float):
        return found == wanted
    return isinstance(found, float) and abs(found - wanted) <= rel * abs(wanted)


def as_sqlite(value):
    """Times as the ISO text that Python's and pandas' drivers write."""
    return str(value) if isinstance(value, dt.date | dt.time | Decimal) else value


def connect(engine):
    if engine == "postgres":
        import psycopg

        if not (address := os.environ.get("FEATSIFT_TEST_POSTGRES")):
            pytest.skip("FEATSIFT_TEST_POSTGRES names no server: run .ci/postgres")
        connection = psycopg.connect(address, autocommit=True)
        connection.execute("CREATE SCHEMA IF NOT EXISTS sales")
    else:
        connection = duckdb.connect() if engine == "duckdb" else sqlite3.connect(":memory:")
        connection.execute("ATTACH ':memory:' AS sales")
    if engine != "sqlite":
        connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
    return Database(connection, engine)
