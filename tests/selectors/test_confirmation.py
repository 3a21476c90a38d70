"""A long table's cuts are checked on all its rows. Here the searched sample is made small."""

from functools import partialmethod

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from tables import get, linear, select, verdict

from featsift.settings.auto import AutoConfig

ROWS = 40_000


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(AutoConfig, "__init__", partialmethod(AutoConfig.__init__, max_rows=500))


def make_table(seed=0):
    """x0 and x1 are strong, x2 is weak, and `echo` only follows x0."""
    return (
        linear(seed, ROWS, 8)
        .with_columns(y=pl.col("y") + 0.03 * pl.col("x2"), echo=0.3 * pl.col("x0") + pl.col("x7"))
        .drop("x7")
    )


def inputs(table, **settings):
    return set(select(table, operators="", **settings).inputs)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_weak_column_is_found_that_the_sample_alone_misses(seed):
    table = make_table(seed).drop("echo")
    assert inputs(table.head(500)) == {"x0", "x1"}
    assert inputs(table) == {"x0", "x1", "x2"}


def test_a_column_that_only_follows_a_kept_one_is_not_brought_back():
    assert inputs(make_table()) == {"x0", "x1", "x2"}


@pytest.mark.slow
def test_a_category_whose_levels_barely_recur_in_the_sample_is_kept():
    rng = np.random.default_rng(0)
    user = rng.integers(0, 4000, ROWS)
    table = linear(0, ROWS, 4).with_columns(
        y=pl.col("y") + rng.normal(0, 0.3, 4000)[user], user=pl.Series(user).cast(pl.String)
    )
    row = verdict(select(table, operators="").decisions, "user")
    assert row["kept"]
    assert "the search's sample of 500 rows did not" in row["reason"]


def test_it_serves_classes():
    table = make_table().drop("echo").with_columns(y=pl.col("y") + 0.1 * pl.col("x2") > 0)
    assert inputs(table) == {"x0", "x1", "x2"}


def test_a_trait_of_the_groups_is_not_taken_for_a_weak_effect():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 100, ROWS)
    table = linear(0, ROWS, 3).with_columns(
        y=pl.col("y") + rng.normal(0, 0.3, 100)[group],
        group=group,
        **{f"trait{n}": rng.normal(size=100)[group] for n in range(5)},
    )
    ranking = get(table, "importance_ranking", groups="group")
    assert set(ranking.filter("relevant")["feature"]) == {"x0", "x1"}


@pytest.mark.slow
def test_a_limit_and_an_override_hold():
    assert inputs(make_table(), max_features=2) == {"x0", "x1"}
    selection = get(make_table(), "selection", overrides={"base_features": ["x0"]})
    assert selection.inputs == ["x0"]


def test_what_only_trees_could_use_is_not_brought_back_for_the_users_estimator():
    table = linear(0, 5000, 3).with_columns(y=pl.col("y") + 0.3 * (3 * pl.col("x2")).cos())
    decisions = select(table, operators="", estimator=Ridge()).decisions
    assert not decisions["reason"].str.contains("sample of 500 rows").any()
