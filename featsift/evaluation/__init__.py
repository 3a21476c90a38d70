"""Honest evaluation: the whole selection, repeated without the rows that it is scored on."""

from collections.abc import Sequence
from typing import Any
from warnings import warn

from featsift.driver import driver_for
from featsift.evaluation import dataflow
from featsift.evaluation.folds import outer_folds, with_test_rows
from featsift.evaluation.plan import Plan, refuse_both
from featsift.evaluation.result import Evaluation
from featsift.evaluation.verdict import describe_skill
from featsift.execution.budget import ending_by, start_budget
from featsift.process import restoring_filters
from featsift.settings import Settings, lists_settings

__all__ = ["Evaluation", "describe_skill", "evaluate", "outer_folds"]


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
        5, or 3 if the table has 10,000 independent rows. As many more follow if those of such a
        table, or of a small one, are inconclusive. They honour `groups` and `time`.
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
    with ending_by(start_budget(chosen.time_budget)):
        driver = driver_for(chosen, further=[dataflow])
        if test is None:
            inputs = {"data": data, "target": target, "outer_cv": outer_cv}
            plan = driver.execute(["evaluation_plan"], inputs=inputs)["evaluation_plan"]
        else:  # not through the node, which would first check `data` by itself
            refuse_both(outer_cv, test)
            plan = Plan(*with_test_rows(driver, data, test, target))
        for note in plan.data.summary.notes:
            warn(note, stacklevel=3)  # past the decorator
        return driver.execute(["evaluation"], {"evaluation_plan": plan})["evaluation"]
