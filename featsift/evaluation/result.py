"""The result of `evaluate`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Every score is on held-out rows, and higher is better.

    Printing it gives the `verdict`.

    Attributes
    ----------
    scores : polars.DataFrame
        The `score` of each `model` in each outer `fold`. The models are `"selected"` (on the
        selected features), `"all"` (on all columns) and `"constant"`.
    frequencies : polars.DataFrame
        Each `feature` with its selection `frequency`: the share of folds that chose it.
    metric : str
        The scorer's name. An error is negated, as in `"neg_root_mean_squared_error"`.
    difference : float
        The mean score of the selection, less that of all columns.
    interval : tuple of (float, float)
        A 95% confidence interval of `difference`. Over folds, it is a paired t interval with
        Nadeau and Bengio's correction.
    outcome : str
        `"helped"` if the interval is above 0, `"hurt"` if it is below, and otherwise
        `"no measurable difference"`.
    beats_constant : bool
        Whether the selection scores significantly higher than a constant prediction.
    mean_features : float
        The mean number of features that a fold selected.
    verdict : str
        The outcome and its figures, in words.
    conclusive : bool
        False if the interval holds both 0 and a difference of over 10% of the error with all
        columns, or of their gain over a constant. The data then cannot tell whether the selection
        helped or hurt.
    frontier : polars.DataFrame
        As `Selection.frontier`, without its selection bias: each fold scores its own set of each
        size on its test rows. `features` are those that most folds had.
    families : polars.DataFrame
        `frequencies`, with each feature's `family` (itself, and the selected features whose
        similarity to it is 0.8 or more), and the share of folds that chose any member as
        `family_frequency`.
    target_scores : polars.DataFrame
        A row for each `target`: its `metric`; the mean score of `selected`, `all` and `constant`;
        the `difference` from all columns, between `low` and `high`; and the `outcome`.
    notes : tuple of str
        The sentences that end the `verdict`: what would narrow the interval, and any caveats.
    skill : float
        The share of a constant prediction's error that the selection saves. For RMSE it is of the
        squared error, and so is R². NaN if a constant has no score.
    all_columns_skill : float
        The same with all columns.
    retained_skill : float
        `skill` as a share of `all_columns_skill`: 1 if the selection loses nothing. NaN unless all
        columns measurably beat the constant.
    retained_interval : tuple of (float, float)
        A 95% confidence interval of `retained_skill`, by Fieller's method.
    alarms : tuple of str
        The sentences that open the `verdict` if its score may not hold: a column may leak the
        target, or the selection fails on unseen IDs or on later rows.
    scenarios : polars.DataFrame
        Further evaluations, if the table calls for any. `scenario` is `"without"` the `columns`
        that may leak, `"unseen"` values of an ID that repeats, or `"later"` rows by a timestamp or
        a row number. Each has the `score` of the selection and of a `constant`, and
        `beats_constant`.
    warnings : list of str
        The warnings about the table, and those that half of the folds' selections had, or more.
    time_limit : str
        The sentence of `notes` that says what was left out to keep to `time_budget`. It is empty
        if there was time for everything.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> result = featsift.evaluate(table, "target", max_features=2, operators="", cv=2, outer_cv=3)
    >>> result.metric
    'neg_root_mean_squared_error'
    >>> result.scores.columns
    ['model', 'fold', 'score']
    >>> low, high = result.interval
    >>> bool(low < result.difference < high)
    True
    """

    scores: pl.DataFrame
    frequencies: pl.DataFrame
    metric: str
    difference: float
    interval: tuple[float, float]
    outcome: str
    beats_constant: bool
    mean_features: float
    verdict: str
    conclusive: bool = True
    frontier: pl.DataFrame = field(default_factory=pl.DataFrame)
    families: pl.DataFrame = field(default_factory=pl.DataFrame)
    target_scores: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: tuple[str, ...] = ()
    skill: float = np.nan
    all_columns_skill: float = np.nan
    retained_skill: float = np.nan
    retained_interval: tuple[float, float] = (np.nan, np.nan)
    alarms: tuple[str, ...] = ()
    scenarios: pl.DataFrame = field(default_factory=pl.DataFrame)
    warnings: list[str] = field(default_factory=list)
    time_limit: str = ""

    def __repr__(self) -> str:
        return self.verdict


def to_fields(evaluation: Evaluation) -> dict[str, Any]:
    """The fields for a JSON file, with each frame as a list of rows."""
    fields = vars(evaluation)
    return {k: v.to_dicts() if isinstance(v, pl.DataFrame) else v for k, v in fields.items()}


def from_fields(saved: dict[str, Any]) -> Evaluation:
    """The evaluation in a JSON file, which has null for a number that is not finite."""

    def restore(kind: Any, value: Any) -> Any:
        if kind is pl.DataFrame:
            return pl.DataFrame(value, infer_schema_length=None)
        if kind == tuple[float, float]:
            ends = zip(value, (-np.inf, np.inf), strict=True)
            return tuple(unbounded if end is None else end for end, unbounded in ends)
        if kind == tuple[str, ...]:
            return tuple(value)
        return np.nan if value is None else value

    kinds = Evaluation.__annotations__
    return Evaluation(**{name: restore(kinds[name], value) for name, value in saved.items()})
