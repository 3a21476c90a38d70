"""What decides how a function, class or module behaves.

For a library that is its name and version. For the user's own estimator or metric it is the code
itself, and whatever that refers to.
"""

import functools
import hashlib
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

KINDS = (FunctionType, type, ModuleType, CodeType, property, staticmethod, classmethod)
_INSTALLED = (*site.getsitepackages(), site.getusersitepackages())


def parts(value: Any) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, ModuleType):
        yield _release(value.__name__) or _members(vars(value))
    elif isinstance(value, type):
        yield value.__qualname__
        yield _release(value.__module__) or (value.__bases__, _members(vars(value)))
    else:  # a library's function too may be made at run time, round the user's values
        yield from (value.__qualname__, value.__code__)
        release = _release(value.__globals__.get("__name__"))
        yield release or {name: value.__globals__.get(name) for name in _names(value.__code__)}
        if not release or "<" in value.__code__.co_qualname:
            yield from (value.__defaults__, value.__kwdefaults__)
            yield [cell.cell_contents for cell in value.__closure__ or ()]


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "featsift"


@functools.cache
def our_source() -> str:
    """A digest of featsift's own files, which can change while the version stays."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _members(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """All but what Python and scikit-learn (`set_fit_request` and the like) put there."""
    return {
        name: value
        for name, value in sorted(namespace.items())
        if isinstance(value, FunctionType)
        or not (name.startswith(("__", "_abc_")) or name.endswith("_request"))
    }


def _release(module: str | None) -> str | None:
    """The module's name and version if it is installed, and None if it is the user's own."""
    top = (module or "").partition(".")[0]
    if is_ours(top) or top in sys.stdlib_module_names:
        return module
    package = sys.modules.get(top)
    if top == "__main__" or not str(getattr(package, "__file__", "")).startswith(_INSTALLED):
        return None
    version = getattr(package, "__version__", None)
    return f"{module} {version}" if version else None
