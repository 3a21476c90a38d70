"""`scheduler`, on a real Dask cluster of two worker processes on this machine's loopback."""

import dataclasses
import logging
import os
import platform
import re
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from hamilton.lifecycle import NodeExecutionHook
from records import make_customers, relate
from sklearn.linear_model import Ridge
from tables import PRESETS, QUICK, get, noise, planted, select

import featsift
from featsift import FeatsiftError
from featsift.cli import main
from featsift.evaluation.running import SELECTING_SHARE
from featsift.execution import cluster, remote, sending
from featsift.execution.budget import SEARCH_SHARE, get_deadline
from featsift.execution.workers import Workers
from featsift.selectors.stability import PAIRS

TABLE = planted(150, 5)
PLAIN = QUICK | {"operators": ""}


def local_cluster(workers, threads=1):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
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


@pytest.fixture
def started(monkeypatch):
    """The name of the work of each piece that goes to the cluster."""
    names, start = [], cluster.Cluster.start

    def record(self, work, items, *shared):
        names.extend([work.__name__] * len(items))
        return start(self, work, items, *shared)

    monkeypatch.setattr(cluster.Cluster, "start", record)
    return names


@pytest.fixture
def sent(monkeypatch):
    """Every pickle that goes to the cluster."""
    pickles, pack = [], sending.pack

    def record(value):
        pickles.append((packed := pack(value))[0])
        return packed

    monkeypatch.setattr(sending, "pack", record)
    return pickles


def distribute(address, work, items, *shared):
    return Workers(scheduler=address).for_coarse_work().map(work, items, *shared)


def evaluate(table=TABLE, **settings):
    return featsift.evaluate(table, "y", **PLAIN | {"outer_cv": 3} | settings)


def evaluate_with(*nodes, inputs=None, **settings):
    driver = featsift.build_driver(create_temporary_module(*nodes), **PLAIN | settings)
    given = {"data": TABLE, "target": "y", "outer_cv": 3, **(inputs or {})}
    return driver.execute(["evaluation"], inputs=given)["evaluation"]


def assert_same(there, here):
    for field in dataclasses.fields(here):
        ours, theirs = getattr(here, field.name), getattr(there, field.name)
        if isinstance(ours, pl.DataFrame):
            assert theirs.equals(ours), field.name
        else:
            assert repr(theirs) == repr(ours), field.name


def count_copies(pickles, values):
    return sum(each.count(np.asarray(values, float).tobytes()) for each in pickles)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_the_fits_of_one_selection_stay_on_this_machine(address, started, preset):
    assert select(TABLE, preset=preset, scheduler=address) == select(TABLE, preset=preset)
    assert not started


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_each_outer_fold_is_one_piece_and_gives_the_local_result(address, started, preset):
    assert_same(evaluate(preset=preset, scheduler=address), evaluate(preset=preset))
    assert started.count("_select_on_worker") == 3


@pytest.mark.slow
def test_the_number_of_workers_and_their_threads_change_nothing():
    with local_cluster(1, threads=3) as other:
        there = other.scheduler_address
        assert_same(evaluate(scheduler=there), evaluate())
        assert tune(scheduler=there) == tune()


def tune(**settings):
    model = get(TABLE, "tuned_model", tune_trials=9, operators="", **settings)
    return model.parameters, model.predict(TABLE).tolist()


@pytest.mark.slow
def test_tuning_trials_run_there_and_give_the_local_model(address, started):
    assert tune(scheduler=address) == tune()
    assert set(started) == {"_score_trial"}


@pytest.mark.slow
def test_the_methods_of_a_comparison_run_there_and_give_the_local_result(address, started):
    methods = ["auto", "mrmr_ranking"]
    there, here = (
        featsift.compare(TABLE, "y", methods, outer_cv=2, scheduler=where, **PLAIN).drop("seconds")
        for where in (address, None)
    )
    assert there.equals(here)
    assert started.count("_select_on_worker") == 2 * (1 + 2)


@pytest.mark.slow
def test_the_folds_start_before_the_selection_on_all_rows(address, started):
    home, before = os.getpid(), []
    count = started.count

    class Watch(NodeExecutionHook):
        def run_before_node_execution(self, *, node_name, **_):
            if node_name == "importance_ranking" and os.getpid() == home:
                before.append(count("_select_on_worker"))

        def run_after_node_execution(self, **_):
            pass

    driver = featsift.build_driver(adapters=[Watch()], scheduler=address, **PLAIN)
    inputs = {"data": TABLE, "target": "y", "outer_cv": 3}
    made = driver.execute(["report_contents", "evaluation"], inputs=inputs)
    assert before == [3] == [count("_select_on_worker")]
    assert made["evaluation"].scores.equals(evaluate().scores)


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
@pytest.mark.parametrize("name", ["stability_scores", "stability_path"])
def test_halves_of_the_rows_give_the_local_result(address, started, name):
    assert get(TABLE, name, scheduler=address).equals(get(TABLE, name))
    assert len(started) == PAIRS


@pytest.mark.slow
def test_an_evaluation_sends_the_table_once_even_with_further_scenarios(address, sent):
    table = TABLE.with_columns(leak=2 * pl.col("y") + 1e-3 * pl.col("x4"))
    result = evaluate(table, scheduler=address)
    assert result.scenarios["scenario"].to_list() == ["without"]
    assert count_copies(sent, get(table, "checked_data").X[:, 3]) == 1
    assert_same(result, evaluate(table))


@pytest.mark.slow
def test_a_comparison_sends_the_table_once(address, sent):
    methods = ["univariate_scores", "mrmr_ranking"]
    featsift.compare(TABLE, "y", methods, outer_cv=2, scheduler=address, **PLAIN)
    assert count_copies(sent, get(TABLE, "checked_data").X[:, 3]) == 1


@pytest.mark.slow
def test_history_and_related_tables_are_sent_once(address, sent):
    table, tables = make_customers(60)
    settings = {"time": "day", "entity": "customer", "horizon": "1d", "related": relate(tables)}
    result = evaluate(table, scheduler=address, outer_cv=2, **settings)
    assert any("orders" in name for name in result.frequencies["feature"])
    assert count_copies(sent, tables["orders"]["amount"][:20]) == 1
    data = get(table, "checked_data", **settings)
    assert count_copies(sent, data.X[:, data.names.index("day")]) == 1
    assert_same(result, evaluate(table, outer_cv=2, **settings))


def test_a_table_is_left_out_of_the_pickle_of_whatever_holds_it():
    data, long = get(TABLE, "checked_data"), np.arange(10_000.0)
    fewer = sending.derive(type(data).excluding, data, ["x0"])
    pickled, tables = sending.pack({"twice": [long, long], "frame": TABLE, "data": fewer})
    assert [id(each) for each in tables] == [id(long), id(TABLE), id(fewer)]
    assert len(pickled) < 200
    assert sending.unpack(pickled, 1, 2, 3) == {"twice": [1, 1], "frame": 2, "data": 3}
    recipe, (needed,) = sending.pack(fewer)
    assert needed is data and len(recipe) < 200
    assert sending.unpack(recipe, data).frame().equals(fewer.frame())


@pytest.mark.slow
def test_an_odd_number_of_pieces_is_shared_evenly(address):
    def work(row, data):
        time.sleep(0.1)
        return os.getpid(), data.y[row]

    data = get(TABLE, "checked_data")
    distribute(address, work, range(2), data)  # which loads the libraries
    processes, values = zip(*distribute(address, work, range(5), data), strict=True)
    assert list(values) == list(data.y[:5])
    assert len(set(processes) - {os.getpid()}) == 2


@pytest.mark.slow
def test_a_users_node_runs_in_each_fold_with_its_inputs(address):
    here = os.getpid()

    def favourite(checked_data: "featsift.CheckedData", wanted: str) -> str:
        assert os.getpid() != here
        return wanted

    def base_features(favourite: str) -> list[str]:
        return [favourite]

    result = evaluate_with(favourite, base_features, inputs={"wanted": "x1"}, scheduler=address)
    assert result.frequencies.rows() == [("x1", 1.0)]


@pytest.mark.slow
def test_the_warnings_of_the_folds_selections_come_back(address):
    table = noise(150, 3)
    warnings = evaluate(table, scheduler=address).warnings
    assert set(warnings) > set(get(table, "data_warnings"))
    assert warnings == evaluate(table).warnings


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Dask's setting is for glibc")
def test_a_worker_reuses_the_memory_of_short_lived_arrays(address):
    def count_page_faults(_):
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(1000):
            np.ones(100_000)  # 200 pages
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    assert distribute(address, count_page_faults, [0])[0] < 10_000


@pytest.mark.slow
def test_the_workers_need_none_of_the_users_files(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where they are not
    select(TABLE, operators="").save("previous.json")
    settings = {"previous": "previous.json"}
    assert_same(evaluate(scheduler=address, **settings), evaluate(**settings))


@pytest.mark.slow
def test_workers_that_have_the_cache_fill_it_for_a_local_run(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    there = evaluate(scheduler=address, cache_dir="cache")
    rankings = set(Path("cache").glob("importance_ranking-*"))
    assert len(rankings) == 3
    assert_same(there, evaluate(cache_dir="cache"))
    assert set(Path("cache").glob("importance_ranking-*")) == rankings


@pytest.mark.slow
def test_a_time_budget_holds_on_the_workers(address):
    assert_same(evaluate(scheduler=address, time_budget=1e5), evaluate(time_budget=1e5))
    hurried = evaluate(scheduler=address, time_budget=1e-6)
    assert "only 1 of 3 folds ran" in hurried.time_limit


@pytest.mark.slow
def test_the_rounds_of_folds_share_a_time_budget(address, tmp_path):
    def base_features(checked_data: "featsift.CheckedData") -> list[str]:
        (tmp_path / str(get_deadline().seconds_left)).touch()
        return ["x0"]

    evaluate_with(base_features, scheduler=address, time_budget=1e5)
    selecting = 1e5 * SEARCH_SHARE * SELECTING_SHARE
    shares = sorted(float(each.name) / selecting for each in tmp_path.iterdir())
    assert shares == pytest.approx([0.5, 0.5, 1], abs=0.01)  # the last gets what the others left


@pytest.mark.slow
def test_the_command_names_each_fold_as_it_does_without_a_cluster(address, tmp_path, capsys):
    TABLE.write_csv(tmp_path / "table.csv")
    command = ["run", str(tmp_path / "table.csv"), "--target", "y", "--out", str(tmp_path / "out")]
    assert not main([*command, "--cv", "2", "--outer-cv", "3", "--scheduler", address])
    assert re.findall(r"evaluating, fold (\d) of 3", capsys.readouterr().err) == ["1", "2", "3"]


@pytest.mark.slow
def test_ctrl_c_frees_the_workers(address, tmp_path):
    def long(number):
        (tmp_path / str(number)).touch()
        Workers().map(time.sleep, [0.05] * 400)
        (tmp_path / "finished").touch()

    def interrupt():
        while not any(tmp_path.iterdir()):  # Dask may start with any piece
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        distribute(address, long, range(4))
    assert distribute(address, abs, [-1, -2]) == [1, 2]  # one on each worker, once it is free
    assert not (tmp_path / "finished").exists()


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

    assert_same(evaluate(estimator=Fatal(), scheduler=address), evaluate(estimator=Fatal()))
    assert (tmp_path / "fits").stat().st_size > 6


@pytest.mark.slow
def test_the_works_own_error_comes_back_as_it_is(address):
    with pytest.raises(ZeroDivisionError):
        distribute(address, lambda n: 1 / n, [1, 0])
    with pytest.raises(FeatsiftError, match="cannot be sent"):
        distribute(address, lambda n, lock: n, [1], threading.Lock())


@pytest.mark.slow
def test_a_worker_with_another_library_is_refused(address, monkeypatch):
    ours = remote.list_versions()
    monkeypatch.setattr(remote, "list_versions", lambda: {**ours, "lightgbm": "99"})
    with pytest.raises(FeatsiftError, match=f"lightgbm {ours['lightgbm']} in place of 99"):
        distribute(address, abs, [1])


@pytest.mark.parametrize("name", ["Python", "featsift", "numpy", "polars", "scikit-learn", "numba"])
def test_versions_are_compared_before_anything_is_unpickled(name):
    with pytest.raises(FeatsiftError, match=f"a worker has {name} .* in place of 99"):
        remote.load({**remote.list_versions(), name: "99", "absent": "1"}, b"no pickle")


@pytest.mark.slow
def test_work_that_kills_every_worker_is_an_error_and_not_a_wait(address):
    with pytest.raises(FeatsiftError, match=r"KilledWorker.*enough memory"):
        distribute(address, os._exit, [1])


@pytest.mark.slow
def test_a_cluster_without_workers_is_an_error_and_not_a_wait(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with local_cluster(0) as empty, pytest.raises(FeatsiftError, match="has no workers"):
        evaluate(scheduler=empty.scheduler_address)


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
