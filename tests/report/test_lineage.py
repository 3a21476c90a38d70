import re

import polars as pl
import pytest
import runs
from hamilton import ad_hoc_utils
from matplotlib.image import imread
from selections import selection_of

import featsift
from featsift import FeatsiftError
from featsift.cli import main
from featsift.settings.registry import SECOND_OPINIONS


def edges(graph):
    return set(re.findall(r"^\t(\w+)(?::\w)? -> (\w+)", graph.source, re.MULTILINE))


def nodes(graph):
    return {name for edge in edges(graph) for name in edge}


def texts(graph):
    return runs.svg_texts(graph._repr_svg_())


def reachable(links, start):
    after = {head for tail, head in links if tail == start}
    return after.union(*(reachable(links, each) for each in after))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "classic"},
        {"preset": "paper"},
        {"preset": "staged"},
        {"method": "mrmr_ranking"},
    ],
    ids=str,
)
def test_the_graph_shows_every_artifact_and_just_the_real_dependencies(settings):
    driver = featsift.build_driver(**settings)
    graph = featsift.lineage(**settings)
    shown = {*driver.artifacts(), "data", "target"}
    assert nodes(graph) == shown
    assert shown <= set(texts(graph))
    for name in shown:
        downstream = {node.name for node in driver.what_is_downstream_of(name)}
        if settings.get("preset") == "staged" and name == "rfe_ranking":  # which it repeats
            downstream |= {
                "selection",
                *(n.name for n in driver.what_is_downstream_of("selection")),
            }
        if "selection" in downstream:  # these two run the selection, and do not take it
            downstream |= {"evaluation", "report"}
        if name in ("evaluation", *SECOND_OPINIONS):
            downstream.add("report")
        assert reachable(edges(graph), name) == downstream & shown - {name}


def test_named_artifacts_are_drawn_with_what_they_need_and_no_more():
    drawn = nodes(featsift.lineage("forward_curve", "stability_scores", preset="classic"))
    needed = {"data", "target", "checked_data", "importance_ranking"}
    assert drawn == needed | {"forward_curve", "stability_scores"}


def test_everything_has_each_of_hamiltons_edges():
    driver = featsift.build_driver()
    real = {
        (source, node.name)
        for node in driver.list_available_variables()
        for source in node.required_dependencies | node.optional_dependencies
    }
    graph = featsift.lineage(driver, everything=True)
    gathered = {(name, "report_contents") for name in ("selection", "evaluation", *SECOND_OPINIONS)}
    assert edges(graph) == real | gathered | {("selection", "evaluation")}
    assert "seed" in texts(graph)


def test_a_drivers_own_nodes_are_drawn_with_all_their_arrows():
    def shortlist_size(base_features: list[str], importance_ranking: pl.DataFrame) -> int:
        return len(base_features)

    driver = featsift.build_driver(ad_hoc_utils.create_temporary_module(shortlist_size))
    graph = featsift.lineage(driver, "shortlist_size")
    sources = {tail for tail, head in edges(graph) if head == "shortlist_size"}
    assert sources == {"base_features", "importance_ranking"}
    assert "your nodes" in texts(graph)


def test_each_format_is_written_with_no_program_on_the_path(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["lineage", "base_features"]) == 0
    printed = capsys.readouterr().out
    for name in ("g.svg", "g.png", "g.dot"):
        assert main(["lineage", "base_features", "--out", name]) == 0
    assert (tmp_path / "g.dot").read_text() == printed
    assert "base_features" in runs.svg_texts((tmp_path / "g.svg").read_text())
    pixels = imread(tmp_path / "g.png")
    assert pixels[..., 3].min() == 1
    assert (pixels[..., :3].max(axis=2) < 0.25).sum() > 100  # only the names are this dark


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["base_feature"], "Did you mean 'base_features'"),
        (["--out", "graph.pdf"], "End it in .svg, .png or .dot"),
        (["absent.json"], "absent.json"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    assert main(["lineage", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_features_are_traced_from_their_columns_to_their_ends(tmp_path, capsys):
    frame = pl.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]})
    selection_of(frame, ("a", "/", "b"), "a").save(tmp_path / "selection.json")
    graph = featsift.lineage(featsift.load(tmp_path / "selection.json"))
    labels = dict(re.findall(r'(\w+) \[label="?([^"]+?)"? \w+=', graph.source))
    used, dropped = "1 used only in\\nkept features", "1 dropped at\\nelimination"
    assert {(labels[tail], labels[head]) for tail, head in edges(graph)} == {
        *(("a", "a/b"), ("b", "a/b")),
        *(("a/b", "2 kept"), ("a", "2 kept"), ("b", used), ("c", dropped)),
    }
    assert main(["lineage", str(tmp_path / "selection.json")]) == 0
    assert capsys.readouterr().out == graph.source


def test_hostile_names_stay_text():
    names = [*runs.HOSTILE, "node", "a:b -> c", "<b>"]
    frame = pl.DataFrame({name: [1.0] for name in [*names, "two\nlines\x1b"]})
    drawn = texts(featsift.lineage(selection_of(frame, *frame.columns)))
    assert {*names, "two\\nlines\\x1b", "11 kept"} <= set(drawn)


def test_the_legend_has_just_the_kinds_of_box_and_arrow_that_are_drawn():
    frame = pl.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]})
    kinds = {"kept column", "kept computed feature", "input of a kept feature", "dropped"}
    every = texts(featsift.lineage(selection_of(frame, ("a", "/", "b"), "a")))
    assert {"Legend", *kinds} <= set(every)
    assert any("Orange" in text for text in every)
    plain = texts(featsift.lineage(selection_of(frame, "a")))
    assert kinds & set(plain) == {"kept column", "dropped"}
    assert not any("Orange" in text for text in plain)


@pytest.mark.parametrize(
    ("settings", "repeated", "repeater"),
    [
        ({"stability_method": "mrmr_ranking"}, "mrmr_ranking", "stability_scores"),
        ({"preset": "staged", "method": "mrmr_ranking"}, "mrmr_ranking", "selection"),
        ({"method": "expanded_features"}, "lasso_coefficients", "selection"),
    ],
)
def test_a_repeated_method_leads_to_the_node_that_repeats_it(settings, repeated, repeater):
    drawn = edges(featsift.lineage(repeater, **settings))
    assert {("checked_data", repeated), (repeated, repeater)} <= drawn


def test_long_names_stay_apart_and_a_pair_keeps_its_operator():
    left, right = (f"the customer's lifetime {n} over the trailing twelve months" for n in "AB")
    frame = pl.DataFrame({left: [1.0], right: [2.0]})
    drawn = texts(featsift.lineage(selection_of(frame, (left, "/", right), (right, "-", left))))
    assert {"the customer's lifetime A…/the customer's lifetime B…"} <= set(drawn)
    assert len(set(drawn)) == len(drawn)


@pytest.mark.slow
def test_five_thousand_columns_are_summed_up_and_refused_one_by_one(tmp_path):
    selection = selection_of(pl.DataFrame({f"x{n}": [1.0] for n in range(5000)}), "x7")
    drawn = texts(featsift.lineage(selection))
    assert {"x7", "and 4,996 more columns", "4,999 dropped at"} <= set(drawn)
    assert len(drawn) < 15
    with pytest.raises(FeatsiftError, match=r"5,000 edges.*Save it as \.dot"):
        featsift.lineage(selection, everything=True).save(tmp_path / "graph.svg")
