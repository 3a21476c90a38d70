"""Formulas of several columns."""

import numpy as np
import polars as pl
import pytest
from tables import get, select

from featsift.generators import algebra, beam
from featsift.generators.nested import NestedGenerator

a, b, c, d = map(pl.col, "abcd")
LAWS = {
    "a*b/c^2": a * b / c**2,
    "log(a)/b": a.log() / b,
    "(a-b)/c": (a - b) / c,
    "(b-a)/c": (b - a) / c,
    "a*b+c": a * b + c,
    "sqrt(a^2+b^2)": (a**2 + b**2).sqrt(),
    "a*b+c*d": a * b + c * d,
    "sqrt((a-b)^2+(c-d)^2)": ((a - b) ** 2 + (c - d) ** 2).sqrt(),
    "log(a*b/c)": (a * b / c).log(),
}


def make_table(law, rows=600, columns=12, seed=0):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(rng.uniform(1, 5, (rows, columns)), schema=list("abcdefghijkl"[:columns]))
    return table.with_columns(y=law + 0.05 * law.std() * pl.Series(rng.normal(size=rows)))


def propose(table, operators="/-*+"):
    data = get(table, "checked_data")
    return NestedGenerator(operators).propose(data, -np.arange(data.width), 0)


@pytest.mark.parametrize("name", LAWS)
def test_a_planted_formula_is_proposed_by_its_name_and_with_its_values(name):
    table = make_table(LAWS[name], columns=5)
    candidates, values = propose(table)
    assert [each.name for each in candidates] == [name]
    np.testing.assert_allclose(values[:, 0], table.select(LAWS[name]).to_series())


@pytest.mark.parametrize(
    "law", [2 * a + b, a * b, a * b + 3 * c, ((a + b) / 2).exp(), a.sin() + b**2 / 3], ids=str
)
def test_no_formula_imitates_a_pair_or_a_weighted_sum(law):
    assert propose(make_table(law, columns=5)).candidates == []


def test_a_formula_uses_only_the_allowed_operators():
    table = make_table(LAWS["a*b+c"], columns=4)
    assert not any("+" in each.name for each in propose(table, "*/").candidates)
    assert propose(table, "*+").candidates[0].name == "a*b+c"


def test_the_beams_scores_are_the_squared_correlations():
    rng = np.random.default_rng(0)
    A, B, y = rng.normal(3, 1, (50, 2)), rng.normal(-2, 1, (50, 3)), rng.normal(size=(50, 1))
    left, right = (
        beam.Pool([algebra.column(at) for at in columns], values)
        for columns, values in (([0, 1], A), ([1, 2, 3], B))
    )
    scores = beam._score(left, right, (y - y.mean()) / np.linalg.norm(y - y.mean()))
    assert not scores[:, 1, 0].any()  # which share a column
    made = [A[:, 1] * B[:, 2], A[:, 1] + B[:, 2], A[:, 1] - B[:, 2]]
    assert scores[:, 1, 2] == pytest.approx([np.corrcoef(v, y[:, 0])[0, 1] ** 2 for v in made])


def test_a_formula_is_the_same_however_it_was_reached():
    x, y, z = map(algebra.column, range(3))
    over_z = algebra.power(z, -1)
    assert algebra.multiply(algebra.multiply(y, over_z), x) == algebra.multiply(
        algebra.multiply(x, y), over_z
    )
    assert algebra.add(y, algebra.add(x, z, -1), 1) == algebra.add(algebra.add(x, y, 1), z, -1)


@pytest.mark.parametrize(
    "name",
    [
        "a*b/c^2",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("log(a)/b", "(a-b)/c", "a*b+c", "sqrt(a^2+b^2)")
        ),
    ],
)
def test_among_twelve_columns_the_formula_is_the_first_feature(name):
    assert select(make_table(LAWS[name]), cv=3).features[0] == name


def test_a_law_comes_first_though_trees_all_but_match_it_from_its_columns():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.uniform(0.5, 2, (2000, 4)), schema=list("abcd"))
    table = table.with_columns(y=a.log() / b + 0.04 * pl.Series(rng.normal(size=2000)))
    features = select(table, cv=3).features
    assert features[0] == "log(a)/b"
    assert set(features[1:]) <= {"a", "b"}
