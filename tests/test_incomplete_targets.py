"""Several targets, each measured in only some of the rows."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from tables import QUICK, kept, noise, several

import featsift
from featsift import FeatsiftError, FeatureSifter
from featsift.selectors import sparse_screen
from featsift.selectors.auto.search import sample_rows
from featsift.settings.auto import AutoConfig

PLAIN = QUICK | {"operators": ""}
TARGETS = ["large", "small", "label"]
PLANTED = {"x0", "x1", "x2"}
ROW = pl.int_range(pl.len())
# No row has two targets.
APART = several(450).with_columns(pl.when(at == ROW % 3).then(n) for at, n in enumerate(TARGETS))
slow = pytest.mark.slow


def get(artifact, table=APART, target=TARGETS, **settings):
    driver = featsift.build_driver(**PLAIN | settings)
    return driver.execute([artifact], inputs={"data": table, "target": target})[artifact]


def test_each_target_has_its_own_rows_and_task():
    data = get("checked_data")
    parts = data.target_kind.split(data)
    assert [each.rows.tolist() for each in parts] == [list(range(at, 450, 3)) for at in range(3)]
    assert parts[0].y.tolist() == APART["large"].drop_nulls().to_list()
    assert parts[2].classes == ("high", "low")
    assert "regression in 150 rows" in data.target_kind.describe(data)


def test_targets_that_share_no_row_keep_their_columns():
    selection = featsift.select(APART, TARGETS, **PLAIN)
    assert set(selection.features[:3]) == PLANTED
    assert selection.warnings == []


@pytest.mark.parametrize("max_rows", [None, 300])
def test_only_a_row_without_any_target_is_left_out(max_rows):
    table = APART.with_columns(pl.when(ROW >= 30).then(name) for name in TARGETS)
    data = get("checked_data", table, max_rows=max_rows)
    assert data.height == (max_rows or 420)
    assert "30 of 450 rows have none of the targets and were left out." in data.summary.notes


@pytest.mark.parametrize(
    "method",
    [
        "univariate_scores",
        "mrmr_ranking",
        "permutation_importance",
        "discoveries",
        pytest.param("impurity_importance", marks=slow),
        pytest.param("rfe_ranking", marks=slow),
        pytest.param("stability_scores", marks=slow),
        pytest.param("shadow_test", marks=slow),
    ],
)
def test_a_single_method_puts_every_targets_column_first(method):
    assert set(get(method)["feature"][:3]) == PLANTED


def test_a_sifter_takes_a_y_with_gaps():
    sifter = FeatureSifter(**PLAIN, method="univariate_scores", max_features=2)
    table = APART.filter(pl.col("label").is_null())
    sifter.fit(table.select("^x.$"), table.select("large", "small").to_numpy())
    assert set(sifter.get_feature_names_out()) == {"x0", "x1"}


@pytest.mark.parametrize("metric", [None, "neg_root_mean_squared_error"])
def test_each_target_is_learned_and_scored_on_its_own_rows(metric):
    table, names = APART.drop_nulls("large").vstack(APART.drop_nulls("small")), TARGETS[:2]
    train, test = table.drop("label").gather_every(2), table.drop("label").gather_every(2, 1)
    settings = PLAIN | {"method": "univariate_scores", "metric": metric, "test": test}
    result = featsift.evaluate(train, names, estimator=LinearRegression(), **settings)
    for name, score in result.target_scores.select("target", "all").iter_rows():
        own, held = train.drop_nulls(name), test.drop_nulls(name)
        model = LinearRegression().fit(own.drop(names).to_numpy(), own[name])
        errors = model.predict(held.drop(names).to_numpy()) - held[name].to_numpy()
        assert score == pytest.approx(-np.sqrt(np.mean(errors**2)))


def test_the_pooled_loss_is_the_geometric_mean_of_the_targets_own_means():
    data = get("checked_data", APART.with_columns(w=1 + ROW % 7), weights="w")
    losses = np.where(np.isnan(data.y), np.nan, np.random.default_rng(0).random(data.y.shape))
    means = [np.average(losses[at::3, at], weights=data.weights[at::3]) for at in range(3)]
    pooled = np.average(data.target_kind.pool(data, losses), weights=data.weights)
    assert pooled == pytest.approx(np.prod(means) ** (1 / 3))


def test_a_target_that_starts_late_is_scored_in_the_folds_that_have_learned_it():
    table = several(400).with_columns(small=pl.when(ROW >= 180).then("small"), day=ROW)
    assert set(featsift.select(table, TARGETS, time="day", **PLAIN).features) >= PLANTED


def test_a_target_that_no_fold_can_score_is_refused():
    table = several().with_columns(small=pl.when(ROW >= 270).then("small"), day=ROW)
    with pytest.raises(FeatsiftError, match="no fold has the target 'small' in both"):
        featsift.select(table, TARGETS, time="day", **PLAIN)


def test_a_target_with_hardly_a_value_is_named():
    table = several().with_columns(small=pl.when(ROW == 0).then("small"))
    with pytest.raises(FeatsiftError, match="'small' has a value in 1 row, too few"):
        featsift.select(table, TARGETS)


def test_a_column_that_only_decides_who_is_measured_is_no_discovery():
    table = several(800).with_columns(large=pl.when(pl.col("x4") > 0).then("large"))
    assert set(kept(get("discoveries", table))) == PLANTED


def test_samples_keep_rows_of_a_rarely_measured_target():
    table = noise(5000, 2).with_columns(z=pl.when(ROW % 100 == 0).then("x0"))
    assert np.isfinite(get("checked_data", table, ["y", "z"], max_rows=100).y[:, 1]).sum() == 10
    data = get("checked_data", table, ["y", "z"])
    searched = sample_rows(data, AutoConfig(max_rows=200), seed=0)
    assert np.isfinite(data.y[searched, 1]).sum() == 50


def test_the_screen_of_a_sparse_matrix_passes_every_targets_column():
    data = get("checked_data")
    columns = sparse.csc_array(data.X.clip(0))
    passed = sparse_screen.screen(columns, data, np.arange(6), np.empty(0, int), 6, 0).passed
    assert set(passed) == {0, 1, 2}
