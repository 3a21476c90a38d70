"""The code that applies a selection, written so that it runs as copied."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from featsift.errors import FeatsiftError
from featsift.features.kinds.aggregates import OWN
from featsift.files import Location, PathOrAddress, is_path, locate
from featsift.report.redaction import Redaction
from featsift.selection import Selection
from featsift.settings.other_rows import Related

TABLE = "your_table"


class Files(NamedTuple):
    """Where the saved selection and the rows are, by relative paths, and how rows are read."""

    selection: str = "selection.json"
    rows: str = "new_rows.csv"
    options: Mapping[str, Any] = {}
    folder: str | None = None  # in words, where the paths start; None if the names are examples
    has_rows: bool = False  # whether `rows` leads to the run's own table
    passthrough: Sequence[str] = ()  # the columns that the run copied after the features
    related: Mapping[str, Related] = {}  # the run's own related tables, if a short path leads there


class Usage(NamedTuple):
    python: str
    shell: str
    duckdb: str
    sql: str | None
    is_sql_hidden: bool
    sql_notes: list[str]
    files: Files


def locate_files(
    selection: Location,
    table: PathOrAddress,
    options: Mapping[str, Any],
    related: Mapping[str, Related] | None = None,
) -> Files:
    """The files as seen from the working folder if it holds the selection, and else from beside it.

    Rows that no short path leads to get an example's name.
    """
    start, folder = Path.cwd().resolve(), "the folder where the run was started"
    saved = str(selection)
    if isinstance(selection, Path):
        saved = _find_way(start, selection) or ""
        if not saved or saved.startswith(os.pardir + os.sep):
            start, folder = selection.parent.resolve(), "this report's folder"
            saved = selection.name
    rows = locate(table)
    way = _find_way(start, rows)
    found = {
        name: Related(path, each.key, each.time, **each.options)
        for name, each in (related or {}).items()
        if is_path(each.data) and (path := _find_way(start, locate(each.data)))
    }
    example = f"new_rows{rows.suffix}"
    return Files(saved, way or example, options, folder, way is not None, related=found)


def _find_way(start: Path, file: Location) -> str | None:
    """The relative path, unless it passes the root or a folder above home, and so spells those."""
    if not isinstance(file, Path):
        return str(file)
    file = file.parent.resolve() / file.name
    shared = next((each for each in (start, *start.parents) if file.is_relative_to(each)), None)
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if shared is None or shared == shared.parent or (shared in home.parents and shared != start):
        return None
    if shared in home.parents and file.is_relative_to(home):
        return None
    return os.path.relpath(file, start)


def write_usage(selection: Selection, files: Files, redaction: Redaction) -> Usage:
    given = {name: value for name, value in files.options.items() if value is not None}
    rows = _as_call(files.rows, given)
    words = shlex.join([_as_argument(files.selection), _as_argument(files.rows), *_as_flags(given)])
    load = f"selection = featsift.load({files.selection!r})"
    copied = list(files.passthrough)
    flags = "".join(f" {shlex.quote(f'--passthrough={name}')}" for name in copied)
    query = f"{TABLE!r}, passthrough={copied!r}" if copied else repr(TABLE)
    try:
        sql, notes = selection._write_sql(TABLE, passthrough=copied)
    except FeatsiftError as error:
        sql, notes = None, [f"There is no SQL for this selection: {error}"]
    is_hidden = sql is not None and redaction.hides_sql(selection)
    # A table that was not found gets an example's name. The rows themselves can be their history.
    tables = list(selection._derived.tables) if selection._derived else []
    related = {name: f"{name}.csv" for name in tables if name != OWN}
    found = {name: each for name, each in files.related.items() if name in related}
    related |= {name: each.data for name, each in found.items()}
    calls = {name: repr(file) for name, file in related.items()}
    calls |= {name: _as_call(each.data, each.options) for name, each in found.items()}
    history = files.rows if files.has_rows else "history.csv"
    others = f", history={history!r}" * (OWN in tables) + f", related={related!r}" * bool(related)
    further = [f"--history={history}"] * (OWN in tables)
    further += [f"--related={name}={file}" for name, file in related.items()]
    words += "".join(f" {shlex.quote(word)}" for word in further)
    registered = "".join(
        f"duckdb.register({name!r}, featsift.read_table({call}))\n" for name, call in calls.items()
    )
    return Usage(
        python=(
            f"import featsift\n\n{load}\n"
            f"features = selection.transform({rows}{others})  # or a frame"
        ),
        shell=f"featsift apply {words}{flags} --out new_features.parquet\nfeatsift drift {words}",
        duckdb=(
            f"import duckdb\nimport featsift\n\n{load}\n{TABLE} = featsift.read_table({rows})\n"
            f"{registered}features = duckdb.sql(selection.to_sql({query})).pl()"
        ),
        sql=None if is_hidden else sql,
        is_sql_hidden=is_hidden,
        sql_notes=notes,
        files=files,
    )


def _as_call(path: str, options: Mapping[str, Any]) -> str:
    return ", ".join([repr(path), *(f"{name}={value!r}" for name, value in options.items())])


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
