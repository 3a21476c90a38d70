"""`time` is put in its true order, or refused by name with advice that works."""

import ast
import datetime as dt
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import get

from featsift import FeatsiftError
from featsift.reading.order import rank_times

DAYS = [dt.date(2023, 1, 2) + dt.timedelta(days=11 * n) for n in range(60)]
WEEKS = [(year, week) for year in (2023, 2024) for week in range(1, 31)]
MONTHS = [dt.date(year, month, 1) for year in (2022, 2023, 2024) for month in range(1, 13)]
QUARTERS = [(year, quarter) for year in range(2019, 2025) for quarter in range(1, 5)]


def spelled(dates, form):
    return [each.strftime(form) for each in dates]


def ranks(times, source="frame", folder=None, **options):
    """The order that is found for times that are listed in their true order, and then shuffled."""
    order = np.random.default_rng(0).permutation(len(times))
    table = pl.DataFrame({"t": times, "x": np.sin(np.arange(len(times)))})[order]
    table = table.with_columns(y=pl.col("x") + pl.Series(order) / 7)
    if source == "csv":
        table.write_csv(path := folder / "table.csv")
        table = path
    return get(table, "checked_data", time="t", **options).time[np.argsort(order)].tolist()


CERTAIN = {
    "weeks": [f"{year}-W{week}" for year, week in WEEKS],
    "padded weeks": [f"{year}W{week:02}" for year, week in WEEKS],
    "months": [f"{each.year}M{each.month}" for each in MONTHS],
    "months after a point": [f"{each.year}.{each.month}" for each in MONTHS],
    "fiscal quarters": [f"FY{year} Q{quarter}" for year, quarter in QUARTERS],
    "one zone": [f"2024-01-05 {hour}:00:0{hour % 3}.{hour} EST" for hour in range(24)],
    "numbers as text": [str(n) for n in range(-5, 30)],
    "counter": list(range(10_150, 10_250)),
    "days of a trial": [1, 3, 7, 14, 21, 28, 56, 84, 112],
    "hours": [1 + n / 20 for n in range(60)],
    "years": list(range(1990, 2025)),
    "epoch seconds": [1_700_000_000 + 86_399 * n for n in range(30)],
    "days as numbers": list(map(int, spelled(DAYS, "%Y%m%d"))),
    "short days as numbers": list(map(int, spelled(DAYS, "%y%m%d"))),
    "months as numbers": [100 * year + month for year in (2010, 2011) for month in range(1, 13)],
    "months of one year": [int(f"2024{month}") for month in range(1, 13)],
    "decimal years": [round(2020 + n / 12, 2) for n in range(36)],
    "tenths of years": [2020 + n / 10 for n in range(30)],
    "padded fractions": [year + week / 100 for year, week in WEEKS],
}


@pytest.mark.parametrize("source", ["frame", "csv"])
@pytest.mark.parametrize("case", CERTAIN)
def test_times_of_a_certain_order_are_put_in_it(case, source, tmp_path):
    assert ranks(CERTAIN[case], source, tmp_path) == list(range(len(CERTAIN[case])))


NEED_A_FORMAT = {
    "quarters": [f"Q{quarter} {year}" for year, quarter in QUARTERS],
    "short quarters": [f"Q{quarter}-{year % 100}" for year, quarter in QUARTERS],
    "weeks": [f"W{week} {year}" for year, week in WEEKS],
    "month names": spelled(MONTHS, "%b-%y"),
    "month names after the year": spelled(MONTHS, "%Y %B"),
    "days first": list(map(int, spelled(DAYS, "%d%m%Y"))),
    "days first as text": spelled(DAYS, "%d%m%Y"),
    "months first": list(map(float, spelled(DAYS, "%m%d%Y"))),
    "short days first": list(map(int, spelled(DAYS, "%d%m%y"))),
    "months before years": spelled(MONTHS, "%m%Y"),
    "short months first": spelled(MONTHS, "%m%y"),
    "short years across 2000": spelled([d.replace(year=d.year - 24) for d in MONTHS], "%y%m%d"),
    "unpadded months": [int(f"{each.year}{each.month}") for each in MONTHS],
    "unpadded weeks": [int(f"{year}{week}") for year, week in WEEKS],
}


@pytest.mark.parametrize("source", ["frame", "csv"])
@pytest.mark.parametrize("case", NEED_A_FORMAT)
def test_the_format_that_a_refusal_names_gives_the_true_order(case, source, tmp_path):
    times = NEED_A_FORMAT[case]
    with pytest.raises(FeatsiftError, match="time column 't'") as refusal:
        ranks(times, source, tmp_path)
    advice = ast.literal_eval(re.search(r"\(date_format=(.+?) in Python", str(refusal.value))[1])
    assert ranks(times, source, tmp_path, date_format=advice) == list(range(len(times)))


@pytest.mark.parametrize(
    "times",
    [
        ["day 2", "day 10"],
        ["January", "February"],
        ["2024-W2", "2024-03"],
        ["2024-11-03 01:30 EDT", "2024-11-03 01:10 EST"],
        ["2024_1_5 12:00 PM", "2024_1_5 1:00 PM"],
        ["2024-01-05T10+02", "2024-01-05T09+00"],
        ["2024-31-01", "2024-13-02"],
        [2024.8, 2024.9, 2024.1, 2024.11],
        [2024131, 202421, 20241231],
        [3112024, 122024, 31122024],
    ],
)
def test_times_of_an_unclear_order_are_refused_by_name(times):
    with pytest.raises(FeatsiftError, match=r"time column 't'.*date_format"):
        rank_times(pl.Series("t", times))


def sorted_category(labels):
    return pl.Series("t", labels, pl.Enum(sorted(labels)))


@pytest.mark.parametrize(
    "labels", [["day 2", "day 10"], ["January", "February"], ["Q2 2023", "Q1 2024"], ["Mon", "Fri"]]
)
def test_a_category_that_is_ordered_by_its_spelling_is_refused(labels):
    with pytest.raises(FeatsiftError, match="time column 't'"):
        rank_times(sorted_category(labels))
    assert rank_times(pl.Series("t", labels, pl.Enum(labels))).to_list() == [1, 2]


@pytest.mark.parametrize(
    "labels",
    [
        ["early", "late"],
        ["wave 1", "wave 2"],
        ["Feb", "Mar"],
        ["2024-W2", "2024-W10"],
        ["31/01/2024", "01/02/2024"],
    ],
)
def test_a_sorted_category_has_the_order_that_its_labels_mean(labels):
    assert rank_times(sorted_category(labels)).to_list() == [1, 2]


def test_a_format_reads_a_sorted_category():
    times = sorted_category(NEED_A_FORMAT["quarters"])
    assert ranks(times, date_format={"t": "Q%q %Y"}) == list(range(len(times)))


@pytest.mark.parametrize("max_rows", [None, 30])
def test_the_hour_that_the_clocks_repeat_is_ordered_by_its_instants(max_rows, tmp_path):
    instants = pd.date_range("2024-10-27", periods=40, freq="4min", tz="UTC")
    times = [each.isoformat() for each in instants.tz_convert("Europe/Berlin")]
    table = pl.DataFrame({"t": times, "y": np.arange(40.0)}).sample(40, shuffle=True, seed=0)
    table.write_csv(tmp_path / "table.csv")
    data = get(tmp_path / "table.csv", "checked_data", time="t", max_rows=max_rows)
    assert np.argsort(data.time).tolist() == np.argsort(data.y).tolist()


def test_months_before_a_point_and_the_year_are_no_decimals(tmp_path):
    months = spelled(MONTHS, "%m.%Y")
    for times in (months, spelled(DAYS[:30], "%d.%m")):
        with pytest.raises(FeatsiftError, match=r"'t' is unclear.*t=%m\.%Y"):
            ranks(times, "csv", tmp_path)
    assert ranks(months, "csv", tmp_path, date_format={"t": "%m.%Y"}) == list(range(36))
