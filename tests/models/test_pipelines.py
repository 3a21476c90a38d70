"""Pipelines that pick columns by name or by type, and CatBoost, as the user's estimator."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.compose import make_column_selector as by_type
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from tables import QUICK, get, select

import featsift
from featsift import FeatsiftError, FeatureSifter

EFFECTS = {"Oslo": 3, "Lima": -3, "Rome": 0, "Pune": 2, "Kobe": -2}
NUMBERS, TEXT = ["size", "noise", "rooms"], ["town", "colour"]


def draw(rows=240):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "size": rng.normal(2e-6, 1e-6, rows),  # which the checked data holds rescaled
            "town": rng.choice(list(EFFECTS), rows),
            "noise": rng.normal(size=rows),
            "colour": rng.choice(["red", "blue", "green"], rows),
            "rooms": rng.integers(1, 5, rows),
        }
    ).with_columns(
        y=2e6 * pl.col("size") + pl.col("town").replace_strict(EFFECTS) + rng.normal(0, 0.3, rows)
    )


TABLE = draw()
GAPPY = TABLE.with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then(pl.col("noise", "colour")))


def linear(numbers, text, last=None, scaler=None):
    columns = make_column_transformer(
        (scaler or make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), text),
    )
    return make_pipeline(columns, last or Ridge())


def trees(**parameters):
    return HistGradientBoostingRegressor(max_iter=10, random_state=0, **parameters)


def cat_boost(kind="Regressor", **parameters):
    catboost = pytest.importorskip("catboost")
    return getattr(catboost, f"CatBoost{kind}")(iterations=15, depth=3, **parameters)


def target_encoded():
    pytest.importorskip("sklearn", "1.9")  # for a splitter as cv
    encoder = TargetEncoder(target_type="continuous", cv=KFold(3))
    columns = make_column_transformer(
        (encoder, by_type(dtype_exclude="number")), remainder="passthrough"
    )
    return make_pipeline(columns, trees())


def native_categories():
    columns = make_column_transformer(
        (StandardScaler(), by_type(dtype_include="number")), remainder="passthrough"
    )
    return make_pipeline(columns.set_output(transform="pandas"), trees())


def skrub_pipeline():
    return pytest.importorskip("skrub").tabular_pipeline(trees())


def by_own_code():
    def encode(frame):
        text = frame.select_dtypes(object)
        return frame.assign(**{name: text[name].str[0].eq("O") for name in text})

    return make_pipeline(FunctionTransformer(encode), trees())


BY_TYPE = linear(by_type(dtype_include="number"), by_type(dtype_include=object))
BY_NAME = linear(NUMBERS, TEXT)
# Each estimator's maker, and the dtype of text in the frame that it was written for.
ESTIMATORS = {
    "object": (lambda: BY_TYPE, object),
    "category": (
        lambda: linear(by_type(dtype_exclude="category"), by_type(dtype_include="category")),
        "category",
    ),
    "floats_and_whole_numbers": (
        lambda: linear(by_type(dtype_include=float), by_type(dtype_include=["int64", object])),
        object,
    ),
    "function": (
        lambda: linear(
            lambda X: list(X.select_dtypes("number")), lambda X: list(X.select_dtypes("category"))
        ),
        "category",
    ),
    "names": (lambda: BY_NAME, object),
    "wrapped": (lambda: TransformedTargetRegressor(BY_NAME, transformer=StandardScaler()), object),
    "target_encoder": (target_encoded, object),
    "from_dtype": (native_categories, "category"),
    "named_categories": (lambda: trees(categorical_features=TEXT), "category"),
    "skrub": (skrub_pipeline, object),
    "own_code": (by_own_code, object),
}


def fit_and_predict(table, estimator, names=None):
    data, learner = get(table, "checked_data", "learner", estimator=estimator)
    data = data.only(names or data.names)
    fitted = learner.fit(data.take(np.arange(160)))
    return fitted, fitted.output(data.X[160:])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_predicts_as_it_does_on_the_users_own_frame(name):
    make, dtype = ESTIMATORS[name]
    X = GAPPY.drop("y").to_pandas().astype(dict.fromkeys(TEXT, dtype))
    _, predicted = fit_and_predict(GAPPY, make())
    expected = clone(make()).fit(X[:160], GAPPY["y"][:160].to_numpy())
    assert predicted == pytest.approx(expected.predict(X[160:]))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("names", [["town"], ["size"]])
def test_an_estimator_serves_a_subset_with_one_type_of_column(name, names):
    fitted, predicted = fit_and_predict(GAPPY, ESTIMATORS[name][0](), names)
    assert np.corrcoef(predicted, GAPPY["y"][160:])[0, 1] > 0.3
    assert fitted.importances[0] > 0


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [BY_TYPE, BY_NAME], ids=["type", "name"])
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "rfe_ranking"},
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param({"method": "shadow_test"}, marks=pytest.mark.slow),
        pytest.param({"method": "permutation_importance"}, marks=pytest.mark.slow),
        pytest.param({"method": "importance_ranking"}, marks=pytest.mark.slow),
        *(pytest.param({"preset": p}, marks=pytest.mark.slow) for p in ("staged", "paper")),
    ],
    ids=str,
)
def test_a_pipeline_finds_the_planted_columns(estimator, settings):
    chosen = select(GAPPY.with_columns(pl.col("size") * 1e6), estimator=estimator, **settings)
    assert {"size", "town"} <= set(chosen.inputs)
    if "preset" not in settings:
        assert set(chosen.inputs) == {"size", "town"}


@pytest.mark.slow
def test_a_pipeline_chooses_the_classic_recipes_base_features():
    assert get(GAPPY, "base_features", estimator=BY_TYPE, preset="classic") == ["town", "size"]


@pytest.mark.slow
def test_a_pipeline_serves_evaluate_compare_and_the_sifter():
    settings = {"estimator": BY_TYPE, **QUICK}
    ranked = {"method": "importance_ranking", "max_features": 2}
    assert featsift.evaluate(TABLE, "y", outer_cv=2, **settings, **ranked).beats_constant
    compared = featsift.compare(TABLE, "y", methods=["importance_ranking"], outer_cv=2, **settings)
    assert {"size", "town"} <= set(compared["features"][0])
    X, y = TABLE.drop("y").to_pandas(), TABLE["y"].to_numpy()
    sifter = FeatureSifter(**settings, **ranked).fit(X, y)
    assert set(sifter.get_feature_names_out()) == {"size", "town"}


def test_a_shuffled_copy_of_a_named_column_reaches_the_model():
    data, learner = get(TABLE, "checked_data", "learner", estimator=BY_NAME)
    size = data.only(["size"])
    shuffled = size.take(np.arange(size.height)[::-1])
    first, second = learner.fit(size.beside(shuffled).take(columns=[1, 0])).importances
    assert second > 100 * first


@pytest.mark.parametrize("rows", [slice(0, 160), slice(160, None)], ids=["training", "held_out"])
def test_missing_values_are_imputed_for_a_pipeline_that_refuses_them(rows):
    noise = TABLE["noise"].to_numpy().copy()
    noise[rows][::7] = np.nan
    model = linear(NUMBERS, TEXT, scaler=StandardScaler())
    imputing = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    table = TABLE.with_columns(noise=noise)
    expected = fit_and_predict(table, linear(NUMBERS, TEXT, scaler=imputing))[1]
    assert fit_and_predict(table, model)[1] == pytest.approx(expected)


def test_a_target_encoders_cross_fitting_is_seeded():
    model = make_pipeline(make_column_transformer((TargetEncoder(), TEXT)), Ridge())
    assert np.array_equal(fit_and_predict(TABLE, model)[1], fit_and_predict(TABLE, model)[1])


def test_a_subset_that_the_pipeline_ignores_predicts_the_mean():
    _, predicted = fit_and_predict(TABLE, linear(["size"], ["town"]), ["noise"])
    assert predicted == pytest.approx(TABLE["y"][:160].mean())


def test_one_hot_columns_stay_dense_for_a_model_that_needs_that():
    _, predicted = fit_and_predict(TABLE, linear(NUMBERS, TEXT, trees()), ["town"])
    assert np.corrcoef(predicted, TABLE["y"][160:])[0, 1] > 0.5


def test_dates_are_dates_if_a_selector_asks_for_them_and_else_numbers():
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 8, 27), eager=True)
    table = TABLE.with_columns(day=days, y=days.dt.weekday() * 1.0 + TABLE["noise"] / 100)
    weekday = FunctionTransformer(lambda frame: frame.apply(lambda day: day.dt.day_of_week))
    model = make_pipeline(
        make_column_transformer((weekday, by_type(dtype_include="datetime"))), Ridge()
    )
    assert fit_and_predict(table, model)[1] == pytest.approx(table["y"][160:].to_numpy(), abs=0.1)
    trend = table.with_columns(y=pl.int_range(pl.len()) / 7)
    assert fit_and_predict(trend, BY_TYPE)[1] == pytest.approx(
        trend["y"][160:].to_numpy(), rel=0.02
    )


def test_a_classifier_gets_its_labels_and_weights():
    table = TABLE.with_columns(
        y=pl.when(pl.col("y") > 4).then(pl.lit("up")).otherwise(pl.lit("down"))
    )
    model = linear(NUMBERS, TEXT, LogisticRegression(class_weight={"up": 3}))
    data, learner = get(table, "checked_data", "learner", estimator=model, weights="rooms")
    expected = linear(["size", "noise"], TEXT, LogisticRegression(class_weight={"up": 3}))
    X = table.to_pandas()
    expected.fit(X, X["y"], logisticregression__sample_weight=X["rooms"])
    assert learner.fit(data).output(data.X) == pytest.approx(expected.predict_proba(X))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (linear(["sise"], TEXT), "names the column 'sise'.*Did you mean 'size'"),
        (linear([0, 2, 4], [1, 3]), "fixed columns.*by name or with make_column_selector"),
        (
            make_pipeline(FunctionTransformer(lambda X: X[["size", "noise"]]), Ridge()),
            "fixed columns.*by name or with make_column_selector",
        ),
    ],
)
def test_fixed_columns_that_cannot_be_narrowed_get_the_fix(estimator, words):
    with pytest.raises(FeatsiftError, match=words):
        select(TABLE, estimator=estimator, method="rfe_ranking")


def test_own_code_gets_a_frame_whatever_it_raises_on_an_array():
    def numbers(X):
        if isinstance(X, np.ndarray):
            raise RuntimeError("no")
        return X.select_dtypes("number")

    _, predicted = fit_and_predict(TABLE, make_pipeline(FunctionTransformer(numbers), Ridge()))
    X = TABLE.drop("y").to_pandas().select_dtypes("number")
    expected = Ridge().fit(X[:160], TABLE["y"][:160].to_numpy()).predict(X[160:])
    assert predicted == pytest.approx(expected)


def test_own_code_that_fails_on_an_array_and_on_a_frame_is_told_both_causes():
    def refuse(X):
        raise ValueError(f"no {type(X).__name__}")

    with pytest.raises(FeatsiftError, match=r"no DataFrame.*On an array it failed too: no ndarray"):
        fit_and_predict(TABLE, make_pipeline(FunctionTransformer(refuse), Ridge()))


def test_an_encoder_that_refuses_unseen_levels_gets_the_fix():
    table = pl.concat([TABLE, TABLE.head(1).with_columns(town=pl.lit("Bern"))])
    model = make_pipeline(make_column_transformer((OneHotEncoder(), TEXT)), Ridge())
    with pytest.raises(FeatsiftError, match=r"Bern.*handle_unknown='ignore'"):
        fit_and_predict(table, model)


def test_catboost_gets_its_named_categories_and_every_other_text_column(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    _, predicted = fit_and_predict(GAPPY, cat_boost(cat_features=["town", "rooms"]))
    assert not capfd.readouterr().out
    assert not list(tmp_path.iterdir())
    X = GAPPY.drop("y").with_columns(pl.col("colour").fill_null("nan")).to_pandas()
    expected = cat_boost(cat_features=["town", "rooms", "colour"])
    expected.fit(X[:160], GAPPY["y"][:160].to_numpy())
    assert predicted == pytest.approx(expected.predict(X[160:]))
    assert fit_and_predict(GAPPY, expected)[1] == pytest.approx(predicted)  # already fitted


@pytest.mark.parametrize("parameters", [{}, {"cat_features": TEXT}], ids=str)
def test_catboost_finds_the_planted_columns(parameters):
    chosen = select(GAPPY, estimator=cat_boost(**parameters), method="rfe_ranking", max_features=2)
    assert set(chosen.features) == {"size", "town"}


@pytest.mark.parametrize("labels", [("down", "up"), (2, 10)])
def test_catboosts_probabilities_follow_the_classes_whatever_the_order_of_its_weights(labels):
    is_up = (TABLE["y"] > 4).cast(int)
    model = cat_boost("Classifier", class_weights={labels[1]: 2, labels[0]: 1})
    _, predicted = fit_and_predict(TABLE.with_columns(y=pl.Series(labels).gather(is_up)), model)
    assert (predicted.argmax(axis=1) == is_up[160:].to_numpy()).mean() > 0.75


def test_catboosts_categories_by_position_get_the_fix():
    with pytest.raises(FeatsiftError, match="Give the columns' names"):
        select(TABLE, estimator=cat_boost(cat_features=[1, 3]))
