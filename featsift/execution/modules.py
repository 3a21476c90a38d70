"""The user's modules of nodes, in a form that can be sent to another process."""

import importlib
import inspect
from types import FunctionType, ModuleType
from typing import Any, get_type_hints

from hamilton.ad_hoc_utils import create_temporary_module
from joblib import wrap_non_picklable_objects


def list_functions(module: ModuleType) -> dict[str, FunctionType]:
    """The functions of which Hamilton makes nodes: the public ones that the module defines."""
    return {
        name: function
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not function.__name__.startswith("_")
        and f"{function.__module__}.".startswith(f"{module.__name__}.")
    }


def pack_module(module: ModuleType, *, with_code: bool) -> Any:
    """What to pickle for a module: its name, or its functions' code if it cannot be imported."""
    if not with_code and module.__spec__ is not None and module.__name__ != "__main__":
        return module.__name__
    copies = {name: _copy(function) for name, function in list_functions(module).items()}
    return wrap_non_picklable_objects(copies, keep_wrapper=False)


def unpack_module(packed: str | dict[str, FunctionType]) -> ModuleType:
    if isinstance(packed, str):
        return importlib.import_module(packed)
    module = create_temporary_module()
    for name, function in packed.items():
        function.__module__ = module.__name__
        setattr(module, name, function)
    return module


def _copy(function: FunctionType) -> FunctionType:
    """A copy is pickled with its code, where the original would go by its name."""
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))  # where Hamilton's decorators leave their marks
    # Resolved here, since the names that only annotations use are not sent.
    copy.__annotations__ = get_type_hints(function, include_extras=True)
    return copy
