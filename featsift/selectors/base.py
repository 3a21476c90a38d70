"""The first stage of `auto`: rank the columns, trace held-out error against their number, cut."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import thinned
from featsift.selectors import elimination, tables
from featsift.selectors.analyses import f_test
from featsift.selectors.boosters import XGBoost
from featsift.selectors.correlation import column_blocks
from featsift.selectors.referee import Outcome, Referee, best_size
from featsift.selectors.steps import step_gains

MOST_BOOSTED = 1000  # columns; or as many as there are rows, if that is more
LAST_FIT = 16  # the ranking's best columns are ordered by one fit on this many
OWN_ORDER = "own_rank"


def ranking_with(booster: str, referee: Referee) -> Referee:
    if booster == "lightgbm":
        return referee
    return replace(referee, learner=referee.learner.by_default(XGBoost()))


def rank(data: CheckedData, referee: Referee) -> pl.DataFrame:
    """Columns by recursive elimination. The score is the share of gain in a column's last fit."""
    alone = _each_alone(data, np.arange(data.height))
    by_itself = tables.best_first(alone)
    shortlist = _shortlist(data, alone, np.arange(data.width))
    columns, shares = elimination.on_all_rows(data, referee, shortlist, None, LAST_FIT)
    used = np.maximum.accumulate(shares[::-1])[::-1] > 0
    used |= data.must_keep[columns]
    order = np.r_[columns[used], by_itself[~np.isin(by_itself, columns[used])]]
    scores = np.zeros(data.width)
    scores[columns[used]] = shares[used]
    if data.keep:  # a kept column was shielded from elimination, and has not earned its place
        kept = data.must_keep[order]
        free, shielded = order[~kept], order[kept]
        falling = np.maximum.accumulate(scores[free][::-1])[::-1]
        shielded = shielded[tables.best_first(scores[shielded])]
        order = np.insert(free, np.searchsorted(-falling, -scores[shielded]), shielded)
    scores[order] = np.maximum.accumulate(scores[order][::-1])[::-1]
    frame = tables.ranking(data, scores, order)
    return frame.with_columns(pl.col("rank").alias(OWN_ORDER))


def curve(data: CheckedData, ranking: pl.DataFrame, referee: Referee) -> pl.DataFrame:
    """Held-out score by number of columns, from 0 for a constant prediction.

    Our own ranking saw every row, so each fold makes it again from its training rows. Any other
    order is used as given.
    """
    given = data.positions(ranking["feature"])
    kept = np.flatnonzero(data.must_keep)
    given = np.r_[kept, given[~np.isin(given, kept)]].astype(np.intp)
    if OWN_ORDER in ranking.columns and ranking[OWN_ORDER].is_sorted():
        starts = referee.workers.map(_fold_shortlist, referee.folds, data, np.sort(given))
        steps = elimination.in_folds(data, referee, starts, len(starts[0]), 0.5)
    else:
        sizes = {max(1, len(kept), len(given) >> halvings) for halvings in range(20)}
        sizes = {size for size in sizes if size <= max(MOST_BOOSTED, data.height)}
        steps = (referee.play_same(data, given[:size]) for size in sorted(sizes, reverse=True))
    outcomes = []
    for outcome in steps:
        outcomes.append(outcome)
        if outcome.size <= 8 and referee.excess(outcome, outcomes[0])[0] > 0.1:
            break
    constant = referee.play_same(data, np.empty(0, np.intp))
    frame = referee.curve([*outcomes, constant] if len(given) else [constant], outcomes[0])
    return frame.with_columns(beats_constant=_has_signal(data, referee, outcomes, constant))


def best_count(curve: pl.DataFrame) -> int:
    """How many columns the curve asks for: none if nothing beats a constant."""
    if "beats_constant" in curve.columns and not curve["beats_constant"].any():
        return 0
    return best_size(curve.filter(pl.col("size") > 0))


def top(data: CheckedData, ranking: pl.DataFrame, count: int) -> list[str]:
    """The first `count` of a ranking, of which the columns to keep take the first places."""
    names = data.usable([*ranking["feature"], *(n for n in data.names if n in data.keep)])
    free = [name for name in names if name not in data.keep][: max(0, count - len(data.keep))]
    chosen = {*free, *data.keep}
    return [name for name in names if name in chosen]


def _has_signal(
    data: CheckedData, referee: Referee, outcomes: list[Outcome], constant: Outcome
) -> bool:
    """Whether anything beats a constant: a model clearly, or one column beyond chance."""
    gaps = [referee.excess(outcome, constant) for outcome in outcomes]
    if any(excess + 2.5 * error < 0 for excess, error in gaps):
        return True
    p_values = np.nan_to_num(f_test(data)[1], nan=1.0)
    return bool(p_values.min() * data.width < 0.02)


def _fold_shortlist(
    split: tuple[np.ndarray, np.ndarray], data: CheckedData, columns: np.ndarray
) -> np.ndarray:
    if len(columns) <= max(MOST_BOOSTED, data.height):
        return columns
    return _shortlist(data, _each_alone(data, split[0]), columns)


def _shortlist(data: CheckedData, alone: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """All the columns, unless they far outnumber the rows: then the best by themselves."""
    best = tables.best_first(np.where(data.must_keep, np.inf, alone)[columns])
    return np.sort(columns[best[: max(MOST_BOOSTED, data.height, len(data.keep))]])


def _each_alone(data: CheckedData, rows: np.ndarray) -> np.ndarray:
    """How strongly each column by itself says something of the target, straight or curved."""
    rows, strength = thinned(data, rows, 4000, 0), np.empty(data.width)
    for block in column_blocks(data):
        part = data.take(rows, block)
        with np.errstate(divide="ignore"):
            straight = -2 * np.log(np.maximum(np.nan_to_num(f_test(part)[1], nan=1.0), 1e-300))
        curved = step_gains(part.X, part.outcomes(), part.weights, bins=4)
        strength[block] = np.maximum(straight, curved)
    return strength
