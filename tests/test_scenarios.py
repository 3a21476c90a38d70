"""An evaluation says when its score may not hold, and what the score is then."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from sklearn.model_selection import GroupKFold
from tables import QUICK, noise, planted

import featsift
from featsift import CheckedData, FeatsiftError
from featsift.evaluation import scenarios, verdict

x0, y = pl.col("x0"), pl.col("y")
HONEST = noise(300, 2).with_columns(y=x0 + y)
DAYS = [dt.date(2024, 1, 1) + dt.timedelta(day) for day in range(300)]
LEAKY = HONEST.with_columns(billed=y + pl.col("x1") / 20)


def evaluate(table, **settings):
    folds = {} if "test" in settings else {"outer_cv": 2}
    return featsift.evaluate(table, "y", **QUICK | {"operators": ""} | folds | settings)


def test_a_table_without_such_problems_gets_no_alarm_and_no_further_evaluation():
    result = evaluate(HONEST)
    assert (result.alarms, result.warnings, result.scenarios.height) == ((), [], 0)


@pytest.mark.parametrize("settings", [{}, {"model": "linear"}, {"method": "mrmr_ranking"}])
def test_a_leak_opens_the_verdict_with_the_score_that_excluding_it_gives(settings):
    result, without = evaluate(LEAKY, **settings), evaluate(LEAKY, exclude="billed", **settings)
    assert result.verdict.startswith("'billed' may leak")
    assert any("'billed' may leak" in each for each in result.warnings)
    expected = without.scores.filter(model="selected")["score"].mean()
    assert result.scenarios.row(0)[:3] == ("without", ["billed"], pytest.approx(expected))
    assert f"Without 'billed', held-out RMSE is {-expected:.4f}" in result.verdict


@pytest.mark.parametrize(
    "settings",
    [
        {"keep": ["billed"]},
        {"formulas": {"twice": "2 * billed"}, "keep": ["twice"]},
        {"model": "linear", "monotone": {"billed": 1}},
        {"costs": {"billed": 2, "x0": 1}},
    ],
)
def test_the_score_without_a_leak_is_given_whichever_setting_names_it(settings):
    assert evaluate(LEAKY, **settings).scenarios["score"][0] < -0.8


def test_a_previous_selection_does_not_bring_the_leak_back():
    previous = featsift.select(LEAKY, "y", operators="", **QUICK)
    assert evaluate(LEAKY, previous=previous).scenarios["score"][0] < -0.8


def test_a_previous_selection_from_the_same_rows_opens_the_verdict():
    previous = featsift.select(HONEST, "y", **QUICK)
    assert evaluate(HONEST, previous=previous).verdict.startswith("The score is optimistic")
    assert not evaluate(HONEST.head(200), previous=previous).alarms


def test_a_leak_that_is_the_only_column_has_no_score_without_it():
    assert "no other column is left" in evaluate(LEAKY.select("billed", "y")).verdict


def test_the_verdict_counts_one_feature_and_one_column_in_the_singular():
    verdict = evaluate(HONEST.select("x0", "y"), keep=["x0"]).verdict
    assert "with 1 feature and" in verdict
    assert "with the only column" in verdict


def test_a_generated_leak_opens_the_verdict_and_its_columns_are_left_out():
    amount = np.random.default_rng(1).lognormal(9, 0.4, 300)
    table = HONEST.with_columns(y + 7, amount=amount).with_columns(paid=pl.col("amount") * y)
    result = evaluate(table, operators="/")
    assert result.alarms[0].startswith(("'paid/amount' may leak", "'amount/paid' may leak"))
    assert sorted(result.scenarios["columns"][0]) == ["amount", "paid"]
    assert result.scenarios["score"][0] < -0.8


def make_visits(effect):
    """`x0` has an effect. `x1` has none, but is fixed for a patient, as part of `y` is."""
    who, rng = np.repeat(np.arange(40), 8), np.random.default_rng(0)
    table = noise(320, 1).with_columns(x1=rng.normal(size=40)[who], patient_id=who)
    return table.with_columns(y=effect * x0 + rng.normal(size=40)[who] + 0.3 * y)


@pytest.mark.parametrize("settings", [{}, {"exclude": ["patient_id"]}, {"model": "linear"}])
def test_a_repeated_id_gets_the_score_on_unseen_ids(settings):
    result = evaluate(make_visits(0), **settings)
    row = result.scenarios.row(0, named=True)
    assert (row["scenario"], row["columns"]) == ("unseen", ["patient_id"])
    assert not row["beats_constant"]
    assert "For unseen IDs it is" in result.verdict
    assert result.verdict.startswith("'patient_id' repeats") == result.beats_constant


def test_the_warning_on_an_excluded_id_does_not_say_that_features_were_chosen_for_it():
    table = noise(40, 2).with_row_index("patient_id")[np.repeat(np.arange(40), 6)]
    table = table.with_columns(pl.col("y") + noise(240, 1, seed=1)["x0"] / 2)
    selection = featsift.select(table, "y", exclude=["patient_id"], operators="", n_jobs=1)
    (warning,) = [each for each in selection.warnings if "'patient_id' repeats" in each]
    assert "No feature reads it" in warning


def test_a_selection_that_serves_unseen_ids_too_gets_a_note_and_no_alarm():
    result = evaluate(make_visits(3))
    assert not result.alarms
    assert "set groups='patient_id'" in result.notes[0]


def test_folds_that_keep_each_id_on_one_side_need_no_second_score():
    table = make_visits(1)
    by_patient = list(GroupKFold(2).split(table, groups=table["patient_id"]))
    assert evaluate(table, outer_cv=by_patient).scenarios.is_empty()
    assert evaluate(table, groups="patient_id").scenarios.is_empty()


@pytest.mark.parametrize(
    ("days", "model"),
    [(DAYS, "trees"), (DAYS, "linear"), (range(300), "trees")],
    ids=["date", "linear", "row number"],
)
def test_a_clock_on_shuffled_rows_gets_the_score_on_later_rows(days, model):
    table = HONEST.with_columns(y=pl.col("x1").cum_sum() + 3 * x0, day=pl.Series(days)).drop("x0")
    result = evaluate(table, model=model, generate=["calendar"])
    assert result.scenarios["scenario"].to_list() == ["later"]
    assert result.scenarios["score"][0] < result.scores.filter(model="selected")["score"].mean()
    assert "set time='day'" in result.verdict


def test_warnings_are_of_the_table_and_not_of_a_folds_share_of_it():
    assert not any("too few" in each for each in evaluate(planted(60, 3)).warnings)
    (warning,) = [each for each in evaluate(planted(40, 3)).warnings if "too few" in each]
    assert warning.startswith("40 rows")
    assert any("Nothing beats" in each for each in evaluate(noise(100, 3)).warnings)


COARSE = pl.DataFrame(np.random.default_rng(0).integers(3, size=(900, 6)), [*"abcde", "y"])


@pytest.mark.parametrize(
    ("data", "test", "settings"),
    [
        (HONEST, HONEST.tail(100), {}),
        (HONEST.head(200), HONEST.tail(101), {}),
        (HONEST.with_row_index("n"), HONEST.tail(100).with_row_index("n", 900), {}),
        (COARSE, COARSE.tail(200), {}),
        (COARSE.with_row_index("n")[:600], COARSE.with_row_index("n")[550:], {"exclude": "n"}),
        (HONEST.with_columns(source=0), HONEST.tail(100).with_columns(source=1), {}),
        (HONEST, HONEST.tail(100).cast(pl.Float32), {}),
        (HONEST.with_row_index("t"), HONEST.with_row_index("t", 900), {"time": "t"}),
    ],
    ids=["all", "one", "numbered anew", "coarse", "coarse with an ID", "label", "32 bits", "later"],
)
def test_test_rows_that_are_training_rows_are_refused(data, test, settings):
    with pytest.raises(FeatsiftError, match="rows of test are also in data"):
        evaluate(data, test=test, **settings)


@pytest.mark.parametrize("columns", ["ay", "abcy", "abcdey"])
def test_test_rows_that_match_by_chance_are_accepted(columns):
    table = COARSE.select(*columns)
    assert evaluate(table[:600], test=table[600:]).scores.height == 3


def test_the_score_without_a_leak_runs_the_users_nodes_when_monotone_names_it():
    seen = []

    def base_features(checked_data: CheckedData) -> list[str]:
        seen.append(checked_data.names)
        return checked_data.names

    settings = QUICK | {"operators": "", "model": "linear", "monotone": {"billed": 1}}
    driver = featsift.build_driver(create_temporary_module(base_features), **settings)
    driver.execute(["evaluation"], inputs={"data": LEAKY, "target": "y", "outer_cv": 2})
    assert seen.count(["x0", "x1"]) == 2


@pytest.mark.parametrize(
    ("score", "is_sure", "words"),
    [
        (-5.0, True, "against a constant's 17"),
        (
            -5.0,
            False,
            "against a constant's 17, though the held-out rows disagree too much to be sure",
        ),
        (-20.0, False, "not measurably better than a constant's 17"),
    ],
)
def test_a_scenario_tells_an_uncertain_gain_from_no_gain(score, is_sure, words):
    outcome = scenarios.Outcome(scenarios.LATER, ["day"], score, -17.0, is_sure)
    assert verdict._compare_with_constant(outcome, "17") == words
