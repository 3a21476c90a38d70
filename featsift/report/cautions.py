"""The warnings of a selection and of its evaluation, each once."""

from collections.abc import Sequence


def find_new_warnings(warnings: Sequence[str], known: Sequence[str]) -> list[str]:
    """An evaluation's warnings, less those known. One may start with how many folds gave it."""
    return [each for each in warnings if not each.endswith(tuple(known))]
