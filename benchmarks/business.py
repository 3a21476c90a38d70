"""Feature engineering on tables with dates and categories, against the raw columns.

    python -m benchmarks.business DATA_FOLDER [--only CONTENDER ...] [--sets NAME ...] [--seed N]
                                              [--tune FIELD=VALUE ...]

The folder holds one Parquet file a set, with the outcome in `target`, and `manifest.json`, which
gives each set's `task` and its `time` column or null. A peer that is not installed is skipped.
The features of `linear` are scored by a linear model, and all others by boosted trees.
AutoGluon needs an older pandas, so run that peer from an environment of its own.
"""

import argparse
import json
import time
import warnings
from collections.abc import Collection, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.preprocessing import TargetEncoder

TREES = {
    "learning_rate": 0.05,
    "feature_fraction": 0.7,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "num_threads": 1,
    "verbose": -1,
}
Features = tuple[pl.DataFrame, pl.DataFrame]  # of the training rows and of the test rows


class Fold(NamedTuple):
    name: str
    task: str
    time: str | None
    train: pl.DataFrame
    test: pl.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray


def read_folds(folder: Path, sets: Collection[str], seed: int) -> Iterator[Fold]:
    """Three folds. With a time column, each of the last three sixths is predicted from its past."""
    for name, about in json.loads((folder / "manifest.json").read_text()).items():
        if sets and name not in sets:
            continue
        table = pl.read_parquet(folder / f"{name}.parquet")
        y = table.drop_in_place("target").to_numpy()
        splitter = KFold(3, shuffle=True, random_state=seed)
        if about["task"] == "classification":
            y = np.unique(y, return_inverse=True)[1]
            splitter = StratifiedKFold(3, shuffle=True, random_state=seed)
        if about["time"]:
            splitter = TimeSeriesSplit(3, test_size=len(y) // 6)
        for train, test in splitter.split(y, y):
            parts = (table[train], table[test], y[train], y[test])
            yield Fold(name, about["task"], about["time"], *parts)


def ours(fold: Fold, **settings: Any) -> Features:
    from benchmarks import peers

    settings |= {"task": fold.task, "time": fold.time}
    made = peers.execute(["selection", "training_features"], fold.train, fold.y_train, **settings)
    return made["training_features"], made["selection"].transform(fold.test)


def usual_features(fold: Fold) -> Features:
    """The usual additions: calendar parts, spans, and the count and target mean of a category."""
    times = fold.train.select(cs.temporal()).columns
    moments = [pl.col(name).cast(pl.Datetime) for name in times]
    parts = ("hour", "weekday", "day", "month", "ordinal_day")
    added = [getattr(moment.dt, part)() for moment in moments for part in parts]
    added += [(later - earlier).dt.total_seconds() for earlier, later in combinations(moments, 2)]
    both = pl.concat([fold.train, fold.test])
    cut = fold.train.height
    for levels in both.select(cs.string().fill_null("missing")):
        if levels[:cut].n_unique() > 10:
            encoder = TargetEncoder(target_type="continuous")
            seen = encoder.fit_transform(levels[:cut].to_frame(), fold.y_train)
            added.append(pl.Series(np.r_[seen, encoder.transform(levels[cut:].to_frame())][:, 0]))
            sizes = dict(levels[:cut].value_counts().rows())
            added.append(levels.replace_strict(sizes, default=0))
    both = both.with_columns(each.alias(f"added {at}") for at, each in enumerate(added))
    return both[:cut], both[cut:]


def skrub(fold: Fold) -> Features:
    from skrub import DatetimeEncoder, TableVectorizer

    dates = DatetimeEncoder(add_weekday=True, add_day_of_year=True)
    vectorizer = TableVectorizer(low_cardinality="passthrough", datetime=dates)
    return vectorizer.fit_transform(fold.train, fold.y_train), vectorizer.transform(fold.test)


def autogluon(fold: Fold) -> Features:
    """Its default pipeline, with group statistics and out-of-fold means of crossed categories."""
    from autogluon.features import generators

    kind = "regression" if fold.task == "regression" else "binary"
    y = pd.Series(fold.y_train)

    def run(generator: Any, train: pd.DataFrame, test: pd.DataFrame) -> list[pd.DataFrame]:
        return [generator.fit_transform(train, y), generator.transform(test)]

    pipeline = generators.AutoMLPipelineFeatureGenerator(
        enable_text_ngram_features=False, enable_text_special_features=False, verbosity=0
    )
    base = run(pipeline, fold.train.to_pandas(), fold.test.to_pandas())
    blocks = [base]
    if len(categories := base[0].select_dtypes("category").columns):
        how = {"target_type": kind, "verbosity": 0}
        levels = [each[categories] for each in base]
        crosses = generators.CategoricalInteractionFeatureGenerator(max_new_feats=30, **how)
        for keys in (levels, run(crosses, *levels)):
            blocks.append(run(generators.OOFTargetEncodingFeatureGenerator(**how), *keys))
        blocks.append(run(generators.GroupByFeatureGenerator(max_features=30, **how), *base))
    train, test = (pd.concat(side, axis=1, ignore_index=True) for side in zip(*blocks, strict=True))
    return _as_polars(train), _as_polars(test)


def _as_polars(frame: pd.DataFrame) -> pl.DataFrame:
    text = dict.fromkeys(frame.select_dtypes("category"), "string")
    return pl.from_pandas(frame.astype(text).rename(columns=str))


# Each contender, and the package that it needs.
CONTENDERS = {
    "auto": (ours, "featsift"),
    "cross-fit": (partial(ours, cross_fit=True), "featsift"),
    "linear": (partial(ours, model="linear", max_features=15), "featsift"),
    "usual": (usual_features, "sklearn"),
    "skrub": (skrub, "skrub"),
    "autogluon": (autogluon, "autogluon"),
}


def as_matrix(rows: pl.DataFrame, training_rows: int) -> tuple[np.ndarray, list[int]]:
    """The floats, and which columns hold codes of levels. One not seen in training is missing."""
    rows = rows.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    X = rows.select(
        series.cast(pl.Enum(series[:training_rows].drop_nulls().unique().sort()), strict=False)
        .to_physical()
        .cast(pl.Float64)
        if series.dtype == pl.String
        else series.to_physical().cast(pl.Float64)
        for series in rows
    ).to_numpy()
    return X, [at for at, dtype in enumerate(rows.dtypes) if dtype == pl.String]


def measure_error(fold: Fold, features: Features) -> float:
    """The squared test error of three early-stopped boosters' mean, with native categories."""
    train, test = features
    if not train.width:
        return float(np.square(fold.y_test - fold.y_train.mean()).sum())
    X, text = as_matrix(pl.concat(features, how="vertical_relaxed"), train.height)
    objective = "regression" if fold.task == "regression" else "binary"
    predictions = []
    for seed, sides in enumerate(list(KFold(6, shuffle=True, random_state=0).split(train))[:3]):
        fit, stop = (
            lightgbm.Dataset(X[s], fold.y_train[s], categorical_feature=text) for s in sides
        )
        parameters = TREES | {"objective": objective, "seed": seed}
        stopping = lightgbm.early_stopping(40, verbose=False)
        booster = lightgbm.train(parameters, fit, 1500, [stop], callbacks=[stopping])
        predictions.append(booster.predict(X[-test.height :], num_threads=1))
    return float(np.square(np.mean(predictions, axis=0) - fold.y_test).sum())


def measure_linear_error(fold: Fold, features: Features) -> float:
    """The squared test error of ridge or logistic regression, on winsorized features."""
    from benchmarks import peers

    train, test = map(peers.numbers, features)
    bounds = np.quantile(train, [0.005, 0.995], axis=0)
    model = peers.linear_model(fold.task).fit(train.clip(*bounds), fold.y_train)
    if fold.task == "regression":
        return float(np.square(model.predict(test.clip(*bounds)) - fold.y_test).sum())
    return float(np.square(model.predict_proba(test.clip(*bounds))[:, 1] - fold.y_test).sum())


def main(
    folder: Path, only: Collection[str], sets: Collection[str], seed: int, tune: Collection[str]
) -> None:
    if tune:
        from benchmarks import peers

        peers.retune(tune)
    names = [name for name in only or CONTENDERS if find_spec(CONTENDERS[name][1])]
    rows = []
    for fold in read_folds(folder, sets, seed):
        raw = measure_error(fold, (fold.train, fold.test))
        for name in names:
            started = time.process_time()
            features = CONTENDERS[name][0](fold)
            seconds = time.process_time() - started
            kept = max(1, features[0].width) / fold.train.width
            measure = measure_linear_error if name == "linear" else measure_error
            rows.append((name, fold.name, measure(fold, features), raw, kept, seconds))
    columns = ["contender", "set", "error", "raw", "kept", "seconds"]
    by_set = pl.DataFrame(rows, columns, orient="row").group_by(columns[:2], maintain_order=True)
    results = by_set.mean().with_columns(trees=(pl.col("error") / pl.col("raw")).sqrt())
    summary = results.group_by("contender", maintain_order=True).agg(
        pl.col("trees", "kept").log().mean().exp(),
        median=pl.median("trees"),
        worst=pl.max("trees"),
        seconds=pl.sum("seconds"),
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3):
        print(results.pivot("contender", index="set", values="trees"), summary, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=(), choices=CONTENDERS)
    parser.add_argument("--sets", nargs="+", default=())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tune", nargs="+", default=(), help="other values of the tuned numbers")
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
