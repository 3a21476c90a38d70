"""Pruning and clustering as `auto` does them: a cut stands only if held-out error allows it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData, Verdict
from featsift.selectors import clusters, redundancy, tables
from featsift.selectors.correlation import correlation_matrix
from featsift.selectors.referee import Outcome, Referee

THRESHOLDS = (0.99, 0.95)
DISTANCES = (0.03,)
WORTH_A_TRIAL = 0.1  # the share of the features that a cut must drop
Cut = TypeVar("Cut")


class Baseline(NamedTuple):
    """The candidates that are worth a model's attention, all in one model."""

    outcome: Outcome
    relevance: dict[str, float]


def baseline(data: CheckedData, definitions: pl.DataFrame, referee: Referee) -> Baseline:
    names = [name for name in data.names if name not in _unpromising(definitions)]
    outcome = referee.play_same(data, data.positions(names))
    shares = np.mean(outcome.importances, axis=0)
    return Baseline(outcome, dict(zip(names, shares.tolist(), strict=True)))


def prune(
    candidates: CheckedData,
    definitions: pl.DataFrame,
    start: Baseline,
    threshold: float | None,
    referee: Referee,
) -> pl.DataFrame:
    """Verdicts on the candidates. Every drop for correlation names a partner that is kept."""
    data = candidates.only(start.relevance)
    matrix = correlation_matrix(data)
    order = tables.best_first(np.array(list(start.relevance.values())))
    is_pair = np.isin(data.names, definitions["feature"].to_list())
    strengths = np.abs(matrix)
    if threshold is None:
        # Outliers can make Pearson near 1 where ranks differ. And the last stage may yet do
        # without pairs, so none ousts a column.
        strengths = np.minimum(strengths, np.abs(correlation_matrix(data, by_rank=True)))
        strengths[np.ix_(~is_pair, is_pair)] = 0

    def partners(level: float | None) -> np.ndarray:
        return redundancy.greedy_partners(
            strengths, order, 2 if level is None else level, data.must_keep
        )

    if threshold is None:
        threshold = _deepest(THRESHOLDS, lambda t: partners(t) < 0, data, start.outcome, referee)
    rows = redundancy.verdicts(data, matrix, partners(threshold), threshold, "was kept")
    weak = _unpromising(definitions)
    return tables.verdicts([*rows, *(weak[name] for name in candidates.names if name in weak)])


def cluster(
    data: CheckedData,
    linkage: np.ndarray,
    start: Baseline,
    distance: float | None,
    referee: Referee,
) -> pl.DataFrame:
    """A Clusters frame of the pruned set."""

    def staying(level: float) -> np.ndarray:
        chosen = clusters.representatives(
            clusters.cut(data, linkage, level), data.keep, start.relevance
        )
        return np.isin(data.names, tables.survivors(chosen))

    if distance is None:
        distance = _deepest(DISTANCES, staying, data, start.outcome, referee)
    return clusters.cut(data, linkage, distance)


def _deepest(
    cuts: Sequence[Cut],
    staying: Callable[[Cut], np.ndarray],
    data: CheckedData,
    reference: Outcome,
    referee: Referee,
) -> Cut | None:
    """The last of ever deeper cuts that costs less than the one before; None if the first fails."""
    best, size = None, data.width
    lowest = referee.cost(reference._replace(size=size), reference)
    for cut in cuts:
        columns = np.flatnonzero(staying(cut))
        if len(columns) > size * (1 - WORTH_A_TRIAL) or referee.workers.deadline.passed:
            continue
        if (cost := referee.cost(referee.play_same(data, columns), reference)) > lowest:
            break
        best, size, lowest = cut, len(columns), cost
    return best


def _unpromising(definitions: pl.DataFrame) -> dict[str, Verdict]:
    if "promising" not in definitions.columns:
        return {}
    weak = definitions.filter(~pl.col("promising").fill_null(True))
    return {
        name: Verdict(
            name,
            False,
            redundancy.STAGE,
            "adds_nothing",
            inputs[0],
            f"adds no more than chance would to `{inputs[0]}`, `{inputs[-1]}` and better pairs",
        )
        for name, inputs in weak.select("feature", "inputs").iter_rows()
    }
