"""The equation, the scorecard, the evaluation and the command line of `model="linear"`."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
import tables
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from test_linear_search import COLUMNS_ONLY, curved, normal, select

import featsift
from featsift.cli import main


def get(table, *names, **settings):
    driver = featsift.build_driver(**{"model": "linear", "cv": 2, "n_jobs": 1, **settings})
    return driver.execute(list(names), inputs={"data": table, "target": "y"})


def test_the_points_add_up_to_the_log_odds_against_the_event_on_the_stated_scale():
    table = curved(1500)
    chances = expit(table["y"].to_numpy())
    table = table.with_columns(y=np.random.default_rng(1).random(1500) < chances)
    settings = {"points_to_double": 40, "base_points": 500, "base_odds": 8, **COLUMNS_ONLY}
    made = get(table, "selection", "scorecard", "linear_equation", **settings)
    card = made["scorecard"]
    points = np.full(table.height, card.filter(feature="(base)")["points"].item())
    for name in "ab":
        own = card.filter(feature=f"shape({name})")
        knots = own.drop_nulls("at")
        values = np.interp(table[name], knots["at"], knots["points"])
        points += np.nan_to_num(values, nan=own.filter(level="(missing)")["points"].item())
    towns = dict(card.filter(feature="shape(town)")["level", "points"].rows())
    points += [towns[each] for each in table["town"]]

    features = made["selection"].transform(table)
    intercept = re.match(r"log_odds\(y is True\) = (\S+) \+ `shape", made["linear_equation"])[1]
    log_odds = float(intercept) + features.sum_horizontal().to_numpy()
    assert (500 - points) / 40 * np.log(2) - np.log(8) == pytest.approx(log_odds, abs=1e-5)
    stated = card.select("event", "base_points", "base_odds", "points_to_double").unique()
    assert stated.rows() == [("True", 500, 8, 40)]
    oracle = LogisticRegression(C=1e6).fit(features, table["y"]).predict_proba(features)[:, 1]
    assert expit(log_odds) == pytest.approx(oracle, abs=0.03)


def test_a_real_level_is_not_taken_for_the_other_or_the_missing_ones():
    names = {"t0": "(other)", "t1": "(missing)", "t2": None}
    table = curved(200).select(pl.col("town").replace(names), y=pl.col("y") > 0)
    card = get(table, "scorecard", keep="town")["scorecard"].filter(feature="shape(town)")
    assert sorted(card["level"]) == ["'(missing)'", "'(other)'", "(missing)", "(other)", "t3"]


def test_the_scorecard_and_the_equation_follow_a_given_selection(tmp_path):
    table = curved(200).with_columns(pl.col("y") > 0)
    select(table, **COLUMNS_ONLY).save(tmp_path / "s.json")
    given = {"selection": featsift.load(tmp_path / "s.json").at(1)}
    driver = featsift.build_driver(model="linear", cv=2, n_jobs=1, **COLUMNS_ONLY)
    names = ["scorecard", "linear_equation"]
    made = driver.execute(names, given, inputs={"data": table, "target": "y"})
    assert set(made["scorecard"]["feature"]) == {"(base)", "shape(b)"}
    assert made["linear_equation"].splitlines()[0].count("shape") == 1
    with pytest.raises(featsift.FeatsiftError, match="that it was made with"):
        driver.execute(names, given, inputs={"data": table.head(100), "target": "y"})


def with_rare_class(common):
    """Of 20,000 rows, about 40 are of the class `rare`, and most of those have a high `a`."""
    table, rng = normal(20_000, "a")
    is_rare = 2 * table["a"].to_numpy() - 8 > rng.logistic(size=table.height)
    return table.with_columns(y=np.where(is_rare, "rare", rng.choice(common, table.height)))


def test_a_scorecard_has_the_odds_of_the_table_and_not_of_an_enriched_sample():
    table = with_rare_class(["common"])
    made = get(table, "selection", "scorecard", "linear_equation", max_rows=600, **COLUMNS_ONLY)
    intercept = re.match(r"log_odds\(y is rare\) = (\S+) \+ `shape", made["linear_equation"])[1]
    chances = expit(float(intercept) + made["selection"].transform(table).to_series().to_numpy())
    assert chances.mean() == pytest.approx((table["y"] == "rare").mean(), rel=0.3)
    base = made["scorecard"].filter(feature="(base)", event="rare")["points"].item()
    assert (600 - base) / 20 * np.log(2) == pytest.approx(float(intercept), abs=1e-4)


@pytest.mark.parametrize("name", ["linear_equation", "ridge_equation"])
def test_an_equation_of_columns_has_the_odds_of_the_table_too(name):
    table = with_rare_class(["common"])
    equations = (tables.get(table, name, max_rows=rows) for rows in (600, None))
    sampled, whole = (float(re.search(r" = (\S+)", each)[1]) for each in equations)
    assert sampled == pytest.approx(whole, abs=0.7)


@pytest.mark.parametrize("common", [["common"], ["first", "other"]])
def test_an_equation_without_features_has_the_share_of_a_rare_class_in_the_table(common):
    table = with_rare_class(common).with_columns(pl.col("y").shuffle(0))
    equation = get(table, "linear_equation", max_rows=300, **COLUMNS_ONLY)["linear_equation"]
    score = float(re.search(r"y is rare\) = (\S+)$", equation)[1])
    assert np.exp(score) == pytest.approx((table["y"] == "rare").mean(), rel=0.02)


def test_the_equation_of_a_line_is_that_line():
    table, rng = normal(400, "a")
    table = table.with_columns(y=100 + 3 * table["a"] + 0.2 * rng.normal(size=400))
    first, _, heading, *rows = get(table, "linear_equation")["linear_equation"].splitlines()
    intercept = float(re.fullmatch(r"y = (\S+) \+ `shape\(a\)`", first)[1])
    assert heading == "`shape(a)` is a fitted curve of `a`:"
    knots, values = np.array([row.split() for row in rows if row[-1:].isdigit()][:-1], float).T
    assert intercept + values == pytest.approx(100 + 3 * knots, abs=0.15)


def test_many_classes_get_a_line_each():
    table = curved(400).with_columns(pl.col("y").round().clip(-1, 1).cast(pl.Int64))
    text = get(table, "linear_equation", **COLUMNS_ONLY)["linear_equation"]
    assert re.findall(r"^score\(y is (\S+)\) = .*shape", text, re.M) == ["-1", "0", "1"]


def test_evaluation_scores_a_linear_model_on_both_sides():
    table, rng = normal(500, "ab")
    y = table["a"] ** 2 + table["b"] + 0.3 * rng.normal(size=500)
    settings = {"model": "linear", "cv": 2, "outer_cv": 3, **COLUMNS_ONLY}
    result = featsift.evaluate(table.with_columns(y=y), "y", **settings)
    scores = dict(result.scores.group_by("model").agg(pl.mean("score")).rows())
    assert result.outcome == "helped"
    assert scores["selected"] > -0.5
    assert scores["all"] == pytest.approx(-((2 + 0.3**2) ** 0.5), rel=0.15)  # a² is left over
    assert result.frontier["score"][1] == pytest.approx(scores["selected"])


@pytest.mark.slow
def test_the_command_line_takes_directions_and_reports_the_equation(tmp_path):
    table = curved(300).with_columns(town=pl.col("town").replace("t1", "<b>t1"))
    table.write_csv(tmp_path / "t.csv")
    flags = ["--model", "linear", "--monotone", "b=1", "--no-evaluate", "--operators", ""]
    main(["run", str(tmp_path / "t.csv"), "--target", "y", *flags, "--out", str(tmp_path)])
    features = pl.read_parquet(tmp_path / "features.parquet").with_columns(table["b"])
    assert features.drop_nans("b").sort("b")["shape(b)"].is_sorted()
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "is a fitted curve of" in report
    assert "&lt;b&gt;t1" in report
    assert "<b>t1" not in report


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"towm": 1}}, "no column has that name. Did you mean 'town'"),
        ({"monotone": {"a": 2}}, r"direction 1 \(rising\) or -1"),
        ({"monotone": {"a": True}}, r"direction 1 \(rising\) or -1"),
        ({"monotone": "a"}, "income=-1"),
        ({"monotone": {"town": 1}}, "levels have no order"),
        ({"monotone": {"y": 1}}, "names the target"),
        ({"monotone": {"a": 1}, "exclude": "a"}, "gets no shape"),
        ({"monotone": {"a": 1}, "formulas": {"f": "a * b"}}, "could undo its direction"),
        ({"monotone": {"a": 1}, "model": "trees"}, 'Pass model="linear"'),
        ({"preset": "classic"}, "Unset preset, or model"),
        ({"method": "lasso_coefficients"}, "Unset method, or model"),
        ({"model": "lineer"}, "Did you mean 'linear'"),
        ({"keep": "wait"}, "Convert it to a number"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix(settings, message):
    waits = pl.Series([dt.timedelta(hours=hour) for hour in range(60)])
    with pytest.raises(featsift.FeatsiftError, match=message):
        select(curved(60).with_columns(wait=waits), **settings)


def test_a_scorecard_and_a_direction_need_a_suitable_target():
    with pytest.raises(featsift.FeatsiftError, match="two classes"):
        get(curved(60), "scorecard")
    with pytest.raises(featsift.FeatsiftError, match='Pass model="linear"'):
        get(curved(60), "scorecard", model="trees")
    with pytest.raises(featsift.FeatsiftError, match="has 4 classes"):
        select(curved(60).with_columns(y="town"), monotone={"a": 1})
