"""`model="linear"` on the columns that scorecards meet, and on awkward ones."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from databases import connect
from sklearn.model_selection import KFold

import featsift


def select(table, **settings):
    return featsift.select(table, "y", **{"model": "linear", "cv": 3, "n_jobs": 1} | settings)


def total(selection, **columns):
    return selection.transform(pl.DataFrame(columns)).sum_horizontal().to_numpy()


def reloaded(selection, folder):
    selection.save(folder / "selection.json")
    return featsift.load(folder / "selection.json")


def assert_same_in_sql(selection, table):
    database = connect("duckdb")
    database.load(table.select(selection.inputs))
    names, rows = database.run(selection.to_sql("t", dialect="duckdb"))
    database.close()
    assert names == selection.features
    np.testing.assert_allclose(rows, selection.transform(table).to_numpy(), atol=1e-9)


@pytest.mark.parametrize("code", [999, -1])
def test_a_special_code_gets_its_own_value_unless_monotone_binds_it(code):
    rng = np.random.default_rng(0)
    months, is_coded = rng.integers(0, 80, 3000), rng.random(3000) < 0.1
    of_code = -2 if code > 0 else 2  # against the trend
    y = np.where(is_coded, of_code, months / 20 - 2) > rng.logistic(size=3000)
    table = pl.DataFrame({"months": np.where(is_coded, code, months), "y": y})
    at = total(select(table), months=[code, 0, 40, 79])
    np.testing.assert_allclose(at - at[2], [of_code, -2, 0, 2], atol=0.6)
    bound = total(select(table, monotone={"months": 1}), months=sorted([code, *range(80)]))
    assert np.diff(bound).min() >= 0
    assert bound[-1] - bound[0] > 1.5


@pytest.mark.parametrize("monotone", [None, {"claims": 1}])
def test_rare_counts_keep_rising(monotone):
    rng = np.random.default_rng(3)
    claims = rng.choice(5, 8000, p=[0.98, 0.01, 0.005, 0.003, 0.002])
    table = pl.DataFrame({"claims": claims, "y": claims + rng.normal(size=8000)})
    at = total(select(table, monotone=monotone), claims=range(5))
    np.testing.assert_allclose(at - at[0], range(5), atol=0.5)


def test_1500_levels_keep_their_values_in_a_file_and_in_sql(tmp_path):
    rng = np.random.default_rng(0)
    shop, effects = np.repeat(np.arange(1500), 12), rng.normal(size=1500)
    table = pl.DataFrame({"shop": [f"s{each}" for each in shop]})
    table = table.with_columns(y=effects[shop] + 0.5 * rng.normal(size=len(shop)))
    loaded = reloaded(select(table, operators=""), tmp_path)
    assert np.corrcoef(total(loaded, shop=table["shop"][::12]), effects)[0, 1] > 0.97
    assert_same_in_sql(loaded, pl.DataFrame({"shop": [*table["shop"][::12], "new", None]}))


def test_a_declared_level_without_rows_keeps_its_place_in_the_direction():
    rng, levels = np.random.default_rng(0), ["poor", "fair", "good", "great", "top"]
    codes = rng.choice([0, 1, 2, 4], 800)
    y = np.array([0, 0.2, 2, 0, 2.2])[codes] + 0.3 * rng.normal(size=800)
    table = pl.DataFrame(
        {"grade": pl.Series(np.array(levels)[codes], dtype=pl.Enum(levels)), "y": y}
    )
    at = total(select(table, monotone={"grade": 1}), grade=pl.Series(levels, dtype=pl.Enum(levels)))
    assert np.diff(at).min() >= 0
    assert at[-1] - at[0] == pytest.approx(2.2, abs=0.2)


def test_previous_features_cannot_undo_the_direction_of_a_formula():
    rng = np.random.default_rng(6)
    debt, income = rng.uniform(1, 10, 800), rng.uniform(5, 20, 800)
    bump = 2.5 * np.exp(-(((debt / income - 0.7) / 0.15) ** 2))
    y = bump - 2 * debt / income + rng.normal(0, 0.5, 800)
    table = pl.DataFrame({"debt": debt, "income": income, "y": y})
    rows = {"debt": np.linspace(1, 10, 30), "income": 10.0}
    free = select(table)
    assert np.diff(total(free, **rows)).max() > 0.1
    bound = select(table, formulas={"dti": "debt / income"}, monotone={"dti": -1}, previous=free)
    assert bound.features == ["shape(dti)"]
    assert np.diff(total(bound, **rows)).max() <= 1e-9


def bowl():
    """`y` falls and then rises with `a`."""
    a, b, noise = np.random.default_rng(0).uniform(1, 3, (3, 400))
    return pl.DataFrame({"a": a, "b": b, "y": a / b + 4 * (a - 2) ** 2 + noise / 4})


def execute(output, overrides=None, **settings):
    driver = featsift.build_driver(model="linear", cv=3, n_jobs=1, **settings)
    return driver.execute([output], overrides, inputs={"data": bowl(), "target": "y"})[output]


def test_a_monotone_formula_is_not_pruned_as_a_copy_of_its_column():
    table = bowl().with_columns(y=3 * pl.col("a").log() + pl.col("b") + pl.col("y") / 20)
    selection = select(table, formulas={"log_a": "ln(a)"}, monotone={"log_a": 1}, operators="")
    assert set(selection.features) == {"shape(log_a)", "shape(b)"}


def test_a_free_formula_of_a_monotone_formulas_column_is_refused():
    formulas = {"ratio": "a / b", "bend": "abs(a - 2)"}
    with pytest.raises(featsift.FeatsiftError, match=r"'bend' reads 'a'.*monotone formula's"):
        select(bowl(), formulas=formulas, monotone={"ratio": 1})


def test_given_definitions_cannot_undo_a_direction():
    made = execute("feature_definitions", formulas={"bend": "abs(a - 2)"}, keep=["bend"])
    given = made.filter(feature="bend").select("feature", "kind", "inputs", "parameters")
    with pytest.raises(featsift.FeatsiftError, match=r"'shape\(bend\)'.*direction.*'a'"):
        execute("selection", {"feature_definitions": given}, monotone={"a": 1})


def test_given_shapes_must_follow_the_directions():
    bound = {"monotone": {"a": 1}, "keep": ["a"], "operators": ""}
    with pytest.raises(featsift.FeatsiftError, match=r"'shape\(a\)'.*direction.*'a'"):
        execute("selection", {"shapes": execute("shapes", operators="")}, **bound)
    rising = execute("selection", {"shapes": execute("shapes", **bound)}, **bound)
    assert np.diff(total(rising, a=np.linspace(1, 3, 20), b=2.0)).min() >= 0


def test_given_shapes_may_be_of_features_that_the_search_did_not_make():
    shapes = execute("shapes", formulas={"ratio": "a / b"}, keep=["ratio"], operators="")
    selection = execute("selection", {"shapes": shapes}, operators="")
    assert selection.features == shapes["feature"].to_list()
    assert "shape(ratio)" in selection.features


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_an_interaction_without_main_effects_is_found(kind):
    rng = np.random.default_rng(0)
    if kind == "numbers":
        X = rng.normal(size=(1000, 5))
        truth = X[:, 1] * X[:, 3]
    else:
        X = rng.integers(0, 4, (1000, 5))
        truth, X = (X[:, 1] + X[:, 3]) % 2 * 2.0, np.array(list("pqrs"))[X]
    table = pl.DataFrame(X, list("abcde")).with_columns(y=truth + 0.5 * rng.normal(size=1000))
    selection = select(table)
    assert set(selection.inputs) == {"b", "d"}
    assert np.corrcoef(selection.transform(table).sum_horizontal(), truth)[0, 1] > 0.97


def normal(rows=400, seed=0):
    return pl.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), ["a", "b", "n", "y"])


def test_trees_need_only_the_sum_that_makes_the_target():
    table = normal(600).with_columns(y=pl.col("a") + pl.col("b") + 0.05 * pl.col("y"))
    assert select(table, model="trees").features == ["a+b"]


def test_a_parabola_needs_only_its_own_column():
    table = normal(seed=7).with_columns(y=(5 * pl.col("a") - 2) ** 2 + pl.col("y"))
    assert select(table).inputs == ["a"]


def test_a_column_named_in_keep_keeps_its_direction_under_oversampling():
    table = normal(1500).with_columns(y=pl.col("a") + 0.5 * pl.col("y") > 1.7)
    selection = select(table, oversampling="smote", keep=["a"], monotone={"a": 1}, operators="")
    assert selection.inputs == ["a"]
    assert np.diff(total(selection, a=np.linspace(-3, 3, 20))).min() >= 0


def test_independent_slow_series_are_seldom_kept():
    kept = []
    for seed in range(20, 24):
        series = np.random.default_rng(seed).normal(size=(300, 5))
        for row in range(1, 300):
            series[row] += 0.9 * series[row - 1]
        table = pl.DataFrame(series, [*"abcd", "y"]).with_columns(day=np.arange(300))
        kept += select(table, time="day", operators="").inputs[:1]
    assert len(kept) <= 1


_STEPS = pl.int_range(pl.len()).shuffle(0)
_START = dt.datetime(2024, 3, 1)
_STAMPS = pl.lit(_START) + pl.duration(hours=7 * _STEPS)
# Each is a column that rises with `_STEPS`.
AWKWARD = {
    "date": pl.lit(_START.date()) + pl.duration(days=_STEPS),
    "time of day": (pl.lit(_START) + pl.duration(minutes=3 * _STEPS)).dt.time(),
    "timestamp": _STAMPS,
    "zoned timestamp": _STAMPS.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"),
    "huge": _STEPS * 1e140,
    "tiny": _STEPS * 1e-140,
    "far from zero": _STEPS + 1e12,
    "boolean": _STEPS > 200,
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_column_of_any_type_or_scale_gets_its_shape(kind, tmp_path):
    truth = (_STEPS > 200).cast(float) if kind == "boolean" else (_STEPS / 400) ** 2
    table = normal().with_columns(a=AWKWARD[kind], y=truth + 0.1 * pl.col("y"), truth=truth)
    selection = reloaded(select(table.drop("truth")), tmp_path)
    assert selection.inputs == ["a"]
    errors = selection.transform(table).sum_horizontal() - table["truth"]
    assert errors.std() < 0.04
    assert_same_in_sql(selection, table)


@pytest.mark.parametrize("elsewhere", [None, 0.0])
def test_a_column_that_varies_in_one_fold_only_does_no_harm(elsewhere):
    table = normal().with_columns(
        b=pl.when(pl.int_range(pl.len()) < 100).then("b").otherwise(elsewhere),
        y=pl.col("a") + 0.3 * pl.col("y"),
    )
    selection = select(table, cv=KFold(4), keep=["b"], operators="")
    assert set(selection.inputs) == {"a", "b"}
    assert selection.transform(table)["shape(b)"].abs().max() < 0.2


def test_twenty_rows_show_a_strong_line():
    table = normal(20).with_columns(y=pl.col("a") + 0.1 * pl.col("y"))
    selection = select(table)
    assert selection.inputs == ["a"]
    assert np.diff(total(selection, a=[-0.5, 0.5]))[0] == pytest.approx(1, abs=0.2)


def test_a_class_may_be_absent_from_a_folds_training_rows():
    label = (
        pl.when(pl.col("a") + 0.3 * pl.col("y") > 0).then(pl.lit("up")).otherwise(pl.lit("down"))
    )
    table = normal().with_columns(y=label)
    table = table.with_columns(y=pl.when(pl.int_range(400) < 8).then(pl.lit("new")).otherwise("y"))
    selection = select(table, cv=KFold(3), operators="")
    assert selection.inputs == ["a"]
    assert np.isfinite(selection.transform(table).to_numpy()).all()


def test_perfect_separation_gives_finite_points_on_the_right_sides():
    table = normal().with_columns(y=pl.col("a") > 0)
    selection = select(table)
    assert selection.inputs == ["a"]
    at = total(selection, a=[-1e9, -0.3, 0.3, 1e9])
    assert np.isfinite(at).all()
    assert at[:2].max() < -2 < 2 < at[2:].min()


@pytest.mark.parametrize("name", ["shape(a)", "table(a, b)"])
def test_a_column_may_be_named_like_a_shape(name, tmp_path):
    a, b = pl.col("a"), pl.col("b")
    truth = a + 2 * ((a > 0) & (b > 0)) + pl.col(name)
    table = normal(1000).rename({"n": name}).with_columns(y=truth + 0.2 * pl.col("y"))
    selection = reloaded(select(table), tmp_path)
    assert set(selection.inputs) == {"a", "b", name}
    assert name not in selection.features
    assert selection.decisions.filter(feature=name)["code"].item() == "shaped"
    assert (selection.transform(table).sum_horizontal() - table["y"]).std() < 0.45
    assert set(select(table, previous=selection).features) == set(selection.features)


def test_two_cores_give_the_result_of_one():
    table = normal().with_columns(y=pl.col("a").sin() + pl.col("a") * pl.col("b") > pl.col("y") / 3)
    one, two = (select(table, n_jobs=cores) for cores in (1, 2))
    assert one.transform(table).equals(two.transform(table))
    assert one.frontier.equals(two.frontier)
