"""`time_budget` and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from sklearn.linear_model import Ridge
from tables import PRESETS, planted, select

from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers

TABLE = planted(100, 8)


def stopped_early(selection):
    return any("stopped early" in warning for warning in selection.warnings)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_spent_budget_gives_a_valid_selection_and_says_so(preset):
    selection = select(TABLE, preset=preset, time_budget=1e-6, max_features=3)
    assert stopped_early(selection)
    assert "x0" in selection.inputs
    assert selection.transform(TABLE).width <= 3
    assert set(TABLE.columns) - {"y"} <= set(selection.decisions["feature"])


@pytest.mark.slow
def test_a_budget_that_ends_at_any_point_spares_fits_and_keeps_the_best_column(monkeypatch):
    fits, fit = [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    select(TABLE, estimator=Ridge())
    unhurried, counts = len(fits), []
    for share in (0, 0.3, 0.6):
        fits.clear()
        last = share * unhurried
        monkeypatch.setattr(Deadline, "passed", property(lambda _, last=last: len(fits) > last))
        selection = select(TABLE, estimator=Ridge(), time_budget=60)
        assert stopped_early(selection)
        assert "x0" in selection.inputs
        counts.append(len(fits))
    assert counts[0] < unhurried


def test_an_ample_budget_changes_nothing():
    selection = select(TABLE, time_budget=3600)
    assert not stopped_early(selection)
    assert selection.decisions.equals(select(TABLE).decisions)


def test_ctrl_c_stops_the_running_pieces_and_starts_no_more():
    begun, ended, both = [], [], threading.Barrier(2)

    def work(piece):
        begun.append(piece)
        if both.wait(30) == 0:
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        for _ in range(3000):
            time.sleep(0.01)
        ended.append(piece)

    with pytest.raises(KeyboardInterrupt):
        Workers(n_jobs=2).map(work, range(6))
    assert (sorted(begun), ended) == ([0, 1], [])
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("featsift")]


@pytest.mark.slow
def test_ctrl_c_ends_a_run_quietly_and_leaves_earlier_outputs_whole(tmp_path):
    planted(5000, 150).write_parquet(tmp_path / "table.parquet")
    earlier = dict.fromkeys(("selection.json", "features.parquet", "report.html"), "earlier")
    (out := tmp_path / "out").mkdir()
    for name, text in earlier.items():
        (out / name).write_text(text)
    command = "run table.parquet --target y --out out --cache-dir cache --n-jobs 2"
    with subprocess.Popen(
        [sys.executable, "-m", "featsift", *command.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not list(tmp_path.glob("cache/importance_ranking*")):
            time.sleep(0.05)
        os.kill(run.pid, signal.SIGINT)
        errors = run.stderr.read()
    assert run.returncode == 130
    assert errors.endswith("interrupted\n")
    assert "Traceback" not in errors
    assert {file.name: file.read_text() for file in out.iterdir()} == earlier
