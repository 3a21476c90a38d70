"""Target means leak nothing: by default, and with `cross_fit` by way of the training features."""

import warnings

import numpy as np
import polars as pl
import pytest
from tables import QUICK, get, select

import featsift
from featsift.cli import main

MEAN = "mean(y by user)"
SETTINGS = {"cross_fit": True, "generate": ["target_means"]}


def make_table(rows=2400, users=500, seed=0, effect=1.0):
    rng = np.random.default_rng(seed)
    user = rng.integers(0, users, rows)
    tastes = np.random.default_rng(99).normal(0, effect, users)
    x = rng.normal(size=rows)
    return pl.DataFrame(
        {
            "user": [f"u{each}" for each in user],
            "x": x,
            "y": tastes[user] + x + rng.normal(size=rows),
        }
    )


TABLE = make_table()
NEW = make_table(seed=1)


@pytest.fixture(scope="module")
def fitted():
    return get(TABLE, "selection", "training_features", **SETTINGS)


def follows(values, table):
    return np.corrcoef(values, table["y"])[0, 1]


def test_training_features_follow_the_target_no_closer_than_new_rows_do(fitted):
    selection, training = fitted
    with pytest.warns(UserWarning, match="training_features"):
        leaking = selection.transform(TABLE)
    on_new_rows = follows(selection.transform(NEW)[MEAN], NEW)
    assert follows(training[MEAN], TABLE) == pytest.approx(on_new_rows, abs=0.06)
    assert follows(leaking[MEAN], TABLE) > on_new_rows + 0.1
    assert training["x"].equals(TABLE["x"])


@pytest.mark.parametrize(
    "rows", [TABLE.lazy(), TABLE.head(100), TABLE.reverse()], ids=["lazy", "some", "reordered"]
)
def test_a_loaded_selection_warns_of_the_fitted_rows(fitted, rows, tmp_path):
    fitted[0].save(tmp_path / "selection.json")
    with pytest.warns(UserWarning, match="fitted on with cross_fit"):
        featsift.load(tmp_path / "selection.json").transform(rows)


@pytest.mark.parametrize("rows", [0, 1, 50, 2400])
def test_new_rows_get_no_warning(fitted, rows):
    with warnings.catch_warnings(action="error"):
        assert fitted[0].transform(NEW.head(rows)).height == rows


@pytest.fixture(scope="module", params=["with a number", "with only the key"])
def loaded(request, fitted, tmp_path_factory):
    has_number = request.param == "with a number"
    selection = fitted[0] if has_number else select(TABLE.drop("x"), **SETTINGS)
    selection.save(path := tmp_path_factory.mktemp("saved") / "selection.json")
    return featsift.load(path)


@pytest.mark.parametrize("prefix", ["", "new "], ids=["known users", "new users"])
def test_the_fitted_rows_are_recognised_when_shuffled_among_new_ones(loaded, prefix):
    new = NEW.head(300).with_columns(user=prefix + pl.col("user"))
    rows = pl.concat([TABLE, new]).sample(fraction=1, shuffle=True, seed=0)
    with pytest.warns(UserWarning, match="fitted on with cross_fit"):
        loaded.transform(rows.select(loaded.inputs))


def test_a_random_part_of_the_fitted_rows_is_recognised(loaded):
    with pytest.warns(UserWarning, match="fitted on with cross_fit"):
        loaded.transform(TABLE.sample(fraction=0.9, shuffle=True, seed=0))


def test_new_rows_get_no_warning_even_if_every_user_is_known(loaded):
    for seed in range(1, 11):
        rows = make_table(seed=seed).filter(pl.col("user").is_in(TABLE["user"].implode()))
        with warnings.catch_warnings(action="error"):
            assert loaded.transform(rows).height == rows.height


def test_the_next_period_of_a_balanced_panel_is_new():
    def make_panel(seed):
        rng = np.random.default_rng(seed)
        user = rng.permutation(np.repeat(np.arange(200), 5))
        y = np.sin(user) + rng.normal(0, 0.5, len(user))
        return pl.DataFrame({"user": [f"u{each}" for each in user], "y": y})

    selection = select(make_panel(0), **SETTINGS)
    with warnings.catch_warnings(action="error"):
        assert MEAN in selection.transform(make_panel(1)).columns


@pytest.mark.slow
def test_the_sifter_and_the_command_line_give_the_training_features(fitted, tmp_path):
    sifter = featsift.FeatureSifter(**QUICK | SETTINGS).set_output(transform="polars")
    with pytest.warns(UserWarning, match="'user' repeats") as caught:
        features = sifter.fit_transform(TABLE.drop("y"), TABLE["y"])
    assert len(caught) == 1  # and none that these are the fitted rows
    assert features[MEAN].equals(fitted[1][MEAN])
    TABLE.write_parquet(tmp_path / "t.parquet")
    flags = ["--target", "y", "--cv", "2", "--no-evaluate", "--cross-fit"]
    flags += ["--generate", "target_means", "--out"]
    main(["run", str(tmp_path / "t.parquet"), *flags, str(tmp_path)])
    assert pl.read_parquet(tmp_path / "features.parquet")[MEAN].equals(fitted[1][MEAN])


def test_a_row_without_a_target_keeps_its_place_and_gets_the_plain_value():
    table = pl.concat([NEW.head(5).with_columns(y=pl.lit(None, float)), TABLE])
    selection, training = get(table, "selection", "training_features", **SETTINGS)
    assert training.height == table.height
    assert training.head(5).equals(selection.transform(table.head(5)))


def test_by_default_the_fitted_rows_are_safe_to_transform():
    selection = select(TABLE)
    with warnings.catch_warnings(action="error"):
        features = selection.transform(TABLE)
    assert "x" in features.columns
    assert MEAN not in features.columns


@pytest.mark.parametrize("cross_fit", [False, True])
def test_shuffled_labels_give_no_feature(cross_fit):
    assert select(TABLE.with_columns(pl.col("y").shuffle(0)), cross_fit=cross_fit).features == []


def test_codes_that_say_nothing_give_no_mean():
    assert select(make_table(effect=0), cross_fit=True).features == ["x"]


@pytest.mark.slow
def test_evaluation_and_the_tuned_model_train_on_out_of_fold_values():
    result = featsift.evaluate(TABLE, "y", outer_cv=3, **QUICK | SETTINGS)
    score = result.scores.filter(model="selected")["score"].mean()
    assert 1.05 < -score < 1.3  # the noise is 1, and without the users it would be 1.41
    model = get(TABLE, "tuned_model", tune_trials=3, **SETTINGS)
    assert np.std(model.predict(NEW) - NEW["y"].to_numpy()) < 1.25
