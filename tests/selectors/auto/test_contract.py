"""Every shared setting does its job, for both model families and every kind of target."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

import featsift
from featsift.execution.budget import Deadline
from featsift.model_selection.evaluator import Evaluator

ROWS = 500
CLASSES = ("two classes", "three classes")
BASIC = ("regression", *CLASSES)
FOR_TREES_ONLY = ("count", "survival", "several")
EVERYDAY = [("trees", "regression"), ("linear", "regression"), ("linear", "two classes")]


@dataclass(frozen=True)
class Case:
    model: str
    kind: str

    @property
    def target(self):
        return ["y", "label"] if self.kind == "several" else "y"

    @property
    def settings(self):
        own = {"count": {"task": "count"}, "survival": {"event": "seen"}}.get(self.kind, {})
        return {"model": self.model, "operators": "", "cv": 3, "n_jobs": 1, **own}

    def plant(self, columns, signal, noise=0.4):
        """The columns, and a target of this kind that follows `signal`."""
        rng = np.random.default_rng(1)
        signal = np.asarray(signal) + noise * rng.normal(size=len(signal))
        score = (signal - signal.mean()) / signal.std()
        ends, leaves = np.exp(-score), rng.exponential(5, len(score))
        targets = {
            "regression": {"y": score},
            "two classes": {"y": score > 0},
            "three classes": {
                "y": np.array(["low", "mid", "top"])[np.digitize(score, [-0.4, 0.4])]
            },
            "count": {"y": np.round(np.exp(1.5 + 0.5 * score)).astype(int)},
            "survival": {"y": np.minimum(ends, leaves), "seen": ends <= leaves},
            "several": {"y": score, "label": score + rng.normal(size=len(score)) > 0},
        }
        return columns.with_columns(**targets[self.kind])

    def select(self, table, **settings):
        return featsift.select(table, self.target, **self.settings | settings)

    def get(self, table, artifact, **settings):
        driver = featsift.build_driver(**self.settings | settings)
        return driver.execute([artifact], inputs={"data": table, "target": self.target})[artifact]


def cases(kinds=(*BASIC, *FOR_TREES_ONLY)):
    pairs = [("trees", kind) for kind in kinds] + [("linear", k) for k in kinds if k in BASIC]
    marks = {each: () if each in EVERYDAY else pytest.mark.slow for each in pairs}
    params = [pytest.param(Case(*each), id=", ".join(each), marks=marks[each]) for each in pairs]
    return pytest.mark.parametrize("case", params)


def normal(names=("a", "b", "c", "n1", "n2"), rows=ROWS, seed=0):
    return pl.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), list(names))


def graded(case, columns=None):
    """`a` matters most, then `b`, then `c`."""
    x = normal() if columns is None else columns
    return case.plant(x, 2 * x["a"] + 1.3 * x["b"] + 0.9 * x["c"])


def with_proxy():
    x = normal(["a", "b", "c", "n1", "proxy"])
    return x.with_columns(proxy=pl.col("a") + 0.03 * pl.col("proxy"))


def code_of(selection, name):
    return selection.decisions.filter(feature=name)["code"].item()


@pytest.mark.parametrize("kind", FOR_TREES_ONLY)
def test_a_linear_model_refuses_the_other_kinds_of_target(kind):
    case = Case("linear", kind)
    with pytest.raises(featsift.FeatsiftError, match=r"linear.*(count|survival|several|multi)"):
        case.select(graded(case))


@cases()
def test_the_planted_columns_are_kept_and_every_size_is_there_after_loading(case, tmp_path):
    selection = case.select(table := graded(case))
    assert set(selection.inputs) == {"a", "b", "c"}
    assert set(selection.decisions.filter("kept")["feature"]) == set(selection.features)
    assert not selection.warnings
    selection.save(tmp_path / "selection.json")
    loaded = featsift.load(tmp_path / "selection.json")
    assert loaded.frontier.equals(selection.frontier)
    assert loaded.at(1).inputs == ["a"]
    scores = dict(loaded.frontier.select("size", "score").rows())
    assert scores[1] < scores[len(selection.features)]
    for size, names in loaded.frontier.select("size", "features").rows():
        resized = loaded.at(size)
        assert resized.features == names
        assert len(names) == size
        assert set(resized.decisions.filter("kept")["feature"]) == set(names)
        assert resized.transform(table).equals(selection.at(size).transform(table))


@cases()
def test_a_trait_of_groups_does_not_stand_in_for_the_groups_own_noise(case):
    rng, group = np.random.default_rng(2), np.arange(600) // 20
    x = normal(["a", "n1"], 600).with_columns(
        site=group, trait=pl.Series([f"t{each}" for each in group])
    )
    table = case.plant(x, x["a"] + rng.normal(size=30)[group])
    assert "trait" in case.select(table.drop("site")).inputs
    assert case.select(table, groups="site").inputs == ["a"]


@cases()
def test_a_label_of_the_period_is_of_no_use_for_later_rows(case, monkeypatch):
    rng, day = np.random.default_rng(2), np.arange(600) // 2
    x = normal(["a", "n1"], 600).with_columns(
        day=day, period=pl.Series([f"p{each}" for each in day // 10])
    )
    table = case.plant(x, x["a"] + rng.normal(size=30)[day // 10]).sample(600, shuffle=True, seed=0)
    assert "period" in case.select(table.drop("day")).inputs

    gaps, cross_validate = set(), Evaluator.cross_validate

    def watched(self, *args, **kwargs):
        days = table["day"].to_numpy()[self.data.rows]
        gaps.update(days[test].min() - days[train].max() for train, test in self.splits)
        return cross_validate(self, *args, **kwargs)

    monkeypatch.setattr(Evaluator, "cross_validate", watched)
    assert case.select(table, time="day", gap=10, time_features=False).inputs == ["a"]
    assert min(gaps) == 11


@cases()
def test_rows_of_almost_no_weight_have_no_say(case):
    x, counts = normal(rows=800), np.arange(800) % 2 == 0
    table = case.plant(x, np.where(counts, x["a"], x["b"] - x["a"]))
    assert "b" in case.select(table).inputs
    weighted = table.with_columns(w=np.where(counts, 1, 1e-6))
    assert case.select(weighted, weights="w").inputs == ["a"]


@cases(CLASSES)
def test_oversampling_evens_out_the_training_rows_and_keeps_the_signal(case):
    shares = []

    class Watched(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            counts = np.unique(y, return_counts=True)[1]
            shares.append(counts.min() / counts.max())
            return super().fit(X, y, sample_weight)

    x = normal(["a", "n1", "n2"], 1200)
    table = case.plant(x, x["a"])
    is_common = pl.col("y") == table["y"].min()
    table = table.filter(is_common | (pl.int_range(pl.len()) % 8 == 0))
    assert case.select(table, oversampling="random").inputs == ["a"]
    assert case.select(table, oversampling="smote", estimator=Watched()).inputs == ["a"]
    assert np.median(shares) == 1


@cases(["regression"])
def test_oversampling_changes_nothing_for_a_number(case):
    table = graded(case)
    assert case.select(table, oversampling="random").frontier.equals(case.select(table).frontier)


@cases(["count", "survival"])
def test_oversampling_is_refused_for_counts_and_times(case):
    with pytest.raises(featsift.FeatsiftError, match="oversampling"):
        case.select(graded(case), oversampling="random")


@cases()
def test_a_cheaper_copy_wins(case):
    table = graded(case, with_proxy())
    for dear, cheap in [("a", "proxy"), ("proxy", "a")]:
        assert set(case.select(table, costs={dear: 40}).inputs) == {cheap, "b", "c"}


@cases()
def test_max_cost_buys_the_best_that_it_can(case):
    selection = case.select(graded(case), costs={"b": 5}, max_cost=3)
    assert set(selection.inputs) == {"a", "c"}
    assert code_of(selection, "b") == "cost"


@cases()
def test_max_features_keeps_the_strongest(case):
    selection = case.select(graded(case), max_features=2)
    assert len(selection.features) == 2
    assert set(selection.inputs) == {"a", "b"}


@cases()
def test_max_inputs_keeps_the_strongest(case):
    assert set(case.select(graded(case), max_inputs=2).inputs) == {"a", "b"}


@cases()
def test_keep_holds_noise_at_every_size_and_within_a_limit(case):
    selection = case.select(graded(case), keep=["n1"], max_features=2)
    assert set(selection.inputs) == {"a", "n1"}
    assert selection.at(1).inputs == ["n1"]
    assert selection.decisions.filter(code="keep").height == 1


@cases()
def test_a_formula_is_kept_if_it_helps_or_is_named_in_keep(case):
    x = normal()
    table = case.plant(x, x["a"] * x["b"] + x["c"], noise=0.6)
    formulas = {"useful": "a * b + c", "idle": "n1 * c", "forced": "n2 + 1"}
    selection = case.select(table, formulas=formulas, keep=["forced"])
    assert set(selection.inputs) == {"a", "b", "c", "n2"}
    assert code_of(selection, "useful") == {"trees": "selected", "linear": "shaped"}[case.model]


@cases()
def test_a_refit_keeps_what_serves_and_names_what_changed(case, tmp_path):
    x = with_proxy()
    case.select(graded(case, x).drop("a")).save(previous := tmp_path / "previous.json")
    later = case.plant(x, 2 * x["proxy"] + 1.3 * x["b"] + 1.3 * x["n1"])
    refit = case.select(later, previous=previous)
    assert set(refit.inputs) == {"proxy", "b", "n1"}
    assert code_of(refit, "c") == "signal_gone"
    (warning,) = refit.warnings
    assert "Dropped 'c'" in warning
    assert "Added 'n1'" in warning


@cases()
def test_a_near_copy_is_a_substitute_that_loses_next_to_nothing(case):
    swaps = case.get(graded(case, with_proxy()), "substitutes", costs={"proxy": 40})
    assert set(swaps["substitute"]) == {"proxy"}
    swap = swaps.row(0, named=True)
    assert swap["similarity"] > 0.99
    assert abs(swap["loss"]) < 0.2 * swap["loss_if_dropped"]


@cases()
def test_a_spent_time_budget_still_gives_the_strongest_column_and_says_so(case, monkeypatch):
    monkeypatch.setattr(Deadline, "passed", property(lambda self: True))
    selection = case.select(table := graded(case), time_budget=1000, max_features=2)
    assert "a" in selection.inputs
    assert selection.transform(table).width <= 2
    assert any("time_budget=1000" in each for each in selection.warnings)


@cases(BASIC)
def test_the_users_estimator_and_metric_give_the_scores(case):
    table, is_number = graded(case), case.kind == "regression"
    metric = "r2" if is_number else "accuracy"
    estimator = LinearRegression() if is_number else LogisticRegression()
    selection = case.select(table, estimator=estimator, metric=metric)
    assert set(selection.inputs) == {"a", "b", "c"}
    point = selection.frontier.filter(size=len(selection.features)).row(0, named=True)
    features = selection.transform(table).to_numpy()
    fitted = estimator.fit(features, table["y"]).score(features, table["y"])
    assert (point["metric"], point["score"]) == (metric, pytest.approx(fitted, abs=0.05))

    blind = case.select(table, estimator=DummyRegressor() if is_number else DummyClassifier())
    assert np.ptp(blind.frontier["score"].to_numpy()) < 1e-9


@cases()
def test_noise_gives_no_features_and_a_warning(case):
    selection = case.select(case.plant(normal(), np.zeros(ROWS)))
    assert selection.features == []
    assert any("Nothing beats a constant" in each for each in selection.warnings)


@cases()
def test_a_column_that_gives_the_target_away_is_warned_of(case):
    table = graded(case)
    y = table["y"].rank("dense") if case.kind in CLASSES else table["y"]
    table = table.with_columns(after=y.cast(pl.Float64) + 1e-3 * normal(seed=5)["a"])
    warnings = case.select(table).warnings
    assert any("'after'" in each and "exclude" in each for each in warnings), warnings
