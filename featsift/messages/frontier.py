"""Verdicts that come of the frontier, of substitutes and of costs."""

from dataclasses import dataclass

from featsift.messages.reasons import Reason
from featsift.messages.text import counted


@dataclass(frozen=True)
class AtSize(Reason):
    code = "selected"
    kept = True
    size: int

    def __str__(self) -> str:
        return f"in the best set found with {counted(self.size, 'feature')}"


@dataclass(frozen=True)
class BeyondSize(Reason):
    code = "limit"
    size: int

    def __str__(self) -> str:
        if not self.size:
            return "not clearly better than no feature at all"
        return f"not in the best set found with {counted(self.size, 'feature')}"


@dataclass(frozen=True)
class _AboutAnother(Reason):
    other: str

    @property
    def related(self) -> str:
        return self.other


@dataclass(frozen=True)
class CheaperServes(_AboutAnother):
    code = "cost"
    price: float
    other_price: float

    def __str__(self) -> str:
        return (
            f"costs {self.price:g}, while `{self.other}` costs {self.other_price:g} and does about "
            "as well on held-out rows"
        )


@dataclass(frozen=True)
class CheaperSubstitute(_AboutAnother):
    code = "base"
    kept = True

    def __str__(self) -> str:
        return f"a cheaper substitute for `{self.other}`"


@dataclass(frozen=True)
class OverBudget(Reason):
    code = "cost"
    price: float
    max_cost: float

    def __str__(self) -> str:
        if self.price > self.max_cost:
            return f"costs {self.price:g}, more than max_cost={self.max_cost:g}"
        return (
            f"costs {self.price:g}, and within max_cost={self.max_cost:g} other columns give a "
            "lower held-out error"
        )


@dataclass(frozen=True)
class WithinBudget(Reason):
    code = "base"
    kept = True
    max_cost: float

    def __str__(self) -> str:
        return f"lowers the held-out error, and fits within max_cost={self.max_cost:g}"
