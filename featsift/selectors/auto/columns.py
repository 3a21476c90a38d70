"""The first stage of `auto`: rank the columns, and cut the ranking to the base features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.generators.arithmetic import count_parents
from featsift.model_selection.evaluator import CVResult, Evaluator, Subset
from featsift.model_selection.prefilter import count_modelled
from featsift.selectors.auto.path import SearchPath, choose_given_size, choose_size, trace
from featsift.selectors.auto.relevance import Relevance
from featsift.selectors.auto.screens import count_candidates
from featsift.settings.auto import AutoConfig
from featsift.settings.flow import OPERATORS


def make_evaluator(evaluator: Evaluator) -> Evaluator:
    """The ranking ignores `keep`, so that a forced column takes no other column's place."""
    if evaluator.data.keep:
        evaluator = replace(evaluator, data=replace(evaluator.data, keep=frozenset()))
    return evaluator


def eliminate_columns(
    evaluator: Evaluator, subsets: Sequence[Subset], config: AutoConfig
) -> SearchPath:
    return trace(evaluator, subsets, _list_sizes(len(subsets[-1]), config), config)


def rank(data: CheckedData, path: SearchPath, relevance: Relevance) -> pl.DataFrame:
    """The score is the mean share of importance along the path, and at most the previous score."""
    scores = _average_importances(data, path)
    order = _order_columns(data, path, relevance)
    scores[order] = np.minimum.accumulate(scores[order])
    return result_frames.ranking(data, scores, order)


def follow_ranking(
    evaluator: Evaluator,
    ranking: pl.DataFrame,
    path: SearchPath,
    relevance: Relevance,
    config: AutoConfig,
) -> SearchPath:
    """The path behind the ranking: `path` for `auto`'s own, else the given order in every fold."""
    data = evaluator.data
    names = data.usable(ranking["feature"])
    if names == [data.names[at] for at in _order_columns(data, path, relevance)]:
        return path

    def in_given_order(result: CVResult, fold: int, size: int) -> np.ndarray:
        return np.arange(result.size)

    subsets = evaluator.in_every_fold(names[: count_modelled(data, config)])
    sizes = _list_sizes(len(subsets[-1]), config)
    return trace(evaluator, subsets, sizes, config, criterion=in_given_order)


def count_base(
    evaluator: Evaluator,
    ranking: pl.DataFrame,
    curve: pl.DataFrame,
    path: SearchPath,
    relevance: Relevance,
    config: AutoConfig,
) -> int:
    """How many base features there are, with those named in `keep`.

    A column that trees can spare may still make a good pair, so the cut leaves as many as can be
    paired, and each one that makes a relevant feature. It never reaches past the last
    relevant column.
    """
    data = evaluator.data
    names = data.usable(ranking["feature"])
    size = choose_given_size(curve, path, data.width)
    if size is None:
        pairs = count_candidates(min(data.height, config.screen_rows), config)
        parents = count_parents(pairs, OPERATORS)
        last = max((at for at, name in enumerate(names, 1) if name in relevance.columns), default=0)
        last = max(last, int(relevance.has_signal))  # a given ranking may have no relevant column
        wanted = relevance.inputs | relevance.faint
        needed = max((at for at, name in enumerate(names, 1) if name in wanted), default=0)
        size = min(last, max(choose_size(evaluator, path, config), parents, needed))
    return len({*names[:size], *data.keep})


def _average_importances(data: CheckedData, path: SearchPath) -> np.ndarray:
    totals = np.zeros(data.width)
    for shares in path.importances:
        totals[data.positions(shares)] += np.array(list(shares.values()))
    return totals / len(path.steps)


def _order_columns(data: CheckedData, path: SearchPath, relevance: Relevance) -> np.ndarray:
    """The relevant columns and then the others, each by elimination, or by p-value if unused."""
    places = np.full(data.width, data.width)
    places[data.positions(path.order)] = np.arange(len(path.order))
    places[_average_importances(data, path) == 0] = data.width
    irrelevant = np.array([name not in relevance.columns for name in data.names])
    return np.lexsort((relevance.p_values, places, irrelevant))


def _list_sizes(size: int, config: AutoConfig) -> Iterator[int]:
    while size > 1:
        size = min(size - 1, math.ceil(size * config.coarse_step))
        yield size
