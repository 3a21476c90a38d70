"""From the linear search's path to a verdict on each column, and so to a `Selection`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.limits import Limits
from featsift.decisions import conclusion
from featsift.features.feature import Feature
from featsift.messages import linear, reasons
from featsift.messages.cautions import Caution
from featsift.messages.frontier import BeyondSize
from featsift.messages.reasons import Reason
from featsift.messages.refit import ChangedSincePrevious
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.model_selection.evaluator import Evaluator
from featsift.models.additive.calibration import calibrate_intercept, weight_as_table
from featsift.selection import Selection
from featsift.selection.frontier import Frontier
from featsift.selection.outcomes import find_shapes
from featsift.selectors.frontier import Tracer, measure_points
from featsift.selectors.linear.path import LinearPath, Step
from featsift.selectors.linear.previous import Earlier
from featsift.settings import Settings

STAGE = "shapes"


@dataclass(frozen=True, kw_only=True)
class _Traced(Tracer):
    """The search has been through every size already."""

    frontier: Frontier

    def trace(self, chosen: Sequence[Feature], others: Sequence[Feature]) -> Frontier:
        return self.frontier


def conclude(
    data: CheckedData,
    path: LinearPath,
    earlier: Earlier,
    evaluator: Evaluator,
    warnings: Sequence[str],
    settings: Settings,
) -> Selection:
    """No raw column is a feature, so `keep` passes from each column to its shape."""
    keep = data.keeping_formulas().keep
    frontier = _make_frontier(data, path)
    outcomes = dict(_explain_chosen(path, keep, earlier))
    forced = frozenset(name for name, each in outcomes.items() if each == reasons.NamedInKeep())
    limits = Limits(settings.max_features, settings.max_inputs, settings.max_cost, data.costs)
    changes = _list_changes(path, earlier, outcomes, limits, settings)
    outcomes |= _explain_sources(data, path, limits, settings)
    shapes = {each.name: each for each in (*frontier.list_definitions(), *path.chosen.features)}
    for feature in shapes.values():
        reason = changes.dropped.get(feature.name) or BeyondSize(path.chosen.size)
        outcomes.setdefault(feature.name, reason)
    cautions: list[Caution] = [changes] if changes.dropped or changes.added else []
    if durations := [name for name in data.names if data.types[name] == "duration"]:
        cautions.append(linear.DurationsHaveNoShape(durations))
    is_blocked = any(isinstance(outcomes.get(name), reasons.OverLimit) for name in path.informative)
    return conclusion.conclude(
        replace(data, keep=forced, kept_formulas=frozenset()),
        [*shapes.values(), *data.formulas],
        [],
        result_frames.verdicts(Verdict.of(name, STAGE, each) for name, each in outcomes.items()),
        [*warnings, *cautions],
        settings,
        evaluator.workers,
        signal=path.chosen.size > len(forced) or bool(path.informative & keep) or is_blocked,
        tracer=_Traced(evaluator, (), frontier=frontier),
    )


def find_intercept(data: CheckedData, step: Step) -> float:
    """The intercept for the whole table, even if `max_rows` drew more of a rare class."""
    (intercept,) = step.intercepts
    if "enrichment" not in data.table:
        return intercept
    margins = np.zeros(data.height)
    for values in compute_for_training(data, step.features):
        margins += values.to_numpy()
    return calibrate_intercept(weight_as_table(data), margins)


def _make_frontier(data: CheckedData, path: LinearPath) -> Frontier:
    steps = {step.size: step for step in path.steps if step.size}
    points = measure_points(lambda size: steps[size].scores, steps)
    sets = [step.features for step in steps.values()]
    return Frontier.of(sets, data.types, data.costs, path.metric, points)


def _explain_chosen(
    path: LinearPath, keep: frozenset[str], earlier: Earlier
) -> Iterator[tuple[str, Reason]]:
    chosen = path.chosen
    for output, feature, share in zip(chosen.outputs, chosen.features, chosen.shares, strict=True):
        if not output.term.is_table and not output.component and output.term.label in keep:
            yield feature.name, reasons.NamedInKeep()
        elif output in earlier.outputs.values():
            yield feature.name, linear.StaysInTheModel(share)
        else:
            yield feature.name, linear.InTheModel(share)


def _explain_sources(
    data: CheckedData, path: LinearPath, limits: Limits, settings: Settings
) -> dict[str, Reason]:
    """A reason for each column and formula, none of which is a feature as it stands."""
    chosen = path.chosen.features
    users = find_shapes(chosen)

    def explain(source: Feature) -> Reason:
        name = source.name
        if name in users:
            return linear.Shaped(users[name])
        if data.types.get(name) == "duration":
            return reasons.UnusableType("duration")
        if name in path.outpriced:
            return path.outpriced[name]
        if name in path.failed:
            return linear.DoesNotHold(data.time is not None)
        if name not in path.informative and name not in path.wanted:
            return linear.NoShapeHelps()
        binding = limits if name in path.wanted else replace(limits, max_features=None)
        direction = (settings.monotone or {}).get(name)
        return binding.find_broken([*chosen, source]) or linear.AddsTooLittle(direction)

    return {each.name: explain(each) for each in (*map(Feature.raw, data.names), *data.formulas)}


def _list_changes(
    path: LinearPath, earlier: Earlier, kept: dict[str, Reason], limits: Limits, settings: Settings
) -> ChangedSincePrevious:
    chosen = path.chosen
    dropped: dict[str, Reason] = dict(earlier.unavailable)
    for name, output in earlier.outputs.items():
        if output not in chosen.outputs:
            cheaper = [
                path.outpriced[each] for each in output.term.inputs if each in path.outpriced
            ]
            is_full = chosen.size == settings.max_features and output.term.label in path.wanted
            # The search looks beyond max_features, but never beyond the limits on columns.
            broken = replace(limits, max_features=None).find_broken([*chosen.features, output.term])
            if cheaper:
                dropped[name] = cheaper[0]
            elif broken and not is_full:
                dropped[name] = linear.NoLongerFits(broken)
            else:
                dropped[name] = linear.NoLongerAdds(is_full)
    pairs = zip(chosen.outputs, chosen.features, strict=True)
    added = {f.name: kept[f.name] for output, f in pairs if output not in earlier.outputs.values()}
    count = len(earlier.outputs) + len(earlier.unavailable)
    return ChangedSincePrevious(count, dropped, added if settings.previous is not None else {})
