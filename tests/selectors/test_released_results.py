"""The recipes and the single methods keep choosing what they chose when they were released.

Run this file as a script to record the results again, after correcting one that was wrong.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from packaging.version import Version

import featsift

RECORD = Path(__file__).parents[1] / "fixtures" / "released-results.json"
METHODS = [
    "univariate_scores",
    "mrmr_ranking",
    "linear_coefficients",
    "lasso_coefficients",
    "ridge_coefficients",
    "impurity_importance",
    "permutation_importance",
    "rfe_ranking",
    "stability_scores",
    "shadow_test",
    "consensus_ranking",
    "variance_filtered_set",
    "pca_components",
    "expanded_features",
]
SETTINGS = {
    "classic": {"preset": "classic", "base_count": 4},
    "paper": {"preset": "paper", "base_count": 3},
    "staged": {"preset": "staged"},
    **{method: {"method": method} for method in METHODS},
}


def make_table(kind):
    """Effects of falling strength, a correlated column and missing values."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (160, 8))
    X[:, 5] = X[:, 0] + rng.normal(0, 0.2, 160)
    y = 3 * X[:, 0] - 2 * X[:, 1] + X[:, 2] / X[:, 3] + rng.normal(0, 0.5, 160)
    X[rng.random(160) < 0.1, 1] = np.nan
    table = pl.DataFrame(X, schema=[f"x{n}" for n in range(8)])
    if kind == "classes":
        return table.with_columns(y=y > np.quantile(y, 0.7)), {}
    if kind == "grouped":
        roles = {"g": np.arange(160) // 4, "w": rng.uniform(0.5, 2, 160)}
        return table.with_columns(y=y, **roles), {"groups": "g", "weights": "w"}
    return table.with_columns(y=y), {}


def choose(kind, name):
    table, roles = make_table(kind)
    return featsift.select(table, "y", cv=3, n_jobs=1, **roles, **SETTINGS[name]).features


CASES = [(kind, name) for kind in ("numbers", "classes", "grouped") for name in SETTINGS]


@pytest.mark.parametrize(
    ("kind", "name"),
    [pytest.param(*case, marks=() if case[0] == "numbers" else pytest.mark.slow) for case in CASES],
)
def test_the_features_are_those_of_the_release(kind, name):
    if name == "impurity_importance":
        pytest.importorskip("sklearn", "1.9")  # the record is of its forests
    if name == "classic" and Version(version("xgboost")) >= Version("3.5"):
        pytest.skip("the record is of XGBoost's rankings before 3.5")
    assert choose(kind, name) == json.loads(RECORD.read_text())[f"{kind} {name}"]


if __name__ == "__main__":
    lines = [f'  "{kind} {name}": {json.dumps(choose(kind, name))}' for kind, name in CASES]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
