"""Streaming a selection's features from a table into a file."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from featsift import reading
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.types import PORTABLE, column, type_of
from featsift.files import PathOrAddress, locate, replacing
from featsift.selection import monitoring, rows
from featsift.selection.fitted_rows import OutOfFold
from featsift.selection.other_rows import NO_OTHER_ROWS, OtherRows
from featsift.selection.passthrough import check_keys, list_copied
from featsift.selection.result import Selection

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".csv": ",", ".tsv": "\t"}
_FORMATS |= dict.fromkeys((".arrow", ".feather", ".ipc"), "ipc")
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]*$"


def write_features(
    selection: Selection,
    data: Any,
    out: PathOrAddress,
    passthrough: Sequence[str] = (),
    out_of_fold: OutOfFold | None = None,
    others: OtherRows = NO_OTHER_ROWS,
) -> list[str]:
    """Write the features of every row, in order, and then the `passthrough` columns.

    `data` is whatever `transform` takes, a `reading.Source` or a `reading.Table`. The format goes
    by the suffix of `out`, which is replaced only when all is written. Returns what the user must
    be told, such as gross drift. `out_of_fold` is for the table that the selection was made on.
    """
    path = locate(out)
    if (form := _FORMATS.get(path.suffix.lower())) is None:
        raise FeatsiftError(
            f"cannot tell which format to write from the name {path.name!r}. "
            "End it with .parquet, .csv, .tsv or .arrow."
        )
    source, notes = selection._open(data, others, passthrough, is_fitted=out_of_fold is not None)
    named = [_column_named(name, source.collect_schema().names()) for name in passthrough]
    copied = list_copied(named, selection._chosen)
    with rows.explained("read the passthrough columns"):
        notes += check_keys(source, copied, _list_keys(selection))
    frame, more = selection._compute_opened(source, copied, out_of_fold)
    notes += more
    if form in ("parquet", "ipc"):
        frame = frame.cast(PORTABLE)
    if not selection.features:
        notes.append("The selection has no features.")
    with replacing(path) as scratch, rows.explained(f"write the features to {path.name}"):
        if form == "parquet":
            frame.sink_parquet(scratch, engine="streaming")
        elif form == "ipc":
            frame.sink_ipc(scratch, engine="streaming")
        elif frame.collect_schema():
            _for_spreadsheets(frame).sink_csv(scratch, separator=form, engine="streaming")
        else:
            raise FeatsiftError(
                "the selection has no features, and a text file needs a column. "
                "Add one with passthrough, or write Parquet."
            )
        notes += monitoring.check_gross_drift(selection, source)
    return notes


def _list_keys(selection: Selection) -> list[str]:
    settings = selection._settings
    return [
        settings.get("groups") or "",
        settings.get("entity") or "",
        *(settings.get("categorical") or ()),
    ]


def _column_named(name: str, columns: Sequence[str]) -> str:
    if (found := reading.find_column(name, columns)) is not None:
        return found
    raise FeatsiftError(f"no column named {name!r} for --passthrough.{did_you_mean(name, columns)}")


def _for_spreadsheets(frame: pl.LazyFrame) -> pl.LazyFrame:
    """An apostrophe before each name and text value that a spreadsheet would run as a formula."""
    schema = frame.collect_schema()
    headers = pl.select(_as_text(pl.lit(pl.Series(schema.names())))).to_series()
    taken, columns = set(schema), []
    for (name, dtype), header in zip(schema.items(), headers, strict=True):
        while header != name and header in taken:
            header = f"'{header}"
        taken.add(header)
        values = column(name)
        if type_of(dtype) == "text":
            values = _as_text(values.cast(pl.String))
        elif type_of(dtype) == "duration":
            values = values.dt.to_string("iso")
        columns.append(values.alias(header))
    return frame.select(columns)


def _as_text(values: pl.Expr) -> pl.Expr:
    runs = values.str.contains(_FORMULA) & ~values.str.contains(_NUMBER)
    return pl.when(runs).then(pl.lit("'") + values).otherwise(values)
