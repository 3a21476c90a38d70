"""The elimination loop and the size rule."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from tables import get, linear

from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.selectors.elimination import eliminate
from featsift.selectors.size import smallest_size, smallest_size_on


@pytest.fixture(scope="module")
def evaluator():
    return get(linear(columns=8), "evaluator", estimator=LinearRegression())


def run(evaluator, **options):
    def by_importance(step, fold, size):
        return np.argsort(-step.importances[fold])

    subsets = evaluator.in_every_fold(evaluator.data.names)
    return eliminate(evaluator, subsets, [6, 4, 2, 1], by_importance, **options)


def test_the_path_has_every_size_and_orders_every_feature(evaluator):
    path = run(evaluator)
    assert path.curve()["size"].to_list() == [1, 2, 4, 6, 8]
    assert path.order[:2] == ("x0", "x1")
    assert sorted(path.order) == evaluator.data.names


def test_a_path_that_is_told_to_stop_still_reaches_the_limit(evaluator):
    assert [step.size for step in run(evaluator, stop=lambda _: True, reach=3).steps] == [
        8,
        6,
        4,
        3,
    ]


def test_past_the_deadline_the_path_jumps_to_the_limit(evaluator):
    late = replace(evaluator, workers=Workers(deadline=Deadline(0)))
    assert [step.size for step in run(late, reach=3).steps] == [8, 3]
    assert [step.size for step in run(late).steps] == [8]


def test_the_smallest_size_within_its_own_tolerance_is_picked():
    assert smallest_size([1, 2, 4], np.array([0.5, 0.1, 0]), np.array([0.4, 0.2, 0])) == 2
    curve = pl.DataFrame({"size": [1, 2, 3], "score": [0.5, 0.9, 0.9]})
    assert (smallest_size_on(curve), smallest_size_on(curve, 0.5)) == (2, 1)
