"""A million rows with ten million events: the time and memory of selecting, and of computing.

python -m benchmarks.events
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from datetime import datetime

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import featsift
from featsift.features.feature import Feature, to_frame

MONTHS, EVENTS_PER_ROW = 10, 10
START = datetime(2024, 1, 1)
# Each name's aggregate of the orders. The last is of the table's own earlier targets.
CHOSEN = {
    "count_30d": {"how": "count", "span": "30d"},
    "sum_30d": {"how": "sum", "column": "amount", "span": "30d"},
    "mean_90d": {"how": "mean", "column": "amount", "span": "90d"},
    "max_90d": {"how": "max", "column": "amount", "span": "90d"},
    "count": {"how": "count"},
    "mean": {"how": "mean", "column": "amount"},
    "last": {"how": "lag", "column": "amount", "last": 1},
    "recency": {"how": "since_last"},
    "last_target": {"how": "lag", "table": "", "column": "target", "last": 1},
}


def make_tables(size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Monthly rows of customers, whose target follows their own rate and size of orders."""
    rng = np.random.default_rng(0)
    customers, events = size // MONTHS, size * EVENTS_PER_ROW
    rate, worth = rng.gamma(2, size=(2, customers))
    owner = rng.choice(customers, events, p=rate / rate.sum())
    milliseconds = np.sort(rng.choice((MONTHS + 2) * 30 * 86_400_000, events, replace=False))
    orders = pl.DataFrame(
        {
            "customer": owner,
            "at": START + pl.Series(2 * (milliseconds // 2) + 1).cast(pl.Duration("ms")),
            "amount": rng.exponential(worth[owner]),
            "channel": pl.Series(["web", "shop", "post"]).gather(rng.integers(0, 3, events)),
        }
    ).unique(["customer", "at"], keep="first", maintain_order=True)
    days = np.repeat(30 * np.arange(2, MONTHS + 2), customers)
    rows = pl.DataFrame(
        {
            "customer": np.tile(np.arange(customers), MONTHS),
            "at": START + pl.Series(days * 86_400_000 + 43_200_000).cast(pl.Duration("ms")),
            "age": np.tile(rng.integers(18, 80, customers), MONTHS),
            "target": rng.poisson(np.tile(rate, MONTHS)) * np.tile(worth, MONTHS),
        }
    )
    return rows, orders


def settle(orders: pl.DataFrame) -> dict:
    related = {"orders": featsift.Related(orders, key="customer", time="at")}
    return {"time": "at", "entity": "customer", "horizon": "30d", "related": related}


def select(size: int) -> tuple[float, float, list[str]]:
    for each in (2_000, size):  # imports are not timed
        rows, orders = make_tables(each)
        started = time.perf_counter()
        selection = featsift.select(rows, "target", **settle(orders))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, peak, selection.features


def choose() -> featsift.Selection:
    """The features are given as overrides, so that the peer can spell the same ones."""
    rows, orders = make_tables(2_000)
    defined = [
        Feature(
            name, "aggregate", ("customer", "at"), {"table": "orders", "keys": ["customer"]} | p
        )
        for name, p in CHOSEN.items()
    ]
    kept = {"kept": True, "stage": "rfecv", "code": "given", "related": "", "reason": "given"}
    overrides = {
        "related_definitions": to_frame(defined[:-1]),
        "history_definitions": to_frame(defined[-1:]),
        "base_features": list(CHOSEN),
        "rfecv_support": pl.DataFrame({"feature": list(CHOSEN), **kept}),
    }
    driver = featsift.build_driver(operators="", **settle(orders))
    inputs = {"data": rows, "target": "target"}
    return driver.execute(["selection"], overrides, inputs=inputs)["selection"]


def by_rolling(rows: pl.DataFrame, orders: pl.DataFrame) -> pl.DataFrame:
    """The rows join the events' timeline, over which the windows roll."""
    amount, is_order = pl.col("amount"), pl.col("amount").is_not_null().cast(pl.Float64)
    asked = rows.lazy().select("customer", "at").with_row_index("row")
    timeline = pl.concat([asked, orders.lazy().drop("channel")], how="diagonal")
    windows = {
        "count_30d": is_order.rolling_sum_by("at", "30d"),
        "sum_30d": amount.fill_null(0).rolling_sum_by("at", "30d"),
        "mean_90d": amount.fill_null(0).rolling_sum_by("at", "90d")
        / is_order.rolling_sum_by("at", "90d"),
        "max_90d": amount.fill_null(-1).rolling_max_by("at", "90d"),
        "count": is_order.cum_sum(),
        "mean": amount.fill_null(0).cum_sum() / is_order.cum_sum(),
        "last": amount.forward_fill(),
        "recency": _count_days(pl.col("at") - pl.when(amount > 0).then("at").forward_fill()),
    }
    made = timeline.sort("customer", "at").select(
        "row", **{name: each.over("customer") for name, each in windows.items()}
    )
    return _finish(made.drop_nulls("row").sort("row"), rows)


def by_joining(rows: pl.DataFrame, orders: pl.DataFrame) -> pl.DataFrame:
    """Each row is paired with its customer's events, which are filtered and grouped."""
    amount, age = pl.col("amount"), _count_days(pl.col("at") - pl.col("at_right"))
    asked = rows.lazy().select("customer", "at").with_row_index("row")
    pairs = asked.join(orders.lazy().drop("channel"), "customer", maintain_order="right")
    made = pairs.filter(age > 0).group_by("row")
    made = made.agg(
        count_30d=(age < 30).sum(),
        sum_30d=pl.when(age < 30).then(amount).sum(),
        mean_90d=pl.when(age < 90).then(amount).mean(),
        max_90d=pl.when(age < 90).then(amount).max(),
        count=pl.len(),
        mean=amount.mean(),
        last=amount.last(),
        recency=age.min(),
    )
    return _finish(asked.join(made, "row", "left", maintain_order="left"), rows)


def _count_days(span: pl.Expr) -> pl.Expr:
    return span.dt.total_milliseconds() / 86_400_000


def _finish(made: pl.LazyFrame, rows: pl.DataFrame) -> pl.DataFrame:
    past = rows.select(last_target=pl.col("target").shift().over("customer"))
    made = made.with_columns(pl.col("count", "count_30d").fill_null(0).cast(pl.Float64))
    made = made.with_columns(
        pl.when(pl.col("count_30d") > 0).then("sum_30d"),
        pl.when(pl.col("max_90d") >= 0).then(pl.col("mean_90d", "max_90d")),
    )
    return made.collect().hstack(past).select(*CHOSEN).fill_nan(None)


def time_best(compute: Callable[[], pl.DataFrame]) -> tuple[float, pl.DataFrame]:
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        result = compute()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def compare_computing(size: int) -> None:
    selection, (rows, orders) = choose(), make_tables(size)
    ours, features = time_best(
        lambda: selection.transform(rows, history=rows, related={"orders": orders})
    )
    for peer in (by_rolling, by_joining):
        seconds, expected = time_best(lambda peer=peer: peer(rows, orders))
        assert_frame_equal(features.select(*CHOSEN), expected, abs_tol=1e-6)
        print(f"transform: {ours:.1f} s, {ours / seconds:.2f} of the time of {peer.__name__}")


def main(size: int = 1_000_000) -> None:
    # A process for each run, since the peak of memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        before = pool.apply(select, (size // 10,))[0]
        seconds, peak, features = pool.apply(select, (size,))
        print(
            f"select: {seconds:.0f} s, {seconds / before:.1f} times that of a tenth of the rows; "
            f"peak {peak / 1e9:.2f} GB with the tables; {features}"
        )
        pool.apply(compare_computing, (size,))


if __name__ == "__main__":
    main()
