"""Counts, target means and group statistics, against Polars' and scikit-learn's own."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import TargetEncoder
from tables import get

from featsift.models.encoders.count import Count
from featsift.models.encoders.from_target import trim_weights
from featsift.models.encoders.group_statistic import GroupStatistic
from featsift.models.encoders.target_mean import TargetMean
from featsift.models.encoders.word_score import WordScore


def make_table(rows=900, levels=12, seed=0):
    rng = np.random.default_rng(seed)
    shop = rng.zipf(1.3, rows) % levels
    return pl.DataFrame(
        {
            "shop": [None if each == 3 else f"s{each}" for each in shop],
            "open": rng.random(rows) < 0.5,
            "price": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(shop % 3)),
            "y": shop % 4 + rng.normal(size=rows),
            "g": rng.integers(0, 60, rows),
            "t": np.arange(rows) // 3,
        }
    )


def mean_of(*keys, cross_fit=False, position=None, gap=0):
    return TargetMean("mean", keys, position, cross_fit, 0, gap)


ENCODERS = [
    Count("count", ("shop",)),
    Count("count", ("shop", "open")),
    mean_of("shop"),
    mean_of("open", "shop"),
    *(GroupStatistic(how, ("price", "shop"), how) for how in ("ratio", "difference", "rank")),
]


@pytest.mark.parametrize("encoder", ENCODERS, ids=lambda each: f"{each.kind}{len(each.inputs)}")
def test_the_quick_values_are_those_of_the_saved_feature(encoder):
    data = get(make_table(levels=15), "checked_data")
    train = np.arange(500)
    saved = data.compute([encoder.fit(data.take(train))]).to_series().to_numpy()
    assert len(np.unique(saved)) > 1
    np.testing.assert_allclose(encoder.encode(data, train), saved)


def test_a_count_is_the_size_of_the_rows_cell():
    table = make_table(levels=200)
    values = ENCODERS[1].encode(get(table, "checked_data"), np.arange(table.height))
    assert values.tolist() == table.select(pl.len().over("shop", "open")).to_series().to_list()


def test_group_statistics_follow_the_groups_mean_and_rank():
    table = make_table(levels=6).with_columns(pl.col("price").fill_nan(None))
    data, rows, price = get(table, "checked_data"), np.arange(table.height), pl.col("price")
    expected = table.select(
        ratio=price / price.mean().over("shop"),
        rank=(price.rank() / price.count()).over("shop"),
    )
    np.testing.assert_allclose(ENCODERS[4].encode(data, rows), expected["ratio"].to_numpy())
    np.testing.assert_allclose(
        ENCODERS[6].encode(data, rows), expected["rank"].to_numpy(), atol=0.07
    )


def test_cross_fitted_means_of_new_rows_are_scikit_learns():
    table = make_table(levels=200)
    shops = table.select(pl.col("shop").fill_null("none"))
    values = mean_of("shop", cross_fit=True).encode(get(table, "checked_data"), np.arange(600))
    oracle = TargetEncoder(smooth=10.0).fit(shops[:600], table["y"][:600])
    np.testing.assert_allclose(values[600:], oracle.transform(shops[600:])[:, 0])


def test_by_default_only_large_levels_have_their_own_mean():
    table = make_table(levels=200)
    feature = mean_of("shop").fit(get(table, "checked_data"))
    large = table["shop"].value_counts().filter(pl.col("count") >= 50)["shop"]
    assert 0 < len(large) < 10
    assert set(feature.parameters["levels"][0]) == set(large)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ({"g": pl.col("g") % 10}, {"groups": "g"}),
        ({"w": 1e4 ** (pl.col("g") == 0).cast(float)}, {"weights": "w"}),
        ({"y": pl.int_range(900) % 150 == 0}, {}),
    ],
    ids=["few groups", "a few heavy rows", "a rare class"],
)
def test_many_rows_are_not_enough_for_a_mean_if_few_of_them_decide_it(change, settings):
    data = get(make_table().with_columns(**change), "checked_data", **settings)
    assert (
        mean_of("shop", position=1 if data.classes else None).fit(data).parameters["values"] == []
    )


def out_of_fold(table, gap=0, **settings):
    data = get(table, "checked_data", **settings)
    return mean_of("shop", cross_fit=True, gap=gap).encode_out_of_fold(data)


@pytest.mark.parametrize(
    ("changed", "blind", "settings"),
    [
        (pl.int_range(900) == 7, pl.int_range(900) == 7, {}),
        (pl.col("g") == 5, pl.col("g") == 5, {"groups": "g"}),
        (pl.col("t") >= 150, pl.col("t") <= 150, {"time": "t"}),
        (pl.col("t") >= 150, pl.col("t") <= 170, {"time": "t", "gap": 20}),
        (
            (pl.col("t") >= 150) | ((pl.col("g") == 5) & (pl.col("t") > 60)),
            (pl.col("t") <= 150) & (pl.col("g") == 5),
            {"time": "t", "groups": "g"},
        ),
    ],
    ids=["row", "group", "time", "gap", "both"],
)
def test_out_of_fold_values_are_blind_to_own_group_and_later_targets(changed, blind, settings):
    table = make_table()
    before = out_of_fold(table, **settings)
    after = out_of_fold(table.with_columns(pl.col("y") + changed.cast(float)), **settings)
    blind = table.select(blind).to_series().to_numpy()
    assert blind.any()
    np.testing.assert_array_equal(before[blind], after[blind])
    assert (before != after).any()


def weigh(kind, rows):
    heavy = {"one row": np.arange(rows) == 0, "one level": np.arange(rows) % 8 == 0}
    if kind == "lognormal":
        return np.random.default_rng(0).lognormal(0, 0.6, rows)
    return np.where(heavy[kind.removeprefix("huge ")], 1e6 if "huge" in kind else 9.0, 1.0)


def measure_own_share(encoder, data, row):
    """By how much of a small change in its own target a row's value moves."""
    y = data.y.copy()
    y[row] += 1e-3
    rows = np.arange(data.height)
    return (encoder.encode(replace(data, y=y), rows) - encoder.encode(data, rows))[row] / 1e-3


@pytest.mark.parametrize("kind", ["one row", "huge one row", "lognormal", "huge one level"])
@pytest.mark.parametrize("encoder", [mean_of("note"), WordScore("s", ("note",), None, False, 0, 0)])
def test_under_weights_a_row_makes_at_most_a_sixtieth_of_its_own_mean(kind, encoder):
    rows, rng = 800, np.random.default_rng(1)
    notes = [f"note {n % 8}" if n % 8 else None for n in range(rows)]
    weights = weigh(kind, rows)
    table = pl.DataFrame({"note": notes, "y": rng.uniform(-1, 1, rows), "w": weights})
    data = get(table, "checked_data", weights="w")
    share = measure_own_share(encoder, data, 8 * weights[::8].argmax())
    through_overall_mean = 10 / (60 * 0.9 * rows)  # at most, if trimming leaves 90% of the weight
    assert 0 < share < 1 / 60 + through_overall_mean


@given(
    st.lists(st.tuples(st.floats(1e-6, 1e6), st.integers(0, 3)), min_size=1, max_size=40),
    st.floats(1, 12),
)
def test_weights_are_trimmed_to_their_share_and_no_further(rows, parts):
    weights, levels = map(np.array, zip(*rows, strict=True))
    trimmed = trim_weights(weights, levels, parts, 2)
    most = (np.bincount(levels, trimmed)[levels] + 2) / parts
    assert trimmed == pytest.approx(np.minimum(weights, most))
