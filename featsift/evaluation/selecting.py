"""Whole selections on parts of one table: in turn on this machine, or side by side on a cluster."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, order_by_priority, subsample_rows
from featsift.dataflows.rerun import RunningGraph
from featsift.driver import Driver
from featsift.evaluation.folds import FoldScreens, OuterFolds
from featsift.execution.budget import NEVER, Deadline, ending_by, get_deadline, with_share
from featsift.execution.workers import Workers
from featsift.selection import Selection

Graph = Driver | RunningGraph


class Run(NamedTuple):
    selection: Selection
    seconds: float
    was_cut_short: bool


def run_selection(driver: Graph, data: CheckedData, frontier: bool = False) -> Run:
    """The driver's selection on these rows, without its frontier unless that is wanted."""
    start = time.perf_counter()
    given: dict[str, Any] = {"checked_data": data, **({} if frontier else {"tracer": None})}
    if data.is_part:  # what holds of a fold's rows, such as their number, is untrue of the table
        given["data_warnings"] = []
    selection = driver.execute(["selection"], overrides=given)["selection"]
    return Run(selection, time.perf_counter() - start, get_deadline().passed)


class Part(NamedTuple):
    """A fold's training rows, or with None the whole table."""

    number: int
    rows: np.ndarray | None

    def take(self, table: CheckedData | FoldScreens) -> CheckedData:
        if isinstance(table, FoldScreens):
            assert self.rows is not None
            return table.take(self.number, self.rows)
        return table.take(self.rows)


class Selections:
    """Every driver's selection on each part, in equal shares of the time that is left now.

    A cluster starts on them at once, so the caller can do other work before it collects them. This
    machine makes them when they are collected, each on all its threads. Use it inside `one_run`.
    """

    def __init__(
        self,
        drivers: Mapping[str, Graph],
        table: CheckedData | FoldScreens,
        parts: Sequence[Part],
        workers: Workers,
        frontier: bool = False,
    ) -> None:
        self._drivers, self._table, self._parts = drivers, table, parts
        self._frontier, self._deadline = frontier, get_deadline()
        self._on_run: Callable[[str, int], None] = lambda name, place: None
        self._cluster = workers.for_coarse_work().find_cluster()
        if self._cluster:
            graphs = {n: d._as_graph() if isinstance(d, Driver) else d for n, d in drivers.items()}
            jobs = list(self._plan_rounds(self._cluster.count_threads()))
            shared = (graphs, table, frontier, self._deadline)
            self._pieces = self._cluster.start(_select_on_worker, jobs, *shared)

    @classmethod
    def in_folds(
        cls,
        drivers: Mapping[str, Graph],
        data: CheckedData,
        folds: Sequence[Split],
        workers: Workers,
        frontier: bool = False,
        max_folds: int | None = None,
        max_rows: int | None = None,
    ) -> "Selections":
        """On the folds' training rows. If time is limited, the folds that say most come first."""
        screens = folds.screens if isinstance(folds, OuterFolds) else None
        order = range(len(folds)) if get_deadline() == NEVER else order_by_priority(data, folds)
        rows = [subsample_rows(data, train, max_rows or len(train), 0) for train, _ in folds]
        parts = [Part(number, rows[number]) for number in order[:max_folds]]
        return cls(drivers, screens or data, parts, workers, frontier)

    def announce(self, on_run: Callable[[str, int], None]) -> None:
        """`on_run` gets each driver's name and its part's place, once the earlier runs have ended.

        On a cluster, any as many others count as the earlier ones.
        """
        self._on_run = on_run
        if self._cluster:
            runs = ((name, place) for place in range(len(self._parts)) for name in self._drivers)

            def announce_next() -> None:
                if run := next(runs, None):
                    on_run(*run)

            announce_next()
            self._cluster.watch(self._pieces, announce_next)

    def collect(self) -> dict[int, list[Run]]:
        """The drivers' runs by their part's number, for as many parts as there was time."""
        if not self._cluster:
            with ending_by(self._deadline):
                return self._select_in_turn()
        runs, count = self._cluster.collect(self._pieces), len(self._drivers)
        by_part = (runs[start : start + count] for start in range(0, len(runs), count))
        found = zip(self._parts, by_part, strict=True)
        return {part.number: own for part, own in found if None not in own}

    def _select_in_turn(self) -> dict[int, list[Run]]:
        found: dict[int, list[Run]] = {}
        left = len(self._parts) * len(self._drivers)
        for place, part in enumerate(self._parts):
            data, own = part.take(self._table), found.setdefault(part.number, [])
            for name, driver in self._drivers.items():
                self._on_run(name, place)
                with with_share(1 / left):
                    own.append(run_selection(driver, data, self._frontier))
                left -= 1
            if get_deadline().seconds_left < sum(run.seconds for run in own) / 2:
                break
        return found

    def _plan_rounds(self, threads: int) -> Iterator["_Job"]:
        """As many runs as the cluster has threads make a round, and the rounds share the time."""
        runs = [(name, part) for part in self._parts for name in self._drivers]
        rounds = -(-len(runs) // threads)
        for place, (name, part) in enumerate(runs):
            yield _Job(name, part, 1 / (rounds - place // threads), part is self._parts[0])


@dataclass(frozen=True)
class _Job:
    driver: str
    part: Part
    share: float  # of the time that is left when it starts
    is_needed: bool  # even if none is


def _select_on_worker(
    job: _Job,
    graphs: Mapping[str, Graph],
    table: CheckedData | FoldScreens,
    frontier: bool,
    deadline: Deadline,
) -> Run | None:
    if deadline.passed and not job.is_needed:
        return None
    with ending_by(deadline), with_share(job.share):
        return run_selection(graphs[job.driver], job.part.take(table), frontier)
