"""The saved file has no values of people that its features do not need."""

import json
import pickle
import re

import numpy as np
import polars as pl
import pytest
from tables import get, select

import featsift
from featsift import FeatsiftError
from featsift.data.profiling import list_identifying
from featsift.features.feature import Feature

PREFIX = "07700900"


def make_table(effect, seed=0):
    """`effect` is how much the phone number says of the target."""
    rng = np.random.default_rng(seed)
    person, x = rng.integers(0, 30, 600), rng.normal(size=600)
    y = 3 * x + effect * np.sin(person) + 0.3 * rng.normal(size=600)
    return pl.DataFrame({"phone": [f"{PREFIX}{each:03}" for each in person], "x": x, "y": y})


TABLE = make_table(effect=1)


def save(selection, folder):
    selection.save(path := folder / "selection.json")
    return path.read_text(), featsift.load(path)


@pytest.fixture(
    scope="module",
    params=[{}, {"model": "linear"}, {"cross_fit": True}, {"model": "linear", "cross_fit": True}],
    ids=str,
)
def both(request):
    """A selection that reads `phone` and `x`."""
    selection = select(TABLE, operators="", **request.param)
    assert set(selection.inputs) == {"phone", "x"}
    return selection


def test_a_smaller_size_is_saved_without_the_column_that_it_no_longer_reads(both, tmp_path):
    small = both.at(1)
    text, loaded = save(small, tmp_path)
    assert small.inputs == ["x"]
    assert PREFIX not in text
    assert list(json.loads(text)["profile"]) == ["x"]
    assert loaded == small
    assert loaded.frontier.equals(both.frontier)
    assert loaded.transform(TABLE).equals(small.transform(TABLE))
    assert save(loaded, tmp_path)[0] == text


def test_a_size_that_needs_the_column_is_refused_only_after_load(both, tmp_path):
    small, size = both.at(1), len(both.features)
    assert pickle.loads(pickle.dumps(small)).at(size).features == both.features
    loaded = save(small, tmp_path)[1]
    for arguments in ({"size": size}, {"max_cost": 2}):
        with pytest.raises(FeatsiftError, match=r"needs 'phone'.*call at\(\d\) before save"):
            loaded.at(**arguments)


def test_a_column_that_is_read_keeps_every_size_and_is_profiled_by_hashes(both, tmp_path):
    text, loaded = save(both, tmp_path)
    saved = json.loads(text)
    assert PREFIX not in json.dumps(saved["profile"])
    assert loaded.at(1).at(len(both.features)).features == both.features
    assert not loaded.drift(make_table(1, seed=1))["drifted"].any()


def test_a_runner_up_is_not_saved(tmp_path):
    selection = select(make_table(effect=0))
    assert ["x", "phone"] in selection.frontier["features"].to_list()
    assert PREFIX not in save(selection, tmp_path)[0]


@pytest.mark.parametrize("model", ["trees", "linear"])
@pytest.mark.parametrize("step", [1, 13], ids=["row numbers", "long numbers"])
def test_unique_numbers_that_no_feature_reads_leave_no_cuts(model, step, tmp_path):
    first = 415_550_000 if step > 1 else 415_000
    numbers = first + step * np.random.default_rng(0).permutation(600)
    table = make_table(effect=0).drop("phone").with_columns(contact=numbers)
    selection = select(table, model=model, operators="")
    assert selection.inputs == ["x"]
    saved = json.loads(save(selection, tmp_path)[0])
    assert list(saved["profile"]) == ["x"]
    assert not re.search(rf"(?<![\w.])415\d{{{len(str(first)) - 3}}}\b", json.dumps(saved))


def test_drift_in_hashed_levels_is_found_and_no_level_is_named():
    selection = select(TABLE, keep="phone", operators="")
    busy = pl.when(pl.col("x") > 0.5).then(pl.lit(f"{PREFIX}007")).otherwise("phone")
    reason = selection.drift(TABLE.with_columns(phone=busy)).filter("drifted")["reason"].item()
    assert "have one level" in reason
    fewer = TABLE.filter(pl.col("phone") < f"{PREFIX}015")
    assert PREFIX not in selection.drift(fewer).filter("drifted")["reason"].item()


@pytest.mark.parametrize("strays", [1, 40])
def test_a_note_on_reading_quotes_no_identifier(strays, tmp_path):
    contact = [f"user{row}@example.com" if row < strays else str(row) for row in range(600)]
    TABLE.drop("phone").with_columns(contact=pl.Series(contact)).write_csv(tmp_path / "t.csv")
    selection = select(tmp_path / "t.csv", operators="")
    assert any("'contact'" in each and "other text" in each for each in selection.warnings)
    assert "example.com" not in save(selection, tmp_path)[0]


def test_whole_numbers_may_identify_by_their_name_or_as_the_levels_of_a_table():
    numbers = np.arange(100) % 30
    table = pl.DataFrame({"customer_id": numbers, "shop": numbers**2, "age": numbers * 7 % 31})
    data = get(table.with_columns(y=np.sin(np.arange(100))), "checked_data")
    count = Feature("n", "count", ("shop",), {"levels": [[1]], "values": [1], "default": 0})
    features = [Feature.raw("customer_id"), Feature.raw("age"), count]
    assert list_identifying(data, features) == ["customer_id", "shop"]
