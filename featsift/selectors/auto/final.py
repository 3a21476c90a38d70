"""The last stage of `auto`: eliminate among the columns and generated features that are left."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import inputs_of
from featsift.messages import reasons
from featsift.model_selection.evaluator import Evaluator, as_subset
from featsift.selectors.auto.generation import Generated
from featsift.selectors.auto.path import (
    SearchPath,
    choose_given_size,
    choose_size,
    make_ladder,
    trace,
)
from featsift.selectors.auto.sufficiency import find_sufficient_size
from featsift.settings.auto import AutoConfig

STAGE = "rfecv"


def eliminate_finalists(
    evaluator: Evaluator,
    finalists: CheckedData,
    generated: Generated,
    limit: int,
    config: AutoConfig,
) -> SearchPath:
    """In place of the accepted features, which saw every row, each fold starts with its own.

    The columns were chosen on every row too, so the scores are biased by selection.
    """
    data = evaluator.data
    columns = [name for name in data.names if name in finalists.types]
    computed = [name for name in finalists.names if name not in data.types]
    accepted = {feature.name for feature in generated.accepted}.intersection(computed)
    fixed = as_subset([*columns, *(name for name in computed if name not in accepted)])
    own = generated.by_fold if accepted else [()] * len(evaluator.splits)
    taken = {feature.name for feature in fixed}
    subsets = [
        (*fixed, *(candidate for candidate in each[: len(accepted)] if candidate.name not in taken))
        for each in own
    ]
    subsets.append(as_subset([*columns, *computed]))
    if computed:
        inputs = inputs_of(candidate for each in own for candidate in each)
        wider = data.only([*columns, *inputs]).beside(finalists.only(computed))
        evaluator = replace(evaluator, data=wider, given_splits=evaluator.splits)
    sizes = make_ladder(len(subsets[-1]), config.step)
    path = trace(evaluator, subsets, sizes, config, limit=limit)
    return replace(path, sufficient_size=find_sufficient_size(evaluator, path, config))


def support(
    evaluator: Evaluator,
    path: SearchPath,
    curve: pl.DataFrame,
    limit: int,
    max_features: int | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """Verdicts, most useful first, with each feature's share of importance in its last fit."""
    keep = evaluator.data.keep
    size = choose_given_size(curve, path, limit) or choose_size(evaluator, path, config, limit)
    size = min(max(size, len(keep)), len(path.order))
    shares: dict[str, float] = {}
    for step, importances in zip(path.steps, path.importances, strict=True):
        if step.size >= size:
            shares |= importances
    kept = sorted(path.order[:size], key=lambda name: -shares[name])

    rows = []
    for place, name in enumerate([*kept, *path.order[size:]]):
        reason: reasons.Reason
        if name in keep:
            reason = reasons.NamedInKeep()
        elif place < size:
            reason = reasons.SurvivedElimination(shares[name], size)
        elif place >= limit and size == limit:
            reason = reasons.EliminatedForLimit(shares[name], limit, limit == max_features)
        else:
            reason = reasons.EliminatedAtNoCost(shares[name], size)
        rows.append(Verdict.of(name, STAGE, reason))
    scores = pl.Series(np.array([shares[row.feature] for row in rows]), dtype=pl.Float64)
    return result_frames.verdicts(rows).with_columns(score=scores)
