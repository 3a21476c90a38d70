"""A timeline's rows, put into a real table, give the value that its filled dots do."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import records
from tables import get

import featsift
from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import Aggregate
from featsift.report import definitions, timeline
from featsift.report.redaction import Redaction

NOW, SPAN, HORIZON = dt.date(2024, 1, 1), 1400, 700  # in days
WINDOWS = [{}, {"last": 1}, {"last": 3}, {"last": 10}, {"last": 30}, {"span": f"{SPAN}d"}]
TARGET, PRICE = (Aggregate("sum", keys=("shop",), column=name) for name in ("y", "price"))
ORDERS = Aggregate("sum", "orders", ("shop",), "price")
CASES = [
    *(replace(each, **window) for each in (TARGET, PRICE, ORDERS) for window in WINDOWS),
    *(replace(TARGET, season=("weekday",), **window) for window in WINDOWS),
    replace(ORDERS, where=("via", "web"), last=3),
    *(replace(each, how="lag", last=last) for each in (TARGET, ORDERS) for last in (1, 3, 13)),
    *(Aggregate(how, "orders", ("shop",)) for how in ("since_first", "since_last")),
]


def check(rows, horizon):
    related = {"orders": featsift.Related(rows.drop("y"), key="shop", time="day")}
    entity = {"entity": "shop", "horizon": horizon} if horizon else {}
    return get(rows, "checked_data", time="day", related=related, **entity)


@pytest.fixture(scope="module")
def shops():
    return records.make_shops(2, 30).rename({"sales": "y"}).with_columns(via=pl.lit("web"))


@pytest.fixture(scope="module")
def record(shops):
    return check(shops, "1d").record


def define(aggregate, catalog):
    return Feature("f", "aggregate", catalog.list_inputs(aggregate), aggregate.to_parameters())


def make_rows(line, aggregate):
    """Each mark on the day that its place stands for, with a power of two as its value."""
    wait = HORIZON * (line.end < line.cutoff)
    places = [-1, line.start, line.end, line.cutoff + 0.01, line.width]
    days = [-wait - 2 * SPAN, -wait - SPAN, -wait, 0, HORIZON]
    rows = []
    for x, role in line.marks:
        day = 7 * round(np.interp(x, places, days) / 7) + (role == "unlike")
        if role == "break":  # the rows of the window that are not drawn
            role = "unused" if aggregate.how == "lag" else "counted"
            extra = (
                np.arange(aggregate.last - timeline.MOST_DRAWN)
                - (aggregate.last - timeline.MOST_DRAWN) // 2
            )
            rows += [(day + 7 * at, role) for at in extra.tolist()]
        else:
            rows.append((day, role))
    frame = pl.DataFrame(rows, ["ago", "role"], orient="row")
    return frame.with_columns(
        day=NOW + pl.duration(days="ago"),
        shop=pl.lit("s0"),
        via=pl.when(role="unlike").then(pl.lit("post")).otherwise(pl.lit("web")),
        **dict.fromkeys(("y", "price"), 2.0 ** pl.int_range(pl.len())),
    )


@pytest.mark.parametrize("aggregate", CASES, ids=lambda each: str(each.to_parameters()))
def test_the_filled_dots_are_the_rows_that_the_feature_reads(aggregate, record):
    catalog = replace(record.catalog, horizon=f"{HORIZON}d")
    line = timeline.lay_out(aggregate, catalog, [aggregate])
    assert line.horizon == f"{HORIZON} days"
    assert not aggregate.span or line.window == f"last {SPAN} days"
    rows = make_rows(line, aggregate)
    filled = rows.filter(role="counted")
    record = replace(record, catalog=catalog, frames={"": rows, "orders": rows})
    now = pl.DataFrame({"day": [NOW], "shop": ["s0"]})
    value = record.compute(now, [define(aggregate, catalog)]).item()
    assert value == (filled["y"].sum() if aggregate.column else -filled["ago"].item())
    assert 0 < filled.height < rows.height


def test_no_row_is_too_new_if_yesterdays_target_is_known_today(record):
    line = timeline.lay_out(TARGET, record.catalog, [TARGET])
    assert (line.end, line.horizon) == (line.cutoff, "1 day")
    rows = record.frames[""].filter(shop="s0")
    last = define(replace(TARGET, last=1), record.catalog)
    assert record.compute(rows[-1], [last]).item() == rows["y"][-2]


def test_without_a_horizon_none_is_drawn(shops):
    line = timeline.lay_out(ORDERS, check(shops, None).summary.catalog, [ORDERS])
    assert (line.end, line.horizon) == (line.cutoff, None)
    assert line.caption == "Cutoff: the start of the row's `day`."


def test_each_aggregate_in_a_feature_is_defined_and_the_longer_window_is_longer(shops):
    data = check(shops, "2d")
    short, long = (
        replace(define(replace(TARGET, span=span), data.summary.catalog), name=span)
        for span in ("7d", "2w")
    )
    ratio = Feature("ratio", "ratio", ("7d", "2w"))
    data = replace(data, derived={each.name: each for each in (short, long, ratio)})
    own, first, second = definitions.list_parts(Feature.raw("ratio"), data, Redaction())
    assert own == (None, None)
    assert (first.words, second.words) == ("`7d`:", "`2w`:")
    words = definitions.define(Feature.raw("ratio"), data, Redaction())
    assert "same `shop`, in the last 7 days for which `y` is known, divided by the " in words
    assert words.endswith("in the last 2 weeks for which `y` is known")
    assert second.timeline.start < first.timeline.start < first.timeline.end == second.timeline.end
