"""What an evaluation gave up to keep to `time_budget`."""

from dataclasses import dataclass

from featsift.messages.text import counted, joined


@dataclass(frozen=True)
class TimeLimit:
    """What an evaluation left out or simplified. It is false if there was time for everything."""

    stopped: int  # the folds whose search stopped early
    folds: int
    planned: int
    is_quick: bool  # whether a smaller model did the scoring
    max_rows: int | None = None  # that a fold selected on, if it could not use them all

    def __bool__(self) -> bool:
        return bool(self._list_savings())

    def __str__(self) -> str:
        savings = joined(self._list_savings())
        return f"To keep to time_budget, {savings}. More time may change the result."

    def _list_savings(self) -> list[str]:
        savings = {
            f"only {self.folds} of {self.planned} folds ran": self.folds < self.planned,
            f"a fold selected on about {self.max_rows or 0:,} rows": self.max_rows,
            f"the search stopped early in {counted(self.stopped, 'fold')}": self.stopped,
            "a smaller model did the scoring": self.is_quick,
        }
        return [text for text, applies in savings.items() if applies]
