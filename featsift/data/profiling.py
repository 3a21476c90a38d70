"""The profiles of the fitted columns, which a selection saves in order to measure drift."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.structure import find_row_numbers, is_time
from featsift.data.units import count_effective_rows
from featsift.drift.bloom import BloomFilter
from featsift.drift.profile import Grouping, Levels, Numbers, Profile, Times, Words, digest_level
from featsift.drift.times import read_hours
from featsift.drift.words import measure_shares
from featsift.features import words
from featsift.features.feature import Feature, inputs_of
from featsift.features.identifiers import (
    are_long_and_unique,
    looks_identifying,
    may_identify,
    may_number_people,
)
from featsift.features.kinds.text import TEXT_KINDS
from featsift.features.types import ARITHMETIC

QUANTILES = np.array([1, 2.5, 5, *range(10, 100, 10), 95, 97.5, 99]) / 100
LENGTH_QUANTILES = (0.1, 0.5, 0.9)
LISTED_LEVELS = 20
MAX_LEVEL_LENGTH = 100  # characters; a longer level is only in the Bloom filter
CENTURY = {"date": 36_525, "datetime": 36_525 * 86_400}  # how far times may plausibly move on
_SHARE_DIGITS = 5
_SAME_NUMBER = 1e-12  # relative; values this close differ only by rounding
_SINGLE_PRECISION = 1e-6  # relative; the margin around a constant


def profile_columns(
    data: CheckedData, names: Iterable[str], features: Sequence[Feature] = ()
) -> dict[str, dict[str, Any]]:
    """Each named column's profile, as it is saved. It has words if `features` read them."""
    # New rows will not be enriched with a rare class. Nor will they be weighted by the user.
    enrichment = data.summary.enrichment
    weights = np.ones(data.height) if enrichment is None else 1 / np.array(enrichment)[data.y]
    profiles = {}
    for position in data.positions(names):
        profiler = _Profiler(data.columns[position], data.X[:, position], weights, data.groups)
        name = data.names[position]
        terms = _list_read_terms(name, features)
        profile = profiler.build(is_time(data, position), terms, name in data.free_text)
        profiles[name] = profile.model_dump(exclude_none=True)
    return profiles


def list_identifying(data: CheckedData, features: Sequence[Feature]) -> list[str]:
    """The features' inputs that may identify people. Whole numbers may too, as IDs or as levels."""
    keys = {name for each in features for name in _list_keys(each.inputs, each.parameters)}
    inputs = data.only(inputs_of(features))
    row_numbers = set(find_row_numbers(inputs))

    def is_identifying(column: Column, codes: np.ndarray) -> bool:
        if column.type == "text":
            return may_identify(column.name, column.levels)
        strays = data.summary.reading.get(column.name, {}).get("missing")
        if strays and may_identify(column.name, strays):  # words among numbers, which are saved
            return True
        if column.type not in ARITHMETIC:
            return False
        if column.name in row_numbers or are_long_and_unique(column.numbers(codes)):
            return True
        if column.name not in keys and not may_number_people(column.name):
            return False
        values = column.numbers(np.unique(codes[~np.isnan(codes)]))
        return len(values) > 2 and may_identify(column.name, values.tolist())  # and is no flag

    columns = zip(inputs.columns, inputs.X.T, strict=True)
    return [column.name for column, codes in columns if is_identifying(column, codes)]


def save_levels(data: CheckedData, features: Sequence[Feature]) -> dict[str, dict[str, list[str]]]:
    """Of the categories that are features as they stand; as digests if they look like people's."""
    saved: dict[str, dict[str, list[str]]] = {}
    for column in data.only(each.inputs[0] for each in features if each.kind == "column").columns:
        if column.type == "text" and looks_identifying(column.name, column.levels):
            digests = sorted(set(map(digest_level, column.levels)))
            saved.setdefault("level_digests", {})[column.name] = digests
        elif column.type == "text":
            saved.setdefault("levels", {})[column.name] = list(column.levels)
    return saved


def _list_read_terms(name: str, features: Sequence[Feature]) -> list[str] | None:
    """The single terms of a column, and its scores' commonest; None if no feature reads it."""
    parts = [
        (part.get("kind"), part.get("parameters", {}))
        for each in features
        for part in each.parameters.get("axes", [{**vars(each), "inputs": range(len(each.inputs))}])
        if name in (each.inputs[at] for at in part["inputs"])
    ]
    if not any(kind in TEXT_KINDS for kind, _ in parts):
        return None
    terms = [own["term"] for _, own in parts if "term" in own]
    terms += [term for _, own in parts for term in own.get("terms", ())[:LISTED_LEVELS]]
    return list(dict.fromkeys(terms))


def _list_keys(inputs: Sequence[str], parameters: Mapping[str, Any]) -> Iterator[str]:
    """The inputs whose levels a definition lists. They come last."""
    if "levels" in parameters:
        yield from inputs[-len(parameters["levels"]) :]
    for axis in parameters.get("axes", ()):
        own = [inputs[at] for at in axis["inputs"]]
        yield from own if "levels" in axis else _list_keys(own, axis["parameters"])


class _Profiler:
    """Describes one column. It notes how far each share that it saves goes by group."""

    def __init__(
        self, column: Column, codes: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> None:
        present = ~np.isnan(codes)
        self._column = column
        self._codes = codes[present]
        self._missing = _round_share(np.average(~present, weights=weights))
        self._rows = float(count_effective_rows(weights))
        self._weights = weights[present] / (weights[present].sum() or 1)
        self._all_groups = groups
        self._groups = None if groups is None else groups[present]
        self._correlation = 0.0 if groups is None else _correlate_within(~present, groups)

    def build(self, is_time: bool, terms: list[str] | None, is_free_text: bool) -> Profile:
        kind = self._column.type
        values = self._column.numbers(self._codes)
        part: dict[str, Any] = {}
        if len(values) and terms is not None:
            part["words"] = self._describe_words(terms)
        if not len(values) or (is_time and kind == "text") or is_free_text:
            pass  # its values cannot be compared
        elif is_time or kind in CENTURY:
            part["times"] = self._describe_times(values)
        elif kind == "text":
            part["levels"] = self._describe_levels(self._codes, self._column.levels)
        elif kind == "boolean":
            part["levels"] = self._describe_levels(values, ("false", "true"))
        else:
            part["numbers"] = self._describe_numbers(values)
        rows = round(self._rows / self._design_effect, 1)
        return Profile(rows=rows, missing=self._missing, grouping=self._grouping, **part)

    @cached_property
    def _grouping(self) -> Grouping | None:
        """To be read only once every share has been noted."""
        if self._all_groups is None:
            return None
        sizes = np.bincount(self._all_groups).astype(float)
        size = round(float(sizes @ sizes / sizes.sum()), 1)
        return Grouping(correlation=_round_share(self._correlation), size=size)

    @property
    def _design_effect(self) -> float:
        grouping = self._grouping
        effect = 1 + (grouping.size - 1) * grouping.correlation if grouping else 1.0
        return min(effect, self._rows)

    def _share(self, indicator: np.ndarray) -> float:
        if self._groups is not None:
            self._correlation = max(self._correlation, _correlate_within(indicator, self._groups))
        return _round_share(self._weights @ indicator)

    def _describe_numbers(self, values: np.ndarray) -> Numbers:
        distinct, places = np.unique(values, return_inverse=True)
        cumulative = np.cumsum(np.bincount(places, self._weights))
        cuts = _choose_cuts(distinct, cumulative)
        nonzero = values != 0
        log_size = log_spread = 0.0
        if nonzero.any():
            sizes = np.log(np.abs(values[nonzero]))
            log_size = float(np.average(sizes, weights=self._weights[nonzero]))
            log_spread = float(sizes.std())
        return Numbers(
            cuts=cuts,
            below=[self._share(values < cut) for cut in cuts],
            median=float(distinct[np.searchsorted(cumulative, 0.5)]),
            log_size=round(log_size, _SHARE_DIGITS),
            log_spread=round(log_spread, _SHARE_DIGITS),
        )

    def _describe_levels(self, values: np.ndarray, names: tuple[str, ...]) -> Levels:
        codes = values.astype(np.intp)
        shares = np.bincount(codes, self._weights, len(names))
        seen = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()
        common = seen[:LISTED_LEVELS]
        is_secret = self._column.type == "text" and may_identify(self._column.name, names)
        listed = [] if is_secret else [at for at in common if len(names[at]) <= MAX_LEVEL_LENGTH]
        others = [code for code in seen if code not in listed]
        # By Good and Turing, new values are unseen as often as fitted ones are alone in their
        # level. With groups, it is a group that must be alone.
        units = codes
        if self._groups is not None:
            units = np.unique(self._groups * len(names) + codes) % len(names)
        occurrences = np.bincount(units, minlength=len(names))
        unseen = self._share(occurrences[codes] == 1)
        listed_shares = {names[code]: self._share(codes == code) for code in listed}
        digests = None
        if is_secret:
            digests = {digest_level(names[code]): self._share(codes == code) for code in common}
        # That estimate varies more than a plain share does, by the levels that occur twice.
        once, twice = (int((occurrences == count).sum()) for count in (1, 2))
        inflation = 1 + 2 * twice / (1 + once * (1 - unseen))
        rows = self._rows * (1 - self._missing) / self._design_effect / inflation
        return Levels(
            shares=listed_shares,
            digests=digests,
            count=len(seen),
            largest_other=_round_share(shares[others[0]]) if others else 0.0,
            others=BloomFilter.of([names[code] for code in others]).encode() if others else None,
            unseen=unseen,
            unseen_rows=max(round(rows, 1), 1.0),
        )

    def _describe_words(self, terms: list[str]) -> Words:
        used, places = np.unique(self._codes, return_inverse=True)
        texts = words.normalize_all(self._column.decode(used).alias(""))
        lengths = pl.select(words.measure_length(pl.lit(texts))).to_numpy()[:, 0]
        cuts = sorted({int(each) + 1 for each in np.quantile(lengths[places], LENGTH_QUANTILES)})
        tests = measure_shares(texts, cuts, terms)
        shares = [self._share(each.to_numpy()[places]) for each in tests]
        return Words(lengths=cuts, terms=terms, shares=shares)

    def _describe_times(self, values: np.ndarray) -> Times:
        kind, zone = self._column.type, self._column.zone
        first, last = float(values.min()), float(values.max())
        hours = None
        if kind == "datetime":
            hours = read_hours(self._column.restore(self._codes), zone)
        if hours is not None:  # rows that share a timestamp are one event
            self._rows = min(self._rows, float(len(np.unique(values))))
        return Times(
            earliest=_finite(first - (last - first)),
            latest=last + CENTURY[kind] if kind in CENTURY else None,
            hours=None if hours is None else self._describe_numbers(hours.to_numpy()),
            zone=zone,
        )


def _choose_cuts(distinct: np.ndarray, cumulative: np.ndarray) -> list[float]:
    """Cuts on both sides of each of `QUANTILES`' ties, and just outside the range.

    A cut lies between two values, never on one. Otherwise a change in the last digit, as from
    32-bit storage, would move a whole tie across it.
    """
    halves = distinct / 2  # whose sums and differences cannot overflow
    radii = np.diff(halves)
    gaps = np.flatnonzero(radii > _SAME_NUMBER * np.abs(halves[1:]))
    if not len(gaps):
        margin = abs(float(distinct[0])) * _SINGLE_PRECISION or _SAME_NUMBER
        return [_finite(float(distinct[0]) - margin), _finite(float(distinct[-1]) + margin)]
    below = cumulative[gaps]
    after = np.minimum(np.searchsorted(below, QUANTILES), len(gaps) - 1)
    before = np.maximum(after - 1, 0)
    is_tie = below[after] - below[before] > QUANTILES[0]
    chosen = gaps[np.union1d(after, before[is_tie])]
    first, last = float(radii[gaps[0]]), float(radii[gaps[-1]])
    return [
        _shorten(float(distinct[0]) - first, first),
        *(_shorten(float(halves[at] + halves[at + 1]), float(radii[at])) for at in chosen),
        _shorten(float(distinct[-1]) + last, last),
    ]


def _shorten(value: float, radius: float) -> float:
    """A number of few digits, within half of `radius` from the value."""
    try:
        return round(_finite(value), -math.floor(math.log10(radius)))
    except OverflowError:
        return _finite(value)


def _finite(value: float) -> float:
    return float(value if math.isfinite(value) else np.nan_to_num(value))


def _round_share(share: float) -> float:
    return min(round(float(share), _SHARE_DIGITS), 1.0)


def _correlate_within(indicator: np.ndarray, groups: np.ndarray) -> float:
    """The intraclass correlation, by one-way analysis of variance. With one group, it is 1."""
    sizes = np.bincount(groups).astype(float)
    hits = np.bincount(groups, indicator)[sizes > 0]
    sizes = sizes[sizes > 0]
    total, count = len(groups), len(sizes)
    if hits.sum() in (0, total) or count == total:
        return 0.0
    if count == 1:
        return 1.0
    explained = (hits**2 / sizes).sum()
    between = (explained - hits.sum() ** 2 / total) / (count - 1)
    within = (hits.sum() - explained) / (total - count)
    typical_size = (total - sizes @ sizes / total) / (count - 1)
    return float(np.clip((between - within) / (between + (typical_size - 1) * within), 0, 1))
