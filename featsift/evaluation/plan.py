"""What an evaluation is to do, settled before any selection is made."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.dataflows.edges import RUNS
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError
from featsift.evaluation.selecting import Selections
from featsift.model_selection.leaks import TargetLeak
from featsift.selection import Selection


class Plan(NamedTuple):
    data: CheckedData  # with a test set, the rows of both tables
    folds: Sequence[Split]
    final: Selection | None = None  # the selection on all rows, whose features join the `families`
    # Before each fold: its name, and how many folds are foreseen from it on, in scenarios too.
    on_fold: Callable[[str, int], None] = lambda name, left: None
    frontier: bool = True  # it takes over half of the time, so whoever does not show it omits it
    started: Selections | None = None  # those of the folds, if a cluster is already making them
    leaks: Sequence[TargetLeak] | None = None  # among the columns, if they were looked for already


def refuse_both(outer_cv: Any, test: Any) -> None:
    if outer_cv is not None and test is not None:
        raise FeatsiftError("outer_cv and test are two ways to hold rows out. Pass only one.")


def require_held_out(graph: RunningGraph) -> None:
    """Refuse a run in which a fold's selection would know of the rows that it is scored on."""
    if "evaluation" in (sources := graph.find_sources("selection", RUNS)):
        raise FeatsiftError(
            "selection depends on evaluation, which repeats it. Remove that dependency from your "
            "node."
        )
    graph.require_repeatable("selection")
    for name in sorted(sources & graph.overrides.keys()):
        if name != "checked_data" and graph.depends_on_rows(name):
            raise FeatsiftError(
                f"the override {name} may have seen the rows that evaluation holds out. Pass a "
                "function of that name to build_driver instead, so that each fold computes its "
                'own. For a report without an evaluation, also override "evaluation" with None.'
            )
