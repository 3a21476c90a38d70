"""Real databases that hold Polars frames, for comparing SQL with Polars."""

import atexit
import contextlib
import datetime as dt
import functools
import itertools
import math
import os
import shutil
import sqlite3
import tempfile
from decimal import Decimal
from urllib.parse import urlsplit

import duckdb
import polars as pl
import polars.selectors as cs
import pytest

from featsift.features.to_polars import to_polars
from featsift.features.to_sql import to_sql

SESSION_ZONE = "America/St_Johns"  # no result may depend on it
TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "FLOAT4",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.String: "VARCHAR",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Datetime: "TIMESTAMP",
    pl.Decimal: "DECIMAL(10, 2)",
}


class Database:
    """A connection to an engine, which is named as its dialect is."""

    quote_mark = '"'
    types = TYPES
    zoned_type = "TIMESTAMPTZ"

    def __init__(self, dialect, connection, error):
        self.dialect = dialect
        self.connection = connection
        self.error = error  # what a query that fails raises
        self._held = None

    def execute(self, statement):
        return self.connection.execute(statement)

    def close(self):
        self.connection.close()

    @contextlib.contextmanager
    def setting(self, dialect, name, value):
        """Change a setting of the session for a while, if this is that engine."""
        if self.dialect != dialect:
            yield
            return
        self.execute(f"SET {name} = {value}")
        try:
            yield
        finally:
            self.execute(f"RESET {name}" if dialect == "spark" else f"SET {name} = DEFAULT")

    def quote(self, name):
        return (
            self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark
        )

    def load(self, frame, table="t", types=None):
        """Make a real table of the frame.

        `table` is a name, or a schema and a name. `types` has any column types to use instead.
        """
        if self._held is frame and table == "t" and not types:
            return
        self._held = frame if table == "t" and not types else None
        name = ".".join(map(self.quote, [table] if isinstance(table, str) else table))
        self._create(frame, name, types or {})

    def _create(self, frame, table, types):
        usual = {
            name: self.zoned_type if is_zoned(dtype) else self.types[type(dtype)]
            for name, dtype in frame.schema.items()
        }
        columns = ", ".join(f"{self.quote(n)} {kind}" for n, kind in (usual | types).items())
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} ({columns})")
        self._insert(frame, table)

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


def is_zoned(dtype):
    return bool(getattr(dtype, "time_zone", None))


class DuckDB(Database):
    def __init__(self):
        super().__init__("duckdb", duckdb.connect(), duckdb.Error)
        self.execute("ATTACH ':memory:' AS sales")
        self.execute(f"SET TimeZone = '{SESSION_ZONE}'")

    def _insert(self, frame, table):
        self.connection.register("given", frame.to_arrow())
        self.execute(f"INSERT INTO {table} FROM given")


class SQLite(Database):
    def __init__(self):
        super().__init__("sqlite", sqlite3.connect(":memory:"), sqlite3.Error)
        self.execute("ATTACH ':memory:' AS sales")

    def _insert(self, frame, table):
        """Times are the ISO text that Python's and pandas' drivers write."""
        rows = [
            [str(each) if isinstance(each, dt.date | dt.time | Decimal) else each for each in row]
            for row in frame.rows()
        ]
        marks = ", ".join("?" * frame.width)
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


class Postgres(Database):
    def __init__(self):
        import psycopg

        connection = psycopg.connect(find_server("postgres"), autocommit=True)
        super().__init__("postgres", connection, psycopg.Error)
        self.execute("CREATE SCHEMA IF NOT EXISTS sales")
        self.execute(f"SET TimeZone = '{SESSION_ZONE}'")

    def _insert(self, frame, table):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)


class MySQL(Database):
    quote_mark = "`"
    types = TYPES | {pl.String: "MEDIUMTEXT", pl.Time: "TIME(6)", pl.Datetime: "DATETIME(6)"}
    zoned_type = "DATETIME(6)"

    def __init__(self):
        import pymysql

        address = urlsplit(find_server("mysql"))
        connection = pymysql.connect(
            host=address.hostname,
            port=address.port,
            user=address.username,
            password=address.password,
            autocommit=True,
        )
        super().__init__("mysql", connection, pymysql.Error)
        self.execute("CREATE SCHEMA IF NOT EXISTS sales")
        self.execute("CREATE SCHEMA IF NOT EXISTS featsift")
        self.execute("USE featsift")
        self.execute("SET time_zone = '-03:30'")

    def execute(self, statement):
        cursor = self.connection.cursor()
        cursor.execute(statement)
        return cursor

    def _insert(self, frame, table):
        """It has no NaN, no infinity and no zones."""

        def convert(value):
            if isinstance(value, dt.datetime) and value.tzinfo:
                return value.astimezone(dt.UTC).replace(tzinfo=None)
            return None if isinstance(value, float) and not math.isfinite(value) else value

        marks = ", ".join(["%s"] * frame.width)
        rows = [list(map(convert, row)) for row in frame.rows()]
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def run(self, query):
        names, rows = super().run(query)
        return names, list(rows)


class Spark(Database):
    """Tables are Parquet files, since Spark generates no code for rows that it is handed."""

    quote_mark = "`"

    def __init__(self):
        from pyspark.errors import PySparkException

        self._folder = tempfile.TemporaryDirectory()
        self._files = (f"{self._folder.name}/{number}.parquet" for number in itertools.count())
        super().__init__("spark", start_spark(), PySparkException)
        self.execute("CREATE SCHEMA IF NOT EXISTS sales")

    def execute(self, statement):
        return self.connection.sql(statement)

    def close(self):
        self._folder.cleanup()  # the session serves every connection

    def _create(self, frame, table, types):
        path = next(self._files)
        frame.with_columns(cs.time().dt.to_string("%T%.6f")).write_parquet(path)
        if table.startswith("`sales`."):
            self.execute(f"DROP TABLE IF EXISTS {table}")
            self.execute(f"CREATE TABLE {table} USING parquet LOCATION '{path}'")
            return
        rows = self.connection.read.parquet(path)
        for name, kind in types.items():
            rows = rows.withColumn(name, rows[name].cast(kind))
        rows.createOrReplaceTempView(table)

    def run(self, query):
        result = self.execute(query).toArrow()
        return result.column_names, list(zip(*(each.to_pylist() for each in result), strict=True))


@functools.cache
def start_spark():
    from pyspark.sql import SparkSession

    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        # So it starts sooner, and fails where it would hang.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+ExitOnOutOfMemoryError",
        "spark.buffer.pageSize": "1m",  # each lookup takes a page, of 64 MB by default
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": SESSION_ZONE,
        "spark.sql.warehouse.dir": folder,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def find_server(engine):
    variable = f"FEATSIFT_TEST_{engine.upper()}"
    if not (address := os.environ.get(variable)):
        pytest.skip(f"{variable} names no server: run .ci/{engine}")
    return address


def connect(engine):
    kinds = {"duckdb": DuckDB, "sqlite": SQLite, "postgres": Postgres}
    return (kinds | {"mysql": MySQL, "spark": Spark})[engine]()
