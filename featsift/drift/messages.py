"""How a column of new rows differs from the fitted rows: a class for each kind of change."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from featsift.errors import listed
from featsift.features.kinds.times import MILLISECONDS_IN
from featsift.messages.cautions import Caution
from featsift.messages.text import counted, shortened

NO_PROFILE = (
    "this selection has no profile of the rows that it was made on, so drift cannot be measured. "
    "Files of format 1 have none. Select again with this release, and save the result."
)
_LEVEL_WIDTH, _QUOTED_LEVELS = 40, 3
LevelNames = Sequence[str] | int  # only their number, if they may identify people


class Change(ABC):
    """`code` names the kind of change, and `str` gives its text."""

    code: ClassVar[str]

    @abstractmethod
    def __str__(self) -> str: ...


def _percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def _clock(seconds: float) -> str:
    hours, minutes = divmod(round(min(max(seconds / 60, 0), 24 * 60)), 60)
    return f"{hours:02}:{minutes:02}"


def _duration(seconds: float) -> str:
    """In the longest unit that it fills."""
    filled = (unit for unit, length in MILLISECONDS_IN.items() if abs(seconds) * 1000 >= length)
    unit = next(filled, "seconds")
    number = _number(seconds * 1000 / MILLISECONDS_IN[unit])
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def _then_and_now(fitted: float, new: float, what: str) -> str:
    return f"{_percent(new)} of the values {what}, against {_percent(fitted)} when fitted"


def _quote(levels: Sequence[str]) -> str:
    return listed((shortened(level, _LEVEL_WIDTH) for level in levels), most=_QUOTED_LEVELS)


def _say_which(levels: LevelNames) -> str:
    if isinstance(levels, int):
        return "have one level" if levels == 1 else f"are among {levels:,} of the levels"
    return f"are {'among ' * (len(levels) > 1)}{_quote(levels)}"


class NoChange(Change):
    code = "none"

    def __str__(self) -> str:
        return "no clear change"


class NoRows(Change):
    code = "none"

    def __str__(self) -> str:
        return "no rows to compare"


@dataclass(frozen=True)
class MoreMissing(Change):
    code = "missing"
    fitted: float
    new: float

    def __str__(self) -> str:
        new, fitted = _percent(self.new), _percent(self.fitted)
        return f"more missing values: {new}, against {fitted} when fitted"


@dataclass(frozen=True)
class ChangedUnits(Change):
    code = "units"
    factor: float  # a round figure that undoes the change
    offset: float
    estimate: float  # of the factor, with all its digits

    def __str__(self) -> str:
        about = "about " * (self.factor != self.estimate)
        steps = []
        if self.factor > 1:
            steps.append(f"multiplied by {about}{_number(self.factor)}")
        elif self.factor < 1:
            steps.append(f"divided by {about}{_number(1 / self.factor)}")
        if self.offset:
            steps.append(f"shifted by {self.offset:+.5g}")
        scale = ", as between temperature scales" if self.offset else ""
        return f"likely changed units: the values look {' and '.join(steps)}{scale}"


@dataclass(frozen=True)
class ChangedNumbers(Change):
    code = "distribution"
    cut: float
    fitted_below: float
    new_below: float
    fitted_median: float
    new_median: float
    value_type: str

    def __str__(self) -> str:
        sides = ("before", "after") if self.value_type == "time" else ("below", "above")
        fitted, new, side = self.fitted_below, self.new_below, sides[0]
        if new < fitted:  # name the side that grew
            fitted, new, side = 1 - fitted, 1 - new, sides[1]
        show = {"time": _clock, "duration": _duration}.get(self.value_type, _number)
        cut = f"{self.cut:,.12g}" if show is _number else show(self.cut)
        return (
            f"changed distribution: {_then_and_now(fitted, new, f'are {side} {cut}')} "
            f"(median {show(self.new_median)}, was {show(self.fitted_median)})"
        )


@dataclass(frozen=True)
class ChangedIdentifiers(Change):
    code = "distribution"
    difference: float

    def __str__(self) -> str:
        share = _percent(self.difference)
        return f"changed distribution: {share} of the values have moved to another range"


@dataclass(frozen=True)
class UnseenLevels(Change):
    code = "unseen"
    expected: float
    new: float
    levels: LevelNames

    def __str__(self) -> str:
        if isinstance(self.levels, int):
            what = counted(self.levels, "unseen level")
        else:
            what = f"unseen levels, such as {_quote(self.levels[:_QUOTED_LEVELS])},"
        return (
            f"{what} in {_percent(self.new)} of the values, "
            f"where {_percent(self.expected)} was expected"
        )


@dataclass(frozen=True)
class ChangedLevels(Change):
    code = "distribution"
    levels: LevelNames
    fitted: float
    new: float

    def __str__(self) -> str:
        what = _say_which(self.levels)
        return f"changed distribution: {_then_and_now(self.fitted, self.new, what)}"


@dataclass(frozen=True)
class RareLevelRose(Change):
    code = "distribution"
    level: LevelNames
    ceiling: float
    new: float

    def __str__(self) -> str:
        return (
            f"changed distribution: {_percent(self.new)} of the values "
            f"{_say_which(self.level)}, which was rare or unseen when fitted"
        )


@dataclass(frozen=True)
class ChangedWords(Change):
    code = "distribution"
    what: str
    fitted: float
    new: float

    def __str__(self) -> str:
        return f"changed text: {_then_and_now(self.fitted, self.new, self.what)}"


@dataclass(frozen=True)
class ImplausibleTimes(Change):
    code = "distribution"
    side: str
    new: float
    example: str

    def __str__(self) -> str:
        return (
            f"changed distribution: {_percent(self.new)} of the values, such as {self.example}, "
            f"lie far {self.side} the fitted period"
        )


@dataclass(frozen=True)
class ChangedHours(Change):
    code = "distribution"
    hour: float
    fitted_before: float
    new_before: float

    def __str__(self) -> str:
        what = f"are before {_clock(self.hour * 3600)}"
        shares = _then_and_now(self.fitted_before, self.new_before, what)
        return f"changed distribution of the time of day, as from another time zone: {shares}"


@dataclass(frozen=True)
class Drifted(Caution):
    code = "drifted"
    column: str
    reason: str

    def __str__(self) -> str:
        return f"Drift in column {self.column!r}: {self.reason}."
