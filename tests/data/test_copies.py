"""Copies of a row stay together, chance matches do not, and a copy of the target is set aside."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from tables import PRESETS, get, noise, planted, select, survival, verdict

import featsift
from featsift import FeatsiftError
from featsift.data import splits

ROWS = 300
THRICE = pl.concat([noise(ROWS // 3, 5)] * 3).sample(fraction=1, shuffle=True, seed=0)


def coarse(rows=2000, columns=4, levels=3, seed=0):
    values = np.random.default_rng(seed).integers(levels, size=(rows, columns))
    return pl.DataFrame(values, [f"x{n}" for n in range(columns)])


def count_crossing(table, folds):
    return sum(np.isin(table["x0"][b], table["x0"][a]).sum() for a, b in folds)


@pytest.mark.parametrize(
    ("other", "settings"),
    [
        ([0] * ROWS, {}),
        (range(ROWS), {}),
        (np.arange(ROWS, dtype=float), {}),
        ([f"note {row}" for row in range(ROWS)], {}),
        ([dt.date(2024, 1, 1) + dt.timedelta(row) for row in range(ROWS)], {}),
        ([0, 1] * (ROWS // 2), {"exclude": ["other"]}),
        (range(1, ROWS + 1), {"weights": "other"}),
        (np.arange(ROWS) % 30, {"groups": "other"}),
        (np.repeat(["x", "y", "z"], ROWS // 3), {}),
        ([dt.date(2024, 1, 1) + dt.timedelta(row // 2) for row in range(ROWS)], {}),
        (1.7e9 + 0.37 * np.arange(ROWS), {}),
        (1.7e9 + 0.37 * np.arange(ROWS), {"time": "other"}),
        (np.arange(ROWS) // 4, {"time": "other", "time_features": False}),
    ],
    ids=[
        *("plain", "counter", "float counter", "text", "load date", "excluded", "weights"),
        *("groups", "batch", "repeating date", "epoch", "time", "time that is no candidate"),
    ],
)
def test_no_split_parts_copies_whatever_else_tells_them_apart(other, settings):
    table = THRICE.with_columns(other=pl.Series(other))
    data, rng = get(table, "checked_data", **settings), np.random.default_rng(0)
    folds = [*splits.make_folds(data, 5), splits.holdout(data, 0.3, rng)]
    assert count_crossing(table, folds) == 0
    train = folds[0][0]
    assert count_crossing(table[train], splits.make_folds(data.take(train), 3)) == 0


@pytest.mark.parametrize("cv", [KFold(3), list(KFold(3).split(range(ROWS)))], ids=["rule", "list"])
def test_a_users_splits_keep_copies_together_and_still_test_each_row_once(cv):
    folds = get(THRICE, "evaluator", cv=cv).splits
    assert count_crossing(THRICE, folds) == 0
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(ROWS))


def test_folds_of_copies_keep_the_shares_of_the_classes():
    table = pl.concat([noise(2500, 3).with_columns(y=pl.int_range(2500) < 10)] * 2)
    data = get(table, "checked_data")
    assert [data.y[test].sum() for _, test in splits.make_folds(data, 5)] == [4] * 5


def test_a_single_copy_stays_with_its_row_and_changes_no_statistic():
    table = pl.concat([planted(), planted().head(1)])
    data = get(table, "checked_data")
    assert data.groups is None
    assert not any(count_crossing(table, splits.make_folds(data, 5, seed=n)) for n in range(5))


def test_a_users_estimator_is_never_scored_on_a_copy_of_a_row_that_it_was_fitted_on():
    scored = []

    def metric(model, X, y):
        scored.append(np.isin(y, model.seen_).sum() if hasattr(model, "seen_") else 0)
        return -np.square(model.predict(X) - y).mean()

    class Remembering(Ridge):
        def fit(self, X, y, sample_weight=None):
            self.seen_ = np.asarray(y)
            return super().fit(X, y)

    table = pl.concat([planted(80, 3)] * 2)
    settings = {"estimator": Remembering(), "metric": metric, "operators": "", "n_jobs": 1}
    featsift.evaluate(table, "y", outer_cv=2, cv=2, **settings)
    assert len(scored) > 10
    assert not any(scored)


@pytest.mark.parametrize("settings", [{}, {"model": "linear"}, {"method": "mrmr_ranking"}])
def test_copied_noise_gives_no_feature(settings):
    selection = select(THRICE, **settings)
    assert selection.features == []
    assert any("200 of 300 rows duplicate" in each for each in selection.warnings)


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_match_by_chance_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    few = coarse(seed=seed)
    shops = pl.DataFrame(rng.normal(size=(400, 6)))[rng.integers(400, size=2000)]
    for table in (
        few.with_columns(y=pl.col("x0") * pl.col("x1") + pl.col("x2") + 0.5),  # no noise at all
        few.with_columns(y=rng.random(2000) < 0.1),
        coarse(columns=8, seed=seed).with_columns(y=rng.random(2000) < 0.5),
        coarse(columns=1, levels=200, seed=seed).with_columns(y=pl.col("x0").sin()),
        shops.with_columns(y=pl.col("column_0") + rng.normal(size=2000) > 1),
    ):
        assert get(table, "checked_data").copies is None


def test_copies_among_many_coarse_columns_are_found():
    table = coarse(200, 10).with_columns(y=np.random.default_rng(1).random(200) < 0.3)
    copies = get(pl.concat([table] * 2), "checked_data").copies
    np.testing.assert_array_equal(copies[:200], copies[200:])


def test_a_factor_of_a_designed_experiment_is_not_taken_for_a_batch():
    runs = noise(100, 4).join(pl.DataFrame({"dose": range(4)}), how="cross")
    table = runs.with_columns(y=(20 * pl.col("y") + pl.col("dose") / 3).round() + 0.5)
    assert get(table, "checked_data").copies is None


def test_with_time_a_state_that_persists_keeps_its_training_rows():
    weeks = pl.DataFrame({"week": range(12)})
    panel = noise(60, 3).join(weeks, how="cross").sample(fraction=0.9, seed=0)
    series = noise(60, 3)[np.repeat(np.arange(60), 8)].with_row_index("week")
    visits = noise(60, 3)[np.random.default_rng(0).integers(60, size=600)].with_row_index("week")
    changing = visits.with_columns(y=pl.col("y") + (pl.col("week") > 550))
    for table in (panel, series, changing):
        assert get(table, "checked_data", time="week").copies is None


def test_with_time_copies_that_leave_nothing_to_train_on_are_refused():
    table = pl.concat([noise(25, 3)] * 20).with_row_index("loaded")
    with pytest.raises(FeatsiftError, match="same rows recur at other times"):
        select(table, time="loaded")


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_noise_that_was_loaded_many_times_beats_no_constant(model):
    table = pl.concat([noise(100, 3)] * 8).sample(fraction=1, shuffle=True, seed=0)
    settings = {"time": "loaded", "model": model, "operators": "", "n_jobs": 1}
    assert not featsift.evaluate(table.with_row_index("loaded"), "y", **settings).beats_constant


def test_groups_that_are_copies_of_each_other_are_refused():
    table = pl.concat([planted(60).with_columns(site=site) for site in range(2)])
    with pytest.raises(FeatsiftError, match="groups hold copies"):
        select(table, groups="site")


CLASSES = planted(classes=2)


@pytest.mark.parametrize(
    ("table", "copy", "settings"),
    [
        *((planted(), pl.col("y"), {"preset": preset}) for preset in PRESETS[:2]),
        (planted(), pl.col("y"), {"model": "linear"}),
        (CLASSES, pl.col("y") == 0, {}),
        (CLASSES, pl.when(pl.col("y") == 1).then(pl.lit("yes")), {}),
        (planted(classes=3), pl.format("class {}", 5 - pl.col("y")), {}),
        (survival(200), pl.col("seen").cast(pl.Int8), {"event": "seen"}),
    ],
)
def test_a_copy_of_the_target_is_set_aside(table, copy, settings):
    selection = select(table.with_columns(copy=copy), operators="", **settings)
    assert "copy" not in selection.inputs
    assert verdict(selection.decisions, "copy")["code"] == "target_copy"
    assert any("'copy' is an exact copy" in each for each in selection.warnings)


def test_a_copy_of_the_target_that_keep_names_stays_and_is_called_a_leak():
    selection = select(planted().with_columns(copy="y"), keep=["copy"], operators="")
    assert "copy" in selection.features
    assert any("'copy' may leak" in each for each in selection.warnings)


def test_a_unique_number_that_is_named_as_an_id_is_set_aside_unless_kept():
    table = planted().sort("y").with_row_index("order_id")
    assert "order_id" not in get(table, "checked_data").names
    assert "order_id" in get(table, "checked_data", keep=["order_id"]).names


def test_the_reason_of_a_copy_names_the_whole_target():
    table = planted().rename({"y": "target"}).with_columns(again=pl.col("target"))
    made = featsift.select(table, "target", method="univariate_scores", max_features=1, cv=2)
    reason = made.decisions.filter(feature="again")["reason"].item()
    assert reason == "an exact copy of the target `target`, which it would leak"
