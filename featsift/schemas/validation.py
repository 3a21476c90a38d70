"""Validation that stops the run, keeps Pandera's coercion and speaks plainly."""

import copy
import functools
from typing import NamedTuple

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
            given = [(name, each) for name, each in model.columns.items() if name in frame]
            needs = tuple((name, _find_needs(frame[name], column)) for name, column in given)
            return _narrow(schema, needs).validate(frame)
        except SchemaErrors as errors:
            cause = str(errors.schema_errors[0])
        except (SchemaError, pl.exceptions.PolarsError) as error:
            cause = str(error)
    raise FeatsiftError(f"{what} is not a valid {schema.__name__} frame: {cause.splitlines()[0]}")


class _Needs(NamedTuple):
    """What is left to do for a column. Pandera runs a query for each, which is slow to start."""

    coerce: bool
    checks: bool
    unique: bool
    nullable: bool


def _find_needs(values: pl.Series, column: pa.Column) -> _Needs:
    if values.dtype != column.dtype.type:
        return _Needs(True, True, column.unique, column.nullable)
    is_complete = not (values.has_nulls() or (values.dtype.is_float() and values.is_nan().any()))
    has_repeats = column.unique and values.n_unique() < len(values)
    return _Needs(False, len(values) > 0, has_repeats, column.nullable or is_complete)


@functools.cache
def _narrow(
    schema: type[pa.DataFrameModel], needs: tuple[tuple[str, _Needs], ...]
) -> pa.DataFrameSchema:
    """The schema of these columns alone, without what they are known to pass."""
    model = schema.to_schema()
    columns = {}
    for name, own in needs:
        column = copy.copy(model.columns[name])
        column.coerce = own.coerce and model.coerce
        column.unique, column.nullable = own.unique, own.nullable
        column.checks = column.checks if own.checks else []
        if own.coerce or column.checks or own.unique or not own.nullable:
            columns[name] = column
    return pa.DataFrameSchema(columns, model.checks, name=model.name)
