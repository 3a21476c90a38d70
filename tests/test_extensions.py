"""The user's modules: any name for a node, config keys, rankings, and pickling."""

import importlib
import pickle
from pathlib import Path

import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from hamilton.function_modifiers import config, extract_fields, inject, source
from hamilton.io.materialization import to
from tables import QUICK, planted

import featsift
from featsift import CheckedData, FeatsiftError

INPUTS = {"data": planted(80, 4), "target": "y"}
RANKED = {"method": "mrmr_ranking", "max_features": 2}


def build(*nodes, **settings):
    return featsift.build_driver(create_temporary_module(*nodes), **QUICK | settings)


def run(driver, name, overrides=None):
    return driver.execute([name], overrides, inputs=INPUTS)[name]


def favourite_first(checked_data: CheckedData, favourite: str = "x3") -> pl.DataFrame:
    names = sorted(checked_data.names, key=lambda name: name != favourite)
    ranks = range(1, len(names) + 1)
    return pl.DataFrame({"feature": names, "score": [1 / rank for rank in ranks], "rank": ranks})


@pytest.mark.parametrize("name", ["model", "exclude", "seed", "workers", "settings", "test"])
def test_a_node_named_like_one_of_ours_runs_and_changes_nothing_of_ours(name):
    def node(selection: featsift.Selection) -> list:
        return selection.features

    node.__name__ = name
    driver = build(node, **RANKED)
    assert run(driver, name) == featsift.select(**INPUTS, **QUICK | RANKED).features
    assert name in driver.artifacts()


def test_in_the_users_module_a_name_means_their_node_and_else_the_setting():
    def seed(seed: int) -> str:
        return f"seed {seed}"

    def label(seed: str, max_features: int | None) -> str:
        return f"{seed}, at most {max_features}"

    driver = build(seed, label, seed=7, max_features=3)
    assert run(driver, "label") == "seed 7, at most 3"
    assert run(driver, "label", {"seed": "mine"}) == "mine, at most 3"
    assert driver.materialize(additional_vars=["seed"])[1] == {"seed": "seed 7"}
    with pytest.raises(FeatsiftError, match="'your_seed'"):
        driver.materialize(to.pickle(id="saved", dependencies=["seed"], path="unwritten"))


def test_a_name_that_a_decorator_could_mean_either_way_is_refused():
    @extract_fields({"seed": int})
    def numbers() -> dict:
        return {"seed": 1}

    def model() -> str:
        return "mine"

    @inject(text=source("model"))
    def shout(text: str) -> str:
        return text.upper()

    with pytest.raises(FeatsiftError, match="your node 'seed'"):
        build(numbers)
    with pytest.raises(FeatsiftError, match="your node 'model'"):
        build(model, shout)


def test_a_node_that_looks_meant_to_set_a_setting_is_refused_unless_it_is_asked_for():
    def exclude() -> list:
        return ["x0"]

    driver = build(exclude, **RANKED)
    assert run(driver, "exclude") == ["x0"]
    with pytest.raises(FeatsiftError, match="your node exclude has the name of a setting"):
        run(driver, "selection")


def test_a_node_may_supply_the_table():
    def data() -> pl.DataFrame:
        return INPUTS["data"]

    made = build(data).execute(["checked_data"], inputs={"target": "y"})
    assert made["checked_data"].height == 80


def test_a_replacement_that_the_selection_does_not_use_is_named():
    def base_features() -> list[str]:
        return ["x3"]

    with pytest.warns(UserWarning, match="Your node base_features has no effect"):
        run(build(base_features, **RANKED), "selection")


@config.when(region="north")
def rate__north(factor: float) -> float:
    return factor


@config.when(region="south")
def rate__south(discount: float) -> float:
    return -discount


def test_config_keys_reach_parameters_and_choose_variants():
    keys = {"factor": 2.0, "discount": 3.0}
    assert run(build(rate__north, rate__south, region="north", **keys), "rate") == 2
    assert run(build(rate__north, rate__south, region="south", **keys), "rate") == -3


def test_a_whole_number_serves_a_config_key_of_type_float():
    assert run(build(rate__north, region="north", factor=2), "rate") == 2


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("max_feature", "Did you mean 'max_features'"),
        ("regoin", "Did you mean 'region'"),
        ("target", "not a setting"),
        ("selection", "not a setting"),
    ],
)
def test_a_key_that_no_function_reads_is_refused(key, words):
    with pytest.raises(FeatsiftError, match=words):
        build(rate__north, **{key: 1})


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "favourite_first"},
        {"preset": "staged", "method": "favourite_first"},
        {"method": "consensus_ranking", "consensus_methods": ["favourite_first"]},
        {"method": "stability_scores", "stability_method": "favourite_first"},
    ],
    ids=str,
)
def test_a_ranking_of_the_users_serves_wherever_ours_does(settings, tmp_path):
    for name in ("x2", "x3"):
        given = {"favourite": name, "max_features": 1, "cache_dir": tmp_path}
        selection = run(build(favourite_first, **settings | given), "selection")
        assert selection.features == [name]
        assert selection.settings["favourite"] == name


@pytest.mark.parametrize("setting", ["method", "stability_method", "consensus_methods"])
def test_a_misspelled_ranking_of_the_users_is_refused(setting):
    with pytest.raises(FeatsiftError, match="Did you mean 'favourite_first'"):
        build(favourite_first, **{setting: "favorite_first"})


def test_a_vote_that_is_no_ranking_is_refused():
    def vote(checked_data: CheckedData) -> pl.DataFrame:
        return pl.DataFrame({"feature": checked_data.names})

    with pytest.raises(FeatsiftError, match="'vote' gives neither"):
        run(build(vote, consensus_methods=["vote"]), "consensus_ranking")


def test_a_driver_pickles_after_a_run_with_its_modules_and_keys(tmp_path):
    driver = build(favourite_first, method="favourite_first", favourite="x2", cache_dir=tmp_path)
    selection = run(driver, "selection")
    assert run(pickle.loads(pickle.dumps(driver)), "selection") == selection


def test_a_module_that_can_be_imported_is_pickled_by_name(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    saved = pickle.dumps(featsift.build_driver(importlib.import_module("own_nodes")))
    assert b"measuring_cost" not in saved
    assert "measuring_cost" in pickle.loads(saved).artifacts()
