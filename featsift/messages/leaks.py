"""What is said of a column or a feature that all but gives the target."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution


@dataclass(frozen=True)
class TargetLeak(Caution):
    code = "target_leak"
    features: Sequence[str]
    columns: Sequence[str]  # that they are computed from
    target: str
    is_in_time: bool

    @property
    def finding(self) -> str:
        each = "it" if len(self.features) == 1 else "each"
        return (
            f"{listed(self.features)} may leak the target: alone, {each} predicts "
            f"{self.target!r} almost perfectly."
        )

    def __str__(self) -> str:
        unknown = "it" if len(self.columns) == 1 else "one of them"
        if list(self.columns) != list(self.features):
            unknown = f"{'one of ' * (len(self.columns) > 1)}{listed(self.columns)}"
        lags = " An earlier value of the target is fine if it is known by then." * self.is_in_time
        return (
            f"{self.finding} If {unknown} is not known when you predict, leave it out with "
            f"exclude.{lags}"
        )
