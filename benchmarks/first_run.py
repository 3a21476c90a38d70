"""The first run after an install, as a ratio to a later one. Each is a process, with its start-up.

    python -m benchmarks.first_run [TABLE TARGET]

pip installs a clone of the last commit into an empty folder, with this environment's libraries.
The default table is simulated, with 2,000 rows of 20 columns.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import planted

LATER_RUNS = 3
SELECT = "import sys, featsift; featsift.select(*sys.argv[1:3], model=sys.argv[3])"
CACHE_SETTINGS = ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "PYTHONDONTWRITEBYTECODE")


def install(scratch: Path) -> Path:
    clone, site = scratch / "clone", scratch / "site"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], clone], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", site, clone], check=True)
    return site


def measure(words: list[str], home: Path) -> tuple[float, float]:
    """The seconds on the clock and of CPU, for a user whose install and caches are in `home`."""
    env = {name: value for name, value in os.environ.items() if name not in CACHE_SETTINGS}
    env |= {"HOME": str(home), "PYTHONPATH": str(home / "site")}
    clock, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *words], cwd=home, env=env, check=True, capture_output=True)
    return time.perf_counter() - clock, sum(os.times()[2:4]) - cpu


def compare(words: list[str], site: Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(site, Path(home, "site"))
        first, *later = (measure(words, Path(home)) for _ in range(1 + LATER_RUNS))
    clock, cpu = map(statistics.median, zip(*later, strict=True))
    return (
        f"{first[0] / clock:.2f} ({first[0]:.1f} s against {clock:.1f} s), "
        f"and {first[1] / cpu:.2f} in CPU time"
    )


def main(table: str | None = None, target: str = "target") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = str(Path(table).absolute() if table else Path(scratch, "table.parquet"))
        if not table:
            planted.table(2000, 20).write_parquet(path)
        started, site = time.perf_counter(), install(Path(scratch))
        print(f"the install took {time.perf_counter() - started:.0f} s", flush=True)
        works = {
            "select": ["-c", SELECT, path, target, "trees"],
            'select with model="linear"': ["-c", SELECT, path, target, "linear"],
            "featsift run": ["-m", "featsift", "run", path, "--target", target],
        }
        for name, words in works.items():
            print(f"{name}: {compare(words, site)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
