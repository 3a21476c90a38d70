"""The user's modules of nodes, in a form that can be sent to a cluster's workers."""

import inspect
from types import FunctionType, ModuleType
from typing import get_type_hints


def copy_functions(module: ModuleType) -> list[FunctionType]:
    """The module's public functions, as copies that cloudpickle sends with their code.

    It would send the originals by name, and a worker cannot import a module made at run time.
    """
    return [
        _copy(function)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_") and function.__module__.startswith(module.__name__)
    ]


def _copy(function: FunctionType) -> FunctionType:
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
