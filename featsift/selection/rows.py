"""New rows, read and made fit for a selection's expressions."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from warnings import warn

import polars as pl

from featsift import reading
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.features.feature import Feature, inputs_of
from featsift.features.levels import as_levels, match_numerals
from featsift.features.types import ARITHMETIC, DTYPES, column, type_of
from featsift.reading.fitted import NewColumn, settle
from featsift.reading.times import find_format

# The types that may stand in for each type that was fitted.
_ACCEPTED = dict.fromkeys(ARITHMETIC, ARITHMETIC) | {
    "text": frozenset(DTYPES) - {"duration"},
    "date": frozenset({"date", "datetime"}),
    "datetime": frozenset({"date", "datetime"}),
}


@reading.copying_once()
def opened(
    data: Any,
    types: Mapping[str, str],
    fitted: Collection[str],
    copied: Sequence[str] = (),
    spellings: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    every_row: bool = True,
    layout: reading.Layout | None = None,
    keys: Sequence[str] = (),
    clock: str | None = None,
) -> tuple[pl.LazyFrame, list[str]]:
    """The rows, unread if the source allows it, and the reader's notes that bear on the result.

    Each input is read as its saved `spellings` say. It may come in another letter case, unless that
    was another of the `fitted` columns. Without `every_row`, rows are dropped as in fitting.
    The `keys` and the `copied` columns stay as they are written. Dates will not do for `clock`.
    """
    saved = {name: reading.Spelling.from_saved(each) for name, each in (spellings or {}).items()}
    expected = reading.Expected(
        text=[name for name, kind in types.items() if kind not in ARITHMETIC],
        codes=[*copied, *keys],
        fitted={name: saved.get(name, reading.Spelling()) for name in types},
        every_row=every_row,
        layout=layout,
    )
    scan = reading.scan(data, expected)
    rows, notes = _match_names(scan.rows, [*types, *keys], fitted)
    schema = rows.collect_schema()
    date_format, names = reading.options_of(data).date_format, schema.names()
    is_typed, is_pandas = reading.is_typed(data), reading.is_pandas(data)
    changed = []
    for name in (name for name in types if name in schema):
        given = find_format(date_format, name, names)
        new = NewColumn(
            rows,
            name,
            schema[name],
            types[name],
            saved.get(name),
            given,
            is_typed,
            is_pandas,
            name == clock,
        )
        with explained(f"read column {name!r}"):
            values, more = new.read()
        notes += more
        if values is not None:
            changed.append(values.alias(name))
        elif not is_typed and schema[name] == pl.Float64 and _is_blank(rows, name):
            changed.append(pl.lit(None).alias(name))  # without values, it has no type of its own
    return rows.with_columns(changed), [*scan.notes, *notes]


def read_like(table: reading.Table, data: Any) -> tuple[pl.DataFrame, list[str]]:
    """A second table to score on, read as the first was, and the reader's notes."""
    types, spellings = {}, {}
    for series in table.frame:
        if (kind := type_of(series.dtype)) is None:
            continue
        levels = series.drop_nulls().unique().to_list() if kind == "text" else []
        zone = getattr(series.dtype, "time_zone", None)
        read = table.spellings.get(series.name, reading.Spelling())
        types[series.name] = kind
        spellings[series.name] = settle(read, kind, zone, levels, series.has_nulls()).to_saved()
    source, notes = opened(
        data, types, table.frame.columns, (), spellings, every_row=False, layout=table.layout
    )
    rows = collected(source)
    ordered = {
        name: dtype
        for name, dtype in table.frame.schema.items()
        if isinstance(dtype, pl.Enum) and name in rows
        if set(rows[name].drop_nulls().unique()) <= set(dtype.categories)
    }
    return rows.with_columns(column(name).cast(dtype) for name, dtype in ordered.items()), notes


def with_inputs_read(
    feature: Feature, types: Mapping[str, str], spellings: Mapping[str, Mapping[str, Any]]
) -> pl.Expr:
    """The feature's expression, which reads text as times, zones and codes as `opened` does."""
    plain = feature.expression(types)
    saved = [reading.Spelling.from_saved(spellings.get(name, {})) for name in feature.inputs]
    has_times = feature.kind != "column" and any(
        each.date_format or each.zone or each.offsets for each in saved
    )
    has_codes = feature.kind in ("column", "formula") and any(  # a lookup matches its own levels
        number != level for each in saved for number, level in match_numerals(each.codes).items()
    )
    if not (has_times or has_codes):
        return plain
    own_types = {name: types[name] for name in feature.inputs}

    def compute(inputs: pl.Series) -> pl.Series:
        rows, notes = opened(inputs.struct.unnest(), own_types, (), (), spellings)
        for note in notes:
            warn(note, stacklevel=1)  # Polars calls this, so no frame above is the user's
        return collected(computed(rows, [feature], own_types)).to_series()

    schema = {name: DTYPES[kind] for name, kind in own_types.items()}
    dtype = pl.LazyFrame(schema=schema).select(plain).collect_schema()[feature.name]
    inputs = pl.struct(map(column, own_types))
    return inputs.map_batches(compute, dtype, is_elementwise=True).alias(feature.name)


def _is_blank(rows: pl.LazyFrame, name: str) -> bool:
    return _example(rows, name, pl.Float64()) is None


def _match_names(
    rows: pl.LazyFrame, wanted: Collection[str], fitted: Collection[str]
) -> tuple[pl.LazyFrame, list[str]]:
    names, spelled = rows.collect_schema().names(), {}
    for name in (name for name in wanted if name not in names):
        twins = [each for each in fitted if each.casefold() == name.casefold() and each != name]
        if (found := reading.find_column(name, names)) is not None and not twins:
            spelled[found] = name
    recased = {found: name for found, name in spelled.items() if found.strip() != name}
    note = f"Read {listed(recased)} as {listed(recased.values())}, in another letter case."
    return rows.rename(spelled), [note] if recased else []


def computed(
    rows: pl.LazyFrame,
    features: Sequence[Feature],
    types: Mapping[str, str],
    copied: Sequence[str] = (),
    compiled: Sequence[pl.Expr] = (),
) -> pl.LazyFrame:
    """The features, perhaps `compiled` already, and then the `copied` columns as they came."""
    fitted = with_fitted_types(rows, inputs_of(features), types)
    with explained("compute the features"):
        schema = rows.collect_schema()
        if not features and not copied:
            return rows.drop(pl.selectors.all())
        values = list(compiled) or [feature.expression(types) for feature in features]
        for at, feature in enumerate(features):  # widened to Int128, which few formats have
            if feature.kind == "column" and schema[name := feature.inputs[0]] == pl.UInt64:
                values[at] = values[at].cast(pl.UInt64) if types[name] == "integer" else values[at]
        return fitted.select(*values, *map(column, copied))


def with_fitted_types(
    rows: pl.LazyFrame, needed: Sequence[str], types: Mapping[str, str]
) -> pl.LazyFrame:
    """The rows, which must have the needed columns. Those in `types` get them."""
    with explained("compute the features"):
        schema = rows.collect_schema()
        if absent := [name for name in needed if name not in schema]:
            raise FeatsiftError(
                f"the table lacks {listed(absent)}, which the features need."
                f"{did_you_mean(absent[0], [name for name in schema if name not in types])}"
            )
        casts = [_cast(rows, name, schema[name], types[name]) for name in needed if name in types]
        return rows.with_columns(cast for cast in casts if cast is not None)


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
