"""Lines of a file, counted from 1, as the option `data_rows` names them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

_MOST_SHOWN = 10  # ranges, in a message


@dataclass(frozen=True)
class Lines:
    """Ranges in rising order, each with its first and last line. The last may have no end."""

    ranges: tuple[tuple[int, float], ...]

    @classmethod
    def between(cls, first: int, last: float = math.inf) -> "Lines":
        return cls(((int(first), last if last == math.inf else int(last)),) * bool(first <= last))

    @classmethod
    def of(cls, numbers: Iterable[int]) -> "Lines":
        runs = groupby(enumerate(map(int, numbers)), key=lambda each: each[1] - each[0])
        lines = ([number for _, number in run] for _, run in runs)
        return cls(tuple((each[0], each[-1]) for each in lines))

    @classmethod
    def parse(cls, value: object) -> "Lines":
        """From text such as "7-246", "7-" or "2-50,52-99", a first and a last line, or a range."""
        if isinstance(value, range) and value.step == 1:
            value = value.start, value.stop - 1
        if isinstance(value, tuple | list) and len(value) == 2:
            value = f"{value[0]}-{'' if value[1] is None else value[1]}"
        text = value.replace(" ", "").replace(":", "-") if isinstance(value, str) else ""
        found = [re.fullmatch(r"([0-9]{1,15})(-[0-9]{0,15})?", each) for each in text.split(",")]
        if all(found) and not text.isdecimal():  # a number alone could be meant as a count
            ranges = tuple(
                (int(each[1]), math.inf if each[2] == "-" else abs(int(each[2] or each[1])))
                for each in filter(None, found)
            )
            is_rising = all(earlier[1] < later[0] for earlier, later in pairwise(ranges))
            if is_rising and all(0 < first <= last for first, last in ranges):
                return cls(ranges)
        raise ValueError(
            "give the first and the last line of the data, counted from 1, such as '7-246', or "
            "'7-' to read to the end"
        )

    def __str__(self) -> str:
        """As `parse` takes them."""
        if len(self.ranges) == 1 and self.first == self.last:
            return f"{self.first}-{self.first}"
        return ",".join(map(_write_range, self.ranges))

    def describe(self, unit: str) -> str:
        """For a message, such as "lines 2-6, 9"."""
        shown = ", ".join(map(_write_range, self.ranges[:_MOST_SHOWN]))
        rest = sum(last - first + 1 for first, last in self.ranges[_MOST_SHOWN:])
        more = f" and {rest:,} more" if rest else ""
        return f"{unit}{'s' * (self.first != self.last)} {shown}{more}"

    @property
    def first(self) -> int:
        return self.ranges[0][0]

    @property
    def last(self) -> float:
        return self.ranges[-1][1] if self.ranges else 0

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __contains__(self, line: int) -> bool:
        return any(first <= line <= last for first, last in self.ranges)

    def below(self, other: "Lines") -> "Lines":
        return self.without(Lines.between(1, other.last))

    def without(self, other: "Lines") -> "Lines":
        ranges = self.ranges
        for start, end in other.ranges:
            halves = (
                half
                for first, last in ranges
                for half in ((first, min(last, start - 1)), (max(first, end + 1), last))
            )
            ranges = tuple((int(a), b) for a, b in halves if a <= b and a != math.inf)
        return Lines(ranges)


def _write_range(ends: tuple[int, float]) -> str:
    first, last = ends
    return str(first) if first == last else f"{first}-{'' if last == math.inf else last}"
