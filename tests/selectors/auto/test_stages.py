"""Each part of `auto` by itself."""

import numpy as np
import polars as pl
import pytest
from tables import get, kept, linear, noise, planted, verdict

from featsift.model_selection.evaluator import CVResult, as_subset
from featsift.selectors.auto import path as paths
from featsift.selectors.auto.sufficiency import find_sufficient_size
from featsift.settings.auto import AutoConfig

CONFIG = AutoConfig()
x0, x1, x2, x3, x4 = (pl.col(f"x{n}") for n in range(5))
y = pl.col("y")


def evaluator_of(table, **settings):
    return get(table, "search_evaluator", **{"cv": 3} | settings)


def trace_all(evaluator):
    names = evaluator.data.names
    return paths.trace(evaluator, evaluator.in_every_fold(names), range(1, len(names)), CONFIG)


def find_relevant(table, **settings):
    return get(table, "importance_ranking", **settings).filter("relevant")


def test_a_column_that_matters_only_with_another_is_relevant():
    relevant = find_relevant(noise(600, 8).with_columns(y=x0 + 2 * x2 * x3 + y / 3), cv=3)
    assert set(relevant["feature"]) == {"x0", "x2", "x3"}


def test_a_weak_effect_that_strong_ones_hide_is_relevant():
    relevant = find_relevant(linear(rows=1000).with_columns(y + 0.1 * x4), cv=3)
    assert verdict(relevant, "x4")["p_value"] > 0.01
    assert set(relevant["feature"]) == {"x0", "x1", "x4"}


def drifting(seed):
    """The target drifts. `season` is a slow cause of it, and `walk` is as slow and unrelated."""
    rng = np.random.default_rng(seed)
    drift, walk = rng.normal(0, 0.05, (2, 1000)).cumsum(axis=1)
    season = np.sin(np.arange(1000) / 160) + rng.normal(0, 0.3, 1000)
    table = linear(rows=1000).with_columns(t=np.arange(1000), season=season, walk=walk)
    return table.with_columns(y + drift + pl.col("season") / 2)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_slow_cause_is_relevant_beside_a_drift_and_a_random_walk_is_not(seed):
    relevant = find_relevant(drifting(seed), time="t", cv=3)
    assert set(relevant["feature"]) - {"t"} == {"x0", "x1", "season"}


def test_a_label_of_the_group_is_not_relevant():
    group = np.arange(400) // 10
    effects = np.random.default_rng(0).normal(0, 2, 40)[group]
    table = linear(rows=400).with_columns(y + effects, group=group, label=group.astype(str))
    assert "label" not in find_relevant(table, groups="group", categorical=["label"])["feature"]


def test_where_the_signal_is_spread_thinly_no_column_counts_as_noise():
    relevant = find_relevant(
        noise(300, 40).with_columns(y + pl.sum_horizontal(pl.exclude("y")) / 4)
    )
    assert (relevant["p_value"] < 0.01 / 40).sum() < 10
    assert relevant.height == 40


def test_a_very_wide_table_is_prefiltered_on_each_folds_own_rows():
    subsets = get(linear(rows=100, columns=1200), "prefiltered_columns")
    names = [{feature.name for feature in subset} for subset in subsets]
    assert [len(each) for each in names] == [1000] * 3
    assert names[0] != names[1]
    assert all({"x0", "x1"} <= each for each in names)


def make_path(excess, predicted, noise_level=0.01):
    """Sizes 40, 20 and 10, whose errors exceed the first's by these shares, on 1,000 rows."""
    rng = np.random.default_rng(0)
    steps = []
    for size, rise in zip((40, 20, 10), (0, *excess), strict=True):
        deviations = rng.normal(0, noise_level, 1000)
        losses = 0.1 * ((1 + rise) ** 2 + deviations - deviations.mean())
        subset = as_subset(map(str, range(size)))
        steps.append(CVResult((subset,), (), np.zeros(1), np.zeros(1), losses))
    return paths.SearchPath(tuple(steps), (), (), np.array([0, *predicted]))


@pytest.mark.parametrize(
    ("excess", "predicted", "noise_level", "size"),
    [
        ((0, 0), (0.001, 0.002), 0.01, 10),
        ((0, 0), (0.001, 0.1), 0.01, 20),  # the importances predict a loss
        ((0, 0.02), (0.001, 0.002), 0.01, 20),  # cross-validation vetoes
        ((0, 0.02), (0.001, 0.002), 0.5, 10),  # but not if it is unsure
        ((0, -0.02), (0.1, 0.2), 0.5, 40),  # a lucky dip picks nothing
        ((0, -0.02), (0.1, 0.2), 0.01, 10),  # a clear gain does
    ],
)
def test_the_size_follows_the_predicted_loss_unless_cross_validation_is_clear(
    excess, predicted, noise_level, size
):
    path = make_path(excess, predicted, noise_level)
    assert paths.choose_size(evaluator_of(planted(1000)), path, CONFIG) == size


def test_the_room_under_a_limit_is_used_unless_fewer_are_clearly_better():
    evaluator = evaluator_of(planted(1000))
    cheap = make_path((0, 0), (0.001, 0.002))
    assert paths.choose_size(evaluator, cheap, CONFIG, limit=20) == 20
    assert paths.choose_size(evaluator, cheap, CONFIG, limit=50) == 10  # a limit that does not bind
    assert paths.choose_size(evaluator, make_path((0, -0.1), (0, 0.1)), CONFIG, limit=20) == 10


def test_the_predicted_loss_is_within_a_half_of_the_true_one_for_independent_columns():
    evaluator = evaluator_of(noise(4000, 2).with_columns(y=2 * x0 + 0.5 * x1 + y))
    path = trace_all(evaluator)
    assert path.order == ("x0", "x1")
    assert path.predicted_losses[1] == pytest.approx(0.25, rel=0.5)  # of the squared error


def test_neighbours_of_the_true_columns_leave_a_sufficient_subset():
    table = noise(800, 5).with_columns(y=2 * x0 + x1 + y, x2=x0 + x2, x3=x1 + x3, x4=x0 - x4)
    evaluator = evaluator_of(table)
    assert find_sufficient_size(evaluator, trace_all(evaluator), CONFIG) == 2


def test_noisy_measures_of_one_cause_have_no_sufficient_subset():
    table = noise(800, 5)
    table = table.with_columns(pl.exclude("y") + y, y + noise(800, 1, 1)["y"] / 2)
    evaluator = evaluator_of(table)
    assert find_sufficient_size(evaluator, trace_all(evaluator), CONFIG) is None


def generate_pairs(table, outcome="accepted", max_features=None):
    settings = {"cv": 3, "generate": "pairs", "max_features": max_features}
    overrides = {"base_features": table.drop("y").columns}
    definitions = get(table, "feature_definitions", overrides=overrides, **settings)
    return definitions.filter(outcome=outcome)["feature"].to_list()


def test_a_planted_product_is_accepted():
    assert generate_pairs(noise(500, 4).with_columns(y=x2 * x3 + y / 3))[0] == "x2*x3"


def test_the_bend_in_one_column_is_no_reason_to_pair_it_with_noise():
    table = planted(1500, 6).with_columns(y=4 / x0**2 + noise(1500, 1)["y"] / 5)
    assert generate_pairs(table, "screened_out")
    assert generate_pairs(table) == []


def test_a_sum_that_trees_do_not_need_is_accepted_only_to_save_a_place():
    table = noise(1500, 3).with_columns(y=x0 + x1 + 3 * y)
    assert generate_pairs(table) == []
    assert generate_pairs(table.with_columns(y + x0 + x1), max_features=1)[0] == "x0+x1"


def test_of_a_column_and_its_monotone_transform_the_earlier_stays():
    table = linear().with_columns(cube=x0**3)
    pruned = get(table, "correlation_pruned_set", operators="")
    assert verdict(pruned, "cube")["related"] == "x0"


def test_near_duplicates_stay_if_the_signal_lies_between_them():
    table = noise(400, 3).with_columns(near=x0 + x2 / 20)
    given = {"overrides": {"base_features": ["x0", "near"]}, "operators": ""}
    alike = get(table.with_columns(y + x0), "correlation_pruned_set", **given)
    between = get(table.with_columns(y + x2), "correlation_pruned_set", **given)
    assert (kept(alike), kept(between)) == (["x0"], ["x0", "near"])
