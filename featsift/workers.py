"""Where independent pieces of work run, and how long they may go on."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

Result = TypeVar("Result")


@dataclass(frozen=True)
class Deadline:
    """A moment by the wall clock, which a worker in another process can check too."""

    at: float | None = None

    @property
    def passed(self) -> bool:
        return self.at is not None and time.time() > self.at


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
        return cls(n_jobs, scheduler, Deadline(None if seconds is None else time.time() + seconds))

    def map(self, work: Callable[..., Result], items: Iterable[Any], *shared: Any) -> list[Result]:
        """`work(item, *shared)` for each item, in order.

        `work` is a module-level function, and the large values go in `shared`, so that a cluster
        is sent them once.
        """
        pieces = list(items)
        threads = min(effective_n_jobs(self.n_jobs), len(pieces))
        if threads <= 1:
            return [work(piece, *shared) for piece in pieces]
        return Parallel(threads, backend="threading")(delayed(work)(p, *shared) for p in pieces)
