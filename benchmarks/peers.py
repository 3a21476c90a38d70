"""The selectors that are compared. Each learns on training rows and returns a transform."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from sklearn.feature_selection import RFE, RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import featsift
from featsift.settings.auto import AutoConfig
from featsift.settings.linear import AdditiveConfig

Transform = Callable[[pl.DataFrame], pl.DataFrame]
Selector = Callable[[pl.DataFrame, np.ndarray, str, int | None], Transform]

_changes: dict[Any, dict[str, Any]] = {AutoConfig: {}, AdditiveConfig: {}}


def numbers(frame: pl.DataFrame) -> np.ndarray:
    """A float matrix, in which text is the rank of its level."""
    text = ~pl.selectors.numeric()
    return frame.with_columns(text.cast(pl.String).rank("dense")).cast(pl.Float64).to_numpy()


def booster(task: str, **parameters: Any) -> lightgbm.LGBMModel:
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(importance_type="gain", n_jobs=1, verbose=-1, random_state=0, **parameters)


def splitter(task: str, folds: int, seed: int) -> KFold | StratifiedKFold:
    kind = KFold if task == "regression" else StratifiedKFold
    return kind(folds, shuffle=True, random_state=seed)


def execute(outputs: list[str], frame: pl.DataFrame, y: np.ndarray, **settings: Any) -> dict:
    """featsift's outputs on one thread, with the numbers that `retune` has changed."""
    driver = featsift.build_driver(n_jobs=1, **settings)
    inputs = {"data": frame.with_columns(target=y), "target": "target"}
    overrides = {}
    if any(_changes.values()) and "auto_config" in driver.graph.nodes:
        overrides = driver.execute(["auto_config", "additive_model", "checked_data"], inputs=inputs)
        overrides["auto_config"] = replace(overrides["auto_config"], **_changes[AutoConfig])
        if model := overrides["additive_model"]:
            config = replace(model.config, **_changes[AdditiveConfig])
            overrides["additive_model"] = replace(model, config=config)
    return driver.execute(outputs, overrides, inputs=inputs)


def ours(
    frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None, **settings: Any
) -> Transform:
    result = execute(["selection"], frame, y, task=task, max_features=limit, **settings)
    return result["selection"].transform


def retune(assignments: Iterable[str]) -> None:
    """For an ablation, give the searches other numbers from now on, such as `z=1.5`."""
    for name, value in (each.split("=") for each in assignments):
        if not (owners := [each for each in _changes if name in each.__dataclass_fields__]):
            raise SystemExit(f"{name} is a field of neither AutoConfig nor AdditiveConfig.")
        _changes[owners[0]][name] = json.loads(value)


def linear_model(task: str) -> Pipeline:
    if task == "regression":
        model = RidgeCV(np.logspace(-2, 4, 13))
    else:
        model = LogisticRegression(C=0.3, max_iter=300)
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler(), model)


def encode_target(y: np.ndarray, task: str) -> np.ndarray:
    return y.astype(float) if task == "regression" else np.unique(y, return_inverse=True)[1]


def rfecv(frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None) -> Transform:
    scoring = "neg_mean_squared_error" if task == "regression" else "neg_log_loss"
    step = max(1, frame.width // 10)
    search = RFECV(booster(task), step=step, cv=splitter(task, 5, 0), scoring=scoring)
    return _columns(search.fit(numbers(frame), y).get_support(indices=True))


def rfe(frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None) -> Transform:
    search = RFE(booster(task), n_features_to_select=limit, step=max(1, frame.width // 10))
    return _columns(search.fit(numbers(frame), y).get_support(indices=True))


def top_gain(frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None) -> Transform:
    return _columns(np.argsort(-booster(task).fit(numbers(frame), y).feature_importances_)[:limit])


def boruta(frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None) -> Transform:
    from boruta import BorutaPy

    model = booster(task, num_leaves=15, colsample_bytree=0.5)
    search = BorutaPy(model, n_estimators=100, max_iter=40, random_state=0)
    ranks = search.fit(_without_gaps(frame).to_numpy(), y).ranking_
    accepted = np.flatnonzero(search.support_ | search.support_weak_)
    return _columns(accepted if len(accepted) else [ranks.argmin()])


def mrmr(frame: pl.DataFrame, y: np.ndarray, task: str, limit: int | None) -> Transform:
    from mrmr import mrmr_classif, mrmr_regression

    pick = mrmr_regression if task == "regression" else mrmr_classif
    return _columns(pick(_without_gaps(frame), pd.Series(y), limit, n_jobs=1, show_progress=False))


def _without_gaps(frame: pl.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(numbers(frame))
    return table.fillna(table.median()).fillna(0)


def _columns(positions: Iterable[int]) -> Transform:
    chosen = [int(position) for position in positions]
    return lambda frame: frame[:, chosen]


_OURS: dict[str, Selector] = {"auto": ours, "columns-only": partial(ours, operators="")}
OWN_SIZE: dict[str, Selector] = {
    "rfecv": rfecv,
    **_OURS,
    "boruta": boruta,
    **{preset: partial(ours, preset=preset) for preset in ("staged", "classic", "paper")},
}
BUDGET: dict[str, Selector] = {
    **_OURS,
    "linear": partial(ours, model="linear"),
    "rfe": rfe,
    "top-gain": top_gain,
    "mrmr": mrmr,
}
