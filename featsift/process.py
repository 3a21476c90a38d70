"""Changes to the whole process, made so that threads can overlap and still leave no trace.

Also the check that a forked process can work.
"""

import contextlib
import functools
import operator
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from featsift.errors import FeatsiftError

FORK_SECONDS = 5  # for a query that takes a millisecond
_FIRST_PROCESS = os.getpid()

Context = contextlib.AbstractContextManager[Any]


class Shared:
    """A context that the first thread in enters, and the last one out leaves.

    A context that saves a global value and restores it cannot overlap with itself: the second
    thread would save the first one's change, and restore that for good.
    """

    def __init__(self, make_context: Callable[[], Context]) -> None:
        self._make_context = make_context
        self._lock = threading.Lock()
        self._users = 0
        self._entered = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._entered.enter_context(self._make_context())
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._entered.close()


class _ThreadState(threading.local):
    """`ignores` takes a class of warning. Every class is truthy, so `bool` takes them all."""

    ignores: Callable[[type], bool] = operator.not_


class _ByThread(type):
    # Built-ins only: Python code would let another thread free the filters during their search.
    __subclasscheck__ = property(operator.attrgetter("thread.ignores"))


class _InQuietThread(Warning, metaclass=_ByThread):
    """To a filter, the base of every warning in a quiet thread, and of none elsewhere."""

    thread = _ThreadState()


_FILTER = ("ignore", None, _InQuietThread, None, 0)
_shared_filters = Shared(warnings.catch_warnings)


@contextlib.contextmanager
def restoring_filters() -> Iterator[None]:
    """Put the warning filters back afterwards.

    scikit-learn and others call `catch_warnings`, and two such calls that overlap in threads
    leave a filter behind. Every way in that can run them beside another is inside this.
    """
    has_own_filters = getattr(sys.flags, "context_aware_warnings", False)  # from Python 3.14
    with warnings.catch_warnings() if has_own_filters else _shared_filters:
        yield


@contextlib.contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Ignore this thread's warnings. The caller's other threads still get theirs."""
    thread = _InQuietThread.thread
    before = thread.ignores
    with restoring_filters():
        if warnings.filters[:1] != [_FILTER]:
            warnings.simplefilter("ignore", _InQuietThread)
        thread.ignores = bool
        try:
            yield
        finally:
            thread.ignores = before


def require_working_polars() -> None:
    """Refuse a process that was forked after Polars had run. It would wait for ever."""
    # A child of `multiprocessing` may be the first to import featsift.
    multiprocessing = sys.modules.get("multiprocessing")
    is_child = multiprocessing is not None and multiprocessing.parent_process() is not None
    if (is_child or os.getpid() != _FIRST_PROCESS) and not _polars_answers(os.getpid()):
        raise FeatsiftError(
            "this process was forked after Polars had started its threads, and Polars cannot work "
            'without them. Start workers with multiprocessing.get_context("spawn"), or use '
            "threads, or read and transform nothing before the fork."
        )


@functools.cache
def _polars_answers(process: int) -> bool:
    """Polars cannot say whether it has lost its threads, so it gets a query that needs them."""
    import polars as pl

    def ask() -> None:
        query = pl.LazyFrame({"a": [2, 1]}).select(pl.col("a").sort(), b=pl.col("a") + 1)
        query.collect(engine="in-memory")
        query.collect(engine="streaming")

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(FORK_SECONDS)
    return not thread.is_alive()
