"""What every single method must do, whatever its own definition."""

import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import UNUSABLE, get, noise, planted, select, verdict

import featsift
from featsift import FeatsiftError
from featsift.models import linear
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.settings.registry import COMPONENTS, SELECTORS

slow = pytest.mark.slow
CHOOSERS = [name for name in SELECTORS if name != "importance_ranking"]  # which is the core flow's
EVERY = [*CHOOSERS, "discoveries", "variance_filtered_set", *COMPONENTS, "expanded_features"]
SPLITTERS = ["lasso_coefficients", "ridge_coefficients", "permutation_importance", "mrmr_ranking"]
every_method = pytest.mark.parametrize("method", EVERY)
every_chooser = pytest.mark.parametrize("method", CHOOSERS)
ODD = {"x0": "^x.*$", "x1": '{"価格": 1}', "x2": "dose (mg, daily)", "x3": "*", "x4": "score"}

ROWS = 90
ORDER = np.random.default_rng(0).permutation(ROWS)
TABLE = planted(ROWS, 3).with_columns(subject=ORDER // 5, day=ORDER // 2, weight=1.0 + ORDER % 5)


def table_for(method, rows=80, columns=4):
    return planted(rows, columns, classes=2 * (method == "lda_components"))


def quick(table):
    """A model that costs next to nothing, in place of the booster and the forest."""
    tree = DecisionTreeRegressor if table["y"].dtype.is_float() else DecisionTreeClassifier
    return {"estimator": tree(max_depth=4, min_samples_leaf=3)}


def awkward(classes):
    table, row = planted(100, 5, classes=classes), pl.int_range(100)
    gaps = pl.when(row == 1).then(None).when(row == 2).then(np.nan).when(row == 3).then(np.inf)
    if classes:
        table = table.with_columns(pl.col("y").replace_strict({0: "low", 1: "mid", 2: "=high"}))
    return table.with_columns(
        x0=gaps.otherwise("x0") * 1e200,
        x1=(pl.col("x1") * 1000).cast(pl.Int64) + 2**60,
        x2=pl.col("x2").cast(pl.Decimal(10, 4)),
        x3=(pl.col("x3") * 1000).cast(pl.Int32).cast(pl.Date),
        x4=pl.col("x4") * 1e-200,
        flag=row % 3 == 0,
        city=pl.when(row > 4).then(pl.format("<b>{}", row * 7 % 4)),
        tenth=0.1,
        twin=row % 3 == 0,
        items=[1, 2],
        empty=pl.lit(None, pl.Float64),
    ).rename(ODD)


@every_method
@pytest.mark.parametrize("own_model", [True, pytest.param(False, marks=slow)])
@pytest.mark.parametrize("classes", [0, 3])
def test_awkward_values_and_names_get_one_verdict_each_in_silence(
    method, classes, own_model, capfd
):
    table = awkward(classes or 2 * (method == "lda_components"))
    before, given = table.clone(), {"max_features": 2, **quick(table)} if own_model else {}
    with warnings.catch_warnings(action="error"):
        result, selection = get(table, method, "selection", method=method, **given)
    assert capfd.readouterr() == ("", "")
    assert_frame_equal(table, before)
    decided = selection.decisions["feature"].to_list()
    assert len(set(decided)) == len(decided)
    assert set(table.columns) - set(decided) == {"y"}
    codes = [verdict(selection.decisions, name)["code"] for name in ("tenth", "twin", "items")]
    assert codes == ["constant", "duplicate", "unusable_type"]
    assert ODD["x0"] in selection.inputs
    assert_frame_equal(selection.transform(table[1]), selection.transform(table)[1])
    if method in CHOOSERS:
        assert set(result["feature"][:2]) == {ODD["x0"], ODD["x1"]}
        assert set(result["feature"]) == set(table.columns) - {"y"}
        assert set(result["feature"][-4:]) == {"tenth", "twin", "items", "empty"}
        assert result["score"][-4:].null_count() == 4


@every_method
def test_kept_columns_survive_and_excluded_ones_are_never_seen(method):
    table = table_for(method)
    limits = {"keep": "x3", "exclude": "x0", "max_features": 2, "max_inputs": 2}
    result, selection = get(table, method, "selection", method=method, **limits, **quick(table))
    assert "x3" in selection.features
    assert len(selection.features) <= 2
    assert set(selection.inputs) <= {"x1", "x3"}
    assert "x0" not in str([result.columns, result.rows()])


@every_chooser
def test_weights_decide_which_column_leads(method):
    first = pl.int_range(200) < 100
    table = planted(200, 3).with_columns(y=pl.when(first).then("x1").otherwise("x2"))
    for heavy, name in ((first, "x1"), (~first, "x2")):
        weighted = table.with_columns(w=pl.when(heavy).then(50).otherwise(1))
        assert get(weighted, method, weights="w", **quick(table))["feature"][0] == name


@pytest.fixture
def splits(monkeypatch):
    """For each prediction, the input rows that its model was fitted on and those it predicted."""
    seen, fit, as_model = [], Learner.fit, linear.make_predictor
    row_of_value = {v: row for name in TABLE.columns[:3] for row, v in enumerate(TABLE[name])}

    def recording(fitted, train):
        def output(X):
            if tested := {row_of_value[v] for v in X.ravel() if v in row_of_value}:
                seen.append((train.rows, np.array(sorted(tested))))
            return fitted.output(X)

        return Fitted(output, lambda: fitted.importances, fitted.classes_)

    monkeypatch.setattr(Learner, "fit", lambda self, train: recording(fit(self, train), train))
    monkeypatch.setattr(
        linear, "make_predictor", lambda *given: recording(as_model(*given), given[1])
    )
    return seen


# The methods that split rows themselves, and one that only its cut does; then all the others.
splitting = pytest.mark.parametrize(
    "method",
    [
        *SPLITTERS,
        *(pytest.param(name, marks=slow) for name in CHOOSERS if name not in SPLITTERS),
        pytest.param("expanded_features", marks=slow),
    ],
)


def evaluate(role, column, **settings):
    table = TABLE.select("x0", "x1", "x2", "y", column)
    given = {"outer_cv": 2, "cv": 2, "n_jobs": 1, "estimator": Ridge(), role: column} | settings
    return featsift.evaluate(table, "y", **given)


@splitting
def test_no_group_is_on_both_sides_at_any_depth(method, splits):
    evaluate("groups", "subject", method=method)
    subject = TABLE["subject"].to_numpy()
    assert min(len(train) for train, _ in splits) < ROWS / (4 if method in SPLITTERS[:3] else 1)
    assert not any(set(subject[train]) & set(subject[test]) for train, test in splits)


@splitting
def test_no_fit_is_tested_on_earlier_rows_or_within_the_gap(method, splits):
    evaluate("time", "day", method=method, gap=1)
    day = TABLE["day"].to_numpy()
    assert splits
    assert all(day[train].max() + 1 < day[test].min() for train, test in splits)


@pytest.mark.parametrize(("role", "column"), [("groups", "subject"), ("time", "day")])
def test_permutations_own_random_splits_honour_groups_and_time(role, column, splits):
    get(TABLE, "permutation_importance", cv=None, estimator=Ridge(), **{role: column})
    marks = TABLE[column].to_numpy()
    assert len({tuple(train) for train, _ in splits}) > 3
    assert not any(set(marks[train]) & set(marks[test]) for train, test in splits)
    assert role == "groups" or all(marks[a].max() < marks[b].min() for a, b in splits)


@pytest.mark.parametrize("method", SPLITTERS[:3])
def test_given_splits_and_the_metric_decide_inside_a_method(method, splits):
    scored = []
    metric = make_scorer(
        lambda y, found: scored.append(len(y)) or -mean_absolute_error(y, found),
    )
    given = [(np.arange(60), np.arange(60, ROWS))]
    get(TABLE.select("x0", "x1", "x2", "y"), method, cv=iter(given), metric=metric)
    assert {(tuple(a), tuple(b)) for a, b in splits} == {tuple(map(tuple, given[0]))}
    assert scored.count(30) >= 3


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "permutation_importance"},
        {"method": "rfe_ranking"},
        {"method": "shadow_test"},
        pytest.param({"method": "stability_scores", "stability_method": "rfe_ranking"}, marks=slow),
    ],
)
def test_your_estimator_is_fitted_with_each_rows_own_weight(settings):
    fits, row_of_target = [], {value: row for row, value in enumerate(TABLE["y"])}

    class Spy(Ridge):
        def fit(self, X, y, sample_weight=None):
            fits.append(([row_of_target[value] for value in y], sample_weight))
            return super().fit(X, y, sample_weight)

    table = TABLE.select("x0", "x1", "y", "weight")
    get(table, settings["method"], weights="weight", estimator=Spy(), **settings)
    assert fits
    assert all(np.array_equal(weights, TABLE["weight"][rows]) for rows, weights in fits)


@pytest.mark.parametrize(
    "method", ["lasso_coefficients", "impurity_importance", "stability_scores"]
)
def test_a_method_that_cannot_rank_with_your_estimator_says_so(method):
    selection = select(planted(60, 3), method=method, estimator=Ridge(), max_features=2)
    assert sum("does not rank with your estimator" in each for each in selection.warnings) == 1


@slow
@every_method
def test_cores_the_targets_units_and_rows_of_no_weight_change_nothing(method):
    table = table_for(method).with_columns(w=1.0)
    plain = select(table, method=method, weights="w")
    padded = pl.concat([table, table.with_columns(pl.col("y").reverse(), w=0.0)])
    assert select(padded, method=method, weights="w", n_jobs=2).decisions.equals(plain.decisions)
    for unit in (1e-9, 1e9) if method != "lda_components" else ():
        rescaled = table.with_columns(pl.col("y") * unit)
        assert select(rescaled, method=method, weights="w").features == plain.features


@slow
@every_chooser
def test_a_leak_is_ranked_first_and_warned_of(method):
    table = planted(classes=2).with_columns(copy=pl.col("y") + pl.col("x3") / 9)
    result, selection = get(table, method, "selection", method=method)
    assert result["feature"][0] == "copy"
    assert any("may leak" in each for each in selection.warnings)


@slow
@every_chooser
def test_on_pure_noise_it_says_that_nothing_beats_a_constant(method):
    selection = select(noise(100, 300), method=method, cv=None)
    assert len(selection.features) <= 2
    assert any("Nothing beats a constant" in each for each in selection.warnings)


@slow
@every_chooser
def test_very_few_rows_or_one_column_give_a_sensible_result(method):
    table = planted(12, 4).with_columns(y=pl.col("x2") * 2 + pl.col("x1") / 50)
    assert get(table, method)["feature"][0] == "x2"
    assert select(planted().select("x0", "y"), method=method).features == ["x0"]


@slow
@every_method
def test_a_spent_time_budget_still_gives_a_selection(method):
    selection = select(table_for(method), method=method, time_budget=1e-6)
    assert "x0" in selection.inputs
    assert any("stopped early" in each for each in selection.warnings)


@pytest.mark.parametrize(
    ("artifact", "given", "fix"),
    [
        ("linear_coefficients", {}, "max_rows"),
        ("lasso_coefficients", {}, "max_rows"),
        ("stability_scores", {}, "max_rows"),
        ("mrmr_ranking", {}, "max_rows"),
        ("shadow_test", {}, "max_rows"),
        ("pca_components", {}, "max_rows"),
        ("expanded_features", {}, "degree"),
        ("permutation_importance", {"shuffle_threshold": 0.9}, "shuffle_threshold"),
    ],
)
def test_a_request_beyond_memory_is_refused_with_the_setting_to_change(
    artifact, given, fix, large, monkeypatch
):
    monkeypatch.setattr("featsift.memory.free_memory", lambda: 10**7)
    with pytest.raises(FeatsiftError, match=f"GB of memory.*{fix}"):
        get(None, artifact, overrides=large, **given)


@pytest.fixture(scope="module")
def large():
    data = get(noise(2000, 1600), "checked_data")
    return {"checked_data": data, "filtered_data": data}


CELLS = st.sampled_from([None, 0.0, 1.0, 2.0, -3.5, 1e300, float("inf")])


@st.composite
def usable_tables(draw):
    """Each value of `y` is in two rows or more, and `e` varies. `d` has three values, none 0."""
    values = st.lists(st.sampled_from([0.0, 1.0, 2.0, -3.0]), min_size=2, unique=True)
    present = draw(values) * draw(st.integers(3, 5))
    missing = draw(st.lists(st.sampled_from([None, float("inf")]), max_size=3))
    row = st.tuples(CELLS, CELLS, st.sampled_from([None, "a", "b"]))
    rows = [(*draw(row), y) for y in draw(st.permutations(present + missing))]
    schema = {"a": pl.Float64, "b": pl.Float64, "c": pl.String, "y": pl.Float64}
    place = pl.col("y").is_finite().fill_null(False).cum_sum()
    return pl.DataFrame(rows, schema, orient="row").with_columns(d=1 + place % 3, e=place % 4 / 2)


@slow
@every_method
@settings(max_examples=10)
@given(
    table=usable_tables(),
    task=st.sampled_from([None, "regression"]),
    role=st.sampled_from([None, None, "groups", "time", "weights"]),
)
def test_a_small_awkward_table_gives_a_selection(method, table, task, role):
    task = "classification" if method == "lda_components" else task
    selection = select(table, method=method, task=task, **({role: "d"} if role else {}))
    assert set("abcde") <= set(selection.decisions["feature"])
    assert selection.transform(table).shape == (table.height, len(selection.features))


@slow
@every_method
def test_a_table_with_too_little_to_learn_from_is_refused_with_the_cause(method):
    for table, given_settings, cause in UNUSABLE.values():
        if method == "lda_components" and table["y"].dtype.is_float():
            cause += "|LDA needs classes"
        with pytest.raises(FeatsiftError, match=cause):
            select(table, method=method, **given_settings)


@slow
@pytest.mark.parametrize(
    "given",
    [
        {"preset": "staged"},
        {"method": "expanded_features"},
        {"method": "stability_scores", "stability_method": "mrmr_ranking"},
    ],
)
def test_a_method_that_reruns_another_gives_the_same_from_a_cache(given, tmp_path):
    table = planted(80, 4)
    expected = select(table, **given).decisions
    for _ in range(2):
        assert select(table, **given, cache_dir=tmp_path).decisions.equals(expected)
    assert any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "method",
    ["rfe_ranking", *(pytest.param(n, marks=slow) for n in CHOOSERS if n != "rfe_ranking")],
)
def test_a_text_column_that_decides_the_target_leads_in_a_short_table(method):
    city = pl.Series(np.random.default_rng(1).choice(list("abcdef"), 120))
    table = planted(120, 3).with_columns(city=city, y=pl.col("y") + 9 * (city == "c").cast(int))
    assert get(table, method)["feature"][0] == "city"
