"""The second stage of `auto`: generated features, which must clearly lower the held-out error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, inputs_of
from featsift.features.types import ARITHMETIC
from featsift.generators.protocol import Generator, propose_all
from featsift.generators.rounds import Rounds
from featsift.model_selection.evaluator import Candidate, Evaluator, Subset, as_subset
from featsift.selectors.auto.permutation import list_candidates, measure_permutations
from featsift.selectors.auto.screens import Screen, make_inner_cv
from featsift.selectors.auto.trials import Trial
from featsift.settings.auto import AutoConfig


@dataclass(frozen=True)
class Generated:
    """The candidates found on all rows, by how far each got."""

    accepted: list[Feature] = field(default_factory=list)
    rejected: list[Feature] = field(default_factory=list)  # passed the screen, and then lost
    runners_up: list[Feature] = field(default_factory=list)  # did not pass the screen
    # For each fold, those that it found on its own training rows in place of the accepted.
    by_fold: list[Subset] = field(default_factory=list)
    # The columns that the model is better off without, each with a feature that stands for it.
    replaced: dict[str, str] = field(default_factory=dict)

    @property
    def features(self) -> list[Feature]:
        return [*self.accepted, *self.rejected, *self.runners_up]


def generate(
    evaluator: Evaluator,
    all_rows: CheckedData,
    base: Sequence[str],
    rounds: Rounds,
    max_features: int | None,
    config: AutoConfig,
) -> Generated:
    """Run the rounds in turn. What is accepted is then fitted on `all_rows`."""
    search = Search(evaluator, base, max_features, config)
    search.add_direct(rounds.direct)
    search.replace_categories(rounds.encodings)
    search.add_screened("categories", rounds.categories)
    search.drop_inputs()
    search.add_screened("nested", rounds.nested)
    search.add_screened("pairs", rounds.pairs)

    *by_fold, accepted = (
        tuple(each for each in subset if each.name not in all_rows.types)
        for subset in search.trial.subsets
    )
    seen = set(search.trial.names)

    def fit_unseen(candidates: Sequence[Candidate], rows: CheckedData) -> list[Feature]:
        unseen = {each.name: each for each in candidates if each.name not in seen}
        seen.update(unseen)
        return [each.fit(rows) for each in unseen.values()]

    return Generated(
        accepted=[each.fit(all_rows) for each in accepted],
        rejected=fit_unseen(search.rejected, evaluator.data),
        runners_up=fit_unseen([*search.runners_up, *all_rows.formulas], evaluator.data),
        by_fold=by_fold,
        replaced={
            name: next(each.name for each in accepted if name in each.inputs)
            for name in search.base
            if name not in search.trial.names
        },
    )


class Search:
    """A greedy search that starts from the base features. `trial` is what it holds so far."""

    def __init__(
        self,
        evaluator: Evaluator,
        base: Sequence[str],
        max_features: int | None,
        config: AutoConfig,
    ) -> None:
        data = evaluator.data
        if data.kept_formulas:
            evaluator = replace(evaluator, data=data.keeping_formulas())
        self.evaluator = evaluator
        self.config = config
        self.base = [data.names[at] for at in np.sort(data.positions(base))]
        forced = (each for each in data.formulas if each.name in data.kept_formulas)
        start = [(*as_subset(self.base), *forced)] * len(evaluator.all_splits)
        self.trial = self._first = Trial(evaluator, config, max_features, start)
        self.rejected: list[Candidate] = []
        self.runners_up: list[Candidate] = []

    def add_direct(self, generators: Sequence[Generator]) -> None:
        """Forward selection among those that a model with all of them relies on.

        Each must pay its price, and together they must be a clear gain.
        """
        if self.evaluator.deadline.passed:
            return
        candidates = self._list_direct(generators)
        if not candidates:
            return
        config = self.config
        with_all = [(*subset, *candidates) for subset in self.trial.subsets]
        rises = measure_permutations(self.evaluator, with_all, [each.name for each in candidates])
        trial = self.trial
        for rise, candidate in sorted(
            zip(rises, candidates, strict=True), key=lambda x: -x[0].mean
        ):
            if rise.lower(config.gain_z) <= 0 or self.evaluator.deadline.passed:
                self.runners_up.append(candidate)
                continue
            self.rejected.append(candidate)  # unless it ends up in the trial
            larger = trial.change_everywhere((candidate,))
            if larger.measure_net_gain(trial, config.step_z) > 0:
                trial = larger
        self._accept_if_better(trial, config.gain_z)

    def replace_categories(self, generators: Sequence[Generator]) -> None:
        """Put a category's encodings in its place, where its many levels make the model overfit."""
        data = self.evaluator.data.only(self.base)
        if not data.is_text.any() or self.evaluator.deadline.passed:
            return
        config = self.config
        importances = self._measure_importances()[-1]
        candidates = propose_all(generators, data, importances, data.width).candidates
        trial = self.trial
        for name in inputs_of(candidates):
            if name in data.keep or self.evaluator.deadline.passed:
                continue
            encodings = tuple(each for each in candidates if each.inputs == (name,))
            swapped = trial.change_everywhere(encodings, [name])
            if swapped.measure_net_gain(trial, config.swap_z) > 0:
                trial = swapped
        self._accept_if_better(trial, config.gain_z)

    def drop_inputs(self) -> None:
        """Drop each time or category without which the features made of it do clearly better."""
        data = self.evaluator.data
        made = [each for each in self.trial.subsets[-1] if each.name not in data.types]
        for name in inputs_of(made):
            is_free = name in self.trial.names - data.keep and data.types[name] not in ARITHMETIC
            if is_free and not self.evaluator.deadline.passed:
                without = self.trial.change_everywhere(removed=[name])
                self._accept_if_better(without, self.config.gain_z)

    def add_screened(
        self, name: Literal["categories", "nested", "pairs"], generators: Sequence[Generator]
    ) -> None:
        """Screen candidates in each fold, and accept as many as pay on held-out rows.

        Features that were screened on all rows would look good on any of them. So cross-validation
        judges the procedure: each fold adds its own best m, for m = 1, 2, 4 and so on.
        """
        evaluator = self.evaluator
        if not generators or not self.base or evaluator.deadline.passed:
            return
        subsets = self.trial.subsets
        columns = dict.fromkeys([*self.base, *inputs_of(subsets[-1])])
        screen = Screen(
            name,
            generators,
            self.base,
            self._measure_importances(),
            subsets,
            make_inner_cv(evaluator),
            evaluator.gap,
            self.config,
        )
        inputs = evaluator.in_every_fold(columns)
        on_all_rows = None
        if name != "pairs":  # these rounds often find nothing, and then the folds need not look
            on_all_rows = evaluator.run_refit(screen, inputs[-1])
            if not on_all_rows.passed:
                self.runners_up += on_all_rows.runners_up
                return
            folds = replace(evaluator, refit=False).map_folds(screen, inputs[:-1])
        else:
            *folds, on_all_rows = evaluator.map_folds(screen, inputs)
        by_fold = [tuple(each.passed) for each in folds]
        votes = Counter(candidate.name for passed in by_fold for candidate in passed)
        ranked = sorted(on_all_rows.passed, key=lambda candidate: -votes[candidate.name])
        self.rejected += ranked
        self.runners_up += on_all_rows.runners_up
        if not ranked:
            return
        # The folds' gain says less about the refit's features if most folds found other ones.
        is_agreed = votes[ranked[0].name] > len(folds) / 2
        if is_agreed or name != "nested":
            z = self.config.gain_z if is_agreed else self.config.z
            self._add_best_count([*by_fold, tuple(ranked)], z)

    def _add_best_count(self, screened: Sequence[Subset], z: float) -> None:
        available = len(screened[-1])
        trials = []
        for count in sorted({min(2**power, available) for power in range(available)}):
            if self.evaluator.deadline.passed:
                break
            trial = self.trial.change([passed[:count] for passed in screened])
            trials.append((trial.measure_net_gain(self.trial, z), trial))
        if trials:
            self._accept_if_better(max(trials, key=lambda each: each[0])[1], z)

    def _accept_if_better(self, trial: Trial, z: float) -> None:
        if trial is not self.trial and trial.measure_net_gain(self.trial, z) > 0:
            self.trial = trial

    def _list_direct(self, generators: Sequence[Generator]) -> list[Candidate]:
        data = self.evaluator.data
        part = data.only([*self.base, *inputs_of(data.formulas)])
        order = -np.arange(part.width)
        candidates = list_candidates(part, generators, order, self.evaluator.learner.seed)
        return [
            each
            for each in candidates
            if each.name not in self.trial.names
            and (each in data.formulas or set(each.inputs) <= set(self.base))
        ]

    def _measure_importances(self) -> list[np.ndarray]:
        """Of the base features, in each fold's model and in the refit."""
        result = self.evaluator.cross_validate(self._first.subsets, importances=True)
        return [shares[: len(self.base)] for shares in result.importances]
