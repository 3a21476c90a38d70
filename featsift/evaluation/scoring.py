"""The evaluation of a running graph's selection, on the folds of a plan."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.extending import add_needed
from featsift.dataflows.edges import RUNS, is_ours
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import listed
from featsift.evaluation import across_folds, scenarios, verdict
from featsift.evaluation.plan import Plan
from featsift.evaluation.result import Evaluation
from featsift.evaluation.running import HeldOut, hold_out, start_ahead
from featsift.execution.budget import with_share
from featsift.model_selection import leaks
from featsift.model_selection.leaks import TargetLeak
from featsift.selection.result import as_selection


def start_folds(run: RunningGraph, plan: Plan) -> Plan:
    """Let a cluster work on the folds while this machine selects on all rows."""
    if run.settings.scheduler is None or not is_ours(run.nodes["evaluation"]):
        return plan
    graph = run.for_other_rows()
    started = start_ahead({"": graph}, graph, plan.data, plan.folds, plan.frontier)
    return plan._replace(started=started)


def in_folds(run: RunningGraph, plan: Plan) -> Evaluation:
    """Repeat the selection on each fold's training rows, with the user's nodes, and score it."""
    data, folds, final, on_fold, frontier, started, found = plan
    graph = run.for_other_rows()
    found = leaks.find_in_columns(data) if found is None else found
    others = scenarios.foresee(data, folds, found)
    likely = [*others, *scenarios.for_later_rows(data, folds, final._chosen if final else ())]
    announce = scenarios.announce_folds(
        on_fold, "evaluating", len(folds), scenarios.count_folds(likely)
    )
    with with_share(2 / (2 + len(others))):
        held = hold_out({"": graph}, graph, data, folds, announce, frontier, started)[""]
    usual = across_folds.list_usual_features(held.selections, final)
    extended = add_needed(held.evaluator.data, final._list_derived() if final else ())
    generated = leaks.find_in_features(extended if data.is_unextended else data, usual)
    if generated:
        others = [each for each in others if each.name != scenarios.WITHOUT]
        others = [*scenarios.without_leaks(data, folds, [*found, *generated]), *others]
    others += scenarios.for_later_rows(data, folds, usual)
    outcomes = scenarios.run(graph, others, on_fold)
    chosen = [selection.features for selection in held.selections]
    models = {"selected": held.selected, "all": held.everything, "constant": held.constant}
    scores = pl.DataFrame(
        [
            (model, fold, result.score)
            for model, each in models.items()
            for fold, result in enumerate(each)
        ],
        {"model": pl.String, "fold": pl.Int64, "score": pl.Float64},
        orient="row",
    ).fill_nan(None)
    result = Evaluation(
        scores=scores,
        frequencies=across_folds.count_features(held.selections),
        metric=held.metric,
        difference=held.gain.difference,
        interval=(held.gain.low, held.gain.high),
        outcome=held.gain.outcome,
        beats_constant=held.beats_constant,
        mean_features=float(np.mean([len(names) for names in chosen])),
        verdict="",
        conclusive=held.conclusive,
        families=across_folds.count_families(
            replace(held.evaluator, data=extended), held.selections, final
        ),
        target_scores=across_folds.score_targets(held.evaluator, *models.values()),
        skill=held.skill.selected,
        all_columns_skill=held.skill.everything,
        retained_skill=held.skill.retained,
        retained_interval=(held.skill.low, held.skill.high),
        scenarios=scenarios.tabulate(outcomes),
        time_limit=str(held.time_limit) if held.time_limit else "",
        warnings=_gather_warnings(graph, data, held, generated),
    )
    if frontier:
        curve = across_folds.score_frontier(held.evaluator, held.selections)
        result = replace(result, frontier=curve)
    previous = graph.settings.previous and as_selection(graph.settings.previous)
    result = verdict.add(result, held, data, [*found, *generated], outcomes, previous)
    return _note_fixed_values(result, graph)


def _note_fixed_values(result: Evaluation, graph: RunningGraph) -> Evaluation:
    """Name the overrides and the replacements that took no notice of a fold's rows."""
    fixed = [
        name
        for name in sorted(graph.find_sources("selection", RUNS))
        if (node := graph.nodes[name]).tags.get("internal") != "true"
        and not graph.depends_on_rows(name)
        and (name in graph.overrides or (not is_ours(node) and _decides(graph, name)))
    ]
    if not fixed:
        return result
    note = (
        f"Every fold used the same {listed(fixed)}. If you chose that with these rows in view, "
        "the score is optimistic."
    )
    return replace(result, verdict=f"{result.verdict} {note}", notes=(*result.notes, note))


def _decides(graph: RunningGraph, name: str) -> bool:
    """Whether a node of the user's replaces an artifact, or is one of the settings' methods."""
    return "stage" in graph.nodes[name].tags or name in graph.settings._list_methods()


def _gather_warnings(
    graph: RunningGraph, data: CheckedData, held: HeldOut, generated: Sequence[TargetLeak]
) -> list[str]:
    """Those of the whole table, and then those that at least half of the folds' selections had."""
    made = graph.execute(["data_warnings"], overrides={"checked_data": data})
    warnings = [*made["data_warnings"], *map(str, generated)]
    folds = len(held.selections)
    counts = Counter(text for each in held.selections for text in each.warnings)
    for text, count in counts.items():
        if 2 * count >= folds and text not in warnings:
            warnings.append(f"In {count} of {folds} folds: " * (count < folds) + text)
    return warnings
