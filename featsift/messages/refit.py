"""What a refit with `previous` changed, and why."""

from collections.abc import Mapping
from dataclasses import dataclass

from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.messages.text import counted

LISTED = 10  # dropped features in the warning, and again added ones


@dataclass(frozen=True)
class Stays(Reason):
    code = "selected"
    kept = True
    importance_share: float

    def __str__(self) -> str:
        return (
            f"was in the previous selection, and nothing clearly beats it; it has "
            f"{self.importance_share:.1%} of the model's importance"
        )


@dataclass(frozen=True)
class Enters(Reason):
    code = "selected"
    kept = True
    gain: float
    alone: bool

    def __str__(self) -> str:
        who = "it lowers" if self.alone else "with the other new features it lowers"
        return f"new since the previous selection: {who} the held-out error by {self.gain:.1%}"


@dataclass(frozen=True)
class NoClearGain(Reason):
    code = "previous"

    def __str__(self) -> str:
        return "a fresh selection would keep it, but it does not clearly beat the previous features"


@dataclass(frozen=True)
class SignalGone(Reason):
    code = "signal_gone"

    def __str__(self) -> str:
        return (
            "was in the previous selection, but no test shows an effect of its own now, and the "
            "held-out error is not clearly higher without it"
        )


@dataclass(frozen=True)
class Replaced(Reason):
    code = "replaced"
    by: str | None  # None if the new features won together
    gain: float

    @property
    def related(self) -> str | None:
        return self.by

    def __str__(self) -> str:
        winner = f"`{self.by}` in its place lowers" if self.by else "the new features lower"
        return f"was in the previous selection, but {winner} the held-out error by {self.gain:.1%}"


@dataclass(frozen=True)
class Unavailable(Reason):
    code = "unavailable"
    cause: str

    def __str__(self) -> str:
        return f"was in the previous selection, but {self.cause}"


@dataclass(frozen=True)
class ChangedSincePrevious(Caution):
    code = "changed_since_previous"
    previous_count: int
    dropped: Mapping[str, Reason | str]
    added: Mapping[str, Reason | str]

    def __str__(self) -> str:
        stay = self.previous_count - len(self.dropped)
        before = counted(self.previous_count, "feature")
        sentences = [f"Of the previous selection's {before}, {stay:,} stay{'s' * (stay == 1)}."]
        for verb, changes in (("Dropped", self.dropped), ("Added", self.added)):
            shown = list(changes.items())[:LISTED]
            sentences += [f"{verb} {name!r}: {reason}." for name, reason in shown]
            if len(changes) > LISTED:
                sentences.append(f"{verb} {len(changes) - LISTED:,} more: see decisions.")
        return " ".join(sentences)
