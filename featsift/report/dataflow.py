"""The artifact `report`. It runs the driver for what it shows, so it lies above the driver."""

from typing import Any

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.dataflows.edges import Gathered, gathers
from featsift.dataflows.rerun import RunningGraph
from featsift.report.contents import check_drift, gather, require_readable
from featsift.settings.registry import SECOND_OPINIONS


@gathers("selection", "evaluation", *SECOND_OPINIONS)
@artifact("report", internal=True)
def report_contents(
    checked_data: CheckedData, running_graph: RunningGraph, new_rows: Any = None
) -> Gathered:
    """The selection, the stages that can be drawn, and the evaluation."""
    require_readable(new_rows)
    return gather(running_graph, checked_data)


@artifact("report")
def report(report_contents: Gathered, new_rows: Any = None, show_levels: Any = False) -> str:
    """The HTML text of a report that explains the selection."""
    from featsift.report.page import page  # not above: it loads the plotting libraries

    artifacts = dict(report_contents.artifacts)
    evaluation = artifacts.pop("evaluation")
    drift = check_drift(artifacts["selection"], new_rows)
    return page(artifacts | drift, evaluation, show_levels=show_levels)
