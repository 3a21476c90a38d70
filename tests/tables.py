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


def _unusable(y, cause, settings=None, x=(0.5, 2.0, 1.0, 4.0, 3.5, 7.0), role=(0, 0, 0, 0, 0, 1)):
    table = pl.DataFrame({"x": x[: len(y)], "y": y})
    if settings:
        table = table.with_columns(role=pl.Series(role))
    return table, settings or {}, cause


_NUMBERS = [0.5, 1.5, 4.0, 2.5, 3.0, 9.5]
# For each flaw: a table, its settings, and the cause that its refusal must name.
UNUSABLE = {
    "no rows": _unusable([], "has no rows"),
    "one row": _unusable([0.5], "too few to learn from"),
    "three rows": _unusable(_NUMBERS[:3], "too few for 2 folds"),
    "no target": _unusable([None] * 6, "0 rows have a target"),
    "constant target": _unusable([2.5] * 6, "nothing to predict"),
    "huge target": _unusable([1e300, *_NUMBERS[1:]], "cannot be squared"),
    "unique text": _unusable(list("abcdef"), "not like classes"),
    "lone class": _unusable([True] + [False] * 5, "class True has 1 row"),
    "constant column": _unusable(_NUMBERS, "no column is left", x=[1.0] * 6),
    "one weighted row": _unusable(_NUMBERS, "a weight above 0", {"weights": "role"}),
    "two times": _unusable(_NUMBERS, "time has 2 values", {"time": "role"}),
}


def kept(verdicts):
    return verdicts.filter("kept")["feature"].to_list()


def verdict(verdicts, name):
    return verdicts.row(by_predicate=pl.col("feature") == name, named=True)


def counts(rows=400, columns=6, seed=0):
    """Poisson counts whose log mean is 0.8 x0 - 0.6 x1."""
    table = noise(rows, columns, seed)
    means = np.exp(0.8 * table["x0"] - 0.6 * table["x1"])
    return table.with_columns(y=np.random.default_rng([seed, 1]).poisson(means))


def survival(rows=400, columns=6, seed=0):
    """Times `y` whose log hazard is x0 - 0.8 x1. Whether `seen` depends on x2 too."""
    table, rng = noise(rows, columns, seed), np.random.default_rng([seed, 1])
    ends = rng.exponential(np.exp(0.8 * table["x1"] - table["x0"]))
    leaves = rng.exponential(1.5 * np.exp(-1.5 * table["x2"]))
    return table.with_columns(y=np.minimum(ends, leaves), seen=ends <= leaves)


def several(rows=300, columns=6, seed=0):
    """`large` follows x0 in millions, `small` x1 in thousandths, and the class `label` x2."""
    table = noise(rows, columns, seed).drop("y")
    errors = np.random.default_rng([seed, 1]).normal(0, 0.4, (3, rows))
    return table.with_columns(
        large=1e6 * (table["x0"] + errors[0]),
        small=1e-3 * (table["x1"] + errors[1]),
        label=np.where(table["x2"] + errors[2] > 0, "high", "low"),
    )
