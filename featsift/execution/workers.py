"""Where independent pieces of work run."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from joblib import effective_n_jobs

from featsift.execution import remote, threads
from featsift.execution.budget import Deadline, find_deadline
from featsift.execution.cluster import Cluster

Result = TypeVar("Result")

_connections: ContextVar[dict[str, Cluster]] = ContextVar("connections")


@dataclass
class Workers:
    """Runs folds, subsamples and blocks side by side.

    Each piece uses one thread, so the result never depends on the number of cores. Most pieces
    take less time than sending them would, so only those of `for_coarse_work` go to a cluster.
    """

    n_jobs: int = 1
    scheduler: str | None = None
    deadline: Deadline = field(default_factory=Deadline)
    is_coarse: bool = False

    @classmethod
    def starting_now(cls, n_jobs: int, scheduler: str | None, seconds: float | None) -> "Workers":
        with one_run():  # a wrong address is refused now, and not after the first selection
            cls(n_jobs, scheduler).for_coarse_work().find_cluster()
        return cls(n_jobs, scheduler, find_deadline(seconds))

    def for_coarse_work(self) -> "Workers":
        """For outer folds, methods, halves of the rows and tuning trials."""
        return replace(self, is_coarse=True)

    def find_cluster(self) -> Cluster | None:
        """The one that takes this work, if any. Call this inside `one_run`."""
        if self.scheduler is None or not self.is_coarse or threads.in_a_piece.get():
            return None
        if self.scheduler not in (connections := _connections.get()):
            connections[self.scheduler] = Cluster(self.scheduler)
        return connections[self.scheduler]

    def count_threads(self) -> int:
        """How many pieces can run at once."""
        with one_run():
            cluster = self.find_cluster()
            return cluster.count_threads() if cluster else effective_n_jobs(self.n_jobs)

    def map(self, work: Callable[..., Result], items: Iterable[Any], *shared: Any) -> list[Result]:
        """`work(item, *shared)` for each item, in order.

        `work` is a module-level function, and the large values go in `shared`, so that a cluster
        is sent them once. A `map` within a piece runs in that piece's thread.
        """
        pieces = list(items)
        with one_run():
            if pieces and (cluster := self.find_cluster()):
                return cluster.collect(cluster.start(work, pieces, *shared))
        is_spread = len(pieces) > 1 and not threads.in_a_piece.get()
        if is_spread and (cores := effective_n_jobs(self.n_jobs)) > 1:
            return threads.side_by_side(work, pieces, shared, cores)
        results = []
        for piece in pieces:
            remote.raise_if_stopped()
            results.append(work(piece, *shared))
        return results


@contextlib.contextmanager
def one_run() -> Iterator[dict[str, Cluster]]:
    """A cluster stays connected, and keeps its tables, until the outermost such block ends."""
    if (connections := _connections.get(None)) is not None:
        yield connections
        return
    token = _connections.set(connections := {})
    try:
        yield connections
    finally:
        _connections.reset(token)
        for cluster in connections.values():
            cluster.close()
