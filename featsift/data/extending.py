"""Features from other rows, and free text, as further columns of the checked data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.aggregates.catalog import list_aggregates, list_sources
from featsift.data.checking import STAGE, check_recurrence, list_answers, list_free_text, sort_out
from featsift.data.class_shares import count_classes, measure_enrichment
from featsift.data.columns import encode
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.splits import subsample_rows
from featsift.data.text import examine, has_rare_levels
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, list_needed
from featsift.features.kinds import ALL_KINDS
from featsift.features.kinds.aggregates import OWN
from featsift.features.types import column
from featsift.messages.reasons import FreeText, NotRead
from featsift.settings.auto import AutoConfig

NO_COLUMN = (
    "no column is left to select from. Add one that varies. Only the search of the preset auto "
    "makes features from other rows or from text."
)


def draw_rows(data: CheckedData, count: int, config: AutoConfig, seed: int) -> CheckedData:
    """The data, or a sample if so many further columns of it would take too much memory."""
    room = max(config.max_rows, config.max_aggregate_cells // max(1, count))
    if data.height <= room:
        return data
    sample = data.take(subsample_rows(data, np.arange(data.height), room, seed))
    enrichment = measure_enrichment(sample, count_classes(data) / (data.summary.enrichment or 1))
    return replace(sample, is_part=data.is_part).with_summary(
        rows_used=sample.height,
        sampled=True,
        enrichment=None if enrichment is None else enrichment.tolist(),
    )


def compute(data: CheckedData, features: Sequence[Feature]) -> pl.DataFrame:
    """The values for the data's rows, from all the rows on record."""
    if not features:
        return pl.DataFrame(height=data.height)
    if data.record is None:
        raise FeatsiftError("features from other rows need the setting horizon or related.")
    defined = {each.name: each for each in features}
    for each in features:
        try:
            ALL_KINDS[each.kind].check(len(each.inputs), each.parameters)
            fault = data.record.catalog.find_fault(each, defined)
        except (KeyError, ValueError) as error:
            fault = f"it is not a valid {each.kind} ({error})"
        if each.name in data.summary.columns:
            fault = "a column has its name"
        if fault:
            raise FeatsiftError(f"the feature {each.name!r} cannot be made: {fault}.")
    main = data.record.frames[OWN]
    needed = dict.fromkeys(name for each in features for name in each.inputs if name not in defined)
    return data.record.compute(main.select(map(column, needed))[data.rows], features)


def extend(
    data: CheckedData, features: Sequence[Feature], frames: Iterable[pl.DataFrame]
) -> CheckedData:
    """The columns, then those of the features that have values and are of any use as columns."""
    defined = {each.name: each for each in features}
    if len(defined) < len(features):
        raise FeatsiftError("two features from other rows have one name. Rename one.")
    values = [series for frame in frames for series in frame]
    if not values and data.record is None:
        return data
    for series in values:
        if series.name not in defined or len(series) != data.height:
            raise FeatsiftError(
                f"the values of {series.name!r} need a definition of that name, and "
                f"{data.height:,} rows. Override the definitions alone, and they are computed."
            )
    data = _define(data, defined)
    identifiers = _find_identifiers(data, features)
    by_name = {each.name: each for each in values}
    values = [each for each in values if each.name not in identifiers]
    history = [each for each in values if reads_target(data, [each.name])]  # honest, however good
    others = [each for each in values if not reads_target(data, [each.name])]
    answers = list_answers(data.targets, data.target_kind, data.y, data.event)
    outcomes = [
        *identifiers.values(),
        *sort_out(iter(history), {}, frozenset(), data.costs, ()),
        *sort_out(iter(others), {}, frozenset(), data.costs, answers),
    ]
    usable = [each for each in outcomes if not isinstance(each, Verdict)]
    aside = [each for each in outcomes if isinstance(each, Verdict)]
    data = data.with_columns([each[0] for each in usable], *(each[1] for each in usable))
    data = data.with_unread(list_free_text(aside, by_name.__getitem__))
    return replace(data, record=None).with_summary(set_aside=(*data.summary.set_aside, *aside))


def read_text(data: CheckedData, *, is_wanted: bool) -> CheckedData:
    """With its free text as columns, and with what to read from those and from its categories."""
    if is_wanted:
        data = data.with_free_text()
        read = (
            data.columns[at]
            for at in np.flatnonzero(data.is_text)
            if has_rare_levels(data.X[:, at])
        )
        contents = {column.name: examine(column.name, column.levels) for column in read}
        unread = (
            Verdict.of(each.feature, STAGE, NotRead(each.reason.levels, each.reason.rows))
            if isinstance(each.reason, FreeText)
            else each
            for each in data.summary.set_aside
        )
        data = data.with_summary(set_aside=tuple(unread))
        data = replace(data, texts={name: each for name, each in contents.items() if any(each)})
    if not data.width:
        raise FeatsiftError(NO_COLUMN)
    return replace(data, unread=(), unread_codes=None) if data.unread else data


def _find_identifiers(data: CheckedData, features: Sequence[Feature]) -> dict[str, Verdict]:
    """The lookups of a column such as an e-mail address, which recurs only where the key does."""
    verdicts = {}
    for name, each in list_aggregates(features).items():
        if each.how == "lookup" and data.record is not None:
            stored = data.record.frames[each.table][str(each.column)]
            if reason := check_recurrence(*encode(stored)):
                verdicts[name] = Verdict.of(name, STAGE, reason)
    return verdicts


def add_needed(data: CheckedData, features: Iterable[Feature]) -> CheckedData:
    """The data with its free text and these features from other rows, even if they are constant."""
    data = data.with_free_text()
    defined = {each.name: each for each in features}
    if not (new := [name for name in defined if name not in data.types]):
        return data
    values = compute(data, list_needed(map(Feature.raw, new), defined))
    return _define(data, defined).joined(values.select(map(column, new)))


def reads_target(data: CheckedData, names: Iterable[str]) -> bool:
    """Whether any of these columns is made from earlier values of the target."""
    catalog = data.summary.catalog
    return catalog is not None and not set(catalog.targets).isdisjoint(data.costs.list_raw(names))


def list_values_read(derived: Mapping[str, Feature], names: Collection[str]) -> list[str]:
    """The raw columns whose values these columns hold or summarise, as `exclude` names them."""
    needed = list_needed(map(Feature.raw, names), derived)
    sources = (name for each in list_aggregates(needed).values() for name in each.list_sources())
    contrasted = (name for each in needed if each.kind != "aggregate" for name in each.inputs)
    raw = (name for name in (*names, *contrasted) if name not in derived)
    return list(dict.fromkeys([*raw, *sources]))


def _define(data: CheckedData, defined: Mapping[str, Feature]) -> CheckedData:
    derived = {**data.derived, **defined}
    costs = replace(data.costs, sources={name: list_sources(name, derived) for name in derived})
    return replace(data, derived=derived, costs=costs)
