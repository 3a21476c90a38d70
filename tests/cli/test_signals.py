"""SIGTERM stops a command at once, and leaves the old files and nothing else."""

import os
import signal
import subprocess
import sys
import time

import pytest
from selections import selection_of
from tables import planted

from featsift.cli import main

TABLE = planted(60, 3)
# The command, with a step of it that never ends. `ready` says that it has been reached.
PROGRAM = """
import sys, time
from pathlib import Path
from featsift import cli

def stall(*_, **__):
    Path("ready").touch()
    time.sleep(600)

def patched(arguments=None, main=cli.main):
    import polars as pl
    from polars.io.plugins import register_io_source

    def sink_forever(frame, path, sink=pl.LazyFrame.sink_csv, **options):
        def generate(*_):
            while True:
                yield pl.DataFrame({"a": [1]})
                Path("ready").touch()
                time.sleep(0.01)

        sink(register_io_source(generate, schema={"a": pl.Int64}), path, **options)

    %s
    return main()

cli.main = patched
sys.exit(cli.run_process())
"""
RUN = "run t.parquet --target y --cv 2 --method mrmr_ranking --max-features 1 --no-evaluate"
CASES = {
    "in Polars": ("pl.LazyFrame.sink_csv = sink_forever", "apply s.json t.parquet --out out/f.csv"),
    "run": ("pl.LazyFrame.sink_parquet = stall", f"{RUN} --out out"),
    "lineage": ("Path.write_bytes = stall", "lineage s.json --out out/g.dot"),
    "address": ("pl.LazyFrame.sink_csv = stall", "apply s.json t.parquet --out memory://b/f.csv"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("t.parquet")
    selection_of(TABLE, ("x0", "/", "x1")).save("s.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "sigint"),
    [*((name, signal.SIG_DFL) for name in CASES), ("in Polars", signal.SIG_IGN)],
)
def test_sigterm_during_a_write_leaves_only_the_old_files(case, sigint, tmp_path):
    patch, line = CASES[case]
    (out := tmp_path / "out").mkdir()
    old = dict.fromkeys(["f.csv", "g.dot", "selection.json"], "{}")
    for name, text in old.items():
        (out / name).write_text(text)
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM % patch, *line.split()],
        env=os.environ | {"TMPDIR": str(out)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, sigint),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while not os.path.exists("ready"):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        assert set(os.listdir(out)) > set(old)
        process.terminate()
        assert process.communicate()[1].splitlines()[-1:] == ["interrupted"]
    assert process.returncode == 143
    assert {file.name: file.read_text() for file in out.iterdir()} == old


def test_a_caller_keeps_its_signal_handlers():
    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)
    assert main(["apply", "s.json", "t.parquet", "--out", "f.csv"]) == 0
    assert (signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)) == before
    assert signal.set_wakeup_fd(-1) == -1
