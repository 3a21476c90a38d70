"""The first stage: rank the columns, test which are relevant, and find where to cut the ranking.

The frame carries all that this stage found. So a later stage needs none of these fits again, even
if it gets the frame as an override.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.generators.arithmetic import count_parents
from featsift.generators.protocol import Generator
from featsift.model_selection.evaluator import CVResult, Evaluator, Subset
from featsift.model_selection.prefilter import count_modelled
from featsift.selectors.auto.path import SearchPath, add_curve, choose_size, read_curve, trace
from featsift.selectors.auto.relevance import Relevance, find_relevant
from featsift.selectors.auto.screens import count_candidates
from featsift.selectors.elimination import name_metric
from featsift.settings.auto import AutoConfig
from featsift.settings.flow import OPERATORS


class Evidence(NamedTuple):
    """What was measured along a ranking."""

    relevance: Relevance
    curve: pl.DataFrame
    size: int  # at which the size rule cuts it


def rank_columns(
    evaluator: Evaluator,
    table: CheckedData,
    subsets: Sequence[Subset],
    generators: Sequence[Generator],
    config: AutoConfig,
) -> pl.DataFrame:
    """The score is the mean share of importance along the path, and at most the previous score."""
    evaluator = _ignore_keep(evaluator)
    data = evaluator.data
    path = trace(evaluator, subsets, _list_sizes(len(subsets[-1]), config), config)
    relevance = find_relevant(evaluator, table, path, generators, config)
    scores = _average_importances(data, path)
    order = _order_columns(data, path, relevance)
    scores[order] = np.minimum.accumulate(scores[order])
    size = _choose_size(evaluator, [data.names[at] for at in order], path, relevance, config)
    through = [list(relevance.through.get(name, ())) for name in data.names]
    ranking = result_frames.ranking(
        data,
        scores,
        order,
        relevant=[name in relevance.columns for name in data.names],
        relevant_through=pl.Series(through, dtype=pl.List(pl.String)),
        p_value=relevance.p_values,
    )
    return add_curve(ranking.with_columns(measured_rank="rank"), path, size)


def find_evidence(
    evaluator: Evaluator,
    table: CheckedData,
    ranking: pl.DataFrame,
    generators: Sequence[Generator],
    config: AutoConfig,
) -> Evidence:
    """What the ranking carries; or if it is the user's, the same work in the given order."""
    data = evaluator.data
    names = data.usable(ranking["feature"])
    if _is_measured(ranking, data):
        curve, size = read_curve(ranking)
        relevance = _read_relevance(ranking, data, size)
    else:

        def in_given_order(result: CVResult, fold: int, size: int) -> np.ndarray:
            return np.arange(result.size)

        evaluator = _ignore_keep(evaluator)
        subsets = evaluator.in_every_fold(names[: count_modelled(data, config)])
        sizes = _list_sizes(len(subsets[-1]), config)
        path = trace(evaluator, subsets, sizes, config, criterion=in_given_order)
        relevance = find_relevant(evaluator, table, path, generators, config)
        curve, size = path.curve(), _choose_size(evaluator, names, path, relevance, config)
    constant = result_frames.curve([0], evaluator.cross_validate_constant().scores)
    curve = pl.concat([constant, curve.filter(pl.col("size") > 0)], how="vertical_relaxed")
    return Evidence(relevance, name_metric(curve, evaluator), size)


def _is_measured(ranking: pl.DataFrame, data: CheckedData) -> bool:
    """Whether it is a whole result of `rank_columns`, in the order in which it was measured."""
    needed = {"measured_rank", "relevant", "relevant_through", "p_value", "cv_score", "within_cut"}
    if not needed <= set(ranking.columns) or not ranking["measured_rank"].equals(ranking["rank"]):
        return False
    return set(ranking.drop_nulls("relevant")["feature"]) == set(data.names)


def _read_relevance(ranking: pl.DataFrame, data: CheckedData, size: int) -> Relevance:
    rows = pl.DataFrame({"feature": data.names}).join(ranking, "feature", maintain_order="left")
    through = zip(data.names, rows["relevant_through"].to_list(), strict=True)
    return Relevance(
        has_signal=size > 0,
        columns=frozenset(compress(data.names, rows["relevant"])),
        p_values=rows["p_value"].to_numpy(),
        through={name: tuple(features) for name, features in through if features},
    )


def _ignore_keep(evaluator: Evaluator) -> Evaluator:
    """A forced column must take no other column's place."""
    if evaluator.data.keep:
        evaluator = replace(evaluator, data=replace(evaluator.data, keep=frozenset()))
    return evaluator


def _choose_size(
    evaluator: Evaluator,
    names: Sequence[str],
    path: SearchPath,
    relevance: Relevance,
    config: AutoConfig,
) -> int:
    """How many of the ranked columns are base features.

    A column that the model can spare may still make a good pair, so the cut leaves as many as can
    be paired, and each one that makes a relevant feature. It never reaches past the last relevant
    column.
    """
    pairs = count_candidates(min(evaluator.data.height, config.screen_rows), config)
    parents = count_parents(pairs, OPERATORS)
    last = max((at for at, name in enumerate(names, 1) if name in relevance.columns), default=0)
    last = max(last, int(relevance.has_signal))  # a given ranking may have no relevant column
    wanted = {*relevance.through, *relevance.faint}
    needed = max((at for at, name in enumerate(names, 1) if name in wanted), default=0)
    return min(last, max(choose_size(evaluator, path, config), parents, needed))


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
