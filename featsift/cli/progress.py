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
# Each stage's label, and the usual share of the selection's time that has passed when it starts.
_STAGES = {
    "input": ("checking the table", 0.0),
    "base": ("ranking the columns", 0.02),
    "pairs": ("generating features", 0.15),
    "correlation": ("pruning correlated features", 0.38),
    "cluster": ("clustering", 0.4),
    "rfecv": ("eliminating", 0.42),
    "previous": ("eliminating", 0.42),  # a run without `previous` passes through it too
    "selection": ("scoring each size", 0.55),
    "tuning": ("tuning LightGBM", 0.0),
}
_ENDS = ("evaluation", "report")  # which run the stages
_LEAST_SHARE = 0.15  # of the selection, before which its pace says too little
_SELECTED_SHARE = 0.8  # when only a report's further views are left
# As multiples of the time of one outer fold's selection:
_SELECTION = 2.0  # on all rows, with its frontier and what a report adds
_ENDING = 1.0  # the scoring of every fold's selection, and the outputs


class Progress(NodeExecutionHook):
    """A run is a selection, then any outer folds, and then their scoring.

    The time left follows from the pace of the folds that have ended, or until then from that of
    the selection. It is at most what `time_budget` leaves. Tuning has no pace in common with the
    rest, so nothing is foretold until it has ended.
    """

    def __init__(self, *, tunes: bool = False) -> None:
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
        self._started, self._deadline = _read_clock(), get_deadline()
        self._is_tuning_due, self._tuning_started, self._tuning_seconds = tunes, 0.0, 0.0
        self._prefix, self._seen, self._share = "", set[str](), 0.0
        self._folds_left = 0  # with the one under way
        self._fold_starts: list[float] = []

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def expect_folds(self, count: int) -> None:
        self._folds_left = count

    def show_fold(self, label: str, left: int) -> None:
        """A fold starts, or with the same number `left` as before, another method's turn in it."""
        if not self._fold_starts or left != self._folds_left:
            self._fold_starts.append(self._count_seconds())
        self._folds_left, self._prefix, self._seen = left, f"{label}: ", set()
        self._show(label, in_log=True)

    def run_before_node_execution(self, *, node_name: str, node_tags: dict, **_: Any) -> None:
        stage = node_tags.get("stage", "")
        if stage == "other_rows":  # shown with the table's check, since most runs skip it
            stage = "input"
        if node_tags.get("internal") == "true" or stage in _ENDS:
            return
        label, share = _STAGES.get(stage, (node_name.replace("_", " "), 0.0))
        if label not in self._seen:
            self._seen.add(label)
            self._share = max(self._share, share)
            self._show(self._prefix + label, in_log=not self._fold_starts)
        if stage == "tuning":
            self._tuning_started = _read_clock()

    def run_after_node_execution(self, *, node_name: str, node_tags: dict, **_: Any) -> None:
        if node_name == "selection":
            self._share = _SELECTED_SHARE
        if node_tags.get("stage") == "tuning" and node_tags.get("internal") != "true":
            self._tuning_seconds += _read_clock() - self._tuning_started
            self._is_tuning_due = False

    def _count_seconds(self) -> float:
        return _read_clock() - self._started - self._tuning_seconds

    def _predict_seconds_left(self) -> float | None:
        now, starts = self._count_seconds(), self._fold_starts
        folds = self._folds_left + _ENDING if self._folds_left else 0
        if len(starts) > 1:
            pace = (starts[-1] - starts[0]) / (len(starts) - 1)
        elif self._is_tuning_due or self._share < _LEAST_SHARE:
            return None
        elif starts:
            pace = starts[0] / _SELECTION
        else:
            pace = now / self._share / _SELECTION
            return pace * (folds + (1 - self._share) * _SELECTION)
        return pace * folds - min(pace, now - starts[-1])

    def _show(self, label: str, *, in_log: bool) -> None:
        if (left := self._predict_seconds_left()) is not None:
            left = max(0.0, min(left, self._deadline.seconds_left))
            elapsed = _read_clock() - self._started
            self._bar.update(self._task, completed=elapsed, total=elapsed + left)
            if elapsed >= LONG_RUN_SECONDS:
                label += f", about {_say_duration(left)} left"
        self._bar.update(self._task, description=label)
        if in_log and not self._live:
            print(f"{label} ...", file=sys.stderr)


def _read_clock() -> float:
    """It stands still while kernels are compiled, which no later pass does again."""
    return time.monotonic() - count_compile_seconds()


def _say_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
