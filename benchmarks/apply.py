"""`featsift apply` on 20 million Parquet rows: memory and time beside the same query in Polars.

python -m benchmarks.apply
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from polars.testing import assert_frame_equal

import featsift

ROWS, BATCH, COLUMNS, GOAL_MB = 20_000_000, 500_000, 12, 1000
# Run from a small process of its own, as a child's peak memory starts from its parent's.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))
"""
PLAIN = """
import polars as pl
features = pl.col("x0") / pl.col("x1"), pl.col("x2") * pl.col("x3"), "x4", "x5"
pl.scan_parquet("rows.parquet").select(
    features[0].alias("x0/x1"), features[1].alias("x2*x3"), *features[2:]
).sink_parquet("plain.parquet")
"""


def batch(seed: int, rows: int = BATCH) -> pl.DataFrame:
    values = np.random.default_rng(seed).uniform(1, 3, (rows, COLUMNS))
    return pl.DataFrame(values, schema=[f"x{n}" for n in range(COLUMNS)])


def selection() -> featsift.Selection:
    """Two pairs and two columns, given as overrides so that the peer can spell the same query."""
    names = ["x0/x1", "x2*x3", "x4", "x5"]
    pairs = {"kind": ["ratio", "product"], "inputs": [["x0", "x1"], ["x2", "x3"]]}
    kept = {"kept": True, "stage": "rfecv", "code": "given", "related": "", "reason": "given"}
    overrides = {
        "feature_definitions": pl.DataFrame({"feature": names[:2], **pairs}),
        "rfecv_support": pl.DataFrame({"feature": names, **kept}),
    }
    inputs = {"data": batch(0, 200).with_columns(y=pl.col("x4") + pl.col("x5")), "target": "y"}
    return featsift.build_driver(cv=2).execute(["selection"], overrides, inputs=inputs)["selection"]


def measured(folder: Path, *arguments: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes of one Python process, its start included."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE, *arguments], cwd=folder)
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        selection().save(folder / "selection.json")
        schema = batch(0, 1).to_arrow().schema
        with pq.ParquetWriter(folder / "rows.parquet", schema, use_dictionary=False) as file:
            for seed in range(ROWS // BATCH):
                file.write_table(batch(seed).to_arrow())
        size = (folder / "rows.parquet").stat().st_size / 1e9
        command = "-m featsift apply selection.json rows.parquet --out ours.parquet"
        ours, plain = measured(folder, *command.split()), measured(folder, "-c", PLAIN)
        results = [pl.read_parquet(folder / f"{who}.parquet") for who in ("ours", "plain")]
        assert_frame_equal(*results, check_exact=True, check_column_order=False)
    print(f"{ROWS:,} rows of {COLUMNS} columns ({size:.1f} GB); both outputs are equal")
    for who, (seconds, megabytes) in (("featsift apply", ours), ("plain Polars", plain)):
        print(f"{who:15} {seconds:5.1f} s of CPU  {megabytes:5.0f} MB at the peak")
    print(f"ratio: {ours[0] / plain[0]:.2f} in time, {ours[1] / plain[1]:.2f} in memory")
    print(f"goal, under {GOAL_MB:,} MB: {'met' if ours[1] < GOAL_MB else 'missed'}")


if __name__ == "__main__":
    main()
