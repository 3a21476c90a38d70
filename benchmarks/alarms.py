"""How often `evaluate` would doubt its score, on public tables that hold no known leak.

    python -m benchmarks.alarms DATA_FOLDER

Every folder beside DATA_FOLDER that has a `manifest.json` is read, with the `time` and `groups`
that it names.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import featsift
from featsift.data.structure import find_clock
from featsift.data.subjects import find_subjects
from featsift.model_selection import leaks


def list_tables(root: Path) -> Iterator[tuple[Path, dict]]:
    for manifest in sorted(root.glob("*/manifest.json")):
        for name, about in json.loads(manifest.read_text()).items():
            path = manifest.parent / f"{name}.parquet"
            settings = {key: about.get(key) for key in ("task", "time", "groups")}
            yield path if path.exists() else manifest.parent / name / "main.parquet", settings


def find_doubts(path: Path, settings: dict) -> dict[str, str | None]:
    made = featsift.build_driver(n_jobs=1, **settings).execute(
        ["checked_data", "selection"], inputs={"data": path, "target": "target"}
    )
    data, features = made["checked_data"], made["selection"]._chosen
    found = [*leaks.find_in_columns(data), *leaks.find_in_features(data, features)]
    subjects = find_subjects(data, data.names)
    return {
        "table": path.parent.name if path.stem == "main" else path.stem,
        "leak": ", ".join(name for each in found for name in each.features) or None,
        "repeated ID": subjects and subjects.column,
        "clock": find_clock(data, features) if data.time is None else None,
    }


def main(folder: Path) -> None:
    results = pl.DataFrame([find_doubts(*each) for each in list_tables(folder.resolve().parent)])
    with pl.Config(tbl_rows=-1, tbl_width_chars=120, fmt_str_lengths=50):
        print(results.filter(pl.any_horizontal(pl.exclude("table").is_not_null())), results.count())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
