"""The last stage of `auto`: eliminate among the columns and generated features that are left."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import Feature, inputs_of
from featsift.messages import reasons
from featsift.model_selection.evaluator import Evaluator, as_subset
from featsift.models.encoders.relearning import find_encoder
from featsift.selectors.auto.confirmation import find_missed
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
    defined: Sequence[Feature],
    generated: Generated,
    limit: int | None,
    config: AutoConfig,
) -> SearchPath:
    """In place of the accepted features, which saw every row, each fold starts with its own.

    The columns were chosen on every row too, so the scores are biased by selection.
    """
    data = evaluator.data.keeping_formulas()
    columns = [name for name in data.names if name in finalists.types]
    computed = [name for name in finalists.names if name not in data.types]
    # An encoding is learned again in each fold. The others' values are taken as they are.
    encoders = {each.name: each for each in map(find_encoder, defined) if each}
    refit = (*as_subset(columns), *(encoders.get(name) or Feature.raw(name) for name in computed))
    accepted = {feature.name for feature in generated.accepted}
    pruned = accepted.difference(computed)
    accepted -= pruned
    fixed = tuple(each for each in refit if each.name not in accepted)
    left_out = pruned | {each.name for each in fixed}
    subsets = [
        (*fixed, *[each for each in own if each.name not in left_out][: len(accepted)])
        for own in generated.by_fold
    ]
    subsets.append(refit)
    if computed:
        inputs = [name for name in inputs_of(chain(*subsets)) if name in data.types]
        given = finalists.only(name for name in computed if name not in encoders)
        wider = data.only([*columns, *inputs]).beside(given)
        evaluator = replace(evaluator, data=wider, given_splits=evaluator.splits)
    sizes = make_ladder(len(subsets[-1]), config.step)
    path = trace(evaluator, subsets, sizes, config, limit=limit)
    return replace(path, sufficient_size=find_sufficient_size(evaluator, path, config))


def support(
    evaluator: Evaluator,
    path: SearchPath,
    curve: pl.DataFrame,
    max_features: int | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """Verdicts, most useful first, with each feature's share of importance in its last fit."""
    keep = evaluator.data.keeping_formulas().keep
    limit = max_features or len(path.order)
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
        elif size == max_features:
            reason = reasons.EliminatedForLimit(shares[name], size)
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
