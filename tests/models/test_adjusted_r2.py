"""Adjusted R² as a metric."""

import pytest
from sklearn.linear_model import LinearRegression
from tables import QUICK, linear, planted, select

import featsift
from featsift import FeatsiftError


def test_each_model_is_charged_for_its_own_features():
    table = linear(rows=160)
    train, test = table.head(120), table.tail(40)
    settings = {"estimator": LinearRegression(), "method": "mrmr_ranking", "max_features": 2}
    result = featsift.evaluate(train, "y", test=test, metric="adjusted_r2", **settings, **QUICK)
    scores = dict(result.scores.select("model", "score").iter_rows())
    for name, columns in (("selected", ["x0", "x1"]), ("all", table.columns[:-1])):
        r2 = LinearRegression().fit(train[columns], train["y"]).score(test[columns], test["y"])
        assert scores[name] == pytest.approx(1 - (1 - r2) * 39 / (39 - len(columns)))
    assert "adjusted R²" in result.verdict


def test_it_steers_a_selection():
    selection = select(linear(rows=200), metric="adjusted_r2", operators="")
    assert selection.features == ["x0", "x1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (planted(classes=2), "cannot score this classification task"),
        (linear(rows=24), "needs at least 2 more rows than features"),
    ],
)
def test_it_is_refused_where_it_is_undefined(table, message):
    with pytest.raises(FeatsiftError, match=message):
        select(table, metric="adjusted_r2")
