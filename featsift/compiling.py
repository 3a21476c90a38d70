"""Numba's compiler, as every kernel uses it. Import this only when a kernel is needed."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without `fastmath`, a kernel gives the same digits on every processor.
_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy")


def compiled(function: Function) -> Function:
    """Compiled on the first call, and kept on disk for later processes.

    Numba notices a change only in the function's own file, so a kernel calls none in another.
    """
    try:
        return _njit(cache=True)(function)
    except RuntimeError:  # no folder is writable
        return _njit()(function)


def helper(function: Function) -> Function:
    """A function that only kernels call, which is quicker to compile."""
    return _njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)
