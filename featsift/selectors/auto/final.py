"""The last stage of `auto`: eliminate among the columns and generated features that are left."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import Feature, from_frame, inputs_of
from featsift.messages import reasons
from featsift.messages.text import counted
from featsift.model_selection.evaluator import Evaluator, Subset, as_subset
from featsift.models.encoders.relearning import find_encoder
from featsift.selectors.auto.confirmation import find_missed
from featsift.selectors.auto.generation import read_folds
from featsift.selectors.auto.path import (
    add_curve,
    choose_given_size,
    choose_size,
    make_ladder,
    read_curve,
    trace,
)
from featsift.selectors.auto.sufficiency import find_sufficient_size, is_sufficient_alone
from featsift.settings.auto import AutoConfig

STAGE = "rfecv"


@dataclass(frozen=True)
class BeyondGivenCurve(reasons.Reason):
    code = "eliminated"
    size: int

    def __str__(self) -> str:
        return f"eliminated, as the given rfecv_curve calls for {counted(self.size, 'feature')}"


def eliminate_finalists(
    evaluator: Evaluator,
    finalists: CheckedData,
    definitions: pl.DataFrame,
    max_features: int | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """An Elimination frame. The finalists were chosen on every row, so its scores are biased."""
    data = evaluator.data.keeping_formulas()
    columns = [name for name in data.names if name in finalists.types]
    computed = [name for name in finalists.names if name not in data.types]
    # An encoding is learned again in each fold. The others' values are taken as they are.
    encoders = {each.name: each for each in map(find_encoder, from_frame(definitions)) if each}
    subset = (*as_subset(columns), *(encoders.get(name) or Feature.raw(name) for name in computed))
    subsets = _list_subsets(subset, definitions, len(evaluator.splits))
    if computed:
        inputs = [name for name in inputs_of(chain(*subsets)) if name in data.types]
        given = finalists.only(name for name in computed if name not in encoders)
        wider = data.only([*columns, *inputs]).beside(given)
        evaluator = replace(evaluator, data=wider, given_splits=evaluator.splits)
    path = trace(
        evaluator, subsets, make_ladder(len(subset), config.step), config, limit=max_features
    )
    path = replace(path, sufficient_size=find_sufficient_size(evaluator, path, config))
    size = choose_size(evaluator, path, config, max_features or len(path.order))
    leaders = [each for each in subset if each.name in path.order[:1] and each.name in computed]
    may_stand_alone = size > 1 and leaders and not data.keep and leaders[0].name not in encoders
    if may_stand_alone and is_sufficient_alone(evaluator, path, leaders[0], config):
        path, size = replace(path, sufficient_size=1), 1
    shares: dict[str, float] = {}
    for step, importances in zip(path.steps, path.importances, strict=True):
        if step.size >= size:
            shares |= importances
    ranked = pl.DataFrame(
        [(name, shares[name], rank) for rank, name in enumerate(path.order, 1)],
        {"feature": pl.String, "score": pl.Float64, "rank": pl.Int64},
        orient="row",
    )
    is_sufficient = pl.col("rank") == (path.sufficient_size or 0)
    return add_curve(ranked, path, size).with_columns(sufficient=is_sufficient)


def _list_subsets(finalists: Subset, definitions: pl.DataFrame, folds: int) -> list[Subset]:
    """In place of the accepted features, which saw every row, each fold starts with its own."""
    accepted, by_fold = read_folds(definitions)
    if len(by_fold) != folds:
        return [finalists] * (folds + 1)
    fixed = tuple(each for each in finalists if each.name not in accepted)
    left_out = accepted.difference(each.name for each in finalists) | {each.name for each in fixed}
    room = len(finalists) - len(fixed)
    own = ([find_encoder(f) or f for f in found if f.name not in left_out] for found in by_fold)
    return [*((*fixed, *each[:room]) for each in own), finalists]


def support(
    elimination: pl.DataFrame, curve: pl.DataFrame, keep: Collection[str], max_features: int | None
) -> pl.DataFrame:
    """Verdicts, most useful first, with each feature's share of importance in its last fit."""
    measured, size = read_curve(elimination)
    given = choose_given_size(curve, measured, max_features or elimination.height)
    size = min(max(given or size, len(keep)), elimination.height)
    shares = dict(elimination.select("feature", pl.col("score").fill_null(0)).iter_rows())
    order = list(shares)
    kept = sorted(order[:size], key=lambda name: -shares[name])

    rows = []
    for place, name in enumerate([*kept, *order[size:]]):
        reason: reasons.Reason
        if name in keep:
            reason = reasons.NamedInKeep()
        elif place < size:
            reason = reasons.SurvivedElimination(shares[name], size)
        elif size == max_features:
            reason = reasons.EliminatedForLimit(shares[name], size)
        elif given:
            reason = BeyondGivenCurve(size)
        else:
            reason = reasons.EliminatedAtNoCost(shares[name], size)
        rows.append(Verdict.of(name, STAGE, reason))
    scores = pl.Series(np.array([shares[row.feature] for row in rows]), dtype=pl.Float64)
    return result_frames.verdicts(rows).with_columns(score=scores)


def confirm(
    verdicts: pl.DataFrame,
    evaluator: Evaluator,
    table: CheckedData,
    defined: Sequence[Feature],
    max_features: int | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """The verdicts, in which a dropped column is kept if all of a long table's rows need it."""
    names = result_frames.survivors(verdicts)
    room = (max_features or verdicts.height) - len(names)
    known = {each.name: each for each in defined}
    dropped = [name for name in verdicts["feature"][len(names) :] if name in table.types]
    # A column that came from a node of the user's has values for the sample alone.
    kept = tuple(known.get(n, Feature.raw(n)) for n in names if n in known or n in table.types)
    missed = find_missed(evaluator, table, kept, dropped, config) if room > 0 else {}
    if not missed:
        return verdicts
    rows = result_frames.verdicts_in(verdicts)
    restored = {
        name: Verdict.of(name, STAGE, reasons.ShownByAllRows(missed[name], evaluator.data.height))
        for name in list(missed)[:room]
    }
    rest = [row for row in rows[len(names) :] if row.feature not in restored]
    ordered = result_frames.verdicts([*rows[: len(names)], *restored.values(), *rest])
    scores = verdicts.select("feature", "score")
    return ordered.join(scores, on="feature", maintain_order="left")
