"""The window functions that give aggregates from a timeline, which has a row per key and moment."""

from collections.abc import Collection, Sequence

from featsift.features.kinds.aggregates import Aggregate
from featsift.features.sql.dialects import Dialect

HAS_EVENTS = "CASE WHEN events > 0 THEN 1 END"
_RUNNING = "ROWS UNBOUNDED PRECEDING"
_WINDOWS_IN_A_STEP = 100  # MySQL takes 127


class Windows:
    """Writes formulas of the columns that `list_steps` adds to the timeline.

    The timeline's `place` numbers the moments that have events.
    """

    def __init__(self, keys: Sequence[str], dialect: Dialect, tick: int = 0, unit: int = 1) -> None:
        self._keys, self._dialect, self._tick, self._unit = keys, dialect, tick, unit
        self._blocks: dict[str, str] = {}  # the name of each column, by its text
        self._windows: dict[str, str] = {}

    def list_steps(self) -> list[list[str]]:
        """The columns that each further step adds."""
        blocks, windows = (
            [f"{text} AS {name}" for text, name in each.items()]
            for each in (self._blocks, self._windows)
        )
        starts = range(0, len(windows), _WINDOWS_IN_A_STEP)
        return list(filter(None, [blocks, *(windows[at:][:_WINDOWS_IN_A_STEP] for at in starts)]))

    def write(self, each: Aggregate, value: str | None, texts: Collection[str]) -> str:
        if each.how == "count":
            return self.over("SUM", "events", each)
        if each.how == "times":
            return self.over("COUNT", HAS_EVENTS, each)
        if each.how in ("since_first", "since_last"):
            extreme = "MIN" if each.how == "since_first" else "MAX"
            then = self.over(extreme, "CASE WHEN events > 0 THEN moment END")
            return f"(moment - {then} + {self._tick}) / {self._unit}"
        mean = f"{value}_min" if value in texts else f"{value}_sum / NULLIF({value}_count, 0)"
        if each.how == "lag":
            return self._lag(mean, int(each.last or 1))
        if each.how == "std":
            return self._write_deviation(mean, each)
        if each.how in ("min", "max"):
            return self.over(each.how.upper(), f"{value}_{each.how}", each)
        total = self.over("SUM", f"{value}_sum", each)
        if each.how == "sum":
            return total
        return f"{total} / NULLIF({self.over('SUM', f'{value}_count', each)}, 0)"

    def over(self, function: str, value: str, each: Aggregate | None = None) -> str:
        """The function over the aggregate's window, or over all that is known."""
        if each is None or not (each.last or each.ticks):
            return self._add(f"{function}({value})", f"moment {_RUNNING}")
        order, length = ("place", each.last) if each.last else ("moment", int(each.ticks or 1))
        is_long = each.ticks and self._dialect.rescans_frames
        if is_long or (self._dialect.spreads_by_key and not self._keys):
            return self._over_blocks(function, value, order, length)
        frame = f"RANGE BETWEEN {length - 1} PRECEDING AND CURRENT ROW"
        # SQLite would subtract the values that leave the frame, and a huge one would blur the rest.
        frame += " EXCLUDE NO OTHERS" * (function == "SUM" and self._dialect.name == "sqlite")
        return self._add(f"{function}({value})", f"{order} {frame}")

    def _over_blocks(self, function: str, value: str, order: str, length: int) -> str:
        """A sliding window from running totals, in linear time and with no subtraction.

        The timeline is cut into blocks as long as the window. A window is then the start of the
        row's own block, and the end of the block before: those rows that lie further into theirs.
        To reach that one, the blocks are paired in both ways, and each pair is read backward.
        """
        size = self._dialect.write_double(length)
        block = self._add_block(f"FLOOR({order} / {size})")
        depth = self._add_block(f"{order} - {size} * FLOOR({order} / {size})")
        start = self._add(f"{function}({value})", f"moment {_RUNNING}", block)
        ends, is_first = [], []
        for shift in (0, 1):
            pair = self._add_block(f"FLOOR((FLOOR({order} / {size}) + {shift}) / 2)")
            is_first.append(f"{block} + {shift} = 2 * {pair}")
            call = f"{function}(CASE WHEN {is_first[-1]} THEN {value} END)"
            ends.append(self._add(call, f"{depth} DESC, {block} DESC {_RUNNING}", pair))
        end = f"CASE WHEN {is_first[0]} THEN {ends[1]} ELSE {ends[0]} END"
        if function in ("SUM", "COUNT"):
            return f"COALESCE({start} + {end}, {start}, {end})"
        return self._dialect.template("least" if function == "MIN" else "greatest").format(
            start, end
        )

    def _lag(self, value: str, back: int) -> str:
        frame = f"RANGE BETWEEN {back - 1} PRECEDING AND {back - 1} PRECEDING"
        return self._add(f"MIN({value})", f"place {frame}")

    def _write_deviation(self, value: str, each: Aggregate) -> str:
        count = self.over("COUNT", value, each)
        mean = f"{self.over('SUM', value, each)} / NULLIF({count}, 0)"
        lags = (self._lag(value, back) for back in range(1, int(each.last or 1) + 1))
        squares = "\n    + ".join(f"COALESCE(POWER({lag} - {mean}, 2), 0)" for lag in lags)
        return f"CASE WHEN {count} > 1 THEN SQRT(({squares})\n    / ({count} - 1)) END"

    def _add_block(self, text: str) -> str:
        return self._blocks.setdefault(text, f"block_{len(self._blocks)}")

    def _add(self, call: str, order: str, *within: str) -> str:
        text = write_window(call, [*self._keys, *within], order)
        return self._windows.setdefault(text, f"window_{len(self._windows)}")


def write_window(call: str, keys: Sequence[str], order: str = f"moment {_RUNNING}") -> str:
    partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
    return f"{call} OVER ({partition}ORDER BY {order})"
