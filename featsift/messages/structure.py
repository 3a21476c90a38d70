"""Warnings that the rows may hang together in a way that no setting has named."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution


@dataclass(frozen=True)
class TimestampKept(Caution):
    code = "timestamp_kept"
    columns: Sequence[str]

    def __str__(self) -> str:
        kept = f"date or timestamp {listed(self.columns)} was"
        if len(self.columns) > 1:
            kept = f"dates or timestamps {listed(self.columns)} were"
        return (
            f"The raw {kept} kept on shuffled rows, where a "
            "model can look up a row's neighbours in time. If new rows will come later than "
            f"these, set time={self.columns[0]!r}."
        )


@dataclass(frozen=True)
class RepeatedId(Caution):
    code = "repeated_id"
    column: str
    is_read: bool  # by a chosen feature

    def __str__(self) -> str:
        risk = "The features were chosen to predict the IDs seen here."
        if not self.is_read:
            risk = "No feature reads it, but other columns may stand in for the IDs seen here."
        return (
            f"{self.column!r} repeats as a patient's or a customer's ID does, and its rows have "
            f"similar targets. {risk} If new rows will have others, set groups={self.column!r}."
        )
