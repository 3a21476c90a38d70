"""Logistic regression on featsift's shapes, against L1 logistic regression on the raw columns.

    python -m benchmarks.scorecard DATA_FOLDER [--seed N]

Each two-class set of the folder is split as in `benchmarks.quality`. Both may use ten columns. The
peer's penalty is the one within that limit that does best in a five-fold cross-validation.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featsift
from benchmarks import peers
from benchmarks.quality import Fold, folds_of

MAX_INPUTS = 10
SEPARATOR = "\0"  # between a column's name and its level


def ours(fold: Fold) -> np.ndarray:
    table = fold.train.with_columns(target=fold.y_train)
    selection = featsift.select(table, "target", model="linear", max_inputs=MAX_INPUTS, n_jobs=1)
    model = LogisticRegression().fit(selection.transform(fold.train), fold.y_train)
    return model.predict_proba(selection.transform(fold.test))[:, 1]


def l1_logistic(fold: Fold) -> np.ndarray:
    """On indicators of the levels, and on winsorized, imputed and standardised numbers."""
    both = pl.concat([fold.train, fold.test]).to_dummies(cs.string(), separator=SEPARATOR)
    owners = np.array([name.partition(SEPARATOR)[0] for name in both.columns])
    train, test = np.split(peers.numbers(both), [fold.train.height])
    bounds = np.nanquantile(train, [0.005, 0.995], axis=0)
    preparation = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    train = preparation.fit_transform(train.clip(*bounds))
    scored = []
    for strength in np.logspace(-3, 1, 33):
        model = LogisticRegression(C=strength, l1_ratio=1, solver="liblinear", random_state=0)
        if len(set(owners[model.fit(train, fold.y_train).coef_[0] != 0])) > MAX_INPUTS:
            break
        folds = peers.splitter(fold.task, 5, 0)
        scores = cross_val_score(model, train, fold.y_train, cv=folds, scoring="neg_brier_score")
        scored.append((scores.mean(), model))
    best = max(scored, key=lambda each: each[0])[1]
    return best.predict_proba(preparation.transform(test.clip(*bounds)))[:, 1]


def main(folder: Path, seed: int) -> None:
    rows = []
    for fold in folds_of(folder, seed):
        if fold.task == "classification" and fold.y_train.max() == 1:
            row = {"set": fold.name}
            for contender in (ours, l1_logistic):
                chances = contender(fold)
                row[f"Brier, {contender.__name__}"] = brier_score_loss(fold.y_test, chances)
                row[f"AUC, {contender.__name__}"] = roc_auc_score(fold.y_test, chances)
            rows.append(row)
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=4):
        print(pl.DataFrame(rows).group_by("set", maintain_order=True).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
