"""The columns that predict who is censored, and say nothing of their own about the hazard."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.model_selection.evaluator import Evaluator, Subset, as_subset
from featsift.selectors.auto.permutation import measure_permutations
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import measure_conditional_dependence, measure_dependence


def find_censoring_only(
    evaluator: Evaluator, ranked: Sequence[str], generated: Subset, config: AutoConfig
) -> list[str]:
    """Of the relevant columns, best first, those that go with censoring and add nothing.

    Such a column can look relevant by itself: where a true column predicts censoring too, the two
    come to correlate among the rows that are still followed.
    """
    data = evaluator.data
    if data.event is None or len(ranked) < 2 or data.event.all():
        return []
    censoring = replace(data.only(ranked), event=~data.event)
    p_values = measure_dependence(censoring, censoring.outcomes(), evaluator.learner.seed).p_values
    clearest = np.argsort(p_values, kind="stable")[: config.max_tested]
    suspects = clearest[p_values[clearest] * len(ranked) < config.level]
    dropped: list[str] = []
    for name in (ranked[at] for at in sorted(suspects, reverse=True)):
        others = [each for each in ranked if each != name and each not in dropped]
        if evaluator.deadline.passed or not others:
            break
        if not _adds_to(evaluator, name, others, generated, config):
            dropped.append(name)
    return dropped


def _adds_to(
    evaluator: Evaluator, name: str, others: Sequence[str], generated: Subset, config: AutoConfig
) -> bool:
    """Whether the column explains the others' held-out residuals, or a model relies on it."""
    folds = replace(evaluator, refit=False)
    without = (*as_subset(others), *generated)
    rows, residuals = folds.get_row_residuals(folds.cross_validate([without] * len(folds.splits)))
    part = folds.data.take(rows, folds.data.positions([*others[: config.max_tested], name]))
    given = np.arange(part.width) < part.width - 1
    tests = measure_conditional_dependence(part, given, residuals, folds.learner.seed)
    if tests.p_values[-1] < config.level:  # the last is of what the others leave of the column
        return True
    subsets = [(*without, *as_subset([name]))] * len(folds.splits)
    return measure_permutations(folds, subsets, [name])[0].lower(config.z) > 0
