"""Stability selection: how often each column is picked in complementary halves of the rows.

Meinshausen and Bühlmann (2010), with the complementary pairs of Shah and Samworth (2013).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, partition, subsample
from featsift.data.units import find_units
from featsift.errors import FeatsiftError
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.models.scaling import require_copies
from featsift.models.subsample_lasso import SubsampleLasso
from featsift.stats.correlation import explained_share

PAIRS = 50
USUAL_THRESHOLD, HIGHEST_THRESHOLD, FEW_PICKS = 0.75, 0.95, 5
BLOCK_HALVINGS, ROWS_A_BLOCK, BLOCK_BYTES = 4, 100, 500e6
TIME_SPANS = 20

Ranker = Callable[[CheckedData], pl.DataFrame]


class Rule(NamedTuple):
    """Each half picks this many columns, and those picked at least this often are kept."""

    picks: int
    threshold: float

    def bound(self, width: int) -> float:
        return self.picks**2 / ((2 * self.threshold - 1) * width)


def rule(data: CheckedData, most_false: float) -> Rule:
    """The most picks that the bound allows. Among few columns, a higher threshold buys more."""
    room = most_false * data.width
    if room < 1:
        raise FeatsiftError(
            f"max_false_positives={most_false:g} cannot be promised with {data.width:,} columns. "
            f"Raise it to {np.ceil(1000 / data.width) / 1000:g} or more."
        )
    usual, most = (int((room * (2 * t - 1)) ** 0.5) for t in (USUAL_THRESHOLD, HIGHEST_THRESHOLD))
    picks = max(1, min(max(usual, min(most, FEW_PICKS)), data.width, data.height // 4))
    return Rule(picks, max(USUAL_THRESHOLD, (1 + picks**2 / room) / 2))


def by_lasso(
    data: CheckedData,
    most_false: float,
    alpha: float | None,
    standardize: bool,
    random_scaling: bool,
    seed: int,
    workers: Workers,
) -> pl.DataFrame:
    """Each half picks the first columns to enter the lasso's path, or all at a fixed `alpha`."""
    require_copies(data, 3, "stability_scores")
    chosen = None if alpha else rule(data, most_false)
    blocks, pairs = draw_halves(data, seed)
    lasso = SubsampleLasso.of(
        data, blocks, chosen and chosen.picks, alpha, standardize, random_scaling
    )
    picked = map_pairs(workers, _lasso_pair, pairs, lasso, seed)
    return _ranking(data, picked, chosen)


def draw_halves(data: CheckedData, seed: int) -> tuple[list[np.ndarray], list[Split]]:
    """The blocks of a long table, and complementary halves of those, or else of the rows."""
    rng = np.random.default_rng(seed)
    units = _with_units(data)
    blocks = _blocks(units, rng) if 8 * 2**BLOCK_HALVINGS * data.width**2 < BLOCK_BYTES else []
    if not blocks:
        return [], [partition(units, 0.5, rng) for _ in range(PAIRS)]
    orders = [rng.permutation(len(blocks)) for _ in range(PAIRS)]
    return blocks, [(order[::2], order[1::2]) for order in orders]


def by_ranking(
    data: CheckedData, most_false: float, ranker: Ranker, seed: int, workers: Workers
) -> pl.DataFrame:
    """Each half picks the top of its own ranking."""
    chosen, rng, units = rule(data, most_false), np.random.default_rng(seed), _with_units(data)
    pairs = [partition(units, 0.5, rng) for _ in range(PAIRS)]
    shared = (replace(data, keep=frozenset()), ranker, chosen.picks)
    return _ranking(data, map_pairs(workers, _ranked_pair, pairs, *shared), chosen)


def map_pairs(workers: Workers, work: Callable[..., Any], pairs: list[Split], *shared: Any) -> list:
    """`work((number, halves), *shared, deadline)` for each pair of halves."""
    return workers.for_coarse_work().map(work, enumerate(pairs), *shared, workers.deadline)


def _with_units(data: CheckedData) -> CheckedData:
    """Neighbours in time repeat each other, so stretches of time move whole, as groups do."""
    if data.groups is not None or data.time is not None:
        data = replace(data, groups=find_units(data, blocks=TIME_SPANS))
    if data.groups is not None and not np.ptp(data.groups):
        raise FeatsiftError(
            "stability_scores needs two or more groups or times to halve the rows. "
            "Use lasso_coefficients with lasso_alpha."
        )
    return replace(data, columns=(), X=data.X[:, :0])


def _blocks(units: CheckedData, rng: np.random.Generator) -> list[np.ndarray]:
    """Equal blocks of a long table, from whose products any half's can be summed; else none."""
    count = 2**BLOCK_HALVINGS
    fewest = np.bincount(units.y).min() if units.classes else units.height
    groups = find_units(units).max() + 1
    if units.height < count * ROWS_A_BLOCK or min(fewest, groups) < count:
        return []
    blocks = [np.arange(units.height)]
    for _ in range(BLOCK_HALVINGS):
        blocks = [rows[half] for rows in blocks for half in partition(units.take(rows), 0.5, rng)]
    return blocks


def _lasso_pair(
    pair: tuple[int, Split], lasso: SubsampleLasso, seed: int, deadline: Deadline
) -> list[np.ndarray]:
    number, halves = pair
    if number and deadline.passed:
        return []
    rng = np.random.default_rng([seed, number])
    return [lasso.picks(half, rng) for half in halves]


def _ranked_pair(
    pair: tuple[int, Split], data: CheckedData, ranker: Ranker, picks: int, deadline: Deadline
) -> list[np.ndarray]:
    number, halves = pair
    if number and deadline.passed:
        return []
    found = []
    for rows in halves:
        names = []
        if data.take(rows, []).varies:
            names = ranker(data.take(rows)).filter(pl.col("score") > 0)["feature"].to_list()
        found.append(data.positions(names[:picks]))
    return found


def _ranking(data: CheckedData, picked: list[list[np.ndarray]], rule: Rule | None) -> pl.DataFrame:
    """Ties go to the column that was picked sooner, then to the more correlated one."""
    halves = [half for pair in picked for half in pair]
    counts, places = np.zeros((2, data.width))
    for half in halves:
        counts[half] += 1
        places[half] += np.arange(len(half))
    shares, threshold = counts / len(halves), rule.threshold if rule else USUAL_THRESHOLD
    alone = np.nan_to_num(explained_share(subsample(data, 2000)))
    kept = (shares >= threshold - 1e-9) | data.must_keep
    frame = result_frames.ranking(data, shares, np.lexsort((-alone, places, -shares)), kept=kept)
    return frame.with_columns(
        pl.col("kept").fill_null(False),
        threshold=pl.lit(threshold),
        picks=pl.lit(rule and rule.picks, pl.Int64),
        bound=pl.lit(rule and rule.bound(data.width), pl.Float64),
    )
