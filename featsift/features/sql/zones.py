"""The offset of a time zone at an instant, for engines that do not know the zone."""

import bisect
import datetime as dt
import functools
import zoneinfo
from collections import defaultdict
from itertools import pairwise

from featsift.features.sql.query import Query, Sql, make_name
from featsift.features.sql.templates import BREAK

MAX_CASES = 12
FIRST_YEAR = 1840  # no zone had left its local mean time
LAST_YEAR = 2099  # Polars knows no later change of the clocks
SECONDS_IN_YEAR = 31_556_952  # on average, which serves to file the changes
_SCAN_STEP = 2 * 86_400  # no offset has lasted a shorter time
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


class Zones:
    """Writes offsets, with one table for each zone."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._tables: dict[str, tuple[str, list[str]]] = {}

    def write_offset(self, zone: str, seconds: Sql, name: str, *, by_clock: bool = False) -> Sql:
        """The seconds by which the zone is ahead of UTC, at a step's seconds since 1970.

        `by_clock` says that those are on the zone's own clock. A time that a change repeats or
        skips then gets the offset from before the change.
        """
        query = self._query
        initial, changes = list_changes(zone)
        if not changes:
            return Sql(f"({initial})" if initial < 0 else str(initial))
        if len(changes) <= MAX_CASES:
            offset = query.fill(_write_case(initial, changes, "{0}", by_clock), seconds)
            return query.store(offset, name)
        if zone not in self._tables:
            self._tables[zone] = self._add_table(zone)
        table, columns = self._tables[zone]
        first = _file_under(changes[0][0])
        filed = query.dialect.template("integer").format(f"1970 + FLOOR({{0}} / {SECONDS_IN_YEAR})")
        year = query.fill(
            f"CASE WHEN {{0}} < {_start_of(first)} THEN {first} "
            f"WHEN {{0}} >= {_start_of(LAST_YEAR)} THEN {LAST_YEAR}{BREAK}  "
            f"ELSE {filed} END",
            seconds,
        )
        alias, step = query.join(table, [(columns[0], query.store(year, f"{name}_year"))])
        start, *later = (f"{alias}.{column}" for column in columns[1:])
        in_year = list(zip(later[::2], later[1::2], strict=True))
        text = _write_case(start, in_year, seconds.text, by_clock)
        return query.store(Sql(text, step=step, copies=seconds.copies * len(later)), name)

    def _add_table(self, zone: str) -> tuple[str, list[str]]:
        offset, changes = list_changes(zone)
        by_year = defaultdict(list)
        for change in changes:
            by_year[_file_under(change[0])].append(change)
        most = max(map(len, by_year.values()))
        names = ["year", "offset"]
        names += [f"{noun}_{count + 1}" for count in range(most) for noun in ("change", "offset")]
        rows = []
        for year in range(min(by_year), LAST_YEAR + 1):
            cells = [year, offset, *(number for change in by_year[year] for number in change)]
            rows.append([*map(str, cells), *["NULL"] * (len(names) - len(cells))])
            offset = cells[-1]
        columns = [self._query.dialect.quote(name) for name in names]
        return self._query.add_table(make_name(zone, "offsets"), columns, rows), columns


@functools.cache
def list_changes(zone: str) -> tuple[int, list[tuple[int, int]]]:
    """The zone's first offset, and each change as its instant and the new offset, in seconds.

    zoneinfo does not list its transitions, so they are searched for.
    """
    rules = zoneinfo.ZoneInfo(zone)

    def offset_at(seconds: int) -> int:
        local = (_EPOCH + dt.timedelta(seconds=seconds)).astimezone(rules)
        return int((local.utcoffset() or dt.timedelta()).total_seconds())

    instants = range(_start_of(FIRST_YEAR), _start_of(LAST_YEAR + 1), _SCAN_STEP)
    changes = []
    for (start, before), (end, after) in pairwise((each, offset_at(each)) for each in instants):
        if before != after:
            has_changed = functools.partial(lambda old, at: offset_at(at) != old, before)
            delay = bisect.bisect_left(range(start, end + 1), True, key=has_changed)
            changes.append((start + delay, after))
    return offset_at(instants[0]), changes


def _write_case(initial: object, changes: list, seconds: str, by_clock: bool) -> str:
    branches, before = [], initial
    for instant, offset in changes:
        starts = [f"{instant} + {each}" for each in (before, offset)] if by_clock else [instant]
        has_changed = " AND ".join(f"{seconds} >= {start}" for start in starts)
        branches.append(f"WHEN {has_changed} THEN {offset}")
        before = offset
    return f"{BREAK}  ".join(["CASE", *branches[::-1], f"ELSE {initial}"]) + f"{BREAK}END"


def _file_under(seconds: int) -> int:
    return 1970 + seconds // SECONDS_IN_YEAR


def _start_of(year: int) -> int:
    return (year - 1970) * SECONDS_IN_YEAR
