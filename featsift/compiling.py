"""Numba's compiler, as every kernel uses it. Numba is imported with the first kernel."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_timers: list[Any] = []  # one, once there is a kernel


def compiled(function: Function, **options: Any) -> Function:
    """Compiled on the first call, and kept on disk for later processes.

    Numba notices a change only in the function's own file, so a kernel calls none in another.
    """
    try:
        kernel = _njit(function, cache=True, **options)
    except RuntimeError:  # no folder is writable
        return _njit(function, **options)
    if hasattr(kernel, "_cache"):  # not under NUMBA_DISABLE_JIT
        kernel._cache = _ExpendableCache(kernel._cache, function.__name__)
    return kernel


def summing(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, so last digits vary by processor as in BLAS."""
    return compiled(function, fastmath={"reassoc", "contract"})


def helper(function: Function) -> Function:
    """A function that only kernels call, which is quicker to compile."""
    return _njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def count_compile_seconds() -> float:
    """How long this process has spent compiling, which says nothing of a run's pace."""
    return sum(timer.duration for timer in _timers if timer.done)


def _njit(function: Function, **options: Any) -> Any:
    """Without `fastmath`, a kernel gives the same digits on every processor."""
    import numba
    from numba.core import event

    if not _timers:
        _timers.append(event.TimingListener())
        event.register("numba:compile", _timers[0])
    return numba.njit(function, nogil=True, error_model="numpy", **options)


class _ExpendableCache:
    """A kernel's cache, which costs a compilation if its files are damaged or its disk is full.

    Numba raises the error in both cases, and has no setting or hook for them.
    """

    def __init__(self, cache: Any, kernel: str) -> None:
        self._cache, self._kernel = cache, kernel

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return self._cache.load_overload(*arguments)
        except Exception:  # a damaged pickle can raise any
            self._remove_index()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            self._cache.save_overload(*arguments)
        except Exception:
            self._remove_index()  # which is written first, and may now name an outdated file

    def _remove_index(self) -> None:
        with contextlib.suppress(OSError):
            for index in Path(self._cache.cache_path).glob(f"*.{self._kernel}-*.nbi"):
                index.unlink()
