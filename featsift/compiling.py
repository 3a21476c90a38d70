"""Numba's compiler, as every kernel uses it. Numba is imported with the first kernel."""

import contextlib
import gzip
import hashlib
import pickle
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

PRECOMPILED = Path(__file__).with_name("machine_code")  # which the install fills

_timers: list[Any] = []  # one, once there is a kernel


def compiled(function: Function, **options: Any) -> Function:
    """Compiled by the install, for the signatures that `precompile.py` lists.

    Where that code does not fit, it is compiled on the first call and kept for later processes.
    Numba notices a change only in the function's own file, so a kernel calls none in another.
    """
    try:
        kernel = _njit(function, cache=True, **options)
    except RuntimeError:  # no folder is writable
        kernel = _njit(function, **options)
    if hasattr(kernel, "_cache"):  # not under NUMBA_DISABLE_JIT
        kernel._cache = _Cache(kernel._cache, function)
    return kernel


def summing(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, so last digits vary by processor as in BLAS."""
    return compiled(function, fastmath={"reassoc", "contract"})


def helper(function: Function, **options: Any) -> Function:
    """A function that only kernels call, which is quicker to compile."""
    return _njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


def uncounted(function: Function) -> Function:
    """A helper that counts no references to its arrays, and so can allocate none."""
    return helper(function, _nrt=False)


def inlined(function: Function) -> Function:
    """The same, copied into its caller, since a call passes seven words for each array."""
    return helper(function, _nrt=False, forceinline=True)


def save_precompiled(kernel: Any, signature: tuple, folder: Path) -> None:
    """Compile a kernel that has not been called yet, and write the file for `PRECOMPILED`."""
    from numba.core.serialize import dumps

    cache = kernel._cache
    cache.disable()  # Numba can write only code that it has just compiled
    kernel.compile(signature)
    code = dumps(kernel.overloads[signature]._reduce())
    file = folder / cache.name_precompiled(signature, kernel.targetctx)
    file.write_bytes(gzip.compress(code, mtime=0))  # whose checksum tells a damaged file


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


class _Cache:
    """The precompiled code of a kernel, and behind it Numba's cache. A fault costs a compilation.

    Numba's settings cannot do this. It keeps a function in one folder, which must be writable, and
    raises an error if a file is damaged or the disk is full.
    """

    def __init__(self, cache: Any, function: Callable[..., Any]) -> None:
        self._cache, self._kernel = cache, function.__name__
        self._is_enabled = True
        self._sources = None  # are read now, since they may be edited before the first call
        with contextlib.suppress(OSError):
            files = (function.__code__.co_filename, __file__)  # this one has the options
            self._sources = [hashlib.sha256(Path(each).read_bytes()).digest() for each in files]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def disable(self) -> None:
        self._is_enabled = False
        self._cache.disable()

    def name_precompiled(self, signature: tuple, context: Any) -> str:
        """A hash of all that the code depends on, so that a file which does not fit is not read."""
        import llvmlite
        import numba

        facts = (
            self._sources,
            str(signature),
            context.codegen().magic_tuple(),  # the system, the processor and its instructions
            sysconfig.get_config_var("EXT_SUFFIX"),  # Python's binary interface
            numba.__version__,
            llvmlite.__version__,
            bool(numba.config.BOUNDSCHECK),  # type: ignore[attr-defined]
        )
        return f"{self._kernel}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}.gz"

    def load_overload(self, signature: tuple, context: Any) -> Any:
        if self._is_enabled and self._sources:
            with contextlib.suppress(Exception):  # mostly, there is no such file
                return self._load_precompiled(signature, context)
        try:
            return self._cache.load_overload(signature, context)
        except Exception:  # a damaged pickle can raise any
            self._remove_index()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            self._cache.save_overload(*arguments)
        except Exception:
            self._remove_index()  # which is written first, and may now name an outdated file

    def _load_precompiled(self, signature: tuple, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        file = PRECOMPILED / self.name_precompiled(signature, context)
        code = gzip.decompress(file.read_bytes())
        context.refresh()  # which starts the runtime that the code calls
        return CompileResult._rebuild(context, *pickle.loads(code))

    def _remove_index(self) -> None:
        with contextlib.suppress(OSError):
            for index in Path(self._cache.cache_path).glob(f"*.{self._kernel}-*.nbi"):
                index.unlink()
