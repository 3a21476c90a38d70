import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, lasso_path
from sklearn.preprocessing import scale
from tables import noise, planted

import featsift
from featsift import FeatsiftError
from featsift.selectors.stability import draw_halves


def execute(table, *names, **settings):
    driver = featsift.build_driver(n_jobs=1, cv=2, **settings)
    return driver.execute(["checked_data", *names], inputs={"data": table, "target": "y"})


def spread_out(path, value):
    """The penalties, and a row of values for each."""
    wide = path.pivot("feature", index="alpha", values=value)
    return wide["alpha"].to_numpy(), wide.drop("alpha").to_numpy()


@pytest.mark.parametrize("standardize", [True, False])
def test_the_lasso_path_is_scikit_learns(standardize):
    table = planted(80, 5).with_columns(pl.col("x1") * 7, pl.col("y") * 30)
    path = execute(table, "lasso_path", standardize=standardize)["lasso_path"]
    alphas, coefficients = spread_out(path, "coefficient")
    X, y = scale(table.drop("y").to_numpy(), with_std=standardize), table["y"].to_numpy()
    expected = lasso_path(X, y - y.mean(), alphas=alphas, tol=1e-10)[1].T
    np.testing.assert_allclose(coefficients, expected, atol=1e-2)
    assert np.allclose(coefficients[0], 0)


def test_the_lasso_path_passes_through_the_fit_of_lasso_coefficients():
    found = execute(planted(80, 5), "lasso_path", "lasso_coefficients")
    both = found["lasso_coefficients"].join(found["lasso_path"], on=["feature", "alpha"])
    assert both.height == 5
    np.testing.assert_allclose(both["coefficient"], both["coefficient_right"], atol=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # releases of scikit-learn differ in how L1 is asked for
@pytest.mark.parametrize("classes", [2, 3])
def test_the_path_of_classes_is_scikit_learns_logistic_regression(classes):
    table = planted(150, 4, classes=classes)
    path = execute(table, "lasso_path")["lasso_path"]
    alpha = path["alpha"].unique().sort()[-6]
    asked = {"penalty": "elasticnet"} if LogisticRegression().penalty == "l2" else {}
    model = LogisticRegression(
        C=1 / (150 * alpha), l1_ratio=1, solver="saga", tol=1e-8, max_iter=10_000, **asked
    ).fit(scale(table.drop("y").to_numpy()), table["y"].to_numpy())
    ours = path.filter(alpha=alpha).pivot("feature", index="class", values="coefficient")
    assert ours["class"].to_list() == list(map(str, model.classes_[-len(model.coef_) :]))
    np.testing.assert_allclose(ours.drop("class").to_numpy(), model.coef_, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("height", [60, 1600], ids=["by rows", "by blocks"])
def test_the_stability_path_counts_scikit_learns_lasso_on_each_half(height):
    table = planted(height, 6).with_columns(pl.col("y") * 30)
    found = execute(table, "stability_path", random_scaling=False)
    alphas, frequencies = spread_out(found["stability_path"], "frequency")
    blocks, pairs = draw_halves(found["checked_data"], 0)
    halves = [half for pair in pairs for half in pair]
    if blocks:
        halves = [np.concatenate([blocks[at] for at in half]) for half in halves]
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    for step in (2, 15, 39):
        model = Lasso(alphas[step], tol=1e-10)
        picked = [model.fit(scale(X[rows]), y[rows]).coef_ != 0 for rows in halves]
        np.testing.assert_allclose(frequencies[step], np.mean(picked, axis=0), atol=0.011)


@pytest.mark.slow
def test_the_paths_take_text_missing_values_and_three_classes():
    table = planted(90, 3, classes=3).with_columns(
        pl.when(pl.col("x2") > 1.3).then("x2"),
        kind=pl.when(pl.col("x0") > 2).then(pl.lit("a")).otherwise(pl.lit("b")),
    )
    found = execute(table, "lasso_path", "stability_path")
    for name in ("lasso_path", "stability_path"):
        assert set(found[name]["feature"]) == {"x0", "x1", "x2", "kind"}
        assert getattr(featsift.plot, name)(found).axes[0].has_data()


def test_the_lasso_path_of_counts_is_refused_with_another_way():
    table = noise(40, 3).with_columns(pl.col("y").abs().round())
    with pytest.raises(FeatsiftError, match=r"lasso_path does not apply to counts.*stability_path"):
        execute(table, "lasso_path", task="count")
