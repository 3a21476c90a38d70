"""An override of any stage takes effect and saves the fits behind it, or is refused by name."""

import functools

import numpy as np
import polars as pl
import pytest

import featsift
from featsift import tasks
from featsift.models.additive.model import AdditiveModel
from featsift.models.learner import Learner

STAGES = [
    "importance_ranking",
    "top_columns",
    "base_features",
    "feature_definitions",
    "correlation_pruned_set",
    "cluster_representatives",
    "final_elimination",
    "rfecv_support",
    "refit_support",
    "shapes",
]
SETTINGS = {"operators": "*", "generate": ["pairs"], "cv": 2, "n_jobs": 1}
both_families = pytest.mark.parametrize("model", ["trees", "linear"])

_NAMES = ["a", "b", "c", "n1", "n2", "n3", "y"]
TABLE = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 7)), _NAMES).with_columns(
    y=4 * pl.col("a") + 3 * (pl.col("b") + 0.6) * (pl.col("c") + 0.6) + 0.3 * pl.col("y")
)
INPUTS = {"data": TABLE, "target": "y"}


def get(model, *names, overrides=None, **settings):
    driver = featsift.build_driver(model=model, **SETTINGS | settings)
    return driver.execute(list(names), overrides, inputs=INPUTS)


def select(model, overrides=None, **settings):
    return get(model, "selection", overrides=overrides, **settings)["selection"]


def list_stages(model):
    return STAGES if model == "linear" else STAGES[:-1]


@functools.cache
def own(model):
    return get(model, *list_stages(model), "forward_curve", "rfecv_curve", "selection")


def keeping(*names):
    return pl.DataFrame({"feature": names}).with_columns(
        kept=True, stage=pl.lit("mine"), code=pl.lit("mine"), related=None, reason=pl.lit("I say")
    )


def reason_for(selection, name):
    return selection.decisions.filter(feature=name)["reason"].item()


def assert_same(selection, expected):
    assert selection.transform(TABLE).equals(expected.transform(TABLE))
    assert selection.decisions.rows() == expected.decisions.rows()
    assert selection.frontier.equals(expected.frontier)
    assert selection.warnings == expected.warnings


@pytest.fixture
def fits(monkeypatch):
    """An entry for each model that is fitted."""
    made = []
    for kind in (Learner, AdditiveModel):

        def counted(self, train, fit=kind.fit):
            made.append(train.names)
            return fit(self, train)

        monkeypatch.setattr(kind, "fit", counted)
    return made


@both_families
def test_each_further_stage_that_is_given_saves_fits_and_changes_nothing(model, fits):
    values, counts = own(model), {}
    stages = list_stages(model)
    for count in range(len(stages) + 1):
        fits.clear()
        given = {name: values[name] for name in stages[:count]}
        assert_same(select(model, given), values["selection"])
        counts[stages[count - 1] if count else None] = len(fits)
    assert list(counts.values()) == sorted(counts.values(), reverse=True)
    assert counts[None] > counts["importance_ranking"] > counts["feature_definitions"]
    assert counts["feature_definitions"] > counts["final_elimination"], counts
    assert counts.get("shapes", 0) < counts["refit_support"]


@pytest.mark.parametrize(
    ("model", "name"),
    [(model, name) for model in ("trees", "linear") for name in list_stages(model)],
)
def test_one_stages_own_value_gives_the_same_selection(model, name):
    assert_same(select(model, {name: own(model)[name]}), own(model)["selection"])


@both_families
@pytest.mark.parametrize("name", ["base_features", "feature_definitions", "final_elimination"])
def test_one_stage_alone_saves_its_fits(model, name, fits):
    given = {name: own(model)[name]}
    fits.clear()
    select(model)
    in_full = len(fits)
    fits.clear()
    select(model, given)
    assert len(fits) < in_full


@both_families
def test_tasks_hand_each_stage_on_without_a_change_or_a_second_fit(model, fits, tmp_path):
    values, settings = own(model), {"model": model, "out": tmp_path, **SETTINGS}
    fits.clear()
    select(model, {name: values[name] for name in list_stages(model)})
    in_memory, paths = len(fits), {}
    for name in list_stages(model):
        paths = tasks.compute(name, TABLE, "y", given=paths, **settings)
    fits.clear()
    paths = tasks.compute("selection", TABLE, "y", given=paths, **settings)
    assert len(fits) == in_memory
    assert_same(featsift.load(paths["selection"]), values["selection"])


@both_families
def test_a_cache_resumes_from_a_stage_and_never_hides_an_override(model, fits, tmp_path):
    values = own(model)
    fits.clear()
    select(model, {name: values[name] for name in list_stages(model)})
    in_memory = len(fits)
    get(model, list_stages(model)[-1], cache_dir=tmp_path)
    fits.clear()
    assert_same(select(model, cache_dir=tmp_path), values["selection"])
    assert len(fits) <= in_memory
    assert select(model, {"base_features": ["a"]}, cache_dir=tmp_path).inputs == ["a"]
    assert select(model, {"refit_support": keeping("b")}, cache_dir=tmp_path).inputs == ["b"]
    assert_same(select(model, cache_dir=tmp_path), values["selection"])


@both_families
def test_a_reordered_ranking_decides_the_cut(model):
    ranking = own(model)["importance_ranking"].sort(pl.col("feature") != "c", maintain_order=True)
    given = {"importance_ranking": ranking.with_columns(rank=pl.int_range(1, pl.len() + 1))}
    selection = select(model, given, base_count=1)
    assert selection.inputs == ["c"]
    assert "2 of 6" in reason_for(selection, "a")


@both_families
@pytest.mark.parametrize("name", ["forward_curve", "rfecv_curve"])
def test_an_edited_curve_decides_the_size(model, name):
    best = pl.DataFrame({"size": [1], "score": [0.0]})
    curve = pl.concat([best, own(model)[name].filter(pl.col("size") > 1)], how="diagonal")
    selection = select(model, {name: curve})
    assert len(selection.features) == 1
    assert not any("about as well" in each for each in selection.decisions["reason"])


@both_families
@pytest.mark.parametrize("name", ["top_columns", "base_features"])
@pytest.mark.parametrize(
    ("settings", "inputs"),
    [
        ({}, {"b", "c"}),
        ({"keep": ["n1"]}, {"b", "c", "n1"}),
        ({"costs": {"a": 9, "b": 9}, "max_cost": 2}, {"c"}),
    ],
    ids=["alone", "keep", "costs"],
)
def test_a_plain_list_holds_beside_the_settings(model, name, settings, inputs):
    selection = select(model, {name: ["c", "b"]}, **settings)
    assert set(selection.inputs) == inputs
    assert "given" in reason_for(selection, "a")


@both_families
@pytest.mark.parametrize("name", ["base_features", "rfecv_support", "refit_support"])
def test_a_given_value_meets_the_previous_features_unless_it_comes_after_them(model, name):
    previous = select(model, {"base_features": ["a"]})
    value = ["b", "c"] if name == "base_features" else keeping("b", "c")
    selection = select(model, {name: value}, previous=previous)
    assert set(selection.inputs) == {"b", "c"} | (set() if name == "refit_support" else {"a"})
    changes = " ".join(selection.warnings)
    assert ("Dropped 'a'" in changes) == (name == "refit_support")


@both_families
def test_some_rows_of_the_definitions_are_all_that_competes(model):
    definitions = own(model)["feature_definitions"]
    product = definitions.filter(outcome="accepted")["feature"][0]
    for is_given in (True, False):
        rows = definitions.filter((pl.col("feature") == product) == is_given)
        selection = select(model, {"feature_definitions": rows})
        assert any(product in each for each in selection.features) == is_given
        assert (product in selection.decisions["feature"]) == is_given


@both_families
@pytest.mark.parametrize("name", STAGES[4:6] + STAGES[7:9])
@pytest.mark.parametrize("keep", [[], ["n2"]])
def test_hand_made_verdicts_decide(model, name, keep):
    selection = select(model, {name: keeping("c")}, keep=keep)
    assert set(selection.inputs) == {"c", *keep}
    assert "override" in reason_for(selection, "a")


@both_families
def test_a_limit_cuts_a_hand_made_support_and_is_named(model):
    selection = select(model, {"refit_support": keeping("c", "a")}, costs={"a": 9}, max_cost=2)
    assert selection.inputs == ["c"]
    assert "max_cost" in reason_for(selection, "a")


@both_families
def test_a_reordered_elimination_decides(model):
    ranks = pl.int_range(1, pl.len() + 1)
    elimination = own(model)["final_elimination"].sort(pl.col("feature") != "c")
    given = elimination.with_columns(rank=ranks, within_cut=ranks == 1)
    assert select(model, {"final_elimination": given}).inputs == ["c"]


@both_families
@pytest.mark.parametrize("name", STAGES)
def test_an_unknown_name_is_refused(model, name):
    values = own("linear")
    if isinstance(value := values[name], list):
        value = ["a", "nope"]
    elif name in ("feature_definitions", "shapes"):
        value = value.with_columns(pl.col("inputs").list.eval(pl.lit("nope") + pl.element()))
    else:
        value = own(model)[name].with_columns(pl.col("feature").replace("a", "nope"))
    is_unused = (model, name) == ("trees", "shapes")
    with pytest.raises(featsift.FeatsiftError, match="shapes" if is_unused else "nope"):
        select(model, {name: value})


def test_given_shapes_are_taken_as_they_are():
    shapes = own("linear")["shapes"].filter(feature="shape(a)").drop("share")
    selection = select("linear", {"shapes": shapes})
    expected = own("linear")["selection"].transform(TABLE).select("shape(a)")
    assert selection.transform(TABLE).equals(expected)
    assert "given" in reason_for(selection, "shape(a)")


def test_given_shapes_that_lack_a_column_named_in_keep_are_refused():
    with pytest.raises(featsift.FeatsiftError, match=r"shapes.*'n1'.*keep"):
        select("linear", {"shapes": own("linear")["shapes"]}, keep=["n1"])


def test_given_shapes_must_be_shapes():
    plain = pl.DataFrame({"feature": ["a*b"], "kind": ["product"], "inputs": [["a", "b"]]})
    with pytest.raises(featsift.FeatsiftError, match=r"shapes.*'a\*b'"):
        select("linear", {"shapes": plain})
