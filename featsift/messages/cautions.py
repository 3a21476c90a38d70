"""The warnings of a `Selection` or a `TunedModel`: a class for each, its evidence as fields."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from featsift.errors import listed
from featsift.messages.text import counted, joined


class Caution(ABC):
    """`code` names the kind of warning, and `str` gives its text."""

    code: ClassVar[str]

    @abstractmethod
    def __str__(self) -> str: ...


# What was done to the input


@dataclass(frozen=True)
class MissingTarget(Caution):
    code = "missing_target"
    targets: Sequence[str]
    missing: int
    rows: int

    def __str__(self) -> str:
        have, were = ("has", "was") if self.missing == 1 else ("have", "were")
        first, *others = self.targets
        what = "none of the targets" if others else f"no value for the target {first!r}"
        return f"{self.missing:,} of {self.rows:,} rows {have} {what} and {were} left out."


@dataclass(frozen=True)
class TargetCopy(Caution):
    code = "target_copy"
    column: str

    def __str__(self) -> str:
        return (
            f"{self.column!r} is an exact copy of the target, which it would leak, and was set "
            "aside. Name it in exclude to confirm that, or in keep if it is known when you predict."
        )


@dataclass(frozen=True)
class FirstRows:
    def __str__(self) -> str:
        return "the first rows"


@dataclass(frozen=True)
class RandomRows:
    stratified: bool
    groups: str | None
    time: str | None

    def __str__(self) -> str:
        text = "each class in proportion" if self.stratified else "random rows"
        if self.groups is not None:
            text += f", from all groups of {self.groups!r}, which are too large to take whole"
        if self.time is not None:
            text += f", over the whole time span of {self.time!r}"
        return text


@dataclass(frozen=True)
class WholeGroups:
    column: str
    taken: int
    total: int

    def __str__(self) -> str:
        return f"{counted(self.taken, 'whole group')} of the {self.total:,} in {self.column!r}"


SamplingScheme = FirstRows | RandomRows | WholeGroups


@dataclass(frozen=True)
class Sampled(Caution):
    code = "sampled"
    rows: int
    total: int
    max_rows: int
    for_memory: bool  # and not because the user set max_rows
    scheme: SamplingScheme
    seed: int

    def __str__(self) -> str:
        why = f"max_rows={self.max_rows}"
        if self.for_memory:
            why = f"the whole table would not fit in memory; {why} repeats this sample"
        return (
            f"The selection was made on a sample of {self.rows:,} of the {self.total:,} rows "
            f"({why}): {self.scheme}, drawn with seed {self.seed}."
        )


# The limits of a single method


@dataclass(frozen=True)
class ImpurityBias(Caution):
    code = "impurity_bias"

    def __str__(self) -> str:
        return (
            "Impurity importance has two biases: correlated columns split their importance, and "
            "columns with many distinct values get too much. permutation_importance is free of "
            "the second."
        )


@dataclass(frozen=True)
class Underdetermined(Caution):
    code = "underdetermined"
    columns: int
    rows: int

    def __str__(self) -> str:
        return (
            f"With {self.columns:,} columns and {self.rows:,} rows, many sets of coefficients "
            "fit exactly, so these mean little. Use lasso_coefficients or ridge_coefficients."
        )


@dataclass(frozen=True)
class NoFalsePickBound(Caution):
    code = "no_false_pick_bound"

    def __str__(self) -> str:
        return "With lasso_alpha fixed there is no bound on false positives. Unset it to have one."


@dataclass(frozen=True)
class Prescreened(Caution):
    code = "prescreened"
    method: str

    def __str__(self) -> str:
        return (
            f"{self.method} saw only columns that a test on the same rows had passed, so it makes "
            "more false positives than it does by itself."
        )


@dataclass(frozen=True)
class EstimatorNotUsed(Caution):
    code = "estimator_not_used"
    methods: Sequence[str]

    def __str__(self) -> str:
        verb = "does" if len(self.methods) == 1 else "do"
        return (
            f"{joined(self.methods)} {verb} not rank with your estimator, which only scores "
            "held-out rows. rfe_ranking and permutation_importance do."
        )


@dataclass(frozen=True)
class KeptAgainstRule(Caution):
    code = "kept_against_rule"
    method: str
    features: Sequence[str]

    def __str__(self) -> str:
        return (
            f"{self.method} does not itself keep {listed(self.features)}, which max_features "
            "takes in. Leave max_features unset to stay within its bound on false positives."
        )


@dataclass(frozen=True)
class GivenRanking(Caution):
    code = "given_ranking"

    def __str__(self) -> str:
        return (
            "The ranking was given, so it could not be made again inside each fold. If it saw "
            "these rows, the selection may keep columns that rank high by chance: check it with "
            "evaluate, or set max_features."
        )


# The outcome


@dataclass(frozen=True)
class SearchStoppedEarly(Caution):
    code = "search_stopped_early"
    time_budget: float | None

    def __str__(self) -> str:
        return (
            f"The search stopped early, at time_budget={self.time_budget:g} seconds. "
            "This is the best selection so far."
        )


# Generated features


@dataclass(frozen=True)
class FittedRows(Caution):
    code = "fitted_rows"
    features: Sequence[str]

    def __str__(self) -> str:
        return (
            "These look like the rows that the selection was fitted on with cross_fit, so each "
            f"row's own target leaks into {listed(self.features)}. Train on out-of-fold values "
            "instead: the artifact training_features, FeatureSifter.fit_transform or "
            "features.parquet."
        )


# The target


@dataclass(frozen=True)
class WholeNumbers(Caution):
    code = "whole_numbers"
    target: str
    classes: int  # 0 if they were taken as amounts
    is_doubtful: bool  # only then is it a warning

    def __str__(self) -> str:
        taken, other = "amounts (regression)", "'classification' if they are labels"
        if self.classes:
            taken = f"{self.classes} classes (classification)"
            other = "'regression' if they are amounts"
        return (
            f"The target {self.target!r} holds whole numbers, which were assumed to be {taken}. "
            f"Set task to 'count' if they are counts, or to {other}."
        )


@dataclass(frozen=True)
class EnrichedClass(Caution):
    code = "enriched_class"
    label: Any
    factor: float

    def __str__(self) -> str:
        return (
            f"Class {self.label!r} is rare, so the sample has {self.factor:,.1f} times its share. "
            "`evaluate`, `compare`, equations and scorecards allow for that, but the selection's "
            "own figures describe the sample. Raise max_rows to avoid this."
        )


def find_new_warnings(warnings: Sequence[str], known: Sequence[str]) -> list[str]:
    """An evaluation's warnings, less those known. One may start with how many folds gave it."""
    return [each for each in warnings if not each.endswith(tuple(known))]
