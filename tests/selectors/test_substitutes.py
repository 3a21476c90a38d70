"""What could stand in for a kept feature, and how alike two columns are."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.stats.contingency import association, crosstab
from sklearn.linear_model import LinearRegression
from tables import QUICK, get, linear, noise, planted, verdict

import featsift
from featsift.stats.similarity import measure_similarity

JITTER = noise(500, 2, seed=1)
TABLE = linear(columns=5).with_columns(
    copy=0.9 * pl.col("x0") + 0.19**0.5 * JITTER["x0"],
    close=pl.col("x0") + 0.2 * JITTER["x1"],
    twin=pl.col("x1"),
)


def test_a_copy_is_a_substitute_with_the_loss_that_theory_gives():
    selection, found = get(
        TABLE, "selection", "substitutes", operators="", estimator=LinearRegression()
    )
    assert selection.features == ["x0", "x1"]
    assert found.select("feature", "substitute").rows() == [
        ("x0", "close"),
        ("x0", "copy"),
        ("x1", "twin"),
    ]
    # With the copy, 19% of the variance of 2 x0 is left beside the noise of 0.3.
    assert found["loss"][1] == pytest.approx((4 * 0.19 + 0.09) ** 0.5 - 0.3, rel=0.15)
    assert found["loss_if_dropped"][1] == pytest.approx((4 + 0.09) ** 0.5 - 0.3, rel=0.15)
    assert found["loss"][2] == 0
    assert verdict(selection.decisions, "copy")["related"] == "x0"
    assert verdict(selection.decisions, "x4")["related"] is None


def test_a_column_can_stand_in_for_an_input_of_a_formula():
    table = planted(500, 3).with_columns(
        y=pl.col("x0") / pl.col("x1"), again=pl.col("x1") + 0.1 * JITTER["x0"]
    )
    settings = {"formulas": {"ratio": "x0 / x1"}, "keep": "ratio", "max_features": 1}
    swap = get(table, "substitutes", operators="", **settings).filter(replaces="x1")
    assert swap.select("feature", "substitute").rows() == [("ratio", "again")]
    assert 0 < swap["loss"][0] < swap["loss_if_dropped"][0] / 3


def test_a_family_is_chosen_in_every_fold_though_its_members_take_turns():
    copies = {f"copy{at}": pl.col("x0") + 0.3 * noise(500, 1, at + 1)["x0"] for at in range(8)}
    table = linear(columns=2).with_columns(**copies).drop("x0")
    settings = {"method": "mrmr_ranking", "max_features": 2, "estimator": LinearRegression()}
    families = featsift.evaluate(table, "y", outer_cv=5, **settings, **QUICK).families
    members = families.filter(pl.col("feature") != "x1")
    assert members["frequency"].max() < 1
    assert families["family_frequency"].to_list() == [1] * families.height


def test_similarity_is_spearman_the_correlation_ratio_and_cramers_v():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 4000))
    bins = {"p": np.digitize(x, [-1, 0, 1]), "q": np.digitize(x + z, [-1, 1])}
    table = pl.DataFrame({"x": x, "w": np.exp(x + z), **bins, "id": np.arange(4000) // 2, "y": z})
    data = get(table, "checked_data", categorical=["p", "q", "id"])
    matrix = measure_similarity(data, data)
    assert matrix == pytest.approx(matrix.T)
    assert matrix[0, 1] == pytest.approx(stats.spearmanr(x, x + z).statistic)
    ranks = pl.DataFrame({"rank": stats.rankdata(x), "q": bins["q"]})
    means = ranks.select(pl.mean("rank").over("q"))["rank"]
    assert matrix[0, 3] == pytest.approx(means.std() / ranks["rank"].std(), abs=0.005)
    assert matrix[2, 3] == pytest.approx(association(crosstab(*bins.values()).count), abs=0.005)
    assert matrix[4, :4].max() < 0.3  # uncorrected, 2,000 levels of two rows would give 0.7
