"""Time and peak memory of `auto` on long and on wide tables, each beside one a tenth its size.

python -m benchmarks.scale
"""

import multiprocessing
import resource
import sys
import time

import featsift
from benchmarks import planted

SHAPES = [((100_000, 200), (1_000_000, 200)), ((500, 5_000), (500, 50_000))]


def run(rows: int, columns: int) -> tuple[float, int, str]:
    featsift.select(planted.table(200, 10), "target")  # imports are not timed
    data = planted.table(rows, columns)
    started = time.perf_counter()
    selection = featsift.select(data, "target")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, peak, planted.found(selection)


def main() -> None:
    # A process for each run, since the peak of memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for tenth, (rows, columns) in SHAPES:
            before = pool.apply(run, tenth)[0]
            seconds, peak, found = pool.apply(run, (rows, columns))
            print(
                f"{rows:,} × {columns:,}: {seconds:.0f} s, {seconds / before:.1f} times that of "
                f"{tenth[0]:,} × {tenth[1]:,}; peak {peak / 1e9:.2f} GB with the table, against a "
                f"goal of {3 * 8 * rows * columns / 1e9 + 1:.1f} GB; uses {found}"
            )


if __name__ == "__main__":
    main()
