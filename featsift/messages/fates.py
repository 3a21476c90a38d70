"""What a final reason adds to a stage's own: how a column is used, and where a partner ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.messages.text import quoted


@dataclass(frozen=True)
class Kept:
    def __str__(self) -> str:
        return "is kept"


@dataclass(frozen=True)
class Used:
    """A column that is no feature itself, and that these kept features are computed from."""

    users: Sequence[str]

    def __str__(self) -> str:
        return f"is {self.as_reason()}"

    def as_reason(self, why_no_feature: str | None = None) -> str:
        rest = f", but not kept by itself: {why_no_feature}" if why_no_feature else ""
        return f"used in {quoted(self.users)}{rest}"


@dataclass(frozen=True)
class Dropped:
    reason: str

    def __str__(self) -> str:
        return f"was dropped too: {self.reason}"


Fate = Kept | Used | Dropped


@dataclass(frozen=True)
class AllKept:
    partners: Sequence[str]

    def __str__(self) -> str:
        if len(self.partners) == 1:
            return f"{quoted(self.partners)} {Kept()}"
        return f"{'both' if len(self.partners) == 2 else 'all of these'} are kept"


@dataclass(frozen=True)
class Chain:
    """Each of `names` gave way to the next, and `fate` is that of the last."""

    names: Sequence[str]
    fate: Fate
    dropped_too: Sequence[str] = ()  # other partners

    def __str__(self) -> str:
        subject = f"`{self.names[0]}`"
        if self.dropped_too:
            verb = "was" if len(self.dropped_too) == 1 else "were"
            subject = f"{quoted(self.dropped_too)} {verb} dropped, and {subject}"
        if len(self.names) == 1:
            return f"{subject} {self.fate}"
        how = "in favour of" if len(self.names) == 2 else "ultimately in favour of"
        return f"{subject} was dropped {how} `{self.names[-1]}`, which {self.fate}"
