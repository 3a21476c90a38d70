"""Honest evaluation: the whole selection, repeated without the rows that it is scored on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from warnings import warn

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import (
    Split,
)
from featsift.decisions import across_folds, leaks
from featsift.driver import Driver, driver_for
from featsift.errors import FeatsiftError
from featsift.evaluation import scenarios, verdict
from featsift.evaluation.folds import outer_folds, with_test_rows
from featsift.evaluation.result import Evaluation
from featsift.evaluation.running import HeldOut, hold_out
from featsift.evaluation.verdict import describe_skill
from featsift.execution.budget import with_share, within
from featsift.messages.leaks import TargetLeak
from featsift.process import restoring_filters
from featsift.selection import Selection
from featsift.selection.result import as_selection
from featsift.settings import Settings, lists_settings

__all__ = ["Evaluation", "describe_skill", "evaluate", "in_folds", "outer_folds"]


@lists_settings
@restoring_filters()
def evaluate(
    data: Any,
    target: str | Sequence[str],
    *,
    outer_cv: Any = None,
    test: Any = None,
    **settings: Any,
) -> Evaluation:
    """Score the selection by nested cross-validation, beside all columns and a constant.

    The whole selection is repeated on the training rows of each outer fold and scored on its test
    rows, so the scores have no selection bias. The model that is scored is your `estimator`, or
    else LightGBM; with `model="linear"`, it is a linear model.

    Parameters
    ----------
    data : DataFrame, array, sparse matrix or path
        The table, as for `select`.
    target : str or list of str
        The column to predict, as for `select`.
    outer_cv : int, splitter or list of splits, default=None
        The outer folds: a count, a scikit-learn splitter, or (train, test) row numbers. By default
        5, and 5 more if those of a small table are inconclusive. They honour `groups` and `time`.
    test : DataFrame, array or path, default=None
        A test set with the same columns, in place of `outer_cv`. The selection is then made once
        on `data`, and scored on these rows.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    Evaluation
        The scores, their difference with a 95% confidence interval, and how often each feature was
        selected.

    Raises
    ------
    FeatsiftError
        For the same causes as `select`; if both `outer_cv` and `test` are given; or if a split
        would put a group on both sides, or train on later rows than it tests; or if `test` has
        rows of `data`.

    Warns
    -----
    UserWarning
        For whatever was skipped or read as missing. The result's `warnings` has the others too.

    See Also
    --------
    compare : Score several methods on the same folds.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> settings = {"max_features": 2, "operators": "", "cv": 2}
    >>> result = featsift.evaluate(table, "target", outer_cv=3, **settings)
    >>> result.beats_constant, result.mean_features
    (True, 2.0)

    With a test set of your own, each model has one score:

    >>> result = featsift.evaluate(table[:300], "target", test=table[300:], **settings)
    >>> result.scores["model"].to_list()
    ['selected', 'all', 'constant']
    """
    chosen = Settings(**settings)
    with within(chosen.time_budget):
        driver = driver_for(chosen)
        if test is None:
            inputs = {"data": data, "target": target}
            checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
            folds = outer_folds(checked, outer_cv, chosen, inputs)
        elif outer_cv is None:
            checked, folds = with_test_rows(driver, data, test, target)
        else:
            raise FeatsiftError("outer_cv and test are two ways to hold rows out. Pass only one.")
        for note in checked.notes:
            warn(note, stacklevel=3)  # past the decorator
        return in_folds(driver, checked, folds)


def in_folds(
    driver: Driver,
    data: CheckedData,
    folds: Sequence[Split],
    on_fold: Callable[[int], None] = lambda fold: None,
    final: Selection | None = None,
    frontier: bool = True,
) -> Evaluation:
    """The evaluation of the driver's selection on these folds.

    `final` is the selection on all rows, if there is one. Its features are among the `families`.
    The `frontier` takes over half of the time, so a caller that does not show it leaves it empty.
    """
    found = leaks.find_in_columns(data)
    others = [*scenarios.without_leaks(data, folds, found), *scenarios.for_new_ids(data, folds)]
    with with_share(2 / (2 + len(others))):
        held = hold_out({"": driver}, driver, data, folds, lambda _, at: on_fold(at), frontier)[""]
    usual = across_folds.list_usual_features(held.selections, final)
    generated = leaks.find_in_features(data, usual)
    if generated:
        others = [each for each in others if each.name != scenarios.WITHOUT]
        others = [*scenarios.without_leaks(data, folds, [*found, *generated]), *others]
    outcomes = scenarios.run(driver, [*others, *scenarios.for_later_rows(data, folds, usual)])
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
        families=across_folds.count_families(held.evaluator, held.selections, final),
        target_scores=across_folds.score_targets(held.evaluator, *models.values()),
        skill=held.skill.selected,
        all_columns_skill=held.skill.everything,
        retained_skill=held.skill.retained,
        retained_interval=(held.skill.low, held.skill.high),
        scenarios=scenarios.tabulate(outcomes),
        warnings=_gather_warnings(driver, data, held, generated),
    )
    if frontier:
        curve = across_folds.score_frontier(held.evaluator, held.selections)
        result = replace(result, frontier=curve)
    previous = driver.config["previous"] and as_selection(driver.config["previous"])
    return verdict.add(result, held, data, [*found, *generated], outcomes, previous)


def _gather_warnings(
    driver: Driver, data: CheckedData, held: HeldOut, generated: Sequence[TargetLeak]
) -> list[str]:
    """Those of the whole table, and then those that at least half of the folds' selections had."""
    made = driver.execute(["data_warnings"], overrides={"checked_data": data})
    warnings = [*made["data_warnings"], *map(str, generated)]
    folds = len(held.selections)
    counts = Counter(text for each in held.selections for text in each.warnings)
    for text, count in counts.items():
        if 2 * count >= folds and text not in warnings:
            warnings.append(f"In {count} of {folds} folds: " * (count < folds) + text)
    return warnings
