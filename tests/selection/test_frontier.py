"""The frontier, and the selection at each of its sizes."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from tables import QUICK, get, noise, select

import featsift
from featsift import FeatsiftError
from featsift.features.costs import Costs
from featsift.features.feature import Feature
from featsift.selection.frontier import Frontier, Point, tabulate
from featsift.selectors.frontier import list_scored_sizes

TABLE = noise(400, 8).with_columns(
    y=4 * pl.col("x3") + 2 * pl.col("x1") + pl.col("x5") + 0.3 * pl.col("y")
)
BEST_FIRST = ["x3", "x1", "x5"]


@pytest.fixture(scope="module")
def selection():
    return select(TABLE, operators="", costs={"x1": 5})


def test_it_has_the_best_set_at_every_size_to_beyond_the_chosen_one(selection):
    frontier = selection.frontier
    assert selection.features == BEST_FIRST
    assert frontier["size"].to_list() == [1, 2, 3, 4, 5]
    assert frontier["features"].to_list()[:3] == [BEST_FIRST[:size] for size in (1, 2, 3)]
    assert frontier["score"][:3].is_sorted()
    assert frontier["cost"].to_list() == [1, 6, 7, 8, 9]


@pytest.mark.parametrize("metric", ["neg_mean_absolute_error", None])
def test_scores_are_scikit_learns_in_the_targets_own_units(metric):
    wild = TABLE.with_columns(TABLE["y"].clone().scatter(0, 500.0))  # which the search winsorizes
    cv = KFold(3)
    frontier = get(
        wild, "frontier", operators="", estimator=LinearRegression(), cv=cv, metric=metric
    )
    assert frontier.height >= 3
    for names, score, name in frontier.select("features", "score", "metric").iter_rows():
        assert name == (metric or "neg_root_mean_squared_error")
        expected = cross_val_score(LinearRegression(), wild[names], wild["y"], cv=cv, scoring=name)
        assert score == pytest.approx(expected.mean())


def test_any_size_is_a_whole_selection_after_load_too(selection, tmp_path):
    selection.save(tmp_path / "all.json")
    loaded = featsift.load(tmp_path / "all.json")
    assert loaded.at(3) == selection
    for size, names in selection.frontier.select("size", "features").iter_rows():
        loaded.at(size).save(tmp_path / "part.json")
        part = pickle.loads(pickle.dumps(featsift.load(tmp_path / "part.json")))
        assert part.features == part.decisions.filter("kept")["feature"].to_list() == names
        assert part.transform(TABLE[names]).equals(TABLE[names])
        assert part.drift(TABLE[names])["column"].to_list() == names
        assert part.frontier.equals(selection.frontier)
        assert part.at(5).features == selection.at(5).features


def test_it_can_be_read_by_cost(selection):
    assert selection.at(max_cost=6.5).features == BEST_FIRST[:2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "sizes 1 to 5"),
        ({"size": 6}, "sizes 1 to 5, and not 6"),
        ({"size": 2.5}, "whole number"),
        ({}, "either a size or max_cost"),
        ({"max_cost": 0.5}, "cheapest set costs 1"),
    ],
)
def test_a_point_off_the_frontier_is_refused(selection, arguments, message):
    with pytest.raises(FeatsiftError, match=message):
        selection.at(**arguments)


def test_kept_columns_are_in_every_set():
    frontier = select(TABLE, operators="", keep=["x0", "x2"]).frontier
    assert frontier["size"][0] == 2
    assert all({"x0", "x2"} <= set(names) for names in frontier["features"])


def test_a_single_methods_frontier_follows_its_ranking():
    ranking, frontier = get(TABLE, "univariate_scores", "frontier", method="univariate_scores")
    assert frontier["features"][-1].to_list() == ranking["feature"][: frontier.height].to_list()


def test_a_size_that_the_users_model_refuses_has_no_score():
    chosen = select(TABLE, method="univariate_scores", max_features=3, estimator=PLSRegression(2))
    assert chosen.frontier["score"].is_null().to_list() == [True, False, False, False, False]


def test_large_sizes_are_interpolated_and_marked():
    assert list_scored_sizes(0, 50, 40) == [*range(1, 13), 18, 27, 40, 50]
    points = [Point(1, -3.0, 0.1), Point(3, -1.0, 0.3)]
    frame = tabulate({1: ["a"], 2: ["a", "b"], 3: ["a", "b", "c"]}, [1, 2, 3], points, "r2")
    assert frame.select("score", "measured").rows() == [(-3, True), (-2, False), (-1, True)]


@pytest.mark.slow
def test_evaluate_gives_the_curve_without_the_bias_of_selection():
    wide = noise(60, 300)
    settings = {"method": "univariate_scores", "max_features": 5, "estimator": LinearRegression()}
    evaluation = featsift.evaluate(wide, "y", outer_cv=3, **settings, **QUICK)
    constant = -wide["y"].std()
    honest = evaluation.frontier.filter(size=5)["score"].item()
    assert select(wide, **settings).frontier.filter(size=5)["score"].item() > constant > honest
    assert honest == pytest.approx(
        np.mean(evaluation.scores.filter(model="selected")["score"].to_list())
    )


def test_a_format_1_file_says_that_it_has_no_frontier():
    old = featsift.load(Path(__file__).parents[1] / "fixtures" / "selection-v1.json")
    with pytest.raises(FeatsiftError, match="no frontier"):
        old.at(1)


def test_a_damaged_frontier_is_refused_on_load(selection, tmp_path):
    selection.save(path := tmp_path / "selection.json")
    saved = json.loads(path.read_text())
    saved["frontier"]["others"] = []
    path.write_text(json.dumps(saved))
    with pytest.raises(FeatsiftError, match=r"damaged.*frontier"):
        featsift.load(path)


A, B, C = map(Feature.raw, "abc")
SQUARE, CUBE = (Feature("f", "power", ("a",), {"centre": 0, "degree": n}) for n in (2, 3))


@pytest.mark.parametrize(
    ("sets", "is_compact"),
    [
        ([], True),
        ([[B], [A, B], [A, B, C]], True),
        ([[A, B], [A, B, C]], True),
        ([[C], [A, B]], False),
        ([[B, A], [A, B, C]], False),
        ([[SQUARE], [CUBE, B]], False),
    ],
)
def test_any_sets_are_read_back_and_only_nested_ones_are_saved_as_entries(sets, is_compact):
    frontier = Frontier.of(sets, dict.fromkeys("abcz", "float"), Costs({"z": 2}), "r2")
    saved = json.loads(json.dumps(frontier.to_document(chosen=[B])))
    assert ("sets" not in saved) == is_compact
    assert "z" not in saved["inputs"] | saved["costs"]
    loaded = Frontier.from_document(saved, chosen=[B])
    assert [loaded.get_subset(size) for size in loaded.sizes] == sets


@pytest.mark.parametrize("name", ["nested", "linear"])
def test_an_earlier_files_frontier_is_written_back_as_it_was_and_has_every_size(name):
    path = Path(__file__).parents[1] / "fixtures" / f"frontier-{name}.json"
    loaded = featsift.load(path)
    assert loaded._document()["frontier"] == json.loads(path.read_text())["frontier"]
    for size, names in loaded.frontier.select("size", "features").iter_rows():
        assert loaded.at(size).features == names


def test_the_settings_are_read_only_json_at_any_size_and_after_load(selection, tmp_path):
    selection.at(2).save(path := tmp_path / "selection.json")
    assert selection.settings == featsift.load(path).settings
    assert selection.settings == json.loads(path.read_text())["settings"]
    with pytest.raises(TypeError):
        selection.settings["seed"] = 1
    selection.settings["costs"].clear()
    assert selection.settings["costs"] == {"x1": 5}
