"""Signs in the data that the tests' assumptions do not hold."""

from collections.abc import Iterator

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import is_sorted_by_target
from featsift.messages.cautions import Caution
from featsift.selectors.discovery import messages, stepwise
from featsift.selectors.discovery.bases import count_level_functions
from featsift.selectors.discovery.regression import Regression


def check(data: CheckedData, model: Regression) -> Iterator[Caution]:
    """`model` is the regression of the target on all the columns."""
    rows, config = model.rows, model.config
    if data.groups is not None:
        if rows.unit_count < config.min_units:
            yield messages.FewIndependentGroups(rows.unit_count)
    elif data.time is not None and not rows.is_clustered:
        yield messages.FewPeriods(int(rows.periods.max()) + 1)
    elif dependence := _find_clusters(data, model) or _find_sequence(data, model):
        yield dependence
    if model.terms and stepwise.count_room(model) < config.degree:
        yield messages.TooManyEffects(data.height)
    most = count_level_functions(data, config)
    text = (data.columns[position] for position in np.flatnonzero(data.is_text))
    if pooled := [column.name for column in text if len(column.levels) > most + 1]:
        yield messages.LevelsPooled(pooled, most)


def _find_sequence(data: CheckedData, model: Regression) -> Caution | None:
    """Rows that were sorted by their target have alike residuals for that reason alone."""
    if data.time is not None or any(map(_is_sorted, data.target_kind.split_as_given(data))):
        return None
    rows = np.arange(data.height)
    correlation = _measure_dependence(model, rows[:-1], rows[1:])
    return messages.RowsInSequence(correlation) if correlation else None


def _is_sorted(data: CheckedData) -> bool:
    return int(np.count_nonzero(np.diff(data.y))) < len(data.classes) or is_sorted_by_target(data)


def _find_clusters(data: CheckedData, model: Regression) -> Caution | None:
    """Rows of one subject share the value of its ID, and of each of its traits."""
    shuffled = np.random.default_rng(0).permutation(data.height)
    correlations = np.zeros(data.width)
    for position, values in enumerate(data.X.T):
        order = shuffled[np.argsort(values[shuffled], kind="stable")]
        starts = np.r_[True, np.diff(values[order]) != 0]  # each missing value is alone
        codes = np.cumsum(starts) - 1
        is_small = np.bincount(codes)[codes] <= data.height / model.config.min_units
        later = np.flatnonzero(~starts & is_small)
        correlations[position] = _measure_dependence(model, order[later - 1], order[later])
    worst = int(correlations.argmax())
    if not correlations[worst]:
        return None
    return messages.RowsInClusters(data.names[worst], correlations[worst])


def _measure_dependence(model: Regression, first: np.ndarray, second: np.ndarray) -> float:
    """The correlation between the residuals of these pairs of rows if it is clear, or else 0."""
    residuals, config = model.residuals, model.config
    products = (residuals[first] * residuals[second]).sum(axis=1)
    if products.sum() <= config.dependent_z * np.sqrt(products @ products):
        return 0.0
    lengths = np.linalg.norm(residuals[first]) * np.linalg.norm(residuals[second])
    correlation = float(products.sum() / lengths)
    return correlation if correlation > config.dependent_correlation else 0.0
