"""Why a feature was kept or dropped: a class for each reason, with its evidence as fields.

A selector picks the reason, and a `Verdict` carries it until a frame shows it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from featsift.messages.text import counted, quoted


class Reason(ABC):
    """`code` is for programs, and several reasons may share one. `str` gives the sentence."""

    code: ClassVar[str]
    kept: ClassVar[bool] = False

    @property
    def related(self) -> str | None:
        """The other feature that the verdict rests on."""
        return None

    @abstractmethod
    def __str__(self) -> str: ...


# At any stage


@dataclass(frozen=True)
class NamedInKeep(Reason):
    code = "keep"
    kept = True

    def __str__(self) -> str:
        return "named in keep, so it is always kept"


@dataclass(frozen=True)
class LeftOutOfOverride(Reason):
    code = "override"

    def __str__(self) -> str:
        return "left out of an artifact that was given as an override"


# The input check


@dataclass(frozen=True)
class Excluded(Reason):
    code = "excluded"

    def __str__(self) -> str:
        return "left out by exclude, so never a feature"


@dataclass(frozen=True)
class PandasIndex(Excluded):
    def __str__(self) -> str:
        return "the index of the pandas frame that was saved, so no feature unless keep names it"


@dataclass(frozen=True)
class _UsedInRole(Reason):
    def __str__(self) -> str:
        return f"used as {self.code}, so never a feature"


class UsedAsGroups(_UsedInRole):
    code = "groups"


class UsedAsEntity(Reason):
    code = "entity"

    def __str__(self) -> str:
        return "used as entity, so its history stands in for it unless keep names it"


class UsedAsTime(_UsedInRole):
    code = "time"


class UsedAsWeights(_UsedInRole):
    code = "weights"


class UsedAsEvent(_UsedInRole):
    code = "event"


@dataclass(frozen=True)
class UnusableType(Reason):
    code = "unusable_type"
    dtype: str

    def __str__(self) -> str:
        return f"its type, {self.dtype}, cannot be used"


@dataclass(frozen=True)
class AllMissing(Reason):
    code = "constant"

    def __str__(self) -> str:
        return "missing in every row, so constant"


@dataclass(frozen=True)
class Constant(Reason):
    code = "constant"

    def __str__(self) -> str:
        return "constant: the same value in every row"


@dataclass(frozen=True)
class FreeText(Reason):
    code = "free_text"
    levels: int
    rows: int

    def __str__(self) -> str:
        return f"free text or an identifier: {self.levels:,} different values in {self.rows:,} rows"


@dataclass(frozen=True)
class NotRead(FreeText):
    def __str__(self) -> str:
        return (
            f"an identifier, by its name or its look: {self.levels:,} different values in "
            f"{self.rows:,} rows. If they are words to be read, end the column's name in _text"
        )


@dataclass(frozen=True)
class ReadAsWords(Reason):
    code = "free_text"

    def __str__(self) -> str:
        return "free text, which counts only through features of its words, length and numbers"


@dataclass(frozen=True)
class TargetCopy(Reason):
    code = "target_copy"
    target: str

    def __str__(self) -> str:
        return f"an exact copy of the target {quoted([self.target])}, which it would leak"


@dataclass(frozen=True)
class Duplicate(Reason):
    code = "duplicate"
    original: str

    @property
    def related(self) -> str:
        return self.original

    def __str__(self) -> str:
        return f"identical to `{self.original}`, which comes earlier"


# Cutting a ranking


@dataclass(frozen=True)
class Place:
    """Where a feature stands in a ranking. `rank` is None if the ranking leaves it out."""

    rank: int | None
    total: int
    method: str | None = None
    score: float | None = None

    def __str__(self) -> str:
        if self.rank is None:
            return "not ranked"
        method = "" if self.method is None else f" by {self.method}"
        score = "" if self.score is None else f" (score {self.score:.3g})"
        return f"ranked {self.rank:,} of {self.total:,}{method}{score}"


@dataclass(frozen=True)
class BaseFeature(Reason):
    code = "base"
    kept = True
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, and shortlisted as a base feature"


@dataclass(frozen=True)
class BelowBaseCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place}, outside the shortlist of {counted(self.size, 'column')}"


@dataclass(frozen=True)
class LikeNoise(Reason):
    code = "low_rank"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, and no test distinguishes it from noise"


@dataclass(frozen=True)
class NotInGivenBase(Reason):
    code = "low_rank"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, and not among the base_features that were given"


@dataclass(frozen=True)
class NoSignal(Reason):
    code = "no_signal"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, but no set of columns beat a constant prediction"


@dataclass(frozen=True)
class TopRanked(Reason):
    code = "selected"
    kept = True
    place: Place

    def __str__(self) -> str:
        return str(self.place)


@dataclass(frozen=True)
class BelowMaxFeatures(Reason):
    code = "limit"
    place: Place
    limit: int

    def __str__(self) -> str:
        return f"{self.place}, too low for max_features={self.limit}"


@dataclass(frozen=True)
class BelowHeldOutCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        if not self.size:
            return f"{self.place}, and adding it did not clearly lower the held-out error"
        top = "the top feature alone" if self.size == 1 else f"the top {self.size:,} features"
        return f"{self.place}, and {top} did about as well on held-out rows"


@dataclass(frozen=True)
class BelowUntriedCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place}; time_budget ran out, so the cut at {self.size:,} was not scored"


@dataclass(frozen=True)
class Unstable(Reason):
    code = "low_rank"
    place: Place
    threshold: float

    def __str__(self) -> str:
        return f"{self.place}, selected in under {self.threshold:.0%} of the subsamples"


@dataclass(frozen=True)
class NotSignificant(Reason):
    code = "low_rank"
    place: Place
    rate: float

    def __str__(self) -> str:
        return f"{self.place}, not significant at a false discovery rate of {self.rate:g}"


@dataclass(frozen=True)
class RejectedByMethod(Reason):
    code = "low_rank"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, which does not keep it"


@dataclass(frozen=True)
class Unused(Reason):
    code = "unused"
    place: Place

    def __str__(self) -> str:
        lack = "could not score it" if self.place.score is None else "never picked it"
        return f"{self.place}, which {lack}"


@dataclass(frozen=True)
class NotInResults(Reason):
    code = "unscored"
    method: str

    def __str__(self) -> str:
        return f"not among the results of {self.method}"


# Components


@dataclass(frozen=True)
class Component(Reason):
    code = "component"
    kept = True
    inputs: int
    variance_share: float

    def __str__(self) -> str:
        share = f"{self.variance_share:.1%}"
        return f"a component of {counted(self.inputs, 'column')}, with {share} of the variance"


@dataclass(frozen=True)
class ReducedToComponents(Reason):
    code = "combined"
    columns: int

    def __str__(self) -> str:
        return f"replaced by components, to reduce the {counted(self.columns, 'column')} left"


@dataclass(frozen=True)
class NoRoomInComponents(Reason):
    code = "limit"

    def __str__(self) -> str:
        return "left out of the components to meet max_inputs"


@dataclass(frozen=True)
class NotANumber(Reason):
    code = "not_a_number"

    def __str__(self) -> str:
        return "not numeric, so it cannot go into a component"


# Generated features


@dataclass(frozen=True)
class _GeneratedFrom(Reason):
    inputs: tuple[str, ...]

    @property
    def related(self) -> str:
        return self.inputs[0]

    def _name_inputs(self) -> str:
        return f"made from {quoted(self.inputs, len(self.inputs))}"


class NoGainOverInputs(_GeneratedFrom):
    code = "adds_nothing"

    def __str__(self) -> str:
        return f"{self._name_inputs()}, but screening showed no significant gain from it"


class NoHeldOutGain(_GeneratedFrom):
    code = "pairs_lost"

    def __str__(self) -> str:
        return f"{self._name_inputs()}, but adding it did not clearly lower the held-out error"


@dataclass(frozen=True)
class BetterWithout(Reason):
    code = "overfits"
    feature: str | None  # one that is made of it

    @property
    def related(self) -> str | None:
        return self.feature

    def __str__(self) -> str:
        instead = f", so it gave way to `{self.feature}`" if self.feature else ""
        return f"the model overfits to it and has a lower held-out error without it{instead}"


# Recursive elimination


@dataclass(frozen=True)
class SurvivedElimination(Reason):
    code = "selected"
    kept = True
    importance_share: float
    size: int

    def __str__(self) -> str:
        model = f"a model of {counted(self.size, 'feature')}"
        return f"has {self.importance_share:.1%} of the importance in {model}"


@dataclass(frozen=True)
class ShownByAllRows(Reason):
    code = "selected"
    kept = True
    gain: float
    sample_rows: int

    def __str__(self) -> str:
        return (
            f"lowers the held-out error by {100 * self.gain:.2g}% on the whole table, which the "
            f"search's sample of {self.sample_rows:,} rows did not show"
        )


@dataclass(frozen=True)
class EliminatedAtNoCost(Reason):
    code = "eliminated"
    importance_share: float
    size: int

    def __str__(self) -> str:
        return (
            f"eliminated with {self.importance_share:.1%} of the importance, as a model of "
            f"{counted(self.size, 'feature')} did about as well on held-out rows"
        )


@dataclass(frozen=True)
class EliminatedForLimit(Reason):
    code = "limit"
    importance_share: float
    limit: int

    def __str__(self) -> str:
        return (
            f"eliminated with {self.importance_share:.1%} of the importance, to meet "
            f"max_features={self.limit}"
        )


@dataclass(frozen=True)
class BeyondSize(Reason):
    code = "limit"
    size: int

    def __str__(self) -> str:
        if not self.size:
            return "not clearly better than no feature at all"
        return f"not in the best set found with {counted(self.size, 'feature')}"
