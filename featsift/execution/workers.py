"""Where independent pieces of work run."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from joblib import effective_n_jobs

from featsift.execution import threads
from featsift.execution.budget import Deadline, find_deadline
from featsift.execution.cluster import Cluster

Result = TypeVar("Result")

_connections: ContextVar[dict[str, Cluster]] = ContextVar("connections")


@dataclass
class Workers:
    """Runs folds, subsamples and blocks side by side.

    Each piece uses one thread, so the result never depends on the number of cores.
    """

    n_jobs: int = 1
    scheduler: str | None = None
    deadline: Deadline = field(default_factory=Deadline)

    @classmethod
    def starting_now(cls, n_jobs: int, scheduler: str | None, seconds: float | None) -> "Workers":
        return cls(n_jobs, scheduler, find_deadline(seconds))

    def map(self, work: Callable[..., Result], items: Iterable[Any], *shared: Any) -> list[Result]:
        """`work(item, *shared)` for each item, in order.

        `work` is a module-level function, and the large values go in `shared`, so that a cluster
        is sent them once. A `map` within a piece runs in that piece's thread.
        """
        pieces = list(items)
        spread = bool(pieces) and not threads.in_a_piece.get()
        if spread and self.scheduler is not None:
            with one_run() as connections:
                if self.scheduler not in connections:
                    connections[self.scheduler] = Cluster(self.scheduler)
                return connections[self.scheduler].map(work, pieces, shared)
        if spread and len(pieces) > 1 and (cores := effective_n_jobs(self.n_jobs)) > 1:
            return threads.side_by_side(work, pieces, shared, cores)
        return [work(piece, *shared) for piece in pieces]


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
