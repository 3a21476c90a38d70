"""Progress by stage, on standard error: a bar on a terminal, and a line a stage in a log."""

import sys
from typing import Any, Self

from hamilton.lifecycle import NodeExecutionHook
from rich import progress
from rich.console import Console

_STAGES = {
    "input": "checking the table",
    "base": "ranking the columns",
    "pairs": "trying pair features",
    "correlation": "pruning correlated features",
    "cluster": "clustering",
    "rfecv": "eliminating",
    "tuning": "tuning LightGBM",
}


class Progress(NodeExecutionHook):
    """A run is one or more passes through the stages: the selection, then each outer fold."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
        )
        self._live = console.is_terminal
        self._task = self._bar.add_task("starting", total=1)
        self._pass, self._prefix, self._seen = 0, "", set[str]()

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def expect(self, passes: int) -> None:
        self._bar.update(self._task, total=passes)

    def next_pass(self, label: str) -> None:
        self._pass, self._prefix, self._seen = self._pass + 1, f"{label}: ", set()
        self._bar.update(self._task, completed=self._pass, description=label)
        if not self._live:
            print(f"{label} ...", file=sys.stderr)

    def run_before_node_execution(self, *, node_name: str, node_tags: dict, **_: Any) -> None:
        stage = node_tags.get("stage", "")
        if stage not in _STAGES and (node_tags.get("internal") == "true" or stage == "selection"):
            return
        if (label := _STAGES.get(stage, node_name.replace("_", " "))) not in self._seen:
            done = self._pass + min(len(self._seen) / len(_STAGES), 0.95)
            self._seen.add(label)
            self._bar.update(self._task, completed=done, description=self._prefix + label)
            if not self._live and not self._pass:
                print(f"{label} ...", file=sys.stderr)

    def run_after_node_execution(self, **_: Any) -> None:
        """Hamilton requires this hook too; the next node's start moves the bar."""
