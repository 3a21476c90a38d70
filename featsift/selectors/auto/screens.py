"""Each fold's own shortlist of generated features, from its training rows alone."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, inputs_of
from featsift.generators.protocol import Generator, Proposals, propose_all
from featsift.generators.screening import Screened, screen
from featsift.generators.tables import TableGenerator
from featsift.generators.text import select_terms
from featsift.model_selection.evaluator import Candidate, Evaluator, Fold, Subset
from featsift.settings.auto import AutoConfig

Round = Literal["categories", "nested", "pairs", "tables", "terms"]


class Shortlists(NamedTuple):
    passed: list[Subset]  # in each fold and then in the refit, the best first
    runners_up: list[Candidate]  # of the refit
    agreement: float  # the share of the folds that found the refit's best


def count_candidates(rows: int, config: AutoConfig) -> int:
    return config.screen_cells // rows


@dataclass(frozen=True)
class Screen:
    """The work of one round in one fold, whose training rows hold the columns of all subsets."""

    round: Round
    generators: Sequence[Generator]
    base: Sequence[str]  # the columns that features are made of
    importances: Sequence[np.ndarray]  # of those, in each fold
    subsets: Sequence[Subset]  # what each fold's model has so far
    cv: tuple[Split, ...] | None
    gap: int
    config: AutoConfig
    reads_free_text = True

    def run(self, evaluator: Evaluator) -> Shortlists:
        """The refit's shortlist is sorted by how many folds found each feature."""
        inputs = evaluator.in_every_fold(dict.fromkeys([*self.base, *inputs_of(self.subsets[-1])]))
        if self.round == "pairs":
            *folds, refit = evaluator.map_folds(self, inputs)
        else:  # these rounds often find nothing, and then the folds need not look
            refit = evaluator.run_refit(self, inputs[-1])
            work = _Poll(self, refit, len(evaluator.splits)) if self.round == "nested" else self
            folds = evaluator.without_refit.map_folds(work, inputs[:-1]) if refit.passed else []
            if isinstance(work, _Poll) and work.is_lost:  # however many folds had looked by then
                folds = []
        by_fold = [tuple(each.passed) for each in folds]
        votes = Counter(key for passed in by_fold for key in set(map(_identify, passed)))
        ranked = tuple(sorted(refit.passed, key=lambda each: -votes[_identify(each)]))
        finders = sum(each.name == best.name for best in ranked[:1] for each in chain(*by_fold))
        return Shortlists([*by_fold, ranked], refit.runners_up, finders / max(1, len(folds)))

    def __call__(self, fold: Fold) -> Screened:
        config = self.config
        train = fold.train
        if self.round == "pairs":
            train = subsample(train, config.screen_rows, fold.learner.seed)
        if fold.deadline.passed:
            return Screened([], [])
        if self.round == "terms":
            known = (self.importances[fold.number], self._find_residuals(train, fold))
            terms = select_terms(train.only(self.base), *known, config.max_terms, config.term_level)
            return Screened(list(terms), [])
        proposals = self._propose(train, fold.number)
        if not proposals.candidates or self.round in ("nested", "tables"):
            return Screened(list(proposals.candidates), [])
        return screen(
            train,
            proposals,
            self._find_residuals(train, fold),
            config.max_generated,
            config.share_of_best_column,
            # A category's encodings explain the target as the category does, which is no news.
            on_target=self.round == "pairs",
        )

    def _propose(self, train: CheckedData, fold: int) -> Proposals:
        count = count_candidates(train.height, self.config)
        if isinstance(tables := self.generators[0], TableGenerator):
            return tables.propose_beside(train, self.subsets[fold], self.base)
        offered = propose_all(self.generators, train.only(self.base), self.importances[fold], count)
        held = {each.name for each in self.subsets[fold]}
        if held.isdisjoint(offered.names):
            return offered
        new = [at for at, name in enumerate(offered.names) if name not in held]
        return Proposals([offered.candidates[at] for at in new], offered.values[:, new])

    def _find_residuals(self, train: CheckedData, fold: Fold) -> np.ndarray:
        """What the fold's model misses on each row when it is held out; 0 if it never is."""
        inner = Evaluator(
            train,
            fold.learner,
            Workers(deadline=fold.deadline),
            cv=self.cv,
            gap=self.gap,
            default_folds=3 if train.height < self.config.few_rows else 2,
        )
        residuals = np.zeros(train.outcomes().shape)
        try:
            result = inner.cross_validate([self.subsets[fold.number]] * len(inner.splits))
        except FeatsiftError:  # too few rows, groups or times to split again
            return residuals
        residuals[inner.test_rows] = result.residuals
        return residuals


class _Poll:
    """A screen in each fold, until too many have missed the refit's formulas for them to agree."""

    reads_free_text = True

    def __init__(self, screen: Screen, refit: Screened, folds: int) -> None:
        self._screen, self._folds = screen, folds
        self._wanted = [each.name for each in refit.passed]
        self._found: list[set[str]] = []

    @property
    def is_lost(self) -> bool:
        misses = (sum(name not in each for each in self._found) for name in self._wanted)
        return 1 - min(misses, default=0) / self._folds < self._screen.config.formula_agreement

    def __call__(self, fold: Fold) -> Screened:
        found = Screened([], []) if self.is_lost else self._screen(fold)
        self._found.append({each.name for each in found.passed})
        return found


def _identify(candidate: Candidate) -> Hashable:
    """A fold's a/b is a vote for b/a too, or the votes for a strong ratio could be split."""
    is_ratio = isinstance(candidate, Feature) and candidate.kind == "ratio"
    return frozenset(candidate.inputs) if is_ratio else candidate.name


def make_inner_cv(evaluator: Evaluator) -> tuple[Split, ...] | None:
    """The user's own splits by row number, so that they hold within a fold's training rows too."""
    if evaluator.cv is None or isinstance(evaluator.cv, int):
        return None
    rows = evaluator.data.rows
    latest = evaluator.splits[-evaluator.default_folds :]
    return tuple((rows[train], rows[test]) for train, test in latest)
