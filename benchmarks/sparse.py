"""A large sparse matrix: time, peak memory and planted columns beside a peer, and pure noise.

python -m benchmarks.sparse [peer | noise]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_regression

import featsift

ROWS, COLUMNS, DENSITY = 50_000, 100_000, 0.001
PLANTED = 10
SEEDS = range(3)
NOISE_SEEDS = range(100)


def draw_matrix(rows: int, columns: int, density: float, seed: int) -> sparse.csr_array:
    return sparse.random_array((rows, columns), density=density, format="csr", rng=seed)


def choose(method: str, X: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """The positions of the chosen columns. The peer is told how many are planted."""
    if method == "featsift":
        return featsift.FeatureSifter(n_jobs=1).fit(X, y).get_support(indices=True)
    return SelectKBest(f_regression, k=PLANTED).fit(X, y).get_support(indices=True)


def run(method: str, seed: int) -> tuple[float, float, int, int]:
    """Seconds, the process's peak in bytes, and the numbers of true and of false picks."""
    choose(method, draw_matrix(200, PLANTED, 0.5, 0), np.arange(200.0))  # imports are not timed
    X = draw_matrix(ROWS, COLUMNS, DENSITY, seed)
    y = 3 * X[:, :PLANTED].sum(axis=1) + np.random.default_rng(seed + 100).normal(size=ROWS)
    started = time.perf_counter()
    chosen = choose(method, X, y)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, peak, int((chosen < PLANTED).sum()), int((chosen >= PLANTED).sum())


def peer() -> None:
    print(f"{ROWS:,} × {COLUMNS:,}, {PLANTED} planted; means of {len(SEEDS)} seeds")
    # A process for each run, since the peak of memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = {
            method: np.mean([pool.apply(run, (method, seed)) for seed in SEEDS], axis=0)
            for method in ("SelectKBest", "featsift")
        }
    peer_seconds, peer_peak = results["SelectKBest"][:2]
    for method, (seconds, peak, true, false) in results.items():
        print(
            f"{method}: {seconds:.1f} s, {seconds / peer_seconds:.0f} times the peer's; "
            f"{peak / 1e9:.2f} GB, {peak / peer_peak:.1f} times the peer's; "
            f"{true:.1f} true and {false:.1f} false"
        )


def noise() -> None:
    X = draw_matrix(5000, 10_000, 0.005, 0)
    driver = featsift.build_driver()
    kinds = {"normal": lambda z: z, "log-normal": np.exp, "a class of 2%": lambda z: z > 2}
    for kind, shape in kinds.items():
        passed = 0
        for seed in NOISE_SEEDS:
            y = shape(np.random.default_rng(seed + 100).normal(size=X.shape[0]))
            made = driver.execute(["checked_data"], inputs={"data": X, "target": y})
            passed += made["checked_data"].width > 1  # the fullest column always goes on
        print(f"{kind} noise: a column passed for {passed} of {len(NOISE_SEEDS)} targets")


def main() -> None:
    parts = {part.__name__: part for part in (peer, noise)}
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
