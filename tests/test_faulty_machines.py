"""A forked process, a damaged or full cache of kernels, and a booster that cannot load."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import featsift
from featsift.compiling import count_compile_seconds

KERNEL = """
from featsift.compiling import compiled

@compiled
def scale(x):
    return {} * x
"""


def run_python(code, folder):
    """As a user does, with Hamilton's plug-ins on."""
    paths = [folder, Path(featsift.__file__).parents[1], Path(__file__).parent]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    env.pop("HAMILTON_AUTOLOAD_EXTENSIONS")
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernel.py").write_text(KERNEL.format(2))

    def load():
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, "kernel", raising=False)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        return __import__("kernel").scale

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_compiled_again_and_mended(new_kernel, tmp_path, suffix, kept):
    assert new_kernel()(3) == 6
    (file,) = tmp_path.glob(f"cache/*/*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert new_kernel()(3) == 6
    assert (mended := new_kernel())(3) == 6
    assert mended.stats.cache_hits


def test_a_full_disk_costs_a_compilation_and_revives_no_old_code(new_kernel, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    assert new_kernel()(3) == 6
    (tmp_path / "kernel.py").write_text(KERNEL.format(10))
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", fail)
    assert [new_kernel()(3), new_kernel()(3)] == [30, 30]


def test_compiling_is_timed_and_loading_from_the_cache_is_not(new_kernel):
    before = count_compile_seconds()
    new_kernel()(3)
    compiled = count_compile_seconds()
    new_kernel()(3)
    assert before < compiled == count_compile_seconds()


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["featsift.select", "featsift.evaluate", "featsift.DATAFLOWS"])
def test_without_openmp_only_the_work_that_needs_a_booster_is_refused(tmp_path, entry):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libomp could not be loaded')")
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    code = f"""
import featsift
{entry}
from hamilton.io.materialization import to
from tables import planted, select
to.parquet  # the other plug-ins are there
print(select(planted(), operators="").inputs)
for booster in ("xgboost", "lightgbm"):
    try:
        select(planted(), booster=booster)
    except featsift.FeatsiftError as error:
        print(error)
"""
    selected, *errors = run_python(code, tmp_path)
    assert "x0" in selected
    assert [each.split()[0] for each in errors if "OpenMP" in each] == ["xgboost", "lightgbm"]


@pytest.mark.slow
@pytest.mark.parametrize("collector", ["enable", "disable"])
def test_start_up_is_quiet_and_leaves_the_garbage_collector_as_it_was(tmp_path, collector):
    (tmp_path / "pyspark.py").write_text("import warnings; warnings.warn('old', FutureWarning)")
    code = f"""
import gc, sys, warnings
gc.{collector}()
warnings.showwarning = print
import featsift
from featsift.libraries import load_libraries
featsift.select, load_libraries()
print("pyspark" in sys.modules, gc.isenabled())
"""
    assert run_python(code, tmp_path) == [f"True {collector == 'enable'}"]


FORKING = """
import multiprocessing
import featsift
from featsift import process

def apply(_):
    from tables import planted, select
    for work in {}:
        try:
            work()
            print("done", flush=True)
        except featsift.FeatsiftError as error:
            print(error, flush=True)

{}
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply_async(apply, [None]).get(200)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_process_forked_after_a_selection_is_refused_and_does_not_hang(tmp_path):
    before = """
from tables import planted, select
process.FORK_SECONDS, table = 0.5, planted()
(s := select(table, operators="")).save("s.json")
"""
    calls = ["s.transform(table)", "s.drift(table)", "featsift.load('s.json')", "select(table)"]
    works = "[" + ", ".join(f"lambda: {call}" for call in calls) + "]"
    printed = run_python(FORKING.format(works, before), tmp_path)
    assert ['get_context("spawn")' in line for line in printed] == [True] * len(calls)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_process_forked_before_polars_has_run_works(tmp_path):
    works = "[lambda: select(planted(), operators='').transform(planted())]"
    assert run_python(FORKING.format(works, ""), tmp_path) == ["done"]
