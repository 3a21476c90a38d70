"""Pruning and clustering as `auto` does them: a cut stands only if held-out error allows it."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.selectors import clusters, redundancy
from featsift.selectors.referee import QuickTrees, Referee
from featsift.selectors.sizing import MOST_LOSS, allowance
from featsift.stats.correlation import correlation_matrix

THRESHOLDS, DISTANCES = (0.995, 0.95), (0.005, 0.03)
_SHALLOWEST = (THRESHOLDS[0], DISTANCES[0])
FEW = 8  # one noisy trial may not cut many features down to fewer than this
WORTH_A_TRIAL = 0.15  # the share of the features that a cut must drop


def relevance(data: CheckedData, definitions: pl.DataFrame, referee: Referee) -> dict[str, float]:
    """Each promising candidate's share of importance, in one fit on them all."""
    weak = _unpromising(definitions)
    names = [name for name in data.names if name not in weak]
    shares = _even_handed(referee, data).on_all_rows(data, data.positions(names))
    return dict(zip(names, shares.tolist(), strict=True))


def prune(
    candidates: CheckedData,
    definitions: pl.DataFrame,
    shares: Mapping[str, float],
    threshold: float | None,
    referee: Referee,
) -> pl.DataFrame:
    """Verdicts on the candidates. Every drop for correlation names a partner that is kept."""
    data = candidates.only(shares)
    matrix = correlation_matrix(data)
    order = result_frames.best_first(np.array(list(shares.values())))
    strengths = np.abs(matrix) * _covers(data)
    if threshold is None:  # outliers can make Pearson near 1 where ranks differ
        strengths = np.minimum(strengths, np.abs(correlation_matrix(data, by_rank=True)))
        strengths *= _may_oust(data, definitions)

    def partners(level: float | None) -> np.ndarray:
        return redundancy.greedy_partners(
            strengths, order, 2 if level is None else level, data.must_keep
        )

    if threshold is None:
        threshold = _deepest({t: partners(t) < 0 for t in THRESHOLDS}, data, referee)
    rows = redundancy.verdicts(data, matrix, partners(threshold), threshold, "kept")
    weak = _unpromising(definitions)
    return result_frames.verdicts(
        [*rows, *(weak[name] for name in candidates.names if name in weak)]
    )


def cluster(
    data: CheckedData,
    linkage: np.ndarray,
    definitions: pl.DataFrame,
    shares: Mapping[str, float],
    distance: float | None,
    referee: Referee,
) -> pl.DataFrame:
    """A Clusters frame of the pruned set."""
    if distance is None:
        fair, cuts = _may_oust(data, definitions) & _covers(data), {}
        for level in DISTANCES:
            chosen = clusters.representatives(clusters.cut(data, linkage, level), data.keep, shares)
            ousted = chosen.filter(~pl.col("kept")).select("feature", "related")
            if all(fair[tuple(data.positions(names))] for names in ousted.iter_rows()):
                cuts[level] = np.isin(data.names, result_frames.survivors(chosen))
        distance = _deepest(cuts, data, referee)
    return clusters.cut(data, linkage, distance)


def _even_handed(referee: Referee, data: CheckedData) -> Referee:
    """Trees that see only some columns credit whichever twin they see, and gain from having two."""
    trees = QuickTrees(data.height, every_column=True)
    return replace(referee, learner=referee.learner.by_default(trees)).with_line_vote()


def _may_oust(data: CheckedData, definitions: pl.DataFrame) -> np.ndarray:
    """Whether each feature may give way to each other. A column never does to a pair, since the
    last stage may yet do without pairs.
    """
    is_pair = np.isin(data.names, definitions["feature"].to_list())
    return is_pair[:, None] | ~is_pair


def _covers(data: CheckedData) -> np.ndarray:
    """For each feature, whether each other is present in nearly all the rows where it is."""
    gaps = np.isnan(data.X)
    if not gaps.any():
        return np.ones((1, 1), bool)
    present = (~gaps).astype(np.float32)
    return present.T @ present >= 0.95 * present.sum(axis=0)[:, None]


def _deepest(cuts: Mapping[float, np.ndarray], data: CheckedData, referee: Referee) -> float | None:
    """The last of ever deeper cuts that does no measurable harm; None if the first does.

    A cut that drops few features is not worth a trial: the shallowest stands, and others don't.
    """
    best, size, referee = None, data.width, _even_handed(referee, data)
    reference = functools.cache(lambda: referee.play_same(data, np.arange(data.width)))
    for cut, staying in cuts.items():
        columns = np.flatnonzero(staying)
        if len(columns) < min(data.width / 3, FEW):
            break  # as in a spectrum, where the signal lies between columns that are all alike
        if len(columns) >= size * (1 - WORTH_A_TRIAL) or referee.workers.deadline.passed:
            best = cut if cut in _SHALLOWEST else best
            continue
        excess, error = referee.excess(referee.play_same(data, columns), reference())
        harm = min(allowance(data.width, len(columns)) + error, MOST_LOSS) / 2
        if excess > (2 * min(error, MOST_LOSS) + harm if cut in _SHALLOWEST else harm):
            break
        best, size = cut, len(columns)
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
