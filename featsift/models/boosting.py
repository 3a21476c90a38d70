"""LightGBM and XGBoost as models: each takes training rows and gives a `Fitted`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from featsift.data.class_shares import relative_weights
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.execution.budget import get_deadline
from featsift.models.fitted import Fitted
from featsift.models.objectives import make_objective
from featsift.settings.registry import require_basic_task
from featsift.stats.levels import median_level_sizes

Model = Callable[[CheckedData, int], Fitted]  # training rows and a seed

MIN_TREE_COLUMNS = 3  # where columns are sampled: a tree of one column fits no interaction
_FEWEST_TREES = 2
_LEAST_WORK = 200_000  # in trees × cells: a smaller fit takes too little time to be cut short


def library(name: str) -> ModuleType:
    """LightGBM or XGBoost, imported when first needed."""
    try:
        return __import__(name)
    except (ImportError, OSError, ValueError) as error:  # when a shared library won't load
        fix = (
            "It needs the system's OpenMP library: `apt-get install libgomp1` on Debian, "
            "`brew install libomp` on macOS."
        )
        if isinstance(error, ModuleNotFoundError):
            fix = f"Install it with `pip install {name}`."
        if name == "xgboost":
            fix += " Or set booster to 'lightgbm'."
        raise FeatsiftError(f"{name} could not load ({summarize_error(error)}). {fix}") from error


def summarize_error(error: BaseException) -> str:
    """The first line of another library's message, without its full stop."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


@contextmanager
def explain_failure(name: str, train: CheckedData, kind: type[Exception]) -> Iterator[None]:
    """Turn a model's own errors of this kind into ours."""
    try:
        yield
    except (FeatsiftError, MemoryError):
        raise
    except kind as error:
        raise FeatsiftError(
            f"{name} failed on {train.height:,} rows and {train.width:,} features: "
            f"{summarize_error(error)}. Change what it objects to, or pass another estimator."
        ) from error


def is_late(X: np.ndarray, trees: int, column_share: float = 1.0) -> bool:
    """Whether to stop boosting. A fit for many classes could take many times the whole budget.

    Trees that sample their columns must be more, or the best column could be in none of them.
    """
    fewest = max(_FEWEST_TREES / column_share**2, _LEAST_WORK / X.size)
    return trees >= fewest and get_deadline().passed


def target_unit(train: CheckedData) -> float:
    """What to divide the target by, for trees that stop splitting below a fixed gain.

    A power of two brings any units well above that, and changes no digit.
    """
    return 1.0 if train.classes else float(np.ldexp(1.0, np.frexp(train.y.std())[1] - 7))


def count_min_bin_rows(rows: int) -> int:
    """The fewest rows of a bin, or of a level that is told apart: LightGBM's 3, or 1 if few."""
    return 3 if rows >= 80 else 1


def text_parameters(train: CheckedData) -> dict[str, float]:
    """LightGBM's defaults, lowered where they would forbid every split on a text column.

    It splits off no level with fewer rows than `cat_smooth`, and no group of levels with fewer
    than `min_data_per_group`.
    """
    size = median_level_sizes(train.X, np.flatnonzero(train.is_text)).min(initial=np.inf)
    return {
        "cat_smooth": float(min(max(size / 2, 1), 10)),
        "min_data_per_group": min(max(train.height // 20, 1), 100),
    }


def prepare_lightgbm(
    train: CheckedData,
    labels: np.ndarray,
    weights: np.ndarray | None,
    parameters: Mapping[str, Any],
    seed: int,
) -> tuple[dict[str, Any], Any]:
    """The parameters, over those that every fit has, and the rows as LightGBM's `Dataset`."""
    usual = {"seed": seed, "num_threads": 1, "force_col_wise": True, "verbose": -1}
    complete = {**text_parameters(train), **usual, **parameters}
    text = np.flatnonzero(train.is_text).tolist()
    rows = library("lightgbm").Dataset(
        train.X, labels, weight=weights, categorical_feature=text, params=complete
    )
    return complete, rows


@dataclass(frozen=True)
class LightGBM:
    """With no parameters, the library's default model. Importance is total gain."""

    parameters: Mapping[str, Any] = field(default_factory=dict)
    rounds: int = 100
    min_tree_columns: int = 0  # whatever `feature_fraction` is

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        lightgbm, objective = library("lightgbm"), make_objective(train)
        parameters = {
            # The default of 20 rows a leaf would leave a tiny table with no split at all.
            "min_data_in_leaf": int(np.clip(train.height // 4, 1, 20)),
            "min_data_in_bin": count_min_bin_rows(train.height),
            "feature_pre_filter": False,
            "metric": "None",
            **self.parameters,
            **objective.parameters,
        }
        if round(parameters.get("feature_fraction", 1.0) * train.width) < self.min_tree_columns:
            parameters["feature_fraction"] = min(1.0, self.min_tree_columns / train.width)
        weights = relative_weights(train)
        parameters, rows = prepare_lightgbm(train, objective.labels, weights, parameters, seed)
        column_share = min(parameters.get(f"feature_fraction{by}", 1.0) for by in ("", "_bynode"))
        with explain_failure("LightGBM", train, lightgbm.basic.LightGBMError):
            booster = lightgbm.Booster(parameters, rows)
            for _ in range(self.rounds):
                if is_late(train.X, booster.num_trees(), column_share):
                    break
                booster.update(fobj=objective.derivatives)

        def output(X: np.ndarray) -> np.ndarray:
            return objective.to_output(booster.predict(X, num_threads=1))

        classes = np.arange(len(train.classes))
        return Fitted(output, lambda: booster.feature_importance("gain"), classes)


@dataclass(frozen=True)
class XGBoost:
    """With no parameters, the library's default model."""

    importance: str = "total_gain"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    min_leaf_rows: int = 1  # of a numeric target, whose curvature is 1 in each row

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        require_basic_task("booster 'xgboost'", train.task, "Use booster 'lightgbm'.")
        xgboost = library("xgboost")

        class StopWhenLate(xgboost.callback.TrainingCallback):  # type: ignore[name-defined]
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                return is_late(train.X, (epoch + 1) * max(1, len(train.classes) - 1))

        present, y = np.unique(train.y, return_inverse=True)
        unit = target_unit(train)
        min_curvature = 1 if train.classes else self.min_leaf_rows
        model = (xgboost.XGBClassifier if train.classes else xgboost.XGBRegressor)(
            random_state=seed,
            n_jobs=1,
            verbosity=0,
            importance_type=self.importance,
            min_child_weight=min_curvature if train.height >= 40 else 0,
            enable_categorical=True,
            callbacks=[StopWhenLate()],
            feature_types=["c" if text else "q" for text in train.is_text],
            **self.parameters,
        )
        with explain_failure("XGBoost", train, xgboost.core.XGBoostError):
            target = y if train.classes else train.y / unit
            model.fit(train.X, target, sample_weight=relative_weights(train))

        def output(X: np.ndarray) -> np.ndarray:
            if not train.classes:
                return model.predict(X).astype(float) * unit
            return among_all_classes(model.predict_proba(X), present, len(train.classes))

        return Fitted(output, lambda: model.feature_importances_, np.arange(len(train.classes)))


def among_all_classes(probabilities: np.ndarray, present: np.ndarray, count: int) -> np.ndarray:
    """Probabilities of the classes seen in training, with 0 for the others."""
    everything = np.zeros((len(probabilities), count))
    everything[:, present] = probabilities
    return everything
