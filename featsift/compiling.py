"""Numba's compiler, as every kernel uses it. Import this only when a kernel is needed."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without `fastmath`, a kernel gives the same digits on every processor.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def compiled(function: Function) -> Function:
    """Compiled on the first call, and kept on disk for later processes.

    Numba notices a change only in the function's own file, so a kernel calls none in another.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**_OPTIONS)(function)


def helper(function: Function) -> Function:
    """A function that only kernels call, which is quicker to compile."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
