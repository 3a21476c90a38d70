"""One stage's decision on one feature."""

from typing import NamedTuple

from featsift.messages.reasons import Reason


class Verdict(NamedTuple):
    """A row of a `Verdicts` frame. Its `reason` is put in words when it goes into one.

    One that is read from a frame or a file has only those words, which no code looks into.
    """

    feature: str
    kept: bool
    stage: str
    code: str
    related: str | None
    reason: Reason | str

    @classmethod
    def of(cls, feature: str, stage: str, reason: Reason) -> "Verdict":
        return cls(feature, reason.kept, stage, reason.code, reason.related, reason)

    def in_words(self) -> "Verdict":
        return Verdict(
            self.feature, self.kept, self.stage, self.code, self.related, str(self.reason)
        )
