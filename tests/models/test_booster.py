"""The search's own booster, against scikit-learn's trees, LightGBM and planted signals."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from tables import counts, get, noise, planted, survival

from featsift.models.boosting import LightGBM
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.trees import binning, growing
from featsift.models.trees.binning import MAX_CODES, Bins
from featsift.models.trees.booster import Booster
from featsift.models.trees.growing import STRIDE, Rules, Trees

USUAL = Booster(rounds=50, learning_rate=0.2, leaves=15, min_leaf_rows=8, path_smoothing=10.0)
PEER = {"learning_rate": 0.2, "num_leaves": 15, "min_data_in_leaf": 8, "path_smooth": 10}
PEER |= {"lambda_l2": 1, "max_bin": 63}


def boost(X, y, weights, rounds, leaves, is_text=None, min_leaf_rows=1.0):
    """Plain gradient boosting of squared error from 0, by the kernels alone."""
    is_text = np.zeros(X.shape[1], bool) if is_text is None else is_text
    data = Bins.learn(X, is_text, 1).apply(X)
    order = np.argsort(data.kinds == growing.MANY_LEVELS, kind="stable")
    trees = Trees.allocate(np.tile(order, (rounds, 1)), np.arange(rounds) * 3 % STRIDE, leaves)
    scores = np.zeros((1, len(y)))
    rules = Rules(0.5, min_leaf_rows, 0.0, 0.0, np.inf, 1.0, 1.0)
    growing.boost(data, rules, growing.SQUARED_ERROR, np.array([y]), weights, scores, trees)
    return data, trees, scores[0]


def held_out_loss(model, data):
    train, test = (data.take(np.arange(first, data.height, 2)) for first in (0, 1))
    return Learner(model).fit(train).losses(test).mean()


@pytest.mark.parametrize("seed", range(3))
def test_on_few_distinct_values_it_is_scikit_learns_exact_booster(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 12, (400, 6)).astype(float)
    y = X[:, 0] * X[:, 1] / 20 + np.sin(X[:, 2]) + rng.normal(size=400)
    _, trees, scores = boost(X, y, np.ones(400), rounds=5, leaves=8, min_leaf_rows=10.0)
    oracle = GradientBoostingRegressor(
        n_estimators=5,
        learning_rate=0.5,
        max_depth=None,
        max_leaf_nodes=8,
        min_samples_leaf=10,
        init="zero",
    ).fit(X, y)
    assert scores == pytest.approx(oracle.predict(X), abs=1e-4)
    gains = trees.sum_gains(6)
    assert gains / gains.sum() == pytest.approx(oracle.feature_importances_, abs=1e-4)


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_packed_sums_give_a_leaf_its_weighted_mean_at_any_scale(scale):
    rng = np.random.default_rng(0)
    side = rng.integers(0, 2, 100_000)
    weights = rng.lognormal(0, 2, len(side))
    y = scale * (1 + side + rng.standard_t(2, len(side)))
    *_, scores = boost(side[:, None].astype(float), y, weights / weights.mean(), 1, 2)
    means = np.bincount(side, weights * y) / np.bincount(side, weights)
    assert scores == pytest.approx(0.5 * means[side], rel=1e-4, abs=0)


@settings(max_examples=40)
@given(st.integers(2, 120), st.integers(1, 6), st.floats(0, 1), st.integers(0, 2**16))
def test_predicting_the_training_rows_gives_the_scores_of_training(rows, columns, missing, seed):
    rng = np.random.default_rng(seed)
    is_text = rng.random(columns) < 0.5
    X = np.where(is_text, 0, rng.normal(size=(rows, columns)))
    X += rng.integers(0, rng.integers(1, 50, columns), X.shape)
    X[rng.random(X.shape) < missing * rng.integers(0, 2, columns)] = np.nan
    y, weights = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    data, trees, scores = boost(X, y, weights, 4, 6, is_text)
    predicted = np.zeros((1, rows))
    growing.predict(data, trees, predicted)
    assert predicted[0] == pytest.approx(scores)
    assert weights @ (y - scores) ** 2 <= weights @ y**2


@settings(max_examples=40)
@given(st.lists(st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0]), min_size=1))
def test_bins_keep_the_order_of_the_values(values):
    X = np.array(values * 3)[:, None]
    bins = Bins.learn(X, np.zeros(1, bool), 1)
    [codes], missing = bins.apply(X).codes, np.isnan(X[:, 0])
    expected = bins.codes[0, np.searchsorted(bins.edges[0], X[~missing, 0])]
    assert (codes[missing] == 0).all()
    assert codes[~missing].tolist() == expected.tolist()
    assert (np.diff(codes[np.argsort(X[:, 0])][: (~missing).sum()].astype(int)) >= 0).all()
    assert (codes.max() + STRIDE - 1) // STRIDE < bins.sizes[0]


def test_a_common_value_has_a_bin_of_its_own_and_the_others_share_the_rest_evenly():
    X = np.r_[np.zeros(5000), np.random.default_rng(0).normal(size=1240)][:, None]
    [codes] = Bins.learn(X, np.zeros(1, bool), 1).apply(X).codes
    sizes = np.sort(np.unique(codes, return_counts=True)[1])
    assert sizes[-1] == 5000
    assert 80 < len(sizes) <= MAX_CODES
    assert sizes[-2] <= 15
    assert np.abs(codes[5000:].astype(int) - codes[0]).min() == STRIDE


def test_trees_of_coarse_bins_together_follow_a_line_more_finely_than_those_bins_could():
    x = np.linspace(0, 1, 5000)
    data, _, scores = boost(x[:, None], x, np.ones(5000), 40, 31)
    one_bin = 1 / data.sizes[0] / 12**0.5  # the error of a staircase
    assert (scores - x).std() < 0.6 * one_bin


@pytest.mark.parametrize("goes_with", [-1, 1, 5])
def test_missing_values_go_to_the_side_that_they_resemble(goes_with):
    x = np.r_[np.linspace(-1, 1, 60), np.full(20, np.nan)]
    y = np.nan_to_num(np.sign(x), nan=goes_with)
    leaves = 3 if goes_with == 5 else 2
    assert 2 * boost(x[:, None], y, np.ones(80), 1, leaves)[2] == pytest.approx(y)


def test_one_split_takes_a_group_of_levels_in_any_order():
    codes = np.arange(600.0) % 20
    y = np.isin(codes, [1, 4, 5, 11, 18]) * 1.0
    scores = boost(codes[:, None], y, np.ones(600), 1, 2, np.ones(1, bool))[2]
    assert len(set(scores[y == 1])) == len(set(scores[y == 0])) == 1
    assert scores[y == 1][0] > 0.4 > scores[y == 0][0]


def test_a_weight_of_two_is_two_rows():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 5, (200, 3)).astype(float), rng.normal(size=200)
    copies = rng.integers(1, 3, 200)
    weighted = boost(X, y, copies.astype(float), 3, 4)[2]
    rows = np.repeat(np.arange(200), copies)
    assert weighted[rows] == pytest.approx(boost(X[rows], y[rows], np.ones(len(rows)), 3, 4)[2])


def with_text(table):
    rng = np.random.default_rng(1)
    level = rng.integers(0, 30, table.height)
    return table.with_columns(
        town=pl.Series(level).cast(pl.String),
        y=pl.col("y") + rng.normal(size=30)[level],
        x1=pl.when(pl.col("x2") < 2.8).then("x1"),
    )


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (planted(2000), {}),
        (with_text(planted(2000)), {}),
        (planted(2000), {"weights": "x5"}),
        (planted(2000, classes=2), {}),
        (planted(2000, classes=4), {}),
        (planted(1000, classes=12), {"task": "classification"}),
        (counts(2000), {"task": "count"}),
        (survival(2000), {"event": "seen"}),
    ],
    ids=["numbers", "text", "weights", "two", "four", "twelve", "counts", "survival"],
)
def test_it_predicts_held_out_rows_as_well_as_lightgbm(table, options):
    data = get(table, "checked_data", **options)
    models = (USUAL, LightGBM(PEER, 50), lambda train, _: Fitted.constant(train))
    ours, peers, constant = (held_out_loss(model, data) for model in models)
    assert constant - ours > 0.97 * (constant - peers) > 0
    # Another type of argument would be compiled anew, which takes seconds.
    kernels = (growing.boost, growing.predict, binning._find_codes, binning._find_bins)
    assert [len(each.signatures) for each in kernels] == [1] * 4


@pytest.mark.parametrize("classes", [3, 9])
def test_a_class_that_the_training_rows_lack_gets_no_probability(classes):
    data = get(planted(300, classes=classes), "checked_data")
    predicted = USUAL(data.take(np.flatnonzero(data.y != 1)), 0).output(data.X)
    assert predicted.sum(axis=1) == pytest.approx(1)
    assert predicted[:, 1].max() < 1e-9


def test_the_seed_decides_the_columns_and_every_column_gets_a_turn():
    data = get(noise(300, 20), "checked_data")
    booster = replace(USUAL, rounds=5, leaves=60, min_leaf_rows=1, column_share=0.2)
    first, again, other = (booster(data, seed).importances for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert first.all()


def test_columns_that_are_constant_on_these_rows_give_a_constant():
    data = get(planted(50), "checked_data")
    fitted = USUAL(replace(data, X=np.ones(data.X.shape)), 0)
    assert fitted.output(data.X) == pytest.approx(data.y.mean())
    assert not fitted.importances.any()


def test_a_jump_at_zero_is_placed_exactly():
    x = np.random.default_rng(0).uniform(-1, 2, 500)
    for rounds in (1, 2, 3):  # each tree has another offset
        scores = boost(x[:, None], np.sign(x), np.ones(500), rounds, 2)[2]
        assert scores == pytest.approx(np.sign(x) * (1 - 0.5**rounds))


def test_rows_of_another_width_are_refused():
    data = get(planted(50), "checked_data")
    with pytest.raises(ValueError, match="takes 6 columns"):
        USUAL(data, 0).output(data.X[:, :3])
