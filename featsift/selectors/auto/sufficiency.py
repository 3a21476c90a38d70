"""Whether a few features say all that the others do: a test for a Markov blanket."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from featsift.model_selection.evaluator import Candidate, CVResult, Evaluator, Subset, fit_subset
from featsift.models.curve import fit_curve
from featsift.models.metrics import UndefinedScoreError
from featsift.selectors.elimination import Path
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import measure_conditional_dependence


def find_law(
    evaluator: Evaluator, formulas: Sequence[Subset], reference: CVResult, z: float
) -> CVResult | None:
    """The result of a smooth curve of each fold's one formula, if that beats the reference by `z`.

    Trees follow a formula in steps. So its own columns seem to add to it, or it to them.
    """
    if evaluator.data.task != "regression" or evaluator.learner.users_model:
        return None
    curves = replace(evaluator, learner=evaluator.learner.by_default(fit_curve))
    try:
        result = curves.cross_validate(formulas)
    except UndefinedScoreError:  # a curve may predict what the metric cannot score
        return None
    return result if evaluator.measure_shortfall(reference, result).lower(z) > 0 else None


def is_sufficient_alone(
    evaluator: Evaluator, path: Path, formula: Candidate, config: AutoConfig
) -> bool:
    """Whether a curve of it beats the model of all features, and leaves them nothing to explain."""
    largest = path.steps[0]
    law = find_law(evaluator, [(formula,)] * len(largest.subsets), largest, 0)
    return law is not None and not _leaves_signal(evaluator, law, largest, config)


def find_sufficient_size(evaluator: Evaluator, path: Path, config: AutoConfig) -> int | None:
    """The smallest size that is clearly needed and that leaves nothing to explain, if any is.

    A column that only correlates with a true one passes the tests of relevance, and trees overfit
    to it, so its importance is not small. It shows only by adding nothing to the true columns.
    Failing to reject that proves little, so cross-validation must also show a clear break: all the
    dropped features together cost less than the next one would.
    """
    steps = list(path.steps)
    if steps[-1].size == 1:
        steps.append(evaluator.cross_validate_constant())
    for step, smaller in reversed(list(pairwise(steps[1:]))):
        excess = evaluator.measure_shortfall(step, steps[0])
        next_loss = evaluator.measure_shortfall(smaller, step).lower(config.z) / (
            step.size - smaller.size
        )
        if (
            max(excess.upper(config.z), config.tolerance) < min(next_loss, config.max_loss)
            and excess.lower(config.z) <= config.tolerance
        ):
            same = evaluator.cross_validate(
                [step.subsets[-1]] * len(step.subsets), importances=True
            )
            if not _leaves_signal(evaluator, same, steps[0], config):
                return step.size
    return None


def _leaves_signal(
    evaluator: Evaluator, result: CVResult, largest: CVResult, config: AutoConfig
) -> bool:
    """Whether the dropped features explain what a subset misses on held-out rows."""
    kept = [feature.name for feature in result.subsets[-1]]
    rows, residuals = evaluator.get_row_residuals(result)
    (data,) = fit_subset(evaluator.data, largest.subsets[-1], evaluator.all_splits[-1][0], rows)
    given = np.array([name in kept for name in data.names])
    tests = measure_conditional_dependence(
        data, given, residuals, evaluator.learner.seed, evaluator.workers
    )
    return tests.any_significant(config.level)
