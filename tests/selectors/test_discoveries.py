"""`discoveries` on planted signals: what it keeps, what it groups, and what it warns of."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import sparse, stats
from tables import get, kept, linear, noise, select, verdict

import featsift
from featsift import FeatsiftError
from featsift.cli import main
from featsift.selectors.discovery import analysis
from featsift.settings.discovery import DiscoveryConfig

slow = pytest.mark.slow
x0, x1, x2, x3, y = map(pl.col, ["x0", "x1", "x2", "x3", "y"])


def found(table, **settings):
    return set(kept(get(table, "discoveries", **settings)))


def warnings_of(table, **settings):
    return " ".join(get(table, "discovery_warnings", **settings))


def persistent(rng, shape, correlation=0.95):
    """AR(1) series down the rows."""
    values = rng.normal(size=shape)
    for row in range(1, len(values)):
        values[row] = correlation * values[row - 1] + np.sqrt(1 - correlation**2) * values[row]
    return values


def frame(X, **more):
    return pl.DataFrame(X, schema=[f"x{n}" for n in range(X.shape[1])]).with_columns(**more)


def test_a_trend_a_curve_and_a_pure_interaction_are_found_and_named():
    table = noise(400, 10).with_columns(y=x0 + x1**2 + 1.5 * x2 * x3 + y / 2)
    result = get(table, "discoveries")
    effects = {
        row[0]: row[1:] for row in result.filter("kept")["feature", "effect", "partner"].rows()
    }
    assert effects == {
        "x0": ("trend", None),
        "x1": ("curve", None),
        "x2": ("interaction", "x3"),
        "x3": ("interaction", "x2"),
    }


def test_the_q_values_are_scipys_benjamini_hochberg_of_the_p_values():
    result = get(linear(), "discoveries", false_discovery_rate=0.2)
    np.testing.assert_allclose(result["q_value"], stats.false_discovery_control(result["p_value"]))
    assert result["kept"].equals(result["q_value"] <= 0.2)
    assert result["p_value"].is_sorted()


@pytest.mark.parametrize("relative", [x0, x0.abs(), x0 * x1], ids=["line", "curve", "product"])
def test_a_column_that_only_follows_the_true_ones_is_not_kept(relative):
    table = noise(600, 4).with_columns(x2=relative + x2 / 2, y=x0 + x0.abs() + x0 * x1 + y / 2)
    assert "x2" in kept(get(table, "univariate_scores"))
    assert found(table) == {"x0", "x1"}


def test_a_neighbour_of_an_incomplete_column_is_not_kept_for_standing_in():
    table = noise(1000, 4).with_columns(x1=x0 + x1 / 2, y=2 * x0 + y / 2)
    assert found(table.with_columns(pl.when(x3 < 0.7).then(x0)).drop("x3")) == {"x0"}


def test_a_neighbour_of_a_mostly_missing_column_comes_with_a_warning():
    table = noise(1000, 4).with_columns(x1=x0 + x1 / 2, y=2 * x0 + y / 2)
    table = table.with_columns(pl.when(x3 < -0.3).then(x0)).drop("x3")
    assert "only by standing in for it there: 'x1'" in warnings_of(table)


def test_being_missing_can_be_the_effect():
    table = noise(300, 4).with_columns(pl.when(x3 < 0.5).then(x0), y=y + 2 * (x3 >= 0.5)).drop("x3")
    assert found(table) == {"x0"}


def test_a_category_is_kept_and_a_number_that_follows_its_levels_is_not():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(12, size=500), rng.normal(size=12)
    table = noise(500, 3).with_columns(
        city=pl.Series(codes).cast(str), x0=x0 + effects[codes], y=y + effects[codes]
    )
    assert found(table) == {"city"}


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_are_a_target(classes):
    table = linear().with_columns((y.rank() - 1) * classes // pl.len())
    assert found(table) == {"x0", "x1"}


def test_counts_are_a_target():
    table = noise(400, 5)
    counts = np.random.default_rng(0).poisson(np.exp(table["x0"] - table["x1"].abs()))
    assert found(table.with_columns(y=counts), task="count") == {"x0", "x1"}


def test_a_column_that_predicts_only_censoring_is_not_kept():
    table, rng = noise(600, 4), np.random.default_rng(1)
    event = rng.exponential(np.exp(table["x0"] + table["x1"].abs()))
    censoring = rng.exponential(np.exp(1 + 2 * table["x2"]))
    table = table.with_columns(y=np.minimum(event, censoring), seen=event < censoring)
    assert "x2" in found(table.drop("seen"))
    assert found(table, task="survival", event="seen") == {"x0", "x1"}


def test_a_column_is_kept_if_it_matters_to_any_of_several_targets():
    table = noise(300, 5).with_columns(y=1e6 * (x0 + y), z=x1 + x2 > 0).drop("x2")
    selection = featsift.select(table, ["y", "z"], method="discoveries", n_jobs=1)
    assert set(selection.features) == {"x0", "x1"}


def test_a_target_with_heavy_tails_loses_no_column():
    assert found(linear().with_columns(y=(3 * y).exp())) == {"x0", "x1"}


@pytest.mark.parametrize("distance", [0, 0.01], ids=["copy", "near copy"])
def test_columns_that_are_too_alike_are_tested_as_a_family(distance):
    table = linear(columns=5).with_columns(x2=x0 + distance * x2)
    result, selection = get(table, "discoveries", "selection", method="discoveries")
    family = result.drop_nulls("family")
    assert set(family["feature"]) == {"x0", "x2"}
    assert family["family_kept"].all()
    assert family["family_q_value"].max() < 1e-6
    assert kept(result) == selection.features == ["x1"]
    assert verdict(selection.decisions, "x0")["related"] == "x2"
    assert any("matter as a family" in each for each in selection.warnings)


def test_keep_puts_a_member_in_the_selection_without_making_it_a_discovery():
    table = linear(columns=5).with_columns(x2=x0 + x2 / 100)
    result, selection = get(table, "discoveries", "selection", method="discoveries", keep="x2")
    assert kept(result) == ["x1"]
    assert set(selection.features) == {"x1", "x2"}
    assert not selection.warnings


def test_a_column_made_from_a_discovered_one_does_not_hide_it():
    table = linear(columns=4).with_columns(x2=x0 > 0)
    assert found(table) == {"x0", "x1"}


def test_the_selection_gives_each_columns_q_value_and_is_never_padded():
    selection = select(linear(columns=4), method="discoveries", max_features=3)
    assert selection.features == ["x0", "x1"]
    assert "matters given all other columns (q = " in verdict(selection.decisions, "x0")["reason"]
    assert verdict(selection.decisions, "x3")["code"] == "not_significant"


def subjects(seed, count=40, each=15):
    """Traits of subjects that have nothing to do with their target, but for x0 in each row."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    X = np.c_[rng.normal(size=len(subject)), rng.normal(size=(count, 5))[subject]]
    values = X[:, 0] + rng.normal(size=count)[subject] + rng.normal(0, 0.3, len(subject))
    return frame(X, y=values, subject=subject).sample(fraction=1, shuffle=True, seed=0)


def test_groups_count_as_one_observation_each():
    assert found(subjects(0), groups="subject") == {"x0"}
    assert not warnings_of(subjects(0), groups="subject")


def test_rows_of_one_subject_without_groups_are_warned_of():
    table = subjects(0, count=150, each=4).select("x0", "x1", "y")
    assert "name the subject's column with groups" in warnings_of(table)


def drifting(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=600), persistent(rng, (600, 4), 0.99)]
    return frame(X, y=X[:, 0] + 2 * persistent(rng, 600, 0.9), day=np.arange(600))


def test_series_that_only_drift_with_the_target_are_not_kept():
    assert found(drifting(0), time="day") == {"x0"}
    assert not warnings_of(drifting(0), time="day")


def test_a_series_without_time_is_warned_of():
    assert "consecutive rows correlate" in warnings_of(drifting(0).drop("day"))


@pytest.mark.parametrize("classes", [False, True])
def test_rows_sorted_by_their_target_are_no_series(classes):
    table = noise(300, 3).with_columns(y > 0 if classes else y).sort("y")
    assert not warnings_of(table)


@pytest.mark.parametrize(
    ("column", "settings", "text"),
    [
        (pl.int_range(100) % 8, {"groups": "more"}, "the table has only 8"),
        (pl.int_range(100), {"time": "more"}, "The times make 10 periods"),
        ((pl.int_range(100) % 40).cast(str), {}, "only the 25 most frequent levels of 'more'"),
    ],
)
def test_too_little_data_for_an_assumption_is_warned_of(column, settings, text):
    assert text in warnings_of(linear(rows=100, columns=3).with_columns(more=column), **settings)


def test_a_long_table_is_sampled_unless_max_rows_says_otherwise(monkeypatch):
    monkeypatch.setattr(analysis, "CONFIG", DiscoveryConfig(max_rows=100))
    table = linear(rows=200, columns=3)
    assert "sample of 100 of the 200 rows" in warnings_of(table)
    assert not warnings_of(table, max_rows=200)


def test_a_spent_time_budget_tests_the_likeliest_column_and_says_which_it_skipped():
    selection = select(linear(), method="discoveries", time_budget=1e-6)
    assert selection.features == ["x0"]
    assert verdict(selection.decisions, "x1")["reason"].startswith("not tested")
    assert "time budget ran out" in selection.warnings[0]


def test_it_cannot_follow_a_screen_of_the_same_rows():
    with pytest.raises(FeatsiftError, match="cannot be the last step of staged"):
        select(linear(), preset="staged", method="discoveries")


def test_a_small_sparse_matrix_gives_what_its_dense_form_does():
    table = linear(rows=200, columns=4)
    X = sparse.csr_array(table.drop("y").to_numpy())
    selection = featsift.select(X, table["y"].to_numpy(), method="discoveries", n_jobs=1)
    assert selection.features == ["x0", "x1"]


def test_the_explained_share_is_the_loss_of_r2_without_the_column():
    table = linear(rows=1000, columns=3).with_columns(y=2 * x0 + x1 + x2).drop("x2")
    shares = dict(get(table, "discoveries")["feature", "explained_share"].rows())
    assert shares == pytest.approx({"x0": 4 / 6, "x1": 1 / 6}, abs=0.05)


def test_units_and_cores_change_nothing():
    table = linear(rows=200, columns=5)
    rescaled = table.with_columns(x0 * 1e9 + 1e10, x1 * 1e-9, y * 1e-30)
    expected = get(table, "discoveries")
    assert_frame_equal(get(table, "discoveries", n_jobs=2), expected, check_exact=True)
    assert_frame_equal(get(rescaled, "discoveries"), expected, rel_tol=0.05)


@slow
@pytest.mark.parametrize("role", [None, "groups", "time"])
def test_the_share_of_false_picks_is_within_the_rate(role):
    def draw(seed):
        if role:
            make, name = (subjects, "subject") if role == "groups" else (drifting, "day")
            return found(make(seed), false_discovery_rate=0.1, **{role: name})
        rng = np.random.default_rng(seed)
        X = persistent(rng, (15, 300), 0.8).T
        return found(
            frame(X, y=np.sin(2 * X[:, 0]) + rng.normal(0, 0.4, 300)), false_discovery_rate=0.1
        )

    picks = [draw(seed) for seed in range(30)]
    assert np.mean([len(each - {"x0"}) / max(1, len(each)) for each in picks]) <= 0.1
    assert np.mean(["x0" in each for each in picks]) >= 0.9


CELLS = st.sampled_from([None, 0.0, 1.0, 2.0, -3.5, 1e300])


@slow
@settings(max_examples=50)
@given(st.lists(st.tuples(CELLS, CELLS, st.sampled_from([None, "a", "b"])), min_size=3))
def test_any_small_table_gets_a_row_for_each_column(rows):
    table = pl.DataFrame(rows, {"a": float, "b": float, "c": str}, orient="row")
    table = table.with_columns(d=pl.int_range(pl.len()) % 3, y=pl.int_range(pl.len()).sqrt())
    result = get(table, "discoveries")
    assert sorted(result["feature"]) == list("abcd")


@pytest.mark.parametrize("task", ["count", None])
def test_a_column_that_only_sets_the_exposure_of_a_rate_is_not_discovered(task):
    table = noise(1500, 3)
    exposure = np.exp(-1 + 0.8 * table["x1"] + 0.3 * table["y"]).clip(0.02, 1)
    claims = np.random.default_rng(1).poisson(exposure * np.exp(0.5 * table["x0"] - 1))
    table = table.with_columns(exposure=exposure, y=claims / exposure.to_numpy())
    assert found(table, task=task, weights="exposure") == {"x0"}


@pytest.mark.parametrize("is_empty", [True, False])
def test_an_empty_result_names_the_weaker_methods_in_get_and_in_a_task(
    is_empty, tmp_path, capsys, recwarn
):
    X = np.random.default_rng(0).normal(size=(100, 4))
    table = frame(X[:, :3], y=X[:, 3] if is_empty else X[:, 3] + 2 * X[:, 0])
    table.write_parquet(path := tmp_path / "table.parquet")
    assert found(table) == (set() if is_empty else {"x0"})
    assert not warnings_of(table)

    assert main(["get", str(path), "--target", "y", "discoveries"]) == 0
    featsift.tasks.compute("discoveries", path, "y", out=tmp_path / "run")
    for said in capsys.readouterr().err, " ".join(str(each.message) for each in recwarn):
        assert said.count("univariate_scores") == said.count("stability_scores") == is_empty
