"""`write_report`: a run that ends in a report."""

import os
from collections.abc import Sequence
from typing import Any

from featsift.driver import driver_for
from featsift.errors import FeatsiftError
from featsift.evaluation import Evaluation
from featsift.evaluation import dataflow as evaluation_dataflow
from featsift.files import check_outputs, replacing
from featsift.process import restoring_filters
from featsift.reading import copying_once
from featsift.report import dataflow
from featsift.report.contents import require_readable
from featsift.selection import Selection
from featsift.settings import Settings, lists_settings

# The dataflows that lie above the driver, since their nodes run it.
REPORTING = (evaluation_dataflow, dataflow)


@lists_settings
@restoring_filters()
@copying_once()
def write_report(
    data: Any,
    target: str | Sequence[str],
    path: str | os.PathLike[str],
    *,
    evaluation: bool | Evaluation = True,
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
    if not isinstance(evaluation, bool | Evaluation):
        raise FeatsiftError("evaluation must be True, False or the result of evaluate.")
    driver = driver_for(chosen := Settings(**settings), further=REPORTING)
    check_outputs([path], [data, new_rows, *chosen._list_sources()])
    require_readable(new_rows)
    inputs = {"data": data, "target": target, "new_rows": new_rows, "show_levels": show_levels}
    overrides = {} if evaluation is True else {"evaluation": evaluation or None}
    made = driver.execute(["selection", "report"], overrides, inputs=inputs)
    with replacing(path) as scratch:
        scratch.write_text(made["report"], encoding="utf-8")
    return made["selection"]
