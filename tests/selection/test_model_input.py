"""Features on their way into a model or from a service: categories, names and dicts."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

import featsift
from featsift import FeatsiftError, FeatureSifter
from featsift.selection.model_input import name_for_model

QUICK = {"operators": "", "cv": 2, "n_jobs": 1}
SHOPS = list("abcdef")
MODELS = {
    "lightgbm": lambda: LGBMRegressor(verbose=-1, n_jobs=1, n_estimators=40, min_data_per_group=5),
    "xgboost": lambda: XGBRegressor(enable_categorical=True, n_jobs=1, n_estimators=40),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=40),
}
KEPT = {
    "keep": ["shop", "price [$]", "flag", "day", 'a<b, "c": {d}'],
    "formulas": {'a<b, "c": {d}': "x * 2"},
}


def make_rows(count=400):
    rng = np.random.default_rng(0)
    level, x = rng.integers(0, len(SHOPS), count), rng.normal(size=count)
    columns = {
        "shop": np.array(SHOPS)[level],
        "x": x,
        "price [$]": rng.normal(size=count),
        "flag": rng.random(count) < 0.5,
        "day": [dt.date(2024, 1, 1 + int(each)) for each in rng.integers(0, 28, count)],
    }
    return pl.DataFrame(columns), np.array([3, -1, 2, 0, -3, 1])[level] + x


X, Y = make_rows()
NEW = X.head(3).with_columns(shop=pl.Series(["f", "unseen", None]))


@pytest.fixture(scope="module")
def selection():
    return featsift.select(X.with_columns(y=Y), "y", **KEPT, **QUICK)


@pytest.fixture(scope="module")
def sifter():
    return FeatureSifter(**KEPT, **QUICK).fit(X.to_pandas().astype({"shop": "category"}), Y)


def test_a_category_has_its_fitted_levels_in_any_batch_and_loses_no_value(selection, tmp_path):
    selection.save(tmp_path / "selection.json")
    for each in (selection, featsift.load(tmp_path / "selection.json")):
        features = each.transform(NEW)
        assert list(features.schema["shop"].categories)[: len(SHOPS)] == SHOPS
        assert features["shop"].to_physical()[0] == SHOPS.index("f")
        assert features.schema == selection.transform(X.head(1)).schema
        assert features.to_pandas()["shop"].dtype == "category"
        assert features["shop"].to_list() == ["f", "unseen", None]
        assert_frame_equal(each.transform(NEW.lazy()).collect(), features)


def test_the_levels_of_people_are_not_saved_for_this(tmp_path):
    rows = X.with_columns(email=pl.col("shop") + "@example.com", y=Y).drop("shop")
    selection = featsift.select(rows, "y", keep=["email"], **QUICK)
    selection.save(tmp_path / "selection.json")
    assert "example.com" not in (tmp_path / "selection.json").read_text()
    assert selection.transform(rows).schema["email"] == pl.String
    fitted = selection.to_model_input(rows)["email"]
    new = rows.head(3).with_columns(email=pl.Series([rows["email"][0], "z@example.com", None]))
    found = featsift.load(tmp_path / "selection.json").to_model_input(new)["email"]
    assert found.dtype == fitted.dtype
    assert found.cat.codes.tolist() == [fitted.cat.codes[0], -1, -1]


def test_repeated_levels_in_a_file_are_damage(selection, tmp_path):
    selection.save(path := tmp_path / "selection.json")
    saved = json.loads(path.read_text())
    saved["data"]["levels"]["shop"].append("a")
    path.write_text(json.dumps(saved))
    with pytest.raises(FeatsiftError, match="damaged"):
        featsift.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_a_booster_takes_the_features_with_their_names_and_unseen_levels(name, selection, sifter):
    model = MODELS[name]().fit(selection.to_model_input(X), Y)
    whole = model.predict(selection.to_model_input(X))
    assert np.corrcoef(whole, Y)[0, 1] > 0.97
    assert model.predict(selection.to_model_input(X.row(7, named=True))) == pytest.approx(whole[7])
    assert np.isfinite(model.predict(selection.to_model_input(NEW))).all()
    pipeline = make_pipeline(sifter, MODELS[name]().fit(sifter.transform(X), Y))
    assert pipeline.score(X.to_pandas(), Y) > 0.9
    assert pipeline.predict(NEW.to_dicts()) == pytest.approx(pipeline.predict(NEW))


def test_a_pipeline_fits_as_it_stands():
    assert (
        make_pipeline(FeatureSifter(**QUICK), MODELS["lightgbm"]()).fit(X.to_dicts(), Y).score(X, Y)
        > 0.9
    )


def test_the_sifter_gives_exactly_the_fitted_levels(sifter):
    shop = sifter.transform(NEW)["shop"]
    assert shop.dtype == pd.CategoricalDtype(SHOPS)
    assert shop.isna().tolist() == [False, True, True]
    assert list(sifter.transform(NEW).columns) == list(sifter.get_feature_names_out())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sifter, "_sklearn_output_config", {"transform": "polars"}, raising=False)
        assert sifter.transform(NEW).schema["shop"] == pl.Enum(SHOPS)


def test_boosters_take_any_names():
    hostile = [
        "a b",
        "a_b",
        "a\nb",
        "a,b",
        "a;b",
        "a:b",
        "",
        "_",
        "[<{\0}>]",
        "価",
        "a_b (2)",
        "a_b_(2)",
    ]
    frame = pd.DataFrame(np.eye(len(hostile)), columns=name_for_model(hostile))
    for make in MODELS.values():
        assert len(make().fit(frame, np.arange(len(frame))).predict(frame)) == len(hostile)


def test_dicts_are_read_as_a_frame_is(selection):
    wanted = selection.transform(NEW)
    as_json = json.loads(NEW.with_columns(extra=pl.struct("x")).write_json())
    for given in (NEW.to_dicts(), as_json, NEW.to_dict(as_series=False)):
        assert_frame_equal(selection.transform(given), wanted)
    assert selection.transform(as_json[0]).rows() == wanted.head(1).rows()
    assert selection.transform([]).columns == selection.features


def test_a_key_that_dicts_lack_is_told_of(selection):
    first, second, _ = NEW.to_dicts()
    del second["x"]
    with pytest.raises(FeatsiftError, match="lacks 'x'"):
        selection.transform(second)
    with pytest.warns(UserWarning, match="'x' is absent from 1 row"):
        assert selection.transform([first, second]).null_count().sum_horizontal().item() >= 1
