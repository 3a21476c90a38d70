"""Small tables with a known signal, and quick ways to run the flow on them."""

import numpy as np
import polars as pl

import featsift

PRESETS = ["auto", "classic", "paper", "staged"]
QUICK = {"cv": 2, "n_jobs": 1}


def planted(rows=200, columns=6, seed=0, classes=0):
    """Positive columns x0, x1, ..., of which the first two make `y`."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 3, (rows, columns))
    y = 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(0, 0.2, rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]), y)
    return pl.DataFrame(X, schema=[f"x{n}" for n in range(columns)]).with_columns(y=y)


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(rows, columns)), schema=[f"x{n}" for n in range(columns)])
    return frame.with_columns(y=rng.normal(size=rows))


def linear(seed=0, rows=500, columns=12):
    """Normal columns, of which y = 2 x0 + x1 and a little noise."""
    return noise(rows, columns, seed).with_columns(
        y=2 * pl.col("x0") + pl.col("x1") + 0.3 * pl.col("y")
    )


def get(table, *artifacts, overrides=None, **settings):
    driver = featsift.build_driver(**QUICK | settings)
    results = driver.execute(artifacts, overrides, inputs={"data": table, "target": "y"})
    return results[artifacts[0]] if len(artifacts) == 1 else [results[name] for name in artifacts]


def select(table, **settings):
    return featsift.select(table, "y", **QUICK | settings)


def kept(verdicts):
    return verdicts.filter("kept")["feature"].to_list()


def verdict(verdicts, name):
    return verdicts.row(by_predicate=pl.col("feature") == name, named=True)
