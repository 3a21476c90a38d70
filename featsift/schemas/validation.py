"""Validation that stops the run, keeps Pandera's coercion and speaks plainly."""

import functools

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaError, SchemaErrors

from featsift.errors import FeatsiftError


def validated(frame: object, schema: type[pa.DataFrameModel], what: str) -> pl.DataFrame:
    """The frame with its columns coerced, or an error that says what is wrong with `what`."""
    if not isinstance(frame, pl.DataFrame):
        raise FeatsiftError(f"{what} must be a Polars DataFrame, not {type(frame).__name__}.")
    model = schema.to_schema()
    required = [name for name, column in model.columns.items() if column.required]
    if absent := [name for name in required if name not in frame.columns]:
        cause = f"it lacks the column {absent[0]!r}, and needs {', '.join(required)}"
    else:
        try:
            return _without(schema, _list_plain(frame, model)).validate(frame)
        except SchemaErrors as errors:
            cause = str(errors.schema_errors[0])
        except (SchemaError, pl.exceptions.PolarsError) as error:
            cause = str(error)
    raise FeatsiftError(f"{what} is not a valid {schema.__name__} frame: {cause.splitlines()[0]}")


def _list_plain(frame: pl.DataFrame, model: pa.DataFrameSchema) -> tuple[str, ...]:
    """The columns that have their type and nothing to check. Pandera runs three queries on each."""
    return tuple(
        name
        for name, column in model.columns.items()
        if name in frame and frame.schema[name] == column.dtype.type
        if not (column.checks or column.unique)
        if column.nullable or not (frame[name].has_nulls() or _has_nan(frame[name]))
    )


def _has_nan(values: pl.Series) -> bool:
    return values.dtype.is_float() and values.is_nan().any()


@functools.cache
def _without(schema: type[pa.DataFrameModel], names: tuple[str, ...]) -> pa.DataFrameSchema:
    return schema.to_schema().remove_columns(list(names))
