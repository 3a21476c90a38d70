"""Features in the form that a model takes: categories with the fitted levels, and plain names."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from featsift.drift.profile import digest_level
from featsift.features.feature import make_distinct
from featsift.features.types import as_floats, type_of

# LightGBM refuses JSON's special characters in a name, and XGBoost [, ] and <.
_REFUSED = {",": ";", ":": ";", '"': "'", "[": "(", "]": ")", "{": "(", "}": ")", "<": "‹"}
_PLAIN = str.maketrans(_REFUSED | dict.fromkeys("\0\t\n\v\f\r", " "))


def make_categories(levels: Sequence[str]) -> pl.Series:
    """The levels as a Categorical of their own, whose codes they keep while the series lives.

    An Enum would have to drop an unseen level, or be another type in each batch that has one.
    """
    digest = hashlib.sha256(json.dumps(list(levels)).encode()).hexdigest()[:16]
    dtype = pl.Categorical(pl.Categories(digest, namespace="featsift"))
    return pl.Series(levels, dtype=pl.String).rechunk().cast(dtype)


def for_model(values: pl.Series, levels: Sequence[str] | None) -> pl.Series:
    """A float, or a category in which an unseen level is missing: XGBoost would refuse it."""
    if type_of(values.dtype) != "text":
        return as_floats(values)
    text = values.cast(pl.String)
    known = text.drop_nulls().unique().sort() if levels is None else levels
    return text.cast(pl.Enum(known), strict=False)


def to_digests(values: pl.Series) -> pl.Series:
    """What a selection has saved in place of levels that look like people's."""
    text = values.alias("").cast(pl.String)
    digests = {level: digest_level(level) for level in text.drop_nulls().unique()}
    return text.replace(digests)


def name_for_model(names: Sequence[str]) -> list[str]:
    """Names that every booster takes and tells apart. LightGBM reads a space as an underscore.

    >>> name_for_model(["count(a, b)", "a b", "a_b"])
    ['count(a; b)', 'a b', 'a_b (2)']
    """
    plain = [name.translate(_PLAIN) or "_" for name in names]
    return make_distinct(plain, (), key=lambda name: name.replace(" ", "_"))


def to_pandas(features: pl.DataFrame) -> Any:
    """Polars would call every Enum ordered."""
    frame = features.to_pandas()
    for name in features.select(pl.selectors.enum()).columns:
        frame[name] = frame[name].cat.as_unordered()
    return frame
