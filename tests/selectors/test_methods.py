"""Each single method against its reference figures, an oracle or a planted signal."""

import numpy as np
import polars as pl
import pytest
from mlxtend.data import boston_housing_data
from scipy import stats
from sklearn import feature_selection as peers
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor
from tables import get, kept, noise, planted, select, verdict

from featsift import FeatsiftError

BOSTON_NAMES = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT"


@pytest.fixture(scope="module")
def boston():
    X, y = boston_housing_data()
    return pl.DataFrame(X, schema=BOSTON_NAMES.split()).with_columns(y=y)


def in_table_order(table, ranking, column="score"):
    values = dict(ranking.select("feature", column).iter_rows())
    return np.array([values[name] for name in table.columns if name in values])


def arrays(table):
    return table.drop("y").to_numpy(), table["y"].to_numpy()


def with_copy(table, name, jitter):
    return table.with_columns(copy=table[name] + np.random.default_rng(9).normal(0, jitter, 200))


def test_least_squares_gives_the_boston_coefficients(boston):
    ranking = get(boston.filter(pl.col("y") < 50), "linear_coefficients")
    rising = ranking.sort("coefficient")
    order = "NOX DIS PTRATIO LSTAT CRIM INDUS AGE TAX B ZN RAD CHAS RM"
    assert rising["feature"].to_list() == order.split()
    assert rising["coefficient"][[0, -1]].to_list() == pytest.approx([-12.40, 3.76], abs=0.01)
    assert ranking["standardized"].abs().is_sorted(descending=True)


def test_the_lasso_gives_the_boston_coefficients(boston):
    ranking = get(boston, "lasso_coefficients", lasso_alpha=0.3)
    expected = {"LSTAT": -3.705, "RM": 2.993, "PTRATIO": -1.756, "DIS": -1.081, "NOX": -0.699}
    expected |= {"B": 0.628, "CHAS": 0.540, "CRIM": -0.242, "ZN": 0.082}
    assert ranking["feature"].to_list()[:9] == list(expected)
    assert ranking["coefficient"].to_list() == pytest.approx(
        [*expected.values(), 0, 0, 0, 0], abs=0.002
    )
    assert select(boston, method="lasso_coefficients", lasso_alpha=0.3).features == list(expected)


def test_ridge_shares_out_three_copies_where_least_squares_does_not():
    rng = np.random.RandomState(0)
    signal = rng.normal(0, 1, 100)
    table = pl.DataFrame({f"x{n}": signal + rng.normal(0, 0.1, 100) for n in (1, 2, 3)})
    table = table.with_columns(y=table.sum_horizontal() + rng.normal(0, 1, 100))
    both = get(
        table, "ridge_coefficients", "linear_coefficients", ridge_alpha=10, standardize=False
    )
    ridge, plain = (in_table_order(table, each, "coefficient") for each in both)
    assert ridge == pytest.approx([0.938, 1.059, 0.877], abs=0.001)
    assert plain == pytest.approx([0.728, 2.309, -0.082], abs=0.001)


@pytest.mark.parametrize("method", ["impurity_importance", "permutation_importance"])
def test_rooms_and_status_lead_on_boston(boston, method):
    assert set(get(boston, method)["feature"][:2]) == {"RM", "LSTAT"}


def test_elimination_gives_the_boston_order(boston):
    ranking = get(boston, "rfe_ranking", estimator=LinearRegression(), standardize=False)
    order = "NOX RM CHAS PTRATIO DIS LSTAT RAD CRIM INDUS ZN TAX B AGE"
    assert ranking["feature"].to_list() == order.split()


def test_elimination_with_a_classifier_matches_scikit_learn():
    table, model = planted(150, 7, classes=3), LogisticRegression()
    ranking = get(table, "rfe_ranking", estimator=model, standardize=False)
    expected = peers.RFE(model, n_features_to_select=1).fit(*arrays(table)).ranking_
    assert in_table_order(table, ranking, "rank").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("method", "model"),
    [("linear", LinearRegression()), ("lasso", Lasso(0.05, tol=1e-9)), ("ridge", Ridge(30))],
)
def test_weighted_coefficients_match_scikit_learn(method, model):
    table, weights = planted(), 1.0 + np.arange(200) % 4
    settings = {"lasso_alpha": 0.05, "ridge_alpha": 30, "standardize": False, "weights": "w"}
    ranking = get(table.with_columns(w=weights), f"{method}_coefficients", **settings)
    model.fit(*arrays(table), weights)
    assert in_table_order(table, ranking, "raw") == pytest.approx(model.coef_, abs=1e-5)
    assert ranking["intercept"][0] == pytest.approx(model.intercept_, abs=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_logistic_lasso_matches_scikit_learn(classes):
    table = planted(classes=classes)
    X, y = arrays(table)
    model = LogisticRegression(C=1 / (0.02 * 200), l1_ratio=1, solver="saga", tol=1e-7)
    slopes = model.set_params(max_iter=5000, random_state=0).fit(scale(X), y).coef_
    largest = slopes[np.abs(slopes).argmax(axis=0), np.arange(6)]
    ranking = get(table, "lasso_coefficients", lasso_alpha=0.02)
    assert in_table_order(table, ranking, "coefficient") == pytest.approx(largest, abs=1e-3)


def test_an_equation_predicts_in_the_columns_own_units():
    city = pl.Series(np.random.default_rng(1).choice(["Oslo", "Lima"], 200))
    table = planted(200, 2).with_columns(city=city, y=pl.col("y") + (city == "Oslo"))
    left, right = get(table, "linear_equation").split(" = ", 1)
    found = [eval(right, {}, row) for row in table.iter_rows(named=True)]
    X = table.select("x0", "x1", pl.col("city") == "Oslo").to_numpy()
    assert left == "y"
    assert found == pytest.approx(LinearRegression().fit(X, table["y"]).predict(X), abs=1e-3)


def test_an_equation_leaves_out_the_lassos_zeros_and_names_the_class():
    table = planted(classes=2).with_columns(y=pl.col("y").replace_strict({0: "no", 1: "yes"}))
    equation = get(table, "lasso_equation", lasso_alpha=0.1)
    assert equation.startswith("log_odds(y is yes) = ")
    assert [name for name in table.columns[:-1] if name in equation] == ["x0", "x1"]


@pytest.mark.parametrize(
    ("test", "classes", "oracle"),
    [
        ("f", 0, peers.f_regression),
        ("f", 3, peers.f_classif),
        ("chi_squared", 3, peers.chi2),
        ("pearson", 0, lambda X, y: np.transpose([stats.pearsonr(x, y) for x in X.T])),
        ("spearman", 0, lambda X, y: np.transpose([stats.spearmanr(x, y) for x in X.T])),
    ],
)
def test_univariate_scores_match_their_oracle(test, classes, oracle):
    table = planted(classes=classes)
    ranking = get(table, "univariate_scores", univariate_test=test)
    scores, p_values = oracle(*arrays(table))
    assert in_table_order(table, ranking) == pytest.approx(np.abs(scores))
    assert in_table_order(table, ranking, "p_value") == pytest.approx(p_values)
    discovered = stats.false_discovery_control(p_values) <= 0.05
    assert in_table_order(table, ranking, "kept").tolist() == discovered.tolist()


def test_mutual_information_sees_a_curve_that_the_f_test_misses():
    table = planted(300).with_columns(y=(pl.col("x3") - 2) ** 2)
    assert kept(get(table, "univariate_scores")) == []
    assert kept(get(table, "univariate_scores", univariate_test="mutual_information")) == ["x3"]


@pytest.mark.parametrize("role", ["groups", "time"])
def test_rows_that_repeat_each_other_make_no_more_discoveries_than_one_of_each(role):
    subjects = noise(20, 40)
    table = subjects[np.arange(400) // 20] + noise(400, 40, seed=1) * 0.1
    assert len(kept(get(table, "univariate_scores"))) > 10
    marked = table.with_columns(mark=pl.int_range(400) // (20 if role == "groups" else 1))
    found = kept(get(marked, "univariate_scores", **{role: "mark"}))
    assert set(found) <= set(kept(get(subjects, "univariate_scores")))


@pytest.mark.parametrize(
    ("table", "artifact", "settings", "instead"),
    [
        (planted(), "lda_components", {}, "pca_components"),
        (planted(), "selection", {"preset": "staged", "reduction": "lda"}, "reduction 'pca'"),
        (planted(), "univariate_scores", {"univariate_test": "chi_squared"}, "'f'"),
        (
            planted(classes=2).with_columns(-pl.col("x4")),
            "univariate_scores",
            {"univariate_test": "chi_squared"},
            "negative values in 'x4'.*mutual_information",
        ),
        (planted(classes=3), "univariate_scores", {"univariate_test": "pearson"}, "'f'"),
        (planted().select(t=pl.col("x0") > 2, y="y").cast({"t": str}), "pca_components", {}, "imp"),
        (planted(), "selection", {"method": "lasso"}, "Did you mean 'lasso_coefficients'"),
        (planted(), "selection", {"method": "classic"}, "It is a preset"),
        (planted(), "selection", {"method": "forward_curve"}, "Use one of"),
    ],
)
def test_a_method_that_does_not_apply_names_one_that_does(table, artifact, settings, instead):
    with pytest.raises(FeatsiftError, match=instead):
        get(table, artifact, **settings)


def test_the_variance_filter_matches_scikit_learn():
    table = planted().with_columns(pl.col("x2") / 10, pl.col("x4") / 3)
    expected = peers.VarianceThreshold(0.02).fit(arrays(table)[0]).get_feature_names_out()
    assert kept(get(table, "variance_filtered_set", variance_threshold=0.02)) == list(expected)


def test_the_default_variance_filter_goes_by_the_commonest_value_and_not_by_units():
    table = planted(300, 2).with_columns(pl.col("x1") / 1e9, rare=(pl.int_range(300) == 7) * 1e9)
    assert kept(get(table, "variance_filtered_set")) == ["x0", "x1"]


def test_mrmr_follows_the_quotient_and_so_puts_a_copy_after_a_weaker_column():
    table = with_copy(planted(200, 3), "x0", 0.1)
    ranking = get(table, "mrmr_ranking")
    assert ranking["feature"][1] == "x1"
    assert get(table, "univariate_scores")["feature"][2] == "x1"
    third, before = ranking.row(2, named=True), ranking["feature"][:2]
    alike = [abs(stats.pearsonr(table[third["feature"]], table[name])[0]) for name in before]
    assert third["redundancy"] == pytest.approx(np.mean(alike))


def test_impurity_importance_uses_your_tree_model_and_warns_of_its_biases():
    table, model = planted(), DecisionTreeRegressor(max_depth=4, random_state=0)
    settings = {"method": "impurity_importance", "estimator": model}
    ranking, selection = get(table, "impurity_importance", "selection", **settings)
    assert in_table_order(table, ranking) == pytest.approx(
        model.fit(*arrays(table)).feature_importances_
    )
    assert "two biases" in selection.warnings[0]


def test_the_permutation_drop_is_twice_a_columns_share_of_the_variance():
    ranking = get(planted(1000, 3), "permutation_importance", estimator=Ridge(), cv=None)
    assert ranking["score"].to_list() == pytest.approx([18 / 13, 8 / 13, 0], abs=0.1)
    assert ranking["relative"].all()
    assert (ranking["spread"] > 0).all()


def test_permutation_splits_sets_the_number_of_fits():
    fits = []

    class Counted(Ridge):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    settings = {"estimator": Counted(), "cv": None, "permutation_splits": 3, "n_jobs": 1}
    get(planted(1000, 3), "permutation_importance", **settings)
    assert fits == [700] * 3


def test_the_permutation_drop_is_absolute_where_the_model_is_useless():
    ranking = get(noise(100, 4), "permutation_importance", estimator=Ridge(), cv=None)
    assert not ranking["relative"].any()
    assert ranking["score"].abs().max() < 0.2


def test_correlated_columns_can_be_shuffled_as_one():
    table = with_copy(planted(200, 3), "x0", 0.02)
    apart, together = (
        get(table, "permutation_importance", estimator=Ridge(), shuffle_threshold=threshold)
        for threshold in (None, 0.9)
    )
    assert apart["feature"][0] == "x1"
    assert set(together["feature"][:2]) == {"x0", "copy"}
    assert together["score"][0] == together["score"][1] > together["score"][2]


def test_the_shadow_test_keeps_every_relevant_column_and_no_noise():
    verdicts = get(with_copy(planted(200, 12), "x0", 0.2), "shadow_test")
    assert set(kept(verdicts)) == {"x0", "x1", "copy"}
    assert "shuffled copy" in verdict(verdicts, "x5")["reason"]


def test_the_consensus_is_the_mean_of_the_methods_ranks():
    methods = ["univariate_scores", "ridge_coefficients", "mrmr_ranking"]
    table = planted(80)
    consensus, *each = get(table, "consensus_ranking", *methods, consensus_methods=methods)
    means = np.mean([in_table_order(table, ranking, "rank") for ranking in each], axis=0)
    assert in_table_order(table, consensus) == pytest.approx(1 - (means - 1) / 5)
    assert set(methods) <= set(consensus.columns)


def test_a_given_ranking_takes_effect_in_the_consensus_and_in_the_cut():
    given = pl.DataFrame({"feature": ["x4", "x1", "x0"], "score": [3, 2, 1], "rank": [1, 2, 3]})
    settings = {"overrides": {"mrmr_ranking": given}, "consensus_methods": "mrmr_ranking"}
    cut, consensus = get(
        planted(), "selection", "consensus_ranking", method="mrmr_ranking", **settings
    )
    assert cut.features == consensus["feature"].to_list()[:3] == ["x4", "x1", "x0"]


def test_a_cut_is_not_flattered_by_columns_that_were_lucky_on_all_rows():
    table = noise(100, 300).with_columns(y=pl.col("y") + 2 * pl.col("x0"))
    assert select(table, method="mrmr_ranking", estimator=Ridge(), cv=5).features == ["x0"]


def test_a_cut_keeps_a_column_that_is_little_of_the_skill_but_most_of_the_error_left():
    table = noise(300, 5).with_columns(y=pl.col("y") / 10 + 50 * pl.col("x0") + 0.4 * pl.col("x1"))
    assert select(table, method="ridge_coefficients", cv=5).features == ["x0", "x1"]


def test_staged_says_at_which_step_each_column_went():
    table = planted(300, 8).with_columns(rare=pl.int_range(300) == 7)
    selection = select(table, preset="staged", univariate_count=4, method="ridge_coefficients")
    assert selection.features == ["x0", "x1"]
    steps = selection.decisions.filter(~pl.col("kept")).group_by("stage", "code").len()
    assert set(steps.rows()) == {
        ("filter", "near_constant", 1),
        ("filter", "low_rank", 4),
        ("ranking", "low_rank", 2),
    }


@pytest.mark.parametrize(("reduction", "first"), [("pca", "pc"), ("lda", "ld"), ("none", "x0")])
def test_staged_narrows_a_table_that_is_still_too_wide(reduction, first):
    table = planted(150, 8, classes=2)
    settings = {"reduce_above": 5, "reduction": reduction, "method": "univariate_scores"}
    selection = select(table, preset="staged", **settings)
    assert selection.features[0].startswith(first)
    assert selection.transform(table).columns == selection.features


def test_a_column_that_staged_dropped_may_still_feed_a_pair():
    table = planted(300, 4).with_columns(y=pl.col("x0") ** 2 / pl.col("x1"))
    selection = select(table, preset="staged", univariate_count=1, operators="/")
    assert not verdict(selection.decisions, "x1")["kept"]
    assert "x1" in selection.inputs
