"""What became of a feature, and `Explanation`, the one place where a final reason is worded."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.messages.reasons import Reason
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
        return f"is {Explanation(None, self.users)}"


@dataclass(frozen=True)
class Dropped:
    reason: Reason | str

    def __str__(self) -> str:
        return f"was dropped too: {self.reason}"


Outcome = Kept | Used | Dropped


@dataclass(frozen=True)
class AllKept:
    partners: Sequence[str]

    def __str__(self) -> str:
        if len(self.partners) == 1:
            return f"{quoted(self.partners)} {Kept()}"
        return f"{'both' if len(self.partners) == 2 else 'all of these'} are kept"


@dataclass(frozen=True)
class Chain:
    """Each of `names` gave way to the next, and `outcome` is that of the last."""

    names: Sequence[str]
    outcome: Outcome
    dropped_too: Sequence[str] = ()  # other partners

    def __str__(self) -> str:
        subject = f"`{self.names[0]}`"
        if self.dropped_too:
            verb = "was" if len(self.dropped_too) == 1 else "were"
            subject = f"{quoted(self.dropped_too)} {verb} dropped, and {subject}"
        if len(self.names) == 1:
            return f"{subject} {self.outcome}"
        how = "in favour of" if len(self.names) == 2 else "ultimately in favour of"
        return f"{subject} was dropped {how} `{self.names[-1]}`, which {self.outcome}"


@dataclass(frozen=True)
class SimilarTo:
    other: str
    similarity: float
    outcome: Outcome  # of the other

    def __str__(self) -> str:
        return (
            f"it has a similarity of {self.similarity:.2f} to `{self.other}`, which {self.outcome}"
        )


@dataclass(frozen=True)
class Explanation:
    """Why a column or a candidate is no feature, given what became of the others."""

    reason: Reason | str | None  # its stage's; None for a column that only ever was an input
    users: Sequence[str] = ()  # the kept features that are computed from it
    partners: AllKept | Chain | None = None
    similar: SimilarTo | None = None

    def __str__(self) -> str:
        why = "; ".join(str(each) for each in (self.reason, self.partners, self.similar) if each)
        if not self.users:
            return why
        use = f"used in {quoted(self.users)}"
        return f"{use}, but not kept by itself: {why}" if why else use


@dataclass(frozen=True)
class Shaped(Reason):
    code = "shaped"
    feature: str

    @property
    def related(self) -> str:
        return self.feature

    def __str__(self) -> str:
        return str(Explanation(None, [self.feature]))
