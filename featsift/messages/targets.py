"""What was assumed of the target, and what it is short of."""

from dataclasses import dataclass

from featsift.messages.cautions import TOO_FEW, Caution
from featsift.messages.text import counted


@dataclass(frozen=True)
class WholeNumbers(Caution):
    code = "whole_numbers"
    target: str
    classes: int  # 0 if they were taken as amounts
    is_doubtful: bool  # only then is it a warning

    def __str__(self) -> str:
        taken, other = "amounts (regression)", "'classification' if they are labels"
        if self.classes:
            taken = f"{self.classes} classes (classification)"
            other = "'regression' if they are amounts"
        return (
            f"The target {self.target!r} holds whole numbers, which were assumed to be {taken}. "
            f"Set task to 'count' if they are counts, or to {other}."
        )


@dataclass(frozen=True)
class MissingTargets(Caution):
    code = "missing_target"
    missing: int
    rows: int

    def __str__(self) -> str:
        have, were = ("has", "was") if self.missing == 1 else ("have", "were")
        return (
            f"{self.missing:,} of {self.rows:,} rows {have} none of the targets "
            f"and {were} left out."
        )


@dataclass(frozen=True)
class FewEvents(Caution):
    code = "few_events"
    events: int

    def __str__(self) -> str:
        return f"Only {counted(self.events, 'row')} had the event, {TOO_FEW}"
