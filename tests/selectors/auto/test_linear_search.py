"""`model="linear"` finds planted shapes, and gives features that are safe to train on."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import featsift
from featsift.models.encoders.target_mean import TargetMean

COLUMNS_ONLY = {"operators": ""}


def select(table, **settings):
    return featsift.select(table, "y", **{"model": "linear", "cv": 2, "n_jobs": 1, **settings})


def normal(rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(rows, len(names))), list(names)), rng


def curved(rows, seed=0):
    """`a` is bent, `b` is straight and matters when missing, `town` has effects, `c` is noise."""
    table, rng = normal(rows, "abc", seed)
    town = rng.integers(0, 4, rows)
    lacks = rng.random(rows) < 0.1
    a, b = table["a"].to_numpy(), table["b"].to_numpy()
    truth = np.sin(2 * a) + np.where(lacks, 2, b) + np.array([0, 1, -1, 0.5])[town]
    return table.with_columns(
        b=pl.Series(np.where(lacks, np.nan, b)),
        town=pl.Series([f"t{each}" for each in town]),
        y=truth + 0.3 * rng.normal(size=rows),
    )


def measure_errors(selection, train, test):
    """The RMSE of least squares on the features, on the fitted rows and on new ones."""
    model = LinearRegression().fit(selection.transform(train), train["y"])
    errors = (model.predict(selection.transform(t)) - t["y"].to_numpy() for t in (train, test))
    return [np.sqrt(np.mean(each**2)) for each in errors]


@pytest.fixture(scope="module")
def shaped():
    return select(curved(800))


def test_least_squares_on_the_shapes_comes_close_to_the_noise(shaped):
    assert set(shaped.features) == {"shape(a)", "shape(b)", "shape(town)"}
    assert measure_errors(shaped, curved(800), curved(2000, 1))[1] < 0.3 * 1.12


def test_new_rows_get_level_values_and_no_gaps(shaped):
    rows = pl.DataFrame(
        {
            "a": [50.0, 1e300, None, float("inf")],
            "b": [-50.0, -1e300, None, float("nan")],
            "town": ["new", "newer", None, "new"],
        }
    )
    values = shaped.transform(rows).to_numpy()
    assert np.isfinite(values).all()
    assert (values[0] == values[1]).all()
    assert (values[2] == values[3]).all()
    assert shaped.transform(rows[2])["shape(b)"][0] == pytest.approx(1.8, abs=0.2)


def test_every_column_has_a_reason(shaped):
    verdicts = {name: rest for name, *rest in shaped.decisions["feature", "code", "related"].rows()}
    assert verdicts["a"] == ["shaped", "shape(a)"]
    assert verdicts["c"] == ["noise", None]
    assert verdicts["shape(town)"] == ["selected", None]


def test_each_size_of_the_frontier_has_its_own_shapes_after_loading(shaped, tmp_path):
    shaped.save(tmp_path / "s.json")
    loaded = featsift.load(tmp_path / "s.json")
    assert loaded == shaped
    scores = loaded.frontier["score"]
    assert scores[0] < scores[1] < scores[2]
    assert scores[2] == pytest.approx(-0.33, abs=0.05)
    one = loaded.at(1)
    assert one.features == ["shape(b)"]
    assert one.decisions.filter(feature="a")["code"][0] == "limit"
    assert not one.transform(curved(20))["shape(b)"].equals(
        shaped.transform(curved(20))["shape(b)"]
    )
    assert one.at(3).transform(curved(20)).equals(shaped.transform(curved(20)))


def test_hour_by_weekday_becomes_a_table():
    start = pl.datetime_range(dt.datetime(2024, 1, 1), dt.datetime(2024, 3, 1), "1h", eager=True)
    rush = start.dt.hour().is_between(7, 9) & (start.dt.weekday() < 6)
    noise = np.random.default_rng(0).normal(size=len(start))
    table = pl.DataFrame({"t": start, "y": 6.0 * rush + noise})
    selection = select(table[:1100], time="t")
    assert selection.features[0].startswith("table(hour(t), week")
    assert measure_errors(selection, table[:1100], table[1100:])[1] < 1.15


def test_a_ratio_gets_a_shape_but_a_sum_of_lines_stays_two_columns():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.uniform(1, 4, (500, 3)), list("abc"))
    noise = 0.1 * rng.normal(size=500)
    bent = select(table.with_columns(y=(2 * pl.col("a") / pl.col("b")).sin() + noise))
    assert bent.features[0] in ("shape(a/b)", "shape(b/a)")
    straight = select(table.with_columns(y=2 * pl.col("a") + pl.col("b") + noise))
    assert straight.features == ["shape(a)", "shape(b)"]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_shuffled_labels_give_no_features(task):
    table = curved(500).with_columns(pl.col("y").shuffle(1))
    selection = select(table if task == "regression" else table.with_columns(pl.col("y") > 0))
    assert selection.features == []
    assert any("constant" in each for each in selection.warnings)


def test_codes_that_say_nothing_do_not_leak_even_when_kept():
    def draw(seed):
        table, rng = normal(1500, "a", seed)
        codes = {f"k{n}": rng.integers(0, n, 1500).astype(str) for n in (30, 400)}
        y = table["a"] + rng.normal(size=1500)
        return table.with_columns(**{k: pl.Series(v) for k, v in codes.items()}, y=y)

    assert select(draw(0)).features == ["shape(a)"]
    forced = select(draw(0), keep=["k30", "k400"])
    assert {"shape(k30)", "shape(k400)"} <= set(forced.features)
    fitted, new = measure_errors(forced, draw(0), draw(1))
    assert fitted > 0.93
    assert new < 1.06


def test_traits_of_groups_do_not_stand_in_for_the_groups_own_noise():
    table, rng = normal(1200, "a")
    subject = np.repeat(np.arange(40), 30)
    traits = {f"trait{n}": rng.normal(size=40)[subject] for n in range(8)}
    y = table["a"] + rng.normal(size=40)[subject] + 0.5 * rng.normal(size=1200)
    table = table.with_columns(subject=subject, y=y, **traits)
    assert select(table, groups="subject").features == ["shape(a)"]


def test_weights_decide_whose_shape_is_fitted():
    table, rng = normal(600, "a")
    counts = np.arange(600) < 300
    y = np.where(counts, 1, -1) * table["a"].to_numpy() + 0.1 * rng.normal(size=600)
    selection = select(table.with_columns(y=y, w=np.where(counts, 1, 1e-3)), weights="w")
    low, high = selection.transform(pl.DataFrame({"a": [-1.0, 1.0]})).to_series()
    assert high - low == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("as_classes", [False, True])
def test_monotone_holds_for_the_whole_model(direction, as_classes):
    table, rng = normal(700, "ab")
    a, b = table.to_numpy().T
    y = a + 1.5 * np.sin(3 * a) + a * b + b + 0.3 * rng.normal(size=700)
    table = table.with_columns(y=y > 0 if as_classes else y)
    selection = select(table, monotone={"a": direction}, keep=["a"])
    grid = pl.DataFrame({"a": np.linspace(-5, 5, 200)})
    for other in (-2.0, 2.0):
        steps = np.diff(selection.transform(grid.with_columns(b=other)).sum_horizontal())
        assert (direction * steps >= -1e-12).all()
        assert direction < 0 or steps.sum() > 1


@pytest.mark.slow
def test_one_column_gives_several_features_for_many_classes():
    table, rng = normal(900, "a")
    level = rng.integers(0, 8, 900)
    y = np.where(rng.random(900) < 0.8, level % 4, rng.integers(0, 4, 900))
    table = table.with_columns(code=level.astype(str), y=y)
    selection = select(table)
    assert selection.features == ["shape(code)", "shape2(code)", "shape3(code)"]
    features = selection.transform(table)
    assert (LogisticRegression().fit(features, y).predict(features) == level % 4).all()
    assert len(select(table, max_features=2).features) == 2


def test_cross_fitted_means_are_shaped_out_of_fold():
    rng = np.random.default_rng(0)
    effects = 2 * rng.normal(size=400)

    def draw():
        user = rng.integers(0, 400, 1600)
        y = rng.random(1600) < expit(effects[user])
        return pl.DataFrame({"user": user.astype(str)}), y

    (train, y), (test, y_test) = draw(), draw()
    sifter = featsift.FeatureSifter(model="linear", cross_fit=True, cv=2, n_jobs=1)
    features = sifter.fit_transform(train, y)
    assert sifter.selection_.features[0].startswith("shape(mean(")
    model = LogisticRegression().fit(features, y)
    assert model.score(features, y) < model.score(sifter.transform(test), y_test) + 0.03
    assert model.score(features, y) > 0.62
    with pytest.warns(UserWarning, match="fit_transform|training_features"):
        sifter.transform(train)


def test_limits_and_formulas_are_honoured():
    table = curved(400)
    formulas = {"double": "2 * c"}
    selection = select(table, formulas=formulas, keep=["double"], max_features=2, **COLUMNS_ONLY)
    assert selection.features == ["shape(b)", "shape(double)"]
    assert selection.decisions.filter(feature="a")["code"][0] == "limit"
    assert len(select(table, max_inputs=2, **COLUMNS_ONLY).inputs) == 2
    assert set(select(table, costs={"b": 9}, max_cost=5, **COLUMNS_ONLY).inputs) == {"a", "town"}


def test_a_cheaper_copy_wins_and_is_a_substitute():
    noise = np.random.default_rng(5).normal(size=500)
    table = curved(500).with_columns(copy=pl.col("a") + 0.003 * noise)
    for dear, cheap in (("a", "copy"), ("copy", "a")):
        selection = select(table, costs={dear: 30}, **COLUMNS_ONLY)
        assert set(selection.inputs) == {cheap, "b", "town"}
    driver = featsift.build_driver(model="linear", keep="a", cv=2, **COLUMNS_ONLY)
    swaps = driver.execute(["substitutes"], inputs={"data": table, "target": "y"})["substitutes"]
    (swap,) = swaps.rows(named=True)
    assert (swap["feature"], swap["substitute"]) == ("shape(a)", "copy")
    assert abs(swap["loss"]) < 0.01 < 0.3 < swap["loss_if_dropped"]


def test_a_refit_keeps_what_still_serves_and_drops_what_does_not(shaped):
    noise = np.random.default_rng(5).normal(size=600)
    table = curved(600, 2).with_columns(
        exact=pl.col("a"), a=pl.col("a") + 0.004 * noise, town=pl.col("town").shuffle(0)
    )
    refit = select(table, previous=shaped, **COLUMNS_ONLY)
    assert set(refit.features) == {"shape(a)", "shape(b)"}
    assert any("Dropped 'town'" in each for each in refit.warnings)
    with pytest.raises(featsift.FeatsiftError, match='Pass model="linear"'):
        featsift.select(table, "y", previous=shaped)


def test_a_refit_on_a_short_table_keeps_a_column_against_its_near_copy():
    table, rng = normal(100, "a")
    table = table.with_columns(y=table["a"] + rng.normal(size=100))
    earlier = select(table, **COLUMNS_ONLY)
    copied = table.select(pl.col("a").alias("b") + rng.normal(0, 0.01, 100), "a", "y")
    assert select(copied, **COLUMNS_ONLY).features == ["shape(b)"]
    assert select(copied, previous=earlier, **COLUMNS_ONLY).features == ["shape(a)"]


def rare_levels(rows=400):
    """`user` has strong effects, and levels too rare for a shape of their own."""
    table, rng = normal(rows, "ab")
    user = rng.integers(0, rows // 4, rows)
    y = table["a"] + 2 * rng.normal(size=rows // 4)[user] + 0.3 * rng.normal(size=rows)
    return table.with_columns(user=user.astype(str), y=y)


def test_every_size_of_the_frontier_warns_of_the_cross_fitted_rows():
    table = rare_levels()
    selection = select(table, cross_fit=True, generate="target_means")
    sizes = [size for size in selection.frontier["size"] if "user" in selection.at(size).inputs]
    assert len(sizes) > 2
    for size in sizes:
        with pytest.warns(UserWarning, match="training_features"):
            selection.at(size).transform(table.head(40))


def test_a_selection_with_an_empty_frontier_loads_as_it_was_saved(tmp_path):
    table = curved(60).select("y", wait=pl.duration(seconds=pl.int_range(60)))
    selection = select(table)
    selection.save(tmp_path / "s.json")
    assert selection.frontier.is_empty()
    assert featsift.load(tmp_path / "s.json") == selection


@pytest.mark.parametrize("limit", ["max_inputs", "max_cost"])
def test_a_refit_names_the_limit_that_drops_a_feature(shaped, limit):
    (warning,) = select(curved(200), previous=shaped, **{limit: 1}, **COLUMNS_ONLY).warnings
    assert warning.count(f"{limit}=1") == 2
    assert "no longer adds" not in warning


def test_a_limit_is_not_taken_for_a_lack_of_signal():
    table = curved(200)
    costs = dict.fromkeys(["a", "b", "town"], 5)
    poor = select(table, costs=costs, max_cost=1, **COLUMNS_ONLY)
    assert poor.warnings == ["No feature is left. Check the overrides and the limits."]
    hurried = select(table, time_budget=1e-6, **COLUMNS_ONLY)
    assert hurried.features[0] == "shape(b)"
    assert not any("constant" in each for each in hurried.warnings)


def test_a_refit_follows_classes_that_came_or_went():
    table = rare_levels(200).with_columns(y=pl.col("y").round().clip(-1, 1).cast(pl.Int64))
    driver = featsift.build_driver(model="linear", keep="a", cv=2, n_jobs=1, **COLUMNS_ONLY)
    made = driver.execute(["checked_data", "selection"], inputs={"data": table, "target": "y"})
    earlier = made["selection"]
    (shape,) = [each for each in earlier._chosen if each.name == "shape(a)"]
    mean = TargetMean("share of 0", ("user",), 1, True, 0, 0).fit(made["checked_data"])
    earlier._chosen = (shape, replace(shape, name="shape2(a)"), mean)
    earlier._types["user"] = "text"

    driver = featsift.build_driver(model="linear", cross_fit=True, previous=earlier)
    inputs = {"data": table.filter(pl.col("y") >= 0), "target": "y"}
    carried = driver.execute(["previous_features"], inputs=inputs)["previous_features"].features
    assert [each.name for each in carried] == ["a", "share of 0"]
    assert carried[1].parameters["fit"]["class_position"] == 0
