"""The last stage of `auto`: how many features to keep, whether pairs are among them, and which."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import Feature, distinctly_named, from_frame
from featsift.selectors import elimination, tables
from featsift.selectors.pairs import as_feature
from featsift.selectors.referee import Outcome, Referee, best_size
from featsift.selectors.screening import Proposal

STAGE = "rfecv"
SHRINK = 0.72
HOPELESS = 0.03  # an error this share above the best so far ends the search


def curve(
    finalists: CheckedData,
    data: CheckedData,
    definitions: pl.DataFrame,
    screens: Sequence[Sequence[Proposal]],
    referee: Referee,
    limit: int,
) -> pl.DataFrame:
    """The better of two curves: of all the finalists, and of the raw columns among them.

    The screened pairs were chosen on every row and would flatter themselves, so each fold stands
    in the pairs that the same screen finds on its training rows.
    """
    is_pair = np.isin(finalists.names, definitions["feature"].to_list())
    raw = np.flatnonzero(~is_pair)
    plain = elimination.in_folds(
        finalists, referee, [raw] * len(referee.folds), len(raw), SHRINK, limit
    )
    without = [next(plain)]
    reference = without[0]
    if is_pair.any():
        wider, starts = _with_stand_ins(finalists, data, from_frame(definitions), screens)
        steps = elimination.in_folds(wider, referee, starts, finalists.width, SHRINK, limit)
        with_pairs = _while_hopeful(steps, [], referee, reference, limit)
        rival = _lowest_cost(with_pairs, referee, reference, limit)
        clear_win = rival < referee.cost(reference, reference) - HOPELESS
        if not clear_win:
            without = _while_hopeful(plain, without, referee, reference, limit)
        if clear_win or not len(raw) or rival < _lowest_cost(without, referee, reference, limit):
            return referee.curve(with_pairs, reference).with_columns(pairs=True)
    else:
        without = _while_hopeful(plain, without, referee, reference, limit)
    return referee.curve(without, reference).with_columns(pairs=False)


def support(
    finalists: CheckedData,
    definitions: pl.DataFrame,
    curve: pl.DataFrame,
    referee: Referee,
    limit: int,
) -> pl.DataFrame:
    """Verdicts on the finalists, most useful first, with each one's share of gain as `score`."""
    columns = np.arange(finalists.width)
    if "pairs" in curve.columns and not curve["pairs"].any():
        columns = np.flatnonzero(~np.isin(finalists.names, definitions["feature"].to_list()))
    size = min(len(columns), max(best_size(curve, limit), len(finalists.keep)))
    order, shares = elimination.on_all_rows(finalists, referee, columns, list(curve["size"]), size)
    useful = tables.best_first(shares[:size])
    order[:size], shares[:size] = order[useful], shares[useful]
    wanted_more = best_size(curve) > size
    rows = []
    for place, (position, share) in enumerate(zip(order, shares, strict=True)):
        name, gain = finalists.names[position], f"{share:.1%} of the model's importance"
        if name in finalists.keep:
            rows.append(tables.protected(name, STAGE))
        elif place < size:
            reason = f"has {gain} among the {size} kept"
            rows.append(Verdict(name, True, STAGE, "selected", None, reason))
        elif wanted_more:
            reason = f"had {gain} when it was eliminated to meet the limit of {limit} features"
            rows.append(Verdict(name, False, STAGE, "limit", None, reason))
        else:
            reason = (
                f"had {gain} when it was eliminated; {size} features did as well on held-out rows"
            )
            rows.append(Verdict(name, False, STAGE, "eliminated", None, reason))
    reason = "with pairs screened inside each fold, the columns alone did as well on held-out rows"
    rest = [finalists.names[at] for at in np.setdiff1d(np.arange(finalists.width), columns)]
    rows += [Verdict(name, False, STAGE, "pairs_lost", None, reason) for name in rest]
    scores = pl.Series([*shares.tolist(), *[None] * len(rest)], dtype=pl.Float64)
    return tables.verdicts(rows).with_columns(score=scores)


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


def _while_hopeful(
    steps: Iterator[Outcome], seen: list[Outcome], referee: Referee, reference: Outcome, limit: int
) -> list[Outcome]:
    for outcome in steps:
        seen = [*seen, outcome]
        lowest = min(referee.cost(each, reference) for each in seen)
        if outcome.size <= limit and referee.cost(outcome, reference) > lowest + HOPELESS:
            break
    return seen


def _lowest_cost(
    outcomes: Sequence[Outcome], referee: Referee, reference: Outcome, limit: int
) -> float:
    costs = [referee.cost(each, reference) for each in outcomes if each.size <= limit]
    return min(costs, default=np.inf)
