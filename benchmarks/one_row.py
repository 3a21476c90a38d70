"""One row at a time: the source of `to_python` against `transform`.

python -m benchmarks.one_row
"""

import datetime as dt
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

import featsift
from benchmarks import transform_text

ROWS, TIMED_ROWS, SHOPS = 4000, 100, 40


def make_table() -> pl.DataFrame:
    """Shops' daily sales, which follow a ratio, the weekday, the shop and the day before."""
    rng = np.random.default_rng(0)
    day, shop = np.divmod(np.arange(ROWS), SHOPS)
    price, rival, noise = rng.uniform(1, 3, (3, ROWS))
    sales = 3 * rival / price + 2 * (day % 7 > 4) + rng.normal(size=SHOPS)[shop] + noise
    for at in range(SHOPS, ROWS):
        sales[at] += 0.6 * sales[at - SHOPS]
    days = [dt.date(2024, 1, 1) + dt.timedelta(each) for each in day.tolist()]
    shops = [f"s{each}" for each in shop]
    return pl.DataFrame({"day": days, "shop": shops, "price": price, "rival": rival, "y": sales})


def list_cases() -> Iterator[tuple[str, featsift.Selection, pl.DataFrame, bool]]:
    table, texts = make_table(), transform_text.make_table(ROWS)
    yield "Numbers, a date and a category", featsift.select(table, "y"), table, False
    yield "The same, for a linear model", featsift.select(table, "y", model="linear"), table, False
    yield "Text", featsift.select(texts, "target"), texts, False
    past = {"time": "day", "entity": "shop", "horizon": "1d"}
    with_history = featsift.select(table, "y", **past)
    yield f"History, given {ROWS // SHOPS} earlier rows", with_history, table, True


def measure(compute: Callable[..., Any], calls: list[tuple[dict, dict]]) -> float:
    """The median seconds of a call."""
    seconds = []
    for row, tables in calls:
        started = time.perf_counter()
        compute(row, **tables)
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))


def main() -> None:
    warnings.simplefilter("ignore")
    for name, selection, table, has_history in list_cases():
        module: dict[str, Any] = {}
        exec(selection.to_python(), module)
        calls, framed = [], []
        for row in table.tail(TIMED_ROWS).to_dicts():
            frames = {"history": table.filter(shop=row["shop"])} if has_history else {}
            calls.append((row, {key: each.to_dicts() for key, each in frames.items()}))
            framed.append((pl.DataFrame([row]).select(selection.inputs), frames))
        forms = {name: calls}
        if has_history:  # for trees, the aggregates are features themselves
            rows = [(row | module["features"](row, **tables), {}) for row, tables in calls]
            forms["History, given the aggregates"] = rows
        theirs = measure(selection.transform, framed)
        for label, each in forms.items():
            ours = measure(module["features"], each)
            print(
                f"{label}, {len(selection.features)} features: {ours * 1e6:.1f} µs, transform "
                f"{theirs * 1e3:.1f} ms, {theirs / ours:.0f} times as fast"
            )


if __name__ == "__main__":
    main()
