"""A selection in words."""

from typing import Any


def explain(selection: Any, name: str) -> str:
    return name


def as_text(selection: Any) -> str:
    return f"Selection({selection.features})"


def as_html(selection: Any) -> str:
    return ""
