"""What a generator of features must offer to `auto`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.features.feature import Feature, distinctly_named
from featsift.model_selection.evaluator import Candidate
from featsift.models.additive.table import Table
from featsift.models.encoders.base import Encoder
from featsift.models.encoders.from_target import FromTarget

Named = TypeVar("Named", bound=Feature | Encoder | Table)


@dataclass(frozen=True)
class LazyFeatures(Sequence[Feature]):
    """Features that are made when asked for, since a screen looks at few of its thousands."""

    names: list[str]
    kinds: list[str]
    inputs: list[tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, at: Any) -> Any:
        make = LazyFeatures if isinstance(at, slice) else Feature
        return make(self.names[at], self.kinds[at], self.inputs[at])


class Proposals(NamedTuple):
    """Candidates, the simplest first, and their values on the rows that they were proposed for."""

    candidates: Sequence[Candidate]
    values: np.ndarray  # a column for each candidate; NaN is missing

    @property
    def names(self) -> list[str]:
        if isinstance(self.candidates, LazyFeatures):
            return self.candidates.names
        return [each.name for each in self.candidates]

    @property
    def inputs(self) -> list[tuple[str, ...]]:
        if isinstance(self.candidates, LazyFeatures):
            return self.candidates.inputs
        return [each.inputs for each in self.candidates]

    @property
    def varies(self) -> np.ndarray:
        """Whether each candidate has more than one value. Missing counts as a value."""
        values = np.nan_to_num(self.values, nan=np.inf)
        return (values != values[:1]).any(axis=0)


class Generator(Protocol):
    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        """At most about `count` candidates, from these rows alone.

        `importances` are those of the columns in a model of them. A candidate has the same name
        in every fold, and none that a column of the table has. Free text is among the columns only
        if the generator has a true `reads_free_text`.
        """


@dataclass(frozen=True)
class Restricted:
    """A generator that never sees some of the columns."""

    generator: Generator
    hidden: frozenset[str]

    @property
    def reads_free_text(self) -> bool:
        return getattr(self.generator, "reads_free_text", False)

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        seen = np.flatnonzero([name not in self.hidden for name in train.names])
        return self.generator.propose(train.take(columns=seen), importances[seen], count)


def find_leaders(importances: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` most important eligible columns, in the table's order."""
    order = best_first(importances)
    return np.sort(order[eligible[order]][:count])


def name_apart(data: CheckedData, candidates: Sequence[Named]) -> list[Named]:
    """The candidates, each renamed if a column, a formula or an earlier one has its name."""
    return distinctly_named(candidates, list_taken_names(data))


def list_taken_names(data: CheckedData) -> list[str]:
    return [*data.summary.columns, *data.derived, *(formula.name for formula in data.formulas)]


def make_proposals(train: CheckedData, candidates: Sequence[Feature | Encoder]) -> Proposals:
    named = name_apart(train, candidates)
    return Proposals(named, compute_values(train, named))


def compute_values(train: CheckedData, candidates: Sequence[Feature | Encoder]) -> np.ndarray:
    """A column for each candidate. A row's own target is in none of its values."""
    stateless = train.compute([each for each in candidates if isinstance(each, Feature)])
    columns = {series.name: series.to_numpy() for series in stateless}
    for each in candidates:
        if isinstance(each, FromTarget):
            columns[each.name] = each.encode_out_of_fold(train)
        elif isinstance(each, Encoder):
            columns[each.name] = each.encode(train, np.arange(train.height))
    return np.reshape([columns[each.name] for each in candidates], (-1, train.height)).T


def propose_all(
    generators: Sequence[Generator], train: CheckedData, importances: np.ndarray, count: int
) -> Proposals:
    """The candidates of all the generators, each of which may offer about `count`."""
    if train.is_free_text.any():
        generators = [
            each if getattr(each, "reads_free_text", False) else Restricted(each, train.free_text)
            for each in generators
        ]
    offered = [each.propose(train, importances, count) for each in generators]
    if len(offered) == 1:
        return offered[0]
    values = np.vstack([np.empty((0, train.height)), *(each.values.T for each in offered)]).T
    return Proposals([candidate for each in offered for candidate in each.candidates], values)
