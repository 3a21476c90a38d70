"""Counts, survival times and several targets that come as values beside `X`."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from tables import QUICK, counts, several, survival

import featsift
from featsift import FeatsiftError, FeatureSifter

FAST = QUICK | {"method": "univariate_scores", "max_features": 2}
TIMES = survival()
X = TIMES.drop("y", "seen")
STRUCTURED = Surv.from_arrays(TIMES["seen"], TIMES["y"])


def test_a_pipeline_of_scikit_survivals_takes_it():
    pipeline = make_pipeline(FeatureSifter(**FAST), CoxPHSurvivalAnalysis()).fit(X, STRUCTURED)
    assert pipeline[0].selection_.features == ["x0", "x1"]
    assert pipeline[1].coef_ == pytest.approx([1, -0.8], abs=0.2)


@pytest.mark.parametrize(
    ("rows", "y", "settings"),
    [
        (X, STRUCTURED, {"task": "survival"}),
        (X, TIMES.select("y", "seen").to_pandas(), {"event": "seen"}),
        (X.to_numpy(), TIMES.select("y", "seen").to_numpy(), {"task": "survival"}),
        (X.to_numpy(), TIMES.select("seen", "y").to_numpy(), {"task": "survival"}),
        (TIMES.drop("y"), TIMES["y"], {"event": "seen"}),
    ],
)
def test_the_event_comes_in_y_or_in_a_column_of_x(rows, y, settings):
    sifter = FeatureSifter(**FAST, **settings).fit(rows, y)
    assert "(survival)" in str(sifter.selection_)
    assert (sifter.transform(rows) == X.select("x0", "x1").to_numpy()).all()


@pytest.mark.parametrize("as_array", [False, True])
def test_a_y_of_several_columns_is_several_targets(as_array):
    table = several()
    rows, y = table.select("^x.$"), table.select("large", "small")
    sifter = FeatureSifter(**FAST).fit(rows, y.to_numpy() if as_array else y)
    assert set(sifter.get_feature_names_out()) == {"x0", "x1"}
    assert ("'y0', 'y1'" if as_array else "'large', 'small'") in str(sifter.selection_)


def test_counts_need_only_the_task():
    table = counts()
    sifter = FeatureSifter(task="count", **FAST).fit(table.drop("y"), table["y"])
    assert "(count)" in str(sifter.selection_)
    assert set(sifter.selection_.features) == {"x0", "x1"}


def test_an_arrays_targets_may_be_its_last_columns():
    array = several().drop("label").to_numpy()
    selection = featsift.select(array, [-2, -1], **FAST)
    assert set(selection.features) == {"x0", "x1"}
    assert selection.transform(array[:, :-2]).equals(selection.transform(array))
    with pytest.raises(FeatsiftError, match="the selection was made on 6"):
        selection.transform(array[:, :-1])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["count", "survival", "multioutput"])
def test_a_large_sparse_matrix_is_screened_against_each_kind(task):
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((3000, 2000), density=0.03, format="csc", rng=rng)
    first, second, third = (matrix[:, [10, 500, 900]].toarray() > 0).T
    ends = rng.exponential(np.exp(-2 * first - 2 * second))
    leaves = rng.exponential(np.exp(1 - 2 * third))
    y = {
        "count": rng.poisson(np.exp(1.5 * first + 1.5 * second)),
        "survival": Surv.from_arrays(ends <= leaves, np.minimum(ends, leaves)),
        "multioutput": np.c_[1e6 * rng.normal(3 * first), rng.normal(3 * second)],
    }[task]
    selection = featsift.select(matrix, y, task="count" if task == "count" else None, **QUICK)
    assert set(selection.inputs) == {"x10", "x500"}


STATUS = TIMES.select(status=pl.col("seen").cast(int), time="y").to_pandas()


@pytest.mark.parametrize(
    "y",
    [
        STATUS.to_records(index=False),
        STATUS[["time", "status"]].astype({"status": bool}).to_records(index=False),
        STATUS.set_axis(["died", "years"], axis=1).to_records(index=False),
        STATUS,
    ],
    ids=["integers", "time first", "other names", "frame"],
)
def test_a_status_and_a_time_are_not_taken_for_two_targets(y):
    with pytest.raises(FeatsiftError, match="Pass task='survival'"):
        FeatureSifter(**FAST).fit(X, y)
    assert "(survival)" in str(FeatureSifter(**FAST, task="survival").fit(X, y).selection_)


@pytest.mark.parametrize(
    "y",
    [
        STATUS.to_numpy(),
        STATUS.set_axis(["cured", "cost"], axis=1),
        several(400).select("large", "small").to_pandas().to_records(index=False),
    ],
    ids=["plain array", "frame of other names", "records of amounts"],
)
def test_other_pairs_of_columns_are_two_targets(y):
    assert "(multioutput)" in str(FeatureSifter(**FAST).fit(X, y).selection_)
