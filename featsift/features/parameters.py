"""Checks of a kind's inputs and parameters, for definitions that come from a file."""

import re
import sys
from collections.abc import Collection, Mapping
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def require_inputs(count: int, wanted: int) -> None:
    """Refuse any but this many inputs."""
    if count != wanted:
        raise ValueError(f"it takes {wanted} input{'s' * (wanted != 1)}, not {count}")


def require_parameters(parameters: Mapping[str, Any], *names: str) -> None:
    """Refuse any but exactly these parameters."""
    if not isinstance(parameters, Mapping) or set(parameters) != set(names):
        raise ValueError(f"its parameters must be {', '.join(names) or 'empty'}")


def require_numbers(values: Any, name: str, count: int | None = None) -> None:
    """Refuse all but a list of finite numbers, of this length if one is given."""
    if not isinstance(values, list | tuple) or not values or len(values) != (count or len(values)):
        raise ValueError(f"{name} must be a list of {count or 'some'} numbers")
    if not all(type(each) in (int, float) and abs(each) <= sys.float_info.max for each in values):
        raise ValueError(f"{name} must hold finite numbers only")


def require_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Refuse all but one of these words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}")


def with_tuples(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a frozen dataclass, from JSON, which holds its tuples as lists."""
    return {key: tuple(each) if isinstance(each, list) else each for key, each in saved.items()}


def is_unicode(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which no table can hold."""
    return text.isascii() or not _SURROGATE.search(text)
