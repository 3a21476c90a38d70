"""Progress by stage, on standard error: a bar on a terminal, and a line a stage in a log."""

import sys
import time
from typing import Any, Self

from hamilton.lifecycle import NodeExecutionHook
from rich import progress
from rich.console import Console

from featsift.compiling import count_compile_seconds
from featsift.execution.budget import get_deadline

LONG_RUN_SECONDS = 10  # from then on, the time left is shown
_STAGES = {
    "input": "checking the table",
    "base": "ranking the columns",
    "pairs": "generating features",
    "correlation": "pruning correlated features",
    "cluster": "clustering",
    "rfecv": "eliminating",
    "tuning": "tuning LightGBM",
}
_ENDS = ("selection", "evaluation", "report")  # which sum up the stages, or run them


class Progress(NodeExecutionHook):
    """A run is one or more passes through the stages: the selection, then each outer fold.

    The time left is worked out from the pace so far, and is at most what `time_budget` leaves.
    """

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
        self._passes, self._started, self._deadline = 1, _read_clock(), get_deadline()

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def expect(self, passes: int) -> None:
        self._passes = passes
        self._bar.update(self._task, total=passes)

    def next_pass(self, label: str) -> None:
        self._pass, self._prefix, self._seen = self._pass + 1, f"{label}: ", set()
        self._show(label, self._pass, in_log=True)

    def run_before_node_execution(self, *, node_name: str, node_tags: dict, **_: Any) -> None:
        stage = node_tags.get("stage", "")
        if stage == "other_rows":  # shown with the table's check, since most runs skip it
            stage = "input"
        if stage not in _STAGES and (node_tags.get("internal") == "true" or stage in _ENDS):
            return
        if (label := _STAGES.get(stage, node_name.replace("_", " "))) not in self._seen:
            done = self._pass + min(len(self._seen) / len(_STAGES), 0.95)
            self._seen.add(label)
            self._show(self._prefix + label, done, in_log=not self._pass)

    def run_after_node_execution(self, **_: Any) -> None:
        """Hamilton requires this hook too; the next node's start moves the bar."""

    def _show(self, label: str, done: float, *, in_log: bool) -> None:
        elapsed = _read_clock() - self._started
        if done and elapsed >= LONG_RUN_SECONDS and done < self._passes:
            left = min(elapsed * (self._passes - done) / done, self._deadline.seconds_left)
            label += f", about {_say_duration(left)} left"
        self._bar.update(self._task, completed=done, description=label)
        if in_log and not self._live:
            print(f"{label} ...", file=sys.stderr)


def _read_clock() -> float:
    """It stands still while kernels are compiled, which no later pass does again."""
    return time.monotonic() - count_compile_seconds()


def _say_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
