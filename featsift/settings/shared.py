"""The settings that belong to no one method or preset."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from featsift.errors import FeatsiftError
from featsift.settings.lines import Lines

BASIC_TASKS = ("regression", "classification")
EVERY_TASK = (*BASIC_TASKS, "count", "survival", "multioutput")  # the last is a list of targets


class SharedSettings(BaseModel):
    preset: Literal["auto", "classic", "paper", "staged"] = Field(
        "auto", description="The selection procedure, which also sets some other defaults."
    )
    task: Literal["regression", "classification", "count", "survival"] | None = Field(
        None, description="Inferred from the target, and stated, when not given."
    )
    event: str | None = Field(
        None, description="For survival, the column that says whether the time was observed."
    )
    max_features: int | None = Field(None, ge=1, description="The maximum number of features.")
    max_inputs: int | None = Field(
        None, ge=1, description="The maximum number of raw columns that the features need."
    )
    keep: tuple[str, ...] = Field((), description="Columns or formulas that survive every stage.")
    exclude: tuple[str, ...] = Field((), description="Columns that no stage sees.")
    categorical: tuple[str, ...] = Field(
        (), description="Columns of codes to treat as categories, though they hold numbers."
    )
    groups: str | None = Field(
        None, description="Column of subjects; none is ever on both sides of a split."
    )
    time: str | None = Field(
        None, description="Column of times; no fold trains on rows later than those it tests."
    )
    gap: int = Field(
        0, ge=0, description="Distinct times left out between a fold's training and test rows."
    )
    weights: str | None = Field(None, description="Column of row weights, for every fit and score.")
    cv: Annotated[Any, "int, splitter or list of splits"] = Field(
        None,
        description="Fold count, scikit-learn splitter, or list of (train, test) row numbers. "
        "The default count shrinks to fit the data.",
    )
    metric: Annotated[Any, "str or callable"] = Field(
        None, description="A scikit-learn scorer or its name, or `adjusted_r2`."
    )
    estimator: Annotated[Any, "estimator instance"] = Field(
        None, description="Your own scikit-learn model, used in every stage."
    )
    oversampling: Literal["none", "random", "smote", "borderline", "adasyn"] = Field(
        "none", description="How imbalanced classes are evened out, in training rows only."
    )
    max_rows: int | None = Field(
        None,
        ge=10,
        description="Maximum rows to select on; of a longer table, a seeded sample is read. "
        "By default all, if they fit in memory.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same result.")
    n_jobs: int = Field(-1, description="Cores to use; -1 is all. It never changes the result.")
    scheduler: str | None = Field(
        None,
        description="Address of a Dask scheduler for outer folds, compared methods, stability "
        "runs and tuning trials.",
    )
    time_budget: float | None = Field(
        None,
        gt=0,
        description="Seconds for the whole call, which then returns the best result so far.",
    )
    cache_dir: Path | None = Field(
        None, description="Folder of finished artifacts, from which a later run resumes."
    )

    @field_validator("keep", "exclude", "categorical", mode="before")
    @classmethod
    def _names(cls, value: Any) -> Any:
        return as_names(value)

    @field_validator("n_jobs", mode="before")
    @classmethod
    def _all_cores_if_unset(cls, value: Any) -> Any:
        return -1 if value is None else value

    @field_validator("n_jobs")
    @classmethod
    def _cores(cls, value: int) -> int:
        if value == 0:
            raise ValueError("use a number of cores, or -1 for all")
        return value

    @field_validator("cv")
    @classmethod
    def _reusable_splits(cls, value: Any) -> Any:
        return reusable_splits(value)

    @field_validator("metric")
    @classmethod
    def _scorer(cls, value: Any) -> Any:
        if not (value is None or isinstance(value, str) or callable(value)):
            raise ValueError("use a scorer's name, such as 'neg_mean_absolute_error', or a scorer")
        return value

    @field_validator("estimator")
    @classmethod
    def _model(cls, value: Any) -> Any:
        usable = all(hasattr(value, method) for method in ("fit", "predict", "get_params"))
        if value is not None and (not usable or isinstance(value, type)):
            raise ValueError("use a scikit-learn estimator instance, such as Ridge()")
        return value


def as_names(value: Any) -> tuple[Any, ...]:
    """No name, one or several, as a tuple without repeats."""
    if value is None:
        return ()
    one = isinstance(value, str) or not isinstance(value, Iterable)
    return tuple(dict.fromkeys([value] if one else value))


def as_boolean(name: str, value: Any) -> bool:
    """A truth value, read as a setting's is. A scheduler's template gives it as text."""
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise FeatsiftError(f"{name} must be True or False, not {value!r:.80}.") from None


def as_mapping(value: Any, example: str, *, names_hold_equals: bool = False) -> dict | None:
    """A mapping as a dict, or the command line's list of `name=value`. `example` shows both."""
    if value is None or isinstance(value, Mapping):
        pairs = list((value or {}).items())
    elif all(isinstance(each, str) and "=" in each for each in as_names(value)):
        split = str.rsplit if names_hold_equals else str.split
        parts = (split(each, "=", 1) for each in as_names(value))
        pairs = [(name.strip(), text.strip()) for name, text in parts]
    else:
        raise ValueError(f"give each one a name, as in {example}")
    if len(dict(pairs)) < len(pairs) or not all(str(name).strip() for name, _ in pairs):
        raise ValueError("give each one a name of its own")
    return dict(pairs) or None


def reusable_splits(cv: Any) -> Any:
    """A fold count or a splitter as it is; any iterable of splits as a tuple, read only once."""
    import numpy as np

    if isinstance(cv, str) and cv.strip().isdecimal():  # as a scheduler's template gives it
        cv = int(cv)
    if isinstance(cv, int | np.integer):
        if cv < 2:
            raise ValueError("use at least 2 folds")
        return int(cv)
    if hasattr(cv, "test_fold"):  # PredefinedSplit is tied to row numbers, as a list is
        cv = cv.split()
    if cv is None or (hasattr(cv, "split") and not isinstance(cv, str | type)):
        return cv
    try:
        splits = tuple((np.asarray(train), np.asarray(test)) for train, test in cv)
    except (TypeError, ValueError):
        splits = ()
    sides = [side for split in splits for side in split]
    if not sides or any(side.ndim != 1 or side.dtype.kind not in "iu" for side in sides):
        raise ValueError(
            "use a fold count, a scikit-learn splitter, or a list of (train, test) row numbers"
        )
    return splits


class ReadingSettings(BaseModel):
    """How a table is read. Each is worked out from the table when not given."""

    separator: str | None = Field(None, description="The character between fields, or `tab`.")
    decimal: str | None = Field(None, description="The mark before a fraction: `.` or `,`.")
    encoding: str | None = Field(None, description="Such as utf-8, cp1252 or shift_jis.")
    sheet: str | int | None = Field(None, description="A sheet's name, or its number from 1.")
    header: bool | None = Field(None, description="Whether the first row holds names.")
    header_row: int | None = Field(None, ge=1, description="The line of the names, counted from 1.")
    data_rows: str | None = Field(
        None,
        description="The first and last line of the data, such as `7-246`, or `7-` for all from 7.",
    )
    quotes: bool | None = Field(None, description="Whether double quotes enclose values.")
    date_format: str | dict[str, str] | None = Field(
        None, description="How dates are written, such as `%d/%m/%Y`: for all columns, or by name."
    )

    @field_validator("sheet", "header_row", mode="before")
    @classmethod
    def _no_truth_value(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("it should be a number from 1, or a sheet's name")
        return value

    @field_validator("data_rows", mode="before")
    @classmethod
    def _lines(cls, value: Any) -> Any:
        return None if value is None else str(Lines.parse(value))


READING = frozenset(ReadingSettings.model_fields)


class ConstraintSettings(BaseModel):
    """What holds a selection to its costs, and to an earlier selection."""

    costs: dict[str, NonNegativeFloat] | None = Field(
        None, description="The price of each raw column, paid once; 1 for a column not named."
    )
    max_cost: float | None = Field(
        None, ge=0, description="The maximum total cost of the raw columns that the features need."
    )
    previous: Annotated[Any, "Selection or path"] = Field(
        None,
        description="An earlier selection, or its path. Its features stay unless others clearly "
        "win.",
    )

    @field_validator("costs", mode="before")
    @classmethod
    def _prices(cls, value: Any) -> Any:
        example = '{"scan": 40}, or on the command line scan=40'
        return as_mapping(value, example, names_hold_equals=True)

    @field_validator("previous")
    @classmethod
    def _selection_or_path(cls, value: Any) -> Any:
        if not (value is None or isinstance(value, str | os.PathLike) or hasattr(value, "_chosen")):
            raise ValueError("use a Selection, or the path of a saved one")
        return value


class TuningSettings(BaseModel):
    tune_trials: int | None = Field(
        None,
        ge=1,
        description="Maximum trials for `tuned_model`; else as many as suit the table's size.",
    )
    tune_seconds: float | None = Field(
        None, gt=0, description="Seconds after which `tuned_model` stops searching and is fitted."
    )
