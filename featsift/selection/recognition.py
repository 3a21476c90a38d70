"""Recognising the rows that a cross-fitted selection learned from, without saving their values."""

import hashlib
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.features.feature import Feature, distinctly_named, inputs_of
from featsift.features.types import ARITHMETIC
from featsift.selection import rows
from featsift.selection.fitted_rows import find_cross_fitted

MARKED_ROWS = 32  # the first fitted rows, whose digest is saved
INSPECTED_ROWS = 20_000  # or twice the fitted table, if that is more
ROWS_IN_A_BUCKET = 6  # on average. Many more, and a few new rows would spoil every bucket
FEWEST_IN_A_BUCKET = 4  # so that a checksum says next to nothing of any one row
SAVED_BUCKETS = 128
_CHECKSUMS = 256  # the values that a checksum can take
_BY_CHANCE = 1e-4


class _Bucket(NamedTuple):
    rows: int = 0
    value: int = 0  # the checksum


def look_fitted(
    source: pl.LazyFrame,
    features: Sequence[Feature],
    types: Mapping[str, str],
    data: Mapping[str, Any],
) -> bool:
    """Whether the rows are, or hold, the fitted ones. `data` is what is saved about those."""
    saved = data.get("fitted_rows", {})

    def compute(wanted: Sequence[Feature], height: int) -> pl.DataFrame:
        return rows.collected(rows.computed(source, wanted, types).head(height))

    first = compute(list_marks(features, types), INSPECTED_ROWS)
    if _are_in_place(first, saved):
        return True
    could_be_part = True  # of the fitted rows, which never have more in a bucket than all do
    inputs = inputs_of(features)
    for mean in list_sketched(features):
        own = (
            each
            for each in saved.get("sketches", ())
            if (tuple(each["keys"]), each.get("kind", "target_mean")) == (mean.inputs, mean.kind)
        )
        if sketch := next((each for each in own if each["number"] in (None, *inputs)), None):
            height = max(INSPECTED_ROWS, 2 * data["rows"])
            hashes = _hash_rows(compute(list_parts(mean, sketch["number"]), height))
            found = _sum_buckets(hashes, sketch["buckets"])
            pairs = [(found.get(each["bucket"], _Bucket()), each) for each in sketch["checksums"]]
            if _match_beyond_chance(pairs):
                return True
            could_be_part &= all(bucket.rows <= fitted["rows"] for bucket, fitted in pairs)
    return could_be_part and _lack_unseen_levels(first, features)


def list_sketched(features: Sequence[Feature]) -> list[Feature]:
    """Of the cross-fitted features, the first of each kind and inputs."""
    return list({(f.inputs, f.kind): f for f in reversed(find_cross_fitted(features))}.values())


def list_marks(features: Sequence[Feature], types: Mapping[str, str]) -> list[Feature]:
    """What tells rows apart: the cross-fitted features, and the numeric inputs of all."""
    numeric = [Feature.raw(name) for name in inputs_of(features) if types[name] in ARITHMETIC]
    return [*find_cross_fitted(features), *numeric]


def mark(places: Sequence[int], marks: pl.DataFrame) -> dict[str, Any]:
    """What is saved to know these rows again in their places, given their values of `list_marks`.

    Each column has a digest of its own, since another size of the frontier has other columns.
    """
    return {"rows": list(places), "digests": {each.name: _digest(each) for each in marks}}


def _digest(values: pl.Series) -> str:
    text = repr([None if value is None else value + 0.0 for value in _round(values)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _round(values: pl.Series) -> pl.Series:
    """In single precision, since the checked data may differ from the table in the last digit."""
    return values.alias("").cast(pl.Float64).cast(pl.Float32)


def _are_in_place(first: pl.DataFrame, saved: Mapping[str, Any]) -> bool:
    places = [row for row in saved.get("rows", []) if row < first.height]
    return bool(places) and set(map(_digest, first[places])) <= set(saved["digests"].values())


def _lack_unseen_levels(first: pl.DataFrame, features: Sequence[Feature]) -> bool:
    """Whether no level is unseen, where so many new rows would all but surely have one."""
    return any(
        (1 - each.parameters["fit"].get("unseen_share", 0)) ** first.height < _BY_CHANCE
        and (first[each.name] != each.parameters["default"]).all()
        for each in find_cross_fitted(features)
    )


def list_parts(mean: Feature, number: str | None) -> list[Feature]:
    """What a sketch is made from: a hash of the mean's level, 0 if unseen, and perhaps a number."""
    if terms := mean.parameters.get("terms"):  # a text's level is the set of its terms
        hashes = [zlib.crc32(each.encode()) // len(terms) + 1 for each in terms]
        summed = {"terms": terms, "weights": hashes, "intercept": 0, "missing": 0, "fit": {}}
        level = Feature("level", mean.kind, mean.inputs, summed)
    else:
        levels = mean.parameters.get("levels", [[]])
        hashes = [zlib.crc32(ascii(each).encode()) + 1 for each in zip(*levels, strict=True)]
        table = {"levels": levels, "values": hashes, "default": 0}
        level = Feature("level", "count", mean.inputs, table)
    return (
        [level] if number is None else [*distinctly_named([level], [number]), Feature.raw(number)]
    )


def make_sketch(parts: pl.DataFrame, *, are_texts: bool = False) -> dict[str, Any]:
    """What is saved to know these rows again in any order, given their values of `list_parts`.

    Rows fall into buckets by their hash. A bucket keeps its checksum if it has the same rows and
    no others, and has with it a bound on the chance that new rows would give the same.
    """
    hashes = _hash_rows(parts)
    buckets = max(len(hashes) // ROWS_IN_A_BUCKET, 1)
    distinct, repeats = np.unique(hashes, return_counts=True)
    # A new sample repeats a row just as often by luck, or by design, as a balanced panel does.
    counts, places, frequencies = np.unique(repeats, return_inverse=True, return_counts=True)
    by_luck = [math.exp(n * math.log(n) - n - math.lgamma(n + 1)) for n in counts.tolist()]
    by_design = frequencies / len(distinct) * ((counts > 1) | (parts.width == 1 and not are_texts))
    log_chances = np.log(np.maximum(by_luck, by_design))[places]
    chances = np.exp(np.bincount(_find_buckets(distinct, buckets), log_chances, buckets))
    chances = np.minimum(chances + 1 / _CHECKSUMS, 1).round(4)
    checksums = [
        {"bucket": at, **bucket._asdict(), "chance": float(chances[at])}
        for at, bucket in _sum_buckets(hashes, buckets).items()
        if bucket.rows >= FEWEST_IN_A_BUCKET
    ]
    return {"buckets": buckets, "checksums": checksums[:SAVED_BUCKETS]}


def _match_beyond_chance(pairs: Sequence[tuple[_Bucket, Mapping[str, Any]]]) -> bool:
    """Each pair is a bucket of the given rows, and what is saved of the fitted ones'."""
    matches = sum(bucket == (fitted["rows"], fitted["value"]) for bucket, fitted in pairs)
    by_count = np.ones(1)  # the chance of each number of matches
    for _, fitted in pairs:
        by_count = np.convolve(by_count, [1 - fitted["chance"], fitted["chance"]])
    return bool(by_count[matches:].sum() < _BY_CHANCE)


def _hash_rows(parts: pl.DataFrame) -> np.ndarray:
    """A hash of each row whose level was fitted, by SplitMix64. Polars' hash varies by release."""
    levels, *numbers = parts.filter(parts.to_series() > 0)
    hashes = levels.cast(pl.UInt64).to_numpy() << np.uint64(32)
    for values in numbers:
        hashes = hashes + (_round(values).fill_null(math.inf).to_numpy() + 0).view(np.uint32)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes


def _find_buckets(hashes: np.ndarray, buckets: int) -> np.ndarray:
    return (hashes // np.uint64(_CHECKSUMS) % np.uint64(buckets)).astype(np.int64)


def _sum_buckets(hashes: np.ndarray, buckets: int) -> dict[int, _Bucket]:
    """The buckets that have any rows, by their numbers."""
    found, places, sizes = np.unique(
        _find_buckets(hashes, buckets), return_inverse=True, return_counts=True
    )
    terms = (hashes % np.uint64(_CHECKSUMS)).astype(float)
    sums = np.bincount(places, terms).astype(np.int64) % _CHECKSUMS
    return dict(zip(found.tolist(), map(_Bucket, sizes.tolist(), sums.tolist()), strict=True))
