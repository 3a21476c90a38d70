"""Boosted trees whose capacity follows from the data.

Large trees overfit a weak signal, so that fewer columns always look better to them. Small trees
miss the detail of a strong one. Cross-validation tells which a table has.
"""

from collections.abc import Sequence
from dataclasses import replace

from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.model_selection.prefilter import prefilter
from featsift.models.trees.catalogue import SearchTrees
from featsift.settings.auto import AutoConfig, Capacity


def choose_capacity(
    evaluator: Evaluator,
    config: AutoConfig,
    subsets: Sequence[Subset] | None = None,
    booster: str = "builtin",
) -> Capacity:
    """Ever smaller trees, for as long as that lowers the subsets' held-out loss.

    By default the subsets are all the columns. A user's metric has no say, as it may be undefined
    for trees that are then not chosen. Nor has oversampling, under which trees that overfit are
    the better calibrated.
    """
    subsets = subsets or prefilter(evaluator, config)

    def measure_loss(capacity: Capacity) -> float:
        plain = evaluator.with_plain_model(SearchTrees(config, capacity, booster))
        folds = plain.without_refit  # which only the best trees will need
        return folds.cross_validate(subsets[: len(folds.splits)], importances=True).losses.sum()

    best, *smaller = config.capacities
    for each in smaller:
        if evaluator.deadline.passed or measure_loss(each) > measure_loss(best):
            break
        best = each
    return best


def with_trees(evaluator: Evaluator, trees: SearchTrees) -> Evaluator:
    learner = evaluator.learner
    if learner.metric.scorer is None and learner.oversampling == "none":
        return evaluator.with_plain_model(trees)  # which has the fit where an elimination starts
    return replace(evaluator, learner=learner.by_default(trees))


def with_best_capacity(
    evaluator: Evaluator, config: AutoConfig, subsets: Sequence[Subset] | None = None
) -> Evaluator:
    """A user's own model stays."""
    if evaluator.learner.users_model:
        return evaluator
    return with_trees(evaluator, SearchTrees(config, choose_capacity(evaluator, config, subsets)))
