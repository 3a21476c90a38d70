"""Correlation pruning at 20,000 × 600, beside feature-engine's `SmartCorrelatedSelection`.

python -m benchmarks.pruning
"""

import time

import numpy as np
import polars as pl
from feature_engine.selection import SmartCorrelatedSelection

import featsift

ROWS, FAMILIES, MEMBERS, THRESHOLD = 20_000, 200, 3, 0.85


def main() -> None:
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(FAMILIES, ROWS)), MEMBERS, axis=0)
    X += rng.normal(0, 0.2, X.shape)
    columns = pl.DataFrame({f"x{at}": values for at, values in enumerate(X)})
    y = X[:30].sum(axis=0) + rng.normal(size=ROWS)
    table = columns.to_pandas()
    started = time.perf_counter()
    peer = SmartCorrelatedSelection(threshold=THRESHOLD, selection_method="variance").fit(table)
    theirs = time.perf_counter() - started
    print(f"feature-engine: {theirs:.1f} s, drops {len(peer.features_to_drop_)} columns")
    for preset in ("classic", "auto"):
        driver = featsift.build_driver(
            preset=preset, operators="", correlation_threshold=THRESHOLD, n_jobs=1
        )
        for rows in (100, ROWS):  # the first run pays for the imports
            inputs = {"data": columns.with_columns(y=y).head(rows), "target": "y"}
            started = time.perf_counter()
            given = driver.execute(["checked_data"], inputs=inputs)
            checked = time.perf_counter()
            given["base_features"] = columns.columns
            verdicts = driver.execute(["correlation_pruned_set"], given)["correlation_pruned_set"]
            ended = time.perf_counter()
        print(
            f"{preset}: {theirs / (ended - checked):.0f} times as fast, or "
            f"{theirs / (ended - started):.0f} with the check of the table; "
            f"drops {verdicts['kept'].not_().sum()} columns"
        )


if __name__ == "__main__":
    main()
