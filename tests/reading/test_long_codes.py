"""Keys and categories that have lost digits are refused by name. Large measurements are not."""

import numpy as np
import polars as pl
import pytest
from selections import selection_of
from tables import get, select

import featsift
from featsift import FeatsiftError, tasks

SHOP = np.arange(60) % 6
TABLE = pl.DataFrame({"x": np.sin(np.arange(60)), "y": SHOP + np.cos(np.arange(60))})
CODES = pl.Series("shop", 1_234_567_890_123_456_700 + SHOP * 10**14)
LOST = "column 'shop' holds codes such as .* lost digits"


@pytest.fixture(
    params=["float64", "float32", "workbook", "saved by a spreadsheet", "twelve digits"]
)
def damaged(request, tmp_path):
    path, floats = tmp_path / "table", CODES.cast(pl.Float64)
    if request.param == "float64":
        return TABLE.with_columns(floats)
    if request.param == "float32":
        return TABLE.with_columns(shop=pl.Series(2**24 + 3 * SHOP, dtype=pl.Float32))
    if request.param == "workbook":
        TABLE.with_columns(floats).write_excel(path := path.with_suffix(".xlsx"))
    else:
        floats = floats / 1e7 if request.param == "twelve digits" else floats
        TABLE.with_columns(shop=pl.Series([f"{each:.5E}" for each in floats])).write_csv(path)
    return path


@pytest.fixture(scope="module")
def by_shop():
    settings = {"categorical": ["shop"], "keep": ["shop"], "method": "mrmr_ranking"}
    return select(TABLE.with_columns(CODES), max_features=1, operators="", **settings)


@pytest.mark.parametrize("role", [{"categorical": ["shop"]}, {"groups": "shop"}])
def test_damaged_codes_are_refused_in_fitting(damaged, role):
    with pytest.raises(FeatsiftError, match=LOST):
        get(damaged, "checked_data", **role)


def test_damaged_classes_are_refused_but_may_be_amounts(damaged):
    inputs = {"data": damaged, "target": "shop"}
    with pytest.raises(FeatsiftError, match=f"{LOST}.*regression"):
        featsift.build_driver().execute(["checked_data"], inputs=inputs)
    checked = featsift.build_driver(task="regression").execute(["checked_data"], inputs=inputs)
    assert not checked["checked_data"].classes


def test_damaged_codes_are_refused_in_new_rows(damaged, by_shop):
    with pytest.raises(FeatsiftError, match=LOST):
        by_shop.transform(damaged)


def test_large_measurements_are_features(damaged):
    assert "shop" in get(damaged, "checked_data").names


@pytest.mark.parametrize("first", [2**53 - 10, 123_456_000_000, 10**12])
def test_codes_that_a_float_holds_exactly_are_categories(first):
    table = TABLE.with_columns(shop=pl.Series(first + SHOP, dtype=pl.Float64))
    selection = select(table, categorical=["shop"], keep=["shop"], method="mrmr_ranking")
    assert selection.transform(table[0])["shop"].item() == str(first)


def test_a_damaged_key_is_not_passed_through_but_a_measurement_is(tmp_path):
    selection_of(TABLE, "x").save(saved := tmp_path / "s.json")
    long = CODES.cast(pl.Float64)
    rows = TABLE.with_columns(order_no=long, energy=long, mass=long * 1e12)
    out = tmp_path / "out.parquet"
    with pytest.raises(FeatsiftError, match="column 'order_no' holds codes"):
        tasks.apply(saved, rows, out=out, passthrough="order_no")
    with pytest.warns(UserWarning, match="too long to be exact") as caught:
        tasks.apply(saved, rows, out=out, passthrough=["energy", "mass"])
    assert ["'energy'" in str(each.message) for each in caught] == [True]
    assert pl.read_parquet(out).equals(rows["x", "energy", "mass"])
