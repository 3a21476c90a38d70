"""What a report shows: the selection, its stages, its evaluation and the drift of new rows."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from featsift import reading
from featsift.data.dataset import CheckedData
from featsift.dataflows.edges import RUNS, Gathered, find_upstream
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError
from featsift.evaluation import Evaluation
from featsift.evaluation.scoring import start_folds
from featsift.execution.budget import get_deadline, with_share, within
from featsift.files import list_paths
from featsift.selection import Selection
from featsift.selection.monitoring import measure_drift
from featsift.settings import Settings
from featsift.settings.registry import SECOND_OPINIONS

MOST_CELLS = 1_000_000  # of a table on which second opinions are cheap
MOST_COLUMNS = 5_000
DRAWING_SECONDS = 1.5
_DRAWN_SCHEMAS = ("Ranking", "Discoveries", "Verdicts", "Curve", "Clusters", "Definitions")
_DRAWN = ("base_features", "feature_tree")
_FOLDERS = re.compile(r"(?<!\S)/(?:[^\s/]+/)+")  # of a path that a library's error names


def gather(graph: RunningGraph, data: CheckedData) -> Gathered:
    """The artifacts for a report, with the run's other outputs. `evaluation` may be None.

    Of a time budget, the selection on all rows may use half, and some is left for the drawing.
    """
    given = {"checked_data": data}
    plan = None
    if "evaluation" not in graph.overrides:  # first, so that bad folds are refused at once
        plan = graph.execute(["evaluation_plan"], given)["evaluation_plan"]
    others = [name for name in graph.outputs if "report_contents" not in graph.find_sources(name)]
    later = [name for name in others if "evaluation" in graph.find_sources(name, RUNS)]
    if plan:  # a report does not show the frontier, but whoever asks for `evaluation` may
        plan = start_folds(graph, plan._replace(frontier=bool(later)))
    left = get_deadline().seconds_left
    with within(max(left / 2, left - DRAWING_SECONDS)):
        with with_share(0.5 if plan else 1):
            gathered = gather_selection(graph, data, [n for n in others if n not in later])
        if plan:
            plan = plan._replace(final=gathered.artifacts["selection"])
        evaluation = graph.execute(["evaluation"], given | {"evaluation_plan": plan})["evaluation"]
    if not isinstance(evaluation, Evaluation | None):
        raise FeatsiftError(
            f"report needs the result of evaluate as evaluation, or None, and yours is a "
            f"{type(evaluation).__name__}. Give your node or override another name."
        )
    gathered.artifacts["evaluation"] = evaluation
    return gathered


def gather_selection(graph: RunningGraph, data: CheckedData, also: Sequence[str]) -> Gathered:
    """The selection, its ancestors that can be drawn, and other methods' views if cheap.

    The artifacts in `also` are made in the selection's own run, and so share its time budget.
    """
    given = {"checked_data": data}
    upstream = find_upstream(graph.nodes, ["selection"], until=graph.overrides)
    names = [
        node.name
        for node in map(graph.nodes.__getitem__, upstream)
        if node.name in _DRAWN
        or (node.tags.get("schema") in _DRAWN_SCHEMAS and node.tags.get("internal") != "true")
    ]
    names.append("feature_worth")
    if graph.settings.model == "linear":
        names += ["linear_equation", *["scorecard"] * (len(data.classes) == 2)]
    if data.is_unextended and graph.settings.runs_core_flow:
        names.append("extended_data")
    names = ["selection", *sorted(names)]
    made = graph.execute([*also, *names], given)
    artifacts = given | {name: made[name] for name in names}
    artifacts["checked_data"] = artifacts.pop("extended_data", data)
    # The other methods see no features from other rows, and so would judge another table.
    if not artifacts["checked_data"].derived and _can_spare_the_time(data, graph.settings):
        for name in SECOND_OPINIONS:
            if name not in artifacts:
                with contextlib.suppress(FeatsiftError):  # the method does not suit this table
                    artifacts |= (
                        {name: made[name]} if name in made else graph.execute([name], given)
                    )
    return Gathered(artifacts, {name: made[name] for name in also})


def _can_spare_the_time(data: CheckedData, settings: Settings) -> bool:
    if settings.time_budget is not None or not 1 < data.width <= MOST_COLUMNS:
        return False
    # The outcomes of a long table with many classes are large, so the table's size comes first.
    return data.X.size <= MOST_CELLS and data.X.size * data.outcomes().shape[1] <= MOST_CELLS


def require_readable(new_rows: Any) -> None:
    """A slip in the file's name is reported before a long run."""
    if isinstance(new_rows, reading.Source | str | os.PathLike):
        reading.can_scan(new_rows)  # how to read it is known only once there is a selection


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
        resolved = path.resolve() if isinstance(path, Path) else path
        for folder in (resolved.parent, path.absolute().parent, path.parent):
            message = message.replace(f"{folder}{os.sep}", "") if folder.name else message
    return _FOLDERS.sub("", message)
