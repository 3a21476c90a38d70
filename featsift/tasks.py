"""Steps for Airflow or any other scheduler: each takes paths, and gives paths as strings."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from featsift import handover, reading
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.files import replacing
from featsift.selection import Selection, document, load
from featsift.selection.monitoring import list_warnings, measure_drift
from featsift.selection.writing import write_features
from featsift.settings import Settings, lists_settings

if TYPE_CHECKING:
    from featsift.driver import Driver

__all__ = ["apply", "compute", "drift"]

_Path = str | os.PathLike[str]
_EVALUATION = "evaluation"
_SPLITS = "cv digest"


@lists_settings
def compute(
    artifacts: str | Sequence[str],
    data: Any,
    target: str | Sequence[str],
    *,
    out: _Path,
    given: Any = (),
    outer_cv: Any = None,
    **settings: Any,
) -> dict[str, str]:
    """Write the named artifacts into the folder `out`, and return each one's path by its name.

    `given` holds what earlier tasks made: a path, a result of `compute`, or a list of these. They
    are used, not computed again, and their paths are in the result too. One that was made from
    other data or with a conflicting setting is refused.

    The name "evaluation" asks for `featsift.evaluate`, with its `outer_cv`. It uses nothing that
    is given, since that has seen the held-out rows. Other keywords are those of `Settings`.
    """
    from featsift.driver import driver_for, name_warnings  # not above: DAG files parse often

    names, folder = [artifacts] if isinstance(artifacts, str) else list(artifacts), _local(out)
    driver = driver_for(Settings(**settings))
    _check_names(driver, names)
    inputs = {"data": data, "target": target}
    checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
    now = handover.Origin(checked.table["fingerprint"], _described(driver))
    paths, values = _received(given, now)
    overrides = {name: value for name, value in values.items() if name != _EVALUATION}
    overrides["checked_data"] = checked
    warner = name_warnings(names)
    nodes = [warner, *(name for name in names if name != _EVALUATION)]
    values |= driver.execute(nodes, overrides, inputs=inputs)
    if _EVALUATION in names:
        values[_EVALUATION] = _evaluation(driver, checked, outer_cv, inputs)
    with ExitStack() as stack:  # no file is replaced until all are written
        for name in names:
            paths[name] = folder / f"{name}{handover.suffix(values[name])}"
            origin = handover.Origin(now.fingerprint, _settings_behind(driver, name, now.settings))
            handover.write(stack.enter_context(replacing(paths[name])), name, values[name], origin)
    _warn(values["selection"].warnings if "selection" in names else values[warner])
    return {name: str(path) for name, path in paths.items()}


def apply(
    selection: _Path, data: Any, *, out: _Path, passthrough: Sequence[str] = (), **options: Any
) -> str:
    """Stream a saved selection's features for `data` into the file `out`, and return its path.

    `out` ends in .parquet, .csv, .tsv or .arrow. `passthrough` columns, such as an ID, are copied.
    Other keywords are those of `read_table`.
    """
    path = _local(out)
    copied = [passthrough] if isinstance(passthrough, str) else passthrough
    _warn(write_features(load(selection), reading.with_options(data, options), path, copied))
    return str(path)


def drift(selection: _Path, data: Any, *, out: _Path, fail: bool = False, **options: Any) -> str:
    """Write a saved selection's `drift(data)` into the file `out`, and return its path.

    `out` ends in .parquet or .json. Each column that drifted is warned of. With `fail` it is an
    error, raised once the file is written, which stops the tasks downstream.
    Other keywords are those of `read_table`.
    """
    path = _local(out)
    if (suffix := path.suffix.lower()) not in (".parquet", ".json"):
        raise FeatsiftError(f"cannot write drift to {path.name!r}. End it with .parquet or .json.")
    saved = load(selection)
    if reading.holds(data, path) or (path.exists() and path.samefile(_local(selection))):
        raise FeatsiftError(f"{path} is an input, or would be part of one. Write somewhere else.")
    found, notes = measure_drift(saved, reading.with_options(data, options))
    with replacing(path) as scratch:
        (found.write_json if suffix == ".json" else found.write_parquet)(scratch)
    alarms = list_warnings(found)
    _warn([*notes, *alarms])
    if fail and alarms:
        raise FeatsiftError(
            f"{listed(found.filter('drifted')['column'])} drifted: {path} says how. "
            "Mend the new rows, or select again on recent ones."
        )
    return str(path)


def _local(path: _Path) -> Path:
    if "://" in os.fspath(path):
        raise FeatsiftError(f"{path} is an address, not a local path. Use a mounted folder.")
    return Path(path).expanduser().absolute()


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def _check_names(driver: "Driver", names: Sequence[str]) -> None:
    known = [*driver.artifacts(), _EVALUATION]
    if not names:
        raise FeatsiftError("no artifact was asked for. Name one, such as 'selection'.")
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" The artifacts are {listed(known, len(known))}."
            raise FeatsiftError(f"no artifact named {name!r}.{hint}")
        kind = list[str] if name == _EVALUATION else driver.graph.nodes[name].type
        if kind != list[str] and not issubclass(kind, pl.DataFrame | Selection):
            raise FeatsiftError(
                f"{name} has no Parquet or JSON form. Compute it with build_driver, "
                "in the task that uses it."
            )


def _described(driver: "Driver") -> dict[str, Any]:
    described = document.plain(driver.config["settings"].described())
    if isinstance(cv := driver.config["cv"], tuple):  # its description only counts the splits
        rows = repr([[side.tolist() for side in split] for split in cv])
        described[_SPLITS] = hashlib.sha256(rows.encode()).hexdigest()[:16]
    return described


def _settings_behind(driver: "Driver", name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that this artifact or any of its ancestors reads."""
    if name == _EVALUATION:
        return dict(settings)
    read = {"preset", *(node.name for node in driver.what_is_upstream_of(name))}
    read |= {_SPLITS} if "cv" in read else set()
    if not read & {"feature_definitions", "settings"} and name != "feature_definitions":
        read.discard("operators")  # a ranking of the columns serves with any operators
    return {key: value for key, value in settings.items() if key in read or "settings" in read}


def _received(given: Any, now: handover.Origin) -> tuple[dict[str, Path], dict[str, Any]]:
    paths: dict[str, Path] = {}
    values = {}
    for path in dict.fromkeys(_paths_in(given)):
        name, value, origin = handover.read(path)
        origin.require(now, path)
        if name in paths:
            raise FeatsiftError(f"{name} is given twice, as {paths[name]} and {path}. Pass one.")
        paths[name], values[name] = path, value
    return paths, values


def _paths_in(given: Any) -> Iterator[Path]:
    if isinstance(given, str | os.PathLike):
        yield _local(given)
    elif isinstance(given, Mapping | Sequence) and not isinstance(given, bytes):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from _paths_in(each)
    else:
        raise FeatsiftError(
            f"given takes paths, not {type(given).__name__}. Pass what an earlier compute returned."
        )


def _evaluation(
    driver: "Driver", checked: Any, outer_cv: Any, inputs: dict[str, Any]
) -> dict[str, Any]:
    from featsift import evaluation
    from featsift.execution.budget import within

    folds = evaluation.outer_folds(checked, outer_cv, driver.config["settings"], inputs)
    with within(driver.config["time_budget"]):
        result = vars(evaluation.in_folds(driver, checked, folds))
    return {k: v.to_dicts() if isinstance(v, pl.DataFrame) else v for k, v in result.items()}
