"""Results go to standard output; progress and warnings go to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featsift.aggregates.catalog import describe_related
from featsift.data.dataset import CheckedData
from featsift.messages.reasons import FreeText
from featsift.messages.text import printable


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"warning: {printable(message)}", file=sys.stderr)


def what_was_read(data: CheckedData) -> str:
    rows, types = data.summary.rows, data.summary.types
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in types.items())
    kinds = kinds and f" ({kinds})"
    used = f", of which {data.height:,} are used," if data.height < rows else ""
    lines = [
        f"Read {rows:,} rows{used} and {data.width:,} usable columns{kinds}.",
        f"Target: {data.target} ({data.target_kind.describe(data)}).",
        *(
            str(each) for each in data.summary.assumptions if not each.is_doubtful
        ),  # the others are warnings
    ]
    lines += describe_related(data.summary.catalog)
    if texts := [column.name for column in data.unread]:
        lines.append(f"Free text: {', '.join(texts)}.")
    left_out = (each for each in data.summary.set_aside if each.feature not in texts)
    if aside := [f"{each.feature} ({_name_cause(each.code)})" for each in left_out]:
        rest = f" and {len(aside) - 8:,} more" if len(aside) > 8 else ""
        lines.append(f"Left out: {', '.join(aside[:8])}{rest}.")
    return "\n".join(map(printable, lines))


def _name_cause(code: str) -> str:
    """A column whose values hardly recur, and that is not listed as free text, is an identifier."""
    return "identifier" if code == FreeText.code else code.replace("_", " ")


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_frame(frame: pl.DataFrame, most: int = 500) -> None:
    shown = pl.DataFrame(frame.get_columns()[:20]).head(most)
    print_rows(shown.columns, shown.iter_rows())
    if shown.shape != frame.shape and frame.width:
        print(f"... part of {frame.height:,} rows and {frame.width:,} columns; --json has all")


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=2, allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        value = value.to_dicts()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return "" if value is None else printable(str(value))
