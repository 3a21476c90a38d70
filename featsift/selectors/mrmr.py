"""Minimum redundancy, maximum relevance, in Ding and Peng's F-test and correlation quotient."""

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.execution.budget import Deadline
from featsift.models.scaling import completed, moments, require_copies
from featsift.stats.association import f_test

GREEDY_STEPS = 200  # later columns are ranked by their quotient against these first ones
CELLS = 10_000_000  # correlations come from a sample of rows about this large


def ranking(data: CheckedData, seed: int, deadline: Deadline) -> pl.DataFrame:
    """Each next column has the highest F over its mean |correlation| with those before it."""
    relevance = _measure_relevance(data)
    rows = subsample(data, max(2000, CELLS // data.width), seed)
    require_copies(rows, 2, "mrmr_ranking")
    units = _unit_columns(rows)
    # Chance alone gives this much correlation. Dividing by less would reward a lucky column.
    floor = len(units) ** -0.5
    free, total = ~np.isnan(relevance), np.zeros(data.width)
    redundancy, order = np.zeros(data.width), list[int]()
    while free.any() and len(order) < GREEDY_STEPS and not (order and deadline.passed):
        best = int(np.where(free, relevance / np.maximum(redundancy, floor), -1).argmax())
        order.append(best)
        free[best] = False
        total += np.abs(units[:, best] @ units)
        redundancy[free] = total[free] / len(order)
    scores = relevance / np.maximum(redundancy, floor)
    rest = result_frames.best_first(scores)
    places = np.r_[order, rest[~np.isin(rest, order)]].astype(np.intp)
    scores[places] = np.minimum.accumulate(scores[places])
    return result_frames.ranking(data, scores, places, relevance=relevance, redundancy=redundancy)


def _measure_relevance(data: CheckedData) -> np.ndarray:
    """Each column's F statistic; of several targets, its largest."""
    statistics = [f_test(each).statistic for each in data.target_kind.split_for_tests(data)]
    return np.minimum(np.fmax.reduce(statistics), 1e15)  # a copy of the target has no finite F


def _unit_columns(data: CheckedData) -> np.ndarray:
    """Columns whose products are their correlations."""
    X = completed(data)
    centres, spreads = moments(X, data.weights)
    weights = np.ones(data.height) if data.weights is None else data.weights
    X -= centres
    X /= np.where(spreads > 0, spreads, np.inf)
    X *= np.sqrt(weights / weights.sum())[:, None]
    return X
