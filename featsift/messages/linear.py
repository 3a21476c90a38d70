"""The verdicts and warnings of `model="linear"`."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution
from featsift.messages.outcomes import Explanation
from featsift.messages.reasons import OverLimit, Reason


@dataclass(frozen=True)
class InTheModel(Reason):
    code = "selected"
    kept = True
    share: float

    def __str__(self) -> str:
        return f"improves the linear model, and has {self.share:.1%} of its terms' total variance"


class StaysInTheModel(InTheModel):
    def __str__(self) -> str:
        return f"was in the previous selection, still {super().__str__()}"


@dataclass(frozen=True)
class NoLongerAdds(Reason):
    code = "replaced"
    for_limit: bool

    def __str__(self) -> str:
        if self.for_limit:
            return "was in the previous selection, but clearly better features use up max_features"
        return "was in the previous selection, but no longer adds to the kept features"


@dataclass(frozen=True)
class NoLongerFits(Reason):
    code = "limit"
    broken: OverLimit

    def __str__(self) -> str:
        return f"was in the previous selection, but {self.broken}"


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
class AddsTooLittle(Reason):
    code = "redundant"
    direction: int | None = None

    def __str__(self) -> str:
        shape = f"{'an increasing' if self.direction == 1 else 'a decreasing'} function of it"
        return (
            f"related to the target, but {shape if self.direction else 'it'} adds too little to "
            "the kept features"
        )


@dataclass(frozen=True)
class NoShapeHelps(Reason):
    code = "noise"

    def __str__(self) -> str:
        return "has no clear effect, linear or not, either alone or given the kept features"


@dataclass(frozen=True)
class DoesNotHold(Reason):
    code = "not_held_out"
    in_time: bool

    def __str__(self) -> str:
        where = "on later rows" if self.in_time else "in other groups"
        return f"improves the fit to the training rows, but does not lower the error {where}"


@dataclass(frozen=True)
class DurationsHaveNoShape(Caution):
    code = "durations_have_no_shape"
    names: Sequence[str]

    def __str__(self) -> str:
        return (
            f"A linear model cannot use the durations in {listed(self.names)}. "
            "Convert them to numbers of seconds or days."
        )
