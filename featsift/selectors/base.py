"""The first stage of `auto`: rank the columns, trace held-out error against their number, cut."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample, subsample_rows
from featsift.models.boosting import XGBoost
from featsift.selectors import elimination, lines
from featsift.selectors.referee import Outcome, Referee, as_shares
from featsift.selectors.sizing import best_size
from featsift.selectors.steps import quantile_bins, step_gains
from featsift.stats.association import f_test
from featsift.stats.correlation import column_blocks, pearson, ranks

MOST_BOOSTED = 1000  # columns; or as many as there are rows, if that is more
SPARE_UP_TO = 24  # a small base takes spare columns, since a pair may yet find a use for them
ABOVE_NOISE = 3  # times the importance of the best columns that were dropped
OWN_ORDER = "own_rank"


def eliminate(data: CheckedData, referee: Referee, booster: str) -> list[Outcome]:
    """Recursive elimination in each fold, from all the columns down to too few."""
    if booster != "lightgbm":
        referee = replace(referee, learner=referee.learner.by_default(XGBoost()))
    starts = referee.workers.map(_shortlist, referee.folds, data)
    return _until_too_few(elimination.in_folds(data, referee, starts, len(starts[0]), 0.5), referee)


def rank(data: CheckedData, trials: Sequence[Outcome], referee: Referee) -> pl.DataFrame:
    """The score is a column's mean share of importance in the fits, with 0 once it is dropped.

    A column that others can stand in for moves down, and scores no more than the one before it.
    Columns that no fit used follow by what each says by itself.
    """
    scores = np.zeros(data.width)
    for trial in [each for each in trials if each.size >= SPARE_UP_TO // 2] or trials[:1]:
        for (train, _), columns, shares in zip(
            referee.folds, trial.columns, trial.importances, strict=True
        ):
            scores[columns] += len(train) * shares
    alone = np.zeros(data.width) if scores.all() else _each_alone(data, np.arange(data.height))
    order, scores = np.lexsort((-alone, -scores)), as_shares(scores)
    # Each fold may keep another member of a family, and together they would crowd others out.
    used, rows = order[: np.count_nonzero(scores)], np.arange(data.height)
    free = replace(data, keep=frozenset())
    used[:] = used[elimination.order(free, rows, used, scores[used], SPARE_UP_TO // 2)]
    scores[order] = np.minimum.accumulate(scores[order])
    frame = result_frames.ranking(data, scores, order)
    return frame.with_columns(pl.col("rank").alias(OWN_ORDER))


def curve(
    data: CheckedData, ranking: pl.DataFrame, trials: Sequence[Outcome], referee: Referee
) -> pl.DataFrame:
    """Held-out score by number of columns, from 0 for a constant prediction.

    Our own ranking saw every row, so the scores are those of each fold's own ranking. Any other
    order is used as given.
    """
    given, kept = data.positions(ranking["feature"]), np.flatnonzero(data.must_keep)
    ours = OWN_ORDER in ranking.columns and ranking[OWN_ORDER].is_sorted()
    if not ours or len(given) < data.width:
        given = np.r_[kept, given[~np.isin(given, kept)]].astype(np.intp)
        sizes = {max(1, len(kept), len(given) >> halvings) for halvings in range(20)}
        sizes = {size for size in sizes if size <= max(MOST_BOOSTED, data.height, len(kept))}
        steps = (referee.play_same(data, given[:size]) for size in sorted(sizes, reverse=True))
        trials = _until_too_few(steps, referee)
    constant = referee.play_same(data, np.empty(0, np.intp))
    reference = next((each for each in trials if each.size <= _most_base(data)), trials[-1])
    frame = referee.curve([*trials, constant] if len(given) else [constant], reference)
    return frame.with_columns(beats_constant=_has_signal(data, referee, trials, constant))


def best_count(data: CheckedData, ranking: pl.DataFrame, curve: pl.DataFrame) -> int:
    """How many columns the curve asks for, with spares: none if nothing beats a constant.

    On few rows, doubt would keep every column. But it is no reason to keep those that look like
    noise, or to spare them.
    """
    if "beats_constant" not in curve.columns:  # the user's own curve
        return best_size(curve, data.width)
    if not beats_constant(curve):
        return 0
    ranked = ranking.filter(pl.col("feature").is_in(data.names)).head(_most_base(data))
    scores = ranked["score"].fill_null(0).to_numpy()
    past_cliff = np.r_[False, scores[:-1] > ABOVE_NOISE**2 * scores[1:]].cumsum()[: len(scores)] > 0
    lively = np.flatnonzero(_signs_of_life(data, data.positions(ranked["feature"]), past_cliff))
    last = int(lively.max(initial=-1)) + 1
    cliff = past_cliff[last : last + 1].any()
    size = best_size(curve, _most_base(data), noise_after=last, benefit=2.5 if cliff else 1.0)
    if last < size < len(scores):  # the curve's steps are too long to stop at the noise
        noise = np.median(scores[size : size + 5])
        size = max(last, 1, int((scores[:size] > ABOVE_NOISE * noise).sum()))
    return max(size, int(lively[lively < SPARE_UP_TO].max(initial=-1)) + 1)


def beats_constant(curve: pl.DataFrame) -> bool:
    return "beats_constant" not in curve.columns or bool(curve["beats_constant"].any())


def top(data: CheckedData, ranking: pl.DataFrame, count: int) -> list[str]:
    """The first `count` of a ranking, of which the columns to keep take the first places."""
    names = data.usable([*ranking["feature"], *(n for n in data.names if n in data.keep)])
    free = [name for name in names if name not in data.keep][: max(0, count - len(data.keep))]
    chosen = {*free, *data.keep}
    return [name for name in names if name in chosen]


def _most_base(data: CheckedData) -> int:
    return max(data.height, SPARE_UP_TO)


def _signs_of_life(data: CheckedData, ranked: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Whether each column goes beyond chance with the target, alone or times another of the
    best, or with a leading column. A `suspect` column needs twice the evidence.
    """
    part, bar = subsample(data.take(columns=ranked), 4000), 2 * np.log(data.width) + 6
    alone = _each_alone(part, np.arange(part.height)) > bar * (1 + suspect)
    leaders = np.flatnonzero(alone)[: SPARE_UP_TO // 2]
    ordered = ranks(part.X)
    rows = (~np.isnan(ordered)).sum(axis=0)
    strengths = pearson(ordered, ordered[:, leaders]) ** 2 * np.minimum.outer(rows, rows[leaders])
    needed = (bar + 2 * np.log(max(1, len(leaders)))) * (1 + suspect)
    lively = alone | (strengths > needed[:, None]).any(axis=1)
    head = lines.by_value(ordered[:, :SPARE_UP_TO], None)
    outcomes = part.outcomes() - part.outcomes().mean(axis=0)
    for left in (outcomes - head @ np.linalg.lstsq(head, outcomes)[0]).T:
        sided = head * left[:, None]
        products = np.triu(sided.T @ head, 1) ** 2 > 2 * bar * (sided**2).T @ head**2
        lively[:SPARE_UP_TO] |= products.any(axis=0) | products.any(axis=1)
    return lively


def _until_too_few(steps: Iterable[Outcome], referee: Referee) -> list[Outcome]:
    outcomes, lowest = [], 0.0
    for outcome in steps:
        outcomes.append(outcome)
        excess = referee.excess(outcome, outcomes[0])[0]
        lowest = min(lowest, excess)
        if outcome.size <= SPARE_UP_TO and excess > lowest + 0.025:
            break
    return outcomes


def _has_signal(
    data: CheckedData, referee: Referee, outcomes: Sequence[Outcome], constant: Outcome
) -> bool:
    """Whether anything beats a constant: a model clearly, or one column beyond chance."""
    gaps = [referee.excess(outcome, constant) for outcome in outcomes]
    if any(excess + 2.5 * error < 0 for excess, error in gaps):
        return True
    p_values = np.nan_to_num(f_test(data)[1], nan=1.0)
    return bool(p_values.min() * data.width < 0.02)


def _shortlist(split: Split, data: CheckedData) -> np.ndarray:
    """All the columns, unless they far outnumber the rows: then the best by themselves."""
    most = max(min(MOST_BOOSTED, 5 * data.height), data.height, 200, len(data.keep))
    if data.width <= most:
        return np.arange(data.width)
    alone = np.where(data.must_keep, np.inf, _each_alone(data, split[0]))
    return np.sort(result_frames.best_first(alone)[:most])


def _each_alone(data: CheckedData, rows: np.ndarray) -> np.ndarray:
    """How strongly each column by itself says something of the target, straight or curved."""
    rows, strength = subsample_rows(data, rows, 4000, 0), np.empty(data.width)
    for block in column_blocks(data):
        part = data.take(rows, block)
        with np.errstate(divide="ignore"):
            straight = -2 * np.log(np.maximum(np.nan_to_num(f_test(part)[1], nan=1.0), 1e-300))
        curved = step_gains(quantile_bins(part.X, 4), part.outcomes(), part.weights)
        strength[block] = np.maximum(straight, curved)
    return strength
