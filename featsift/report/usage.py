"""The code that applies a selection, written so that it runs as copied."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from featsift.errors import FeatsiftError
from featsift.selection import Selection

TABLE = "your_table"


class Files(NamedTuple):
    """Where the saved selection and the rows are, as the user named them, and how rows are read."""

    selection: str = "selection.json"
    rows: str = "new_rows.csv"
    options: Mapping[str, Any] = {}
    exist: bool = False  # or else the names are examples


class Usage(NamedTuple):
    python: str
    shell: str
    duckdb: str
    sql: str | None
    sql_notes: list[str]
    exist: bool


def write_usage(selection: Selection, files: Files) -> Usage:
    given = {name: value for name, value in files.options.items() if value is not None}
    rows = ", ".join([repr(files.rows), *(f"{name}={value!r}" for name, value in given.items())])
    words = shlex.join([_as_argument(files.selection), _as_argument(files.rows), *_as_flags(given)])
    load = f"selection = featsift.load({files.selection!r})"
    try:
        sql, notes = selection._write_sql(TABLE)
    except FeatsiftError as error:
        sql, notes = None, [f"There is no SQL for this selection: {error}"]
    return Usage(
        python=f"import featsift\n\n{load}\nfeatures = selection.transform({rows})  # or a frame",
        shell=f"featsift apply {words} --out new_features.parquet\nfeatsift drift {words}",
        duckdb=(
            f"import duckdb\nimport featsift\n\n{load}\n{TABLE} = featsift.read_table({rows})\n"
            f"features = duckdb.sql(selection.to_sql({TABLE!r})).pl()"
        ),
        sql=sql,
        sql_notes=notes,
        exist=files.exist,
    )


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, Mapping):
            yield from (f"--{flag}={f'{key}=' * bool(key)}{each}" for key, each in value.items())
        else:
            yield f"--{flag}={value}"
