"""The parts of a user's estimator, and a copy of it that suits one subset of the columns."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from featsift.errors import FeatsiftError, did_you_mean

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import TargetEncoder

# Parameters of the boosters that may name columns, as a list or as the keys of a dict.
_CATEGORICAL = ("categorical_features", "cat_features")
_NAMING = (
    *_CATEGORICAL,
    "text_features",
    "ignored_features",
    "monotonic_cst",
    "monotone_constraints",
)
# What CatBoost is told, unless the user has set it or one of its synonyms.
_CATBOOST_DEFAULTS = (
    ("allow_writing_files", False, ("train_dir",)),
    ("logging_level", "Silent", ("verbose", "verbose_eval", "silent", "metric_period")),
    ("thread_count", 1, ()),
)


def is_from(part: Any, library: str) -> bool:
    return any(base.__module__.partition(".")[0] == library for base in type(part).__mro__)


def list_parts(model: Any) -> list[Any]:
    """The estimator and all those within it."""
    values = (model, *model.get_params().values())
    return [each for each in values if hasattr(each, "get_params") and not isinstance(each, type)]


def list_first_parts(model: Any) -> list[Any]:
    """The parts that see the columns as they come, with no step of a pipeline before them."""
    from sklearn.pipeline import Pipeline

    parts = list_parts(model)
    steps = (step for part in parts if isinstance(part, Pipeline) for _, step in part.steps[1:])
    later = {id(each) for step in steps if hasattr(step, "get_params") for each in list_parts(step)}
    return [part for part in parts if id(part) not in later]


def list_column_choices(parts: Sequence[Any]) -> Iterator[Any]:
    """Each way in which these parts pick columns: names, positions or a function."""
    from sklearn.compose import ColumnTransformer

    for part in parts:
        if isinstance(part, ColumnTransformer):
            yield from (columns for _, _, columns in part.transformers)
        else:
            yield from _get_naming_parameters(part).values()


def _get_naming_parameters(part: Any) -> dict[str, Any]:
    given = part.get_params(deep=False)
    return {key: given[key] for key in _NAMING if not isinstance(given.get(key), str | None)}


def read_names(choice: Any) -> list[str]:
    """The names in a choice of columns; none if it goes by position or by a function."""
    if isinstance(choice, str):
        return [choice]
    is_names = isinstance(choice, Collection) and all(isinstance(each, str) for each in choice)
    return list(choice) if is_names else []


def list_names(model: Any) -> list[str]:
    """The columns of the table that the estimator names."""
    choices = list_column_choices(list_first_parts(model))
    return [name for choice in choices for name in read_names(choice)]


def picks_by_position(model: Any) -> bool:
    choices = list_column_choices(list_first_parts(model))
    return any(not callable(choice) and not read_names(choice) for choice in choices)


def check_names(model: Any, columns: Sequence[str]) -> None:
    """Refuse a choice of columns that no subset of these could serve."""
    for name in list_names(model):
        if name not in columns:
            raise FeatsiftError(
                f"the estimator names the column {name!r}, which the table lacks."
                f"{did_you_mean(name, columns) or ' Remove it from the estimator.'}"
            )
    for part in list_first_parts(model):
        categories = _get_naming_parameters(part).get("cat_features", ())
        if len(categories) and not read_names(categories):
            raise FeatsiftError(
                "cat_features gives positions, which differ in each subset of the columns that "
                "is tried. Give the columns' names instead."
            )


def make_copy(model: Any, seed: int) -> Any:
    """An unfitted copy, seeded wherever the user has left the seed unset."""
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import KFold, StratifiedKFold
    from sklearn.preprocessing import TargetEncoder

    boosters = [part for part in list_parts(model) if is_from(part, "catboost")]
    if boosters:  # `clone` refuses CatBoost whenever one of its parameters is a list or a dict
        model = copy.deepcopy(model, {id(each): _copy_catboost(each) for each in boosters})
    else:
        model = clone(model)
    unset = [name for name, value in model.get_params().items() if value is None]
    model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    for part in list_parts(model):
        if isinstance(part, TargetEncoder) and _shuffles_unseeded(part):
            splitter = StratifiedKFold if is_classifier(model) else KFold
            part.set_params(cv=splitter(part.cv, shuffle=True, random_state=seed))
    return model


def _shuffles_unseeded(encoder: TargetEncoder) -> bool:
    """From scikit-learn 1.9 on, only a splitter can seed its cross-fitting."""
    old = (getattr(encoder, name, "deprecated") for name in ("random_state", "shuffle"))
    return isinstance(encoder.cv, int) and all(value == "deprecated" for value in old)


def _copy_catboost(booster: Any) -> Any:
    """By default it would log every round, write a folder, and take every core."""
    parameters = booster.get_params()
    for name, value, synonyms in _CATBOOST_DEFAULTS:
        if not parameters.keys() & {name, *synonyms}:
            parameters[name] = value
    return type(booster)().set_params(**parameters)


def narrow(model: Any, labels: Mapping[str, Sequence[str]], text: Sequence[str]) -> None:
    """Change a copy so that it asks only for the columns of one subset.

    `labels` has the frame's labels for each column of the table: none if the subset lacks it, and
    several if it comes with shuffled copies. `text` has the labels of the text columns.
    """
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline

    def relabel(choice: Any) -> list[str]:
        return [label for name in read_names(choice) for label in labels.get(name, [name])]

    first = list_first_parts(model)
    for part in list_parts(model):
        if isinstance(part, Pipeline):
            _keep_dense(part)
        if isinstance(part, ColumnTransformer):
            part.transformers = [
                each
                for key, step, choice in part.transformers
                for each in _narrow_branch(key, step, choice, relabel(choice))
            ]
            continue
        given = {k: v for k, v in _get_naming_parameters(part).items() if read_names(v)}
        narrowed: dict[str, Any] = {}
        for key, choice in given.items():
            if isinstance(choice, Mapping):
                narrowed[key] = {label: choice[name] for name in choice for label in relabel(name)}
            else:
                narrowed[key] = relabel(choice)
        if given and any(part is each for each in first):
            _declare_text(part, narrowed, text)
        if narrowed:
            empty: list[str] | None = [] if is_from(part, "catboost") else None
            part.set_params(**{key: value or empty for key, value in narrowed.items()})


def _narrow_branch(key: str, step: Any, choice: Any, labels: list[str]) -> list[tuple]:
    if not read_names(choice):
        return [(key, step, choice)]
    if not isinstance(choice, str) or not labels:
        return [(key, step, labels)]
    # A bare name passes one column as a vector, so each copy of it needs a branch.
    return [(key + "+" * number, step, label) for number, label in enumerate(labels)]


def _declare_text(booster: Any, narrowed: dict[str, Any], text: Sequence[str]) -> None:
    """A booster that is told its categories by name would refuse any other text column."""
    key = "cat_features" if is_from(booster, "catboost") else "categorical_features"
    if key in narrowed or is_from(booster, "catboost"):
        others = [label for label in text if label not in narrowed.get("text_features", ())]
        narrowed[key] = list(dict.fromkeys([*narrowed.get(key, ()), *others]))


def _keep_dense(pipeline: Pipeline) -> None:
    """A subset of mostly one-hot columns would turn sparse, which later steps may refuse."""
    from sklearn.compose import ColumnTransformer
    from sklearn.utils import get_tags

    steps = [step for _, step in pipeline.steps if hasattr(step, "__sklearn_tags__")]
    for place, step in enumerate(steps):
        takes_sparse = (get_tags(later).input_tags.sparse for later in steps[place + 1 :])
        if isinstance(step, ColumnTransformer) and not all(takes_sparse):
            step.sparse_threshold = 0
