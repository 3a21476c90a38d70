"""Columns that follow the features as they came, such as the key to join the result by."""

from collections.abc import Iterable, Sequence

from featsift.errors import FeatsiftError
from featsift.features.feature import Feature


def list_copied(names: Iterable[str], features: Sequence[Feature]) -> list[str]:
    """Each of the named columns once, less those that are features already."""
    kinds = {feature.name: feature.kind for feature in features}
    unique = list(dict.fromkeys(names))
    for name in unique:
        if kinds.get(name, "column") != "column":
            raise FeatsiftError(
                f"{name!r} names both a column and a computed feature. "
                "Rename it to pass it through."
            )
    return [name for name in unique if name not in kinds]
