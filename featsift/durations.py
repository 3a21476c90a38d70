"""Lengths of time, written as Polars writes them: `7d`, `3mo`, `1h30m`, or `2i` for a counter."""

import re
from typing import NamedTuple, Self

DAY = 86_400_000  # milliseconds
HOUR = DAY // 24
_MONTHS = {"y": 12, "q": 3, "mo": 1}
_TICKS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "ms": 1, "m": 60_000, "s": 1000, "i": 1}
_WORDS = {
    "y": "year",
    "q": "quarter",
    "mo": "month",
    "w": "week",
    "d": "day",
    "h": "hour",
    "m": "minute",
    "s": "second",
    "ms": "millisecond",
    "i": "step",
}
_PART = rf"([0-9]{{1,12}})({'|'.join([*_MONTHS, *_TICKS])})"
_MAX_YEARS = 1000


class Duration(NamedTuple):
    months: int
    ticks: int  # milliseconds, or the steps of a counter
    is_count: bool  # for times that are whole numbers
    follows_calendar: bool  # it has days or longer units, which a change of the clocks stretches

    @classmethod
    def parse(cls, text: object) -> Self:
        """Raises ValueError for anything else.

        >>> Duration.parse("1q2h")
        Duration(months=3, ticks=7200000, is_count=False, follows_calendar=True)
        """
        if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART})+", text):
            raise ValueError(
                "write a duration such as '30m', '12h', '7d', '2w' or '3mo', or '2i' for times "
                "that are whole numbers"
            )
        parts = [(int(count), unit) for count, unit in re.findall(_PART, text)]
        units = {unit for _, unit in parts}
        if "i" in units and len(units) > 1:
            raise ValueError("the unit i counts steps, and goes with no other unit")
        months = sum(count * _MONTHS.get(unit, 0) for count, unit in parts)
        ticks = sum(count * _TICKS.get(unit, 0) for count, unit in parts)
        duration = cls(months, ticks, "i" in units, not units.isdisjoint({*_MONTHS, "w", "d"}))
        if duration.usual_ticks > _MAX_YEARS * 365 * DAY:
            raise ValueError(f"the longest duration is {_MAX_YEARS} years")
        return duration

    @property
    def usual_ticks(self) -> int:
        """With 30 days to the month."""
        return self.ticks + self.months * 30 * DAY


def spell_duration(text: str) -> str:
    """A valid duration in words.

    >>> spell_duration("1h30m")
    '1 hour 30 minutes'
    """
    parts = ((int(count), _WORDS[unit]) for count, unit in re.findall(_PART, text))
    return " ".join(f"{count} {word}{'' if count == 1 else 's'}" for count, word in parts)
