"""Code that is compiled by the install: that it is all there, and is run only where it fits."""

import gzip
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import llvmlite
import numba
import pytest
from hatchling.builders.wheel import WheelBuilder
from numba.core.caching import _CacheLocator
from numba.core.codegen import JITCPUCodegen
from run_kernels import list_kernels

from featsift import compiling
from featsift.precompile import SIGNATURES

ROOT = Path(__file__).parents[1]
KERNEL = """
import numpy as np
from featsift.compiling import compiled

@compiled
def scale(x):
    return np.full(2, {} * x).sum()
"""


@pytest.mark.slow
def test_real_runs_call_the_kernels_as_they_are_precompiled():
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, ROOT / "tests" / "run_kernels.py"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_kernel_is_precompiled():
    sources = [each.read_text() for each in (ROOT / "featsift").rglob("*.py")]
    decorated = sum(
        text.count(f"\n@{name}") for text in sources for name in ("compiled", "summing")
    )
    kernels = {kernel for kernel, *_ in SIGNATURES}
    assert kernels == list_kernels()
    assert len(kernels) == decorated


def test_the_kernels_load_with_only_the_libraries_of_the_build():
    code = """
import sys, numba, numba.extending
before = set(sys.modules)
import featsift.precompile
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert set(loaded.split()) <= {"featsift", "llvmlite", "numba", "numpy"}


@pytest.fixture
def run_installed(tmp_path, monkeypatch):
    """Precompiles a kernel and moves it. Gives a new process's result, and whether it compiled."""

    def load(folder):
        monkeypatch.syspath_prepend(tmp_path / folder)
        monkeypatch.delitem(sys.modules, "kernel", raising=False)
        return __import__("kernel").scale

    def run(x=3):
        kernel = load("installed")
        return kernel(x), bool(kernel.stats.cache_misses)

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compiling, "PRECOMPILED", tmp_path / "installed")
    (built := tmp_path / "built").mkdir()
    (built / "kernel.py").write_text(KERNEL.format(2))
    compiling.save_precompiled(load("built"), (numba.int64,), built)
    shutil.copytree(built, tmp_path / "installed", copy_function=shutil.copyfile)
    shutil.rmtree(built)
    return run


def test_precompiled_code_runs_after_it_is_copied(run_installed):
    assert run_installed() == (12, False)


def test_precompiled_code_runs_where_no_folder_is_writable(run_installed, monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)
    assert [run_installed(), run_installed(0.5)] == [(12, False), (2, True)]


@pytest.mark.parametrize(
    "other",
    [
        (JITCPUCodegen, "_get_host_cpu_name", lambda _: "another"),
        (numba, "__version__", "0.0.1"),
        (llvmlite, "__version__", "0.0.1"),
        (numba.config, "BOUNDSCHECK", 1),
        (sysconfig, "get_config_var", lambda _: ".cpython-399.so"),
    ],
    ids=["processor", "numba", "llvm", "bounds checks", "python"],
)
def test_code_for_another_machine_is_compiled_again_once(run_installed, monkeypatch, other):
    monkeypatch.setattr(*other)
    assert [run_installed(), run_installed()] == [(12, True), (12, False)]


def test_an_edited_kernel_is_compiled_again(run_installed, tmp_path):
    (tmp_path / "installed" / "kernel.py").write_text(KERNEL.format(5))
    assert run_installed() == (30, True)


@pytest.mark.parametrize("damage", ["emptied", "cut", "one bit"])
def test_damaged_code_is_not_run(run_installed, tmp_path, damage):
    (file,) = tmp_path.glob("installed/*.gz")
    data = bytearray(gzip.compress(gzip.decompress(file.read_bytes()), compresslevel=0))
    data[len(data) // 2] ^= 1
    file.write_bytes(data[: {"emptied": 0, "cut": 40, "one bit": None}[damage]])
    assert run_installed() == (12, True)


@pytest.fixture
def project(tmp_path):
    """The real build, around a package that has only a stand-in for `precompile.py`."""
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "featsift" / "machine_code").mkdir(parents=True)
    (tmp_path / "featsift" / "machine_code" / "outdated.gz").touch()
    (tmp_path / "featsift" / "__init__.py").touch()
    return tmp_path


@pytest.mark.parametrize(("status", "shipped"), [(0, ["featsift/machine_code/new.gz"]), (1, [])])
def test_a_wheel_has_what_was_compiled_and_is_built_even_if_that_fails(project, status, shipped):
    code = f"import sys; open(sys.argv[1] + '/new.gz', 'w'); sys.exit({status})"
    (project / "featsift" / "precompile.py").write_text(code)
    (wheel,) = WheelBuilder(str(project)).build(versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert [each for each in archive.namelist() if each.endswith(".gz")] == shipped


@pytest.mark.parametrize(("required", "fetched"), [("0.1", []), ("999", ["numba>=999"])])
def test_the_build_fetches_numba_unless_the_installed_one_will_stay(project, required, fetched):
    settings = project / "pyproject.toml"
    settings.write_text(settings.read_text().replace('"numba>=', f'"numba>={required}", # '))
    assert WheelBuilder(str(project)).config.dependencies == fetched
