"""The verdicts and warnings of `model="linear"`."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution
from featsift.messages.outcomes import Explanation
from featsift.messages.reasons import Reason

# A linear model's own codes for these of the search
CODES = {"low_rank": "redundant", "eliminated": "redundant", "overfits": "not_held_out"}


@dataclass(frozen=True)
class InTheModel(Reason):
    code = "selected"
    kept = True
    share: float | None

    def __str__(self) -> str:
        if self.share is None:
            return "is one of the shapes that were given"
        return f"improves the linear model, and has {self.share:.1%} of its terms' total variance"


@dataclass(frozen=True)
class NoRoomForShape(Reason):
    code = "limit"

    def __str__(self) -> str:
        return "passed the search, but the limits or the given shapes leave no room for its shape"


@dataclass(frozen=True)
class CouldUndoDirection(Reason):
    code = "redundant"

    def __str__(self) -> str:
        return "is an input of a monotone formula, whose direction a shape of its own could undo"


@dataclass(frozen=True)
class Shaped(Reason):
    code = "shaped"
    feature: str

    @property
    def related(self) -> str:
        return self.feature

    def __str__(self) -> str:
        return str(Explanation(None, [self.feature]))


@dataclass(frozen=True)
class DurationsHaveNoShape(Caution):
    code = "durations_have_no_shape"
    names: Sequence[str]

    def __str__(self) -> str:
        return (
            f"A linear model cannot use the durations in {listed(self.names)}. "
            "Convert them to numbers of seconds or days."
        )
