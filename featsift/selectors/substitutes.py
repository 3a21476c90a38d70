"""The columns that could stand in for each kept feature, and what the swap would cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.features.feature import Feature, distinctly_named, inputs_of
from featsift.features.types import ARITHMETIC
from featsift.model_selection.evaluator import CVResult, Evaluator, Subset, as_subset, fit_subset
from featsift.model_selection.subsampling import use_one_fold_if_long
from featsift.models.encoders.relearning import find_encoder
from featsift.stats.similarity import measure_similarity

WORTH_A_TRIAL = 0.5  # the least similarity at which a swap is tried
SAME_FAMILY = 0.8  # the least at which two features count as saying the same
MAX_SUBSTITUTES = 3  # of one feature, or of one of its inputs
MAX_ROWS = 5000  # on which similarity is measured
REPORTED_FEATURES, REPORTED_SWAPS = 12, 2  # each takes a cross-validation

_SCHEMA = {
    "feature": pl.String,
    "substitute": pl.String,
    "similarity": pl.Float64,
    "loss": pl.Float64,
    "standard_error": pl.Float64,
    "loss_if_dropped": pl.Float64,
    "replaces": pl.String,
}


class Swap(NamedTuple):
    substitute: str
    similarity: float
    replaces: str  # the feature itself, or one of its inputs
    result: Feature  # what then takes the feature's place


class Worth(NamedTuple):
    """How far the score falls without a feature, and its rows of a Substitutes frame."""

    metric: str
    loss: float
    standard_error: float
    substitutes: pl.DataFrame


def compare_features(data: CheckedData, left: Subset, right: Subset, seed: int) -> np.ndarray:
    """The similarity of each feature of `left` (rows) to each of `right`, on a sample of rows."""
    if not left or not right:
        return np.zeros((len(left), len(right)))
    drawn = subsample_rows(data, np.arange(data.height), MAX_ROWS, seed)
    sample = data.take(drawn, data.positions(inputs_of([*left, *right])))
    rows = np.arange(sample.height)
    (first,), (second,) = (fit_subset(sample, side, rows, rows) for side in (left, right))
    return measure_similarity(first, second)


def add_inputs(features: Sequence[Feature]) -> Subset:
    """The features, and then those of their raw columns that are not features themselves."""
    return tuple(dict.fromkeys([*features, *as_subset(inputs_of(features))]))


def measure_worth(evaluator: Evaluator, sources: Mapping[str, Feature]) -> dict[str, Worth]:
    """For a report: the leading features, each with its most similar substitutes only."""
    evaluator = use_one_fold_if_long(evaluator)
    swaps = find_substitutes(evaluator, sources, REPORTED_FEATURES, REPORTED_SWAPS)
    chosen, leading = list(sources.values()), list(sources.items())[:REPORTED_FEATURES]
    losses = {name: _measure_loss(evaluator, chosen, source, ()) for name, source in leading}
    metric = evaluator.learner.metric.name(evaluator.data)
    return {
        name: Worth(metric, *loss, swaps.filter(feature=name).head(REPORTED_SWAPS))
        for name, loss in losses.items()
    }


def find_substitutes(
    evaluator: Evaluator,
    sources: Mapping[str, Feature],
    max_features: int | None = None,
    max_swaps: int | None = None,
) -> pl.DataFrame:
    """A Substitutes frame: in the order of the features, and for each the cheapest swap first.

    `sources` has what the evaluator's model takes for each feature: itself, or a shape's source.
    """
    data, chosen = evaluator.data, list(sources.values())
    taken = {each.name for each in chosen}
    unused = [name for name in data.names if name not in taken]
    parts = add_inputs(chosen)
    matrix = compare_features(data, parts, as_subset(unused), evaluator.learner.seed)
    similar = {
        part.name: {unused[at]: row[at] for at in best_first(row) if row[at] >= WORTH_A_TRIAL}
        for part, row in zip(parts, matrix, strict=True)
    }
    rows = []
    for name, feature in list(sources.items())[:max_features]:
        swaps = list(_list_swaps(data, feature, similar))
        swaps = sorted(swaps, key=lambda swap: -swap.similarity)[:max_swaps]
        duplicates = [
            Swap(each.feature, 1.0, each.related, feature)
            for each in data.summary.set_aside
            if each.code == "duplicate" and each.related and each.related in feature.inputs
        ]
        if not swaps and not duplicates:
            continue
        dropped, _ = _measure_loss(evaluator, chosen, feature, ())
        found = []
        for swap in (*duplicates, *swaps):
            loss = _measure_loss(evaluator, chosen, feature, (swap.result,))
            found.append((name, *swap[:2], *loss, dropped, swap.replaces))
        rows += sorted(found, key=lambda row: np.nan_to_num(row[3], nan=np.inf))
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def _list_swaps(
    data: CheckedData, feature: Feature, similar: dict[str, dict[str, float]]
) -> Iterator[Swap]:
    """A column may take the place of the feature, or of a number in its formula."""
    for name, similarity in list(similar[feature.name].items())[:MAX_SUBSTITUTES]:
        yield Swap(name, similarity, feature.name, Feature.raw(name))
    if feature.kind == "column" or find_encoder(feature):
        return
    for old in (name for name in feature.inputs if data.types[name] in ARITHMETIC):
        numbers = [name for name in similar[old] if data.types[name] in ARITHMETIC]
        for new in [name for name in numbers if name not in feature.inputs][:MAX_SUBSTITUTES]:
            inputs = tuple(new if name == old else name for name in feature.inputs)
            (changed,) = distinctly_named(
                [replace(feature, inputs=inputs)], [*data.names, *similar]
            )
            yield Swap(new, similar[old][new], old, changed)


def _measure_loss(
    evaluator: Evaluator, chosen: Sequence[Feature], old: Feature, new: Subset
) -> tuple[float, float]:
    """How far the score falls with `new` in the place of `old`, and the standard error of that."""

    def cross_validate(subset: Subset) -> CVResult:
        return evaluator.cross_validate([subset] * len(evaluator.splits))

    if evaluator.deadline.passed:
        return np.nan, np.nan
    at = chosen.index(old)
    reference = cross_validate(tuple(chosen))
    result = cross_validate((*chosen[:at], *new, *chosen[at + 1 :]))
    if evaluator.deadline.passed:  # a fit may have been cut short
        return np.nan, np.nan
    loss = reference.score - result.score
    relative = evaluator.compare(result, reference)
    return loss, relative.standard_error * abs(loss / relative.mean) if relative.mean else 0.0
