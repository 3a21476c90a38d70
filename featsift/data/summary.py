"""What was found while the table was read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from featsift.aggregates.catalog import Catalog
from featsift.data.columns import Column
from featsift.messages.cautions import Caution, WholeNumbers
from featsift.messages.verdict import Verdict


@dataclass(frozen=True, repr=False)
class InputSummary:
    """The `input_summary` artifact. It tells of the whole input, even for a part of its rows."""

    rows: int
    rows_used: int
    columns: Sequence[str]  # all of them, with the targets and those set aside
    types: Mapping[str, int]  # how many usable columns have each
    fingerprint: str
    reading: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # for new rows
    layout: Mapping[str, Any] | None = None  # of a text file or a sheet, for the same
    catalog: Catalog | None = None  # of the tables that features from other rows read
    sampled: bool = False
    enrichment: Sequence[float] | None = None  # each class's sampling rate, over the lowest
    screened_out: int | None = None  # the columns of a sparse matrix that a screen left out
    set_aside: tuple[Verdict, ...] = ()  # the columns that no stage sees, and why
    excluded_id: Column | None = None  # one of those, an ID that repeats
    assumptions: tuple[WholeNumbers, ...] = ()  # behind an inferred task
    cautions: tuple[Caution | str, ...] = ()  # a reader's own are text

    def __repr__(self) -> str:
        return (
            f"InputSummary({self.rows_used:,} of {self.rows:,} rows used, "
            f"{sum(self.types.values()):,} of {len(self.columns):,} columns usable)"
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user must be told about the input."""
        return tuple(map(str, self.cautions))

    @property
    def excluded(self) -> set[str]:
        """What `exclude` named, related tables and their columns included."""
        return {each.feature for each in self.set_aside if each.code == "excluded"}

    def to_saved(self, inputs: Sequence[str]) -> dict[str, Any]:
        """Its part of a saved selection, which needs to read only these columns."""
        optional = {
            "sampled": self.sampled or None,
            "enrichment": self.enrichment,
            "screened_out": self.screened_out,
            "reading": {name: self.reading[name] for name in inputs if name in self.reading}
            or None,
            "layout": self.layout,
        }
        return {
            "rows": self.rows,
            "rows_used": self.rows_used,
            "types": self.types,
            "fingerprint": self.fingerprint,
            **{key: value for key, value in optional.items() if value is not None},
        }
