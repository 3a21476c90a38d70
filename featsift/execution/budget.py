"""`time_budget`: one deadline for a whole call, of which each part of the work gets a share."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from featsift.libraries import load_libraries

# Of `time_budget`. The rest is for the step that is under way then, and for summing up the result.
SEARCH_SHARE = 0.9


@dataclass(frozen=True)
class Deadline:
    """A moment by the wall clock, which a worker in another process can check too."""

    at: float | None = None

    @property
    def passed(self) -> bool:
        return self.seconds_left < 0

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.at is None else self.at - time.time()


NEVER = Deadline()
_current = ContextVar("deadline", default=NEVER)


def get_deadline() -> Deadline:
    """That of the work in hand."""
    return _current.get()


def find_deadline(seconds: float | None) -> Deadline:
    """So many seconds from now, or that of the work in hand if it is sooner."""
    load_libraries()  # start-up takes none of a budget
    if seconds is None or seconds >= get_deadline().seconds_left:
        return get_deadline()
    return Deadline(time.time() + seconds)


def start_budget(time_budget: float | None) -> Deadline:
    """When a call that starts now must stop searching, if it is to return in time."""
    return find_deadline(time_budget and SEARCH_SHARE * time_budget)


@contextlib.contextmanager
def ending_by(deadline: Deadline) -> Iterator[None]:
    token = _current.set(deadline)
    try:
        yield
    finally:
        _current.reset(token)


def within(seconds: float | None) -> contextlib.AbstractContextManager[None]:
    """The block has at most so many seconds."""
    return ending_by(find_deadline(seconds))


def with_share(share: float) -> contextlib.AbstractContextManager[None]:
    """The block has this share of the time that is left. What it does not use passes on."""
    return within(share * get_deadline().seconds_left)
