"""Awkward keys, times and tables come out right, or are refused with their cause."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from records import QUICK, SHOPS, make_customers, make_shops, relate, selection_of

import featsift
from featsift import FeatsiftError, Related
from featsift.features.kinds.aggregates import Aggregate

SALES = make_shops()
ROWS, TABLES = make_customers(40, 4)
ORDERS, PEOPLE = TABLES.values()
CUSTOMER = pl.col("customer")


def get(name, table=ROWS, target="y", **settings):
    driver = featsift.build_driver(**settings)
    return driver.execute([name], inputs={"data": table, "target": target})[name]


def related(table, rows=ROWS, name="related_features", **arguments):
    tables = {"t": Related(table, **{"key": "customer"} | arguments)}
    return get(name, rows, time="day", related=tables)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"horizon": "7d"}, "horizon needs the time"),
        ({"entity": "shop"}, "entity needs the time"),
        (SHOPS | {"horizon": "7 days"}, "write a duration such as"),
        (SHOPS | {"horizon": "-1d"}, "write a duration such as"),
        (SHOPS | {"horizon": "2i"}, "holds dates or times"),
        (SHOPS | {"horizon": "2m"}, "in minutes.*write '2mo'"),
        (SHOPS | {"horizon": "1y"}, "must span more than the horizon"),
        (SHOPS | {"entity": "shops"}, "Did you mean 'shop'"),
        (SHOPS | {"entity": "sales"}, "both the target and a key"),
        (SHOPS | {"time": "price"}, "must hold dates, timestamps or whole numbers"),
        ({"related": {"t": PEOPLE}}, "give each table a name and its key"),
        ({"related": relate({"orders": ORDERS})}, "'orders' needs the time"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(FeatsiftError, match=words):
        featsift.select(SALES, "sales", **settings)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (ORDERS, "'t' has the key 'customer' more than once.*name their time"),
        (PEOPLE.drop("customer"), "in the related table 't', no column named 'customer'"),
        (PEOPLE.with_columns(CUSTOMER + 1000), "no row has a 'customer'"),
        (PEOPLE.with_columns(CUSTOMER * 1e3 + 2.0**60), "'customer' holds codes.*lost digits"),
        (pl.DataFrame({"customer": ["7", "07"], "v": [1, 2]}), "'07' and '7' are the same number"),
    ],
)
def test_a_related_table_that_cannot_be_matched_is_refused(table, words):
    with pytest.raises(FeatsiftError, match=words):
        related(table)


@pytest.mark.parametrize(
    "key",
    [CUSTOMER.cast(pl.Float64), CUSTOMER.cast(pl.UInt8), CUSTOMER.cast(pl.String).str.zfill(4)],
)
def test_a_key_matches_however_it_is_stored(key):
    wanted = related(ORDERS, time="at")
    assert related(ORDERS.with_columns(key), time="at").equals(wanted)
    assert related(ORDERS, ROWS.with_columns(key), time="at").equals(wanted)


def test_codes_in_files_stay_apart(tmp_path):
    key = (
        pl.when(CUSTOMER < 20)
        .then(CUSTOMER.cast(pl.String))
        .otherwise(pl.format("0{}", CUSTOMER - 20))
    )
    for name, table in {"rows": ROWS, "people": PEOPLE}.items():
        table.with_columns(customer=key).write_csv(tmp_path / f"{name}.csv")
    assert related(tmp_path / "people.csv", tmp_path / "rows.csv").equals(related(PEOPLE))


def test_a_key_of_several_columns_may_hold_a_date():
    prices = ROWS.select("customer", "day", price=pl.int_range(pl.len())).reverse()
    found = related(prices.to_pandas(), key=["customer", "day"])
    assert found["t.price"].to_list() == list(range(ROWS.height))


@pytest.mark.parametrize(
    ("table", "arguments", "words"),
    [
        (PEOPLE.head(10), {}, "Only 25.0% of the rows have a 'customer'"),
        (ORDERS.unique("customer", keep="last"), {}, "may hold the future: its 'at'"),
    ],
)
def test_a_doubtful_related_table_is_told_of(table, arguments, words):
    assert any(words in each for each in related(table, name="data_warnings", **arguments))


def test_times_without_a_zone_beside_times_with_one_are_told_of():
    rows = ROWS.with_columns(pl.col("day").cast(pl.Datetime("us", "UTC")))
    [warning] = related(ORDERS, rows, "data_warnings", time="at")
    assert "only one has a time zone" in warning


def test_dates_that_pandas_holds_as_midnights_are_known_when_their_day_has_ended():
    rows = pl.DataFrame(
        {"t": [dt.datetime(2024, 1, day, 12) for day in range(1, 13)], "y": np.arange(12) / 7}
    )
    events = {"e": Related(rows.select(pl.col("t").dt.date()).to_pandas(), time="t")}
    selection = selection_of(rows, "y", [Aggregate("count", "e")], time="t", related=events)
    assert selection.transform(rows, related=events)["f0"].to_list() == list(range(12))


def test_events_that_have_lost_their_time_of_day_are_refused():
    count = Aggregate("count", "orders", ("customer",))
    selection = selection_of(ROWS, "y", [count], time="day", related=relate({"orders": ORDERS}))
    with pytest.raises(FeatsiftError, match="now has dates"):
        selection.transform(ROWS, related={"orders": ORDERS.with_columns(pl.col("at").dt.date())})


def test_a_related_column_and_a_main_one_of_its_name_both_exist():
    rows = ROWS.with_columns(pl.int_range(pl.len()).mod(7).alias("t.age"), age=CUSTOMER % 3)
    assert {"age", "t.age", "t.age (2)"} <= set(related(PEOPLE, rows, "extended_data").names)


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        ([False, True], "last(sales)"),
        (["down", "up"], "share(sales = up, last time)"),
        ([1, 2, 3], "share(sales = 3, last time)"),
    ],
)
def test_the_past_of_classes_is_their_share_and_an_unknown_target_is_no_zero(labels, name):
    classes = pl.Series(labels).gather(np.arange(SALES.height) // 6 % len(labels))
    table = SALES.with_columns(
        sales=pl.when(pl.int_range(pl.len()) // 6 != len(labels)).then(classes)
    )
    values = get("history_features", table, "sales", **SHOPS)[name]
    assert values[6 * len(labels)] == 1  # the day after the one without targets


def test_a_table_of_only_times_and_targets_is_enough():
    table = make_shops(1, 200).select("day", "sales")
    selection = featsift.select(
        table, "sales", time="day", horizon="1d", time_features=False, **QUICK
    )
    assert selection.features[0] == "last(sales)" and selection.inputs == ["day"]


@pytest.mark.parametrize("settings", [{}, {"entity": "shop"}])
def test_a_panel_without_a_horizon_uses_no_past_target_and_is_told_what_to_pass(settings):
    selection = featsift.select(SALES, "sales", time="day", **settings, **QUICK)
    assert not selection.decisions["feature"].str.contains("sales").any()
    (told,) = (each for each in selection.warnings if "horizon='7d'" in each)
    assert ("pass entity='shop' and" in told) == (not settings)


@pytest.mark.parametrize("horizon", [None, "1d"])
def test_no_key_and_no_persons_name_is_saved_or_put_in_a_name(horizon, tmp_path):
    key = pl.format("0{}", CUSTOMER + 5550100)
    orders = ORDERS.with_columns(customer=key, agent=pl.format("agent{}@example.org", CUSTOMER % 3))
    people = PEOPLE.with_columns(customer=key, phone=pl.format("0{}", CUSTOMER % 30 + 5550200))
    tables = relate({"orders": orders, "people": people})
    settings = {"time": "day", "entity": "customer", "horizon": horizon, "max_features": 1}
    selection = featsift.select(
        ROWS.with_columns(customer=key), "y", related=tables, **settings, **QUICK
    )
    selection.save(path := tmp_path / "selection.json")
    text = json.dumps(json.loads(path.read_text()))
    assert "example.org" not in text and "05550" not in text


@pytest.mark.parametrize("read", ["%Y%m%d", "%Y%m"])
def test_dates_as_whole_numbers_are_no_count_of_steps(read):
    table = SALES.with_columns(pl.col("day").dt.strftime(read).cast(pl.Int64))
    with pytest.raises(FeatsiftError, match=f"holds dates as numbers.*{read}"):
        get("checked_data", table, "sales", **SHOPS | {"horizon": "1i"})
    made = get("history_features", table, "sales", **SHOPS, date_format={"day": read})
    assert made["last(sales)"].count() > 0


@pytest.mark.parametrize(
    ("unit", "of_events", "words"),
    [("ms", "s", "far smaller numbers"), ("s", "ms", "no event.*before the time of any row")],
)
def test_counters_in_different_units_are_refused(unit, of_events, words):
    rows = ROWS.with_columns(pl.col("day").dt.epoch(unit))
    with pytest.raises(FeatsiftError, match=words):
        related(ORDERS.with_columns(pl.col("at").dt.epoch(of_events)), rows, time="at")


def test_events_without_a_time_are_counted_and_match_nothing():
    orders = ORDERS.with_columns(pl.when(CUSTOMER < 30).then("at"))
    summary = related(orders, name="input_summary", time="at")
    assert summary.catalog.tables["t"].matched == 0.75
    undated = orders["at"].null_count()
    assert any(note.startswith(f"{undated} of the {len(orders)} events") for note in summary.notes)


def test_a_looked_up_address_does_not_stand_in_for_the_key():
    people = PEOPLE.with_columns(email=pl.format("p{}@example.com", CUSTOMER))
    data = related(people, name="extended_data")
    assert "t.age" in data.names
    assert {each.feature: each.code for each in data.summary.set_aside}["t.email"] == "free_text"


def test_new_rows_whose_keys_match_nothing_are_told_of():
    count = Aggregate("count", "orders", ("customer",))
    selection = selection_of(ROWS, "y", [count], time="day", related=relate(TABLES))
    with pytest.warns(UserWarning, match="None of these rows has a 'customer' that"):
        selection.transform(ROWS.with_columns(CUSTOMER + 1000), related=TABLES)
    with pytest.raises(FeatsiftError, match=r"no related table 'order'. Did you mean 'orders'"):
        selection.to_sql("t", related={"order": "sales.orders"})
    with pytest.raises(FeatsiftError, match=r"takes a table's name.*not a DataFrame"):
        selection.to_sql("t", related=TABLES)


def test_no_name_shows_a_person_or_two_spellings_of_a_level():
    turn = pl.int_range(pl.len()) % 2 == 0
    orders = ORDERS.with_columns(
        seen=pl.when(turn).then(pl.lit("Ada Example")).otherwise(pl.lit("Bo Sample")),
        channel=pl.when(turn).then(pl.col("channel").str.to_uppercase()).otherwise("channel"),
    )
    names = related(orders, time="at").columns
    assert any("where channel" in name for name in names)
    assert not any("Example" in name or "Sample" in name for name in names)
    assert len({name.lower() for name in names}) == len(names)


def test_an_excluded_column_pools_no_events():
    rows = ROWS.with_columns(
        channel=pl.when(CUSTOMER % 2 == 0).then(pl.lit("web")).otherwise(pl.lit("post"))
    )
    settings = {"time": "day", "related": relate({"orders": ORDERS})}
    assert "count(orders by customer and channel)" in get("related_features", rows, **settings)
    names = get("related_features", rows, exclude=["orders.channel"], **settings).columns
    assert not any("channel" in name for name in names)


@pytest.mark.parametrize("name", ["discoveries", "lasso_coefficients", "feature_analyses"])
def test_a_single_method_says_that_it_has_no_column(name):
    with pytest.raises(FeatsiftError, match="Only the search of the preset auto"):
        get(name, SALES.drop("price"), "sales", **SHOPS, time_features=False)
