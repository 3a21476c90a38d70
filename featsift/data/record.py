"""The tables that features from other rows are computed from, checked once, at the door."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from featsift import reading
from featsift.aggregates import keys
from featsift.aggregates.catalog import TIME_TYPES, Catalog, TableInfo
from featsift.aggregates.expressions import Stream, count_ticks
from featsift.aggregates.values import Record, add_horizon, evaluate, require_unique_keys
from featsift.data.checking import column_named
from featsift.data.dataset import CheckedData
from featsift.data.sampling import Sample
from featsift.durations import DAY, HOUR, Duration
from featsift.errors import FeatsiftError, listed, prefixing
from featsift.features.identifiers import may_identify
from featsift.features.kinds.aggregates import OWN
from featsift.features.levels import require_exact_codes
from featsift.features.types import ARITHMETIC, DTYPES, column, type_of
from featsift.messages.cautions import Caution
from featsift.reading.fitted import settle
from featsift.reading.order import require_even_steps
from featsift.settings.other_rows import Related

FEWEST_MATCHED = 0.5  # of the rows; below it, the user is told
_OTHER_UNIT = 100  # a counter that is so many times smaller than another is in other units


@dataclass(frozen=True)
class FewMatched(Caution):
    code = "few_matched"
    table: str
    keys: Sequence[str]
    share: float

    def __str__(self) -> str:
        return (
            f"Only {self.share:.1%} of the rows have a {listed(self.keys)} that the related table "
            f"{self.table!r} has. If more should, check that both spell it alike."
        )


@dataclass(frozen=True)
class EventsWithoutTime(Caution):
    code = "events_without_time"
    table: str
    time: str
    count: int
    rows: int

    def __str__(self) -> str:
        return (
            f"{self.count:,} of the {self.rows:,} events in {self.table!r} have no {self.time!r}, "
            "and count in no feature."
        )


@dataclass(frozen=True)
class LookupFromFuture(Caution):
    code = "lookup_from_future"
    table: str
    column: str

    def __str__(self) -> str:
        return (
            f"The related table {self.table!r} may hold the future: its {self.column!r} is later "
            "than the time of some rows that look it up. If that is when its rows became known, "
            f"pass time={self.column!r} to Related."
        )


@dataclass(frozen=True)
class ZonedBesideNaive(Caution):
    code = "zoned_beside_naive"
    table: str
    zone: str

    def __str__(self) -> str:
        return (
            f"Of the main table and {self.table!r}, only one has a time zone, so the other's times "
            f"were read as clocks in {self.zone}. If they are not, features may see the future: "
            "give both a zone."
        )


def read_related(related: Mapping[str, Related]) -> dict[str, reading.Table]:
    tables = {}
    for name, each in related.items():
        with prefixing(f"in the related table {name!r}"):
            source = reading.with_options(each.data, each.options)
            tables[name] = reading.load(
                source, expected=reading.Expected(codes=each.key, time=each.time)
            )
    return tables


def list_sources(tables: Mapping[str, reading.Table]) -> list[str]:
    """The names by which `exclude` and `costs` know these tables and their columns."""
    return [
        *tables,
        *(f"{name}.{each}" for name, table in tables.items() for each in table.columns),
    ]


def with_record(
    data: CheckedData,
    sample: Sample,
    related: Mapping[str, Related],
    tables: Mapping[str, reading.Table],
    *,
    time: str | None,
    entity: str | None,
    horizon: str | None,
) -> CheckedData:
    """The data with every row on record, even if the data itself is a sample."""
    names = sample.table.columns
    time = time and column_named(time, names, "time")
    entities = () if entity is None else (column_named(entity, names, "entity"),)
    shared = {
        name: tuple(_find_key(key, names, f"the key of {name!r}") for key in each.key)
        for name, each in related.items()
    }
    all_keys = [*entities, *(key for each in shared.values() for key in each)]
    if clash := [key for key in all_keys if key in data.targets]:
        raise FeatsiftError(f"{clash[0]!r} is both the target and a key. Name another column.")
    targets = () if data.event is not None else tuple(data.targets)  # a censored time is no value
    has_events = horizon is not None or any(each.time for each in related.values())
    own = [n for n in data.names if horizon or any(n in each.columns for each in tables.values())]
    own += targets if horizon else ()
    main = sample.read_whole(list(dict.fromkeys([*filter(None, [time]), *all_keys, *own])))
    for key in all_keys:
        require_exact_codes(main.frame[key])
    infos = {OWN: _describe(main, entities, time if has_events else None, is_lookup=False)}
    frames = {OWN: main.frame}
    cautions: list[Caution | str] = []
    for name, each in related.items():
        with prefixing(f"in the related table {name!r}"):
            table = _rename(tables[name], each.key, shared[name])
            clock = each.time and column_named(each.time, table.columns, "time")
            infos[name] = _describe(table, shared[name], clock, is_lookup=clock is None)
        frames[name] = table.frame.select(map(column, infos[name].types))
        cautions += [f"In {name!r}: {note}" for note in table.notes]
    record = Record(Catalog(infos, targets, horizon), frames)
    if horizon is not None:
        _require_unit(record, horizon)
    rows = main.frame.select(map(column, dict.fromkeys([*filter(None, [time]), *all_keys])))[
        data.rows
    ]
    for name in frames:
        infos[name] = _measure(record, rows, name)
        cautions += _check_table(record, rows, name, time) if name != OWN else ()
    record = replace(record, fingerprint=_digest(record))
    if horizon is not None:
        # Rows that match at other times are other observations, whose histories differ.
        data = replace(data, revealed=_rank_revealed(record, rows, data), copies=None)
    fingerprint = hashlib.sha256(f"{data.summary.fingerprint}{record.fingerprint}".encode())
    return replace(data, record=record).with_summary(
        catalog=record.catalog,
        fingerprint=fingerprint.hexdigest(),
        cautions=(*data.summary.cautions, *cautions),
    )


def _find_key(key: str, columns: Sequence[str], setting: str) -> str:
    try:
        return column_named(key, columns, setting)
    except FeatsiftError as error:
        raise FeatsiftError(f"{error} A key must have one name in both tables.") from None


def _rename(table: reading.Table, given: Sequence[str], wanted: Sequence[str]) -> reading.Table:
    """The table with its keys in the main table's letter case."""
    found = [_find_key(key, table.columns, "key") for key in given]
    return replace(table, frame=table.frame.rename(dict(zip(found, wanted, strict=True))))


def _describe(
    table: reading.Table, key: tuple[str, ...], time: str | None, *, is_lookup: bool
) -> TableInfo:
    types, spellings = {}, {}
    for series in table.frame:
        name, kind = series.name, type_of(series.dtype)
        if kind is None and name in key:
            raise FeatsiftError(f"the key {name!r} holds {series.dtype} values. Name another.")
        if kind is None:
            continue
        kind = "text" if name in table.categories and name not in key else kind
        levels: list[str] = []
        if kind == "text" and name not in key:
            levels = series.drop_nulls().unique().cast(pl.String).sort().to_list()
            # Of such a column of events, only the distinct values are counted.
            levels = levels if is_lookup or not may_identify(name, levels) else []
        zone, read = getattr(series.dtype, "time_zone", None), table.spellings.get(name)
        spelling = settle(read or reading.Spelling(), kind, zone, levels, series.has_nulls())
        types[name] = kind
        if (saved := spelling.to_saved()) or kind == "datetime":
            spellings[name] = saved
    layout = table.layout.to_saved() if table.layout else None
    info = TableInfo(key, time, types=types, reading=spellings, layout=layout)
    if time is None:
        return info
    if types.get(time) not in TIME_TYPES:
        raise FeatsiftError(
            f"time column {time!r} must hold dates, timestamps or whole numbers for features from "
            "other rows. Convert it, or say how it is written with date_format."
        )
    if info.counts_steps:
        require_even_steps(table.frame[time])
    if time in table.offsets and table.offsets[time].drop_nulls().n_unique() > 1:
        raise FeatsiftError(
            f"time column {time!r} has several UTC offsets and no time zone. Convert it to one, or "
            "name its zone after date_format, as in '%Y-%m-%dT%H:%M:%S%z[Europe/Berlin]'."
        )
    # pandas has no dates, and holds them as midnights.
    is_clock = not info.zone and not info.counts_steps
    return replace(
        info,
        is_daily=is_clock and (evaluate(table.frame, count_ticks(info, info)) % DAY == 0).all(),
    )


def _require_unit(record: Record, horizon: str) -> None:
    main = record.catalog.main
    if Duration.parse(horizon).is_count != main.counts_steps:
        held, example = ("whole numbers", "2i") if main.counts_steps else ("dates or times", "7d")
        raise FeatsiftError(
            f"time column {main.time!r} holds {held}, which horizon={horizon!r} does not fit. "
            f"Write it as in {example!r}, or convert the column."
        )
    if re.fullmatch("[0-9]+m", horizon):
        times = pl.Series(record.read_now(record.frames[OWN], OWN), nan_to_null=True)
        if (np.diff(times.drop_nulls().unique().sort()) >= DAY - HOUR).all():  # a short day
            raise FeatsiftError(
                f"horizon={horizon!r} is in minutes, and the rows are days apart. For months, "
                f"write '{horizon}o'. If a target is known by the next row, write '1d'."
            )


def _measure(record: Record, rows: pl.DataFrame, name: str) -> TableInfo:
    """The table's description, with how it matches the rows."""
    info, frame, main = record.catalog.tables[name], record.frames[name], record.catalog.main
    is_usable = np.ones(frame.height, bool)
    if info.time is not None:
        if info.counts_steps != main.counts_steps:
            raise FeatsiftError(
                f"of the time columns {main.time!r} and {name}.{info.time}, only one holds whole "
                "numbers. Give both the same type."
            )
        times, now = record.read_known(name), record.read_now(rows, name)
        is_usable = times <= now.max()
        if name != OWN and frame.height:
            _require_same_period(times, now, name, info)
        known = pl.Series(times, nan_to_null=True).drop_nulls().unique().sort()
        pauses = np.diff(np.r_[known.to_numpy(), now.max() + 1])
        info = replace(info, longest_pause=int(pauses.max(initial=0)) if len(known) > 1 else 0)
    sides = (record.frames[OWN], frame)
    names = [key for key in frame.columns if key in sides[0].columns]
    numeric = tuple(key for key in names if any(each[key].dtype.is_numeric() for each in sides))
    if name == OWN:
        return replace(info, numeric_keys=numeric)
    groups = record.match(rows, Stream(name, info.keys))
    found = np.isin(
        groups.of_rows,
        groups.of_table[is_usable & (groups.of_table != keys.UNMATCHED)],
        kind="table",
    )
    if not found.any():
        raise FeatsiftError(
            f"no row has a {listed(info.keys)} that the related table {name!r} has. Check that it "
            "has rows, that this is their key, and that both spell it alike."
        )
    return replace(info, numeric_keys=numeric, matched=round(float(found.mean()), 4))


def _require_same_period(known: np.ndarray, now: np.ndarray, name: str, info: TableInfo) -> None:
    """Events in seconds beside rows in milliseconds would all seem to lie in the past."""
    if not (known <= now.max()).any():
        raise FeatsiftError(
            f"no event of the related table {name!r} has a {info.time!r} before the time of any "
            "row. Check that it is filled in, and that both tables' times are in the same units."
        )
    if info.counts_steps and 0 < np.nanmax(known) * _OTHER_UNIT < now.min():
        raise FeatsiftError(
            f"the times of the related table {name!r} are far smaller numbers than those of the "
            "rows, so every row would see all of its events. Give both the same units."
        )


def _check_table(
    record: Record, rows: pl.DataFrame, name: str, time: str | None
) -> Iterator[Caution]:
    info, main = record.catalog.tables[name], record.catalog.main
    if info.matched is not None and info.matched < FEWEST_MATCHED:
        yield FewMatched(name, info.keys, info.matched)
    if info.time is not None:
        if undated := record.frames[name][info.time].null_count():
            yield EventsWithoutTime(name, info.time, undated, record.frames[name].height)
        has_clocks = not (info.is_daily or main.is_daily)
        if has_clocks and bool(info.zone) != bool(main.zone):
            yield ZonedBesideNaive(name, str(info.zone or main.zone))
        return
    require_unique_keys(record.frames[name], name, info.keys)
    if time is None or main.types[time] not in ("date", "datetime"):
        return
    clocks = [each for each, kind in info.types.items() if kind in ("date", "datetime")]
    clocks = [each for each in clocks if each not in info.keys]
    found, main = record.look_up(rows, name, clocks), replace(main, time=time)
    for each in clocks:
        other = replace(info, time=each)
        if (
            evaluate(found, count_ticks(other, main)) > evaluate(rows, count_ticks(main, other))
        ).any():
            yield LookupFromFuture(name, each)
            return


def _rank_revealed(record: Record, rows: pl.DataFrame, data: CheckedData) -> np.ndarray:
    """For each row, the rank in `data.time` of the first time at which its target is known."""
    assert data.time is not None
    by_rank = np.zeros(data.time.max() + 1)
    by_rank[data.time] = record.read_now(rows, OWN)
    return np.searchsorted(by_rank, add_horizon(rows, record.catalog.main, record.catalog.delay))


def _digest(record: Record) -> str:
    catalog = record.catalog
    digest = hashlib.sha256(repr((catalog.targets, catalog.horizon)).encode())
    for name, frame in record.frames.items():
        info = catalog.tables[name]
        digest.update(repr((name, info.keys, info.time, info.types, info.zone)).encode())
        for series in frame:
            kind = info.types[series.name]
            usual = (
                pl.Float64 if kind == "float" else pl.Int128 if kind in ARITHMETIC else DTYPES[kind]
            )
            digest.update(series.cast(usual).hash(0).to_numpy().data)
    return digest.hexdigest()
