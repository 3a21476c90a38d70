"""A large sparse matrix: time, peak memory and planted columns beside a peer, and ablations.

python -m benchmarks.sparse [peer | noise | ablations]
"""

import multiprocessing
import resource
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_regression

import featsift

ROWS, COLUMNS, DENSITY = 50_000, 100_000, 0.001
PLANTED = 10
SEEDS = range(3)
NOISE_SEEDS = range(100)
ABLATIONS = {
    "as released": None,
    "a tenth of the rate": ("selectors.sparse_screen.FALSE_DISCOVERY_RATE", 0.005),
    "no test: the room is filled": ("selectors.sparse_screen.FALSE_DISCOVERY_RATE", 1.0),
    "one round": ("selectors.sparse_screen.ROUNDS", 1),
    "well-filled columns are tested too": ("selectors.sparse_input.WELL_FILLED", np.inf),
    "rows are sampled as in a dense table": ("data.splits.SCREENED_ROWS", 0),
}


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


def plant_mixture(seed: int) -> tuple[sparse.csr_array, np.ndarray, dict[str, range]]:
    """Weak rare columns, beside strong rare ones and a product of two well-filled ones."""
    rng = np.random.default_rng(seed + 100)
    rare = draw_matrix(ROWS, 5000, DENSITY, seed).sign()
    filled = rng.choice([-1, 0, 0, 1], (ROWS, 10))
    y = rare[:, :15] @ np.r_[np.full(10, 0.9), np.full(5, 10)]
    y += 0.3 * filled[:, 0] * filled[:, 1] + rng.normal(size=ROWS)
    planted = {"weak": range(10), "strong": range(10, 15), "product": range(5000, 5002)}
    return sparse.csr_array(sparse.hstack([rare, filled])), y, planted


def ablations() -> None:
    print(f"of 10 weak columns, 5 strong ones and a product's 2; means of {len(SEEDS)} seeds")
    for label, change in ABLATIONS.items():
        counts = []
        started = time.perf_counter()
        for seed in SEEDS:
            X, y, planted = plant_mixture(seed)
            with patch(f"featsift.{change[0]}", change[1]) if change else nullcontext():
                chosen = choose("featsift", X, y)
            true = [np.isin(chosen, each).sum() for each in planted.values()]
            counts.append([*true, len(chosen) - sum(true)])
        means = zip(np.mean(counts, axis=0), [*planted, "false"], strict=True)
        found = ", ".join(f"{mean:.1f} {kind}" for mean, kind in means)
        print(f"{label}: {found}; {(time.perf_counter() - started) / len(SEEDS):.0f} s", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (peer, noise, ablations)}
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
