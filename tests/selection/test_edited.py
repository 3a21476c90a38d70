"""A selection.json with one value edited is refused by `load`, or works as any other does."""

import contextlib
import datetime as dt
import json
import random

import numpy as np
import polars as pl
import pytest

import featsift
from featsift import FeatsiftError

pytestmark = pytest.mark.filterwarnings("ignore")

_RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "a": _RNG.normal(size=300),
        "b": _RNG.normal(size=300),
        "town": [f"t{each}" for each in _RNG.integers(0, 40, 300)],
        "day": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=7 * at) for at in range(300)],
    }
).with_columns(y=pl.col("a") * pl.col("b") + pl.col("town").str.slice(1).cast(int) % 3)
NUMBERS = [10**400, 10**30, -(10**30), 2**63 - 1, -1, 0, 1e308, -1e308, 5e-324]
OTHERS = ["", "\ud800", "other", None, [1], {}]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    selection = featsift.select(TABLE, "y", cv=2, n_jobs=1, keep=["town", "day"], cross_fit=True)
    selection.save(file := tmp_path_factory.mktemp("saved") / "selection.json")
    return file.read_text()


def list_leaves(value, place=()):
    if not isinstance(value, dict | list):
        return [(place, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value[:3])
    return [leaf for key, each in parts for leaf in list_leaves(each, (*place, key))]


def load_edited(text, place, value, file):
    parent = document = json.loads(text)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    file.write_text(json.dumps(document))
    return featsift.load(file)


def test_one_edited_value_gives_our_error_or_none(text, tmp_path):
    rng, file = random.Random(0), tmp_path / "edited.json"
    leaves = [each for each in list_leaves(json.loads(text)) if each[0][0] != "settings"]
    refusals = []
    for place, old in rng.sample(leaves, 150):
        value = rng.choice(NUMBERS if type(old) in (int, float) else OTHERS)
        try:
            selection = load_edited(text, place, value, file)
        except FeatsiftError as error:
            refusals.append(str(error))
            continue
        assert selection.frontier.height and repr(selection)
        selection.save(tmp_path / "again.json")
        for use, given in [("transform", TABLE), ("drift", TABLE), ("to_sql", "t"), ("at", 1)]:
            with contextlib.suppress(FeatsiftError):
                getattr(selection, use)(given)
    assert 0 < len(refusals) < 150
    assert all(file.name in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("frontier", "entries", 0, "size"), 10**30),
        (("frontier", "points", 0, "size"), -(10**30)),
        (("data", "rows"), 2**63),
        (("profile", "town", "levels", "count"), 10**400),
        (("decisions", 0, "reason"), "\ud800"),
    ],
    ids=range(5),
)
def test_a_value_that_no_table_can_hold_is_refused_with_its_place(text, tmp_path, place, value):
    with pytest.raises(FeatsiftError, match=f"is damaged: {'.'.join(map(str, place))} is "):
        load_edited(text, place, value, tmp_path / "edited.json")


@pytest.mark.parametrize("value", [1e308, None, "x"])
def test_a_target_means_unseen_share_must_be_a_share(text, tmp_path, value):
    place = next(at for at, _ in list_leaves(json.loads(text)) if at[-1] == "unseen_share")
    with pytest.raises(FeatsiftError, match="unseen_share must be from 0 to 1"):
        load_edited(text, place, value, tmp_path / "edited.json")
