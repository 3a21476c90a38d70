"""Boosted trees whose capacity follows from the data.

Large trees overfit a weak signal, so that fewer columns always look better to them. Small trees
miss the detail of a strong one. Cross-validation tells which a table has.
"""

from collections.abc import Sequence
from dataclasses import replace

from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.model_selection.prefilter import prefilter
from featsift.models.metrics import Metric
from featsift.models.trees.catalogue import SearchTrees
from featsift.settings.auto import AutoConfig, Capacity


def with_best_capacity(
    evaluator: Evaluator,
    config: AutoConfig,
    subsets: Sequence[Subset] | None = None,
    booster: str = "builtin",
) -> Evaluator:
    """The evaluator with ever smaller trees, for as long as that lowers the subsets' held-out loss.

    By default the subsets are all the columns. A user's own model stays. A user's metric has no
    say, as it may be undefined for trees that are then not chosen. Nor has oversampling, under
    which trees that overfit are the better calibrated.
    """
    if evaluator.learner.users_model:
        return evaluator
    subsets = subsets or prefilter(evaluator, config)
    plain = replace(evaluator.learner, metric=Metric(), oversampling="none")
    best, *smaller = (
        replace(evaluator, learner=plain.by_default(SearchTrees(config, capacity, booster)))
        for capacity in config.capacities
    )

    def measure_loss(each: Evaluator) -> float:
        return each.cross_validate(subsets, importances=True).losses.sum()

    for each in smaller:
        if evaluator.deadline.passed or measure_loss(each) > measure_loss(best):
            break
        best = each
    if evaluator.learner.metric.scorer is None and evaluator.learner.oversampling == "none":
        return best  # which remembers its fit, where an elimination starts
    return replace(evaluator, learner=evaluator.learner.by_default(best.learner.model))


def get_capacity(evaluator: Evaluator) -> Capacity:
    """What `with_best_capacity` chose."""
    assert isinstance(evaluator.learner.model, SearchTrees)
    return evaluator.learner.model.capacity
