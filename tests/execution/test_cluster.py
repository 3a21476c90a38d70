"""`scheduler`, on a real Dask cluster of two worker processes on this machine's loopback."""

import logging
import os
import socket
import sys
import threading

import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from sklearn.linear_model import Ridge
from tables import PRESETS, QUICK, get, planted, select

import featsift
from featsift import FeatsiftError
from featsift.execution import cluster
from featsift.execution.workers import Workers, one_run

TABLE = planted(150, 5)


def local_cluster(workers):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def two_workers():
    import dask.distributed  # first, or leaving `set` would remove its defaults too

    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), local_cluster(2) as made:
        yield made


@pytest.fixture
def address(two_workers):
    two_workers.wait_for_workers(2, timeout=60)
    return two_workers.scheduler_address


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_the_cluster_does_the_work_and_gives_the_local_result(two_workers, address, preset):
    before = two_workers.scheduler.n_tasks
    assert select(TABLE, preset=preset, scheduler=address) == select(TABLE, preset=preset)
    assert two_workers.scheduler.n_tasks > before


@pytest.mark.slow
def test_a_node_of_the_users_is_repeated_on_the_workers(address):
    here = os.getpid()

    def mine(checked_data: "featsift.CheckedData", prefix: str, number: int) -> pl.DataFrame:
        assert os.getpid() != here
        return pl.DataFrame({"feature": [f"{prefix}{number}"], "score": [1.0], "rank": [1]})

    module = create_temporary_module(mine)
    driver = featsift.build_driver(module, stability_method="mine", number=4, scheduler=address)
    inputs = {"data": TABLE, "target": "y", "prefix": "x"}
    scores = driver.execute(["stability_scores"], inputs=inputs)["stability_scores"]
    assert scores.select("feature", "score").row(0) == ("x4", 1.0)


@pytest.mark.slow
def test_subsamples_and_outer_folds_give_the_local_result(address):
    assert get(TABLE, "stability_scores", scheduler=address).equals(get(TABLE, "stability_scores"))
    there, here = (
        featsift.evaluate(TABLE, "y", outer_cv=2, scheduler=where, **QUICK).scores
        for where in (address, None)
    )
    assert there.equals(here)


@pytest.mark.slow
def test_both_workers_work_on_a_table_that_is_sent_once(address, monkeypatch):
    data, sent, pickled = get(TABLE, "checked_data"), [], cluster._pickled
    monkeypatch.setattr(cluster, "_pickled", lambda value: sent.append(value) or pickled(value))

    def work(row, data):
        threading.Event().wait(0.2)
        return os.getpid(), data.y[row]

    with one_run():
        results = [Workers(scheduler=address).map(work, range(10), data) for _ in range(2)]
    processes, values = zip(*results[0], *results[1], strict=True)
    assert list(values) == 2 * list(data.y[:10])
    assert len(set(processes) - {os.getpid()}) == 2
    assert sum(value is data for value in sent) == 1


@pytest.mark.slow
def test_a_worker_killed_midway_changes_nothing(address, tmp_path):
    home = os.getpid()

    class Fatal(Ridge):
        def fit(self, X, y):
            if os.getpid() != home:
                with (tmp_path / "fits").open("ab", buffering=0) as log:
                    log.write(b".")
                    if log.tell() == 6:
                        os._exit(1)
            return super().fit(X, y)

    assert select(TABLE, estimator=Fatal(), scheduler=address) == select(TABLE, estimator=Fatal())
    assert (tmp_path / "fits").stat().st_size > 6


@pytest.mark.slow
def test_the_works_own_error_comes_back_as_it_is(address):
    with pytest.raises(ZeroDivisionError):
        Workers(scheduler=address).map(lambda n: 1 / n, [1, 0])
    with pytest.raises(FeatsiftError, match="cannot be sent"):
        Workers(scheduler=address).map(lambda n, lock: n, [1], threading.Lock())


@pytest.mark.slow
def test_a_worker_with_another_featsift_is_refused(address, monkeypatch):
    monkeypatch.setattr(cluster, "library_versions", lambda: {"featsift": "99"})
    with pytest.raises(FeatsiftError, match="not 99"):
        Workers(scheduler=address).map(abs, [1])


@pytest.mark.slow
def test_work_that_kills_every_worker_is_an_error_and_not_a_wait(address):
    with pytest.raises(FeatsiftError, match=r"KilledWorker.*enough memory"):
        Workers(scheduler=address).map(os._exit, [1])


@pytest.mark.slow
def test_a_cluster_without_workers_is_an_error_and_not_a_wait(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with local_cluster(0) as empty, pytest.raises(FeatsiftError, match="has no workers"):
        select(TABLE, scheduler=empty.scheduler_address)


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(FeatsiftError, match="cannot reach a Dask scheduler"):
            select(TABLE, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_without_dask_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FeatsiftError, match=r'pip install "\.\[dask\]"'):
        select(TABLE, scheduler="unused")
