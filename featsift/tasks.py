"""Steps for Airflow or any other scheduler: each takes paths, and gives paths as strings."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from featsift import handover, reading
from featsift.addresses import Address
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.files import Location, check_outputs, is_path, locate, replacing, replacing_all
from featsift.messages.cautions import find_new_warnings
from featsift.selection import Selection, document, load
from featsift.selection.monitoring import list_warnings, measure_drift
from featsift.selection.other_rows import OtherRows
from featsift.selection.writing import write_features
from featsift.settings import Settings, lists_settings
from featsift.settings.shared import as_boolean

if TYPE_CHECKING:
    from featsift.driver import Driver

__all__ = ["apply", "compute", "drift"]

_Path = str | os.PathLike[str]
_EVALUATION, _REPORT = "evaluation", "report"
_SPLITS = "cv digest"


@lists_settings
@reading.copying_once()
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
    """Compute artifacts, and write each to a file that a later task can use.

    A frame is written as Parquet; a selection, a list or an evaluation as JSON; and the report as
    HTML. No file is replaced until all are written.

    Parameters
    ----------
    artifacts : str or list of str
        The artifacts' names. `"evaluation"` uses nothing in `given`, which has seen the held-out
        rows. `"report"` shows a given evaluation, or else computes one.
    data : path, DataFrame, array or sparse matrix
        The table, as for `select`.
    target : str or list of str
        The column to predict, as for `select`.
    out : path
        The folder to write into, or its address. It is created if it is absent.
    given : path, dict or list of these, default=()
        What earlier tasks made: paths, or results of `compute`. They are not computed again,
        and those that are not needed are only handed on.
    outer_cv : int, splitter or list of splits, default=None
        The outer folds of `"evaluation"` and `"report"`, as for `evaluate`.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    dict of str to str
        The absolute path of each artifact, or its address without credentials, by its name. Those
        in `given` are included.

    Raises
    ------
    FeatsiftError
        If an artifact is unknown or has no Parquet or JSON form, as `tuned_model` has not; if one
        in `given` was made from other data or with a conflicting setting; if a file would
        replace an input; and as `select` does.

    Warns
    -----
    UserWarning
        For each warning about the data, the selection or the evaluation, and for each artifact that
        `time_budget` cut short, in this task or in one that made a given artifact behind it.

    Examples
    --------
    >>> import tempfile
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> from featsift import tasks
    >>> settings = {"max_features": 2, "operators": "", "cv": 2}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     ranked = tasks.compute("importance_ranking", table, "target", out=out, **settings)
    ...     paths = tasks.compute("selection", table, "target", out=out, given=ranked, **settings)
    ...     selection = featsift.load(paths["selection"])
    >>> sorted(paths)
    ['importance_ranking', 'selection']
    >>> sorted(selection.features)
    ['bmi', 's5']
    """
    from featsift.driver import driver_for, name_warnings  # not above: DAG files parse often
    from featsift.evaluation.result import from_fields, to_fields
    from featsift.execution.budget import ending_by, get_deadline, start_budget
    from featsift.report.run import REPORTING

    names = [artifacts] if isinstance(artifacts, str) else list(artifacts)
    folder = locate(out).absolute()
    driver = driver_for(chosen := Settings(**settings), further=REPORTING)
    outputs = {name: folder / f"{name}{suffix}" for name, suffix in _find_suffixes(driver, names)}
    paths, values, origins = _received(given, folder)
    for name in values:
        if outputs.get(name) == paths[name]:  # it is already where it was asked for
            del outputs[name]
    check_outputs(
        outputs.values(), [data, *chosen._list_sources(), *(paths[name] for name in values)]
    )
    if _EVALUATION in values:
        values[_EVALUATION] = from_fields(values[_EVALUATION])

    inputs = {"data": data, "target": target, "outer_cv": outer_cv}
    checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
    now = handover.Origin(checked.summary.fingerprint, _described(driver))
    for name, origin in origins.items():
        origin.require(now, paths[name])
    values["checked_data"] = checked
    if _EVALUATION in outputs or (_REPORT in names and _EVALUATION not in values):
        values |= driver.execute([_EVALUATION], {"checked_data": checked}, inputs=inputs)
    nodes, warner = [name for name in names if name != _EVALUATION], name_warnings(names)
    with ending_by(start_budget(chosen.time_budget)):
        wanted = [warner, *nodes]
        values |= driver.execute(wanted, _keep_needed(driver, wanted, values), inputs=inputs)
        spent = chosen.time_budget if get_deadline().passed else None
    cut_short = {name: _find_cut_short(driver, name, origins, spent) for name in nodes}
    notes = values[warner]
    if "selection" in names:
        selection = values["selection"]
        selection.warnings = notes = _add_cut_short(selection.warnings, cut_short.pop("selection"))
    for found in cut_short.values():
        notes = _add_cut_short(notes, found)
    if _EVALUATION in names:
        evaluated = values[_EVALUATION]
        known = [*notes, *(values["selection"].warnings if "selection" in values else ())]
        further = [*find_new_warnings(evaluated.warnings, known), evaluated.time_limit]
        notes = [*notes, *filter(None, further)]
        values[_EVALUATION] = to_fields(evaluated)

    with replacing_all(outputs.values()) as scratches:
        for name, scratch in zip(outputs, scratches, strict=True):
            behind = _settings_behind(driver, name, now.settings)
            origin = handover.Origin(now.fingerprint, behind, cut_short.get(name, {}))
            handover.write(scratch, name, values[name], origin)
    _warn(notes, stacklevel=4)  # past the decorator
    return {name: str(path) for name, path in (paths | outputs).items()}


def apply(
    selection: _Path,
    data: Any,
    *,
    out: _Path,
    passthrough: Sequence[str] = (),
    history: Any = None,
    related: Mapping[str, Any] | None = None,
    **options: Any,
) -> str:
    """Compute a saved selection's features for new rows, and stream them into a file.

    Parameters
    ----------
    selection : path
        A saved selection.
    data : path, DataFrame or array
        The raw rows: anything that `read_table` takes. Only the selection's `inputs` are needed.
    out : path
        The file to write, or its address. It ends in .parquet, .csv, .tsv or .arrow, and is
        replaced only when all rows are written.
    passthrough : str or list of str, default=()
        Columns, such as an ID, to copy after the features.
    history : path or DataFrame, default=None
        The earlier rows with their targets, as for `Selection.transform`.
    related : dict, default=None
        Each related table by its name, likewise.
    **options
        The keywords of `read_table`, such as `separator` or `sheet`.

    Returns
    -------
    str
        The absolute path of `out`, or its address without credentials.

    Raises
    ------
    FeatsiftError
        If a needed column is absent or of another type, or if `out` has another suffix or is an
        input.

    Warns
    -----
    UserWarning
        For gross drift, and for whatever was skipped or read as missing.

    Examples
    --------
    >>> import tempfile
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     selection.save(saved := f"{folder}/selection.json")
    ...     path = featsift.tasks.apply(saved, table, out=f"{folder}/new.csv", passthrough=["age"])
    ...     features = featsift.read_table(path)
    >>> features.shape, features.columns[-1]
    ((442, 3), 'age')
    """
    path = locate(out).absolute()
    others = OtherRows(history, related)
    selection = _find_earlier(selection, path)
    check_outputs([path], [selection, data, *others.list_sources()])
    copied = [passthrough] if isinstance(passthrough, str) else passthrough
    source = reading.with_options(data, options)
    _warn(write_features(load(selection), source, path, copied, others=others))
    return str(path)


def drift(
    selection: _Path,
    data: Any,
    *,
    out: _Path,
    fail: bool = False,
    history: Any = None,
    related: Mapping[str, Any] | None = None,
    **options: Any,
) -> str:
    """Check new rows for drift from those of a saved selection, and write the result to a file.

    Parameters
    ----------
    selection : path
        A saved selection.
    data : path, DataFrame or array
        The raw rows: anything that `read_table` takes.
    out : path
        The file for the frame of `Selection.drift`, or its address. It ends in .parquet or .json.
    fail : bool, default=False
        Whether drift is an error, which stops the tasks downstream. The file is written first.
    history : path or DataFrame, default=None
        The earlier rows with their targets, as for `Selection.drift`.
    related : dict, default=None
        Each related table by its name, likewise.
    **options
        The keywords of `read_table`, such as `separator` or `sheet`.

    Returns
    -------
    str
        The absolute path of `out`, or its address without credentials.

    Raises
    ------
    FeatsiftError
        If `fail` is true and a column drifted, or if `out` has another suffix or is an input.

    Warns
    -----
    UserWarning
        For each column that drifted, and for whatever was skipped or read as missing.

    Examples
    --------
    >>> import tempfile
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     selection.save(saved := f"{folder}/selection.json")
    ...     path = featsift.tasks.drift(saved, table, out=f"{folder}/drift.parquet", fail=True)
    ...     drift = featsift.read_table(path)
    >>> drift["drifted"].to_list()
    [False, False]
    """
    path = locate(out).absolute()
    fail = fail is not None and as_boolean("fail", fail)
    if (suffix := path.suffix.lower()) not in (".parquet", ".json"):
        raise FeatsiftError(f"cannot write drift to {path.name!r}. End it with .parquet or .json.")
    others = OtherRows(history, related)
    selection = _find_earlier(selection, path)
    check_outputs([path], [selection, data, *others.list_sources()])
    found, notes = measure_drift(load(selection), reading.with_options(data, options), others)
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


def _find_earlier(path: Any, out: Location) -> Any:
    """What a task returned has no credentials, so on the host of `out` it takes those of `out`."""
    found = locate(path).absolute() if is_path(path) else path
    if isinstance(found, Address) and isinstance(out, Address):
        return found.with_credentials_of(out)
    return found


def _warn(notes: Iterable[str], stacklevel: int = 3) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=stacklevel)


def _find_suffixes(driver: "Driver", names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each name with the suffix of its file. One that can have no file is refused."""
    known = driver.artifacts()
    kinds = {node.name: node.type for node in driver.list_available_variables()}
    if not names:
        raise FeatsiftError("no artifact was asked for. Name one, such as 'selection'.")
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" The artifacts are {listed(known, len(known))}."
            raise FeatsiftError(f"no artifact named {name!r}.{hint}")
        if name == _REPORT:
            yield name, handover.REPORT_SUFFIX
            continue
        kind = list[str] if name == _EVALUATION else kinds[name]
        if kind != list[str] and not issubclass(kind, pl.DataFrame | Selection):
            raise FeatsiftError(
                f"{name} has no Parquet or JSON form. Compute it with build_driver, "
                "in the task that uses it."
            )
        yield name, handover.suffix(kind)


def _keep_needed(
    driver: "Driver", names: Sequence[str], values: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that these artifacts use. A task is handed all that came before it."""
    from featsift.dataflows.edges import GATHERS, find_upstream
    from featsift.extensions import list_nodes

    needed = find_upstream(list_nodes(driver), names, until=values, tags=[GATHERS])
    return {name: value for name, value in values.items() if name in needed}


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


def _find_cut_short(
    driver: "Driver", name: str, given: Mapping[str, handover.Origin], spent: float | None
) -> dict[str, float]:
    """The artifact's `Origin.cut_short`. `spent` is this task's time_budget, if that ran out."""
    upstream = {node.name for node in driver.what_is_upstream_of(name)}
    found: dict[str, float] = {}
    for each in filter(upstream.__contains__, given):
        found |= given[each].cut_short
    if spent is not None and name not in given and "time_budget" in upstream:
        found[name] = spent
    return found


def _add_cut_short(notes: Iterable[str], cut_short: Mapping[str, float]) -> list[str]:
    added = (handover.describe_cut_short(*each) for each in cut_short.items())
    return list(dict.fromkeys([*notes, *added]))


def _received(
    given: Any, out: Location
) -> tuple[dict[str, Location], dict[str, Any], dict[str, handover.Origin]]:
    """The path, the value and the origin of each given artifact."""
    paths: dict[str, Location] = {}
    values, origins = {}, {}
    for path in dict.fromkeys(_find_earlier(each, out) for each in _paths_in(given)):
        if path.suffix == handover.REPORT_SUFFIX:  # nothing is made from a report
            paths[_REPORT] = path
            continue
        name, value, origin = handover.read(path)
        if name in paths:
            raise FeatsiftError(f"{name} is given twice, as {paths[name]} and {path}. Pass one.")
        paths[name], values[name], origins[name] = path, value, origin
    return paths, values, origins


def _paths_in(given: Any) -> Iterator[_Path]:
    if isinstance(given, str | os.PathLike):
        yield given
    elif isinstance(given, Mapping | Sequence) and not isinstance(given, bytes):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from _paths_in(each)
    else:
        raise FeatsiftError(
            f"given takes paths, not {type(given).__name__}. Pass what an earlier compute returned."
        )
