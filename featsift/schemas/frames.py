"""The frames themselves. Each may carry more columns than it declares, but no code reads those."""

import pandera.polars as pa
import polars as pl

from featsift.features.kinds import ALL_KINDS
from featsift.features.types import type_of


class _Frame(pa.DataFrameModel):
    class Config:
        coerce = True


class Ranking(_Frame):
    """Features from best to worst, as in `importance_ranking` or `univariate_scores`.

    Attributes
    ----------
    feature : str
        A unique name.
    score : float
        The method's own measure. It is null for a feature that cannot be scored, which comes last.
    rank : int
        1, 2, 3, ... from the first row, without ties.
    kept : bool
        Optional. Whether the method's own rule keeps the feature.
    threshold : float
        Optional. The score at which that rule keeps a feature.
    relevant : bool
        Optional, like all that follow, which `auto` gives in `importance_ranking`. Whether a test
        tells the column from noise.
    relevant_through : list of str
        The generated features of it, such as the hour of a timestamp, that passed a test.
    p_value : float
        Of its dependence test against the target.
    cv_score : float
        The cross-validated score with as many features as this row's rank, if that size was fitted.
    cv_spread : float
        Its standard deviation over the folds.
    within_cut : bool
        Whether the size rule keeps the feature.
    measured_rank : int
        The rank when all this was measured. If any `rank` differs, it is all measured again.

    Examples
    --------
    >>> import polars as pl
    >>> from featsift.schemas import Ranking
    >>> own = pl.DataFrame({"feature": ["bmi", "age"], "score": [9, 2], "rank": [1, 2]})
    >>> Ranking.validate(own).rows()
    [('bmi', 9.0, 1), ('age', 2.0, 2)]
    """

    feature: str = pa.Field(unique=True)
    score: float = pa.Field(nullable=True)
    rank: int
    kept: bool | None = pa.Field(nullable=True)
    threshold: float | None = pa.Field(nullable=True)
    relevant: bool | None = pa.Field(nullable=True)
    relevant_through: pl.List | None = pa.Field(nullable=True, dtype_kwargs={"inner": pl.String()})
    p_value: float | None = pa.Field(nullable=True)
    cv_score: float | None = pa.Field(nullable=True)
    cv_spread: float | None = pa.Field(nullable=True)
    within_cut: bool | None = pa.Field(nullable=True)
    measured_rank: int | None = pa.Field(nullable=True)

    @pa.dataframe_check(error="rank runs 1, 2, 3, ... from the first row")
    def _sorted_by_rank(cls, data: pa.PolarsData) -> pl.LazyFrame:
        return data.lazyframe.select(pl.col("rank") == pl.int_range(1, pl.len() + 1))


class Elimination(Ranking):
    """The artifact `final_elimination`: a `Ranking` of the finalists, the last to be dropped first.

    Its `score` is a feature's share of the importance, in the last model that had it or in that of
    the chosen size.

    Attributes
    ----------
    cv_score : float
        The cross-validated score of the features down to this one, or null if it was not measured.
    cv_spread : float
        Its standard deviation over the folds.
    within_cut : bool
        Whether the size rule keeps the feature.
    sufficient : bool
        Whether the features down to this one were shown to say all that the others do.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(max_features=2, operators="", cv=2)
    >>> path = driver.execute(["final_elimination"], inputs=inputs)["final_elimination"]
    >>> sorted(path.filter("within_cut")["feature"])
    ['bmi', 's5']
    """

    cv_score: float = pa.Field(nullable=True)
    cv_spread: float = pa.Field(nullable=True)
    within_cut: bool
    sufficient: bool


class Discoveries(Ranking):
    """The artifact `discoveries`: a `Ranking` by each column's test, given all the others.

    Columns that could stand in for each other are also tested together, as a family.

    Attributes
    ----------
    kept : bool
        Whether `q_value` is at most `false_discovery_rate`.
    q_value : float
        The smallest false discovery rate at which the column is a discovery. Null if untested.
    p_value : float
        The test's p-value, corrected for the kinds of effect that were tried.
    effect : str
        The clearest evidence: `"trend"`, `"curve"` or `"interaction"`.
    partner : str
        The other column of that interaction.
    explained_share : float
        The share of the target's variance that this effect explains beyond the other columns. It
        is in-sample, so it overstates a weak effect.
    determined_by : str
        For a column that others all but determine, the chief one. It cannot be tested alone.
    family : str
        The leading member of the column's family, or null.
    family_q_value : float
        The q-value of that family's joint test.
    family_kept : bool
        Whether at least one member matters, given all columns outside the family.
    false_discovery_rate : float
        The setting of that name.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> tests = featsift.build_driver().execute(["discoveries"], inputs=inputs)["discoveries"]
    >>> tests.select("feature", "kept").row(0)
    ('bmi', True)
    """

    kept: bool
    q_value: float = pa.Field(nullable=True, ge=0, le=1)
    p_value: float = pa.Field(nullable=True, ge=0, le=1)
    effect: str = pa.Field(nullable=True, isin=["trend", "curve", "interaction"])
    partner: str = pa.Field(nullable=True)
    explained_share: float = pa.Field(nullable=True, ge=0, le=1)
    determined_by: str = pa.Field(nullable=True)
    family: str = pa.Field(nullable=True)
    family_q_value: float = pa.Field(nullable=True, ge=0, le=1)
    family_kept: bool
    false_discovery_rate: float = pa.Field(gt=0, le=1)


class Verdicts(_Frame):
    """Whether each feature was kept, and why, as in `rfecv_support` or `Selection.decisions`.

    Attributes
    ----------
    feature : str
        A unique name.
    kept : bool
        Whether it was kept.
    stage : str
        The stage that decided.
    code : str
        The kind of reason, for a program, such as `"correlated"`.
    related : str
        The other feature that the reason names, or null.
    reason : str
        The reason and its evidence, in words.
    score : float
        Optional. It orders the kept features; without it, their rows do.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> result = featsift.build_driver(variance_threshold=1).execute(
    ...     ["variance_filtered_set"], inputs=inputs
    ... )
    >>> sorted(result["variance_filtered_set"].filter(kept=False)["feature"])
    ['s5', 'sex']
    """

    feature: str = pa.Field(unique=True)
    kept: bool
    stage: str
    code: str
    related: str = pa.Field(nullable=True)
    reason: str = pa.Field(str_length={"min_value": 1})
    score: float | None = pa.Field(nullable=True)


class BoosterCapacity(_Frame):
    """The artifact `booster_capacity`: one row that says how closely the search's trees may fit.

    Attributes
    ----------
    leaves : int
        The most leaves of a tree.
    total_rate : float
        The learning rate times the number of rounds.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> result = featsift.build_driver().execute(["booster_capacity"], inputs=inputs)
    >>> result["booster_capacity"]["leaves"].item()
    3
    """

    leaves: int = pa.Field(ge=2, le=255)
    total_rate: float = pa.Field(gt=0, le=50)

    @pa.dataframe_check(error="it has one row")
    def _has_one_row(cls, data: pa.PolarsData) -> pl.LazyFrame:
        return data.lazyframe.select(pl.len() == 1)


class Curve(_Frame):
    """The score at each number of features, as in `forward_curve` or `rfecv_curve`.

    The scores guide a cut, and are no estimate of the error on new rows.

    Attributes
    ----------
    size : int
        The number of features.
    score : float
        The mean score over the folds. Higher is better.
    spread : float
        Its standard deviation over the folds.
    metric : str, optional
        The name of the score.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> result = featsift.build_driver(cv=2).execute(["forward_curve"], inputs=inputs)
    >>> scores = dict(result["forward_curve"].select("size", "score").rows())
    >>> scores[10] > scores[0]
    True
    """

    size: int = pa.Field(ge=0, unique=True)
    score: float
    spread: float = pa.Field(nullable=True, ge=0)
    metric: str | None = pa.Field(nullable=True)


class Frontier(_Frame):
    """The best set of features found at each size: `frontier`, or `Selection.frontier`.

    Attributes
    ----------
    size : int
        The number of features.
    features : list of str
        Their names.
    score : float
        The mean cross-validated score. Higher is better. Null if `time_budget` ran out first.
    spread : float
        Its standard deviation over the folds.
    cost : float
        The total price of the raw columns that the set needs, by the setting `costs`.
    measured : bool
        Whether this size was scored. If not, its score is interpolated between those that were.
    metric : str
        The scorer's name.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> selection.frontier.select("size", "cost", "measured").head(2).rows()
    [(1, 1.0, True), (2, 2.0, True)]
    """

    size: int = pa.Field(ge=1, unique=True)
    features: pl.List = pa.Field(dtype_kwargs={"inner": pl.String()})
    score: float = pa.Field(nullable=True)
    spread: float = pa.Field(nullable=True, ge=0)
    cost: float = pa.Field(ge=0)
    measured: bool
    metric: str


class Substitutes(_Frame):
    """The artifact `substitutes`: columns that could replace a feature, or one of its inputs.

    Attributes
    ----------
    feature : str
        A selected feature.
    substitute : str
        A column that could stand in.
    similarity : float
        From 0 to 1: the absolute Spearman correlation of two numbers, the correlation ratio of a
        number and a category, or Cramér's V of two categories.
    loss : float
        How far the cross-validated score falls with the swap, in the metric's units.
    standard_error : float
        The standard error of `loss`.
    loss_if_dropped : float
        How far the score falls with nothing in the feature's place.
    replaces : str
        The feature itself, or the input of its formula that the column would replace.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(keep=["s1"], max_features=3, operators="", cv=2)
    >>> swaps = driver.execute(["substitutes"], inputs=inputs)["substitutes"]
    >>> round(swaps.filter(feature="s1", substitute="s2")["similarity"].item(), 1)
    0.9
    """

    feature: str
    substitute: str
    similarity: float = pa.Field(ge=0, le=1)
    loss: float = pa.Field(nullable=True)
    standard_error: float = pa.Field(nullable=True, ge=0)
    loss_if_dropped: float = pa.Field(nullable=True)
    replaces: str


class Definitions(_Frame):
    """How each generated feature is computed from raw columns, as in `feature_definitions`.

    Attributes
    ----------
    feature : str
        A unique name. It is only a label, and is never parsed.
    kind : str
        The operation, such as `"ratio"`, `"calendar"` or `"target_mean"`.
    inputs : list of str
        The raw columns that it takes, in order.
    parameters : str
        Optional. A JSON object with whatever else the operation needs.
    share : float
        Optional. A component's or a shape's share of the variance.
    outcome : str
        Optional. How far a candidate of `auto` got: `"accepted"`, `"rejected"` by cross-validation,
        or `"screened_out"`.
    in_folds : str
        Optional. A JSON list of what each fold found in the place of an accepted feature.
    harmful_inputs : list of str
        Optional. Its inputs that, as features themselves, raise the held-out error.
    tried : int
        Optional. The number of candidates. Unless the frame still has that many rows, the outcomes
        are ignored, and all its features go on.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(preset="classic", cv=2)
    >>> overrides = {"base_features": ["bmi", "bp"]}
    >>> result = driver.execute(["feature_definitions"], overrides=overrides, inputs=inputs)
    >>> sorted(result["feature_definitions"].select("feature", "kind", "inputs").rows())
    [('bmi/bp', 'ratio', ['bmi', 'bp']), ('bp/bmi', 'ratio', ['bp', 'bmi'])]
    """

    feature: str = pa.Field(unique=True)
    kind: str = pa.Field(isin=list(ALL_KINDS))
    inputs: pl.List = pa.Field(dtype_kwargs={"inner": pl.String()})
    parameters: str | None = pa.Field(nullable=True)
    share: float | None = pa.Field(nullable=True)
    outcome: str | None = pa.Field(nullable=True, isin=["accepted", "rejected", "screened_out"])
    in_folds: str | None = pa.Field(nullable=True)
    harmful_inputs: pl.List | None = pa.Field(nullable=True, dtype_kwargs={"inner": pl.String()})
    tried: int | None = pa.Field(nullable=True)


class Clusters(_Frame):
    """The artifact `feature_clusters`: the cluster that each feature belongs to.

    Attributes
    ----------
    feature : str
        A unique name.
    cluster : int
        The number of its cluster.
    cut : float
        Optional. The distance at which the dendrogram was cut.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(operators="", cluster_distance=0.5, cv=2)
    >>> overrides = {"base_features": ["s1", "s2", "bmi"]}
    >>> result = driver.execute(["feature_clusters"], overrides=overrides, inputs=inputs)
    >>> cluster = dict(result["feature_clusters"].select("feature", "cluster").rows())
    >>> cluster["s1"] == cluster["s2"] != cluster["bmi"]
    True
    """

    feature: str = pa.Field(unique=True)
    cluster: int = pa.Field(ge=0)
    cut: float | None = pa.Field(nullable=True)


class Analyses(_Frame):
    """The artifact `feature_analyses`: each column's statistics, null where one does not apply.

    Attributes
    ----------
    feature : str
        A unique name.
    missing_share : float
        The share of rows without a value.
    spread : float
        The sample standard deviation, in the column's own units.
    pearson : float
        Pearson's correlation with the target.
    spearman : float
        Spearman's rank correlation with the target.
    f_statistic : float
        The statistic of a univariate F test against the target.
    p_value : float
        Its p-value, corrected for dependent rows and heavy tails.
    p_adjusted : float
        That p-value, adjusted for the number of columns by Benjamini and Hochberg's method.
    mutual_information : float
        The estimated mutual information with the target.
    chi_squared : float
        Optional, for classes. The chi-squared statistic; null for a column with negative values.
    logistic_coefficient : float
        Optional, for classes. The coefficient in one logistic regression on all the standardised
        columns. With over two classes, the one of largest magnitude.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> result = featsift.build_driver().execute(["feature_analyses"], inputs=inputs)
    >>> round(result["feature_analyses"].filter(feature="bmi")["pearson"].item(), 2)
    0.59
    """

    feature: str = pa.Field(unique=True)
    missing_share: float = pa.Field(nullable=True, ge=0, le=1)
    spread: float = pa.Field(nullable=True, ge=0)
    pearson: float = pa.Field(nullable=True, ge=-1, le=1)
    spearman: float = pa.Field(nullable=True, ge=-1, le=1)
    f_statistic: float = pa.Field(nullable=True, ge=0)
    p_value: float = pa.Field(nullable=True, ge=0, le=1)
    p_adjusted: float = pa.Field(nullable=True, ge=0, le=1)
    mutual_information: float = pa.Field(nullable=True, ge=0)
    chi_squared: float | None = pa.Field(nullable=True)
    logistic_coefficient: float | None = pa.Field(nullable=True)


class Scorecard(_Frame):
    """The artifact `scorecard`: the points of a linear model of two classes.

    More points mean less risk of the `event`. With those of the row `(base)`, a case's points add
    up to `base_points + points_to_double * log2(odds / base_odds)`, for the odds against the event.

    Attributes
    ----------
    feature : str
        A selected feature, or `(base)`.
    at : float
        A knot of a numeric input. Between two knots, interpolate.
    level : str
        A level of a categorical input, or a case such as `(missing)`.
    by_at : float
        As `at`, for the second input of a two-way table.
    by_level : str
        As `level`, for the second input of a two-way table.
    points : float
        The points at that knot or level.
    event : str
        The class whose risk is scored: the later in sorted order, such as 1 or True. This column
        and the next three are the same in every row.
    base_points : float
        The total at `base_odds`.
    base_odds : float
        The odds against the event at `base_points`, such as 50 for 50 to 1.
    points_to_double : float
        The points that double the odds against the event.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_breast_cancer
    >>> table = load_breast_cancer(as_frame=True).frame[["worst radius", "target"]]
    >>> driver = featsift.build_driver(model="linear", cv=2)
    >>> card = driver.execute(["scorecard"], inputs={"data": table, "target": "target"})
    >>> card["scorecard"]["feature"].unique(maintain_order=True).to_list()
    ['(base)', 'shape(worst radius)']
    """

    feature: str
    at: float = pa.Field(nullable=True)
    level: str = pa.Field(nullable=True)
    by_at: float = pa.Field(nullable=True)
    by_level: str = pa.Field(nullable=True)
    points: float
    event: str
    base_points: float
    base_odds: float = pa.Field(gt=0)
    points_to_double: float = pa.Field(gt=0)


class AggregateValues(pa.DataFrameModel):
    """Features from other rows, as in `history_features` and `related_features`.

    The frame has a column for each feature, and a row for each row of `extended_data`. A looked-up
    column keeps its type, and no column is nested.

    Examples
    --------
    >>> import polars as pl
    >>> import featsift
    >>> table = pl.DataFrame({"week": range(30), "sales": [week % 7 * 1.5 for week in range(30)]})
    >>> driver = featsift.build_driver(time="week", horizon="1i")
    >>> made = driver.execute(["history_features"], inputs={"data": table, "target": "sales"})
    >>> made["history_features"]["last(sales)"].head(3).to_list()
    [None, 0.0, 1.5]
    """

    @pa.dataframe_check(error="every column holds numbers, text, truth values or times")
    def _flat(cls, data: pa.PolarsData) -> bool:
        return all(map(type_of, data.lazyframe.collect_schema().dtypes()))


class Features(pa.DataFrameModel):
    """Computed features, as in `pair_features` or `pca_components`.

    The frame has a column for each feature, and a row for each row of `checked_data`. Every value
    is a finite number or null.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(component_count=2)
    >>> driver.execute(["pca_components"], inputs=inputs)["pca_components"].shape
    (442, 2)
    """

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
