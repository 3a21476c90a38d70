"""The frames that follow each column along a series of penalties."""

import pandera.polars as pa

from featsift.schemas.frames import _Frame


class LassoPath(_Frame):
    """Each feature's lasso coefficient at each penalty. Classes add a `class` column."""

    feature: str
    alpha: float = pa.Field(gt=0)
    coefficient: float
    class_: str | None = pa.Field(alias="class")


class StabilityPath(_Frame):
    """The share of subsamples in which the lasso picks each feature, at each penalty."""

    feature: str
    alpha: float = pa.Field(gt=0)
    frequency: float = pa.Field(ge=0, le=1)
