"""Runs in several threads leave the caller's process as they found it."""

import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from hamilton import ad_hoc_utils
from sklearn.linear_model import Ridge
from tables import planted, select
from threadpoolctl import threadpool_info, threadpool_limits

import featsift
from featsift import CheckedData
from featsift.execution.workers import Workers
from featsift.process import ignoring_warnings

TABLE = planted(100, 3)
QUICK = {"cv": 2, "n_jobs": 2, "operators": "", "estimator": Ridge()}
PATIENCE = 60  # seconds


def read_state():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return list(warnings.filters), warnings.showwarning, blas


def make_pausing_run():
    """A selection that stops inside a node of ours, until it is let go."""
    inside = threading.Event()
    go = threading.Event()

    class Pausing(Ridge):
        def fit(self, X, y, sample_weight=None):
            inside.set()
            assert go.wait(PATIENCE)
            warnings.warn("from a fit", stacklevel=1)
            return super().fit(X, y, sample_weight)

    def run():
        return select(TABLE, **QUICK | {"estimator": Pausing(), "n_jobs": 1})

    return SimpleNamespace(run=run, inside=inside, go=go)


def test_the_first_of_two_selections_may_end_first():
    select(TABLE, **QUICK)  # imports add filters of their own
    runs = [make_pausing_run(), make_pausing_run()]
    with (
        warnings.catch_warnings(action="error"),
        threadpool_limits(2),
        ThreadPoolExecutor() as pool,
    ):
        before = read_state()
        futures = []
        try:
            for each in runs:
                futures.append(pool.submit(each.run))
                assert each.inside.wait(PATIENCE)
            with pytest.raises(UserWarning, match="the caller's own"):
                warnings.warn("the caller's own", stacklevel=1)
            for each, future in zip(runs, futures, strict=True):
                each.go.set()
                assert future.result().features
        finally:
            for each in runs:
                each.go.set()
        assert read_state() == before


@pytest.mark.slow
def test_every_way_in_leaves_the_filters_when_threads_switch_often():
    X, y = TABLE.drop("y").to_numpy(), TABLE["y"].to_numpy()
    ways = [
        lambda: select(TABLE, **QUICK),
        lambda: featsift.evaluate(TABLE, "y", outer_cv=2, **QUICK),
        lambda: featsift.compare(TABLE, "y", "lasso_coefficients", outer_cv=2, **QUICK),
        lambda: featsift.FeatureSifter(**QUICK).fit(X, y).transform(X),
    ]
    for way in ways:
        way()
    before = read_state()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(ways)) as pool:
            assert len(list(pool.map(lambda way: way(), ways))) == len(ways)
    finally:
        sys.setswitchinterval(interval)
    assert read_state() == before


def warn_of(piece):
    warnings.warn("from a piece", stacklevel=1)
    return piece


def test_pieces_in_threads_are_quiet():
    with warnings.catch_warnings(action="error"), ignoring_warnings():
        assert Workers(2).map(warn_of, [1, 2, 3]) == [1, 2, 3]


def test_a_warning_from_a_users_node_reaches_them():
    def mine(checked_data: CheckedData) -> int:
        return warn_of(1)

    driver = featsift.build_driver(ad_hoc_utils.create_temporary_module(mine))
    with pytest.warns(UserWarning, match="from a piece"):
        driver.execute(["mine"], inputs={"data": TABLE, "target": "y"})


def test_only_one_module_catches_warnings():
    sources = Path(featsift.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if b"catch_warnings" in path.read_bytes()] == [
        "process.py"
    ]
