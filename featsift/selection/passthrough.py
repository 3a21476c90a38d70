"""Columns that follow the features as they came, such as the key to join the result by."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.features.identifiers import is_named_as_key
from featsift.features.levels import collect_long_codes, find_rounded, require_exact_codes

_LARGEST_KEY = 2**64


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


def check_keys(rows: pl.LazyFrame, copied: Sequence[str], keys: Collection[str]) -> Iterator[str]:
    """Refuse a copied key that has lost digits, and tell of a column that may be one.

    A key is one of `keys`, or is named as one. Any other column may hold measurements.
    """
    for name in copied:
        codes = collect_long_codes(rows, name)
        if name in keys or is_named_as_key(name):
            require_exact_codes(codes)
        elif (find_rounded(codes).cast(pl.Float64, strict=False).abs() < _LARGEST_KEY).any():
            yield (
                f"Column {name!r} has numbers too long to be exact. If it is a key, different keys "
                "may have become one: take it from its source again, as text or as integers."
            )
