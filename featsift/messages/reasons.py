"""Why a feature was kept or dropped: a class for each reason, with its evidence as fields.

A selector picks the reason, and `Verdict.of` makes a row of a `Verdicts` frame from it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from featsift.messages.text import counted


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
        return "named in keep, so it survives every stage"


@dataclass(frozen=True)
class LeftOutOfOverride(Reason):
    code = "override"

    def __str__(self) -> str:
        return "left out of an artifact that was given as an override"


@dataclass(frozen=True)
class OverLimit(Reason):
    code = "limit"
    setting: Literal["max_features", "max_inputs", "max_cost"]
    limit: float

    def __str__(self) -> str:
        if self.setting == "max_cost":
            return f"its columns cost more than is left of max_cost={self.limit:g}"
        return f"more useful features already fill {self.setting}={self.limit}"


# The input check


@dataclass(frozen=True)
class Excluded(Reason):
    code = "excluded"

    def __str__(self) -> str:
        return "left out by exclude, so never a feature"


@dataclass(frozen=True)
class _UsedInRole(Reason):
    def __str__(self) -> str:
        return f"used as {self.code}, so never a feature"


class UsedAsGroups(_UsedInRole):
    code = "groups"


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
class Duplicate(Reason):
    code = "duplicate"
    original: str

    @property
    def related(self) -> str:
        return self.original

    def __str__(self) -> str:
        return f"identical to `{self.original}`, which comes earlier"


# The variance filter


@dataclass(frozen=True)
class _CommonestValue(Reason):
    share: float

    def __str__(self) -> str:
        return f"its commonest value fills {self.share:.1%} of the rows"


class Varies(_CommonestValue):
    code = "varies"
    kept = True


class NearConstant(_CommonestValue):
    code = "near_constant"


@dataclass(frozen=True)
class HighVariance(Reason):
    code = "varies"
    kept = True
    variance: float
    threshold: float

    def __str__(self) -> str:
        return f"its variance, {self.variance:.4g}, is above {self.threshold:g}"


@dataclass(frozen=True)
class LowVariance(Reason):
    code = "near_constant"
    variance: float
    threshold: float

    def __str__(self) -> str:
        return f"its variance, {self.variance:.4g}, is not above {self.threshold:g}"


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
        return f"{self.place}, a base feature"


@dataclass(frozen=True)
class BelowBaseCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place}, below the cut at {self.size:,}"


@dataclass(frozen=True)
class LikeNoise(Reason):
    code = "low_rank"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, and no test tells it from noise"


@dataclass(frozen=True)
class NotInGivenBase(Reason):
    code = "low_rank"
    place: Place

    def __str__(self) -> str:
        return f"{self.place}, not among the given base features"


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
        return f"{self.place}, below the cut at max_features={self.limit}"


@dataclass(frozen=True)
class BelowHeldOutCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place}, and the top {self.size:,} did as well on held-out rows"


@dataclass(frozen=True)
class Unstable(Reason):
    code = "low_rank"
    place: Place
    threshold: float

    def __str__(self) -> str:
        return f"{self.place}, picked in under {self.threshold:.0%} of the half-samples"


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


@dataclass(frozen=True)
class Shortlisted(Reason):
    code = "shortlisted"
    kept = True
    place: Place

    def __str__(self) -> str:
        return f"{self.place} by itself"


@dataclass(frozen=True)
class BelowUnivariateCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place} by itself, below the univariate cut at {self.size:,}"


# The shadow test


@dataclass(frozen=True)
class _ShadowRounds(Reason):
    hits: int
    rounds: int

    def __str__(self) -> str:
        return f"beat the best shuffled copy in {self.hits} of {self.rounds} rounds"


class Relevant(_ShadowRounds):
    code = "relevant"
    kept = True


class Irrelevant(_ShadowRounds):
    code = "irrelevant"


class Undecided(_ShadowRounds):
    code = "undecided"

    def __str__(self) -> str:
        return f"{super().__str__()}, too few to be sure"


# Components


@dataclass(frozen=True)
class Component(Reason):
    code = "component"
    kept = True
    inputs: int
    variance_share: float

    def __str__(self) -> str:
        share = f"{self.variance_share:.1%}"
        return f"a component of {self.inputs:,} columns, with {share} of the variance"


@dataclass(frozen=True)
class InComponents(Reason):
    code = "combined"

    def __str__(self) -> str:
        return "goes into the components, which stand for it"


@dataclass(frozen=True)
class ReducedToComponents(Reason):
    code = "combined"
    columns: int

    def __str__(self) -> str:
        return f"one of {self.columns:,} columns, still too many, so components stand for them"


@dataclass(frozen=True)
class NoRoomInComponents(Reason):
    code = "limit"

    def __str__(self) -> str:
        return "stronger columns already fill max_inputs"


@dataclass(frozen=True)
class NotANumber(Reason):
    code = "not_a_number"

    def __str__(self) -> str:
        return "not a number, so it cannot go into a component"


# Generated features


@dataclass(frozen=True)
class _GeneratedFrom(Reason):
    inputs: tuple[str, ...]

    @property
    def related(self) -> str:
        return self.inputs[0]

    def _name_inputs(self) -> str:
        return " and ".join(f"`{name}`" for name in self.inputs)


class NoGainOverInputs(_GeneratedFrom):
    code = "adds_nothing"

    def __str__(self) -> str:
        return f"adds no more than chance would to {self._name_inputs()} and to better features"


class NoHeldOutGain(_GeneratedFrom):
    code = "pairs_lost"

    def __str__(self) -> str:
        return f"did not clearly beat {self._name_inputs()} on held-out rows"


@dataclass(frozen=True)
class BetterWithout(Reason):
    code = "overfits"
    feature: str | None  # one that is made of it

    @property
    def related(self) -> str | None:
        return self.feature

    def __str__(self) -> str:
        instead = f"; `{self.feature}` stands in for it" if self.feature else ""
        return f"the model overfits to it: the held-out error is lower without it{instead}"


# Correlation pruning

Precedence = Literal["relevance", "position", "kept"]  # why the partner is the one that stays


@dataclass(frozen=True)
class Correlated(Reason):
    code = "correlated"
    partner: str
    correlation: float
    precedence: Precedence

    @property
    def related(self) -> str:
        return self.partner

    def __str__(self) -> str:
        digits = 2 if abs(self.correlation) < 0.985 else 4
        why = {
            "relevance": "follows the target more closely",
            "position": "comes earlier",
            "kept": "this stage kept",
        }[self.precedence]
        return f"correlates {self.correlation:.{digits}f} with `{self.partner}`, which {why}"


@dataclass(frozen=True)
class Distinct(Reason):
    code = "distinct"
    kept = True
    threshold: float

    def __str__(self) -> str:
        return f"no better feature correlates with it above {self.threshold:g}"


# Clustering

Leadership = Literal["keep", "position", "importance"]  # why a feature represents its cluster


@dataclass(frozen=True)
class Representative(Reason):
    code = "representative"
    kept = True
    cluster: int
    size: int

    def __str__(self) -> str:
        if self.size == 1:
            return "alone in its cluster"
        return f"represents cluster {self.cluster}, of {self.size} features"


@dataclass(frozen=True)
class Clustered(Reason):
    code = "clustered"
    cluster: int
    leader: str
    leadership: Leadership

    @property
    def related(self) -> str:
        return self.leader

    def __str__(self) -> str:
        why = {
            "keep": "is named in keep",
            "position": "comes first",
            "importance": "the model uses most",
        }[self.leadership]
        return f"in cluster {self.cluster} with `{self.leader}`, which {why} and represents it"


# Recursive elimination


@dataclass(frozen=True)
class SurvivedElimination(Reason):
    code = "selected"
    kept = True
    importance_share: float
    size: int

    def __str__(self) -> str:
        return f"has {self.importance_share:.1%} of the model's importance among {self.size} kept"


@dataclass(frozen=True)
class ShownByAllRows(Reason):
    code = "selected"
    kept = True
    gain: float
    sample_rows: int

    def __str__(self) -> str:
        return (
            f"saves {100 * self.gain:.2g}% of the held-out error, which the whole table shows and "
            f"the searched sample of {self.sample_rows:,} rows did not"
        )


@dataclass(frozen=True)
class Eliminated(Reason):
    code = "eliminated"
    importance_share: float
    among: int
    best_size: int
    limit: int | None  # None unless it ruled out some sizes

    def __str__(self) -> str:
        within = f" within the limit of {self.limit}" if self.limit else ""
        return (
            f"had {self.importance_share:.1%} of the model's importance among {self.among} "
            f"when it was eliminated; {self.best_size} features scored best{within}"
        )


@dataclass(frozen=True)
class EliminatedAtNoCost(Reason):
    code = "eliminated"
    importance_share: float
    size: int

    def __str__(self) -> str:
        return (
            f"had {self.importance_share:.1%} of the model's importance when it was eliminated; "
            f"{counted(self.size, 'feature')} did about as well on held-out rows"
        )


@dataclass(frozen=True)
class EliminatedForLimit(Reason):
    code = "limit"
    importance_share: float
    limit: int

    def __str__(self) -> str:
        return (
            f"had {self.importance_share:.1%} of the model's importance when it was dropped to "
            f"meet max_features={self.limit}"
        )
