"""What the report says of each kept feature, and of each size of the frontier."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.evaluation import Evaluation
from featsift.features.notation import show_numbers
from featsift.messages.text import find_sign
from featsift.model_selection import nested
from featsift.report import certainty, definitions, grid, sentences, sparkline
from featsift.report.redaction import Redaction
from featsift.report.relations import Crossing, Relation, relate, show_means
from featsift.selection import Selection
from featsift.selectors.substitutes import Worth

MAX_FEATURES = 200  # the rest are in the table of decisions
_CLEAR_Z = 2.0  # standard errors, within which a change of the score may be noise

Plot = sparkline.Sparkline | sparkline.Dots | grid.Grid


class Row(NamedTuple):
    name: str
    definition: str | None  # of a generated feature
    parts: list[definitions.Part]
    direction: str
    plots: list[Plot]
    worth: list[str]
    reason: str
    votes: certainty.Votes | None


class Size(NamedTuple):
    size: int
    score: str
    added: list[str]
    removed: list[str]


def explain_features(
    artifacts: Mapping[str, Any], evaluation: Evaluation | None, redaction: Redaction
) -> list[Row]:
    selection: Selection = artifacts["selection"]
    features = selection._chosen[:MAX_FEATURES]
    reasons = dict(selection.decisions.filter("kept").select("feature", "reason").iter_rows())
    votes = certainty.count_votes(selection.features, evaluation) if evaluation else {}
    worths = artifacts.get("feature_worth", {})
    data: CheckedData = artifacts["checked_data"]
    return [
        Row(
            name=feature.name,
            definition=definitions.define(feature, data, redaction),
            parts=definitions.list_parts(feature, data, redaction),
            direction=sentences.describe(relation),
            plots=_draw(relation, data),
            worth=list(_describe_worth(worths[feature.name])) if feature.name in worths else [],
            reason=reasons[feature.name],
            votes=votes.get(feature.name),
        )
        for feature, relation in zip(features, relate(data, features, redaction), strict=True)
    ]


def list_sizes(selection: Selection) -> Iterator[Size]:
    """Each size's score, with an error as a positive number, and its change from the last set."""
    frontier = selection.frontier
    worst = min(frontier["score"].drop_nulls(), default=None)
    digits = nested.decimals({"selected": worst, "constant": None})
    before: list[str] = []
    for row in frontier.iter_rows(named=True):
        score = "not scored"
        if row["score"] is not None:
            value = find_sign(row["metric"]) * row["score"]
            score = f"{value:z,.{digits}f}"
            if not row["measured"]:
                score = f"about {score} (estimated from the sizes around it)"
        added = [name for name in row["features"] if name not in before]
        yield Size(row["size"], score, added, [n for n in before if n not in row["features"]])
        before = row["features"]


def _draw(relation: Relation | Crossing, data: CheckedData) -> list[Plot]:
    means, outcome = relation.means, relation.outcome
    if isinstance(relation, Relation) and relation.by_presence is not None:
        means = means.append(relation.by_presence.take(np.array([1])))
    if len(means.values) < 2 or not len(relation.means.values):
        return []
    measures = [sparkline.Measure(outcome.words, means, outcome.show, outcome.limits)]
    if relation.shape is not None:
        measures.append(sparkline.Measure(_name_shape(data), relation.shape, show_means))
    if isinstance(relation, Crossing):
        return [grid.lay_out(each, relation) for each in measures]
    axis = relation.axis
    order = np.arange(len(axis)) if axis.is_ordered else np.argsort(-relation.means.values)
    return [sparkline.lay_out(each, axis, order) for each in measures]


def _name_shape(data: CheckedData) -> str:
    if len(data.classes) > 2:
        return "its shape, which each class weights in its own way"
    total = f"log-odds of `{data.classes[1]}`" if data.classes else "prediction"
    return f"what it adds to the {total}"


def _describe_worth(worth: Worth) -> Iterator[str]:
    if not math.isfinite(worth.loss):
        return
    metric = nested.plain_name(worth.metric)

    def change(loss: float, standard_error: float) -> str:
        if not loss:
            return "no change"
        (amount,) = show_numbers([float(f"{abs(loss):.2g}")])
        direction = "down" if loss * find_sign(worth.metric) > 0 else "up"
        doubt = "" if abs(loss) > _CLEAR_Z * standard_error else ", within noise"
        return f"{metric} {direction} by {amount}{doubt}"

    yield f"Without it: {change(worth.loss, worth.standard_error)}."
    swaps = []
    for row in worth.substitutes.drop_nulls("loss").iter_rows(named=True):
        place = "" if row["replaces"] == row["feature"] else f" in place of `{row['replaces']}`"
        swaps.append(f"`{row['substitute']}`{place} ({change(row['loss'], row['standard_error'])})")
    if swaps:
        yield f"Substitutes: {', '.join(swaps)}."
    elif worth.substitutes.is_empty():
        yield "Substitutes: none."
