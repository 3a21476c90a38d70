"""A run that ends in a report, and the artifacts that it gathers for one."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featsift import reading
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.errors import FeatsiftError
from featsift.execution.budget import get_deadline, with_share, within
from featsift.files import check_outputs, list_paths, replacing
from featsift.process import restoring_filters
from featsift.selection import Selection
from featsift.selection.monitoring import measure_drift
from featsift.settings import Settings, lists_settings
from featsift.settings.registry import SECOND_OPINIONS

if TYPE_CHECKING:
    from featsift.driver import Driver
    from featsift.evaluation import Evaluation

MOST_CELLS = 1_000_000  # of a table on which second opinions are cheap
MOST_COLUMNS = 5_000
DRAWING_SECONDS = 1.5
_DRAWN_SCHEMAS = ("Ranking", "Discoveries", "Verdicts", "Curve", "Clusters", "Definitions")
_DRAWN = ("base_features", "feature_tree")
_FOLDERS = re.compile(r"(?<!\S)/(?:[^\s/]+/)+")  # of a path that a library's error names


@lists_settings
@restoring_filters()
def write_report(
    data: Any,
    target: str | Sequence[str],
    path: str | os.PathLike[str],
    *,
    evaluation: "bool | Evaluation" = True,
    new_rows: Any = None,
    show_levels: bool = False,
    **settings: Any,
) -> Selection:
    """Select features as `select` does, and write an HTML report that explains them.

    The report is one file that needs no network.

    Parameters
    ----------
    data : DataFrame, array, sparse matrix or path
        The table, as for `select`.
    target : str or list of str
        The column to predict, as for `select`.
    path : str or path
        Where to write the report. An earlier file is replaced only once the new one is whole.
    evaluation : bool or Evaluation, default=True
        Whether to run `evaluate` too, which takes most of the time; or its result, if you have it.
    new_rows : DataFrame, array or path, default=None
        Later rows, which the report checks for drift as `Selection.drift` does.
    show_levels : bool, default=False
        Whether to show the levels of columns that have many or look like identifiers. By default
        the report only counts them, since they may be people's names or addresses.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    Selection
        The selection that the report describes.

    Raises
    ------
    FeatsiftError
        For the same causes as `select`, or if `path` cannot be written or is an input.

    Examples
    --------
    >>> import tempfile
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> settings = {"max_features": 2, "operators": "", "cv": 2, "evaluation": False}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     selection = featsift.write_report(table, "target", f"{folder}/report.html", **settings)
    >>> sorted(selection.features)
    ['bmi', 's5']
    """
    from featsift.driver import driver_for
    from featsift.evaluation import Evaluation, outer_folds
    from featsift.report.page import page

    if not isinstance(evaluation, bool | Evaluation):
        raise FeatsiftError("evaluation must be True, False or the result of evaluate.")
    driver = driver_for(chosen := Settings(**settings))
    check_outputs([path], [data, new_rows, chosen.previous])
    with within(chosen.time_budget):
        require_readable(new_rows)
        inputs = {"data": data, "target": target}
        checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        folds = outer_folds(checked, None, chosen, inputs) if evaluation is True else []
        artifacts, evaluated = select_and_evaluate(driver, checked, folds)
        evaluated = evaluation if isinstance(evaluation, Evaluation) else evaluated
        artifacts |= check_drift(artifacts["selection"], new_rows)
    with replacing(path) as scratch:
        scratch.write_text(page(artifacts, evaluated, show_levels=show_levels), encoding="utf-8")
    return artifacts["selection"]


def require_readable(new_rows: Any) -> None:
    """A slip in the file's name is reported before a long run."""
    if isinstance(new_rows, reading.Source | str | os.PathLike):
        reading.scan(new_rows)


def check_drift(selection: Selection, new_rows: Any) -> dict[str, Any]:
    """What the report says of the new rows. A fault in them must not lose the finished run."""
    if new_rows is None:
        return {}
    try:
        drift, notes = measure_drift(selection, new_rows)
    except FeatsiftError as error:
        cause = _drop_folders(str(error), new_rows)
        return {"drift_notes": [f"The new rows could not be checked: {cause}"]}
    return {"drift": drift, "drift_notes": notes}


def _drop_folders(message: str, source: Any) -> str:
    """The message, with only the names of the source's files. A folder's name may have spaces."""
    for path in list_paths(source.data if isinstance(source, reading.Source) else source):
        local = Path(path).expanduser()
        for folder in (local.resolve().parent, local.absolute().parent, Path(path).parent):
            message = message.replace(f"{folder}{os.sep}", "") if folder.name else message
    return _FOLDERS.sub("", message)


def select_and_evaluate(
    driver: "Driver",
    data: CheckedData,
    folds: Sequence[Split],
    also: Sequence[str] = (),
    on_fold: Callable[[int], None] = lambda fold: None,
    frontier: bool = False,
) -> "tuple[dict[str, Any], Evaluation | None]":
    """The artifacts for a report, and an evaluation if there are folds.

    Of a time budget, the selection on all rows may use half, and some is left for the report.
    The report does not show the evaluation's `frontier`.
    """
    from featsift.evaluation import in_folds

    left = get_deadline().seconds_left
    with within(max(left / 2, left - DRAWING_SECONDS)):
        with with_share(0.5 if folds else 1):
            artifacts = gathered(driver, data, also)
        if not folds:
            return artifacts, None
        return artifacts, in_folds(driver, data, folds, on_fold, artifacts["selection"], frontier)


def gathered(driver: "Driver", data: CheckedData, also: Sequence[str] = ()) -> dict[str, Any]:
    """The selection, its ancestors that can be drawn, and other methods' views if cheap.

    The artifacts in `also` are made in the selection's own run, and so share its time budget.
    """
    given = {"checked_data": data}
    names = [
        node.name
        for node in driver.what_is_upstream_of("selection")
        if node.name in _DRAWN
        or (node.tags.get("schema") in _DRAWN_SCHEMAS and node.tags.get("internal") != "true")
    ]
    names.append("feature_worth")
    if driver.config["model"] == "linear":
        names.append("linear_equation")
    artifacts = given | driver.execute([*also, "selection", *sorted(names)], overrides=given)
    if _can_spare_the_time(data, driver.config["settings"]):
        for name in SECOND_OPINIONS:
            if name not in artifacts:
                with contextlib.suppress(FeatsiftError):  # the method does not suit this table
                    artifacts |= driver.execute([name], overrides=given)
    return artifacts


def _can_spare_the_time(data: CheckedData, settings: Settings) -> bool:
    if settings.time_budget is not None or not 1 < data.width <= MOST_COLUMNS:
        return False
    # The outcomes of a long table with many classes are large, so the table's size comes first.
    return data.X.size <= MOST_CELLS and data.X.size * data.outcomes().shape[1] <= MOST_CELLS
