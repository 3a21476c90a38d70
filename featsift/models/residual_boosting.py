"""Boosted trees on what a regression left over, with each row predicted out of fold."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.boosting import library, text_parameters
from featsift.stats.levels import LevelCoding

FOLDS = 5
MAX_ROUNDS = 200
PATIENCE = 5


def predict_out_of_fold(
    data: CheckedData, values: np.ndarray, weights: np.ndarray, units: np.ndarray, seed: int
) -> np.ndarray:
    """`values` from the data's columns, by folds of whole units. All 0 if no tree helps."""
    predicted, spread = np.zeros(data.height), values.std()
    fold_of_row = (np.random.default_rng(seed).permutation(units.max() + 1) % FOLDS)[units]
    used = weights > 0
    folds = [
        (np.flatnonzero(used & (fold_of_row != fold)), np.flatnonzero(used & (fold_of_row == fold)))
        for fold in np.unique(fold_of_row[used])
    ]
    if not data.width or not spread or len(folds) < 2:
        return predicted
    lightgbm = library("lightgbm")
    parameters = {
        "objective": "regression",
        "learning_rate": 0.15,
        "num_leaves": int(np.clip(data.height // 100, 4, 31)),
        "min_data_in_leaf": 10,
        "max_bin": 255 if data.height > 1000 else 63,
        **text_parameters(data),
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    X, y = LevelCoding.learn(data).apply(data.X), values / spread
    text = np.flatnonzero(data.is_text).tolist()
    rows = lightgbm.Dataset(X, y, weight=weights, categorical_feature=text, params=parameters)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    result = lightgbm.cv(
        parameters, rows, MAX_ROUNDS, folds, callbacks=[stop], return_cvbooster=True
    )
    for booster, (_, test) in zip(result["cvbooster"].boosters, folds, strict=True):
        predicted[test] = booster.predict(X[test], num_threads=1) * spread
    helps = weights @ np.square(values - predicted) < weights @ np.square(values)
    return predicted * helps
