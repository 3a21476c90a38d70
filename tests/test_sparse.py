"""SciPy sparse matrices, as `FeatureSifter`, `select` and a `Selection` take and give them."""

import pickle
from typing import Any

import numpy as np
import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import featsift
from featsift import CheckedData, FeatsiftError, FeatureSifter
from featsift.reading import sparse as reading
from featsift.selectors import sparse_input as door
from featsift.selectors import sparse_screen

QUICK = {"operators": "", "cv": 2, "n_jobs": 1}
FORMS = [f"{form}_{family}" for form in ("csr", "csc", "coo") for family in ("matrix", "array")]
FORMS += ["lil_matrix", "dok_array", "bsr_array", "dia_matrix"]
PLANTED = [7, 1500, 2999]
NAMES = {f"x{at}" for at in PLANTED}


def random_matrix(rows, columns, density, seed=0):
    return sparse.random_array((rows, columns), density=density, format="csr", rng=seed)


def get_checked(X, y, **settings):
    inputs = {"data": X, "target": y}
    return featsift.build_driver(**settings).execute("checked_data", inputs=inputs)["checked_data"]


def get_codes(selection):
    return dict(selection.decisions.select("feature", "code").iter_rows())


@pytest.fixture(scope="module")
def small():
    X = random_matrix(300, 6, 0.4).toarray()
    y = 3 * X[:, 1] - 3 * X[:, 4] + np.random.default_rng(1).normal(0, 0.1, 300)
    X[::40, 1] = np.nan
    return X, y


@pytest.fixture(scope="module")
def small_sifter(small):
    formulas = {"ratio": "x1 / x4", "shifted": "x4 + 1"}  # neither is zero at zero
    sifter = FeatureSifter(formulas=formulas, keep=[*formulas, "x1"], **QUICK)
    return sifter.fit(sparse.csr_array(small[0]), small[1])


@pytest.fixture(scope="module")
def large():
    X = random_matrix(2000, 3000, 0.015)
    return X, X[:, PLANTED] @ [5, -5, 5] + np.random.default_rng(1).normal(0, 0.5, 2000)


@pytest.fixture(scope="module")
def large_sifter(large):
    return FeatureSifter(**QUICK).fit(*large)


def test_a_small_matrix_gives_the_selection_of_its_dense_form(small):
    X, y = small
    expected = featsift.select(X, y, **QUICK)
    assert set(expected.features) == {"x1", "x4"}
    assert featsift.select(sparse.coo_matrix(X), y, **QUICK) == expected


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32])
def test_values_keep_their_type(small, dtype):
    X = (9 * np.nan_to_num(small[0])).astype(dtype)
    assert featsift.read_table(sparse.csc_array(X)).equals(featsift.read_table(X))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("ignore:Constructing a DIA")
def test_sparse_in_gives_sparse_out_with_the_dense_values(small, small_sifter, form, monkeypatch):
    monkeypatch.setattr(reading, "SMALL_CELLS", 250)  # several blocks of rows
    X = getattr(sparse, form)(small[0])
    np.testing.assert_array_equal(reading.SparseTable.of(X).by_column.toarray(), small[0])
    expected = small_sifter.transform(small[0])
    assert np.isnan(expected).any()
    for features in (small_sifter.transform(X), small_sifter.selection_.transform(X)):
        assert isinstance(features, sparse.sparray) == form.endswith("array")
        assert features.format == ("csc" if form.startswith("csc") else "csr")
        assert features.indices.dtype == np.int32  # liblinear takes no other
        np.testing.assert_array_equal(features.toarray(), expected)


def test_a_fit_on_a_frame_transforms_a_matrix_by_position(small):
    X, y = small
    frame = pl.DataFrame(X, schema=list("fedcba"))
    sifter = FeatureSifter(**QUICK).fit(frame, y)
    with pytest.warns(UserWarning, match="valid feature names"):
        features = sifter.transform(sparse.csr_array(X))
    np.testing.assert_array_equal(features.toarray(), sifter.transform(frame))
    assert sifter.get_support(indices=True).tolist() == [1, 4]


def test_codes_become_one_hot_columns_or_stay_numbers():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.choice([0, 0, 2, 5], (120, 2)))
    y = (X.toarray()[:, 0] == 2) + rng.normal(0, 0.1, 120)
    sifter = FeatureSifter(categorical="x0", max_features=1, encode_text="onehot", **QUICK)
    codes = X.toarray()[:, :1]
    np.testing.assert_array_equal(sifter.fit_transform(X, y).toarray(), codes == [0, 2, 5])
    np.testing.assert_array_equal(sifter.selection_.transform(X).toarray(), codes)


def test_a_large_matrix_is_screened_and_every_column_has_a_decision(large, large_sifter):
    assert set(large_sifter.get_feature_names_out()) == NAMES
    assert np.flatnonzero(large_sifter.get_support()).tolist() == PLANTED
    decisions = large_sifter.selection_.decisions
    assert sorted(decisions["feature"]) == sorted(f"x{at}" for at in range(3000))
    reason = decisions.filter(feature="x0", code="screened_out")["reason"].item()
    assert f"non-zero in {large[0][:, [0]].nnz} rows" in reason
    assert any("was screened" in warning for warning in large_sifter.selection_.warnings)


def test_a_screened_selection_survives_saving_and_pickling(large, large_sifter, tmp_path):
    X, selection = large[0], large_sifter.selection_
    expected = X[:, [int(name[1:]) for name in selection.features]].toarray()
    selection.save(tmp_path / "selection.json")
    loaded = featsift.load(tmp_path / "selection.json")
    assert loaded == selection
    np.testing.assert_array_equal(loaded.transform(X).toarray(), expected)
    assert not loaded.drift(X)["drifted"].any()
    copy = pickle.loads(pickle.dumps(large_sifter))
    np.testing.assert_array_equal(copy.transform(X[:5].toarray()), expected[:5])
    frame = copy.set_output(transform="pandas").transform(X)
    np.testing.assert_array_equal(frame[selection.features], expected)


def test_duplicates_disorder_and_stored_zeros_change_nothing_and_are_left_alone(large):
    X, y = large
    entries = X.tocoo()
    rows, columns = np.tile(entries.row, 3), np.tile(entries.col, 3)
    columns[-X.nnz :] = 1
    values = np.r_[entries.data / 2, entries.data / 2, np.zeros(X.nnz)]
    order = np.argsort(rows, kind="stable")
    untidy = sparse.csr_matrix((values[order], columns[order], 3 * X.indptr), X.shape)
    before = pickle.dumps((untidy.data, untidy.indices, untidy.indptr))
    assert get_checked(untidy, y).summary == get_checked(X, y).summary
    blocks = reading.SparseTable.of(untidy).iter_blocks(["x1", "x7"])
    np.testing.assert_array_equal(pl.concat(blocks), X[:, [1, 7]].toarray())
    assert pickle.dumps((untidy.data, untidy.indices, untidy.indptr)) == before


@pytest.mark.parametrize("target", ["x3000", 3000, -1])
def test_the_target_may_be_a_column_by_name_or_position(large, target):
    data = get_checked(sparse.hstack([large[0], large[1][:, None]]), target)
    assert data.target == "x3000"
    assert set(data.names) >= NAMES
    np.testing.assert_array_equal(data.y, large[1])


def test_the_target_may_be_a_sparse_column(small):
    data = get_checked(sparse.csr_array(small[0]), sparse.csr_array(small[1][:, None]))
    np.testing.assert_array_equal(data.y, small[1])


def test_named_columns_skip_the_screen_and_the_others_get_their_true_reasons(large):
    X, y = large
    extra = np.c_[np.zeros(2000), np.ones(2000), np.full(2000, np.nan), X[:, [1500]].toarray()]
    settings = {"keep": "x1", "exclude": "x7", "formulas": {"f": "x2 + X3"}, "costs": {"x9": 2}}
    data = get_checked(sparse.hstack([X, extra]), y, **settings)
    assert {"x1", "x2", "x3", "x1500"} <= set(data.names)
    reasons = {each.feature: str(each.reason).split()[0] for each in data.summary.set_aside}
    expected = ["left", "constant:", "constant:", "missing", "identical"]
    assert [reasons[f"x{at}"] for at in (7, 3000, 3001, 3002, 3003)] == expected


def test_a_weak_column_is_found_beside_a_strong_one(large):
    X = large[0]
    y = X[:, PLANTED] @ [100, 1, -1] + np.random.default_rng(0).normal(0, 0.1, 2000)
    y += 50 * (strong := np.random.default_rng(1).normal(size=2000))
    assert set(get_checked(sparse.hstack([X, strong[:, None]]), y).names) >= NAMES


def test_curved_effects_and_missing_values_pass_the_screen(large):
    X, rng = large[0].tocsc(), np.random.default_rng(0)
    signed, gappy = (slice(*X.indptr[at : at + 2]) for at in (7, 1500))
    X.data[signed] = rng.choice([-1, 1], len(X.data[signed]))
    X.data[gappy] = np.nan
    y = 3 * X[:, [7]].toarray() ** 2 + 3 * np.isnan(X[:, [1500]].toarray())
    assert {"x7", "x1500"} <= set(get_checked(X, y[:, 0] + rng.normal(size=2000)).names)


def test_the_screen_follows_the_weights_and_skips_rows_without_a_target():
    X, rng = random_matrix(4000, 1500, 0.02), np.random.default_rng(1)
    counts = np.arange(4000) < 2000
    y = np.where(counts, X[:, [3]].toarray()[:, 0], X[:, [4]].toarray()[:, 0])
    y = 5 * y + rng.normal(0, 0.5, 4000)
    y[::50] = np.nan
    weights = np.where(counts, 1, 1e-3)
    data = get_checked(sparse.hstack([X, weights[:, None]]), y, weights="x1500")
    assert data.height == 3920
    assert {"x3", "x4"} & set(data.names) == {"x3"}


def test_a_column_that_only_marks_a_group_passes_unless_groups_is_set(large):
    rng, groups = np.random.default_rng(0), np.arange(2000) // 20
    y = rng.normal(size=100)[groups] + rng.normal(0, 0.3, 2000) + 8 * (large[0][:, 7].toarray() > 0)
    marks = OneHotEncoder().fit_transform(groups[:, None])
    X = sparse.hstack([large[0], marks, groups[:, None]])
    assert get_checked(X, y, exclude="x3100").width > 10
    grouped = get_checked(X, y, groups="x3100")
    assert "x7" in grouped.names
    assert grouped.width == 2  # with the fullest column


def test_what_has_no_room_is_told_apart_from_noise(monkeypatch):
    monkeypatch.setattr(door, "MAX_COLUMNS", 4)
    X = random_matrix(2000, 3000, 0.02)
    data = get_checked(X, X[:, :6].sum(axis=1))
    crowded = {each.feature for each in data.summary.set_aside if each.code == "crowded_out"}
    assert data.width == 4
    assert crowded == {f"x{at}" for at in range(6)} - set(data.names)
    assert "no room for 3 more" in data.summary.notes[-1]


@pytest.mark.parametrize("kind", ["normal", "skewed", "rare class"])
def test_pure_noise_passes_no_column(large, kind):
    noise = np.random.default_rng(3).normal(size=2000)
    y = {"normal": noise, "skewed": np.exp(2 * noise), "rare class": noise > 2}[kind]
    assert get_checked(large[0], y).summary.screened_out == 2999  # all but the fullest


def test_an_empty_selection_gives_every_row_and_no_column(large):
    sifter = FeatureSifter(**QUICK)
    with pytest.warns(UserWarning, match="No feature was selected"):
        features = sifter.fit_transform(large[0], np.random.default_rng(3).normal(size=2000))
    assert features.shape == sifter.selection_.transform(large[0]).shape == (2000, 0)
    assert sparse.issparse(features)


def test_adjusted_p_values_count_the_columns_that_were_screened_out(large):
    inputs = {"data": large[0], "target": large[1]}
    scores = featsift.build_driver().execute("univariate_scores", inputs=inputs)
    scores = scores["univariate_scores"].drop_nulls("p_value")
    assert 3 <= scores.height < 10
    every_test = np.r_[scores["p_value"], np.ones(3000 - scores.height)]
    expected = stats.false_discovery_control(every_test)[: scores.height]
    np.testing.assert_allclose(scores["p_adjusted"], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: featsift.evaluate(X, "x0", test=X), "Stack the rows of both"),
        (lambda X, y: featsift.evaluate(X[:, :5], y, test=X[:, :5]), "Stack the rows of both"),
        (lambda X, y: featsift.read_table(X), "too large to make dense"),
        (lambda X, y: featsift.select(X, y, method="stability_scores"), "other half"),
        (lambda X, y: featsift.select(X, y, method="shadow_test"), "other half"),
        (lambda X, y: featsift.select(X, y[1:]), "each of the 2,000 rows"),
        (lambda X, y: featsift.select(X, 3000), "numbered 0 to 2999"),
        (lambda X, y: featsift.select(X, "price"), "'price'.* start .'x0', 'x1'"),
        (lambda X, y: featsift.select(X, y, keep="x3000"), "no column named 'x3000' for keep"),
        (lambda X, y: featsift.select(X * 1j, y), "Pass real numbers"),
        (lambda X, y: featsift.select(X[0], y), "rows × columns"),
        (lambda X, y: featsift.select(X, sparse.coo_array((2000, 2**40))), "for each target"),
        (lambda X, y: featsift.select(sparse.coo_array((2000, 2**40)), y), "hash into fewer"),
        (lambda X, y: featsift.select(X * 0, y), "no column is left"),
    ],
)
def test_a_refusal_names_its_cause(large, call, message):
    with pytest.raises(FeatsiftError, match=message):
        call(*large)


def test_another_width_is_refused(large, large_sifter):
    with pytest.raises(FeatsiftError, match="expecting 3000 features"):
        large_sifter.transform(large[0][:, 1:])
    with pytest.raises(FeatsiftError, match="has 2,999 columns"):
        large_sifter.selection_.transform(large[0][:, 1:])


def plant_target(X, task):
    """The three planted columns matter. For survival, x100 predicts only the censoring."""
    rng = np.random.default_rng(1)
    planted = X[:, PLANTED].sign().toarray()
    if task == "count":
        return rng.poisson(np.exp(1.5 * planted.sum(axis=1)))
    if task == "survival":
        times = rng.exponential(np.exp(-2.5 * planted.sum(axis=1)))
        ends = rng.exponential(3 * np.exp(-3 * X[:, 100].sign().toarray()))
        return pl.DataFrame({"time": np.minimum(times, ends), "died": times <= ends})
    noise = rng.normal(size=planted.shape)
    amounts = (4 * planted[:, :2] + noise[:, :2]) * [1e6, 1e-3]
    return pl.DataFrame(amounts).with_columns(flag=5 * planted[:, 2] + noise[:, 2] > 2)


@pytest.mark.parametrize("task", ["count", "survival", None])
def test_the_screen_serves_counts_survival_and_several_targets(large, task):
    data = get_checked(large[0], plant_target(large[0], task), task=task)
    assert data.task == (task or "multioutput")
    assert set(data.names) >= NAMES
    assert data.width == 4  # with the fullest column


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The sparse matrix")
@pytest.mark.parametrize("task", ["count", "survival", None])
def test_counts_survival_and_several_targets_are_selected_for_and_evaluated(task, tmp_path):
    X = random_matrix(2000, 3000, 0.04)
    y = plant_target(X, task)
    FeatureSifter(task=task, **QUICK).fit(X, y).selection_.save(tmp_path / "selection.json")
    selection = featsift.load(tmp_path / "selection.json")
    assert set(selection.features) == NAMES
    assert selection.transform(X).nnz == X[:, PLANTED].nnz
    assert featsift.evaluate(X, y, task=task, outer_cv=2, **QUICK).beats_constant


def test_a_long_matrix_of_a_few_well_filled_columns_is_not_screened(monkeypatch):
    monkeypatch.setattr(reading, "SMALL_CELLS", 100)
    X, y = random_matrix(300, 60, 0.3), np.arange(300.0)
    data = get_checked(X, y)
    assert not data.is_screened
    np.testing.assert_array_equal(data.X, X.toarray())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The sparse matrix")
def test_noise_scores_no_better_than_chance_even_if_the_screen_lets_luck_through(monkeypatch):
    monkeypatch.setattr(sparse_screen, "FALSE_DISCOVERY_RATE", 1.0)  # the luckiest fill the room
    monkeypatch.setattr(door, "MAX_COLUMNS", 60)
    X, y = random_matrix(600, 20_000, 0.05), np.random.default_rng(1).normal(size=600)
    settings = {"method": "univariate_scores", "max_features": 40, "estimator": Ridge(), **QUICK}
    settings |= {"metric": "r2", "outer_cv": 3}

    def score(data):
        scores = featsift.evaluate(data, y, **settings).scores
        return scores.filter(pl.col("model") != "constant")["score"]

    assert score(X).max() < 0
    screened_on_all_rows = get_checked(X, y).X
    assert score(screened_on_all_rows).min() > 0.1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The sparse matrix")
def test_a_column_that_matters_in_the_test_rows_alone_is_never_seen(large):
    X, y = large
    extra = np.random.default_rng(2).normal(size=2000)
    extra[:1950] = 0
    X, y = sparse.hstack([X, extra[:, None]]), y + 5 * extra
    assert "x3000" in get_checked(X, y).names
    split = [(np.arange(1500), np.arange(1500, 2000))]
    result = featsift.evaluate(X, y, outer_cv=split, method="univariate_scores", **QUICK)
    assert set(result.frequencies["feature"]) == NAMES
    assert "the columns that the screen left" in result.verdict


@pytest.mark.slow
def test_the_default_comparison_and_the_report_take_a_large_matrix(large, tmp_path):
    result = featsift.compare(*large, outer_cv=2, max_features=3, **QUICK)
    assert {"auto", "lasso_coefficients"} <= set(result["method"])
    assert result["beats_constant"].all()
    assert all(set(features) == NAMES for features in result["features"])
    featsift.write_report(*large, tmp_path / "report.html", **QUICK)
    assert "the columns that the screen left" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_it_follows_a_vectorizer_in_a_pipeline():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    topics = np.where(rng.random(3000) < 0.9, np.array(["goal", "vote", "stock"])[y], "the")
    texts = [" ".join([word, *(f"w{i}" for i in rng.integers(5000, size=12))]) for word in topics]
    model = make_pipeline(TfidfVectorizer(), FeatureSifter(n_jobs=1), LogisticRegression())
    assert model.fit(texts[:2000], y[:2000]).score(texts[2000:], y[2000:]) > 0.9
    words = model[0].get_feature_names_out()[model[1].get_support()]
    assert set(words) - {"the"} == {"goal", "vote", "stock"}
    assert any("goal" in name for name in model[:-1].get_feature_names_out())


@pytest.mark.slow
def test_a_pipeline_scores_it_on_rows_that_the_screen_never_saw():
    codes = np.random.default_rng(0).integers(150, size=(6000, 12))
    y = 4.0 * (codes[:, 0] == 5) - 4.0 * (codes[:, 3] == 9)
    y += np.random.default_rng(1).normal(0, 0.1, 6000)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), FeatureSifter(**QUICK), Ridge())
    assert cross_val_score(model, codes, y, cv=2).min() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_rare_weak_columns_of_a_long_matrix_are_kept(task):
    """Each has 50 non-zero rows, of which a sample of 20,000 rows would keep 20."""
    X = random_matrix(50_000, 5000, 0.001).sign()
    signal, noise = X[:, :6].sum(axis=1), np.random.default_rng(1).normal(size=50_000)
    y = 1.2 * signal + noise if task == "regression" else 4 * signal + noise > 0
    assert set(featsift.select(X, y, n_jobs=1).inputs) == {f"x{at}" for at in range(6)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{"model": "linear"}, {"method": "lasso_coefficients", "max_features": 3}, {"max_rows": 1500}],
)
def test_other_searches_follow_the_screen(large, settings):
    assert set(featsift.select(*large, n_jobs=1, **settings).inputs) == NAMES


@pytest.mark.slow
def test_a_refit_sees_the_previous_columns_though_they_fail_the_screen(large, large_sifter):
    X = large[0]
    y = X[:, [7, 1500]] @ [5, -5] + np.random.default_rng(2).normal(0, 0.5, 2000)
    refit = featsift.select(X, y, previous=large_sifter.selection_, **QUICK)
    assert {"x7", "x1500"} <= set(refit.features)
    assert get_codes(refit)["x2999"] != "screened_out"


def plan_folds(node, **inputs):
    driver = featsift.build_driver(create_temporary_module(node), **QUICK)
    return driver.execute("evaluation_plan", inputs=inputs | {"outer_cv": 2})[
        "evaluation_plan"
    ].folds


def test_each_fold_is_screened_by_the_users_checked_data(large):
    def checked_data(data: Any, target: Any) -> CheckedData:
        return get_checked(data, target, exclude="x7")

    folds = plan_folds(checked_data, data=large[0], target=large[1])
    assert [NAMES.intersection(names) for names in folds.screens.names] == [NAMES - {"x7"}] * 2


def test_a_matrix_from_the_users_node_is_screened_on_each_folds_rows(large):
    def data() -> Any:
        return large[0]

    folds = plan_folds(data, target=large[1])
    inputs = {"data": large[0], "target": large[1], "outer_cv": 2}
    usual = featsift.build_driver(**QUICK).execute("evaluation_plan", inputs=inputs)
    assert folds.screens.names == usual["evaluation_plan"].folds.screens.names


def test_a_users_checked_data_that_no_fold_can_screen_again_is_refused(large):
    def checked_data() -> CheckedData:
        return get_checked(*large)

    with pytest.raises(FeatsiftError, match="checked_data does not read data"):
        plan_folds(checked_data, data=large[0], target=large[1])


@pytest.mark.parametrize(
    "name", ["stability_scores", "stability_path", "shadow_test", "discoveries"]
)
def test_an_artifact_with_an_error_rate_refuses_screened_data_by_its_name(large, name):
    with pytest.raises(FeatsiftError, match=f"^{name} cannot keep its error rate"):
        featsift.build_driver(**QUICK).execute(name, inputs={"data": large[0], "target": large[1]})
