"""New rows, read and made fit for a selection's expressions."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from featsift import reading
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.features.feature import Feature, inputs_of
from featsift.features.types import ARITHMETIC, DTYPES, column, type_of
from featsift.reading.levels import as_levels

# The types that may stand in for each type that was fitted.
_ACCEPTED = dict.fromkeys(ARITHMETIC, ARITHMETIC) | {
    "text": frozenset(DTYPES) - {"duration"},
    "date": frozenset({"date", "datetime"}),
    "datetime": frozenset({"date", "datetime"}),
}


def opened(
    data: Any, types: Mapping[str, str], fitted: Collection[str], copied: Sequence[str] = ()
) -> tuple[pl.LazyFrame, list[str]]:
    """The rows, unread if the source allows it, and the reader's notes that bear on the result.

    An input may come in another letter case, unless that was another of the `fitted` columns.
    """
    rows, notes = _read(data, types, copied)
    names, spelled = rows.collect_schema().names(), {}
    for name in (name for name in types if name not in names):
        fits = [each for each in names if each.casefold() == name.casefold()]
        twins = [each for each in fitted if each.casefold() == name.casefold() and each != name]
        if len(fits) == 1 and not twins:
            spelled[name] = fits[0]
    if not spelled or reading.is_pipe(data):
        return rows, notes
    rows, notes = _read(data, {spelled.get(n, n): kind for n, kind in types.items()}, copied)
    note = f"Read {listed(spelled.values())} as {listed(spelled)}, in another letter case."
    return rows.rename({found: name for name, found in spelled.items()}), [*notes, note]


def _read(
    data: Any, types: Mapping[str, str], copied: Sequence[str]
) -> tuple[pl.LazyFrame, list[str]]:
    text = [name for name, kind in types.items() if kind == "text"]
    codes = [name for name in copied if name not in types]
    if reading.can_scan(data):
        return reading.scan(data, text=text, codes=codes), []
    table = reading.load(data, text=text, codes=codes)
    frame = table.frame
    unused = [f"olumn {name!r} " for name in frame.columns if name not in {*types, *copied}]
    notes = [note for note in table.notes if not any(mention in note for mention in unused)]
    if reading.is_file(data):  # a column without values has no type of its own there
        blank = [name for name in types if name in frame and not frame.get_column(name).count()]
        frame = frame.with_columns(pl.lit(None).alias(name) for name in blank)
    return frame.lazy(), notes


def computed(
    rows: pl.LazyFrame,
    features: Sequence[Feature],
    types: Mapping[str, str],
    copied: Sequence[str] = (),
) -> pl.LazyFrame:
    """The features, and then the `copied` columns as they came."""
    with explained("compute the features"):
        schema = rows.collect_schema()
        inputs = inputs_of(features)
        if absent := [name for name in inputs if name not in schema]:
            raise FeatsiftError(
                f"the table lacks {listed(absent)}, which the features need."
                f"{did_you_mean(absent[0], [name for name in schema if name not in types])}"
            )
        if not features and not copied:
            return rows.drop(pl.selectors.all())
        casts = [_cast(rows, name, schema[name], types[name]) for name in inputs]
        fitted = rows.with_columns(cast for cast in casts if cast is not None)
        values = [feature.expression(types) for feature in features]
        for at, feature in enumerate(features):  # widened to Int128, which few formats have
            if feature.kind == "column" and schema[name := feature.inputs[0]] == pl.UInt64:
                values[at] = values[at].cast(pl.UInt64) if types[name] == "integer" else values[at]
        return fitted.select(*values, *map(column, copied))


def collected(features: pl.LazyFrame) -> pl.DataFrame:
    with explained("compute the features"):
        return features.collect()


def _cast(rows: pl.LazyFrame, name: str, dtype: pl.DataType, wanted: str) -> pl.Expr | None:
    """What turns a column into the type that was fitted, if it is of another."""
    found = None if dtype == pl.Null else type_of(dtype)
    values = column(name)
    if found in _ACCEPTED.get(wanted, {wanted}):
        if wanted == "text" and found == "float":
            return as_levels(values, dtype).alias(name)
        if {wanted, found} == {"datetime", "date"}:  # pandas has no dates; a file may have no times
            return values.cast(DTYPES[wanted])
        if wanted != "boolean" or found == "boolean" or _example(rows, name, dtype) is not None:
            return None
    elif dtype != pl.Null and (example := _example(rows, name, dtype)) is not None:
        kind = "numbers" if wanted in ("integer", "float") else f"{wanted} values"
        held = "text" if found == "text" else f"{dtype.base_type()} values"
        raise FeatsiftError(
            f"column {name!r} held {kind} when the selection was made, and now holds {held}, "
            f"such as {example!r:.60}. Convert it to {kind} first."
        )
    return pl.lit(None, DTYPES[wanted]).alias(name)


def _example(rows: pl.LazyFrame, name: str, dtype: pl.DataType) -> object:
    """One of the first values that are not missing: in text, a word rather than a number."""
    values = rows.select(column(name).alias("value"))
    values = values.fill_nan(None) if dtype.is_float() else values
    first = values.drop_nulls().head(1000).collect(engine="streaming").to_series()
    if dtype == pl.String:
        first = first.filter(first.cast(pl.Float64, strict=False).is_null()).append(first)
    return first[0] if len(first) else None


@contextlib.contextmanager
def explained(action: str) -> Iterator[None]:
    """Polars reads a file only as it goes, so damage may show at any step."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise FeatsiftError(f"cannot {action}: {cause}") from error
