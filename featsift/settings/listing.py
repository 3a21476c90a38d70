"""The settings as a numpydoc section, written from their fields."""

import inspect
import re
import textwrap
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

_WIDTH = 88
_INDENT = " " * 4
_LATER_SECTION = re.compile(r"^(Raises|Warns|See Also|Notes|References|Examples)\n-+$", re.M)


def list_settings(fields: Mapping[str, FieldInfo], presets: Mapping[str, Mapping[str, Any]]) -> str:
    """The section "Other Parameters": each setting's type, default and meaning."""
    lines = ["Other Parameters", "----------------"]
    for name, field in fields.items():
        lines.append(f"{name} : {_name_field_type(field)}, default={field.default!r}")
        meaning = f"{field.description}{_describe_presets(name, presets)}"
        wrapped = textwrap.wrap(meaning, _WIDTH, break_on_hyphens=False)
        lines += [_INDENT + line for line in wrapped]
    return "\n".join(lines)


def insert_section(docstring: str, section: str) -> str:
    """The docstring with "Other Parameters" where numpydoc puts it: after the result."""
    text = inspect.cleandoc(docstring)
    place = later.start() if (later := _LATER_SECTION.search(text)) else len(text)
    return f"{text[:place].rstrip()}\n\n{section}\n\n{text[place:]}".rstrip()


def _describe_presets(name: str, presets: Mapping[str, Mapping[str, Any]]) -> str:
    values = [f"`{own[name]!r}` in `{preset}`" for preset, own in presets.items() if name in own]
    return f" The default is {', '.join(values)}." if values else ""


def _name_field_type(field: FieldInfo) -> str:
    """A field that takes `Any` says what it takes in words, as `Annotated[Any, "words"]`."""
    words = [each for each in field.metadata if isinstance(each, str)]
    return words[0] if words else _name_type(field.annotation)


def _name_type(annotation: Any) -> str:
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _name_type(arguments[0])
    if origin is Literal:
        return "{" + ", ".join(map(repr, arguments)) + "}"
    if origin in (Union, UnionType):
        return " or ".join(_name_type(each) for each in arguments if each is not NoneType)
    if origin is tuple:
        return f"list of {_name_type(arguments[0])}"
    if origin is dict:
        return f"dict of {_name_type(arguments[0])} to {_name_type(arguments[1])}"
    return str(annotation.__name__)
