"""The `classic` and `paper` presets against their published figures and scikit-learn."""

import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.stats import spearmanr
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from tables import get, kept, planted, select

BASE = ["s5", "bmi", "s6", "s1", "bp", "s3"]
CLUSTERS = [
    "s5 bmi s6 s1 bp s3",
    "s5/s6 bmi/s6 s6/s5 s6/bmi s6/s3 s3/s6",
    "s5/s3 s1/s3 bp/s3",
    "s5/bmi bmi/s5 bmi/s3 s3/bmi",
    "s5/bp bmi/bp bp/s5 bp/bmi bp/s6",
    "s1/s5 s3/s5",
    "s6/s1 s1/s6",
    "bmi/s1 s1/bmi",
    "s1/bp bp/s1",
]


@pytest.fixture(scope="module")
def diabetes():
    return pl.from_pandas(load_diabetes(as_frame=True).frame).rename({"target": "y"})


@pytest.fixture(scope="module")
def classic(diabetes):
    names = [
        "ratio_features",
        "correlation_pruned_set",
        "feature_clusters",
        "cluster_representatives",
        "rfecv_curve",
        "rfecv_support",
        "selection",
    ]
    values = get(diabetes, *names, overrides={"base_features": BASE}, preset="classic", cv=None)
    return dict(zip(names, values, strict=True))


def test_classic_ranks_as_xgboost_does(diabetes):
    from xgboost import XGBRegressor

    ranking = get(diabetes, "importance_ranking", preset="classic")
    oracle = XGBRegressor(random_state=42, n_jobs=1).fit(
        diabetes.drop("y").to_numpy(), diabetes["y"]
    )
    assert set(ranking["feature"][:6]) == set(BASE)
    assert ranking["score"].to_list() == pytest.approx(sorted(oracle.feature_importances_)[::-1])


def test_classic_traces_adjusted_r2_on_the_training_rows(diabetes):
    from lightgbm import LGBMRegressor

    ranking, curve = get(diabetes, "importance_ranking", "forward_curve", preset="classic")
    X, y = diabetes[ranking["feature"][:3].to_list()].to_numpy(), diabetes["y"].to_numpy()
    model = LGBMRegressor(random_state=42, verbose=-1, n_jobs=1).fit(X, y)
    expected = 1 - (1 - r2_score(y, model.booster_.predict(X))) * 441 / (442 - 3 - 1)
    assert curve.filter(size=3)["score"].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_classic_makes_every_ordered_ratio_a_major(classic):
    assert classic["ratio_features"].columns == [f"{a}/{b}" for a in BASE for b in BASE if a != b]


@pytest.mark.slow
def test_classic_prunes_four_of_36(classic):
    pruned = classic["correlation_pruned_set"]
    assert pruned.height == 36
    assert set(pruned["feature"]) - set(kept(pruned)) == {"s5/s1", "s6/bp", "s3/s1", "s3/bp"}


def test_classic_finds_nine_clusters_and_keeps_the_first_of_each(classic):
    members = classic["feature_clusters"].group_by("cluster").agg("feature")["feature"]
    assert {" ".join(names) for names in members} == set(CLUSTERS)
    assert set(kept(classic["cluster_representatives"])) == {c.split()[0] for c in CLUSTERS}


def test_classic_eliminates_down_to_five(classic):
    pytest.importorskip("sklearn", "1.9")  # the figures are of its trees
    assert set(kept(classic["rfecv_support"])) == {"s5", "s5/s6", "s5/bmi", "s1/s5", "s1/bp"}
    errors = {size: -score for size, score, *_ in classic["rfecv_curve"].iter_rows()}
    assert errors == pytest.approx({5: 52.162, 9: 53.424}, abs=5e-4)


@pytest.mark.slow
def test_classic_makes_a_model_worse(classic, diabetes):
    pytest.importorskip("sklearn", "1.9")  # the figures are of its trees

    def r2(features):
        model = GradientBoostingRegressor(random_state=0)
        folds = KFold(10, shuffle=True, random_state=0)
        return cross_val_score(model, features.to_numpy(), diabetes["y"], cv=folds).mean()

    order = ["s5", "s5/s6", "s5/bmi", "s1/s5", "s1/bp"]
    assert r2(classic["selection"].transform(diabetes)[order]) == pytest.approx(0.318, abs=5e-4)
    assert r2(diabetes.drop("y")) == pytest.approx(0.396, abs=5e-4)


def test_classic_keeps_five_or_fewer_representatives_whole():
    chosen, support = get(
        planted(), "cluster_representatives", "rfecv_support", preset="classic", base_count=2
    )
    assert kept(support) == kept(chosen)


def test_elimination_equals_scikit_learns_rfecv():
    table = planted(120, 7)
    columns = table.drop("y")
    standard = columns.select((pl.all() - pl.all().mean()) / pl.all().std())
    curve, support = get(
        standard.with_columns(table["y"]),
        "rfecv_curve",
        "rfecv_support",
        preset="paper",
        operators="",
        base_count=7,
        cluster_distance=0,
        estimator=LinearRegression(),
        cv=4,
    )
    oracle = RFECV(LinearRegression(), cv=KFold(4), scoring="neg_root_mean_squared_error")
    oracle.fit(standard.to_numpy(), table["y"])
    assert curve["score"].to_numpy() == pytest.approx(oracle.cv_results_["mean_test_score"], 0.02)
    assert set(kept(support)) == set(np.array(columns.columns)[oracle.support_])


def test_paper_drops_the_later_of_a_correlated_pair_and_clusters_by_profile(diabetes):
    base = ["s2", "s1", "bmi", "s5"]
    pruned, clusters, ratios = get(
        diabetes,
        "correlation_pruned_set",
        "feature_clusters",
        "ratio_features",
        overrides={"base_features": base},
        preset="paper",
    )
    assert pruned.filter(feature="s1").select("kept", "related").row(0) == (False, "s2")
    values = diabetes.hstack(ratios)[kept(pruned)].to_numpy()
    labels = hierarchy.fcluster(
        hierarchy.ward(list(map(list, spearmanr(values)[0]))), 1, "distance"
    )
    assert clusters["cluster"].to_list() == labels.tolist()


def test_paper_oversamples_training_rows_only():
    from sklearn.linear_model import LogisticRegression

    fits, tests = [], []

    class Spy(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            fits.append(np.bincount(y))
            return super().fit(X, y)

        def predict_proba(self, X):
            tests.append(len(X))
            return super().predict_proba(X)

    table = planted(100, 3).with_columns(y=pl.col("y").rank() > 80)
    select(table, preset="paper", estimator=Spy(), operators="")
    assert all(counts[0] == counts[1] for counts in fits)
    assert set(tests) == {50}
