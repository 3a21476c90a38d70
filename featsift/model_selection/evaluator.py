"""The evaluator: the one place that fits models in folds and compares the results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from featsift.data.computing import add_remembered, compute_features
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds, subsample_rows
from featsift.data.units import find_units
from featsift.errors import FeatsiftError
from featsift.execution.budget import NEVER, Deadline, ending_by
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, inputs_of
from featsift.models.boosting import Model
from featsift.models.encoders.relearning import find_encoder
from featsift.models.encoders.word_score import score_words
from featsift.models.learner import Learner
from featsift.stats.correlation import correlation_matrix
from featsift.stats.differences import Difference, relative_difference

Result = TypeVar("Result")

# This share of the target's variance is added to every loss. Otherwise, where a model is all but
# perfect, a trivial difference would be a large share of its error.
LOSS_FLOOR = 1e-4
CORRELATION_ROWS = 1000


class Candidate(Protocol):
    """A feature that may still have something to learn. A `Feature` is one that has not.

    Its name is its identity in every fold. The name of one of the data's columns means that column.
    """

    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    def fit(self, train: CheckedData) -> Feature: ...


Subset = tuple[Candidate, ...]


def as_subset(names: Iterable[str]) -> Subset:
    """The columns of these names."""
    return tuple(Feature.raw(name) for name in names)


@dataclass(frozen=True)
class Fold:
    """One fold's rows with one subset's columns, as a worker gets them."""

    number: int
    train: CheckedData
    test: CheckedData
    learner: Learner
    deadline: Deadline


@dataclass(frozen=True)
class CVResult:
    """How a choice of features did. `subsets` and `importances` end with the refit, if any."""

    subsets: tuple[Subset, ...]
    importances: tuple[np.ndarray, ...]  # shares that sum to 1; empty unless asked for
    scores: np.ndarray  # for each fold, in the run's metric
    residuals: np.ndarray  # for each of `Evaluator.test_rows`, a column for each outcome
    losses: np.ndarray  # the weighted loss of each independent unit

    @property
    def size(self) -> int:
        return len(self.subsets[-1])

    @property
    def score(self) -> float:
        """The mean over the folds in which the metric is defined."""
        defined = self.scores[np.isfinite(self.scores)]
        return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True)
class Evaluator:
    """Cross-validation of subsets of features on fixed folds, which honour groups and time.

    `dataclasses.replace` gives one for other data, another model or other folds.
    """

    data: CheckedData
    learner: Learner
    workers: Workers
    cv: Any = None  # the user's setting, which any new data is split by too
    gap: int = 0
    default_folds: int = 5
    shuffle: bool = True
    given_splits: Sequence[Split] | None = None  # in place of the four fields above
    refit: bool = False  # add a last fold that trains on every row and tests on none
    vary_seed: bool = False  # give each fold's model a seed of its own

    @property
    def deadline(self) -> Deadline:
        return self.workers.deadline

    @cached_property
    def splits(self) -> list[Split]:
        """The training and test rows of each fold, without the refit."""
        if self.given_splits is not None:
            return list(self.given_splits)
        folds = make_folds(
            self.data,
            self.cv,
            default=self.default_folds,
            seed=self.learner.seed,
            gap=self.gap,
            shuffle=self.shuffle,
        )
        require_every_target(self.data, folds)
        return folds

    @cached_property
    def all_splits(self) -> list[Split]:
        every_row = (np.arange(self.data.height), np.empty(0, np.intp))
        return [*self.splits, every_row] if self.refit else self.splits

    @cached_property
    def test_rows(self) -> np.ndarray:
        """The test rows of one fold after another."""
        return np.concatenate([test for _, test in self.all_splits])

    @cached_property
    def without_refit(self) -> "Evaluator":
        """The same folds and their remembered fits, for work that needs only their test rows."""
        other = replace(self, refit=False, given_splits=self.splits)
        vars(other)["_fits"] = self._fits
        return other

    def with_max_rows(self, *, train: int | None = None, test: int | None = None) -> "Evaluator":
        """The same folds, with at most about this many rows on each side."""

        def cut(rows: np.ndarray, max_samples: int | None) -> np.ndarray:
            return subsample_rows(self.data, rows, max_samples or len(rows), self.learner.seed)

        splits = [(cut(first, train), cut(second, test)) for first, second in self.splits]
        return replace(self, given_splits=splits)

    def with_plain_model(self, model: Model) -> "Evaluator":
        """The same folds with this model, the target's own metric and no oversampling.

        An equal model gives the same evaluator, with the fits that it remembers.
        """
        if model not in self._by_model:
            self._by_model[model] = replace(self, learner=Learner(model, seed=self.learner.seed))
        return self._by_model[model]

    def in_every_fold(self, names: Iterable[str]) -> list[Subset]:
        """The same columns for each fold."""
        return [as_subset(names)] * len(self.all_splits)

    def map_folds(
        self, work: Callable[..., Result], subsets: Sequence[Subset], *shared: Any
    ) -> list[Result]:
        """`work(fold, *shared)` for each fold with its own subset, side by side."""
        return self._map(work, enumerate(zip(self.all_splits, subsets, strict=True)), *shared)

    def run_refit(self, work: Callable[..., Result], subset: Subset) -> Result:
        """`work(fold)` for the refit alone."""
        return self._map(work, [(len(self.splits), (self.all_splits[-1], subset))])[0]

    def cross_validate(self, subsets: Sequence[Subset], *, importances: bool = False) -> CVResult:
        """Fit each fold's training rows on that fold's subset, and score its test rows."""
        self._remember([subsets], importances)
        return self._memo[tuple(subsets), importances]

    def work_ahead(self, choices: Iterable[Sequence[Subset]]) -> None:
        """Prepare `cross_validate` for all these at once, which keeps more cores busy.

        Under a deadline it does nothing, since the caller may have no time for the later ones.
        """
        if self.deadline == NEVER:
            self._remember(choices, False)

    def cross_validate_constant(self) -> CVResult:
        return self.cross_validate(self.in_every_fold([]))

    def get_row_residuals(self, result: CVResult) -> tuple[np.ndarray, np.ndarray]:
        """The rows that were tested, and a residual for each, even if several folds tested it."""
        rows, first = np.unique(self.test_rows, return_index=True)
        return rows, result.residuals[first]

    def sum_by_unit(self, losses: np.ndarray) -> np.ndarray:
        """The weighted losses of `test_rows`, summed over each group, block of time or row."""
        if self.data.weights is not None:
            losses = losses * self.data.weights[self.test_rows]
        return np.bincount(self._units, losses)

    def pool_losses(self, losses: np.ndarray) -> np.ndarray:
        """The losses that results are compared by, from the target's own on `test_rows`."""
        return self.sum_by_unit(self.data.target_kind.pool(self._tested, losses + self._loss_floor))

    def compare(self, result: CVResult, reference: CVResult) -> Difference:
        """How much higher the error is than the reference's, as a share of it.

        Only the target's loss is known row by row. For another metric, the standard error is the
        larger of that loss's and that of the metric's own values over the folds.
        """
        by_unit = relative_difference(result.losses, reference.losses, root=True)
        metric = self.learner.metric
        if metric.scorer is None:
            return by_unit
        scores = np.array([result.scores, reference.scores])
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        errors = metric.perfect(scores, self.data) - scores
        by_fold = relative_difference(errors[0], errors[1], widen=False, signed=True)
        return Difference(by_fold.mean, max(by_fold.standard_error, by_unit.standard_error))

    def measure_shortfall(self, result: CVResult, reference: CVResult) -> Difference:
        """How much higher the loss is than the reference's, as a share of what is at stake.

        Where a model explains little, losing all of its skill hardly moves its error. So this is a
        share of the better result's skill, or of the loss that it leaves if that is less.
        """
        better = min(result, reference, key=lambda each: each.losses.sum())
        odds, metric = self.measure_odds(better), self.learner.metric
        if metric.scorer is not None:  # by its own skill, unless that is less or undefined
            scores = np.array([better.score, self.cross_validate_constant().score])
            error = metric.perfect(scores, self.data) - better.score
            odds = float(np.fmax(odds, 2 * (scores[0] - scores[1]) / error)) if error > 0 else 1
        excess, scale = self.compare(result, reference), 2 / min(1, odds)  # 2 undoes the root
        return Difference(scale * excess.mean, scale * excess.standard_error)

    def measure_odds(self, result: CVResult) -> float:
        """The loss that the result saves against a constant, as a share of its own.

        The saving counts as at least its own standard error, so that it is never 0.
        """
        constant, own = self.cross_validate_constant().losses, result.losses
        saving = constant - own
        least = saving.std() * len(saving) ** 0.5
        return float(np.clip(max(saving.sum(), least) / (own.sum() or 1.0), LOSS_FLOOR, None))

    def correlate(self, subset: Subset, fold: int) -> np.ndarray:
        """Spearman's correlations of the subset, on a sample of the fold's training rows.

        A fold remembers its last matrix, of which each step of an elimination needs a part.
        """
        fold %= len(self.all_splits)
        places, matrix = self._correlations.get(fold, ({}, np.empty((0, 0))))
        if not all(each in places for each in subset):
            train = self.all_splits[fold][0]
            rows = subsample_rows(self.data, train, CORRELATION_ROWS, self.learner.seed)
            (part,) = fit_subset(self.data, subset, train, rows)
            places = {each: at for at, each in enumerate(subset)}
            matrix = correlation_matrix(part.without_free_text(), by_rank=True)
            self._correlations[fold] = places, matrix
        wanted = np.array([places[each] for each in subset], np.intp)
        return matrix[np.ix_(wanted, wanted)]

    def find_best(self, results: Iterable[CVResult]) -> CVResult:
        """The result with the lowest error; on a tie, the first."""
        first, *others = results
        return min([first, *others], key=lambda result: self.compare(result, first).mean)

    def _remember(self, choices: Iterable[Sequence[Subset]], importances: bool) -> None:
        new = [c for c in dict.fromkeys(map(tuple, choices)) if (c, importances) not in self._memo]
        jobs = {
            (number, subset, importances): (number, (split, subset))
            for each in new
            for number, (split, subset) in enumerate(zip(self.all_splits, each, strict=True))
            if (number, subset, importances) not in self._fits
        }
        done = self._map(_fit_and_score, jobs.values(), importances)
        self._fits.update(zip(jobs, done, strict=True))
        for subsets in new:
            fits = (self._fits[number, each, importances] for number, each in enumerate(subsets))
            scores, residuals, losses, shares = zip(*fits, strict=True)
            self._memo[subsets, importances] = CVResult(
                subsets=subsets,
                importances=shares,
                scores=np.array(scores[: len(self.splits)], float),
                residuals=np.vstack(residuals),
                losses=self.pool_losses(np.concatenate(losses)),
            )

    def _map(
        self,
        work: Callable[..., Result],
        jobs: Iterable[tuple[int, tuple[Split, Subset]]],
        *shared: Any,
    ) -> list[Result]:
        context = (self.data, self.learner, self.vary_seed, self.deadline)
        return self.workers.map(_run_fold, jobs, *context, work, *shared)

    @cached_property
    def _memo(self) -> dict[tuple[tuple[Subset, ...], bool], CVResult]:
        return {}

    @cached_property
    def _fits(self) -> dict[tuple[int, Subset, bool], Any]:
        """By fold, since two choices may differ in some folds only."""
        return {}

    @cached_property
    def _by_model(self) -> dict[Model, "Evaluator"]:
        return {}

    @cached_property
    def _correlations(self) -> dict[int, tuple[dict[Candidate, int], np.ndarray]]:
        return {}

    @cached_property
    def _tested(self) -> CheckedData:
        return self.data.take(self.test_rows, [])

    @cached_property
    def _loss_floor(self) -> float | np.ndarray:
        return LOSS_FLOOR * self.data.target_kind.measure_null_loss(self.data)

    @cached_property
    def _units(self) -> np.ndarray:
        units = find_units(self.data, self.test_rows)
        if units.max(initial=0) < 1:  # one unit would give no standard error
            return np.unique(self.test_rows, return_inverse=True)[1]
        return units


def require_every_target(data: CheckedData, folds: Sequence[Split]) -> None:
    """A target that no fold can score would have no say, and its columns would be lost."""
    if data.is_part:  # some of the rows may well lack a target
        return
    for name, rows in zip(data.targets, data.target_kind.find_rows(data), strict=True):
        if len(rows) < data.height and not any(
            np.isin(train, rows).any() and np.isin(test, rows).any() for train, test in folds
        ):
            raise FeatsiftError(
                f"no fold has the target {name!r} in both its training and its test rows, so it "
                f"cannot be scored. It has {len(rows):,} rows. Use more folds, or select for that "
                "target by itself."
            )


def fit_subset(
    data: CheckedData, subset: Subset, train: np.ndarray, *parts: np.ndarray
) -> list[CheckedData]:
    """The subset's values on each of `parts`, with whatever it learns learned on `train` alone.

    That holds for a finished encoding too, which has seen other rows and is learned again.
    """
    columns = [each.name for each in subset if each.name in data.types]
    generated = [each for each in subset if each.name not in data.types]
    if generated:
        encoders = filter(None, map(find_encoder, generated))
        encoded = {each.name: each.make_column(data, train) for each in encoders}
        others = [each for each in generated if each.name not in encoded]
        finished = [each for each in others if isinstance(each, Feature)]
        fitted = [
            each.fit(data.take(train, data.positions(each.inputs)))
            for each in others
            if not isinstance(each, Feature)
        ]
        part = add_remembered(data.only(columns), finished, data)
        data = part.joined(compute_features(data, fitted))
        if encoded:
            made, codes = zip(*encoded.values(), strict=True)
            data = data.with_columns(made, *codes)
    positions = data.positions(each.name for each in subset)
    return [data.take(rows, positions) for rows in parts]


def _run_fold(
    job: tuple[int, tuple[Split, Subset]],
    data: CheckedData,
    learner: Learner,
    vary_seed: bool,
    deadline: Deadline,
    work: Callable[..., Result],
    *shared: Any,
) -> Result:
    """A model gets free text as the score of its words, unless the subset has features of it."""
    number, ((train_rows, test_rows), subset) = job
    if vary_seed:
        learner = replace(learner, seed=(learner.seed + number) % 2**31)
    train, test = fit_subset(data, subset, train_rows, train_rows, test_rows)
    if train.is_free_text.any() and not getattr(work, "reads_free_text", False):
        train, test = train.without_free_text(), test.without_free_text()
        read = inputs_of(each for each in subset if each.name not in data.types)
        for at in np.flatnonzero(train.is_free_text & ~np.isin(train.names, read)):
            scores = score_words(data, train.names[at], train_rows)
            train.X[:, at], test.X[:, at] = scores[train_rows], scores[test_rows]
    with ending_by(deadline):
        return work(Fold(number, train, test, learner, deadline), *shared)


def _fit_and_score(
    fold: Fold, with_importances: bool
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The score, the test rows' residuals and losses, and the shares of importance."""
    fitted = fold.learner.fit(fold.train)
    importances = np.abs(fitted.importances) if with_importances else np.empty(0)
    shares = importances / (importances.sum() or 1.0)
    test = fold.test
    if not test.height:  # the refit, whose empty results must have the others' shapes
        return np.nan, fold.train.outcomes()[:0], np.empty(test.y.shape), shares
    fitted = fitted.fix_output(test)
    return fold.learner.metric(fitted, test), fitted.residuals(test), fitted.losses(test), shares
