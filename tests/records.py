"""Tables with a past, and aggregates of them by a slow and plain reference."""

import calendar
import datetime as dt
import math
import statistics

import numpy as np
import polars as pl

import featsift
from featsift.aggregates.catalog import Catalog
from featsift.durations import Duration
from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import Aggregate
from featsift.selection import Selection

DAY = dt.timedelta(days=1)
QUICK = {"operators": "", "cv": 2, "n_jobs": 1}
SHOPS = {"time": "day", "entity": "shop", "horizon": "1d"}


def make_shops(shops=6, days=70, seed=0):
    """Sales that follow the day before, and a price that changes nothing."""
    rng = np.random.default_rng(seed)
    sales = np.zeros((days, shops))
    for day in range(1, days):
        sales[day] = 0.9 * sales[day - 1] + rng.normal(size=shops)
    return pl.DataFrame(
        {
            "day": [dt.date(2024, 1, 1) + day * DAY for day in range(days) for _ in range(shops)],
            "shop": [f"s{shop}" for shop in range(shops)] * days,
            "price": rng.uniform(1, 2, days * shops),
            "sales": sales.ravel(),
        }
    )


def make_customers(customers=120, months=6, seed=0):
    """Monthly rows whose target is the spend of the last 30 days, plus a looked-up age."""
    rng = np.random.default_rng(seed)
    start, count = dt.datetime(2024, 1, 1), customers * (months + 2) * 3
    orders = pl.DataFrame(
        {
            "customer": rng.integers(0, customers, count),
            "at": [
                start + dt.timedelta(minutes=m)
                for m in rng.integers(0, (months + 2) * 43_200, count).tolist()
            ],
            "amount": rng.exponential(10, count),
            "channel": rng.choice(["web", "shop", "post"], count),
        }
    )
    people = pl.DataFrame({"customer": range(customers), "age": rng.integers(18, 80, customers)})
    days = [start.date() + 30 * DAY * month for month in range(2, months + 2)]
    rows = people.join(pl.DataFrame({"day": days}), how="cross").sort("day", "customer")
    is_recent = pl.col("at").is_between(pl.col("day") - 30 * DAY, pl.col("day"), closed="left")
    spend = rows.join(orders, on="customer").filter(is_recent).group_by("customer", "day")
    rows = rows.join(
        spend.agg(pl.sum("amount")), ["customer", "day"], "left", maintain_order="left"
    )
    y = pl.col("amount").fill_null(0) + pl.col("age") + rng.normal(0, 2, rows.height)
    return rows.select("customer", "day", y=y.round(6)), {"orders": orders, "people": people}


def relate(tables):
    return {
        name: featsift.Related(table, key="customer", time="at" if name == "orders" else None)
        for name, table in tables.items()
    }


def selection_of(table, target, aggregates, **settings):
    """A selection of exactly these aggregates, named by their positions."""
    inputs = {"data": table, "target": target}
    driver = featsift.build_driver(**settings)
    data = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
    catalog: Catalog = data.summary.catalog
    defined = [
        Feature(f"f{at}", "aggregate", catalog.list_inputs(each), each.to_parameters())
        for at, each in enumerate(aggregates)
    ]
    assert not any(catalog.find_fault(each, {}) for each in defined)
    return Selection(
        [Feature.raw(each.name) for each in defined],
        {f.name: catalog.find_type(each) for f, each in zip(defined, aggregates, strict=True)},
        pl.DataFrame({"feature": table.columns}),
        warnings=[],
        candidates=defined,
        passed=[],
        settings={},
        data={"target": target, "other_rows": catalog.to_saved()},
    )


def compute_slowly(aggregate: Aggregate, row, others, time, horizon=None):
    """One row's value from a list of dicts. `horizon` is given if the column is the target."""
    if aggregate.how == "lookup":
        return next((o[aggregate.column] for o in others if _matches(aggregate, row, o)), None)
    moments = {}
    for other in others:
        if row[time] is None or other[time] is None or not _matches(aggregate, row, other):
            continue
        if aggregate.where and other[aggregate.where[0]] != aggregate.where[1]:
            continue
        if any(_season(row[time], p) != _season(other[time], p) for p in aggregate.season):
            continue
        now, then = _instant(row[time]), _instant(other[time])
        known = then + (dt.timedelta(milliseconds=1) if _has_clock(other[time]) else DAY)
        if horizon:
            if not _is_present(other[aggregate.column]):
                continue
            known = max(known, _add(other[time], horizon))
        if known <= now and (
            not aggregate.span or known > now - dt.timedelta(milliseconds=aggregate.ticks)
        ):
            moments.setdefault(known, []).append(other)
    window = [moments[each] for each in sorted(moments)][-(aggregate.last or 10**9) :]
    events = [each for moment in window for each in moment]
    if aggregate.how in ("count", "times"):
        return len(events if aggregate.how == "count" else window)
    if aggregate.how.startswith("since"):
        ages = [(_instant(row[time]) - _instant(each[time])) / DAY for each in events]
        return (max if aggregate.how == "since_first" else min)(ages, default=None)
    return _summarize(aggregate, window)


def _summarize(aggregate, window):
    def read(rows):
        values = [each[aggregate.column] for each in rows if _is_present(each[aggregate.column])]
        return values if aggregate.level is None else [each == aggregate.level for each in values]

    def mean(values):
        return math.fsum(values) / len(values) if values else None

    if aggregate.how == "lag":
        values = read(window[0]) if len(window) == aggregate.last else []
        return min(values) if values and isinstance(values[0], str) else mean(values)
    if aggregate.how == "std":
        means = [mean(read(each)) for each in window if read(each)]
        return statistics.stdev(means) if len(means) > 1 else None
    values = read([each for moment in window for each in moment])
    if aggregate.how == "distinct":
        return len(set(values))
    how = {"sum": math.fsum, "mean": mean, "share": mean, "min": min, "max": max}[aggregate.how]
    return how(values) if values else None


def _matches(aggregate, row, other):
    return all(row[key] is not None and row[key] == other[key] for key in aggregate.keys)


def _is_present(value):
    return isinstance(value, str) or (value is not None and math.isfinite(value))


def _has_clock(time):
    return isinstance(time, dt.datetime)


def _instant(time):
    if not _has_clock(time):
        return dt.datetime.combine(time, dt.time())
    return time.astimezone(dt.UTC) if time.tzinfo else time


def _season(time, part):
    if part == "week":
        return (time.timetuple().tm_yday - 1) // 7
    return {"weekday": time.weekday(), "month": time.month}[part]


def _add(time, horizon):
    """The later of the calendar's answer, and that of days of 24 hours."""
    months, ticks, _, follows_calendar = Duration.parse(horizon)
    year, month = divmod(time.year * 12 + time.month - 1 + months, 12)
    day = min(time.day, calendar.monthrange(year, month + 1)[1])
    shift = dt.date(year, month + 1, day) - dt.date(time.year, time.month, time.day)
    shift += dt.timedelta(milliseconds=ticks)
    fixed = _instant(time) + shift
    if follows_calendar and getattr(time, "tzinfo", None):
        return fixed + max(time.utcoffset() - fixed.astimezone(time.tzinfo).utcoffset(), 0 * DAY)
    return fixed
