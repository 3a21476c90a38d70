"""Prices and budgets."""

import polars as pl
import pytest
from tables import get, linear, noise, select, verdict

from featsift import FeatsiftError, load
from featsift.cli import main

JITTER = noise(500, 2, seed=1)
TABLE = linear(columns=5)
WEAK = ["x1", "x2", "x3", "x4"]


def choose(table, **settings):
    return select(table, operators="", **settings)


@pytest.mark.parametrize("error", [0, 0.02])
@pytest.mark.parametrize(("dear", "cheap"), [("x0", "again"), ("again", "x0")])
def test_of_two_that_serve_equally_the_cheaper_wins(error, dear, cheap):
    table = TABLE.with_columns(again=pl.col("x0") + error * JITTER["x0"])
    selection = choose(table, costs={dear: 10})
    assert set(selection.inputs) == {cheap, "x1"}
    dropped = verdict(selection.decisions, dear)
    assert (dropped["code"], dropped["related"]) == ("cost", cheap)


def test_a_dear_column_stays_beside_a_poor_copy_until_the_budget_rules_it_out():
    table = TABLE.with_columns(copy=pl.col("x0") + 0.5 * JITTER["x0"])
    assert "x0" in choose(table, costs={"x0": 10}).inputs
    assert set(choose(table, costs={"x0": 10}, max_cost=5).inputs) == {"copy", "x1"}


@pytest.mark.parametrize(("strength", "expected"), [(1.4, WEAK), (4, ["x0"])])
def test_the_budget_buys_one_dear_column_or_many_cheap_whichever_is_better(strength, expected):
    table = noise(800, 6).with_columns(
        y=strength * pl.col("x0") + pl.sum_horizontal(WEAK) + 0.3 * pl.col("y")
    )
    assert sorted(choose(table, costs={"x0": 4}, max_cost=4).inputs) == expected


def test_a_column_is_paid_for_once_however_many_features_use_it():
    formulas = {"square": "x0 * x0", "cube": "x0 * x0 * x0"}
    selection = choose(TABLE, formulas=formulas, keep=list(formulas), costs={"x0": 3}, max_cost=4)
    assert set(selection.inputs) == {"x0", "x1"}
    assert selection.frontier.filter(size=len(selection.features))["cost"].item() == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "flow", [{"preset": "classic", "cluster_distance": 0}, {"method": "univariate_scores"}]
)
def test_every_flow_stays_within_the_budget(flow):
    selection = choose(TABLE, costs={"x1": 10}, max_cost=10.5, base_count=2, **flow)
    assert selection.inputs == ["x0"]
    assert "max_cost=10.5" in verdict(selection.decisions, "x1")["reason"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": {"x00": 1}}, "no column named 'x00' for costs. Did you mean 'x0'"),
        ({"costs": {"x0": -1}}, "costs cannot be -1"),
        ({"costs": [3]}, "give each one a name"),
        ({"costs": {"x0": 3}, "keep": ["x0", "x1"], "max_cost": 3}, "cost of 4.*max_cost=3"),
        ({"max_cost": 0.5}, "buys no column"),
    ],
)
def test_bad_costs_are_refused(settings, message):
    with pytest.raises(FeatsiftError, match=message):
        get(TABLE, "checked_data", **settings)


@pytest.mark.slow
def test_the_command_line_takes_prices(tmp_path):
    TABLE.rename({"x0": "a=b"}).write_csv(tmp_path / "t.csv")
    flags = ["--target", "y", "--cv", "2", "--no-evaluate", "--costs", "a=b=9", "--max-cost", "2"]
    main(["run", str(tmp_path / "t.csv"), *flags, "--out", str(tmp_path)])
    assert load(tmp_path / "selection.json").inputs == ["x1"]
