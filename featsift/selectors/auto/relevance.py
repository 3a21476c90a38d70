"""Which columns are better than noise."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import stats

from featsift.model_selection.evaluator import CVResult, Evaluator, Fold
from featsift.model_selection.signal import has_signal
from featsift.selectors.elimination import Path
from featsift.settings.auto import AutoConfig
from featsift.stats.basis import rank_basis, root_weights
from featsift.stats.dependence import measure_dependence
from featsift.stats.differences import relative_difference

MAX_TESTED = 24  # the leading columns, which get the costlier tests
_REPEATS = 2


@dataclass(frozen=True)
class Relevance:
    has_signal: bool
    columns: frozenset[str]  # those that passed a test
    p_values: np.ndarray  # of each column by itself


def find_relevant(evaluator: Evaluator, path: Path, config: AutoConfig) -> Relevance:
    """The columns that pass a test of their own, of the residuals, or of permutation.

    If the others are significant together, the signal is spread too thinly for these tests to
    tell it from noise, and every column counts as relevant.
    """
    data = evaluator.data
    marginal = measure_dependence(data, data.outcomes(), evaluator.learner.seed)
    if not has_signal(evaluator, marginal.p_values, config.level, config.z, path.steps):
        return Relevance(False, frozenset(), marginal.p_values)

    relevant = marginal.p_values * data.width < config.level
    if marginal.joint_p_value(np.flatnonzero(~relevant)) < config.joint_level:
        relevant[:] = True
    best = evaluator.find_best(path.steps)
    if not relevant.all() and not evaluator.deadline.passed:
        relevant |= _test_permutations(evaluator, path, best, relevant, config)
        relevant |= _test_residuals(evaluator, relevant, config)
        if evaluator.learner.users_model:
            relevant |= _test_products(evaluator, path, relevant, config)
    if not relevant.all():
        relevant |= _restore_if_worse(evaluator, path, best, relevant, config)
    names = frozenset(data.names[at] for at in np.flatnonzero(relevant))
    return Relevance(True, names, marginal.p_values)


def _cross_validate(evaluator: Evaluator, columns: np.ndarray) -> CVResult:
    names = (evaluator.data.names[at] for at in np.flatnonzero(columns))
    return evaluator.cross_validate(evaluator.in_every_fold(names), importances=True)


def _test_permutations(
    evaluator: Evaluator, path: Path, best: CVResult, relevant: np.ndarray, config: AutoConfig
) -> np.ndarray:
    """Held-out permutation importance, which finds a column that matters only with another."""
    data = evaluator.data
    leaders = data.positions(path.order[: min(best.size, MAX_TESTED)])
    tested = leaders[~relevant[leaders]]
    passed = np.zeros(data.width, bool)
    if len(tested):
        names = [data.names[at] for at in tested]
        without_refit = replace(evaluator, refit=False)
        rises = np.hstack(without_refit.map_folds(_permute, best.subsets[:-1], names))
        for column, rise in zip(tested, rises, strict=True):
            permuted = best.losses + evaluator.sum_by_unit(rise)
            difference = relative_difference(permuted, best.losses)
            passed[column] = difference.lower(config.permutation_z) > config.loss_per_feature
    return passed


def _permute(fold: Fold, names: list[str]) -> np.ndarray:
    """The rise in each test row's squared error when a column's values are drawn anew.

    They are drawn from the training rows, since the test rows may be of only a few groups or times.
    """
    fitted = fold.learner.fit(fold.train)
    errors = fitted.squared_errors(fold.test)
    rng = np.random.default_rng(fold.learner.seed)
    rises = np.zeros((len(names), fold.test.height))
    for row, name in enumerate(names):
        if name not in fold.train.types:
            continue
        (column,) = fold.train.positions([name])
        X = fold.test.X.copy()
        for _ in range(_REPEATS):
            X[:, column] = rng.choice(fold.train.X[:, column], len(X))
            rises[row] += (fitted.squared_errors(replace(fold.test, X=X)) - errors) / _REPEATS
    return rises


def _test_residuals(evaluator: Evaluator, relevant: np.ndarray, config: AutoConfig) -> np.ndarray:
    """A test against held-out residuals, which finds a weak effect that stronger ones hide."""
    others = np.flatnonzero(~relevant)
    passed = np.zeros(len(relevant), bool)
    if relevant.any() and len(others):
        rows, residuals = evaluator.get_row_residuals(_cross_validate(evaluator, relevant))
        part = evaluator.data.take(rows, others)
        p_values = measure_dependence(part, residuals, evaluator.learner.seed).p_values
        passed[others] = p_values * len(others) < config.level
    return passed


def _test_products(
    evaluator: Evaluator, path: Path, relevant: np.ndarray, config: AutoConfig
) -> np.ndarray:
    """A test of the leading columns' products against the residuals, for the user's own model.

    A linear model is blind to a column that matters only with another, until they are paired.
    """
    data = evaluator.data
    leaders = data.positions(path.order[:MAX_TESTED])
    leaders = leaders[data.is_arithmetic[leaders]]
    pairs = [pair for pair in combinations(leaders, 2) if not relevant[list(pair)].all()]
    passed = np.zeros(data.width, bool)
    if pairs:
        result = _cross_validate(evaluator, relevant)
        tested = data.X[evaluator.test_rows][:, leaders]
        ranks = dict(
            zip(leaders, rank_basis(tested, root_weights(None, len(tested)))[0].T, strict=True)
        )
        z = stats.norm.isf(config.level / (2 * len(pairs) * result.residuals.shape[1]))
        for left, right in pairs:
            for residuals in result.residuals.T:
                scores = evaluator.sum_by_unit(ranks[left] * ranks[right] * residuals)
                passed[[left, right]] |= abs(scores.sum()) > z * np.linalg.norm(scores)
    return passed


def _restore_if_worse(
    evaluator: Evaluator, path: Path, best: CVResult, relevant: np.ndarray, config: AutoConfig
) -> np.ndarray:
    """If the relevant columns do clearly worse than the path's best, the tests have missed some.

    They lack power with few groups, for instance. Then the path's smallest good subset counts too.
    """

    def is_clearly_worse(result: CVResult) -> bool:
        return evaluator.compare(result, best).lower(config.z) > config.max_measured_loss

    restored = np.zeros(len(relevant), bool)
    if not relevant.any() or is_clearly_worse(_cross_validate(evaluator, relevant)):
        size = min(step.size for step in path.steps if not is_clearly_worse(step))
        restored[evaluator.data.positions(path.order[:size])] = True
    return restored
