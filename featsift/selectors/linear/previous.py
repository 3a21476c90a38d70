"""The terms behind an earlier selection's features. Their shapes are fitted again."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.messages.refit import Unavailable
from featsift.models.additive.export import Output
from featsift.models.additive.terms import Source, Term
from featsift.models.encoders.relearning import find_encoder
from featsift.models.encoders.target_mean import TargetMean
from featsift.selection import Selection
from featsift.selectors.auto.previous import find_class_position, find_obstacle
from featsift.selectors.linear.sources import list_columns


@dataclass(frozen=True)
class Earlier:
    """Both are by the names that the features had."""

    outputs: Mapping[str, Output] = field(default_factory=dict)
    unavailable: Mapping[str, Unavailable] = field(default_factory=dict)

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(dict.fromkeys(each.term for each in self.outputs.values()))


def carry_over(
    previous: Selection, data: CheckedData, monotone: Collection[str], how: Mapping[str, Any]
) -> Earlier:
    """A feature that was for trees gets a shape. `how` has this run's settings of target means."""
    now = {source.name: source for source in (*list_columns(data), *data.formulas)}
    outputs = {}
    unavailable = {}
    components: Counter[Term] = Counter()
    for feature in previous._chosen:
        if cause := find_obstacle(feature, previous, data):
            unavailable[feature.name] = Unavailable(cause)
            continue
        sources = _list_sources(feature, previous, data, how)
        term = Term(tuple(now.get(each.name, each) for each in sources))
        output = Output(term, components[term])
        if cause := _find_conflict(output, data, monotone):
            unavailable[feature.name] = Unavailable(cause)
        else:
            outputs[feature.name] = output
            components[term] += 1
    return Earlier(outputs, unavailable)


def _list_sources(
    feature: Feature, previous: Selection, data: CheckedData, how: Mapping[str, Any]
) -> list[Source]:
    if "axes" not in feature.parameters:
        encoder = find_encoder(feature)
        if isinstance(encoder, TargetMean):
            name = feature.parameters["fit"].get("source", feature.name)
            position = find_class_position(encoder, previous, data)
            return [replace(encoder, name=name, class_position=position, curve=(), **how)]
        return [encoder or feature]
    sources = []
    for axis in feature.parameters["axes"]:
        inputs = tuple(feature.inputs[at] for at in axis["inputs"])
        own = Feature(axis["name"], axis.get("kind", "column"), inputs, axis.get("parameters", {}))
        sources.append(find_encoder(own) or own)
    return sources


def _find_conflict(output: Output, data: CheckedData, monotone: Collection[str]) -> str | None:
    term = output.term
    if output.component > max(len(data.classes) - 2, 0):
        return "the target now has too few classes to need it"
    for name in (*term.inputs, *(source.name for source in term.sources)):
        if name in monotone and (term.is_table or term.label not in monotone):
            return f"it could undo the direction that monotone gives `{name}`"
        if data.types.get(name) == "duration":
            return f"the durations in `{name}` have no shape"
    if any(isinstance(each, TargetMean) and not each.cross_fit for each in term.sources):
        return "a linear model takes target means only with cross_fit"
    return None
