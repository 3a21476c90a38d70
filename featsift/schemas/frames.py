"""The frames themselves. Each may carry more columns than it declares, but no code reads those."""

import pandera.polars as pa
import polars as pl

from featsift.features.kinds import KINDS


class _Frame(pa.DataFrameModel):
    class Config:
        coerce = True


class Ranking(_Frame):
    """Features from best to worst. One that cannot be scored has a null score and comes last."""

    feature: str = pa.Field(unique=True)
    score: float = pa.Field(nullable=True)
    rank: int
    kept: bool | None = pa.Field(nullable=True)  # by the method's own rule, if it has one
    threshold: float | None = pa.Field(nullable=True)  # the score at which that rule keeps

    @pa.dataframe_check(error="rank runs 1, 2, 3, ... from the first row")
    def _sorted_by_rank(cls, data: pa.PolarsData) -> pl.LazyFrame:
        return data.lazyframe.select(pl.col("rank") == pl.int_range(1, pl.len() + 1))


class Discoveries(Ranking):
    """Each column's test given all the others. Columns that were tested as one share a `family`."""

    kept: bool
    q_value: float = pa.Field(nullable=True, ge=0, le=1)
    p_value: float = pa.Field(nullable=True, ge=0, le=1)
    effect: str = pa.Field(nullable=True, isin=["trend", "curve", "interaction"])
    partner: str = pa.Field(nullable=True)
    explained_share: float = pa.Field(nullable=True, ge=0, le=1)
    determined_by: str = pa.Field(nullable=True)
    family: str = pa.Field(nullable=True)  # the name of its leading member
    family_q_value: float = pa.Field(nullable=True, ge=0, le=1)
    family_kept: bool
    false_discovery_rate: float = pa.Field(gt=0, le=1)


class Verdicts(_Frame):
    """Whether each feature was kept: `reason` for a person, `code` and `related` for a program."""

    feature: str = pa.Field(unique=True)
    kept: bool
    stage: str
    code: str
    related: str = pa.Field(nullable=True)
    reason: str = pa.Field(str_length={"min_value": 1})
    score: float | None = pa.Field(nullable=True)  # orders the kept features; else their rows do


class Curve(_Frame):
    """A score (higher is better) and its spread over folds, for each number of features."""

    size: int = pa.Field(ge=0, unique=True)
    score: float
    spread: float = pa.Field(nullable=True, ge=0)


class Frontier(_Frame):
    """The best set found at each size. A score that was not `measured` is interpolated."""

    size: int = pa.Field(ge=1, unique=True)
    features: pl.List = pa.Field(dtype_kwargs={"inner": pl.String()})
    score: float = pa.Field(nullable=True)
    spread: float = pa.Field(nullable=True, ge=0)
    cost: float = pa.Field(ge=0)
    measured: bool
    metric: str


class Substitutes(_Frame):
    """A column that could replace a feature, or one of its inputs. Losses are in the metric."""

    feature: str
    substitute: str
    similarity: float = pa.Field(ge=0, le=1)
    loss: float = pa.Field(nullable=True)
    standard_error: float = pa.Field(nullable=True, ge=0)
    loss_if_dropped: float = pa.Field(nullable=True)
    replaces: str


class Definitions(_Frame):
    """How each new feature is computed from raw columns. `parameters` is a JSON object."""

    feature: str = pa.Field(unique=True)
    kind: str = pa.Field(isin=["column", *KINDS])
    inputs: pl.List = pa.Field(dtype_kwargs={"inner": pl.String()})
    parameters: str | None = pa.Field(nullable=True)
    share: float | None = pa.Field(nullable=True)  # a component's share of the variance


class Clusters(_Frame):
    """The cluster that each feature belongs to."""

    feature: str = pa.Field(unique=True)
    cluster: int = pa.Field(ge=0)
    cut: float | None = pa.Field(nullable=True)  # the distance at which the dendrogram was cut


class Analyses(_Frame):
    """A row of statistics for each feature; null where one does not apply."""

    feature: str = pa.Field(unique=True)
    missing_share: float = pa.Field(nullable=True, ge=0, le=1)
    spread: float = pa.Field(nullable=True, ge=0)
    pearson: float = pa.Field(nullable=True, ge=-1, le=1)
    spearman: float = pa.Field(nullable=True, ge=-1, le=1)
    f_statistic: float = pa.Field(nullable=True, ge=0)
    p_value: float = pa.Field(nullable=True, ge=0, le=1)
    p_adjusted: float = pa.Field(nullable=True, ge=0, le=1)
    mutual_information: float = pa.Field(nullable=True, ge=0)
    chi_squared: float | None = pa.Field(nullable=True)  # this and the next are for classes
    logistic_coefficient: float | None = pa.Field(nullable=True)


class Scorecard(_Frame):
    """The points at each knot (`at`) or `level` of a feature. `by_` is a table's second axis."""

    feature: str
    at: float = pa.Field(nullable=True)
    level: str = pa.Field(nullable=True)
    by_at: float = pa.Field(nullable=True)
    by_level: str = pa.Field(nullable=True)
    points: float


class Features(pa.DataFrameModel):
    """Computed columns, a row for each checked row."""

    @pa.dataframe_check(error="every value is a finite number or null")
    def _finite(cls, data: pa.PolarsData) -> bool:
        return all(
            series.dtype.is_numeric() and series.alias("").cast(pl.Float64).is_finite().all()
            for series in data.lazyframe.collect()
        )


class Roles(pa.DataFrameModel):
    """The input's target, weights, groups and times, as numbers, for the rows that are used."""

    target: float
    weights: float | None = pa.Field(gt=0)
    groups: float | None
    time: float | None
