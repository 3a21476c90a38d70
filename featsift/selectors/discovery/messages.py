"""The verdicts of `discoveries`, and the warnings that its rate may not hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.messages.text import counted, quoted

_MAY_EXCEED = "so the false discovery rate may be above the one asked for."


@dataclass(frozen=True)
class Discovered(Reason):
    code = "selected"
    kept = True
    q_value: float
    effect: str
    partner: str | None

    def __str__(self) -> str:
        effect = f"an interaction with `{self.partner}`" if self.partner else f"a {self.effect}"
        return f"matters given all other columns (q = {self.q_value:.2g}), most clearly as {effect}"


@dataclass(frozen=True)
class NotDiscovered(Reason):
    code = "not_significant"
    q_value: float
    rate: float

    def __str__(self) -> str:
        return (
            f"no significant effect given all other columns: q = {self.q_value:.2g}, "
            f"above the false discovery rate of {self.rate:g}"
        )


@dataclass(frozen=True)
class InFamily(Reason):
    code = "family"
    others: Sequence[str]
    q_value: float
    is_discovered: bool

    @property
    def related(self) -> str:
        return self.others[0]

    def __str__(self) -> str:
        outcome = "they matter" if self.is_discovered else "they have no significant effect"
        return (
            f"too similar to {quoted(self.others, 1)} to be tested separately; "
            f"tested as one family, {outcome} (q = {self.q_value:.2g})"
        )


@dataclass(frozen=True)
class Determined(Reason):
    code = "determined"
    by: str

    @property
    def related(self) -> str:
        return self.by

    def __str__(self) -> str:
        return f"almost a function of other columns, chiefly `{self.by}`, so it cannot be tested"


@dataclass(frozen=True)
class Untested(Reason):
    code = "unscored"

    def __str__(self) -> str:
        return "not tested before the time budget ran out"


@dataclass(frozen=True)
class FamilyMatters(Caution):
    code = "family_matters"
    members: Sequence[str]
    q_value: float

    def __str__(self) -> str:
        return (
            f"{listed(self.members)} matter as a family (q = {self.q_value:.2g}), but the rows "
            "cannot tell which of them does, so none is kept. To use one, name it in keep. To "
            "test one, leave out the others with exclude."
        )


@dataclass(frozen=True)
class RowsInSequence(Caution):
    code = "rows_in_sequence"
    correlation: float

    def __str__(self) -> str:
        return (
            f"The rows are not independent: the residuals of consecutive rows correlate "
            f"{self.correlation:.2f}, {_MAY_EXCEED} Name the column that orders them with time, "
            "or the one that they share with groups."
        )


@dataclass(frozen=True)
class RowsInClusters(Caution):
    code = "rows_in_clusters"
    column: str
    correlation: float

    def __str__(self) -> str:
        return (
            f"The rows are not independent: the residuals of rows with the same {self.column!r} "
            f"correlate {self.correlation:.2f}, {_MAY_EXCEED} If they belong to one subject, name "
            "the subject's column with groups. If these values are codes, name it in categorical."
        )


@dataclass(frozen=True)
class FewIndependentGroups(Caution):
    code = "few_independent_groups"
    count: int

    def __str__(self) -> str:
        return (
            f"The tests treat each group as one observation, and the table has only "
            f"{self.count:,}. "
            "They can find only very strong effects, and their q-values are rough."
        )


@dataclass(frozen=True)
class FewPeriods(Caution):
    code = "few_periods"
    count: int

    def __str__(self) -> str:
        return (
            f"The times make {counted(self.count, 'period')}, too few to measure how rows depend "
            "on their neighbours in time. The tests remove each period's mean and take its rows "
            f"to be independent, {_MAY_EXCEED}"
        )


@dataclass(frozen=True)
class TooManyEffects(Caution):
    code = "too_many_effects"
    rows: int

    def __str__(self) -> str:
        return (
            f"The target depends on more effects than {self.rows:,} rows can adjust for, "
            f"{_MAY_EXCEED} Add rows, or merge the rare levels of text columns."
        )


@dataclass(frozen=True)
class LevelsPooled(Caution):
    code = "levels_pooled"
    columns: Sequence[str]
    most: int

    def __str__(self) -> str:
        return (
            f"The tests adjust for only the {self.most:,} most frequent levels of "
            f"{listed(self.columns)}. A column related to the rarer levels may be discovered in "
            "their place. If the levels are subjects, name the column with groups."
        )


@dataclass(frozen=True)
class MayStandIn(Caution):
    code = "may_stand_in"
    columns: Sequence[str]
    incomplete: str

    def __str__(self) -> str:
        return (
            f"{self.incomplete!r} is missing in too many rows to leave those out. What correlates "
            f"with it may matter only by standing in for it there: {listed(self.columns)}. If "
            "missing means a value, such as none, fill that in."
        )


@dataclass(frozen=True)
class TestedOnSample(Caution):
    code = "tested_on_sample"
    rows: int
    total: int

    def __str__(self) -> str:
        return (
            f"The tests used a seeded sample of {self.rows:,} of the {self.total:,} rows. "
            f"To find weaker effects, set max_rows={self.total}."
        )


@dataclass(frozen=True)
class TestsSkipped(Caution):
    code = "tests_skipped"

    def __str__(self) -> str:
        return (
            "The time budget ran out before every test was made. The false discovery rate still "
            "holds, but columns that matter may be missed. Those without a q-value were not "
            "tested."
        )
