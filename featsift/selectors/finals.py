"""The last stage of `auto`: how many features to keep, whether pairs are among them, and which."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import Feature, distinctly_named, from_frame
from featsift.generators.pairs import as_feature
from featsift.selectors import contest, elimination
from featsift.selectors.elimination import SHRINK
from featsift.selectors.referee import Outcome, Referee
from featsift.selectors.screening import Proposal
from featsift.selectors.sizing import MOST_LOSS, best_size

STAGE = "rfecv"
PAIR_FAVOUR = 0.5  # a pair was picked out of many for its fit, which flatters its importance
PAIR_DOUBT = 0.25  # standard errors by which the pairs must win


def curve(
    finalists: CheckedData,
    data: CheckedData,
    definitions: pl.DataFrame,
    screens: Sequence[Sequence[Proposal]],
    referee: Referee,
    limit: int,
) -> pl.DataFrame:
    """The curve of all the finalists if the pairs earn their place; else of the raw columns.

    `pair_gain` is the share of the error that the pairs save, or null if they lost.

    The screened pairs were chosen on every row and would flatter themselves, so each fold stands
    in the pairs that the same screen finds on its training rows.
    """
    referee, is_pair = referee.with_line_vote(), _is_pair(finalists, definitions)
    raw = np.flatnonzero(~is_pair)
    steps = elimination.in_folds(
        finalists, referee, [raw] * len(referee.folds), len(raw), SHRINK, limit
    )
    outcomes, gain = _down_to(limit, steps), None
    if is_pair.any():
        wider, starts = _with_stand_ins(finalists, data, from_frame(definitions), screens)
        favour = np.full(wider.width, PAIR_FAVOUR)
        favour[raw] = 1
        rivals = elimination.in_folds(
            wider, referee, starts, finalists.width, SHRINK, limit, favour
        )
        with_pairs = _down_to(limit, rivals)
        excess, error = referee.excess(with_pairs[-1], outcomes[-1])
        if excess + PAIR_DOUBT * error < 0 or not len(raw):
            outcomes, steps, gain = with_pairs, rivals, max(0.0, -excess)
    reference, lowest = outcomes[-1], 0.0
    for outcome in steps:
        outcomes.append(outcome)
        excess = referee.excess(outcome, reference)[0]
        if excess > (lowest := min(lowest, excess)) + MOST_LOSS * _thrift(gain):
            break
    return referee.curve(outcomes, reference).with_columns(pair_gain=pl.lit(gain, pl.Float64))


def support(
    finalists: CheckedData,
    definitions: pl.DataFrame,
    curve: pl.DataFrame,
    referee: Referee,
    limit: int,
) -> pl.DataFrame:
    """Verdicts on the finalists, most useful first, with each one's share of gain as `score`."""
    referee, is_pair = referee.with_line_vote(), _is_pair(finalists, definitions)
    gain = curve["pair_gain"][0] if "pair_gain" in curve.columns and curve.height else 0.0
    columns = np.flatnonzero(~is_pair | (gain is not None))
    tight = limit < (~is_pair).sum()  # the user's limit has done the saving
    size = best_size(curve, limit, thrift=0.25 if tight else _thrift(gain))
    size = min(len(columns), max(size, len(finalists.keep)))
    favour = np.where(is_pair, PAIR_FAVOUR, 1.0)
    order, shares = elimination.on_all_rows(finalists, referee, columns, size, favour)
    inputs = {feature.name: feature.inputs for feature in from_frame(definitions)}
    chosen = contest.best_set(finalists, inputs, order, size, tight and size == limit, referee)
    shares[chosen] = referee.on_all_rows(finalists, chosen)
    chosen = chosen[result_frames.best_first(shares[chosen])]
    places = list(dict.fromkeys([*chosen, *order, *range(finalists.width)]))
    rows, bound = [], f"the limit of {limit}: max_features, or else the table's number of columns"
    for position in places:
        name, share = finalists.names[position], shares[position]
        part = f"{f'{share:.1%}' if share >= 0.001 else 'under 0.1%'} of the model's importance"
        if name in finalists.keep:
            rows.append(result_frames.protected(name, STAGE))
            continue
        if position in chosen:
            code, reason = "selected", f"has {part} among the {len(chosen)} kept"
        elif position not in order:
            code = "pairs_lost"
            reason = "with pairs screened inside each fold, columns did as well on held-out rows"
        elif position in order[:size]:
            code, reason = "eliminated", f"{size} features did better without it on held-out rows"
        elif size == limit:
            code, reason = "limit", f"had {part} when it was dropped to meet {bound}"
        else:
            code = "eliminated"
            reason = f"had {part} when it was eliminated; {size} features did about as well"
        rows.append(Verdict(name, code == "selected", STAGE, code, None, reason))
    scores = [shares[at] if at in order or at in chosen else None for at in places]
    return result_frames.verdicts(rows).with_columns(score=pl.Series(scores, dtype=pl.Float64))


def _thrift(pair_gain: float | None) -> float:
    """A little of what the pairs gained may be spent on a smaller set."""
    return min(1 + 3 * (pair_gain or 0), 2.5)


def _is_pair(finalists: CheckedData, definitions: pl.DataFrame) -> np.ndarray:
    return np.isin(finalists.names, definitions["feature"].to_list())


def _down_to(limit: int, steps: Iterator[Outcome]) -> list[Outcome]:
    outcomes = []
    for outcome in steps:
        outcomes.append(outcome)
        if outcome.size <= limit:
            break
    return outcomes


def _with_stand_ins(
    finalists: CheckedData,
    data: CheckedData,
    defined: Sequence[Feature],
    screens: Sequence[Sequence[Proposal]],
) -> tuple[CheckedData, list[np.ndarray]]:
    """The finalists and every fold's own pairs as one table, and each fold's columns in it."""
    *folds, whole = [[as_feature(data, p) for p in each if p.promising] for each in screens]
    ours = {(feature.kind, feature.inputs) for feature in whole}
    screened = {f.name for f in defined if (f.kind, f.inputs) in ours} & set(finalists.names)
    fixed = [at for at, name in enumerate(finalists.names) if name not in screened]
    if not screened:
        return finalists, [np.array(fixed)] * len(folds)
    stand_ins = list(dict.fromkeys(feature for each in folds for feature in each))
    wider = finalists.joined(data.compute(distinctly_named(stand_ins, finalists.names)))
    place = {feature: finalists.width + at for at, feature in enumerate(stand_ins)}
    return wider, [np.array([*fixed, *(place[f] for f in each)], np.intp) for each in folds]
