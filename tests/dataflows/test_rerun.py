"""A node of the user's replaces ours wherever ours is run again."""

from typing import Any

import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from hamilton.driver import Builder
from tables import QUICK, kept, planted, select

import featsift
from featsift import CheckedData, FeatsiftError
from featsift.messages.cautions import GivenRanking

TABLE = planted(80, 4)
INPUTS = {"data": TABLE, "target": "y"}
STAGED = {"preset": "staged", "method": "mrmr_ranking", "max_features": 1}
STABLE = {"method": "stability_scores", "stability_method": "mrmr_ranking", "max_features": 1}
VOTED = {"method": "consensus_ranking", "consensus_methods": ["mrmr_ranking"]}
repeating = pytest.mark.parametrize("settings", [STAGED, STABLE, STAGED | VOTED])


def ranking_of(*names):
    return pl.DataFrame({"feature": names, "score": 1.0, "rank": range(1, len(names) + 1)})


def select_with(*nodes, inputs=INPUTS, overrides=None, **settings):
    driver = featsift.build_driver(create_temporary_module(*nodes), **QUICK | settings)
    return driver.execute(["selection"], overrides, inputs=inputs)["selection"]


def mrmr_ranking(checked_data: CheckedData) -> pl.DataFrame:
    return ranking_of(checked_data.names[-1])


@repeating
def test_the_users_ranking_decides(settings):
    assert select_with(mrmr_ranking, **settings).features == ["x3"]


def test_the_users_lasso_ranks_the_expanded_features():
    def lasso_coefficients(checked_data: CheckedData) -> pl.DataFrame:
        return ranking_of(checked_data.names[-1])

    selection = select_with(lasso_coefficients, method="expanded_features", max_features=1)
    assert selection.features == ["x3^3"]


@pytest.mark.parametrize("settings", [{"method": "mrmr_ranking"}, VOTED])
def test_each_fold_ranks_its_own_rows_with_the_users_node(settings):
    heights = []

    def mrmr_ranking(checked_data: CheckedData) -> pl.DataFrame:
        heights.append(checked_data.height)
        return ranking_of(*checked_data.names)

    select_with(mrmr_ranking, **settings)
    assert heights.count(40) == 2


def test_each_fold_ranks_its_own_rows_with_a_ranking_that_the_user_added():
    heights = []

    def mine(checked_data: CheckedData) -> pl.DataFrame:
        heights.append(checked_data.height)
        return ranking_of(*checked_data.names)

    select_with(mine, method="mine")
    assert heights.count(40) == 2


@pytest.mark.slow
def test_a_replaced_ancestor_of_the_repeated_node_is_run_again():
    def mrmr_ranking(univariate_scores: pl.DataFrame) -> pl.DataFrame:
        return univariate_scores

    def univariate_scores(checked_data: CheckedData) -> pl.DataFrame:
        return ranking_of("x2" if checked_data.height == 40 else "x0")

    assert select_with(mrmr_ranking, univariate_scores, **STABLE).features == ["x2"]


def test_the_users_inputs_and_overrides_reach_the_repeated_node():
    def number() -> int:
        return 0

    def mrmr_ranking(prefix: str, number: int) -> pl.DataFrame:
        return ranking_of(f"{prefix}{number}")

    given = {"inputs": INPUTS | {"prefix": "x"}, "overrides": {"number": 2}}
    assert select_with(mrmr_ranking, number, **given, **STAGED).features == ["x2"]


def test_materialize_uses_the_users_node_too():
    driver = featsift.build_driver(create_temporary_module(mrmr_ranking), **QUICK | STAGED)
    _, results = driver.materialize(additional_vars=["selection"], inputs=INPUTS)
    assert results["selection"].features == ["x3"]


@pytest.mark.slow
@repeating
def test_a_cache_never_hides_a_change_in_the_users_node(settings, tmp_path):
    favourite = []

    def mrmr_ranking(checked_data: CheckedData) -> pl.DataFrame:
        return ranking_of(favourite[-1])

    assert select(TABLE, **settings, cache_dir=tmp_path).features == ["x0"]
    for name in ("x2", "x3"):
        favourite.append(name)
        assert select_with(mrmr_ranking, **settings, cache_dir=tmp_path).features == [name]


@pytest.mark.slow
def test_a_cache_stores_the_result_of_the_repetitions_and_not_each_one(tmp_path):
    select(TABLE, **STABLE, cache_dir=tmp_path)
    stored = {file.name.partition("-")[0] for file in tmp_path.iterdir()}
    assert "stability_scores" in stored
    assert "mrmr_ranking" not in stored


def test_a_node_that_reads_the_whole_input_is_never_passed_off_as_repeated():
    def mrmr_ranking(data: Any) -> pl.DataFrame:
        return ranking_of(*data.columns[:-1])

    with pytest.raises(FeatsiftError, match="take checked_data instead"):
        select_with(mrmr_ranking, **STABLE)
    wide = {"data": planted(60, 15), "target": "y"}
    selection = select_with(mrmr_ranking, inputs=wide, method="mrmr_ranking")
    assert str(GivenRanking()) in selection.warnings


def test_a_node_that_depends_on_its_own_repetition_is_refused():
    def mrmr_ranking(stability_scores: pl.DataFrame) -> pl.DataFrame:
        return stability_scores

    with pytest.raises(FeatsiftError, match="depends on a node that repeats it"):
        select_with(mrmr_ranking, **STABLE)


@pytest.mark.slow
@repeating
def test_a_plain_driver_repeats_our_nodes(settings):
    config = featsift.Settings(**QUICK | settings).to_config()
    plain = Builder().with_modules(*featsift.DATAFLOWS).with_config(config).build()
    selection = plain.execute(["selection"], inputs=INPUTS)["selection"]
    assert kept(selection.decisions) == ["x0"]
    assert selection == select(TABLE, **settings)
