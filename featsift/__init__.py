"""Turn a wide table into a few good features, with reasons and held-out scores."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from featsift.libraries import pausing_garbage_collector as _pausing_garbage_collector

if TYPE_CHECKING:
    from featsift import schemas, tasks
    from featsift.api import build_driver, select
    from featsift.comparison import compare
    from featsift.data.dataset import CheckedData
    from featsift.dataflows import DATAFLOWS
    from featsift.errors import FeatsiftError
    from featsift.evaluation import evaluate
    from featsift.reading import read_table
    from featsift.report import plot
    from featsift.report.graph import lineage
    from featsift.report.run import write_report
    from featsift.selection import Selection, load
    from featsift.settings import Settings
    from featsift.settings.other_rows import Related
    from featsift.sifter import FeatureSifter

# Imported on first use, so that `--help`, `load` and `transform` need no Hamilton and no booster.
_HOMES = {
    "DATAFLOWS": "dataflows",
    "CheckedData": "data.dataset",
    "FeatsiftError": "errors",
    "FeatureSifter": "sifter",
    "Related": "settings.other_rows",
    "Selection": "selection",
    "Settings": "settings",
    "build_driver": "api",
    "compare": "comparison",
    "evaluate": "evaluation",
    "lineage": "report.graph",
    "load": "selection",
    "read_table": "reading",
    "select": "api",
    "write_report": "report.run",
}
_MODULES = {"plot": "report.plot", "schemas": "schemas", "tasks": "tasks"}

__all__ = [
    "DATAFLOWS",
    "CheckedData",
    "FeatsiftError",
    "FeatureSifter",
    "Related",
    "Selection",
    "Settings",
    "build_driver",
    "compare",
    "evaluate",
    "lineage",
    "load",
    "plot",
    "read_table",
    "schemas",
    "select",
    "tasks",
    "write_report",
]


def __getattr__(name: str) -> object:
    if name == "__version__":
        return _import_module("importlib.metadata").version("featsift")
    with _pausing_garbage_collector():
        if name in _MODULES:
            return _import_module(f"featsift.{_MODULES[name]}")
        if name in _HOMES:
            return getattr(_import_module(f"featsift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'featsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
