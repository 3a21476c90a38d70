"""Your own Hamilton nodes beside featsift's. Run it with `python examples/own_nodes.py`.

Hamilton makes a node of each public function in a module. A parameter's name says which artifact
or setting it takes, and a leading underscore keeps a function out of the graph.
"""

import sys

import numpy as np
import polars as pl
from hamilton import driver
from sklearn.datasets import load_diabetes

import featsift
from featsift import CheckedData, Selection

# What it costs to measure each column. The serum tests are the dear ones.
COSTS = {"age": 0, "sex": 0, "bmi": 1, "bp": 2} | {f"s{number}": 20 for number in range(1, 7)}


def measuring_cost(selection: Selection) -> int:
    """A new node: the cost of the raw columns that the selection needs."""
    return sum(COSTS[name] for name in selection.inputs)


def base_features(checked_data: CheckedData, importance_ranking: pl.DataFrame) -> list[str]:
    """In place of featsift's node of this name: the cheap columns, and the best dear one."""
    ranked = importance_ranking["feature"]
    best_dear = next(name for name in ranked if COSTS[name] > 5)
    return [name for name in checked_data.names if COSTS[name] <= 5 or name == best_dear]


def _main() -> None:
    patients = load_diabetes(scaled=False)
    table = pl.DataFrame(
        np.c_[patients.data, patients.target], schema=[*patients.feature_names, "progression"]
    )
    inputs = {"data": table, "target": "progression"}
    this_module, wanted = sys.modules[__name__], ["selection", "measuring_cost"]

    # featsift's driver, with this module's nodes.
    result = featsift.build_driver(this_module, operators="").execute(wanted, inputs=inputs)
    print("build_driver:", result["selection"].features, "cost", result["measuring_cost"])

    # A driver of your own, with featsift's nodes. Later modules replace earlier ones' nodes.
    own = (
        driver.Builder()
        .with_modules(*featsift.DATAFLOWS, this_module)
        .with_config(featsift.Settings(operators="").to_config())
        .allow_module_overrides()
        .build()
    )
    result = own.execute(wanted, inputs=inputs)
    print("plain Builder:", result["selection"].features, "cost", result["measuring_cost"])


if __name__ == "__main__":
    _main()
