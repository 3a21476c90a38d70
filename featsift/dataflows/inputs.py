"""The checked data, and what every stage needs beside it."""

from dataclasses import replace
from typing import Any

from featsift import reading
from featsift.data import record, sampling
from featsift.data.attaching import name_target
from featsift.data.checking import check
from featsift.data.dataset import CheckedData
from featsift.data.limits import require_affordable
from featsift.dataflows.artifact import artifact
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.model_selection import diagnostics
from featsift.model_selection.evaluator import Evaluator
from featsift.models.boosting import LightGBM, Model
from featsift.models.estimator import Estimator
from featsift.models.learner import Learner
from featsift.models.metrics import Metric
from featsift.models.ridge import fit_tuned_ridge
from featsift.reading.sparse import SparseTable, is_sparse
from featsift.selection.result import get_previous_targets
from featsift.selectors import sparse_input
from featsift.settings.other_rows import list_keys
from featsift.settings.registry import require_basic_task


@artifact("input", internal=True)
def read_options(
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | int | None,
    header: bool | None,
    date_format: str | dict | None,
    header_row: int | None,
    data_rows: str | None,
    quotes: bool | None,
) -> reading.ReadOptions:
    """What the user has said about how the table is written."""
    return reading.ReadOptions(
        separator, decimal, encoding, sheet, header, date_format, header_row, data_rows, quotes
    )


@artifact("input")
def checked_data(
    data: Any,
    read_options: reading.ReadOptions,
    target: Any,
    task: str | None,
    keep: tuple,
    exclude: tuple,
    groups: str | None,
    time: str | None,
    weights: str | None,
    event: str | None,
    categorical: tuple,
    formulas: dict | None,
    time_features: bool,
    entity: str | None,
    horizon: str | None,
    related: Any,
    costs: dict | None,
    max_cost: float | None,
    monotone: dict | None,
    previous: Any,
    max_rows: int | None,
    seed: int,
) -> CheckedData:
    """The usable rows and columns of the table, with the target, groups, times and weights."""
    data, target, event = name_target(data, target, get_previous_targets(previous), task, event)
    roles = {"groups": groups, "time": time, "weights": weights, "event": event}
    has_other_rows = bool(entity or horizon or related)
    if has_other_rows and (is_sparse(data) or isinstance(data, SparseTable)):
        raise FeatsiftError("a sparse matrix has no other rows to use. Pass a frame with its keys.")
    tables = record.read_related(related or {})

    @reading.copying_once()
    def check_table(table: Any, exclude: tuple, costs: dict | None) -> CheckedData:
        source = reading.with_options(table, read_options)
        sample = sampling.draw(
            source,
            target,
            roles,
            task=task,
            max_rows=max_rows,
            seed=seed,
            categorical=categorical,
            keys=list_keys(entity, related),
        )
        checked = check(
            replace(sample.table, index=reading.list_index(source)),
            target,
            task=task,
            keep=keep,
            exclude=exclude,
            categorical=categorical,
            formulas=formulas,
            time_features=time_features,
            costs=costs,
            entity=entity if horizon else None,
            related_columns=record.list_sources(tables) if has_other_rows else None,
            **roles,
        )
        checked = sample.placed(checked)
        if has_other_rows:
            checked = record.with_record(
                checked, sample, related or {}, tables, time=time, entity=entity, horizon=horizon
            )
        require_affordable(checked, max_cost)
        return checked

    return sparse_input.check_input(
        data,
        check_table,
        target=target,
        roles=roles,
        named=[*keep, *categorical, *(monotone or {})],
        formulas=formulas,
        previous=previous,
        exclude=exclude,
        costs=costs,
        seed=seed,
    )


@artifact("input", internal=True)
def data_warnings(checked_data: CheckedData) -> list[str]:
    """What was done to the input, and what looks wrong with it."""
    return diagnostics.about_data(checked_data)


@artifact("input", internal=True)
def workers(n_jobs: int, scheduler: str | None, time_budget: float | None) -> Workers:
    """Where folds and blocks run, and until when."""
    return Workers.starting_now(n_jobs, scheduler, time_budget)


@artifact("input", internal=True)
def learner(
    checked_data: CheckedData,
    model: str,
    estimator: Any,
    metric: Any,
    seed: int,
    oversampling: str,
    preset: str,
) -> Learner:
    """The model and the metric."""
    if model == "linear":
        require_basic_task('model="linear"', checked_data.task)
    if preset in ("classic", "paper"):
        require_basic_task(f"the preset {preset}", checked_data.task)
    usual: Model = fit_tuned_ridge if model == "linear" else LightGBM()
    fit = usual if estimator is None else Estimator(estimator)
    chosen = Learner(fit, Metric(metric), seed, oversampling, users_model=estimator is not None)
    return chosen.check(checked_data)


@artifact("input", internal=True)
def evaluator(
    checked_data: CheckedData, learner: Learner, workers: Workers, cv: Any, gap: int, preset: str
) -> Evaluator:
    """Cross-validation on all rows: five shuffled folds, or the recipes' ten in row order."""
    if preset in ("classic", "paper"):
        return Evaluator(checked_data, learner, workers, cv, gap, default_folds=10, shuffle=False)
    return Evaluator(checked_data, learner, workers, cv, gap)
