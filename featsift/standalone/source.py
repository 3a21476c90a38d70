"""A Python module under construction: its names, functions, tables and the helpers that it copies.

Users' text enters it in three ways only: through `repr`, as a `comment`, and cut down to the
letters of a name.
"""

import ast
import builtins
import functools
import importlib
import inspect
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

INDENT = "    "
WIDTH = 100
_LONGEST_NAME = 40
_RUNTIME = ("inputs", "arithmetic", "text", "times", "windows")
_ARGUMENTS = ("features", "row", "history", "related")


class _Definition(NamedTuple):
    """A top-level statement of the runtime."""

    text: str
    is_import: bool


class Source:
    def __init__(self) -> None:
        self._taken = {*_read_runtime(), *dir(builtins), *keyword.kwlist, *_ARGUMENTS}
        self._variables: dict[object, str] = {}
        self._functions: list[str] = []
        self._tables: dict[str, str] = {}

    def make_name(self, label: str, *, upper: bool = False) -> str:
        """An identifier that is like the label, and like no other in the module."""
        plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[a-z0-9]+", plain.lower()))[:_LONGEST_NAME].rstrip("_")
        stem = stem if stem[:1].isalpha() else f"x_{stem}".rstrip("_")
        stem = stem.upper() if upper else stem
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(each for each in numbered if each not in self._taken)
        self._taken.add(name)
        return name

    def name_variable(self, label: str, value: str) -> str:
        """The one name that this value has in every function."""
        if value not in self._variables:
            self._variables[value] = self.make_name(label)
        return self._variables[value]

    def add_function(self, label: str, arguments: Sequence[str], lines: Sequence[str]) -> str:
        name = self.make_name(label)
        self._functions.append(write_function(name, arguments, lines))
        return name

    def add_table(self, label: str, opening: str, items: Iterable[str], closing: str) -> str:
        """A constant with an item on each line. Equal ones are written once."""
        text = "\n".join([opening, *(f"{INDENT}{item}," for item in items), closing])
        if text not in self._tables:
            self._tables[text] = self.make_name(label, upper=True)
        return self._tables[text]

    def write(self, docstring: str, main: str) -> str:
        """What a reader wants first comes first: the `main` function, and then what it calls."""
        own = [main, *self._functions]
        copied = _pick_used(own, _read_runtime()).values()
        imports = sorted((each.text for each in copied if each.is_import), key=_order_imports)
        helpers = [each.text for each in copied if not each.is_import]
        tables = [f"{name} = {text}" for text, name in self._tables.items()]
        head = "\n\n".join(filter(None, [f'"""{docstring}"""', "\n".join(imports)]))
        return "\n\n\n".join([head, *own, *helpers, *tables]) + "\n"


def write_function(
    name: str, arguments: Sequence[str], lines: Sequence[str], returns: str = ""
) -> str:
    annotation = returns and f" -> {returns}"
    body = (f"{INDENT}{line}" if line else "" for line in lines)
    return "\n".join([f"def {name}({', '.join(arguments)}){annotation}:", *body])


def comment(text: str) -> list[str]:
    """Line breaks and invisible characters are spelled out, so the text cannot become code."""
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    return [f"# {line}" for line in textwrap.wrap(shown, WIDTH - len(f"{INDENT * 2}# "))]


def _order_imports(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _pick_used(texts: Iterable[str], among: Mapping[str, _Definition]) -> dict[str, _Definition]:
    """The definitions that this code uses, directly or not, in their own order."""
    used, pending = set(), list(texts)
    while pending:
        for name in _list_free_names(pending.pop()):
            if name in among and name not in used:
                used.add(name)
                pending.append(among[name].text)
    return {name: each for name, each in among.items() if name in used}


def _list_free_names(text: str) -> set[str]:
    """Those that a definition reads and does not bind."""
    nodes = list(ast.walk(ast.parse(text)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return {node.id for node in names} - bound


@functools.cache
def _read_runtime() -> dict[str, _Definition]:
    modules = (f"featsift.standalone.runtime.{name}" for name in _RUNTIME)
    return dict(each for module in modules for each in _list_definitions(module))


def _list_definitions(module: str) -> Iterator[tuple[str, _Definition]]:
    """Its own, and those that it imports from the rest of the package."""
    text = inspect.getsource(importlib.import_module(module))
    lines = text.splitlines()
    for node in ast.parse(text).body:
        written = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        match node:
            case ast.ImportFrom(module=str(other)) if other.startswith("featsift."):
                names = (alias.name for alias in node.names)
                yield from _pick_used(names, dict(_list_definitions(other))).items()
            case ast.Import() | ast.ImportFrom():
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    line = f"{origin}import {ast.unparse(alias)}"
                    yield alias.asname or alias.name, _Definition(line, True)
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                yield name, _Definition(written, False)
