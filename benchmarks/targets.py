"""Planted signals in counts, survival times and several targets: `select` beside a lasso of each.

python -m benchmarks.targets [TABLES_FOR_EACH_SCENE]
"""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from glum import GeneralizedLinearRegressorCV
from sklearn.linear_model import MultiTaskLassoCV
from sklearn.model_selection import KFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

import featsift

ROWS, COLUMNS, PLANTED = 1000, 40, 6
CORRELATION = 0.5  # of neighbouring columns
TABLES = 10
FOLDS = KFold(5, shuffle=True, random_state=0)
TRUE = np.arange(PLANTED) * 5
CENSOR = COLUMNS - 3  # this column decides who leaves early, and has no effect on the hazard


class Kind(NamedTuple):
    draw: Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
    settings: dict[str, Any]
    peer_name: str
    fit_peer: Callable[[np.ndarray, np.ndarray], np.ndarray]  # a coefficient for each column


def draw_columns(rng: np.random.Generator) -> np.ndarray:
    places = np.arange(COLUMNS)
    covariance = CORRELATION ** np.abs(places[:, None] - places)
    return rng.multivariate_normal(np.zeros(COLUMNS), covariance, ROWS, method="cholesky")


def compute_effects(X: np.ndarray, shape: str) -> np.ndarray:
    """A column of variance 1 for each planted one."""
    x = X[:, TRUE]
    if shape == "none":
        return np.zeros(x.shape)
    if shape == "curved":
        a, b, c, d, e, f = x.T
        x = np.column_stack([a, np.abs(b), np.sin(2 * c), d > 0.5, np.cos(1.5 * e), np.tanh(f)])
    return (x - x.mean(axis=0)) / x.std(axis=0)


def draw_counts(X: np.ndarray, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Negative binomial, since real counts vary more than Poisson's."""
    return rng.poisson(np.exp(0.3 * effects.sum(axis=1)) * rng.gamma(4, 1 / 4, ROWS))


def draw_times(X: np.ndarray, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    ends = rng.exponential(np.exp(-0.4 * effects.sum(axis=1)))
    leaves = rng.exponential(np.exp(-1.5 * X[:, CENSOR]))
    return Surv.from_arrays(ends <= leaves, np.minimum(ends, leaves))


def draw_several(X: np.ndarray, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Three targets of two columns each, with unlike noise and unlike units."""
    signals = effects.reshape(ROWS, 3, 2).sum(axis=2)
    return (signals + rng.normal(0, [0.3, 1.5, 3], (ROWS, 3))) * [1e6, 1, 1e-3]


def fit_poisson_lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return GeneralizedLinearRegressorCV(family="poisson", l1_ratio=1, cv=FOLDS).fit(X, y).coef_


def fit_cox_lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At the penalty with the best cross-validated concordance."""
    path = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=20, alpha_min_ratio=0.01).fit(X, y)

    def score(alpha: float) -> float:
        model = CoxnetSurvivalAnalysis(l1_ratio=1, alphas=[alpha])
        return sum(model.fit(X[a], y[a]).score(X[b], y[b]) for a, b in FOLDS.split(X))

    return path.coef_[:, np.argmax([score(alpha) for alpha in path.alphas_])]


def fit_multitask_lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.abs(MultiTaskLassoCV(cv=FOLDS).fit(X, y / y.std(axis=0)).coef_).sum(axis=0)


KINDS = {
    "counts": Kind(draw_counts, {"task": "count"}, "Poisson lasso", fit_poisson_lasso),
    "survival": Kind(draw_times, {}, "Cox lasso", fit_cox_lasso),
    "several": Kind(draw_several, {}, "multi-task lasso", fit_multitask_lasso),
}


def measure(name: str, shape: str, seed: int) -> list[dict[str, Any]]:
    kind, rng = KINDS[name], np.random.default_rng(seed)
    X = draw_columns(rng)
    y = kind.draw(X, compute_effects(X, shape), rng)
    planted = set() if shape == "none" else set(TRUE)

    def run_featsift() -> set[int]:
        return {int(each[1:]) for each in featsift.select(X, y, n_jobs=1, **kind.settings).inputs}

    def run_peer() -> set[int]:
        return set(np.flatnonzero(kind.fit_peer(X, y)))

    rows = []
    for selector, run in (("featsift", run_featsift), (kind.peer_name, run_peer)):
        started = time.process_time()
        chosen = run()
        rows.append(
            {
                "target": name,
                "effects": shape,
                "selector": selector,
                "found": len(chosen & planted),
                "others": len(chosen - planted),
                "kept the censor": CENSOR in chosen if name == "survival" else None,
                "CPU seconds": time.process_time() - started,
            }
        )
    return rows


def main() -> None:
    warnings.simplefilter("ignore")
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else TABLES
    rows = [
        row
        for name in KINDS
        for shape in ("straight", "curved", "none")
        for seed in range(tables)
        for row in measure(name, shape, seed)
    ]
    results = pl.DataFrame(rows, infer_schema_length=None)
    means = results.group_by("target", "effects", "selector", maintain_order=True).mean()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=120, float_precision=1):
        print(means)


if __name__ == "__main__":
    main()
