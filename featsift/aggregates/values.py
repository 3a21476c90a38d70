"""The values of aggregates for some rows, from the tables on record."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.aggregates import keys
from featsift.aggregates.catalog import Catalog, TableInfo, list_aggregates
from featsift.aggregates.expressions import (
    Stream,
    count_ticks,
    get_tick,
    get_time,
    get_unit,
    group_by_stream,
    read_presence,
    read_season,
    read_value,
)
from featsift.aggregates.timeline import Timeline
from featsift.durations import Duration
from featsift.errors import FeatsiftError, listed
from featsift.features.expression import Call, Expression, Operation
from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import OWN, Aggregate
from featsift.features.to_polars import to_polars

_COMBINED = {"sum": np.add, "mean": np.add, "share": np.add, "min": np.fmin, "max": np.fmax}
_FEW_NEW_KEYS = 5  # so many may well all be new

Warn = Callable[[str], None] | None


class Groups(NamedTuple):
    of_rows: np.ndarray
    of_table: np.ndarray


@dataclass(frozen=True, eq=False)
class Record:
    """All that is on record: the main table's rows under `OWN`, and each related table."""

    catalog: Catalog
    frames: Mapping[str, pl.DataFrame]
    fingerprint: str = ""

    def compute(
        self,
        rows: pl.DataFrame,
        features: Sequence[Feature],
        warn: Warn = None,
    ) -> pl.DataFrame:
        """A column for each feature: an aggregate, or arithmetic on aggregates and columns."""
        named = list_aggregates(features)
        values: dict[Aggregate, pl.Series] = {}
        for stream, aggregates in group_by_stream(named.values(), self.catalog).items():
            if self.catalog.tables[stream.table].time is None:
                names = [str(each.column) for each in aggregates]
                found = self.look_up(rows, stream.table, names, warn)
                values.update(zip(aggregates, found, strict=True))
            else:
                values.update(self._summarize(rows, stream, aggregates, warn))
        made = {name: values[each].alias(name) for name, each in named.items()}
        if others := [each for each in features if each.name not in made]:
            types = {**self.catalog.main.types, **dict.fromkeys(named, "float")}
            both = pl.DataFrame({each.name: each for each in rows} | made)
            made |= both.select(each.expression(types) for each in others).to_dict()
        if not features:
            return pl.DataFrame(height=rows.height)
        return pl.DataFrame([made[each.name] for each in features])

    def match(self, rows: pl.DataFrame, stream: Stream, warn: Warn = None) -> Groups:
        """Numbers that the rows share with those of the stream's table that have their keys."""
        table, frame = self.catalog.tables[stream.table], self.frames[stream.table]
        pairs = [keys.align(rows[key], frame[key], table.numeric_keys) for key in stream.keys]
        for part in stream.season:
            pairs.append([evaluate(each, read_season(table, part)) for each in (rows, frame)])
        sides = [left for left, _ in pairs], [right for _, right in pairs]
        groups = Groups(*keys.number_groups(*sides, (rows.height, frame.height)))
        has_many = groups.of_rows.max(initial=0) >= _FEW_NEW_KEYS and not stream.season
        if warn and has_many and (groups.of_table == keys.UNMATCHED).all():
            warn(
                f"None of these rows has a {listed(stream.keys)} that {_name_table(stream)} has, "
                "so features from it are 0 or missing. Check that both spell it alike."
            )
        return groups

    def read_now(self, rows: pl.DataFrame, table: str) -> np.ndarray:
        """The rows' times, on the scale that they share with this table."""
        return evaluate(rows, count_ticks(self.catalog.main, self.catalog.tables[table])).to_numpy()

    def read_known(self, table: str, target: str | None = None) -> np.ndarray:
        """When each row of the table, or its target, became known. NaN is never."""
        info, frame = self.catalog.tables[table], self.frames[table]
        if target is None:
            return evaluate(frame, count_ticks(info, self.catalog.main)).to_numpy() + get_tick(info)
        is_present = evaluate(frame, read_presence(info, target)).is_not_null().to_numpy()
        return np.where(is_present, add_horizon(frame, info, self.catalog.delay), np.nan)

    def look_up(
        self, rows: pl.DataFrame, table: str, names: Sequence[str], warn: Warn = None
    ) -> pl.DataFrame:
        """These columns of the table's one row with each row's key."""
        frame, key = self.frames[table], self.catalog.tables[table].keys
        require_unique_keys(frame, table, key)
        groups = self.match(rows, Stream(table, key), warn)
        positions = np.full(groups.of_rows.max(initial=0) + 2, np.nan)
        positions[groups.of_table] = np.arange(frame.height)
        positions[keys.UNMATCHED] = np.nan
        found = pl.Series(positions[groups.of_rows], nan_to_null=True).cast(pl.Int64)
        return pl.DataFrame([frame[name].gather(found) for name in names])

    def _summarize(
        self,
        rows: pl.DataFrame,
        stream: Stream,
        aggregates: Sequence[Aggregate],
        warn: Warn,
    ) -> Iterator[tuple[Aggregate, pl.Series]]:
        table, frame = self.catalog.tables[stream.table], self.frames[stream.table]
        groups = self.match(rows, stream, warn)
        known = self.read_known(stream.table, stream.target)
        now = self.read_now(rows, stream.table)
        if warn and (note := next(_check_freshness(stream, table, now, known), None)):
            warn(note)
        if stream.where:
            known[evaluate(frame, read_value(table, *stream.where)).to_numpy() != 1] = np.nan
        timeline = Timeline(groups.of_table, known, groups.of_rows, now)
        del groups, known
        windows = {(each.last, each.ticks) for each in aggregates if each.how not in ("lag", "std")}
        starts = {window: timeline.find_start(*window) for window in windows}
        by_value: dict[tuple[str | None, str | float | None], list[Aggregate]] = {}
        for each in aggregates:
            by_value.setdefault((each.column, each.level), []).append(each)
        for (name, level), group in by_value.items():
            summary = _Summary(timeline, starts, group)
            if name is None:
                yield from summary.of_rows(table)
            else:
                yield from summary.of_values(evaluate(frame, read_value(table, name, level)))


@dataclass(frozen=True)
class _Summary:
    """Aggregates of one value, or of none, over one timeline."""

    timeline: Timeline
    starts: Mapping[tuple[int | None, int | None], np.ndarray]
    aggregates: Sequence[Aggregate]

    def of_rows(self, table: TableInfo) -> Iterator[tuple[Aggregate, pl.Series]]:
        timeline = self.timeline
        for each in self.aggregates:
            if each.how == "count":
                values = timeline.count(self._get_start(each))
            elif each.how == "times":
                values = timeline.end - self._get_start(each)
            else:
                moments = timeline.first if each.how == "since_first" else timeline.end - 1
                values = (timeline.measure_age(moments) + get_tick(table)) / get_unit(table)
            yield each, self._finish(values)

    def of_values(self, values: pl.Series) -> Iterator[tuple[Aggregate, pl.Series]]:
        timeline = self.timeline
        present = timeline.arrange(values.is_not_null().to_numpy())
        if distinct := [each for each in self.aggregates if each.how == "distinct"]:
            codes = timeline.arrange(values.hash().to_numpy())
            counts = timeline.count_distinct(codes, present, [each.ticks for each in distinct])
            yield from zip(distinct, map(self._finish, counts), strict=True)
        if values.dtype == pl.String:
            yield from self._find_last_levels(values)
        elif len(distinct) < len(self.aggregates):
            with np.errstate(all="ignore"):  # an empty window or an overflow is made missing
                yield from list(self._of_numbers(timeline.arrange(values.to_numpy()), present))

    def _of_numbers(
        self, numbers: np.ndarray, present: np.ndarray
    ) -> Iterator[tuple[Aggregate, pl.Series]]:
        timeline = self.timeline
        filled = numbers if present.all() else np.where(present, numbers, 0)
        for combine in dict.fromkeys(_COMBINED.values()):
            if group := [each for each in self.aggregates if _COMBINED.get(each.how) is combine]:
                starts = {(each.last, each.ticks): self._get_start(each) for each in group}
                values, empty = (filled, 0.0) if combine is np.add else (numbers, np.nan)
                reduced = timeline.reduce(combine, values, list(starts.values()), empty)
                results = dict(zip(starts, reduced, strict=True))
                for each in group:
                    result = results[each.last, each.ticks]
                    if combine is np.add:
                        count = timeline.count(self._get_start(each), present)
                        result = result / (np.sign(count) if each.how == "sum" else count)
                    yield each, self._finish(result)
        if group := [each for each in self.aggregates if each.how in ("lag", "std")]:
            means = timeline.by_moment(np.add, filled) / timeline.by_moment(np.add, present * 1.0)
            for each in group:
                last = int(each.last or 1)
                if each.how == "lag":
                    yield each, self._finish(timeline.pick(means, timeline.end - last))
                else:
                    yield each, self._finish(self._measure_deviation(means, last))

    def _measure_deviation(self, means: np.ndarray, last: int) -> np.ndarray:
        """Around the window's own mean, since a difference of sums of squares would cancel."""
        timeline = self.timeline
        lags = [timeline.pick(means, timeline.end - back) for back in range(1, last + 1)]
        count = np.sum([~np.isnan(each) for each in lags], axis=0)
        mean = sum(map(np.nan_to_num, lags)) / count
        squares = sum(np.where(np.isnan(each), 0, each - mean) ** 2 for each in lags)
        return np.where(count > 1, np.sqrt(squares / (count - 1)), np.nan)

    def _find_last_levels(self, values: pl.Series) -> Iterator[tuple[Aggregate, pl.Series]]:
        """Of several levels at one time, the one that sorts first."""
        timeline = self.timeline
        for each in (each for each in self.aggregates if each.how == "lag"):
            levels = values.drop_nulls().unique().sort()
            codes = values.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy()
            first = timeline.by_moment(np.fmin, timeline.arrange(codes))
            found = self._finish(timeline.pick(first, timeline.end - int(each.last or 1)))
            yield each, levels.gather(found.cast(pl.Int64))

    def _get_start(self, aggregate: Aggregate) -> np.ndarray:
        return self.starts[aggregate.last, aggregate.ticks]

    def _finish(self, values: np.ndarray) -> pl.Series:
        restored = self.timeline.restore(values)
        restored[np.isinf(restored)] = np.nan
        return pl.Series(restored, nan_to_null=True)


def evaluate(frame: pl.DataFrame, expression: Expression) -> pl.Series:
    return frame.select(to_polars(expression).alias("value")).to_series()


def add_horizon(frame: pl.DataFrame, table: TableInfo, horizon: Duration) -> np.ndarray:
    """When each row's target is known, on the scale of the table's own times.

    Across a change of the clocks, a day ends at the later of 24 hours and the same time of day.
    """
    time = evaluate(frame, count_ticks(table, table))
    clock = time
    if table.zone and horizon.follows_calendar:
        clock = evaluate(frame, Call(Operation.MILLISECONDS, (get_time(table),), (table.zone,)))
    later, offset = clock, clock - time
    if horizon.months:
        later = _as_ticks(_as_times(clock).dt.offset_by(f"{horizon.months}mo"))
    later = later + horizon.ticks - offset
    if table.zone and horizon.follows_calendar:
        there = _as_times(later).dt.replace_time_zone("UTC").dt.convert_time_zone(table.zone)
        fallback = offset - (_as_ticks(there.dt.replace_time_zone(None)) - later)
        later = later + fallback.clip(lower_bound=0)
    return np.maximum(later.to_numpy(), time.to_numpy() + get_tick(table))


def _as_times(ticks: pl.Series) -> pl.Series:
    return ticks.cast(pl.Int64).cast(pl.Datetime("ms"))


def _as_ticks(times: pl.Series) -> pl.Series:
    return times.to_physical().cast(pl.Float64)


def require_unique_keys(frame: pl.DataFrame, table: str, names: Sequence[str]) -> None:
    present = pl.DataFrame({str(at): frame[key] for at, key in enumerate(names)})
    present = present.fill_nan(None).drop_nulls()
    if (repeated := present.filter(present.is_duplicated())).height:
        raise FeatsiftError(
            f"the related table {table!r} has the key {listed(names)} more than once, such as "
            f"{listed(repeated.row(0)):.100}. If its rows are events, name their time with time, "
            "or the features would hold the future. Otherwise keep one row for each key."
        )


def _name_table(stream: Stream) -> str:
    return "history" if stream.table == OWN else f"the related table {stream.table!r}"


def _check_freshness(
    stream: Stream, table: TableInfo, now: np.ndarray, known: np.ndarray
) -> Iterator[str]:
    """A warning if the table ends longer before the rows than any pause in it when fitted."""
    latest, last = (np.fmax.reduce(each, initial=-np.inf) for each in (now, known))
    if table.longest_pause and latest > -np.inf and latest >= last + table.longest_pause:
        name = _name_table(stream)
        yield (
            f"What is known from {name} ends long before the latest of these rows, so features "
            "from it are stale or missing. Pass one that is up to date."
        )
