"""Boosted trees on what a regression left over, with each row predicted out of fold."""

from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.units import deal_units
from featsift.models.boosting import library, prepare_lightgbm
from featsift.models.trees.catalogue import make_residual_trees
from featsift.settings.discovery import DiscoveryConfig
from featsift.stats.levels import LevelCoding


def predict_out_of_fold(
    data: CheckedData,
    values: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    config: DiscoveryConfig,
    seed: int,
) -> np.ndarray:
    """`values` from the data's columns, by folds of whole units. All 0 if no tree helps."""
    predicted, spread = np.zeros(data.height), values.std()
    fold_of_row = deal_units(units, config.boosting_folds, seed)
    used = weights > 0
    folds = [
        (np.flatnonzero(used & (fold_of_row != fold)), np.flatnonzero(used & (fold_of_row == fold)))
        for fold in np.unique(fold_of_row[used])
    ]
    if not data.width or not spread or len(folds) < 2:
        return predicted
    lightgbm = library("lightgbm")
    trees = make_residual_trees(data.height).to_lightgbm()
    X, own = LevelCoding.learn(data).apply(data.X), {"objective": "regression", **trees.parameters}
    parameters, rows = prepare_lightgbm(replace(data, X=X), values / spread, weights, own, seed)
    stop = lightgbm.early_stopping(config.patience, verbose=False)
    result = lightgbm.cv(
        parameters, rows, trees.rounds, folds, callbacks=[stop], return_cvbooster=True
    )
    for booster, (_, test) in zip(result["cvbooster"].boosters, folds, strict=True):
        predicted[test] = booster.predict(X[test], num_threads=1) * spread
    helps = weights @ np.square(values - predicted) < weights @ np.square(values)
    return predicted * helps
