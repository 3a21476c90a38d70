"""Candidates from a table's own earlier rows: lags, windows, seasons and pooled means."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.aggregates.catalog import Catalog, TableInfo
from featsift.data.dataset import CheckedData
from featsift.data.structure import is_time
from featsift.durations import DAY, HOUR
from featsift.features.feature import Feature
from featsift.features.identifiers import may_identify
from featsift.features.kinds.aggregates import OWN, Aggregate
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

_MINUTE, _WEEK, _MONTH, _YEAR = HOUR // 60, 7 * DAY, 28 * DAY, 365 * DAY


@dataclass(frozen=True)
class _Scale:
    """What the times of the training rows suggest."""

    spans: Sequence[str]
    seasons: Sequence[tuple[str, ...]]
    cycle: int | None  # the steps in the calendar's cycle, for evenly spaced rows


def propose(data: CheckedData, monotone: Collection[str], config: AutoConfig) -> list[Feature]:
    if data.record is None or data.record.catalog.horizon is None:
        return []
    catalog = data.record.catalog
    entity, scale = catalog.main.keys, _measure_scale(data, config)
    own = Aggregate("count", keys=entity)
    pools = [(name,) for name in list_recurring(data, config) if (name,) != entity]
    lists: list[list[Proposal]] = [list(_of_rows(own, scale, config))]
    for value in _list_targets(data, catalog, config):
        lists.append(list(_of_target(replace(value, keys=entity), scale, config)))
        for keys in [*([()] if entity else []), *pools]:
            lists.append(list(_of_pool(replace(value, keys=keys), scale, config)))
    for at in np.flatnonzero(data.is_arithmetic):
        if not is_time(data, int(at)) and (name := data.names[at]) not in entity:
            lists.append(list(_of_column(replace(own, how="mean", column=name), config)))
    return define(data, lists, monotone, config.max_aggregates)


def _of_rows(count: Aggregate, scale: _Scale, config: AutoConfig) -> Iterator[Proposal]:
    yield replace(count, how="since_last")
    if count.keys:  # for one series, these would only tell the time
        yield from (count, replace(count, how="since_first"))
    yield from (replace(count, span=span) for span in scale.spans)


def _of_target(mean: Aggregate, scale: _Scale, config: AutoConfig) -> Iterator[Proposal]:
    def lag(back: int, season: tuple[str, ...] = ()) -> Aggregate:
        if mean.level is not None:  # only a share says which class it is of
            return replace(mean, last=back, season=season)
        return replace(mean, how="lag", last=back, season=season)

    short, middle, long = (replace(mean, last=last) for last in config.recent_times)
    yield from (lag(1), mean, short, middle, long, lag(2), lag(3))
    for season in scale.seasons:
        same = replace(mean, season=season)
        yield from (lag(1, season), replace(same, last=config.recent_times[0]), same)
        yield replace(same, last=config.recent_times[1])
        yield Contrast("difference", same, mean)
    yield from (replace(mean, span=span) for span in scale.spans[1:])
    yield Contrast("difference", lag(1), lag(2))
    yield from (Contrast("difference", each, long) for each in (lag(1), short))
    if mean.level is None:
        if scale.cycle:
            yield Contrast("difference", lag(1), lag(1 + scale.cycle))
            yield Contrast("difference", lag(1, scale.seasons[-1]), lag(1 + scale.cycle))
        yield Contrast("ratio", short, long)
        yield from (replace(middle, how=how) for how in ("std", "min", "max"))


def _of_pool(mean: Aggregate, scale: _Scale, config: AutoConfig) -> Iterator[Proposal]:
    if mean.keys:
        yield mean
    yield from (replace(mean, span=span) for span in scale.spans)
    yield from (replace(mean, last=last) for last in config.recent_times)
    if len(scale.spans) > 1:
        yield Contrast("ratio", *(replace(mean, span=span) for span in scale.spans[:2]))
    if scale.seasons:
        yield replace(mean, season=scale.seasons[-1])


def _of_column(mean: Aggregate, config: AutoConfig) -> Iterator[Proposal]:
    short, _, long = config.recent_times
    pasts = (replace(mean, how="lag", last=1), replace(mean, last=short), replace(mean, last=long))
    for past in pasts:
        yield from (Contrast("difference", str(mean.column), past), past)
    yield Contrast("ratio", str(mean.column), pasts[-1])


def _list_targets(data: CheckedData, catalog: Catalog, config: AutoConfig) -> Iterator[Aggregate]:
    """The mean of each target that is a number or a flag, and else the shares of its classes."""
    for part in data.target_kind.split_as_given(data) if catalog.targets else ():
        kind = catalog.main.types.get(part.target)
        if kind in ARITHMETIC and set(part.classes) <= {0, 1}:
            yield Aggregate("mean", column=part.target)
        elif part.classes and kind in {*ARITHMETIC, "text"}:
            if kind == "text" and may_identify(part.target, part.classes):
                continue
            commonest = np.argsort(-np.bincount(part.y), kind="stable")[: config.max_shares]
            for at in [1] if len(part.classes) == 2 else commonest:
                level = str(part.classes[at]) if kind == "text" else float(part.classes[at])
                yield Aggregate("share", column=part.target, level=level)


def _measure_scale(data: CheckedData, config: AutoConfig) -> _Scale:
    assert data.record is not None
    table = data.record.catalog.main
    times = data.record.read_now(data.record.frames[OWN], OWN)
    times = np.unique(times[times <= find_last_time(data, OWN)])
    step, length = float(np.median(np.diff(times))) if len(times) > 1 else 0, float(np.ptp(times))
    unit = max(step, min(data.record.catalog.delay.usual_ticks, _MONTH))
    spans = choose_spans(table, (unit * each for each in config.span_multiples), length)
    return _Scale(spans, *_list_seasons(table, step, length))


def _list_seasons(
    table: TableInfo, step: float, length: float
) -> tuple[list[tuple[str, ...]], int | None]:
    """Those that the step resolves and the record has been through, and the last one's steps."""
    slot = "time_of_day" if step >= 5 * _MINUTE else "hour"
    yearly = "month" if step >= _MONTH else "week" if step >= _WEEK else "day_of_year"
    cycles = [((slot,), DAY), ((slot, "weekday"), _WEEK)]
    if step >= DAY - HOUR:  # a day may be an hour short
        cycles = [(("weekday",), _WEEK), ((yearly,), _YEAR)]
    usable = [each for each in cycles if 2 * step <= each[1] < length and not table.counts_steps]
    steps = round(usable[-1][1] / step) if usable and step >= HOUR else None
    return [season for season, _ in usable], steps
