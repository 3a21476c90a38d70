"""Which columns are better than noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks
from featsift.data.structure import is_time
from featsift.data.units import TIME_BLOCKS
from featsift.features.feature import inputs_of
from featsift.generators.protocol import Generator
from featsift.generators.text import select_terms
from featsift.model_selection.evaluator import Candidate, CVResult, Evaluator, Subset, as_subset
from featsift.model_selection.signal import has_signal
from featsift.selectors.auto.censoring import find_censoring_only
from featsift.selectors.auto.confirmation import find_missed
from featsift.selectors.auto.path import AKAIKE_PENALTY
from featsift.selectors.auto.permutation import list_candidates, measure_permutations
from featsift.selectors.elimination import Path
from featsift.settings.auto import AutoConfig
from featsift.stats.association import adjusted
from featsift.stats.basis import rank_basis, root_weights
from featsift.stats.dependence import Dependence, measure_conditional_dependence, measure_dependence


@dataclass(frozen=True)
class Relevance:
    has_signal: bool
    columns: frozenset[str]  # those that passed a test
    p_values: np.ndarray  # of each column by itself
    # For each column, the generated features of it that passed a test.
    through: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    faint: frozenset[str] = frozenset()  # the columns that show only in all of a long table's rows


def find_relevant(
    evaluator: Evaluator,
    table: CheckedData,
    path: Path,
    generators: Sequence[Generator],
    config: AutoConfig,
) -> Relevance:
    """By tests on the evaluator's sample, and then on all the rows of the table."""
    data = evaluator.data
    marginal = measure_dependence(
        data.without_free_text(), data.outcomes(), evaluator.learner.seed, evaluator.workers
    )
    derived = _test_derived(evaluator, path, generators, config)
    generated = tuple(each for each in derived if each.name not in data.types)
    found_signal = (
        bool(derived)
        or _are_significant_together(data, marginal, config)
        or has_signal(evaluator, marginal.p_values, config.level, config.z, path.steps)
    )
    columns = _test_columns(evaluator, path, marginal, derived, config) if found_signal else set()
    unseen = _find_unseen_categories(evaluator) - data.free_text
    columns -= unseen
    generated += _test_terms(evaluator, columns, generated, config)
    columns.update(inputs_of(each for each in generated if each.inputs[0] in data.texts))
    kept = (*as_subset(name for name in table.names if name in columns), *generated)
    settled = columns | unseen | data.free_text
    dropped = [name for name in table.names if name not in settled]
    faint = frozenset(find_missed(evaluator, table, kept, dropped, config))
    through = {
        name: tuple(each.name for each in generated if name in each.inputs)
        for name in inputs_of(generated)
    }
    return Relevance(
        found_signal or bool(generated or faint), faint | columns, marginal.p_values, through, faint
    )


def list_probes(
    evaluator: Evaluator, ranked: Sequence[str], generators: Sequence[Generator], config: AutoConfig
) -> list[Candidate]:
    """The generated features through which these columns, the best first, could be relevant."""
    data = evaluator.data
    importances = np.zeros(data.width)
    importances[data.positions(ranked)] = np.arange(len(ranked), 0, -1)
    return list_candidates(data, generators, importances, config, evaluator.learner.seed)


def _test_columns(
    evaluator: Evaluator, path: Path, marginal: Dependence, derived: Subset, config: AutoConfig
) -> set[str]:
    """The columns that pass a test of their own, of the residuals, or of permutation.

    If the others are significant together, the signal is spread too thinly for these tests to
    tell it from noise, and every column counts as relevant. A column is relevant too if one of
    the `derived` features is made of it, as the hour of a timestamp is.
    """
    data = evaluator.data
    relevant = marginal.p_values * data.width < config.level
    if _is_spread_thinly(evaluator, path, marginal, relevant, config):
        relevant[:] = True
    relevant[data.positions(inputs_of(derived))] = True
    generated = tuple(each for each in derived if each.name not in data.types)
    if not relevant.all() and not evaluator.deadline.passed:
        relevant |= _test_permutations(evaluator, path, relevant, config)
        relevant |= _test_residuals(evaluator, relevant, generated, config)
        if evaluator.learner.users_model:
            relevant |= _test_products(evaluator, path, relevant, config)
    ranked = _rank_relevant(data, path, relevant)
    idle = set(find_censoring_only(evaluator, ranked, generated, config)) - {*inputs_of(derived)}
    return set(ranked) - idle


def _test_terms(
    evaluator: Evaluator, columns: set[str], generated: Subset, config: AutoConfig
) -> Subset:
    """Terms of the other texts that explain the residuals. A score of all may drown a few."""
    data, used = evaluator.data, {*columns, *inputs_of(generated)}
    others = [name for name in data.names if name in data.texts and name not in used]
    if not others or evaluator.deadline.passed:
        return ()
    result = _cross_validate(evaluator, np.isin(data.names, list(columns)), generated)
    rows, residuals = evaluator.get_row_residuals(result)
    part = data.take(rows, data.positions(others))
    residuals = _remove_drift(part, residuals)
    return tuple(select_terms(part, np.zeros(part.width), residuals, len(others), config.level))


def _find_unseen_categories(evaluator: Evaluator) -> set[str]:
    """Those of which no held-out row has a level that its fold trained on, as a group's label.

    Such a column explains the training rows and the residuals, and can predict nothing.
    """
    data, unseen = evaluator.data, set()
    for at in np.flatnonzero(data.is_text):
        codes = np.nan_to_num(data.X[:, at], nan=-1)
        if not any(np.isin(codes[test], codes[train]).any() for train, test in evaluator.splits):
            unseen.add(data.names[at])
    return unseen


def _are_significant_together(data: CheckedData, marginal: Dependence, config: AutoConfig) -> bool:
    """A signal may be too thin for any one column, and too weak for a model to show it.

    In time order this proves nothing alone, as unrelated trends would often pass.
    """
    return data.time is None and marginal.joint_p_value(np.arange(data.width)) < config.joint_level


def _is_spread_thinly(
    evaluator: Evaluator, path: Path, marginal: Dependence, relevant: np.ndarray, config: AutoConfig
) -> bool:
    """Whether the columns that failed their own tests are significant together.

    The time itself is left out: a drift in the target says nothing for the other columns.
    """
    data = evaluator.data
    failed = ~relevant & [not is_time(data, at) for at in range(data.width)]
    if not marginal.joint_p_value(np.flatnonzero(failed)) < config.joint_level:
        return False
    odds = evaluator.measure_odds(evaluator.find_best(path.steps))
    # Given the relevant columns, the test has less power: it could miss this share of the skill.
    detectable = config.z * np.sqrt(2 * failed.sum()) / data.height / odds
    if detectable > config.max_loss or not relevant.any():
        return True
    # Faint echoes of the relevant columns would pass too, and bring all the noise in with them.
    given = _rank_relevant(data, path, relevant)[: config.max_tested]
    part = data.only([*given, *compress(data.names, failed)])
    is_given = np.arange(part.width) < len(given)
    beyond = measure_conditional_dependence(
        part, is_given, data.outcomes(), evaluator.learner.seed, evaluator.workers
    )
    return beyond.joint_p_value(np.arange(len(beyond.p_values))) < config.joint_level


def _rank_relevant(data: CheckedData, path: Path, relevant: np.ndarray) -> list[str]:
    names = set(compress(data.names, relevant))
    return [name for name in dict.fromkeys([*path.order, *data.names]) if name in names]


def _cross_validate(evaluator: Evaluator, columns: np.ndarray, generated: Subset = ()) -> CVResult:
    subset = (*as_subset(evaluator.data.names[at] for at in np.flatnonzero(columns)), *generated)
    return evaluator.cross_validate([subset] * len(evaluator.all_splits), importances=True)


def _pass_permutation(
    evaluator: Evaluator, subsets: Sequence[Subset], names: Sequence[str], config: AutoConfig
) -> np.ndarray:
    rises = measure_permutations(evaluator, subsets, names)
    z = scipy.stats.norm.isf(config.level / config.max_tested)
    return np.array([each.lower(z) > 0 for each in rises])


def _test_derived(
    evaluator: Evaluator, path: Path, generators: Sequence[Generator], config: AutoConfig
) -> Subset:
    """The candidates and leading columns that a model of both relies on, if any candidate is."""
    candidates = list_probes(evaluator, path.order, generators, config)
    if not candidates or evaluator.deadline.passed:
        return ()
    subset = (*as_subset(path.order[: config.max_tested]), *candidates)
    subsets = [subset] * len(evaluator.splits)
    passed = _pass_permutation(evaluator, subsets, [each.name for each in subset], config)
    return tuple(compress(subset, passed)) if passed[-len(candidates) :].any() else ()


def _test_permutations(
    evaluator: Evaluator, path: Path, relevant: np.ndarray, config: AutoConfig
) -> np.ndarray:
    data, best = evaluator.data, evaluator.find_best(path.steps)
    leaders = data.positions(path.order[: min(best.size, config.max_tested)])
    tested = leaders[~relevant[leaders]]
    passed = np.zeros(data.width, bool)
    if len(tested):
        names = [data.names[at] for at in tested]
        passed[tested] = _pass_permutation(evaluator, best.subsets, names, config)
    return passed


def _test_residuals(
    evaluator: Evaluator, relevant: np.ndarray, generated: Subset, config: AutoConfig
) -> np.ndarray:
    """A test against held-out residuals, which finds a weak effect that stronger ones hide.

    Where the skill is small, an effect that matters can be too weak to be significant. So a column
    passes too if its estimated gain, less Akaike's penalty, is worth a feature's price. Much
    noise would in a wide table, so it must also be a discovery at the rate `lenient_rate`.
    """
    others = np.flatnonzero(~relevant)
    passed = np.zeros(len(relevant), bool)
    if relevant.any() and len(others):
        result = _cross_validate(evaluator, relevant, generated)
        rows, residuals = evaluator.get_row_residuals(result)
        part = evaluator.data.take(rows, others)
        residuals = _remove_drift(part, residuals)
        p_values = measure_dependence(
            part, residuals, evaluator.learner.seed, evaluator.workers
        ).p_values
        passed[others] = p_values * len(others) < config.level
        gains = (scipy.stats.chi2.isf(p_values, 1) - AKAIKE_PENALTY) / len(rows)
        worth_it = gains > config.skill_per_feature * evaluator.measure_odds(result)
        all_p_values = np.zeros(len(relevant))  # the relevant columns are discoveries already
        all_p_values[others] = p_values
        passed[others] |= worth_it & (adjusted(all_p_values)[others] < config.lenient_rate)
    return passed


def _remove_drift(data: CheckedData, residuals: np.ndarray) -> np.ndarray:
    """The residuals less their mean in each block of time.

    A drift can pass for the effect of any slow column, so it leaves the test no power for one.
    What such a column explains within the blocks is its own.
    """
    if data.time is None:
        return residuals
    blocks = time_blocks(data.time, TIME_BLOCKS)
    centered = residuals.copy()
    for rows in (blocks == block for block in np.unique(blocks)):
        weights = None if data.weights is None else data.weights[rows]
        centered[rows] -= np.average(residuals[rows], axis=0, weights=weights)
    return centered


def _test_products(
    evaluator: Evaluator, path: Path, relevant: np.ndarray, config: AutoConfig
) -> np.ndarray:
    """A test of the leading columns' products against the residuals, for the user's own model.

    A linear model is blind to a column that matters only with another, until they are paired.
    """
    data = evaluator.data
    leaders = data.positions(path.order[: config.max_tested])
    leaders = leaders[data.is_arithmetic[leaders]]
    pairs = [pair for pair in combinations(leaders, 2) if not relevant[list(pair)].all()]
    passed = np.zeros(data.width, bool)
    if pairs:
        result = _cross_validate(evaluator, relevant)
        tested = data.X[evaluator.test_rows][:, leaders]
        ranks = dict(
            zip(leaders, rank_basis(tested, root_weights(None, len(tested)))[0].T, strict=True)
        )
        z = scipy.stats.norm.isf(config.level / (2 * len(pairs) * result.residuals.shape[1]))
        for left, right in pairs:
            for residuals in result.residuals.T:
                scores = evaluator.sum_by_unit(ranks[left] * ranks[right] * residuals)
                passed[[left, right]] |= abs(scores.sum()) > z * np.linalg.norm(scores)
    return passed
