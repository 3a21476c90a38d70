import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import featsift
from featsift import FeatsiftError, FeatureSifter, Settings

QUICK = {"operators": "", "cv": 2, "n_jobs": 1}


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["y", "*", "noise"])
    X["colour"] = rng.choice(["red", "green", "blue"], 200)
    X.index = rng.permutation(200) + 1000
    y = 2 * X["y"] + 2 * X["*"] + 4 * (X["colour"] == "green") + rng.normal(0, 0.1, 200)
    return X, y.rename("y")


@pytest.fixture(scope="module")
def fitted(rows):
    return FeatureSifter(max_features=3, **QUICK).fit(*rows)


def test_every_setting_is_a_parameter_and_only_given_ones_are_shown():
    sifter = FeatureSifter(max_features=3, estimator=Ridge())
    assert set(sifter.get_params(deep=False)) == {"encode_text", *Settings.model_fields}
    assert "max_features" in inspect.signature(FeatureSifter).parameters
    copy = clone(sifter).set_params(estimator__alpha=2.0, seed=1)
    assert repr(copy) == "FeatureSifter(estimator=Ridge(alpha=2.0), max_features=3, seed=1)"
    with pytest.raises(FeatsiftError, match="Did you mean 'max_features'"):
        FeatureSifter(max_feature=3)


def test_a_preset_supplies_the_settings_that_are_not_given(rows):
    given = {"preset": "classic", "base_count": 2, "cluster_distance": 0.1, "cv": 2}
    sifter = FeatureSifter(cluster_distance=0.1).set_params(**given).fit(*rows)
    assert sifter.selection_._settings == Settings(**given).described()


def test_it_selects_as_select_does_though_a_column_has_the_name_of_y(rows, fitted):
    X, y = rows
    expected = featsift.select(X.assign(outcome=y), "outcome", max_features=3, **QUICK)
    assert list(fitted.get_feature_names_out()) == expected.features
    assert set(expected.features) == {"y", "*", "colour"}


def test_each_container_keeps_the_values_and_their_types(rows, fitted):
    X, names = rows[0], list(fitted.get_feature_names_out())
    copy = pickle.loads(pickle.dumps(fitted))
    wanted = X[names].astype({"colour": "category"})
    pd.testing.assert_frame_equal(copy.transform(X), wanted)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert copy.transform(X.to_numpy()).tolist() == wanted.to_numpy().tolist()
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(copy.transform(X), wanted)
    as_polars = copy.set_output(transform="polars").transform(pl.from_pandas(X).lazy())
    assert as_polars.equals(pl.from_pandas(X[names]))


def test_a_frame_is_matched_by_name_and_needs_only_the_inputs(rows, fitted):
    X = rows[0]
    assert fitted.transform(X[["colour", "*", "y"]]).equals(fitted.transform(X))
    with pytest.raises(FeatsiftError, match="colour"):
        fitted.transform(X.drop(columns="colour"))


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("ordinal", {"colour": [1, -1, -1]}),
        ("onehot", {"colour_blue": [0] * 3, "colour_green": [1, 0, 0], "colour_red": [0] * 3}),
    ],
)
def test_encoded_text_feeds_the_next_step_even_with_unseen_levels(rows, encoding, expected):
    X, y = rows
    model = make_pipeline(FeatureSifter(encode_text=encoding, **QUICK), LinearRegression())
    model.set_output(transform="pandas").fit(X, y)
    new = X.head(3).assign(colour=["green", "pink", None])
    assert model[0].transform(new)[list(expected)].to_dict("list") == expected
    assert np.isfinite(model.predict(new)).all()


def test_an_arrays_features_take_the_names_that_an_earlier_step_gives():
    X = np.random.default_rng(0).uniform(1, 2, size=(150, 2))
    sifter = FeatureSifter(preset="classic", base_count=2, cv=2, cluster_distance=0.0)
    sifter.fit(X, (X[:, 0] / X[:, 1]).tolist())
    values = dict(zip(sifter.get_feature_names_out(["a", "b"]), sifter.transform(X).T, strict=True))
    np.testing.assert_allclose(values["a/b"], X[:, 0] / X[:, 1])


def test_a_power_takes_the_name_that_an_earlier_step_gives():
    X = np.random.default_rng(0).normal(size=(100, 2))
    sifter = FeatureSifter(method="expanded_features", max_features=1, cv=2).fit(X, X[:, 1] ** 2)
    assert sifter.get_feature_names_out(["a", "b"]).tolist() == ["b^2"]


def test_a_date_counts_days_though_it_comes_back_as_a_datetime():
    X = pl.DataFrame({"day": pl.Series(range(60), dtype=pl.Int32).cast(pl.Date)})
    sifter = FeatureSifter(keep=["day"], **QUICK).fit(X, np.arange(60.0) % 7)
    assert sifter.transform(X.to_pandas()).ravel().tolist() == list(range(60))


def test_a_weight_of_zero_leaves_the_row_out(rows):
    X, y = rows
    weights = np.arange(200) % 2
    spoiled = y.where(weights > 0, 100 * X["noise"])
    weighted = FeatureSifter(**QUICK).fit(X, spoiled, sample_weight=weights)
    without = FeatureSifter(**QUICK).fit(X[weights > 0], y[weights > 0])
    assert weighted.selection_.features == without.selection_.features


def test_routed_groups_and_weights_reach_the_selection(rows):
    X, y = rows
    with sklearn.config_context(enable_metadata_routing=True):
        sifter = FeatureSifter(encode_text="onehot", **QUICK).set_fit_request(sample_weight=True)
        last = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        result = cross_validate(
            make_pipeline(sifter, last),
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": np.arange(200) // 10, "sample_weight": np.ones(200)},
            return_estimator=True,
        )
    codes = set(result["estimator"][0][0].selection_.decisions["code"])
    assert {"groups", "weights"} <= codes
    assert result["test_score"].min() > 0.9


@pytest.mark.slow
def test_a_grid_search_finds_the_better_size(rows):
    model = make_pipeline(FeatureSifter(encode_text="onehot", **QUICK), Ridge())
    search = GridSearchCV(model, {"featuresifter__max_features": [1, 3]}, cv=2, refit=False)
    assert search.fit(*rows).best_params_ == {"featuresifter__max_features": 3}


@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
def test_an_empty_selection_gives_every_row_and_no_column(container):
    X = pd.DataFrame({"a": [0, 1] * 40})
    sifter = FeatureSifter(**QUICK).set_output(transform=container).fit(X, [0, 0, 1, 1] * 20)
    with pytest.warns(UserWarning, match="No feature was selected"):
        assert sifter.transform(X).shape == (80, 0)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"y": [1, 2]}, "y must have one value for each of the 200 rows"),
        ({}, {"X": "train.csv"}, "Read a file with read_table"),
        ({}, {"X": np.ones(200)}, "Expected 2D array"),
        ({}, {"sample_weight": -np.ones(200)}, "0 or more"),
        ({"groups": "colour"}, {"groups": np.arange(200)}, "Use only one"),
        ({"encode_text": True}, {}, "'ordinal', 'onehot' or None"),
        ({"max_features": 0}, {}, "max_features cannot be 0"),
    ],
)
def test_a_mistake_is_named(rows, settings, arguments, message):
    with pytest.raises(FeatsiftError, match=message):
        FeatureSifter(**settings).fit(**{"X": rows[0], "y": rows[1], **arguments})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    reason = "folds are drawn over rows, so a weight is not a repeated row"
    expected = {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}
    results = estimator_checks.check_estimator(FeatureSifter(), expected_failed_checks=expected)
    assert sum(result["status"] == "passed" for result in results) > 40
