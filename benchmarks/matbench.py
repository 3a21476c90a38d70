"""Matbench's official folds, with selection and tuning inside each training fold.

    python -m benchmarks.matbench DATA_FOLDER [SET ...]

The folder holds `matbench_steels.parquet` and `matbench_expt_gap.parquet`, featurised, in the
official row order, with the outcome in `target`.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold

import featsift

GOALS = {"matbench_steels": (88.0, "MPa"), "matbench_expt_gap": (0.38, "eV")}
OFFICIAL = KFold(5, shuffle=True, random_state=18012019)


def measure(train: pl.DataFrame, test: pl.DataFrame) -> dict[str, float]:
    """One fold's error, beside that of default LightGBM on every column."""
    started = time.perf_counter()
    driver = featsift.build_driver(metric="neg_mean_absolute_error")
    inputs = {"data": train, "target": "target"}
    model = driver.execute(["tuned_model"], inputs=inputs)["tuned_model"]
    seconds = time.perf_counter() - started
    rows = test.drop("target")
    peer = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1)
    peer.fit(train.drop("target").to_numpy(), train["target"].to_numpy())
    return {
        "mae": mean_absolute_error(test["target"], model.predict(rows)),
        "default_mae": mean_absolute_error(test["target"], peer.booster_.predict(rows.to_numpy())),
        "features": len(model.selection.features),
        "trials": model.trials,
        "seconds": seconds,
    }


def main(data_folder: str | Path, sets: Iterable[str] = GOALS) -> dict[str, dict[str, float]]:
    """Print and return each set's means over the folds."""
    results = {}
    for name in sets:
        table = pl.read_parquet(Path(data_folder) / f"{name}.parquet")
        folds = []
        for train, test in OFFICIAL.split(np.arange(table.height)):
            folds.append(measure(table[train], table[test]))
            print(f"{name}, fold {len(folds)}: MAE {folds[-1]['mae']:.4g}", file=sys.stderr)
        means = results[name] = pl.DataFrame(folds).mean().row(0, named=True)
        goal, unit = GOALS[name]
        print(
            f"{name}: MAE {means['mae']:.4g} {unit} "
            f"(goal {goal:g}: {'met' if means['mae'] <= goal else 'missed'}); "
            f"default LightGBM {means['default_mae']:.4g}; a fold has {means['features']:.0f} "
            f"features and {means['trials']:.0f} trials, and takes {means['seconds']:.0f} s",
            flush=True,
        )
    return results


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:] or GOALS)
