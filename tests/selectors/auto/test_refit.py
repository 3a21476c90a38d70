"""A refit keeps the previous features, unless their signal is gone or others clearly win."""

import numpy as np
import polars as pl
import pytest
from tables import QUICK, get, linear, noise, select, verdict

import featsift
from featsift import FeatsiftError

JITTER = noise(500, 2, seed=1)
TABLE = linear(columns=6)


def choose(table, **settings):
    return select(table, **{"operators": ""} | settings)


@pytest.fixture(scope="module")
def previous():
    selection = choose(TABLE)
    assert selection.features == ["x0", "x1"]
    return selection


def test_an_equally_good_newcomer_does_not_take_a_place(previous):
    table = TABLE.select((pl.col("x0") + 0.01 * JITTER["x0"]).alias("first"), pl.all())
    assert "first" in choose(table).features
    refit = choose(table, previous=previous)
    assert (refit.features, refit.warnings) == (previous.features, [])
    assert verdict(refit.decisions, "first")["code"] == "previous"


def test_a_feature_whose_signal_is_gone_goes_and_a_new_signal_enters(previous):
    table = TABLE.with_columns(y=pl.col("y") - pl.col("x1") + pl.col("x2"))
    refit = choose(table, previous=previous)
    assert refit.features == ["x0", "x2"]
    assert verdict(refit.decisions, "x1")["code"] == "signal_gone"
    (warning,) = refit.warnings
    assert "1 stays. Dropped 'x1'" in warning and "Added 'x2'" in warning


def test_one_that_now_only_correlates_with_a_true_column_goes(previous):
    table = TABLE.with_columns(x1=pl.col("x0") + JITTER["x0"], x2=pl.col("x1"))
    assert choose(table, previous=previous).features == ["x0", "x2"]


def test_a_clear_winner_takes_the_weakest_place(previous):
    table = TABLE.with_columns(y=pl.col("y") + 3 * pl.col("x2"))
    refit = choose(table, previous=previous, max_features=2)
    assert refit.features == ["x2", "x0"]
    assert verdict(refit.decisions, "x1")["related"] == "x2"


def test_nothing_stays_when_nothing_has_a_signal(previous):
    assert choose(noise(500, 6, seed=3), previous=previous).features == []


def test_an_absent_column_and_a_tighter_limit_are_given_as_reasons(previous):
    assert "has no column `x1`" in choose(TABLE.drop("x1"), previous=previous).warnings[0]
    assert "max_features=1" in choose(TABLE, previous=previous, max_features=1).warnings[0]


def test_a_feature_that_is_too_dear_takes_no_cheap_one_with_it(previous):
    table = TABLE.with_columns(x2=pl.col("x1") + 0.01 * JITTER["x0"]).select("x2", "x1", "x0", "y")
    refit = choose(table, previous=previous, costs={"x0": 50, "x2": 0.5}, max_cost=10)
    assert refit.features == ["x1"]  # a fresh search takes its cheaper copy
    assert verdict(refit.decisions, "x0")["code"] == "limit"


def test_a_mean_is_learned_again_by_this_runs_rules():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 150, 1500)
    table = pl.DataFrame({"shop": shop.astype(str), "y": rng.normal(size=150)[shop]})
    name = "mean(y by shop)"
    earlier = select(table, cross_fit=True, generate="target_means", max_features=1)
    assert earlier.features == [name]
    later = table.with_columns(pl.col("y") + 100)
    (mean,) = get(later, "previous_features", previous=earlier, cross_fit=True).features
    assert min(mean.parameters["values"]) > 95
    (mean,) = get(later, "previous_features", previous=earlier).features
    assert mean.parameters["values"] == []  # no level is large enough without cross_fit


def test_a_changed_file_is_not_hidden_by_the_cache(previous, tmp_path):
    settings = {"previous": tmp_path / "selection.json", "cache_dir": tmp_path / "cache"}
    for size in (1, 2):
        previous.at(size).save(settings["previous"])
        assert len(get(TABLE, "previous_features", **settings).features) == size


def test_the_sifter_takes_an_unnamed_target_for_the_previous_one():
    earlier = featsift.select(TABLE.rename({"y": "price"}), "price", operators="", **QUICK)
    sifter = featsift.FeatureSifter(previous=earlier, operators="", **QUICK)
    assert sifter.fit(TABLE.drop("y"), TABLE["y"].to_numpy()).selection_.features == ["x0", "x1"]


def test_a_previous_that_does_not_fit_is_refused(previous):
    with pytest.raises(FeatsiftError, match="for the target 'y', and this run's is 'x5'"):
        featsift.select(TABLE, "x5", previous=previous)
    with pytest.raises(FeatsiftError, match="for regression"):
        choose(TABLE.with_columns(pl.col("y") > 0), previous=previous)
    with pytest.raises(FeatsiftError, match="classic cannot start from"):
        choose(TABLE, previous=previous, preset="classic")
    with pytest.raises(FeatsiftError, match="use a Selection, or the path"):
        choose(TABLE, previous=["x0"])
    with pytest.raises(FeatsiftError, match="cannot read the selection"):
        choose(TABLE, previous="absent.json")


@pytest.mark.slow
def test_ames_keeps_its_features_on_five_percent_more_rows(shared):
    table = pl.read_parquet(shared / "sets" / "ames.parquet").sample(
        fraction=1, shuffle=True, seed=0
    )
    earlier = featsift.select(table.head(round(table.height / 1.05)), "target", max_features=12)
    refit = featsift.select(table, "target", max_features=12, previous=earlier)
    assert len({*earlier.features} & {*refit.features}) >= 10
