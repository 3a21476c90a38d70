"""A text file that is too large to read whole, as a LazyFrame.

Its first part is read as any file is, which settles what each column holds. One pass over the rest
then checks every line, and makes sure that those spellings read every value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from featsift import memory
from featsift.errors import FeatsiftError
from featsift.reading import delimited
from featsift.reading.files import LaidOutFile
from featsift.reading.grid import Rows
from featsift.reading.options import ReadOptions
from featsift.reading.spellings import apply_spelling
from featsift.reading.table import Expected, Scan, Spelling, flag
from featsift.reading.text import TextFile

_MOST_NOTES = 10


def is_needed(path: Path) -> bool:
    if path.stat().st_size <= delimited.PART_CHARACTERS or path.suffix.lower() == ".gz":
        return False
    # Any encoding shows the separators and the line breaks.
    return delimited.estimate_memory(TextFile(path, None, "latin-1")) > memory.free_memory()


def scan(path: Path, options: ReadOptions, expected: Expected) -> Scan:
    file = LaidOutFile.of_text(path, options, expected)
    table = file.to_table(next(file.read_parts()))
    if table.frame.width != file.top.width:
        raise _untidy(file, "it has empty unnamed columns. Remove them")
    labels = expected.match(table.columns).labels
    spellings = dict(table.spellings)
    for name, dtype in table.frame.schema.items():
        if dtype.is_temporal() and name not in labels:  # later rows may settle the format
            spellings[name] = Spelling()
    parts = _Parts(file, {name: spellings[name] for name in table.columns})
    schema, notes = parts.check({each.name for each in table.frame if not each.count()})

    assert isinstance(file.grid, delimited.TextGrid)
    checked = replace(file, grid=replace(file.grid, quotes=file.grid.quotes is not False))

    def generate(
        wanted: list[str] | None, predicate: pl.Expr | None, most: int | None, _: object
    ) -> Iterator[pl.DataFrame]:
        count = 0
        for rows in checked.read_parts():
            part = parts.convert(rows, schema, wanted if predicate is None else None)
            part = part[: None if most is None else most - count]
            count += part.height
            yield part if predicate is None else part.filter(predicate)[wanted or part.columns]
            if count == most:
                return

    rows = register_io_source(generate, schema=schema)
    return Scan(rows, tuple(dict.fromkeys([*table.notes, *notes])), table.spellings, table.layout)


@dataclass(frozen=True)
class _Parts:
    file: LaidOutFile
    spellings: dict[str, Spelling]

    def check(self, empty: set[str]) -> tuple[pl.Schema, list[str]]:
        """The types that hold all parts, and the notes on their lines.

        A column that is `empty` so far may yet turn out to hold text.
        """
        schemas = []
        notes: list[str] = []
        for rows in self.file.read_parts():
            notes += rows.notes
            columns = {}
            for name, cells in zip(self.spellings, rows.cells, strict=True):
                values, unread, _ = apply_spelling(cells, self.spellings[name])
                if name in empty and unread.any():
                    self.spellings[name], values = Spelling(), cells
                else:
                    self._require_read(name, cells, unread, rows)
                empty -= {name} if values.count() else set()
                columns[name] = values.clear()
            schemas.append(pl.DataFrame(columns))
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = ["The like holds for later lines."]
        return pl.concat(schemas, how="vertical_relaxed").schema, notes

    def convert(self, rows: Rows, schema: pl.Schema, wanted: list[str] | None) -> pl.DataFrame:
        cells = dict(zip(self.spellings, rows.cells, strict=True))
        return pl.DataFrame(
            {
                name: apply_spelling(cells[name], self.spellings[name]).values.cast(schema[name])
                for name in wanted or schema
            }
        )

    def _require_read(self, name: str, cells: pl.Series, unread: pl.Series, rows: Rows) -> None:
        spelling, fix = self.spellings[name], "Mend that"
        if spelling.missing:
            unread &= ~cells.str.strip_chars().is_in(spelling.missing)
        if spelling.type in ("integer", "float") and not spelling.decimal and not unread.any():
            marks = "[.,][0-9]{3}$" if self.file.grid.separator == ";" else ","
            unread, fix = (
                cells.str.contains(marks),
                f"Name the decimal mark, as with {flag('decimal', '.')}",
            )
        if unread.any():
            at = unread.arg_true()[0]
            raise _untidy(
                self.file,
                f"column {name!r} holds {cells[at]!r:.60} in line {rows.lines[at]}, which is "
                f"unlike its first values. {fix}",
            )


def _untidy(file: LaidOutFile, cause: str) -> FeatsiftError:
    return FeatsiftError(
        f"{file.grid.name} is too large to read whole, and cannot be read in parts: {cause}, or "
        "save the table as Parquet."
    )
