"""Candidates from related tables: lookups by key, and summaries of earlier events."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.aggregates.expressions import read_value
from featsift.aggregates.values import evaluate
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.features.identifiers import is_named_as_key, may_identify
from featsift.features.kinds.aggregates import Aggregate
from featsift.features.types import ARITHMETIC
from featsift.generators.aggregates import (
    Contrast,
    Proposal,
    choose_spans,
    define,
    find_last_time,
    list_recurring,
)
from featsift.settings.auto import AutoConfig


def propose(data: CheckedData, monotone: Collection[str], config: AutoConfig) -> list[Feature]:
    if data.record is None:
        return []
    lists: list[list[Proposal]] = []
    for name, table in data.record.catalog.tables.items():
        columns = [each for each in table.types if each not in (*table.keys, table.time)]
        if name and table.time is None:
            lists += [[Aggregate("lookup", name, table.keys, each)] for each in columns]
        elif name:
            lists += _of_events(data, name, columns, config)
    return define(data, lists, monotone, config.max_aggregates)


def _of_events(
    data: CheckedData, name: str, columns: Sequence[str], config: AutoConfig
) -> Iterator[list[Proposal]]:
    assert data.record is not None
    catalog, known = data.record.catalog, data.record.read_known(name)
    table, is_past = catalog.tables[name], pl.Series(known <= find_last_time(data, name))
    events, known = data.record.frames[name], known[is_past.to_numpy()]
    if not len(known):
        return
    gap, has_ties = _measure_gap([events[key].filter(is_past) for key in table.keys], known)
    lengths = [gap * each for each in config.span_multiples]
    lengths += [catalog.delay.usual_ticks] if catalog.horizon else []
    spans = choose_spans(table, lengths, float(np.ptp(known))) if gap else []
    count = Aggregate("count", name, table.keys)
    yield list(_of_rows(count, spans, has_ties))
    numbers = [n for n in columns if table.types[n] in ARITHMETIC and not is_named_as_key(n)]
    shared = [each for each in list_recurring(data, config) if each in columns]
    for keys in [*((*table.keys, each) for each in shared), ()]:
        yield list(_of_pool(replace(count, keys=keys), numbers, spans))
    for each in columns:
        mean = replace(count, how="mean", column=each)
        if each in numbers:
            yield list(_of_number(mean, spans, table.types[each] == "boolean", config))
        elif table.types[each] in ("text", "integer"):
            values = evaluate(events, read_value(table, each)).filter(is_past)
            levels = _list_common(each, values)
            yield list(_of_category(mean, spans, levels, config))
            for level in levels[: config.max_conditions] if len(levels) > 1 else ():
                yield list(_of_level(replace(count, where=(each, level)), numbers, spans))


def _measure_gap(keys: Sequence[pl.Series], known: np.ndarray) -> tuple[float, bool]:
    """The usual time between one key's events, and whether several of them share a time."""
    events = pl.DataFrame({"key": np.zeros(len(known), np.uint64), "at": known})
    if keys:
        events = events.with_columns(key=pl.DataFrame(list(keys)).hash_rows())
    ordered = events.sort("key", "at")
    gaps = ordered.select(pl.col("at").diff().filter(pl.col("key") == pl.col("key").shift()))["at"]
    return float(gaps.filter(gaps > 0).to_frame().median().item() or 0), bool((gaps == 0).any())


def _list_common(name: str, values: pl.Series) -> list[str]:
    """The levels, the commonest first; or none, if they may be people's, since names show them.

    Of those that differ only in case there is one, or a database would take their names for one.
    """
    counts = values.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    levels = counts["value"]
    if values.dtype != pl.String or may_identify(name, levels, fewest_names=1):
        return []
    return levels.filter(levels.str.to_lowercase().is_first_distinct()).to_list()


def _of_rows(count: Aggregate, spans: Sequence[str], has_ties: bool) -> Iterator[Proposal]:
    yield from (replace(count, how="since_last"), count, replace(count, how="since_first"))
    for how in ("count", "times") if has_ties else ("count",):
        whole = replace(count, how=how)
        yield from (whole, *(replace(whole, span=span) for span in spans))
        yield Contrast("ratio", whole, replace(count, how="since_first"))
        yield from (Contrast("ratio", replace(whole, span=span), whole) for span in _thin(spans))


def _of_pool(count: Aggregate, numbers: Sequence[str], spans: Sequence[str]) -> Iterator[Proposal]:
    """Of all events, or of those that also share a category that both tables have."""
    for span in (None, *spans) if count.keys else spans:  # all of all would only tell the time
        yield replace(count, span=span)
        yield from (replace(count, how="mean", column=each, span=span) for each in numbers)


def _of_number(
    mean: Aggregate, spans: Sequence[str], is_flag: bool, config: AutoConfig
) -> Iterator[Proposal]:
    total = replace(mean, how="sum")
    short, middle, long = (replace(mean, last=last) for last in config.recent_times)
    yield from (replace(mean, how="lag", last=1), mean, total, short, middle)
    yield from (replace(each, span=span) for span in spans for each in (total, mean))
    yield from (long, Contrast("difference", short, mean))
    if not is_flag:
        for span in (None, *_thin(spans)[-1:]):
            yield from (replace(mean, how=how, span=span) for how in ("max", "min"))
        yield replace(middle, how="std")


def _of_category(
    mean: Aggregate, spans: Sequence[str], levels: Sequence[str], config: AutoConfig
) -> Iterator[Proposal]:
    yield from (replace(mean, how="distinct", span=span) for span in (None, *_thin(spans)))
    if len(levels) > 1:
        yield replace(mean, how="lag", last=1)
        for span in (None, *_thin(spans)[-1:]):
            shown = levels[: 1 if len(levels) == 2 else config.max_shares]
            yield from (replace(mean, how="share", level=level, span=span) for level in shown)


def _of_level(count: Aggregate, numbers: Sequence[str], spans: Sequence[str]) -> Iterator[Proposal]:
    """Of the events of one sort, such as the returns among the orders."""
    yield from (replace(count, how="since_last"), count)
    for how, last in (("sum", None), ("lag", 1), ("mean", None)):
        yield from (replace(count, how=how, column=each, last=last) for each in numbers)
    for span in _thin(spans)[-1:]:
        yield replace(count, span=span)
        yield from (replace(count, how="sum", column=each, span=span) for each in numbers)


def _thin(spans: Sequence[str]) -> Sequence[str]:
    """Every other span, without the shortest."""
    return spans[1::2]
