"""Counts, survival times and several targets, through every way in."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sksurv.metrics import concordance_index_censored
from tables import QUICK, counts, noise, several, survival

import featsift
from featsift import FeatsiftError, tasks
from featsift.cli import main
from featsift.selection.document import FORMAT_VERSION
from featsift.settings.registry import METHODS

PLAIN = QUICK | {"operators": ""}


class Case(NamedTuple):
    table: pl.DataFrame
    target: Any
    settings: dict[str, Any]
    planted: set[str]

    def select(self, table=None, **settings):
        table = self.table if table is None else table
        return featsift.select(table, self.target, **PLAIN | self.settings | settings)

    def evaluate(self, **settings):
        settings = PLAIN | self.settings | {"outer_cv": 2} | settings
        return featsift.evaluate(self.table, self.target, **settings)

    def get(self, artifact, **settings):
        driver = featsift.build_driver(**PLAIN | self.settings | settings)
        inputs = {"data": self.table, "target": self.target}
        return driver.execute([artifact], inputs=inputs)[artifact]


CASES = {
    "count": Case(counts(), "y", {"task": "count"}, {"x0", "x1"}),
    "survival": Case(survival(), "y", {"task": "survival", "event": "seen"}, {"x0", "x1"}),
    "multioutput": Case(several(), ["large", "small", "label"], {}, {"x0", "x1", "x2"}),
}
COUNT, SURVIVAL, SEVERAL = CASES.values()
every_task = pytest.mark.parametrize("task", CASES)
RANKINGS = [name for name, each in METHODS.items() if each.kind in ("ranker", "resampler")]


@functools.cache
def selected(task):
    return CASES[task].select()


@every_task
def test_the_planted_columns_are_selected_and_no_others(task):
    assert set(selected(task).features) == CASES[task].planted
    assert selected(task).warnings == []


@every_task
def test_a_saved_selection_opens_whole_and_needs_no_target(task, tmp_path):
    selected(task).save(file := tmp_path / "selection.json")
    saved, loaded = json.loads(file.read_bytes()), featsift.load(file)
    assert (saved["format_version"], saved["data"]["task"]) == (FORMAT_VERSION, task)
    assert loaded == selected(task)
    rows = CASES[task].table.select("^x.$")
    assert loaded.transform(rows).equals(rows.select(loaded.features))
    assert not loaded.drift(rows)["drifted"].any()


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 4))])
def test_a_column_that_predicts_only_censoring_is_not_kept(seed):
    table = survival(seed=seed)
    assert abs(table.select(pl.corr("x2", "seen")).item()) > 0.3
    assert set(SURVIVAL.select(table).features) == {"x0", "x1"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_censoring_column_is_not_relevant_for_sharing_the_censoring_with_a_true_one(seed):
    """Among the rows that are still followed the two correlate, so it passes a test alone."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 8))
    ends = rng.exponential(np.exp(-1.2 * X[:, 0] - 0.6 * X[:, 1]))
    leaves = rng.exponential(np.exp(-1.5 * X[:, 2] - 1.5 * X[:, 0]))
    table = pl.DataFrame(X).with_columns(y=np.minimum(ends, leaves), seen=ends <= leaves)
    case = Case(table, "y", {"event": "seen"}, {"column_0", "column_1"})
    alone = case.get("univariate_scores").filter(feature="column_2")
    assert alone["p_value"].item() < 0.001
    assert set(case.get("base_features")) == case.planted


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_kept_where_only_censoring_can_be_predicted(seed):
    table = survival(800, seed=seed).drop("x0", "x1")
    rng = np.random.default_rng(seed)
    ends, leaves = rng.exponential(size=800), rng.exponential(np.exp(-1.5 * table["x2"]))
    table = table.with_columns(y=np.minimum(ends, leaves), seen=ends <= leaves)
    assert featsift.select(table, "y", event="seen", n_jobs=1).features == []


def test_only_the_order_of_survival_times_counts():
    stretched = SURVIVAL.select(SURVIVAL.table.with_columns(pl.col("y").sqrt() * 1000))
    assert stretched.frontier.equals(selected("survival").frontier)


def test_the_units_of_several_targets_change_nothing():
    rescaled = SEVERAL.select(
        SEVERAL.table.with_columns(pl.col("large") / 1e9, pl.col("small") * 1e7)
    )
    assert rescaled.features == selected("multioutput").features
    scores = selected("multioutput").frontier["score"].to_list()
    assert rescaled.frontier["score"].to_list() == pytest.approx(scores)


def test_a_target_of_noise_hides_no_other_targets_columns():
    table = SEVERAL.table.with_columns(large=1e9 * noise(300, 1, seed=5)["y"])
    assert set(SEVERAL.select(table).features[:2]) == {"x1", "x2"}


def test_the_score_for_counts_is_the_held_out_poisson_deviance():
    train, test = COUNT.table.head(300), COUNT.table.tail(100)
    settings = PLAIN | {"task": "count", "estimator": PoissonRegressor(alpha=0)}
    result = featsift.evaluate(train, "y", test=test, **settings)
    model = PoissonRegressor(alpha=0).fit(train.drop("y"), train["y"])
    scores = dict(result.scores.select("model", "score").iter_rows())
    assert result.metric == "neg_mean_poisson_deviance"
    expected = mean_poisson_deviance(test["y"], model.predict(test.drop("y")))
    assert -scores["all"] == pytest.approx(expected, rel=1e-3)
    constant = np.full(100, train["y"].mean())
    assert -scores["constant"] == pytest.approx(mean_poisson_deviance(test["y"], constant))


@pytest.mark.slow
def test_the_score_for_survival_is_the_held_out_concordance_index():
    def oracle(model, X, y):
        return concordance_index_censored(y["event"], y["time"], model.predict(X))[0]

    settings = {"method": "mrmr_ranking", "max_features": 2}
    ours, theirs = SURVIVAL.evaluate(**settings), SURVIVAL.evaluate(metric=oracle, **settings)
    assert ours.metric == "concordance_index"
    assert ours.scores["score"].to_list() == pytest.approx(theirs.scores["score"].to_list())
    means = dict(ours.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    assert means["selected"] > 0.65
    assert means["constant"] == 0.5


@pytest.mark.slow
def test_each_of_several_targets_has_the_score_that_it_would_have_alone():
    train, test = SEVERAL.table.head(200), SEVERAL.table.tail(100)
    settings = PLAIN | {"test": test, "method": "univariate_scores", "max_features": 3}
    result = featsift.evaluate(train, SEVERAL.target, **settings)
    assert result.target_scores["target"].to_list() == SEVERAL.target
    for row in result.target_scores.iter_rows(named=True):
        others = [name for name in SEVERAL.target if name != row["target"]]
        alone = featsift.evaluate(train, row["target"], exclude=others, **settings)
        [expected] = alone.target_scores.iter_rows(named=True)
        assert row["metric"] == expected["metric"]
        assert [row["all"], row["constant"]] == pytest.approx(
            [expected["all"], expected["constant"]]
        )
        assert f"For {row['target']!r}" in result.verdict


@pytest.mark.parametrize(
    ("task", "method"),
    [
        pytest.param(task, name, marks=[pytest.mark.slow] * (name != "univariate_scores"))
        for task in CASES
        for name in RANKINGS
        if task in METHODS[name].tasks
    ],
)
def test_a_method_that_applies_puts_the_planted_columns_first(task, method):
    planted = CASES[task].planted
    assert set(CASES[task].get(method)["feature"][: len(planted)]) == planted


@every_task
def test_a_method_that_does_not_apply_names_those_that_do(task):
    refused = [name for name in RANKINGS if task not in METHODS[name].tasks]
    assert refused
    for name in refused:
        with pytest.raises(FeatsiftError, match=f"{name} does not apply to") as caught:
            CASES[task].select(method=name)
        named = {each for each in RANKINGS if each in str(caught.value).partition(". ")[2]}
        assert named == set(RANKINGS) - set(refused)


@pytest.mark.parametrize(
    ("case", "artifact", "settings", "message"),
    [
        (COUNT, "selection", {"model": "linear"}, "does not apply to counts"),
        (COUNT, "selection", {"preset": "paper"}, "the preset paper does not apply"),
        (COUNT, "selection", {"estimator": LinearRegression()}, "predicts negative counts"),
        (COUNT, "consensus_ranking", {}, "name some of those in consensus_methods"),
        (SURVIVAL, "selection", {"estimator": LinearRegression()}, "with the Cox loss"),
        (SURVIVAL, "selection", {"metric": "r2"}, "which gives concordance_index"),
        (SURVIVAL, "selection", {"oversampling": "random"}, "oversampling does not apply"),
        (SURVIVAL, "feature_analyses", {}, "Ask for univariate_scores"),
        (SEVERAL, "selection", {"metric": "accuracy"}, "accuracy cannot score"),
        (SEVERAL, "tuned_model", {}, "does not apply to several targets"),
    ],
)
def test_what_does_not_suit_the_target_is_refused(case, artifact, settings, message):
    with pytest.raises(FeatsiftError, match=message):
        case.get(artifact, **settings)


@pytest.mark.slow
@every_task
def test_compare_tries_the_methods_that_apply(task):
    case = CASES[task]
    result = featsift.compare(case.table, case.target, outer_cv=2, **PLAIN | case.settings)
    compared = {name for name, each in METHODS.items() if each.compared and task in each.tasks}
    assert set(result["method"]) & set(METHODS) == compared
    assert result["score"].is_finite().all()


@every_task
def test_a_task_writes_what_select_gives(task, tmp_path):
    case = CASES[task]
    paths = tasks.compute(
        "selection", case.table, case.target, out=tmp_path, **PLAIN, **case.settings
    )
    assert featsift.load(paths["selection"]) == selected(task)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "flags", "copied", "shown"),
    [
        ("count", "--target y --task count", ["y"], "Poisson deviance"),
        ("survival", "--target y --event seen", ["y", "seen"], "concordance index"),
        ("multioutput", "--target large --target small --target label", SEVERAL.target, "Brier"),
    ],
)
def test_the_command_writes_its_outputs(task, flags, copied, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CASES[task].table.write_csv("table.csv")
    assert main(f"run table.csv {flags} --out out --cv 2 --outer-cv 2 --n-jobs 1".split()) == 0
    selection = featsift.load("out/selection.json")
    assert set(selection.inputs) == CASES[task].planted
    assert pl.read_parquet("out/features.parquet").columns == [*selection.features, *copied]
    assert shown in capsys.readouterr().out
    assert shown in (tmp_path / "out/report.html").read_text("utf-8")


def test_an_evaluation_in_which_no_fold_can_measure_anything_is_refused():
    table = survival(240).with_columns(ward=pl.int_range(pl.len()) // 6)
    table = table.with_columns(seen=pl.col("ward") == 0)
    with pytest.raises(FeatsiftError, match="no outer fold has events in both"):
        featsift.evaluate(table, "y", event="seen", groups="ward")


def test_events_given_as_values_are_refused_with_the_way_that_works():
    table = survival()
    X, times, events = table.select("^x.$").to_numpy(), table["y"], table["seen"].to_numpy()
    with pytest.raises(FeatsiftError, match="two columns of the target"):
        featsift.select(X, times, event=events)
    selection = featsift.select(X, np.c_[times, events], task="survival", **PLAIN)
    assert set(selection.features) == SURVIVAL.planted
