"""`booster` names the library that grows the trees."""

from collections import Counter
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
import pytest
import xgboost
from tables import counts, get, planted, select

import featsift
from featsift.models.trees import fitting

TABLE = planted(80, 3)


@pytest.fixture
def fits(monkeypatch):
    """The number of fits that each library has made."""
    made = Counter()

    def count(name, owner, attribute):
        real = getattr(owner, attribute)

        def counting(*arguments, **keywords):
            made[name] += 1
            return real(*arguments, **keywords)

        monkeypatch.setattr(owner, attribute, counting)

    count("builtin", fitting, "fit")
    count("lightgbm", lightgbm, "Booster")
    count("xgboost", xgboost.XGBRegressor, "fit")
    return made


@pytest.mark.parametrize("booster", ["builtin", "lightgbm", "xgboost"])
def test_the_whole_search_fits_only_the_named_booster(booster, fits):
    selection = select(TABLE, booster=booster, operators="/")
    assert set(selection.inputs) == {"x0", "x1"}
    assert set(fits) == {booster}


@pytest.mark.parametrize(
    ("preset", "usual"),
    [("auto", "builtin"), ("staged", "builtin"), ("classic", "xgboost"), ("paper", "lightgbm")],
)
def test_a_presets_booster_is_the_one_that_ranks(preset, usual, fits):
    get(TABLE, "importance_ranking", preset=preset)
    assert set(fits) == {usual} == {featsift.Settings(preset=preset).booster}


@pytest.mark.parametrize("preset", ["classic", "paper"])
def test_a_recipe_can_rank_with_the_built_in_trees(preset, fits):
    ranking = get(TABLE, "importance_ranking", preset=preset, booster="builtin")
    assert ranking["feature"].to_list() == ["x0", "x1", "x2"]
    assert set(fits) == {"builtin"}


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_library_with_the_same_capacity_predicts_as_the_built_in_trees_do(library):
    def score(booster):
        evaluator = get(planted(300, 3), "search_evaluator", booster=booster)
        return evaluator.cross_validate(evaluator.in_every_fold(["x0", "x1"])).score

    assert score(library) == pytest.approx(score("builtin"), rel=0.2)


def test_xgboost_is_refused_for_counts_with_the_library_that_serves():
    with pytest.raises(featsift.FeatsiftError, match="Use booster 'lightgbm'"):
        select(counts(80, 3), task="count", booster="xgboost")
    assert "x0" in select(counts(150, 3), task="count", booster="lightgbm", operators="").features


def test_a_selection_saved_with_lightgbm_as_its_default_serves_as_previous(fits):
    old = featsift.load(Path(__file__).parents[1] / "fixtures" / "selection-v1.json")
    assert old._settings["booster"] == "lightgbm"
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 30, 80), rng.uniform(1, 3, 80)
    table = pl.DataFrame({"a": a, "b": b, "town": ["Ayr", "Ely"] * 40, "y": a / b})
    assert "a/b" in select(table, previous=old, operators="").features
    assert set(fits) == {"builtin"}
