"""The second stage of `auto`: generated features, which must clearly beat their own columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import Feature
from featsift.generators.protocol import Generator, Proposals
from featsift.generators.screening import Screened, screen
from featsift.model_selection.evaluator import CVResult, Evaluator, Fold, Subset
from featsift.selectors.auto.path import shrink
from featsift.settings.auto import AutoConfig

SCREEN_ROWS = 2000
MAX_INNER_FOLDS = 5
# Under a limit, the share that a step keeps: of the columns, and then of a trial with new features.
COLUMN_STEP = 0.5
TRIAL_STEP = 0.3


@dataclass(frozen=True)
class Generated:
    """The features found on all rows, by how far each got."""

    accepted: list[Feature] = field(default_factory=list)
    rejected: list[Feature] = field(default_factory=list)  # passed the screen, and then lost
    runners_up: list[Feature] = field(default_factory=list)  # did not pass the screen
    # For each fold, those that it found on its own training rows in place of the accepted.
    by_fold: list[Subset] = field(default_factory=list)

    @property
    def features(self) -> list[Feature]:
        return [*self.accepted, *self.rejected, *self.runners_up]


def count_candidates(data: CheckedData, config: AutoConfig) -> int:
    return config.screen_cells // min(data.height, SCREEN_ROWS)


def generate(
    evaluator: Evaluator,
    base: Sequence[str],
    generators: Sequence[Generator],
    max_features: int | None,
    config: AutoConfig,
) -> Generated:
    """Screen candidates in each fold, and accept as many as pay for themselves on held-out rows.

    Features that were screened on all rows would look good on any of them. So cross-validation
    judges the procedure: each fold adds its own best m, for m = 1, 2, 4 and so on.
    """
    data = evaluator.data
    subsets = evaluator.in_every_fold(data.names[at] for at in np.sort(data.positions(base)))
    if not generators or not subsets[-1] or evaluator.deadline.passed:
        return Generated()
    columns_alone = evaluator.cross_validate(subsets, importances=True)
    shared = (
        columns_alone.importances,
        generators,
        _make_inner_cv(evaluator),
        evaluator.gap,
        config,
    )
    *folds, on_all_rows = evaluator.map_folds(_screen_fold, subsets, *shared)

    by_fold = [tuple(each.passed) for each in folds]
    votes = Counter(candidate.name for passed in by_fold for candidate in passed)
    ranked = sorted(on_all_rows.passed, key=lambda candidate: -votes[candidate.name])
    count = _choose_count(evaluator, columns_alone, [*by_fold, tuple(ranked)], max_features, config)
    features = [candidate.fit(data) for candidate in ranked]
    return Generated(
        accepted=features[:count],
        rejected=features[count:],
        runners_up=[candidate.fit(data) for candidate in on_all_rows.runners_up],
        by_fold=[passed[:count] for passed in by_fold],
    )


def _choose_count(
    evaluator: Evaluator,
    reference: CVResult,
    screened: Sequence[Subset],
    max_features: int | None,
    config: AutoConfig,
) -> int:
    """The count with the highest gain net of its cost; 0 if no gain is clearly above its cost.

    Where `max_features` leaves no room for all the columns, sets of that size are compared.
    """
    available = len(screened[-1])
    limit = max_features if available and reference.size > (max_features or np.inf) else None
    if limit:
        reference = shrink(evaluator, reference.subsets, limit, COLUMN_STEP, config)
    # The folds' gain says less about the refit's features if most folds found other ones.
    votes = sum(best in passed for best in screened[-1][:1] for passed in screened[:-1])
    z = config.gain_z if votes > len(evaluator.splits) / 2 else config.z
    without_refit = replace(evaluator, refit=False)
    net_gains = {0: 0.0}
    for count in sorted({min(2**power, available) for power in range(available)}):
        if evaluator.deadline.passed:
            break
        subsets = [
            (*columns, *passed[:count])
            for columns, passed in zip(reference.subsets, screened, strict=True)
        ]
        if limit:
            result = shrink(evaluator, subsets, limit, TRIAL_STEP, config)
            used = len(set(result.subsets[-1]) - set(reference.subsets[-1]))
        else:
            result = without_refit.cross_validate(subsets[:-1])
            used = count
        cost = config.gain_per_feature * used
        net_gains[count] = evaluator.compare(reference, result).lower(z) - cost
    return max(net_gains, key=lambda count: net_gains[count])


def _make_inner_cv(evaluator: Evaluator) -> tuple[Split, ...] | None:
    """The user's own splits by row number, so that they hold within a fold's training rows too."""
    if evaluator.cv is None or isinstance(evaluator.cv, int):
        return None
    rows = evaluator.data.rows
    return tuple((rows[train], rows[test]) for train, test in evaluator.splits[-MAX_INNER_FOLDS:])


def _screen_fold(
    fold: Fold,
    importances: Sequence[np.ndarray],
    generators: Sequence[Generator],
    cv: tuple[Split, ...] | None,
    gap: int,
    config: AutoConfig,
) -> Screened:
    train = subsample(fold.train, SCREEN_ROWS, fold.learner.seed)
    count = count_candidates(train, config) // len(generators)
    offered = [each.propose(train, importances[fold.number], count) for each in generators]
    candidates = [candidate for each in offered for candidate in each.candidates]
    if not candidates or fold.deadline.passed:
        return Screened([], [])
    proposals = Proposals(candidates, np.concatenate([each.values.T for each in offered]).T)
    inner = Evaluator(
        train,
        fold.learner,
        Workers(deadline=fold.deadline),
        cv=cv,
        gap=gap,
        default_folds=3 if train.height < config.few_rows else 2,
    )
    residuals = _find_residuals(inner)
    return screen(train, proposals, residuals, config.max_generated, config.share_of_best_column)


def _find_residuals(evaluator: Evaluator) -> np.ndarray:
    """What a model of the columns misses on each row when it is held out; 0 if it never is."""
    data = evaluator.data
    residuals = np.zeros(data.outcomes().shape)
    try:
        result = evaluator.cross_validate(evaluator.in_every_fold(data.names))
    except FeatsiftError:  # too few rows, groups or times to split again
        return residuals
    residuals[evaluator.test_rows] = result.residuals
    return residuals
