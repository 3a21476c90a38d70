"""The features that the search holds in each fold, and what a change to them does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from featsift.model_selection.evaluator import CVResult, Evaluator, Subset
from featsift.selectors.auto.path import shrink
from featsift.settings.auto import AutoConfig


@dataclass(frozen=True)
class Trial:
    """A subset for each fold and for the refit. It is cross-validated when first compared.

    Where `max_features` leaves no room for a subset, it is eliminated down to that size first.
    """

    evaluator: Evaluator
    config: AutoConfig
    max_features: int | None
    subsets: Sequence[Subset]
    start: Sequence[Subset] | None = None  # of that elimination, if an earlier trial shortens it

    def change(self, added: Sequence[Subset], removed: Collection[str] = ()) -> "Trial":
        """The trial with each fold's own further features, and without those of these names."""

        def apply(subsets: Sequence[Subset]) -> list[Subset]:
            return [
                (*(each for each in subset if each.name not in removed), *more)
                for subset, more in zip(subsets, added, strict=True)
            ]

        start = self.result.subsets if self._is_over_limit else self.subsets
        return replace(self, subsets=apply(self.subsets), start=apply(start))

    def change_everywhere(self, added: Subset = (), removed: Collection[str] = ()) -> "Trial":
        return self.change([added] * len(self.subsets), removed)

    def measure_net_gain(self, reference: "Trial", z: float) -> float:
        """A lower bound of the gain over the reference, less the tolerance for each new feature."""
        new = {each.name for each in self._used} - {each.name for each in reference._used}
        gone = {each.name for each in reference.subsets[-1]} - self.names
        cost = self.config.tolerance * max(0, len(new) - len(gone))
        return self.evaluator.measure_shortfall(reference.result, self.result).lower(z) - cost

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.subsets[-1]}

    @cached_property
    def result(self) -> CVResult:
        if self.max_features and self._is_over_limit:
            subsets = self.start or self.subsets
            return shrink(self.evaluator, subsets, self.max_features, self.config)
        if self.start is None:  # the evaluator remembers this one
            return self.evaluator.cross_validate(self.subsets, importances=True)
        return self.evaluator.without_refit.cross_validate(self.subsets[:-1])

    @property
    def _is_over_limit(self) -> bool:
        return self.max_features is not None and len(self.subsets[-1]) > self.max_features

    @property
    def _used(self) -> Subset:
        return self.result.subsets[-1] if self._is_over_limit else self.subsets[-1]


def work_ahead(evaluator: Evaluator, trials: Sequence[Trial]) -> None:
    """Cross-validate changed trials side by side, except those that need an elimination."""
    evaluator.without_refit.work_ahead(t.subsets[:-1] for t in trials if not t._is_over_limit)
