"""A selection as JSON, and back. docs/selection-format.md is the contract."""

import codecs
import functools
import json
import math
from collections.abc import Mapping
from typing import Any

from featsift.errors import FeatsiftError
from featsift.features.parameters import is_unicode
from featsift.files import Location, PathOrAddress, is_path, locate

FORMAT = "featsift selection"
FORMAT_VERSION = 4
# Under these keys are the user's own values and paths, and checksums, of any size.
_UNBOUNDED = frozenset({"settings", "warnings", "parameters", "classes", "value"})
_LIBRARIES = (
    "featsift",
    "polars",
    "numpy",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "imbalanced-learn",
    "optuna",
    "sf-hamilton",
)


@functools.cache
def library_versions() -> Mapping[str, str]:
    """The installed version of each library that a result depends on. None is imported."""
    from importlib import metadata

    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in _LIBRARIES)
    return {name: package.version for name, package in found if package}


def plain(value: Any) -> Any:
    """The value as JSON gives it back: lists for tuples, null for NaN, text for other objects."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)


def as_text(document: Mapping[str, Any]) -> str:
    """JSON with a line for each feature, decision and setting, so that a diff can be read."""
    line = functools.partial(json.dumps, ensure_ascii=False, allow_nan=False)

    def block(value: Any) -> str:
        if not value or not isinstance(value, list | dict):
            return line(value)
        if isinstance(value, list):
            return "[\n" + ",\n".join(f"    {line(each)}" for each in value) + "\n  ]"
        return "{\n" + ",\n".join(f"    {line(k)}: {line(v)}" for k, v in value.items()) + "\n  }"

    return "{\n" + ",\n".join(f"  {line(k)}: {block(v)}" for k, v in document.items()) + "\n}\n"


def read(path: PathOrAddress) -> dict[str, Any]:
    """The checked document in a file."""
    from featsift.selection.checks import first_fault

    if not is_path(path):
        raise FeatsiftError(f"load takes the path of a saved selection, not {type(path).__name__}.")
    file = locate(path)
    document = _parsed(file)
    if not isinstance(document, dict) or not (
        document.get("format") == FORMAT or {"format_version", "decisions"} <= document.keys()
    ):
        raise _foreign(file)
    version = document.get("format_version")
    if type(version) is int and version > FORMAT_VERSION:
        raise FeatsiftError(
            f"{file} has format version {version}, from a newer featsift; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade featsift."
        )
    if fault := _find_unusable(document) or first_fault(document):
        raise _damaged(file, fault)
    return document


def _parsed(file: Location) -> Any:
    try:
        with file.open("rb") as opened:
            start = opened.read(4096)
            if not start.strip():
                raise _damaged(file, "it is empty")
            # A table named by mistake may be huge. The other bytes are those of UTF-8 and UTF-16.
            if not start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe").startswith(b"{"):
                raise _foreign(file)
            content = start + opened.read()
    except OSError as error:
        raise FeatsiftError(
            f"cannot read the selection {file}: {error.strerror or error}. "
            "Name the selection.json that `featsift run` or `save` wrote."
        ) from None
    try:
        document = json.loads(content, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise _damaged(file, f"it is not valid JSON ({error})") from None
    return document


def _find_unusable(document: dict[str, Any]) -> str | None:
    """A value that JSON can spell and no table can hold, in words, if there is one."""
    pending: list[tuple[str, Any]] = [("", document)]
    while pending:
        place, whole = pending.pop()
        for key, value in whole.items() if type(whole) is dict else enumerate(whole):
            if key in _UNBOUNDED and place != "profile.":  # whose keys are the names of columns
                continue
            if type(value) is str:
                if not is_unicode(value):
                    return f"{place}{key} is not valid Unicode"
            elif type(value) in (dict, list):
                pending.append((f"{place}{key}.", value))
            elif type(value) is int and abs(value) >= 2**63:
                return f"{place}{key} is out of range"
    return None


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return value


def _foreign(file: Location) -> FeatsiftError:
    return FeatsiftError(
        f"{file} is not a featsift selection. "
        "Name the selection.json that `featsift run` or `save` wrote."
    )


def _damaged(file: Location, fault: str) -> FeatsiftError:
    return FeatsiftError(f"{file} is damaged: {fault}. Restore it, or save the selection again.")


def require_replaceable(path: Location) -> None:
    """A selection does not remember its table's path, so it replaces nothing but JSON."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(100).removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"{", b""):
                raise FeatsiftError(
                    f"{path} is not a selection, and may be your data. Save under another name."
                )
