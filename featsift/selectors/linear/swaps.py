"""One column in the place of another: for substitutes, and so that the cheaper of two wins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.limits import list_forced_columns
from featsift.data.result_frames import best_first
from featsift.features.costs import sum_prices
from featsift.features.feature import Feature, inputs_of
from featsift.features.types import ARITHMETIC
from featsift.messages.frontier import CheaperServes
from featsift.model_selection.evaluator import as_subset
from featsift.models.additive.export import Output
from featsift.models.additive.terms import Source, Term
from featsift.selectors import substitutes
from featsift.selectors.linear.sources import list_columns
from featsift.selectors.linear.validation import Validator

EQUAL_LOSS = 0.003  # the share of the error by which a cheaper column may do worse
EQUAL_Z = 2.5


class Swap(NamedTuple):
    old: str
    new: str
    similarity: float


def find_cheaper(validator: Validator, outputs: Sequence[Output]) -> dict[str, CheaperServes]:
    """The columns of these shapes for which a cheaper one serves as well on held-out rows."""
    evaluator = validator.evaluator
    data = evaluator.data
    prices = {name: sum_prices([name], data.costs) for name in data.names}
    forced = set(list_forced_columns(data))
    used = [name for name in inputs_of(each.term for each in outputs) if name not in forced]
    reference = validator.cross_validate(outputs)
    found = {}
    for old in sorted(used, key=prices.__getitem__, reverse=True):
        cheaper = [name for name in data.names if prices[name] < prices[old]]
        for swap in _list_swaps(validator, old, cheaper):
            changed = _swap(validator, outputs, outputs, swap)
            if changed is None or evaluator.deadline.passed:
                continue
            excess = evaluator.compare(validator.cross_validate(changed), reference)
            if excess.lower(EQUAL_Z * swap.similarity**2) <= EQUAL_LOSS:
                found[old] = CheaperServes(swap.new, prices[old], prices[swap.new])
                outputs = changed
                break
    return found


def measure_worth(
    validator: Validator, outputs: Sequence[Output], features: Sequence[Feature]
) -> dict[str, substitutes.Worth]:
    """For a report: the leading features, each with its best substitutes."""
    count = substitutes.REPORTED_FEATURES
    losses = {
        feature.name: _measure_loss(validator, outputs, [o for o in outputs if o != output])
        for output, feature in zip(outputs[:count], features, strict=False)
    }
    swaps = find_substitutes(validator, outputs, features, count)
    return substitutes.list_worth(validator.evaluator, losses, swaps)


def find_substitutes(
    validator: Validator,
    outputs: Sequence[Output],
    features: Sequence[Feature],
    max_features: int | None = None,
) -> pl.DataFrame:
    """A Substitutes frame. Each swap is scored with every shape fitted again."""
    data = validator.evaluator.data
    used = inputs_of(features)
    unused = [name for name in data.names if name not in used]
    measure_loss = partial(_measure_loss, validator, outputs)
    rows = []
    for output, feature in zip(outputs[:max_features], features, strict=False):
        found = [
            (each.feature, 1.0, 0.0, 0.0, each.related)
            for each in data.set_aside
            if each.code == "duplicate" and each.related in feature.inputs
        ]
        for old in feature.inputs:
            for swap in _list_swaps(validator, old, unused):
                if changed := _swap(validator, outputs, [output], swap):
                    found.append((swap.new, swap.similarity, *measure_loss(changed), old))
        if found:
            dropped, _ = measure_loss([each for each in outputs if each != output])
            found.sort(key=lambda row: np.nan_to_num(row[2], nan=np.inf))
            rows += [(feature.name, *row[:-1], dropped, row[-1]) for row in found]
    return substitutes.tabulate(rows)


def _measure_loss(
    validator: Validator, outputs: Sequence[Output], changed: Sequence[Output]
) -> tuple[float, float]:
    if validator.evaluator.deadline.passed:
        return np.nan, np.nan
    reference, result = map(validator.cross_validate, (outputs, changed))
    return substitutes.compare_scores(validator.evaluator, result, reference)


def _list_swaps(validator: Validator, old: str, names: Sequence[str]) -> Iterator[Swap]:
    """The columns that are most like this one."""
    evaluator = validator.evaluator
    (row,) = substitutes.compare_features(
        evaluator.data, as_subset([old]), as_subset(names), evaluator.learner.seed
    )
    for at in best_first(row)[: substitutes.MAX_SUBSTITUTES]:
        if row[at] >= substitutes.WORTH_A_TRIAL:
            yield Swap(old, names[at], float(row[at]))


def _swap(
    validator: Validator, outputs: Sequence[Output], changing: Sequence[Output], swap: Swap
) -> list[Output] | None:
    """The outputs, with the swap made in those that are `changing`; None if it cannot be."""
    data = validator.evaluator.data
    changed = []
    for output in outputs:
        sources = output.term.sources
        if output in changing:
            swapped = (_swap_in_source(data, source, swap) for source in sources)
            sources = tuple(dict.fromkeys(filter(None, swapped)))
            if len(sources) < len(output.term.sources):
                return None
        changed.append(Output(Term(sources), output.component))
    return list(dict.fromkeys(changed))


def _swap_in_source(data: CheckedData, source: Source, swap: Swap) -> Source | None:
    if swap.old not in source.inputs:
        return source
    if source.name == swap.old:
        return next(iter(list_columns(data.only([swap.new]))), None)
    types = {data.types[swap.old], data.types[swap.new]}
    if not isinstance(source, Feature) or not types <= ARITHMETIC or swap.new in source.inputs:
        return None
    inputs = tuple(swap.new if name == swap.old else name for name in source.inputs)
    return replace(source, name=f"{source.name} with {swap.new} for {swap.old}", inputs=inputs)
