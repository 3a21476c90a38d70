"""Warnings that a figure or a fold is not quite what it seems."""

from dataclasses import dataclass
from typing import Any

from featsift.messages.cautions import Caution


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


@dataclass(frozen=True)
class SortedByTarget(Caution):
    code = "sorted_by_target"
    target: str

    def __str__(self) -> str:
        return (
            f"The rows are sorted by the target {self.target!r}, so the folds were shuffled and "
            "not cut in row order. If the order is that of time, name its column with time."
        )
