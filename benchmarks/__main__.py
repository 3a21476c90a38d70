"""Every comparison, or those named, each in a process of its own.

python -m benchmarks DATA_FOLDER [NAME ...]

`everyday`, `business`, `history`, `related` and `text` read the folders of those names beside
DATA_FOLDER.
"""

import os
import subprocess
import sys

NAMES = (
    "quality",
    "everyday",
    "business",
    "history",
    "related",
    "events",
    "text",
    "transform_text",
    "steadiness",
    "scorecard",
    "alarms",
    "refit",
    "drift",
    "speed",
    "first_run",
    "planted",
    "scale",
    "cluster",
    "pruning",
    "stability",
    "discovery",
    "targets",
    "sparse",
    "coverage",
    "reading",
    "apply",
    "one_row",
    "sql",
    "matbench",
)
NEED_DATA = (
    "quality",
    "speed",
    "steadiness",
    "scorecard",
    "alarms",
    "refit",
    "discovery",
    "matbench",
)
ONE_THREAD = (
    "quality",
    "speed",
    "everyday",
    "business",
    "history",
    "related",
    "text",
    "planted",
    "pruning",
    "discovery",
)  # for the peers and for featsift alike
POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")

if len(sys.argv) < 2 or not os.path.isdir(sys.argv[1]) or set(sys.argv[2:]) - set(NAMES):
    sys.exit(f"{__doc__}\nThe names are {', '.join(NAMES)}.")
for name in sys.argv[2:] or NAMES:
    print(f"\n== {name}", flush=True)
    module = {"related": "history", "text": "business"}.get(name, name)
    command = [sys.executable, "-m", f"benchmarks.{module}", *[sys.argv[1]] * (name in NEED_DATA)]
    if name in ("everyday", "business", "history", "related", "text"):
        command.append(os.path.join(sys.argv[1], os.pardir, name))
    limits = dict.fromkeys(POOLS, "1") if name in ONE_THREAD else {}
    subprocess.run(command, env=os.environ | limits, check=True)
