"""The pair generator and the screen."""

import numpy as np
import polars as pl
import pytest
from tables import get, noise, planted

from featsift.generators.arithmetic import PairGenerator
from featsift.generators.screening import screen

x0, x1, x2, x3, y = map(pl.col, ("x0", "x1", "x2", "x3", "y"))


def propose(table, count=1000, **settings):
    data = get(table, "checked_data", **settings)
    return data, PairGenerator("/-*+").propose(data, np.arange(data.width, 0, -1), count)


def passed(table, **settings):
    data, proposals = propose(table, **settings)
    screened = screen(data, proposals, np.zeros_like(data.outcomes()), 16, 0.25)
    return [candidate.name for candidate in screened.passed]


def test_the_proposed_values_are_those_that_a_selection_computes():
    data, proposals = propose(planted(50, 3).with_columns(x1=x1.round() - 2, x2=x2 * 1e-9))
    np.testing.assert_allclose(proposals.values, data.compute(proposals.candidates).to_numpy())


def test_only_the_most_important_columns_are_paired_when_pairs_are_too_many():
    _, proposals = propose(planted(50, 20), count=30)
    assert {name for each in proposals.candidates for name in each.inputs} == {
        "x0",
        "x1",
        "x2",
        "x3",
    }


@pytest.mark.parametrize(("signal", "name"), [(x0 * x2, "x0*x2"), (2 * (x1 - x3).abs(), "x1-x3")])
def test_a_planted_pair_is_the_first_to_pass(signal, name):
    assert passed(noise(600, 8).with_columns(y + signal))[0] == name


def test_few_pairs_of_noise_pass():
    assert sum(len(passed(noise(300, 10, seed))) for seed in range(5)) <= 1


def test_the_screen_follows_the_weights():
    heavy = pl.int_range(600) < 300
    table = noise(600, 4).with_columns(
        y=pl.when(heavy).then(x0 * x1).otherwise(3 * x2 * x3), w=heavy.cast(float) + 1e-4
    )
    assert passed(table, weights="w")[0] == "x0*x1"
