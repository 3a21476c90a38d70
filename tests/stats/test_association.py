import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import feature_selection
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from tables import get, planted

from featsift.stats.correlation import pearson


def arrays(table):
    return table.drop("y").to_numpy(), table["y"].to_numpy()


def test_regression_statistics_match_scipy_and_scikit_learn():
    X, y = arrays(table := planted())
    found = get(table, "feature_analyses")
    statistic, p_value = feature_selection.f_regression(X, y)
    expected = {
        "spread": X.std(axis=0, ddof=1),
        "pearson": [stats.pearsonr(x, y)[0] for x in X.T],
        "spearman": [stats.spearmanr(x, y)[0] for x in X.T],
        "f_statistic": statistic,
        "p_value": p_value,
        "p_adjusted": stats.false_discovery_control(p_value),
        "mutual_information": feature_selection.mutual_info_regression(X, y, random_state=0),
    }
    for name, values in expected.items():
        assert found[name].to_numpy() == pytest.approx(values), name


def test_class_statistics_match_scikit_learn():
    X, y = arrays(table := planted(classes=3))
    found = get(table, "feature_analyses")
    coefficients = np.abs(LogisticRegression().fit(scale(X), y).coef_).max(axis=0)
    assert found["f_statistic"].to_numpy() == pytest.approx(feature_selection.f_classif(X, y)[0])
    assert found["chi_squared"].to_numpy() == pytest.approx(feature_selection.chi2(X, y)[0])
    assert found["logistic_coefficient"].abs().to_numpy() == pytest.approx(coefficients, abs=1e-3)


def test_spearman_ranks_only_the_rows_that_both_have():
    table = pl.DataFrame({"a": [None, 1.0, 2.0], "y": [None, 2.0, 1.0]})
    assert get(table, "feature_analyses", task="regression")["spearman"].item() == pytest.approx(-1)


def test_a_constant_column_does_not_void_other_correlations():
    plain = get(planted(), "feature_analyses")
    beside = get(planted().with_columns(tenth=0.1), "feature_analyses")
    assert beside.filter(pl.col("feature") != "tenth").equals(plain)


@given(st.integers(0, 10_000), st.floats(0, 0.4))
def test_correlations_with_gaps_match_pandas(seed, gaps):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 4)) * 10.0 ** rng.integers(-8, 8, 4)
    X[rng.random(X.shape) < gaps] = np.nan
    expected = pl.DataFrame(X).to_pandas().corr().to_numpy()
    np.testing.assert_allclose(pearson(X), expected, atol=1e-8)
