"""Values as people write them, and the definitions of features from other rows."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from tables import get

from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import Aggregate
from featsift.features.notation import Notation

NOON = dt.datetime(2024, 3, 9, 12, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("notation", "values", "texts"),
    [
        (Notation("date"), [-1, 19_791], ["31 Dec 1969", "9 Mar 2024"]),
        (Notation("datetime"), [NOON, NOON + 90_000], ["9 Mar 2024", "10 Mar 2024"]),
        (Notation("datetime"), [NOON, NOON + 60], ["9 Mar 2024 12:00", "9 Mar 2024 12:01"]),
        (Notation("datetime", "Pacific/Auckland"), [NOON], ["10 Mar 2024"]),
        (Notation("time"), [0, 34_200], ["00:00", "09:30"]),
        (Notation("time_of_day"), [9.5, 9.51], ["09:30:00", "09:30:36"]),
        (Notation("weekday"), [1, 7], ["Monday", "Sunday"]),
        (Notation("month"), [1, 12], ["January", "December"]),
        (Notation("day_of_year"), [32, 366], ["1 Feb", "31 Dec"]),
        (Notation("days"), [0, 1 / 32, 0.5, -1], ["0 minutes", "45 minutes", "12 hours", "−1 day"]),
        (Notation("duration"), [0.25, 172_800], ["0.25 seconds", "2 days"]),
        (Notation("year"), [2023, 2024], ["2023", "2024"]),
        (Notation("boolean"), [0, 1], ["false", "true"]),
        (Notation("date"), [], []),
    ],
)
def test_a_value_is_written_as_what_it_stands_for(notation, values, texts):
    assert notation.show(values) == texts


def test_an_exact_value_loses_nothing():
    assert Notation("date").show([0, 9.5], is_exact=True) == [
        "1 Jan 1970 00:00",
        "10 Jan 1970 12:00",
    ]
    assert Notation("weekday").show([5, 5.5], is_exact=True) == ["Friday", "5.5"]


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us"), pl.Datetime("ms", "Asia/Tokyo")])
def test_an_equation_lists_the_knots_of_a_date_as_dates(dtype):
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 4, 9), eager=True).cast(dtype)
    table = pl.DataFrame({"day": days, "y": np.random.default_rng(0).normal(np.arange(100))})
    settings = {"model": "linear", "generate": "pairs", "cv": 2}
    lines = get(table, "linear_equation", **settings).splitlines()
    assert lines[2] == "`shape(day)` is a fitted curve of `day`:"
    hour = " 09:00" * bool(getattr(dtype, "time_zone", None))
    assert lines[3].strip().startswith(f"1 Jan 2024{hour}  ")


@pytest.mark.parametrize(
    ("aggregate", "words"),
    [
        (
            Aggregate("count", "orders", ("user",), where=("via", "web"), span="30d"),
            "the number of earlier rows of `orders` with the same `user` where `via` = web, in the "
            "last 30 days",
        ),
        (
            Aggregate("lag", column="y", season=("weekday",), last=2),
            "the 2nd latest `y` in the earlier rows with the same weekday",
        ),
        (
            Aggregate("lag", "orders", ("user",), "amount", last=1),
            "the latest `amount` in the earlier rows of `orders` with the same `user`",
        ),
        (
            Aggregate("since_first", "orders", ("user",)),
            "the time since the first row of `orders` with the same `user`",
        ),
        (
            Aggregate("max", column="y", span="1h"),
            "the highest `y` in the earlier rows, in the last hour",
        ),
        (
            Aggregate("lookup", "people", ("user",), "age"),
            "`age` in the row of `people` with the same `user`",
        ),
    ],
)
def test_a_feature_from_other_rows_is_defined_in_plain_words(aggregate, words):
    assert Feature("f", "aggregate", (), aggregate.to_parameters()).describe() == words
