"""Taking what a plot needs from what it was given."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandera.polars as pa
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, listed
from featsift.schemas.validation import validated
from featsift.selection import Selection

Artifacts = Mapping[str, Any]


def having(given: Any, *names: str) -> Artifacts:
    """The dict from `driver.execute`, with these in it. Anything else stands for the first."""
    artifacts = given if isinstance(given, Mapping) else {names[0]: given}
    if "extended_data" in artifacts:  # which has the features from other rows too
        artifacts = {**artifacts, "checked_data": artifacts["extended_data"]}
    if not all(name in artifacts for name in names):
        raise FeatsiftError(
            f"this plot needs {', '.join(names)}. Pass the result of driver.execute({list(names)})."
        )
    return artifacts


def one_of(given: Any, *names: str) -> Any:
    """The first of these that the dict from `driver.execute` has. Anything else as it is."""
    if not isinstance(given, Mapping):
        return given
    name = next((each for each in names if each in given), names[0])
    return having(given, name)[name]


def frame(artifacts: Artifacts, name: str, schema: type[pa.DataFrameModel]) -> pl.DataFrame:
    return validated(artifacts[name], schema, f"the {name} to plot")


def instance(value: Any, kind: type, source: str) -> Any:
    if not isinstance(value, kind):
        raise FeatsiftError(f"this plot cannot draw a {type(value).__name__}. Pass {source}.")
    return value


def with_columns(value: Any, columns: Sequence[str], source: str) -> pl.DataFrame:
    instance(value, pl.DataFrame, source)
    if absent := [name for name in columns if name not in value.columns]:
        raise FeatsiftError(f"the frame to plot lacks {listed(absent)}. Pass {source}.")
    return value


def first(values: pl.DataFrame, column: str) -> Any:
    """The first value of an optional column; None if there is none."""
    return values[column].drop_nulls().first() if column in values.columns else None


def list_columns(artifacts: Artifacts) -> list[str]:
    """The raw columns that the artifacts know of, from which formulas take their names."""
    if isinstance(selection := artifacts.get("selection"), Selection):
        return selection._columns
    data = artifacts.get("checked_data")
    if not isinstance(data, CheckedData):
        return []
    return [name for name in data.names if name not in data.derived]


def at_least_one(count: Any, name: str = "top") -> int:
    if not isinstance(count, int) or count < 1:
        raise FeatsiftError(f"{name} cannot be {count!r}. Pass how many to show.")
    return count
