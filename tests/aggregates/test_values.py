"""Aggregates have the values of a plain reference, in NumPy and in SQL, and see no future."""

import datetime as dt
import functools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from records import compute_slowly, selection_of

import featsift
from featsift.aggregates import timeline
from featsift.features.kinds.aggregates import Aggregate

pytestmark = pytest.mark.filterwarnings("ignore:What is known from", "ignore:.*mysql has no type")

KINDS = {
    "date": pl.Date(),
    "naive": pl.Datetime("us"),
    "zoned": pl.Datetime("us", "Europe/Berlin"),
}
WINDOWS = [{}, {"last": 1}, {"last": 3}, {"span": "1d"}, {"span": "30d"}]
# Around the end of a long month, and both changes of the clocks.
STARTS = [dt.datetime(2024, *each) for each in [(1, 29), (2, 28), (3, 29), (9, 26), (10, 25)]]


def list_aggregates(table, column):
    base = Aggregate("count", table, ("k",))
    found = [replace(base, how=how) for how in ("since_first", "since_last")]
    for window in WINDOWS:
        found += [replace(base, how=how, **window) for how in ("count", "times")]
        found += [
            replace(base, how=h, column=column, **window) for h in ("sum", "mean", "min", "max")
        ]
        found.append(replace(base, how="share", column="c", level="it's", **window))
        if "last" not in window:
            found += [replace(base, how="distinct", column=n, **window) for n in (column, "c")]
    found += [
        replace(base, how="lag", column=n, last=last) for n in (column, "c") for last in (1, 3)
    ]
    return [*found, replace(base, how="std", column=column, last=4)]


AGGREGATES = [
    *list_aggregates("", "y"),
    *list_aggregates("events", "x"),
    Aggregate("mean", column="x", keys=("k", "c")),
    Aggregate("mean", column="y", span="7d"),
    *(Aggregate(how, column="y", last=4) for how in ("mean", "max")),
    *(replace(each, where=("c", "z")) for each in list_aggregates("events", "x")[::5]),
    *(
        Aggregate("mean", column="y", keys=("k",), season=(p,))
        for p in ("weekday", "week", "month")
    ),
    *(Aggregate("lookup", "facts", ("k",), name) for name in ("x", "c")),
]
FACTS = pl.DataFrame({"k": ["a", "b", None, None], "x": [1.5, None, 3, 4], "c": list("uvwz")})


def make_table(seed, kind, rows=60):
    """With ties, gaps, missing values of every sort, and keys that differ only in case."""
    rng = np.random.default_rng(seed)

    def some(values):
        return [None if rng.random() < 0.1 else each for each in values]

    hours = (rng.integers(0, 7, rows) * 12 + rng.integers(0, 2, rows)).tolist()
    starts = rng.integers(0, len(STARTS), rows)
    times = [STARTS[at] + dt.timedelta(hours=h) for at, h in zip(starts, hours, strict=True)]
    times = pl.Series(some(times), dtype=pl.Datetime("us", "UTC"))
    return pl.DataFrame(
        {
            "id": range(rows),
            "t": (times if kind == "zoned" else times.dt.replace_time_zone(None)).cast(KINDS[kind]),
            "k": pl.Series(some(rng.choice(["a", "A", "b"], rows).tolist()), dtype=pl.String),
            "c": pl.Series(some(rng.choice(["it's", "Z", "z"], rows).tolist()), dtype=pl.String),
            "x": pl.Series(some(rng.choice([0.1, 2.5, -7, np.inf], rows).tolist()), dtype=float),
            "y": pl.Series(some(rng.normal(size=rows).round(2).tolist()), dtype=float),
        }
    )


@functools.cache
def fit(kind, event_kind, horizon):
    related = {
        "events": featsift.Related(make_table(1, event_kind), key="k", time="t"),
        "facts": featsift.Related(FACTS, key="k"),
    }
    table = make_table(0, kind).drop_nulls("t")
    return selection_of(
        table, "y", AGGREGATES, time="t", entity="k", horizon=horizon, related=related
    )


def transform(selection, rows, history, events):
    return selection.transform(rows, history=history, related={"events": events, "facts": FACTS})


def assert_close(found, wanted):
    for at, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
        near = [pytest.approx(v, 1e-9, 1e-9) if isinstance(v, float) else v for v in theirs]
        assert list(ours) == near, AGGREGATES[at]


SEEDS = st.integers(2, 10**6)
CASES = st.sampled_from(
    [
        ("date", "date", "1d"),
        ("date", "naive", "1mo"),
        ("naive", "date", "1mo1h"),
        ("naive", "naive", "0s"),
        ("zoned", "zoned", "1d"),
        ("zoned", "zoned", "1mo"),
    ]
)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(SEEDS, CASES, st.sampled_from([1, 5, 40]))
def test_every_aggregate_has_the_value_of_a_plain_reference(seed, case, rows):
    history, events = make_table(seed, case[0], rows), make_table(seed + 1, case[1], rows)
    asked = pl.concat([history, make_table(seed + 2, case[0], 10)])
    tables = {"": history.to_dicts(), "events": events.to_dicts(), "facts": FACTS.to_dicts()}
    wanted = [
        [
            compute_slowly(
                each, row, tables[each.table], "t", case[2] if each.column == "y" else None
            )
            for row in asked.to_dicts()
        ]
        for each in AGGREGATES
    ]
    assert_close(transform(fit(*case), asked, history, events), wanted)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(SEEDS, CASES)
def test_changing_or_removing_what_was_unknown_at_a_rows_time_changes_none_of_its_features(
    seed, case
):
    history, events = make_table(seed, case[0]), make_table(seed + 1, case[1])
    row = history.drop_nulls("t").sample(1, seed=seed)
    now, t = row["t"].item(), pl.col("t")
    is_past = t < now
    is_past_event = t < (now.date() if case[:2] == ("naive", "date") else now)
    is_known = is_past & (t.dt.offset_by(case[2]) <= now) if case[0] != "naive" else is_past
    if case[2] == "1mo1h":
        is_known = t.dt.offset_by(case[2]) <= now
    wanted = transform(fit(*case), row, history, events)

    removed = history.filter(is_past).with_columns(y=pl.when(is_known).then("y"))
    assert transform(fit(*case), row.drop("y"), removed, events.filter(is_past_event)).equals(
        wanted
    )

    def scramble(table, is_kept):
        other = {"k": pl.lit("a"), "c": pl.lit("new"), "x": pl.lit(1e18)}
        return table.with_columns(pl.when(is_kept).then(n).otherwise(v) for n, v in other.items())

    changed = scramble(history, is_past).with_columns(
        y=pl.when(is_known).then("y").otherwise(-1e18)
    )
    assert transform(fit(*case), row, changed, scramble(events, is_past_event)).equals(wanted)


@settings(max_examples=6, derandomize=True, deadline=None)
@given(SEEDS, CASES)
def test_the_order_of_the_rows_changes_nothing(seed, case):
    history, events = make_table(seed, case[0]), make_table(seed + 1, case[1])
    mixed, mixed_events = (
        each.sample(fraction=1, shuffle=True, seed=seed) for each in (history, events)
    )
    wanted = transform(fit(*case), history, history, events)[mixed["id"]]
    assert_close(transform(fit(*case), mixed, mixed, mixed_events), wanted)


def test_times_too_far_apart_for_one_integer_give_the_same_values(monkeypatch):
    case = ("naive", "naive", "0s")
    history, events = make_table(5, "naive"), make_table(6, "naive")
    wanted = transform(fit(*case), history, history, events)
    monkeypatch.setattr(timeline, "_MAX_PLACES", 0)
    assert transform(fit(*case), history, history, events).equals(wanted)


def test_no_rows_and_no_history_are_no_error():
    selection, table = fit("date", "date", "1d"), make_table(3, "date")
    assert transform(selection, table.clear(), table, table).shape == (0, len(AGGREGATES))
    features = transform(selection, table, table.clear(), table.clear())
    for each, values in zip(AGGREGATES, features, strict=True):
        if each.how != "lookup":
            assert set(values) == ({0} if each.how in ("count", "times", "distinct") else {None})


def run_sql(database, selection, **tables):
    for name, table in tables.items():
        database.load(table, name)
    query = selection.to_sql("asked", database.dialect, passthrough="id", history="history")
    rows = sorted(database.run(query)[1], key=lambda row: row[-1])
    return list(zip(*rows, strict=True))[:-1]


@pytest.mark.parametrize(
    "case",
    [
        ("date", "naive", "1mo"),
        ("naive", "date", "1mo1h"),
        ("naive", "zoned", "0s"),
        ("zoned", "naive", "1d"),
        ("zoned", "zoned", "1mo"),
        ("zoned", "date", "12h"),
    ],
    ids="-".join,
)
def test_sql_gives_the_same_values(database, case):
    if database.dialect == "spark" and "1mo" not in case[2]:
        pytest.skip("Spark is slow to plan over a hundred aggregates, so it takes half the cases")
    history, events = make_table(7, case[0], 120), make_table(8, case[1], 120)
    asked = make_table(9, case[0]).drop("y")
    found = run_sql(database, fit(*case), asked=asked, history=history, events=events, facts=FACTS)
    assert_close(found, transform(fit(*case), asked, history, events))


def test_a_huge_early_value_blurs_no_later_window(database):
    values = [1e18, *(1e9 + np.arange(39) % 3 / 4)]
    table = pl.DataFrame({"id": range(40), "y": values})
    aggregates = [Aggregate(how, column="y", last=3) for how in ("sum", "std")]
    aggregates.append(Aggregate("mean", column="y", span="3i"))
    selection = selection_of(table, "y", aggregates, time="id", horizon="1i", task="regression")
    in_sql = run_sql(database, selection, asked=table, history=table)
    for found in (selection.transform(table, history=table), in_sql):
        assert [set(each[4:]) for each in found] == [{3e9 + 0.75}, {0.25}, {1e9 + 0.25}]


def test_sql_matches_a_number_with_its_text_and_doubles_no_row(database):
    asked = pl.DataFrame({"id": range(12), "k": [0, 7, 10, 70] * 3, "y": np.arange(12) / 7})
    facts = pl.DataFrame({"k": ["000", "007", "10", "x"], "v": [1.0, 2, 3, 4]})
    related = {"facts": featsift.Related(facts, key="k")}
    selection = selection_of(
        asked, "y", [Aggregate("lookup", "facts", ("k",), "v")], related=related
    )
    assert selection.transform(asked, related=related)["f0"].to_list() == [1, 2, 3, None] * 3
    twice = pl.concat([facts, facts[1]])
    assert run_sql(database, selection, asked=asked, facts=twice) == [(1, None, 3, None) * 3]


def test_sql_matches_a_whole_float_with_its_integer(database):
    keys = [0, 1234567, 1234568, 12345678]
    asked = pl.DataFrame({"id": range(12), "k": keys * 3, "y": np.arange(12) / 7})
    facts = pl.DataFrame({"k": keys, "v": [1.0, 2, 3, 4]})
    lookup = Aggregate("lookup", "facts", ("k",), "v")
    related = {"facts": featsift.Related(facts, key="k")}
    selection = selection_of(asked, "y", [lookup], related=related)
    found = run_sql(database, selection, asked=asked, facts=facts.cast({"k": pl.Float32}))
    assert found == [(1, 2, 3, 4) * 3]


def test_sql_takes_more_windows_than_an_engine_has_in_one_step(database):
    table = pl.DataFrame({"id": range(40), "y": np.arange(40) % 7 / 2})
    aggregates = [Aggregate("lag", column="y", last=last) for last in range(1, 130)]
    selection = selection_of(table, "y", aggregates, time="id", horizon="1i", task="regression")
    found = run_sql(database, selection, asked=table, history=table)
    assert_close(found, selection.transform(table, history=table))


def test_sql_reads_history_without_a_zone_in_the_fitted_one(database):
    if database.dialect == "mysql":
        pytest.skip("MySQL holds a zoned column in UTC")
    selection, zoned = fit("zoned", "zoned", "1d"), make_table(7, "zoned")
    naive = zoned.with_columns(pl.col("t").dt.replace_time_zone(None))
    with pytest.warns(UserWarning, match="read in Europe/Berlin"):
        wanted = transform(selection, zoned, naive, naive)
    found = run_sql(database, selection, asked=zoned, history=naive, events=naive, facts=FACTS)
    assert_close(found, wanted)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_other_dialects_parse(dialect):
    sqlglot.parse_one(fit("date", "naive", "1mo").to_sql("sales.asked", dialect), dialect)


def test_a_dialect_without_such_windows_says_so():
    with pytest.raises(featsift.FeatsiftError, match="tsql has no window"):
        fit("date", "naive", "1mo").to_sql("asked", "tsql")
