"""Skill: the share of a constant prediction's error that a model saves on held-out rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.nested import Scored

# An interval around 0 says "no difference" only if it stays within this share of the error, and
# of the gain over a constant.
MARGIN = 0.1
SMALLEST_SHORTFALL = 0.05  # the least error of a score that is at best 1, such as ROC AUC
_WIDEST_POWER = 7  # of ten, up to which the ends of the retained skill's interval are sought
_ROOT_METRICS = ("neg_root_mean_squared_error", "neg_root_mean_squared_log_error")


class Skill(NamedTuple):
    """NaN where the metric gives a constant no score, as a correlation does."""

    selected: float
    everything: float
    # The first as a share of the second, and its 95% interval. All three are NaN unless all
    # columns measurably beat the constant, since the share could otherwise be anything.
    retained: float = np.nan
    low: float = np.nan
    high: float = np.nan


def measure_skill(
    evaluator: Evaluator,
    selected: Sequence[Scored],
    everything: Sequence[Scored],
    constant: Sequence[Scored],
) -> Skill:
    """Each argument has an item for each of the evaluator's folds.

    The interval is Fieller's: the shares r for which the paired interval of the selection's gain
    over the constant, less r times that of all columns, holds 0.
    """
    metric = evaluator.learner.metric
    folds = [
        each
        for each in zip(selected, everything, constant, strict=True)
        if np.isfinite([model.score for model in each]).all()
    ]
    if metric.name(evaluator.data) in _ROOT_METRICS:
        folds = [(_square(ours), _square(full), _square(null)) for ours, full, null in folds]
    if not folds:
        return Skill(np.nan, np.nan)
    means = np.mean([[model.score for model in each] for each in folds], axis=0)
    gain, full_gain = means[:2] - means[2]
    error = metric.perfect(means, evaluator.data) - means[2] or np.nan
    skill = Skill(float(gain / error), float(full_gain / error))
    if full_gain <= 0:
        return skill

    ours, full, null = zip(*folds, strict=True)
    if not nested.compared(full, null, evaluator.splits).low > 0:
        return skill

    def compare_at(share: float) -> nested.Comparison:
        mixed = [_mix(*each, share) for each in zip(full, null, strict=True)]
        return nested.compared(ours, mixed, evaluator.splits)

    retained = float(gain / full_gain)
    low = _find_root(lambda share: compare_at(share).low, retained, -1)
    high = _find_root(lambda share: compare_at(share).high, retained, 1)
    if np.isnan([low, high]).any():
        return skill
    return skill._replace(retained=retained, low=low, high=high)


def _find_root(end: Callable[[float], float], start: float, direction: int) -> float:
    """Where this end of an interval, which falls as the share rises, passes 0. NaN if nowhere."""
    if not direction * end(start) > 0:  # the interval has no width
        return start
    for power in range(_WIDEST_POWER):
        if direction * end(far := start + direction * 10.0**power) < 0:
            return float(scipy.optimize.brentq(end, start, far))
    return np.nan


def find_margin(
    evaluator: Evaluator, everything: Sequence[Scored], constant: Sequence[Scored]
) -> float:
    """The largest difference that counts as none: a share of the error with all columns.

    If they measurably beat the constant, but by less than that error, it is a share of their gain.
    """
    scores = np.array([each.score for each in everything])
    scores = scores[np.isfinite(scores)]
    perfect = evaluator.learner.metric.perfect(scores, evaluator.data)
    error = max(abs(perfect - float(scores.mean())), SMALLEST_SHORTFALL * perfect)
    gain = nested.compared(everything, constant, evaluator.splits, nested.FEWEST_FOLDS)
    return MARGIN * (min(error, gain.difference) if gain.low > 0 else error)


def _square(scored: Scored) -> Scored:
    """A negated root error as the negated error itself, whose skill is then R²."""
    root = scored.score
    parts = {name: root * (root - 2 * values) for name, values in scored.pseudo_values.items()}
    return Scored(-(root**2), parts, is_large=scored.is_large)


def _mix(first: Scored, second: Scored, share: float) -> Scored:
    """That share of the first, and the rest of the second."""
    parts = {
        name: share * values + (1 - share) * second.pseudo_values[name]
        for name, values in first.pseudo_values.items()
    }
    return first._replace(
        score=share * first.score + (1 - share) * second.score, pseudo_values=parts
    )
