"""The registry of methods, against the graph and the settings."""

import pytest

import featsift
from featsift import FeatsiftError, Settings
from featsift.settings.registry import METHODS, RANKERS, SELECTORS, VOTERS, look_up


@pytest.fixture(scope="module")
def nodes():
    return {node.name: node for node in featsift.build_driver().list_available_variables()}


def test_the_registry_holds_exactly_the_artifacts_that_can_be_cut(nodes):
    cuttable = {
        name
        for name, node in nodes.items()
        if node.tags.get("schema") in ("Ranking", "Discoveries", "Verdicts")
        and node.tags["internal"] == "false"
    }
    cuttable -= {"cost_decisions", "refit_support"}  # they amend another stage's result
    assert cuttable == {name for name, method in METHODS.items() if not method.definitions}


def test_a_method_that_makes_features_names_the_node_that_defines_them(nodes):
    makers = [method for method in METHODS.values() if method.definitions]
    assert makers
    for method in makers:
        assert nodes[method.name].tags["schema"] == "Features"
        assert nodes[method.definitions].tags["schema"] == "Definitions"
        assert method.definitions in nodes[method.name].required_dependencies


def test_every_ranker_gives_a_ranking(nodes):
    assert {nodes[name].tags["schema"] for name in RANKERS} == {"Ranking"}


@pytest.mark.parametrize("name", METHODS)
def test_the_selection_of_a_method_is_made_from_its_result(name):
    upstream = featsift.build_driver(method=name).what_is_upstream_of("selection")
    assert name in {node.name for node in upstream}


@pytest.mark.parametrize(
    ("setting", "others", "allowed"),
    [
        ("stability_method", {}, RANKERS),
        ("consensus_methods", {}, VOTERS),
        ("method", {"preset": "staged"}, SELECTORS),
    ],
)
def test_a_setting_takes_the_methods_that_the_registry_allows(setting, others, allowed):
    def is_accepted(name):
        try:
            Settings(**others, **{setting: name})
        except FeatsiftError:
            return False
        return True

    assert tuple(filter(is_accepted, METHODS)) == allowed


def test_a_node_of_the_users_has_no_traits():
    method = look_up("my_ranking")
    assert (method.kind, method.linear, method.sparse) == (None, False, False)
