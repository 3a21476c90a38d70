"""A column or a feature that all but gives the target is named, and an honest one is not."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from tables import get, noise, select, survival

import featsift
from featsift.features.feature import Feature
from featsift.model_selection import leaks

ROWS = 1000
RNG = np.random.default_rng(0)
NUMBERS = noise(ROWS, 3)
CLASSES = NUMBERS.with_columns(y=pl.col("y") > 0.8)
RARE = NUMBERS.with_columns(y=pl.col("y") > 1.9)
x0, y = pl.col("x0"), pl.col("y")


def find(table, **settings):
    found = leaks.find_in_columns(get(table, "checked_data", **settings))
    return [name for each in found for name in each.features]


@pytest.mark.parametrize(
    ("table", "leak"),
    [
        (NUMBERS, y + x0 / 10),
        (NUMBERS, (4 * y).exp()),
        (NUMBERS.with_columns(y=y**2, root="y").drop("x1"), pl.col("root")),
        (NUMBERS, pl.when(x0 > -0.5).then(y)),
        (NUMBERS, pl.when(x0 > 1).then(y)),
        (NUMBERS, pl.format("band {}", (4 * y).round())),
        (CLASSES, pl.when(y).then(x0)),
        (CLASSES, pl.when(~y).then(x0)),
        (
            CLASSES,
            pl.when(y).then(pl.when(x0 > 0).then(pl.lit("price")).otherwise(pl.lit("moved"))),
        ),
        (CLASSES, y.xor(pl.int_range(ROWS) % 200 == 0)),
        (RARE, 3.8 * y + x0),  # an AUC of 0.996
        (
            NUMBERS.with_columns(y=y.round().clip(-2, 2)),
            pl.when(y == 1).then(9).otherwise(y) + x0 / 9,
        ),
    ],
    ids=[
        *("noisy copy", "monotone", "not monotone", "partly filled", "rarely filled", "bands"),
        "filled for one",
        *("missing for one", "text for one", "nearly a copy", "rare class", "many classes"),
    ],
)
def test_a_column_that_all_but_gives_the_target_is_found(table, leak):
    assert find(table.with_columns(leak=leak).drop("root", strict=False)) == ["leak"]


def test_a_leak_of_the_event_is_found():
    table = survival().with_columns(cause=pl.when("seen").then(x0))
    assert find(table, event="seen") == ["cause"]


@pytest.mark.parametrize("seed", range(3))
def test_strong_honest_columns_and_wide_noise_raise_no_alarm(seed):
    assert not find(noise(ROWS, 3, seed).with_columns(y=x0 + y / 3))
    assert not find(noise(30, 2000, seed))
    assert not find(noise(30, 2000, seed).with_columns(y=y > 0.3))


def test_the_best_measure_of_a_tumour_raises_no_alarm():
    X, malignant = load_breast_cancer(return_X_y=True)
    assert not find(pl.DataFrame(X).with_columns(y=malignant))


@pytest.mark.parametrize("settings", [{}, {"groups": "patient_id"}, {"exclude": ["patient_id"]}])
def test_what_is_fixed_for_a_subject_leaks_nothing(settings):
    table = noise(30, 2).with_row_index("patient_id")[np.repeat(np.arange(30), 40)]
    assert not find(table.with_columns(y + RNG.normal(0, 0.05, 1200)), **settings)


@pytest.mark.parametrize("series", [1, 10])
def test_with_time_a_lag_of_the_target_is_no_leak_but_its_noisy_copy_is(series):
    rng = np.random.default_rng(series)
    walks = rng.normal(size=(series, 1000)).cumsum(axis=1)
    table = pl.DataFrame({"y": walks.ravel(), "day": np.tile(np.arange(1000), series)})
    table = table.with_columns(shop=pl.format("shop {}", pl.int_range(pl.len()) // 1000))
    table = table.with_columns(
        lag=y.shift().over("shop"),
        recent=y.shift().rolling_mean(3).over("shop"),
        leak=y + rng.normal(0, 0.1, walks.size),
    )
    assert find(table, time="day") == ["leak"]
    assert "lag" in find(table)


@pytest.mark.parametrize("settings", [{}, {"time": "t"}])
def test_the_clock_is_no_leak_but_a_date_that_only_one_class_has_is(settings):
    table = NUMBERS.with_columns(t=pl.int_range(ROWS).cast(pl.Date))
    weekly = table.with_columns(y=y + 12 * (pl.col("t").dt.weekday() > 5))
    weekday = Feature("weekday(t)", "calendar", ("t",), {"part": "weekday", "zone": None})
    assert not leaks.find_in_features(get(weekly, "checked_data", **settings), [weekday])
    assert not find(table.with_columns(y=y + pl.int_range(ROWS) / 10), **settings)
    churn = table.with_columns(y=y > 0, left=pl.when(y > 0).then("t"))
    assert find(churn, **settings) == ["left"]


LOANS = pl.DataFrame(
    {"amount": RNG.lognormal(9, 1, 400), "y": RNG.uniform(5, 9, 400), "age": RNG.random(400)}
).with_columns(instalment=pl.col("amount") * y / 100)


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_a_generated_feature_that_gives_the_target_is_named_with_its_columns(model):
    (warning,) = [each for each in select(LOANS, model=model).warnings if "may leak" in each]
    assert "'amount'" in warning
    assert "'instalment'" in warning


def test_the_sifter_shows_the_warnings_of_its_selection():
    table = NUMBERS.head(100).with_columns(leak=2 * y)
    with pytest.warns(UserWarning, match="'leak' may leak") as caught:
        featsift.FeatureSifter(operators="", cv=2, n_jobs=1).fit(table.drop("y"), table["y"])
    assert caught[0].filename == __file__
