"""`cache_dir`: what is restored, what is computed again, and what the folder survives."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hamilton import ad_hoc_utils
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from tables import get, planted, select

import featsift
from featsift.caching import code, store
from featsift.caching.keys import Key

TABLE = planted(80, 4)
COSTLY = {"importance_ranking", "forward_curve", "rfecv_curve", "rfecv_support"}
RUN = """
import os, signal, sys
sys.path.insert(0, {tests!r})
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from tables import planted, select
from featsift.caching import store

def miss(y, predicted):
    return abs(y - predicted).mean()

class Mine(Ridge):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight)

def write(file, *rest, write=store.write):
    write(file, *rest)
    if file.exists():
        print(name := file.name.partition("-")[0], flush=True)
        if name == sys.argv[2]:
            os.kill(os.getpid(), signal.SIGKILL)

store.write = write
own = dict(estimator=Mine(), metric=make_scorer(miss, greater_is_better=False))
selection = select(planted(80, 4), cache_dir=sys.argv[1], **own)
assert selection == select(planted(80, 4), **own)
"""


@pytest.fixture
def computed(monkeypatch, tmp_path):
    """Runs with the cache, and gives the result and the nodes that were not restored."""
    names, write = set(), store.write

    def noting(file, *rest):
        names.add(file.name.partition("-")[0])
        write(file, *rest)

    def run(table=TABLE, artifact="selection", **settings):
        names.clear()
        return get(table, artifact, cache_dir=tmp_path / "cache", **settings), set(names)

    monkeypatch.setattr(store, "write", noting)
    return run


def started(folder, killed_after=""):
    script = RUN.format(tests=str(Path(__file__).parents[1]))
    command = [sys.executable, "-c", script, str(folder), killed_after]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_a_second_run_restores_all_that_is_costly_and_gives_the_same(computed, preset):
    first, at_first = computed(preset=preset)
    chunked = pl.concat([TABLE[:30], TABLE[30:]], rechunk=False)
    second, again = computed(chunked, preset=preset, n_jobs=2)
    assert at_first >= COSTLY
    assert not again & COSTLY
    assert first == second == select(TABLE, preset=preset)
    assert second._settings["n_jobs"] == 2


@pytest.mark.slow
def test_a_selection_made_without_its_frontier_is_not_restored_where_one_is_needed(tmp_path):
    settings = {"outer_cv": 2, "cv": 2, "operators": ""}
    featsift.compare(TABLE, "y", ["auto"], cache_dir=tmp_path, **settings)
    frontier = featsift.evaluate(TABLE, "y", cache_dir=tmp_path, **settings).frontier
    assert frontier.height
    assert frontier.equals(featsift.evaluate(TABLE, "y", **settings).frontier)
    kept = featsift.select(TABLE, "y", cache_dir=tmp_path, cv=2, operators="")
    assert kept.frontier.height


@pytest.mark.slow
def test_one_changed_setting_recomputes_only_what_depends_on_it(computed):
    computed()
    selection, again = computed(max_features=1)
    assert "rfecv_support" in again
    assert not again & {"importance_ranking", "forward_curve"}
    assert selection == select(TABLE, max_features=1)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (TABLE.with_columns(TABLE["x0"].clone().scatter(79, 9.0)), {}),
        (TABLE.with_columns(y=pl.col("x3")), {}),
        (TABLE.rename({"x0": "x1", "x1": "x0"}), {}),
        (TABLE.cast({"x0": pl.Float32}), {}),
        (TABLE.reverse(), {}),
        (TABLE, {"seed": 1}),
        (TABLE, {"exclude": ["x0"]}),
        (TABLE, {"weights": "x3"}),
        (TABLE, {"preset": "classic"}),
        (TABLE, {"estimator": Ridge()}),
    ],
)
def test_a_change_of_data_names_types_or_settings_is_never_missed(computed, table, settings):
    computed(TABLE, "importance_ranking")
    ranking, again = computed(table, "importance_ranking", **settings)
    assert "importance_ranking" in again
    assert ranking.equals(get(table, "importance_ranking", **settings))


def test_a_file_that_changed_under_its_name_is_read_again(computed, tmp_path):
    file = tmp_path / "table.parquet"
    for best in ("x2", "x3"):
        TABLE.with_columns(y=pl.col(best) + pl.col("y") / 100).write_parquet(file)
        assert computed(file, "importance_ranking")[0]["feature"][0] == best


@pytest.mark.parametrize("what", ["adapter.library_versions", "code.our_source"])
def test_another_version_computes_afresh(computed, monkeypatch, what):
    computed(TABLE, "importance_ranking")
    monkeypatch.setattr(f"featsift.caching.{what}", lambda: "newer")
    assert "importance_ranking" in computed(TABLE, "importance_ranking")[1]


def test_an_override_reaches_what_follows_it(computed):
    computed()
    selection, _ = computed(overrides={"base_features": ["x1"]}, operators="")
    assert "x0" not in selection.inputs


def defined(source):
    namespace = {"__name__": "__main__", "Ridge": Ridge, "np": np, "make_scorer": make_scorer}
    exec(source, namespace)
    return namespace["it"]


@pytest.mark.parametrize(
    "source",
    [
        "it = Ridge(alpha={})",
        "it = make_scorer(lambda y, p: abs(y - p).mean() * {})",
        "COSTS = np.array([{}])\nit = lambda y, p: [COSTS * each for each in p]",
        "def helper(): return {}\ndef it(y, p): return helper()",
        "def it(y, p, power={}): return power",
        "it = (lambda k: lambda y, p: k)({})",
        "class Mine(Ridge):\n def fit(self, X, y): return super().fit(X, y * {})\nit = Mine()",
        "class Mine(Ridge):\n cut = {}\n def move(self): self.cut = 0\nit = Mine()",
    ],
)
def test_the_users_code_is_known_by_what_it_does_and_reads(source):
    one, same, other = (Key(defined(source.format(n))).text for n in (1, 1, 2))
    assert one == same != other


def test_a_librarys_code_is_known_by_its_version(monkeypatch):
    before = Key(Ridge(), mean_absolute_error).text
    monkeypatch.setattr("sklearn.__version__", "99")
    assert Key(Ridge(), mean_absolute_error).text != before
    assert list(code.parts(Ridge))[1].endswith(" 99")


def test_a_metric_whose_content_cannot_be_known_is_used_but_never_restored(computed, tmp_path):
    lock = threading.Lock()

    def metric(model, X, y):
        with lock:
            return -mean_absolute_error(y, model.predict(X))

    assert computed(TABLE, "forward_curve", metric=metric)[0].height
    assert not list(tmp_path.glob("cache/importance_ranking*"))


def test_a_node_of_the_users_always_runs(tmp_path):
    names = iter(["x0", "x1"])

    def base_features(checked_data: featsift.CheckedData) -> list[str]:
        return [next(names)]

    module = ad_hoc_utils.create_temporary_module(base_features)
    driver = featsift.build_driver(module, cache_dir=tmp_path, cv=2, n_jobs=1, operators="")
    inputs = {"data": TABLE, "target": "y"}
    chosen = [driver.execute(["selection"], inputs=inputs)["selection"].features for _ in "12"]
    assert chosen == [["x0"], ["x1"]]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"x" + b[-8:]]
)
def test_a_damaged_entry_is_computed_again_and_replaced(computed, tmp_path, damage):
    first, _ = computed(TABLE, "importance_ranking")
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(damage(file.read_bytes()))
    second, again = computed(TABLE, "importance_ranking")
    assert "importance_ranking" in again
    assert second.equals(first)
    assert "importance_ranking" not in computed(TABLE, "importance_ranking")[1]


def test_what_the_time_budget_cut_short_is_not_restored(computed):
    computed(time_budget=1e-6)
    assert computed()[0] == select(TABLE)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(featsift.FeatsiftError, match="cache_dir cannot be used"):
        select(TABLE, cache_dir=tmp_path / "file")


@pytest.mark.slow
def test_a_killed_run_resumes_from_its_finished_artifacts(tmp_path):
    with started(tmp_path, "forward_curve") as killed:
        finished = set(killed.stdout.read().split())
    with started(tmp_path) as resumed:
        later = set(resumed.stdout.read().split())
    assert (killed.returncode, resumed.returncode) == (-signal.SIGKILL, 0)
    assert {"importance_ranking", "forward_curve"} <= finished
    assert "rfecv_support" in later
    assert not finished & later


@pytest.mark.slow
def test_two_processes_share_a_folder(tmp_path):
    with started(tmp_path) as one, started(tmp_path) as other:
        assert [one.wait(), other.wait()] == [0, 0]
    with started(tmp_path) as third:
        assert not third.stdout.read()
    assert third.returncode == 0
