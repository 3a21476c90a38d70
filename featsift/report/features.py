"""What the report says of each kept feature, and of each size of the frontier."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.evaluation import Evaluation
from featsift.messages.text import find_sign
from featsift.model_selection import nested
from featsift.report import certainty, sparkline
from featsift.report.redaction import Redaction
from featsift.report.relations import Relation, relate, show_numbers
from featsift.selection import Selection
from featsift.selectors.substitutes import Worth

MAX_FEATURES = 200  # the rest are in the table of decisions
_CLEAR_Z = 2.0  # standard errors, within which a change of the score may be noise


class Row(NamedTuple):
    name: str
    kind: str
    definition: str | None  # of a generated feature
    direction: str
    plots: list[sparkline.Sparkline]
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
    relations = relate(artifacts["checked_data"], features, redaction)
    derived = artifacts["checked_data"].derived
    features = tuple(derived.get(feature.name, feature) for feature in features)
    return [
        Row(
            name=feature.name,
            kind=feature.kind.replace("_", " "),
            definition=None if feature.kind == "column" else redaction.describe(feature),
            direction=relation.describe(),
            plots=_draw(relation, artifacts["checked_data"]),
            worth=list(_describe_worth(worths[feature.name])) if feature.name in worths else [],
            reason=reasons[feature.name],
            votes=votes.get(feature.name),
        )
        for feature, relation in zip(features, relations, strict=True)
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
            score = f"{'' if row['measured'] else '≈ '}{value:z,.{digits}f}"
        added = [name for name in row["features"] if name not in before]
        yield Size(row["size"], score, added, [n for n in before if n not in row["features"]])
        before = row["features"]


def _draw(relation: Relation, data: CheckedData) -> list[sparkline.Sparkline]:
    labels, means, outcome = relation.labels, relation.means, relation.outcome
    joined = len(labels) if relation.is_ordered else 0
    if relation.by_presence is not None:
        labels = [*labels, "missing"]
        means = means.append(relation.by_presence.take(np.array([1])))
    plots = [sparkline.lay_out(outcome.words, labels, means, outcome.show, joined=joined)]
    if (shape := relation.shape) is not None:
        title = _name_shape(data)
        plots.append(
            sparkline.lay_out(
                title, labels, shape, show_numbers, joined=joined, has_intervals=False
            )
        )
    return [each for each in plots if each]


def _name_shape(data: CheckedData) -> str:
    if len(data.classes) > 2:
        return "its shape, which each class weights in its own way"
    return f"its term in the {f'log-odds of `{data.classes[1]}`' if data.classes else 'prediction'}"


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
