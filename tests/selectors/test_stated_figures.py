"""Effects, p-values and folds on the tables that once made them wrong."""

import numpy as np
import polars as pl
import pytest
from scipy import signal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from tables import get, kept, noise, planted

from featsift import reading
from featsift.data.checking import check
from featsift.data.splits import make_folds
from featsift.selectors.univariate import compute_p_values
from featsift.stats.association import adjusted

CODES = np.random.default_rng(3).integers(0, 5, 300)


def with_cities(effects):
    """`x0` differs by city too, so a city's mean target is not its effect."""
    table = noise(300, 1).with_columns(pl.col("x0") + 0.1 * CODES, city=np.array([*"abcde"])[CODES])
    return table.with_columns(y=pl.col("x0") + pl.col("y") + np.array(effects)[CODES])


def apply_equation(equation, table):
    right = equation.splitlines()[0].split(" = ", 1)[1]
    return np.array([eval(right, {}, row) for row in table.iter_rows(named=True)])


WEAK, STRONG = [0.2, -0.2, 0.1, -0.3, -0.1], [2, -2, 1, -3, 0]


@pytest.mark.parametrize("effects", [WEAK, STRONG])
@pytest.mark.parametrize("method", ["linear", "ridge"])
def test_the_effects_of_levels_are_those_of_a_one_hot_fit(method, effects):
    table = with_cities(effects)
    X = table.drop("y").to_dummies("city").to_numpy()
    oracle = LinearRegression().fit(X, table["y"])
    equation, ranking = get(table, f"{method}_equation", f"{method}_coefficients", ridge_alpha=1e-6)
    assert apply_equation(equation, table) == pytest.approx(oracle.predict(X), abs=1e-4)
    assert ranking.filter(feature="x0")["raw"].item() == pytest.approx(oracle.coef_[0])


def test_the_log_odds_of_levels_are_those_of_a_one_hot_fit():
    table = with_cities(WEAK).with_columns(y=pl.col("y") > 0)
    X = table.drop("y").to_dummies("city").to_numpy()
    expected = LogisticRegression(C=np.inf, tol=1e-8).fit(X, table["y"]).decision_function(X)
    assert apply_equation(get(table, "linear_equation"), table) == pytest.approx(expected, abs=1e-3)


def test_the_lassos_effects_of_levels_follow_their_means():
    table = with_cities(WEAK)
    means = table.group_by("city").agg(pl.mean("y"), x0=0.0).sort("y")
    effects = apply_equation(get(table, "lasso_equation", lasso_alpha=1e-4), means)
    assert (np.diff(effects) > 0).all()


def test_a_noise_column_of_many_levels_does_not_outrank_a_weak_true_one():
    table = noise(300, 1).with_columns(y=pl.col("y") + 0.25 * pl.col("x0"))
    table = table.with_columns(shop=(pl.int_range(300) % 60).cast(pl.String))
    assert get(table, "linear_coefficients")["feature"][0] == "x0"


def test_least_squares_ranks_in_the_columns_own_units_without_standardize():
    table = planted(100, 2).with_columns(pl.col("x0") * 1000)
    assert get(table, "linear_coefficients")["feature"][0] == "x0"
    ranking = get(table, "linear_coefficients", standardize=False)
    assert ranking["feature"].to_list() == ["x1", "x0"]
    assert ranking["score"].to_list() == pytest.approx([2, 0.003], rel=0.05)


def test_a_tuned_model_of_few_rows_learns_a_text_column():
    codes = np.arange(180) % 6
    table = noise(180, 1).with_columns(city=np.array([*"abcdef"])[codes], y=1.5 * (codes * 5 % 7))
    model = get(table, "tuned_model", tune_trials=1, operators="", task="regression")
    assert r2_score(table["y"], model.predict(table)) > 0.99


def test_overdispersed_counts_of_noise_are_no_discoveries_and_a_true_column_is():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.negative_binomial(1, 0.05, (400, 40)), [f"x{n}" for n in range(40)])
    table = table.with_columns(y=pl.int_range(400) % 2).with_columns(
        pl.col("x0") * (1 + pl.col("y"))
    )
    ranking, analyses = get(
        table, "univariate_scores", "feature_analyses", univariate_test="chi_squared"
    )
    assert kept(ranking) == ["x0"]
    assert (analyses["chi_squared_p_value"] < 0.05).sum() <= 5


def draw_skewed_with_a_rare_class(rng):
    return np.exp(rng.normal(size=(400, 20))), np.arange(400) < 12, {}


def draw_persistent_flags(rng):
    series = signal.lfilter([0.3], [1, -0.95], rng.normal(size=(300, 21)), axis=0)
    return series[:, 1:] > 1, series[:, 0], {"time": np.arange(300)}


def draw_panel_with_daily_shocks(rng):
    values = rng.normal(size=(20, 21)).repeat(20, axis=0) + rng.normal(size=(400, 21))
    return values[:, 1:], values[:, 0], {"time": np.arange(400) // 20}


@pytest.mark.parametrize(
    "draw", [draw_skewed_with_a_rare_class, draw_persistent_flags, draw_panel_with_daily_shocks]
)
def test_noise_gives_a_discovery_in_about_one_table_of_twenty(draw):
    found = 0
    for seed in range(60):
        X, y, roles = draw(np.random.default_rng(seed))
        table = pl.DataFrame(X, orient="row").with_columns(y=y, **roles)
        data = check(reading.Table(table), "y", **{role: role for role in roles})
        found += (adjusted(compute_p_values(data, "f")) <= 0.05).any()
    assert found <= 6


def test_feature_analyses_allow_for_groups_as_univariate_scores_do():
    table = noise(20, 10)[np.arange(200) // 10].with_columns(subject=pl.int_range(200) // 10)
    analyses, ranking = get(table, "feature_analyses", "univariate_scores", groups="subject")
    assert analyses.sort("feature")["p_adjusted"].equals(ranking.sort("feature")["p_adjusted"])
    one_of_each = get(noise(20, 10), "feature_analyses")["p_value"].to_numpy()
    assert analyses["p_value"].to_numpy() == pytest.approx(one_of_each, rel=0.1)


@pytest.mark.parametrize("descending", [False, True])
def test_the_papers_curve_on_rows_sorted_by_the_target_is_as_on_shuffled_ones(descending):
    table = planted(200, 3)
    shuffled, ordered = (
        get(rows, "forward_curve", preset="paper", cv=3)["score"].to_numpy()
        for rows in (table, table.sort("y", descending=descending))
    )
    assert ordered == pytest.approx(shuffled, abs=0.15)


def test_rows_in_any_other_order_are_cut_in_that_order():
    data = get(planted(200, 3).sort("x0"), "checked_data")
    assert make_folds(data, 4, shuffle=False)[0][1].tolist() == list(range(50))
