import importlib
from pathlib import Path

import polars as pl
import pytest
from hamilton import driver
from sklearn.datasets import load_diabetes

import featsift


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("own_nodes")


@pytest.fixture(scope="module")
def inputs():
    return {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}


def test_a_module_adds_one_node_and_replaces_another(example, inputs):
    wanted = ["base_features", "selection", "measuring_cost"]
    result = featsift.build_driver(example, cv=2).execute(wanted, inputs=inputs)
    assert result["base_features"] == ["age", "sex", "bmi", "bp", "s5"]
    assert {"bmi", "s5"} <= set(result["selection"].inputs) <= set(result["base_features"])
    assert result["measuring_cost"] == 21 + 2 * ("bp" in result["selection"].inputs)


@pytest.mark.slow
def test_the_dataflows_give_the_same_result_in_a_plain_driver(inputs):
    settings = {"cv": 2, "max_features": 3}
    config = featsift.Settings(**settings).to_config()
    own = driver.Builder().with_modules(*featsift.DATAFLOWS).with_config(config).build()
    result = own.execute(["selection", "importance_ranking"], inputs=inputs)
    assert isinstance(result["importance_ranking"], pl.DataFrame)
    assert result["selection"] == featsift.select(**inputs, **settings)


@pytest.mark.slow
def test_both_drivers_of_the_example_agree(example, capsys):
    example._main()
    first, second = (line.partition(": ")[2] for line in capsys.readouterr().out.splitlines())
    assert first == second
    assert "'s5'" in first
