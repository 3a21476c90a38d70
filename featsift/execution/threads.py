"""Pieces of work on this machine's threads."""

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from featsift.libraries import load_libraries
from featsift.process import Shared, ignoring_warnings

Result = TypeVar("Result")

in_a_piece = ContextVar("in_a_piece", default=False)


def side_by_side(
    work: Callable[..., Result], pieces: Sequence[Any], shared: Sequence[Any], cores: int
) -> list[Result]:
    """`work(piece, *shared)` for each piece. Not by joblib, which polls every 10 ms for results."""
    busy: set[int] = set()
    openmp = native_pools().select(user_api="openmp")  # its limit holds for one thread only

    def run(piece: Any) -> Result:
        in_a_piece.set(True)
        busy.add(threading.get_ident())
        try:
            with ignoring_warnings():
                return work(piece, *shared)
        finally:
            busy.discard(threading.get_ident())

    # Three folds would leave one of two cores idle for half the time. If the cores are all that
    # there are, a further thread takes no more of the machine, and the system shares them out.
    threads = len(pieces) if len(pieces) == cores + 1 and cores >= _count_cores() else cores
    pool = ThreadPoolExecutor(min(threads, len(pieces)), "featsift", lambda: openmp.limit(limits=1))
    try:
        futures = [pool.submit(copy_context().run, run, piece) for piece in pieces]
        return [_result(future) for future in futures]
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        for thread in list(busy):  # Python gives Ctrl-C to the main thread alone
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt)
            )
        raise
    finally:
        pool.shutdown(cancel_futures=True)


_count_cores = functools.cache(cpu_count)


def _result(future: Future[Result]) -> Result:
    """Polars' signal handler restarts a wait that has no timeout, so Ctrl-C would not end it."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


@contextlib.contextmanager
def _limiting_blas() -> Iterator[None]:
    """One BLAS thread, in a context that one Python thread may enter and another leave.

    From threadpoolctl 3.8, the thread that sets OpenBLAS's limit owns it, and others' calls are
    ignored until it leaves a `with` of any limit. So each change is made inside an idle one.
    """
    pools = native_pools()
    openmp = pools.select(user_api="openmp")
    with openmp.limit(limits=None):
        limit = pools.select(user_api="blas").limit(limits=1)
    try:
        yield
    finally:
        with openmp.limit(limits=None):
            limit.restore_original_limits()


_one_blas_thread = Shared(_limiting_blas)


@contextlib.contextmanager
def limiting_native_threads() -> Iterator[None]:
    """One thread for BLAS, whose limit is the process's, and for OpenMP, whose is this thread's."""
    with _one_blas_thread, native_pools().select(user_api="openmp").limit(limits=1):
        yield


def native_pools() -> ThreadpoolController:
    """The loaded BLAS and OpenMP libraries. The search is slow, so only imports renew it."""
    load_libraries()
    return _pools_with(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _pools_with(modules: int) -> ThreadpoolController:
    return ThreadpoolController()
