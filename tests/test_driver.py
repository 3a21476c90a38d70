import logging
import re
from pathlib import Path

import hamilton.driver
import polars as pl
import pytest
from hamilton import ad_hoc_utils
from hamilton.lifecycle import NodeExecutionHook
from tables import QUICK, get, kept, planted, verdict

import featsift
from featsift import FeatsiftError

INPUTS = {"data": planted(), "target": "y"}


class Recorder(NodeExecutionHook):
    def __init__(self):
        self.ran = set()

    def run_before_node_execution(self, *, node_name, **_):
        self.ran.add(node_name)

    def run_after_node_execution(self, **_):
        pass


def ran(artifact, overrides=None, **settings):
    recorder = Recorder()
    driver = featsift.build_driver(adapters=[recorder], **QUICK, **settings)
    driver.execute([artifact], overrides, inputs=INPUTS)
    return recorder.ran & set(driver.artifacts())


def ranking_of(*names):
    count = len(names)
    return pl.DataFrame(
        {"feature": names, "score": range(count, 0, -1), "rank": range(1, count + 1)}
    )


def test_the_driver_is_hamiltons():
    assert isinstance(featsift.build_driver(), hamilton.driver.Driver)


@pytest.mark.parametrize("preset", ["auto", "classic", "paper"])
def test_only_ancestors_run(preset):
    nodes = ran("importance_ranking", preset=preset)
    if preset == "auto":
        nodes -= {"booster_capacity", "extended_data"}
        nodes -= {f"{a}_{b}" for a in ("history", "related") for b in ("definitions", "features")}
    assert nodes == {"checked_data", "importance_ranking"}


def test_an_override_spares_its_ancestors():
    nodes = ran("rfecv_support", {"base_features": ["x0", "x1"]})
    assert "rfecv_support" in nodes
    assert not nodes & {"importance_ranking", "forward_curve", "base_features"}


@pytest.mark.parametrize(
    ("settings", "overrides", "reason"),
    [
        ({"method": "mrmr_ranking"}, ["base_features"], "nothing in 'selection' depends on it"),
        ({"preset": "staged"}, ["rfe_ranking"], "computed again on parts of the table"),
    ],
)
def test_an_override_without_effect_is_refused_with_the_reason(settings, overrides, reason):
    values = {name: ["x0"] if name == "base_features" else ranking_of("x0") for name in overrides}
    with pytest.raises(FeatsiftError, match=f"the override {overrides[0]} .*{reason}"):
        get(planted(), "selection", overrides=values, **settings)


def test_a_given_ranking_is_used_in_every_fold():
    own = get(planted(), "forward_curve")
    worst_first = ranking_of("x5", "x4", "x3", "x2", "x1", "x0")
    given = get(planted(), "forward_curve", overrides={"importance_ranking": worst_first})
    constant = given.filter(size=0)["score"].item()
    assert given.filter(size=3)["score"].item() < constant
    assert own.filter(pl.col("size").is_between(1, 3))["score"].max() > constant / 2


@pytest.mark.parametrize(
    "artifact",
    ["importance_ranking", "base_features", "feature_definitions", "cluster_representatives"],
)
def test_overriding_an_artifact_with_its_own_value_changes_nothing(artifact):
    value, selection = get(planted(), artifact, "selection")
    again = get(planted(), "selection", overrides={artifact: value})
    assert again.decisions.equals(selection.decisions)


def test_given_definitions_become_the_pairs():
    table = planted().with_columns(y=pl.col("x2") * pl.col("x3"))
    definitions = pl.DataFrame({"feature": ["area"], "kind": ["product"], "inputs": [["x2", "x3"]]})
    selection = get(table, "selection", overrides={"feature_definitions": definitions})
    assert selection.features[0] == "area"
    assert selection.transform(table)["area"].equals(table["y"])


def test_given_representatives_bound_the_last_stage():
    chosen = get(planted(), "cluster_representatives", operators="")
    without = {"cluster_representatives": chosen.filter(pl.col("feature") != "x0")}
    support, selection = get(
        planted(), "rfecv_support", "selection", overrides=without, operators=""
    )
    assert "x0" not in kept(support)
    assert verdict(selection.decisions, "x0")["code"] == "override"


@pytest.mark.parametrize(
    ("call", "nearest"),
    [
        (lambda: featsift.build_driver(max_feature=3), "max_features"),
        (lambda: featsift.build_driver(preset="clasic"), "classic"),
        (lambda: get(planted(), "importance_rankings"), "importance_ranking"),
        (lambda: get(planted(), "selection", overrides={"base_feature": []}), "base_features"),
        (lambda: get(planted(), "selection", overrides={"base_features": ["x00"]}), "x0"),
        (lambda: get(planted(), "selection", metric="r22"), "r2"),
        (lambda: get(planted(), "selection", keep=["x11"]), "x1"),
        (lambda: featsift.build_driver().execute(["selection"], inputs={"targt": "y"}), "target"),
    ],
)
def test_a_misspelling_is_refused_with_the_nearest_name(call, nearest):
    with pytest.raises(FeatsiftError, match=f"Did you mean '{nearest}'"):
        call()


@pytest.mark.parametrize(
    "ranking",
    [ranking_of("x0", "x0"), ranking_of("x0", "x1").reverse(), ranking_of("x0").drop("score"), []],
)
def test_an_invalid_override_stops_the_run(ranking):
    with pytest.raises(FeatsiftError, match="override importance_ranking"):
        get(planted(), "base_features", overrides={"importance_ranking": ranking})


def test_an_invalid_frame_from_a_replaced_node_stops_the_run():
    def importance_ranking(checked_data: featsift.CheckedData) -> pl.DataFrame:
        return ranking_of("x0", "x0")

    driver = featsift.build_driver(ad_hoc_utils.create_temporary_module(importance_ranking))
    with pytest.raises(FeatsiftError, match="not a valid Ranking"):
        driver.execute(["base_features"], inputs=INPUTS)


def test_a_users_mistake_logs_no_banner(caplog):
    with caplog.at_level(logging.INFO), pytest.raises(FeatsiftError):
        featsift.select(planted(), "nothing")
    assert not caplog.records


def test_no_private_name_of_hamiltons_driver_is_used():
    from hamilton.driver import Driver

    private = {name for name in dir(Driver) if re.fullmatch(r"_[a-z_]+[a-z]", name)}
    sources = Path(featsift.__file__).parent.rglob("*.py")
    used = {name for path in sources for name in re.findall(r"\.(_\w+)", path.read_text("utf-8"))}
    assert private and used
    assert not private & used


def test_hamiltons_inner_graph_is_never_reached():
    inner = r"hamilton\.(node|graph)\b|FunctionGraph|copy_with|user_defined|driver\.graph\b"
    sources = Path(featsift.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(inner, path.read_text("utf-8"))] == []


def test_an_output_may_be_a_variable_or_a_function():
    from featsift.dataflows.inputs import checked_data

    driver = featsift.build_driver()
    [variable] = [
        each for each in driver.list_available_variables() if each.name == "data_warnings"
    ]
    result = driver.execute([checked_data, variable], inputs={"data": planted(), "target": "y"})
    assert result.keys() == {"checked_data", "data_warnings"}


def test_a_table_given_as_a_module_is_sent_to_the_inputs():
    with pytest.raises(featsift.FeatsiftError, match=r"not a DataFrame.*inputs="):
        featsift.build_driver(planted(20, 3), "y")
