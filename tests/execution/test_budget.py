"""`time_budget` as one deadline for a call that selects many times. No test here is timed."""

import time

import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from tables import QUICK, get, noise, planted

import featsift
from featsift.cli import main
from featsift.evaluation import running, selecting
from featsift.execution.budget import (
    NEVER,
    SEARCH_SHARE,
    Deadline,
    ending_by,
    get_deadline,
    with_share,
    within,
)
from featsift.model_selection import nested
from featsift.model_selection.scoring_trees import ScoringTrees
from featsift.models.boosting import LightGBM, XGBoost
from featsift.models.learner import Learner
from featsift.selectors import recipes

TABLE = planted(150, 5)
PLAIN = QUICK | {"operators": ""}


@pytest.fixture
def clock(monkeypatch):
    """A clock that stands still, except that a selection takes all the time that it is given."""
    now, run = [time.time()], selecting.run_selection
    monkeypatch.setattr(time, "time", lambda: now[0])
    spent = []

    def use_up(*arguments):
        result = run(*arguments)
        spent.append(get_deadline().seconds_left)
        now[0] += spent[-1]
        return result

    monkeypatch.setattr(selecting, "run_selection", use_up)
    return spent


def test_a_share_is_of_the_time_left_and_no_block_outlasts_its_caller(clock):
    with with_share(0.5):
        assert get_deadline() == NEVER
    with within(100):
        with with_share(0.25), within(1000):
            assert get_deadline().seconds_left == pytest.approx(25)
        assert get_deadline().seconds_left == pytest.approx(100)


@pytest.mark.slow
def test_the_folds_share_one_budget_equally(clock):
    featsift.evaluate(TABLE, "y", outer_cv=3, time_budget=1000, **PLAIN)
    assert clock == pytest.approx([1000 * SEARCH_SHARE * running.SELECTING_SHARE / 3] * 3)


def test_the_methods_of_a_comparison_share_one_budget_equally(clock):
    methods = ["mrmr_ranking", "univariate_scores"]
    featsift.compare(TABLE, "y", methods, outer_cv=2, time_budget=1000, max_features=2, **PLAIN)
    assert sum(clock) < 1000
    assert clock[0] == pytest.approx(clock[1])
    assert clock[2:] == pytest.approx([clock[2]] * 4)


@pytest.mark.slow
def test_an_ample_budget_changes_no_score():
    unhurried = featsift.evaluate(TABLE, "y", outer_cv=2, **PLAIN)
    result = featsift.evaluate(TABLE, "y", outer_cv=2, time_budget=1e5, **PLAIN)
    assert result.scores.equals(unhurried.scores)
    assert result.verdict == unhurried.verdict


def test_a_spent_budget_gives_a_verdict_from_one_fold_and_says_what_it_gave_up():
    result = featsift.evaluate(TABLE, "y", time_budget=1e-6, **PLAIN)
    assert result.scores["fold"].to_list() == [0] * 3
    assert result.beats_constant
    assert result.interval[0] <= result.difference <= result.interval[1]
    assert result.verdict.endswith(
        "To keep to time_budget, only 1 of 5 folds ran, the search stopped early in 1 fold and a "
        "smaller model did the scoring. More time may change the result."
    )


@pytest.mark.slow
def test_a_spent_budget_scores_every_method_on_the_same_fold():
    result = featsift.compare(TABLE, "y", ["auto", "classic"], time_budget=1e-6, **PLAIN)
    assert result["score"].is_not_null().all()
    assert all("only 1 of 5 folds ran" in each[-1] for each in result["warnings"])


@pytest.mark.parametrize("preset", ["classic", "paper"])
def test_a_spent_budget_leaves_a_recipe_one_fold_and_a_usable_result(preset):
    evaluator, selection = get(TABLE, "evaluator", "selection", preset=preset, time_budget=1e-6)
    assert len(recipes.eliminator(evaluator, evaluator.data, preset).splits) == 1
    assert "x0" in selection.inputs
    assert any("stopped early" in each for each in selection.warnings)


@pytest.mark.parametrize(
    "settings",
    [{"preset": "classic"}, {"preset": "paper"}, {"preset": "staged"}, {"method": "mrmr_ranking"}],
    ids=str,
)
def test_a_spent_budget_keeps_the_columns_that_clearly_matter(settings):
    table = noise(300, 6).with_columns(y=3 * pl.col("x2") + 2 * pl.col("x4") + pl.col("y") / 2)
    selection = featsift.select(table, "y", time_budget=1e-6, **QUICK | settings)
    assert sorted(selection.inputs) == ["x2", "x4"]
    assert not selection.decisions["reason"].str.contains("did about as well").any()


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_a_spent_budget_runs_a_fold_that_has_a_score(preset):
    day = pl.int_range(pl.len())
    table = TABLE.with_columns(day=day, y=(pl.col("y") > pl.col("y").median()) & (day < 115))
    settings = {"time": "day", "metric": "roc_auc", "time_budget": 1e-6, "preset": preset}
    result = featsift.evaluate(table, "y", **PLAIN | settings)
    assert result.scores["score"].is_finite().all()
    assert "hold out" not in result.verdict


@pytest.mark.parametrize("time_budget", [None, 1e-6])
def test_two_features_that_interact_are_scored_together(time_budget):
    both = (pl.col("x0") > 0) & (pl.col("x1") > 0)
    table = noise(400, 6).with_columns(y=4 * both + 0.3 * pl.col("y"))
    settings = {"keep": ["x0", "x1"], "max_features": 2, "time_budget": time_budget}
    scores = featsift.evaluate(table, "y", outer_cv=2, **PLAIN | settings).scores
    assert scores.filter(model="selected")["score"].mean() > -0.6  # a sum of two curves gives -1.04


@pytest.mark.slow
def test_a_spent_budget_still_writes_every_output(tmp_path, capsys):
    TABLE.write_csv(file := tmp_path / "table.csv")
    flags = ["--target", "y", "--time-budget", "0.000001", "--out", str(tmp_path)]
    assert main(["run", str(file), *flags]) == 0
    assert "only 1 of 5 folds ran" in capsys.readouterr().out
    assert "only 1 of 5 folds ran" in (tmp_path / "report.html").read_text("utf-8")
    assert "x0" in featsift.load(tmp_path / "selection.json").inputs


@pytest.mark.parametrize("model", [LightGBM(), XGBoost()], ids=["lightgbm", "xgboost"])
def test_boosting_stops_when_the_time_is_up(model):
    data = get(planted(4000, 10), "checked_data")
    with ending_by(Deadline(0)):
        hurried = Learner(model).fit(data).losses(data).mean()
    assert 2 * Learner(model).fit(data).losses(data).mean() < hurried < data.y.var()


@pytest.mark.slow
def test_with_time_the_latest_fold_runs_first_and_the_scores_stay_in_order(monkeypatch):
    table, heights, run = TABLE.with_row_index("day"), [], selecting.run_selection
    unhurried = featsift.evaluate(table, "y", time="day", outer_cv=2, **PLAIN)
    ample = featsift.evaluate(table, "y", time="day", outer_cv=2, time_budget=1e5, **PLAIN)
    assert ample.scores.equals(unhurried.scores)

    def record(driver, data, frontier):
        heights.append(data.height)
        return run(driver, data, frontier)

    monkeypatch.setattr(selecting, "run_selection", record)
    featsift.evaluate(table, "y", time="day", time_budget=1e-6, **PLAIN)
    assert heights == [125]


def test_a_call_stops_searching_before_its_budget_ends(clock):
    assert get(TABLE, "workers", time_budget=1000).deadline.seconds_left == pytest.approx(900)


def test_a_comparison_that_is_behind_its_budget_selects_on_fewer_rows(monkeypatch):
    now, run, heights = [time.time()], selecting.run_selection, []
    monkeypatch.setattr(time, "time", lambda: now[0])

    def take_a_second_for_100_rows(driver, data, frontier):
        heights.append(data.height)
        now[0] += data.height / 100
        return run(driver, data, frontier)

    monkeypatch.setattr(selecting, "run_selection", take_a_second_for_100_rows)
    settings = QUICK | {"time_budget": 100, "estimator": LinearRegression(), "max_features": 2}
    result = featsift.compare(planted(5000, 3), "y", "univariate_scores", **settings)
    assert heights[0] == 5000
    assert heights[1] == pytest.approx(2600, abs=1)  # 65% of the 40 s that are left
    assert f"a fold selected on about {heights[1]:,} rows" in result["warnings"][0][-1]


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_no_more_folds_are_selected_than_there_is_time_to_score(monkeypatch, model):
    def take_100_seconds_and_more(evaluator, learners):
        return [100 + getattr(each.model, "rounds", 0) for each in learners]

    monkeypatch.setattr(nested, "_time_fits", take_100_seconds_and_more)
    result = featsift.evaluate(TABLE, "y", model=model, time_budget=150, **PLAIN)
    assert "only 1 of 5 folds ran" in result.verdict


def test_a_hurried_fold_chooses_the_capacity_of_its_scoring_model_once(monkeypatch):
    widths, size = [], ScoringTrees.sized_for

    def record(self, train, seed):
        widths.append(train.width)
        return size(self, train, seed)

    monkeypatch.setattr(ScoringTrees, "sized_for", record)
    featsift.evaluate(TABLE, "y", time_budget=1e-6, **PLAIN)
    assert widths == [5]
