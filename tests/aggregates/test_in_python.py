"""Exported Python computes features from other rows as `transform` does."""

import itertools

import numpy as np
import polars as pl
import pytest
from exported import run_source
from hypothesis import given, settings
from hypothesis import strategies as st
from records import QUICK, make_customers, relate, selection_of
from test_values import FACTS, KINDS, SEEDS, assert_close, fit, make_table, transform

import featsift
from featsift.features.kinds.aggregates import Aggregate

pytestmark = pytest.mark.filterwarnings("ignore:What is known from")

CASES = list(itertools.product(KINDS, KINDS, ["0s", "12h", "1d", "1mo", "1mo1h"]))


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(CASES))
def test_every_aggregate_is_the_same(seed, case):
    history, events = make_table(seed, case[0], 100), make_table(seed + 1, case[1])
    asked = make_table(seed + 2, case[0], 15).drop("y")
    features = run_source(fit(*case).to_python())
    tables = history.to_dicts(), {"events": events.to_dicts(), "facts": FACTS.to_dicts()}
    found = [features(row, *tables).values() for row in asked.to_dicts()]
    assert_close(zip(*found, strict=True), transform(fit(*case), asked, history, events))


def test_a_number_matches_its_text_and_a_repeated_key_is_refused():
    asked = pl.DataFrame({"k": [0, 7, 10, 70] * 3, "y": np.arange(12) / 7})
    facts = pl.DataFrame({"k": ["000", "007", "10", "x"], "v": [1.0, 2, 3, 4]})
    related = {"facts": featsift.Related(facts, key="k")}
    lookup = Aggregate("lookup", "facts", ("k",), "v")
    features = run_source(selection_of(asked, "y", [lookup], related=related).to_python())
    found = [features({"k": k}, related={"facts": facts.to_dicts()}) for k in (0, 7.0, "10", 70)]
    assert [each["f0"] for each in found] == [1, 2, 3, None]
    with pytest.raises(ValueError, match="more than once"):
        features({"k": 7}, related={"facts": facts.to_dicts() * 2})


def test_a_row_may_bring_the_aggregates_in_place_of_the_tables():
    rows, tables = make_customers()
    selection = featsift.select(rows, "y", time="day", related=relate(tables), **QUICK)
    features = run_source(selection.to_python())
    related = {name: table.to_dicts() for name, table in tables.items()}
    asked = rows.to_dicts()[-5:]
    wanted = selection.transform(asked, related=related).to_dicts()
    for row, values in zip(asked, wanted, strict=True):
        assert features(row, related=related) == pytest.approx(values)
        assert features(row | values) == values
    with pytest.raises(ValueError, match="Pass them as related="):
        features(asked[0])
    days = tables["orders"].with_columns(pl.col("at").dt.date()).to_dicts()
    with pytest.raises(ValueError, match="a date cannot tell what came before"):
        features(asked[0], related=related | {"orders": days})
