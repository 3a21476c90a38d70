"""The time of `read_table` on a large CSV file, as a ratio to Polars with full type inference.

python -m benchmarks.reading [--megabytes N]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import featsift

BLOCK_ROWS = 100_000
REPEATS = 2
WORDS = np.array(
    [
        "red",
        "green",
        "blue",
        "north",
        "south",
        "late",
        "early",
        "small",
        "large",
        "cheap",
        "new",
        "used",
    ]
)


def make_numbers(rng: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(rng.normal(size=(BLOCK_ROWS, 40)).round(4))


def make_mixed(rng: np.random.Generator) -> pl.DataFrame:
    """Orders: counts, prices with gaps, categories, a date, a timestamp and a truth value."""
    draw = partial(rng.integers, size=BLOCK_ROWS)
    seconds = pl.Series(draw(1_600_000_000, 1_700_000_000) * 1000).cast(pl.Datetime("ms"))
    prices = np.where(
        rng.random((BLOCK_ROWS, 6)) < 0.1, np.nan, rng.lognormal(3, 1, (BLOCK_ROWS, 6))
    )
    return pl.DataFrame(
        {
            "order": draw(10**9),
            "placed": seconds.dt.strftime("%Y-%m-%d %H:%M:%S"),
            "due": seconds.dt.date(),
            "paid": draw(2) > 0,
            **{f"count{n}": draw(100) for n in range(4)},
            **{f"kind{n}": WORDS[draw(len(WORDS))] for n in range(4)},
            **{f"price{n}": each.round(2) for n, each in enumerate(prices.T)},
        },
        nan_to_null=True,
    )


def make_quoted(rng: np.random.Generator) -> pl.DataFrame:
    """The same with a note that needs quotes, and has a line break in every tenth row."""
    first, second = (pl.Series(rng.choice(WORDS, BLOCK_ROWS)) for _ in range(2))
    between = pl.Series(np.where(np.arange(BLOCK_ROWS) % 10, ", ", ",\n"))
    return make_mixed(rng).with_columns(note=first + between + 'the "' + second + '" one')


def make_day_first(rng: np.random.Generator) -> pl.DataFrame:
    """The same with dates as a spreadsheet writes them, whose format must be worked out."""
    return make_mixed(rng).with_columns(
        pl.col("placed").str.to_datetime().dt.strftime("%d/%m/%Y %H:%M"),
        pl.col("due").dt.strftime("%d/%m/%Y"),
    )


def measure_seconds(read: Callable[[], pl.DataFrame]) -> tuple[float, tuple[int, int]]:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        shape = read().shape
        times.append(time.perf_counter() - started)
    return min(times), shape


def main(megabytes: int) -> None:
    rng = np.random.default_rng(0)
    for make in (make_numbers, make_mixed, make_quoted, make_day_first):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            with path.open("wb") as file:
                while file.tell() < megabytes * 1e6:
                    make(rng).write_csv(file, include_header=not file.tell())
            theirs, shape = measure_seconds(partial(pl.read_csv, path, infer_schema_length=None))
            ours, own_shape = measure_seconds(partial(featsift.read_table, path))
        assert own_shape == shape
        name = make.__name__.removeprefix("make_")
        print(f"{name}, {shape[0]:,} × {shape[1]}: {ours:.1f} s, {ours / theirs:.2f} times Polars'")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=500)
    main(**vars(parser.parse_args()))
