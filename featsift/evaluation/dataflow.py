"""The artifact `evaluation`. It runs the driver for each fold, so it lies above the driver."""

from typing import Any

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.dataflows.edges import find_upstream, repeats
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError
from featsift.evaluation.folds import outer_folds, with_test_rows
from featsift.evaluation.plan import Plan, refuse_both, require_held_out
from featsift.evaluation.result import Evaluation
from featsift.evaluation.scoring import in_folds


@artifact("evaluation", internal=True)
def evaluation_plan(
    checked_data: CheckedData,
    running_graph: RunningGraph,
    data: Any = None,
    target: Any = None,
    outer_cv: Any = None,
    test: Any = None,
) -> Plan:
    """The outer folds."""
    refuse_both(outer_cv, test)
    require_held_out(running_graph)
    reads_again = test is not None or checked_data.is_screened
    if reads_again and (data is None or target is None):
        raise FeatsiftError(
            "with test, or with a large sparse matrix, evaluation reads the table again. "
            "Pass inputs with data and target."
        )
    if test is not None and not running_graph.nodes["data"].is_external_input:
        raise FeatsiftError("test cannot be joined to your node data. Pass data as an input.")
    if checked_data.is_screened and "data" not in find_upstream(
        running_graph.nodes, ["checked_data"]
    ):
        raise FeatsiftError(
            "a large sparse matrix must be screened again in each fold, and your node "
            "checked_data does not read data. Make it take the matrix as data."
        )
    graph = running_graph.for_other_rows()
    if test is not None:
        return Plan(*with_test_rows(graph, data, test, target))
    inputs = {"data": data, "target": target}
    return Plan(checked_data, outer_folds(checked_data, outer_cv, graph, inputs))


@repeats("selection")
@artifact("evaluation")
def evaluation(evaluation_plan: Plan, running_graph: RunningGraph) -> Evaluation:
    """The selection's score on held-out rows, beside those of all columns and a constant."""
    return in_folds(running_graph, evaluation_plan)
