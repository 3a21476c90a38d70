"""Components and curved terms: against scikit-learn, and through saving, applying and SQL."""

import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer, scale
from tables import get, noise, planted, select, verdict

import featsift

CURVED = planted(150, 3).with_columns(y=(pl.col("x0") - 2) ** 2 + pl.col("x2") / 20)


@pytest.mark.parametrize("standardize", [True, False])
def test_principal_components_match_scikit_learn(standardize):
    table = planted().with_columns(x2=pl.col("x2") + 3 * pl.col("x0"))
    X = table.drop("y").to_numpy()
    found = get(table, "pca_components", standardize=standardize)
    expected = PCA(0.95).fit_transform(scale(X) if standardize else X)
    assert found.to_numpy() == pytest.approx(expected, abs=1e-8)


def test_discriminants_match_scikit_learn_but_for_sign_and_scale():
    table = planted(300, classes=3)
    expected = LinearDiscriminantAnalysis().fit_transform(table.drop("y").to_numpy(), table["y"])
    found = get(table, "lda_components").to_numpy()
    assert np.abs(scale(found)) == pytest.approx(np.abs(scale(expected)), abs=1e-5)


def test_a_discriminant_of_more_columns_than_rows_separates_new_rows():
    shift = (pl.int_range(160) % 2).alias("y")
    table = noise(160, 100).with_columns(shift, *(pl.col(f"x{n}") + shift for n in range(20)))
    values = select(table[:60], method="lda_components").transform(table[60:])["ld1"]
    assert abs(np.corrcoef(values, table["y"][60:])[0, 1]) > 0.75


@pytest.mark.parametrize("method", ["pca_components", "lda_components"])
def test_a_weight_counts_as_that_many_copies_of_the_row(method):
    table, counts = planted(classes=3), 1 + np.arange(200) % 3
    weighted = get(table.with_columns(w=counts), method, weights="w")
    rows = np.repeat(np.arange(200), counts)
    assert_frame_equal(weighted[rows], get(table[rows], method))


def test_splines_match_scikit_learn():
    x = CURVED.select("x0").to_numpy()
    knots = np.quantile(x, np.linspace(0, 1, 5), method="inverted_cdf")[:, None]
    found = get(CURVED.select("x0", "y"), "expanded_features", basis="spline")
    assert found.to_numpy() == pytest.approx(SplineTransformer(knots=knots).fit_transform(x))


def test_powers_skip_text_and_flags_and_take_no_real_columns_name():
    table = CURVED.select("x0", "y", flag=pl.col("x1") > 2, text=(pl.col("x2") > 2).cast(str))
    found = get(table.rename({"flag": "x0^2"}), "expanded_features")
    assert found.columns == ["x0^2 (2)", "x0^3"]
    assert found["x0^3"].to_numpy() == pytest.approx(table["x0"].to_numpy() ** 3)


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["polynomial", "spline"])
def test_a_basis_lets_a_linear_model_see_a_curve(basis):
    rows = select(CURVED, method="expanded_features", basis=basis).transform(CURVED).to_numpy()
    assert LinearRegression().fit(rows, CURVED["y"]).score(rows, CURVED["y"]) > 0.95


def test_components_stay_within_max_inputs_and_leave_out_text():
    table = planted().with_columns(text=(pl.col("x2") > 2).cast(str))
    selection = select(table, method="pca_components", max_inputs=2)
    assert selection.inputs == ["x0", "x1"]
    assert verdict(selection.decisions, "text")["code"] == "not_a_number"


@pytest.mark.parametrize(
    ("table", "settings", "artifact"),
    [
        (planted(150, 3), {"method": "pca_components"}, "pca_components"),
        (planted(150, 3, classes=3), {"method": "lda_components"}, "lda_components"),
        (CURVED, {"method": "expanded_features", "max_features": 3}, "expanded_features"),
        (
            CURVED,
            {"method": "expanded_features", "basis": "spline", "max_features": 3},
            "expanded_features",
        ),
    ],
)
def test_a_saved_selection_gives_the_same_values_in_polars_and_sql(
    table, settings, artifact, tmp_path
):
    table = table.with_columns(x1=pl.when(pl.int_range(150) % 9 > 0).then("x1"))
    table = table.rename({"x0": 'a"; DROP TABLE t; --'})
    selection, values = get(table, "selection", artifact, **settings)
    selection.save(tmp_path / "selection.json")
    loaded = featsift.load(tmp_path / "selection.json")
    new = [name for name in loaded.features if name in values.columns]
    assert new
    assert_frame_equal(loaded.transform(table).select(new), values.select(new))

    rows = table.drop("y")[:20] * 1.5  # some beyond the range that was fitted on
    expected = loaded.transform(rows)
    assert_frame_equal(expected, selection.transform(rows.lazy()).collect(), check_exact=True)
    assert_frame_equal(loaded.transform(rows[:1]), expected[:1])
    for database in (duckdb.connect(), sqlite3.connect(":memory:")):
        database.execute('CREATE TABLE t ("a""; DROP TABLE t; --" DOUBLE, x1 DOUBLE, x2 DOUBLE)')
        database.executemany("INSERT INTO t VALUES (?, ?, ?)", rows.rows())
        found = database.execute(loaded.to_sql("t")).fetchall()
        database.close()
        assert_frame_equal(pl.DataFrame(found, expected.schema, orient="row"), expected)


def test_a_component_of_many_columns_is_the_same_for_any_batch_of_rows():
    table = noise(40, 210)
    selection, values = get(
        table, "selection", "pca_components", method="pca_components", component_count=2
    )
    whole = selection.transform(table)
    assert_frame_equal(whole, values)
    streamed = selection.transform(table.lazy()).collect(engine="streaming")
    assert_frame_equal(streamed, whole, check_exact=True)
    assert_frame_equal(selection.transform(table[7]), whole[7], check_exact=True)
    assert selection.transform(table.clear()).shape == (0, 2)
    assert selection.transform(table.clear(1)).row(0) == (0, 0)
