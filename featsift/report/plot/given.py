"""Taking what a plot needs from what it was given."""

from collections.abc import Mapping
from typing import Any

import pandera.polars as pa
import polars as pl

from featsift.errors import FeatsiftError
from featsift.schemas.validation import validated

Artifacts = Mapping[str, Any]


def having(given: Any, *names: str) -> Artifacts:
    """The dict from `driver.execute`, with these in it. Anything else stands for the first."""
    artifacts = given if isinstance(given, Mapping) else {names[0]: given}
    if not all(name in artifacts for name in names):
        raise FeatsiftError(
            f"this plot needs {', '.join(names)}. Pass the result of driver.execute({list(names)})."
        )
    return artifacts


def frame(artifacts: Artifacts, name: str, schema: type[pa.DataFrameModel]) -> pl.DataFrame:
    return validated(artifacts[name], schema, f"the {name} to plot")


def instance(value: Any, kind: type, source: str) -> Any:
    if not isinstance(value, kind):
        raise FeatsiftError(f"this plot cannot draw a {type(value).__name__}. Pass {source}.")
    return value


def at_least_one(top: Any) -> int:
    if not isinstance(top, int) or top < 1:
        raise FeatsiftError(f"top cannot be {top!r}. Pass how many features to show.")
    return top
