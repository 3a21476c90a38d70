"""A user's node `candidate_formulas` adds candidates to the search of either family."""

import numpy as np
import polars as pl
import pytest
from databases import connect
from hamilton.ad_hoc_utils import create_temporary_module

import featsift

both_families = pytest.mark.parametrize("model", ["trees", "linear"])
SETTINGS = {"operators": "", "cv": 2, "n_jobs": 1}
_X = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), ["a", "b", "n", "y"])
TABLE = _X.with_columns(y=(pl.col("a") - pl.col("b")).abs() + 0.2 * pl.col("y"))
INPUTS = {"data": TABLE, "target": "y"}


def select_with(formulas, **settings):
    def candidate_formulas() -> dict:
        return formulas

    driver = featsift.build_driver(
        create_temporary_module(candidate_formulas), **SETTINGS | settings
    )
    return driver.execute(["selection"], inputs=INPUTS)["selection"]


@both_families
def test_a_useful_formula_is_selected_and_needs_no_module_afterwards(model, tmp_path):
    def candidate_formulas(
        importance_ranking: pl.DataFrame, base_features: list[str], function: str
    ) -> dict:
        last = importance_ranking["feature"][-1]
        return {"gap": f"{function}({' - '.join(base_features[:2])})", "idle": f"{last} * {last}"}

    module = create_temporary_module(candidate_formulas)
    driver = featsift.build_driver(module, model=model, function="abs", **SETTINGS)
    driver.execute(["selection"], inputs=INPUTS)["selection"].save(tmp_path / "selection.json")
    loaded = featsift.load(tmp_path / "selection.json")
    assert loaded.features == [{"trees": "gap", "linear": "shape(gap)"}[model]]
    assert not loaded.decisions.filter(feature="idle")["kept"].item()
    values = loaded.transform(TABLE).to_series()
    assert np.corrcoef(values, (TABLE["a"] - TABLE["b"]).abs())[0, 1] > 0.995

    database = connect("duckdb")
    database.load(TABLE)
    _, rows = database.run(loaded.to_sql("t", dialect="duckdb"))
    database.close()
    np.testing.assert_allclose(np.ravel(rows), values, atol=1e-9)


@both_families
def test_an_evaluation_generates_from_each_folds_training_rows(model):
    seen = []

    def candidate_formulas(checked_data: featsift.CheckedData) -> dict:
        seen.append(checked_data.rows.tolist())
        return {"gap": "abs(a - b)"}

    rows = np.arange(TABLE.height)
    splits = [(rows[:200], rows[200:]), (rows[100:], rows[:100])]
    module = create_temporary_module(candidate_formulas)
    driver = featsift.build_driver(module, model=model, **SETTINGS)
    evaluation = driver.execute(["evaluation"], inputs=INPUTS | {"outer_cv": splits})["evaluation"]
    assert sorted(seen) == [train.tolist() for train, _ in splits]
    assert evaluation.frequencies.filter(pl.col("feature").str.contains("gap")).rows()[0][1] == 1


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (["a - b"], "candidate_formulas must be a dict"),
        (None, "candidate_formulas must be a dict"),
        ({"gap": pl.col("a")}, "'gap' must be text"),
        ({"gap": None}, "'gap' must be text"),
        ({1: "a - b"}, "candidate_formulas.* 1"),
        ({" ": "a - b"}, "candidate_formulas.*' '"),
        ({"a": "a - b"}, "'a', the name of a column"),
        ({"y": "a - b"}, "'y', the name of a column"),
        ({"gap": "a -"}, "'gap'"),
        ({"gap": "a - nope"}, "'gap'.*'nope'"),
        ({"gap": "a - y"}, "no usable column is named 'y'"),
        ({f"f{n}": f"a + {n}" for n in range(201)}, "the limit is 200"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(formulas, message):
    with pytest.raises(featsift.FeatsiftError, match=message):
        select_with(formulas)


def test_an_excluded_column_is_refused():
    with pytest.raises(featsift.FeatsiftError, match="no usable column is named 'n'"):
        select_with({"gap": "a - n"}, exclude=["n"])


def test_a_formula_cannot_undo_a_direction():
    selection = select_with({"gap": "abs(a - b)"}, model="linear", monotone={"a": 1}, keep=["a"])
    rows = pl.DataFrame({"a": np.linspace(-2, 2, 20), "b": 0.0, "n": 0.0})
    assert selection.transform(rows).sum_horizontal().diff().min() >= 0
