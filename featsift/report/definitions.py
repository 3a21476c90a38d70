"""What a kept feature is, in words, down to the other rows that it reads."""

from typing import NamedTuple

from featsift.aggregates.catalog import list_aggregates
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, list_needed
from featsift.features.kinds import PAIRS
from featsift.report import timeline
from featsift.report.redaction import Redaction

MAX_PARTS = 6  # of one feature. A weighted sum may read hundreds


class Part(NamedTuple):
    """A feature from other rows: the kept one itself, or one that it is made of."""

    words: str | None  # None for the kept one, which has its own definition
    timeline: timeline.Timeline | None


def define(feature: Feature, data: CheckedData, redaction: Redaction) -> str | None:
    """None for a raw column."""
    feature = data.derived.get(feature.name, feature)
    if feature.kind == "column":
        return None
    if operands := _list_operands(feature, data):
        left, right = (define(each, data, redaction) for each in operands)
        return f"{left}, {PAIRS[feature.kind].words} {right}"
    words, catalog = redaction.describe(feature), data.summary.catalog
    for aggregate in list_aggregates([feature]).values():
        if aggregate.how == "lookup":
            words += ", taken to be known at all times"
        elif catalog and timeline.must_wait(aggregate, catalog):
            is_window = aggregate.span or aggregate.last
            words += f"{' for which' if is_window else ', as far as'} `{aggregate.column}` is known"
    return words


def list_parts(feature: Feature, data: CheckedData, redaction: Redaction) -> list[Part]:
    """Differences and ratios first, and then the aggregates that they are of."""
    if (catalog := data.summary.catalog) is None:
        return []
    needed = list_needed([feature], data.derived)
    needed = sorted(needed, key=lambda each: each.kind == "aggregate")[:MAX_PARTS]
    timed = {name: each for name, each in list_aggregates(needed).items() if each.how != "lookup"}
    defined = _list_operands(data.derived.get(feature.name, feature), data)
    parts = []
    for each in needed:
        words = f"`{each.name}` is {define(each, data, redaction)}."
        if each in defined and each.name in timed:
            words = f"`{each.name}`:"  # which only heads its timeline
        aggregate = timed.get(each.name)
        drawn = timeline.lay_out(aggregate, catalog, list(timed.values())) if aggregate else None
        parts.append(Part(None if each.name == feature.name else words, drawn))
    return parts


def _list_operands(feature: Feature, data: CheckedData) -> list[Feature]:
    """Of arithmetic on two aggregates, those two, whose names alone would not explain it."""
    operands = [data.derived[name] for name in feature.inputs if name in data.derived]
    are_aggregates = [each.kind for each in operands] == ["aggregate", "aggregate"]
    return operands if feature.kind in PAIRS and are_aggregates else []
