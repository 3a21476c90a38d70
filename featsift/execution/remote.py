"""What a cluster's worker runs."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context
from functools import cache
from importlib import metadata
from typing import Any

from featsift.errors import FeatsiftError
from featsift.execution import sending, threads
from featsift.messages.text import joined
from featsift.process import Shared, ignoring_warnings
from featsift.selection.document import library_versions

# From mallopt(3): two parameters, and the bytes between which glibc itself moves the second.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_FIRST_MMAP, _HIGHEST_MMAP = 2**17, 2**25
_DASKS_TRIM = 2**16

_run: ContextVar[str | None] = ContextVar("run", default=None)
_stopped_runs: set[str] = set()


@cache
def list_versions() -> Mapping[str, str]:
    """Of all that decides a result. Functions are sent as byte code, so Python is among them."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"Python": python, **library_versions(), "numba": metadata.version("numba")}


def load(versions: Mapping[str, str], pickled: bytes, *tables: Any) -> Any:
    """A value that the client has sent. The versions come first, as others may not unpickle it."""
    here = list_versions()
    # What one side lacks decides nothing there, and a worker that needs it fails to import it.
    if other := [name for name in versions if here.get(name, versions[name]) != versions[name]]:
        found = joined([f"{name} {here[name]} in place of {versions[name]}" for name in other])
        raise FeatsiftError(
            f"a worker has {found}, which could change the result. Install the same versions "
            "there as here."
        )
    return sending.unpack(pickled, *tables)


def run_piece(run: str, job: Any, versions: Mapping[str, str], pickled: bytes, *tables: Any) -> Any:
    """The pickle of one piece's result. `job` is the work and what it shares."""
    import cloudpickle

    (piece,) = load(versions, pickled, *tables)
    return cloudpickle.dumps(copy_context().run(_as_part_of, run, job.work, piece, *job.shared))


def stop(run: str) -> None:
    """Dask cannot interrupt a task, so those of this run end themselves before their next fit."""
    _stopped_runs.add(run)


def raise_if_stopped() -> None:
    if _run.get() in _stopped_runs:
        raise CancelledError("the run that asked for this work has ended")


def _as_part_of(run: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """Dask counts a task as one thread, and gives the worker's other threads tasks of their own."""
    _run.set(run)
    threads.in_a_piece.set(True)
    threads.native_pools().limit(limits=1)  # for good, as Dask itself does by default
    with ignoring_warnings(), _reused_memory:
        return work(*arguments)


@contextlib.contextmanager
def _reusing_memory() -> Iterator[None]:
    """Let glibc keep freed memory for the next array, as it does in any other process.

    Dask starts its workers with a setting that hands it back at once. A search makes so many
    short-lived arrays that this adds a third to its time. A user's own setting is left alone.
    """
    if platform.libc_ver()[0] != "glibc" or os.getenv("MALLOC_TRIM_THRESHOLD_") != str(_DASKS_TRIM):
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _HIGHEST_MMAP)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _HIGHEST_MMAP)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_THRESHOLD, _FIRST_MMAP)
        libc.mallopt(_M_TRIM_THRESHOLD, _DASKS_TRIM)
        libc.malloc_trim(0)


_reused_memory = Shared(_reusing_memory)
