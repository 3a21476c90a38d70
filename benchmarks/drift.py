"""False alarms and power of `Selection.drift`, on simulated and on real tables.

python -m benchmarks.drift [--data FOLDER] [--repeats N]

Every column is an input, which is the hardest case for false alarms. Each repeat draws new fitted
rows and a new batch. FOLDER holds Parquet files, at any depth, with the label in `target`.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.checking import check
from featsift.data.profiling import profile_columns
from featsift.features.feature import Feature
from featsift.selection import Selection

SIZES = ((50, 20), (50, 5000), (500, 5), (500, 500), (5000, 200), (5000, 5000))
POWER_SIZES = ((500, 50), (500, 500), (5000, 200), (5000, 5000))
GROUPS = ((8, 100), (30, 30), (200, 5))  # how many, and the rows of each
MAX_REAL_COLUMNS = 100


def keep_everything(table: pl.DataFrame, groups: str | None = None) -> Selection:
    """A selection of every usable column, made without a search."""
    data = check(reading.Table(table), "target", groups=groups, task="regression")
    return Selection(
        [Feature.raw(name) for name in data.names],
        data.types,
        pl.DataFrame({"feature": data.names}),
        warnings=[],
        candidates=[],
        passed=[],
        settings={"groups": groups},
        data={"target": "target"},
        profile=profile_columns(data, data.names),
    )


def mixed(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Twelve columns, with ties, heavy tails, missing values and rare levels."""
    return pl.DataFrame(
        {
            "normal": rng.normal(size=rows),
            "price": rng.lognormal(5, 1, rows),
            "cauchy": rng.standard_cauchy(rows),
            "count": rng.poisson(2, rows),
            "mostly_zero": rng.exponential(size=rows) * (rng.random(rows) < 0.1),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
            "flag": rng.random(rows) < 0.2,
            "colour": rng.choice(list("abcde"), rows, p=[0.5, 0.3, 0.15, 0.04, 0.01]),
            "zipf": rng.zipf(1.3, rows).astype(str),
            "shop": rng.integers(300, size=rows).astype(str),
            "stamp": (rng.uniform(1.6e12, 1.7e12, rows)).astype("datetime64[ms]"),
            "wait": rng.exponential(6e4, rows).astype("timedelta64[ms]"),
            "target": rng.normal(size=rows),
        }
    )


def grouped(rng: np.random.Generator, count: int, size: int) -> pl.DataFrame:
    """Columns that belong to the group wholly, by half, slightly, and not at all."""
    group = np.repeat(np.arange(count), size)
    traits, rows = mixed(rng, count)[group], mixed(rng, count * size)
    return traits.select("price", "flag", "colour", "zipf", "gappy").with_columns(
        half=traits["normal"] + rows["normal"],
        slight=0.2 * traits["target"] + rows["cauchy"],
        own=rows["price"],
        group=group,
        target=rows["target"],
    )


def _in_part(share: float, name: str, value: object) -> pl.Expr:
    chosen = pl.int_range(pl.len()) < share * pl.len()
    return pl.when(chosen).then(pl.lit(value)).otherwise(pl.col(name)).alias(name)


CHANGES = {
    "mean + 0.05 sd (trivial)": pl.col("normal") + 0.05,
    "mean + 0.5 sd": pl.col("normal") + 0.5,
    "mean + 1 sd": pl.col("normal") + 1,
    "spread x 2": pl.col("normal") * 2,
    "units x 100": pl.col("price") * 100,
    "10% become -999": _in_part(0.1, "price", -999.0),
    "10% go missing": _in_part(0.1, "price", None),
    "10% get an unseen level": _in_part(0.1, "colour", "new"),
    "30% become the rarest level": _in_part(0.3, "colour", "e"),
}


def report_false_alarms(rng: np.random.Generator, repeats: int) -> None:
    print("False alarms, as a share of batches")
    for fitted, new in SIZES:
        alarms = [
            keep_everything(mixed(rng, fitted)).drift(mixed(rng, new))["drifted"].any()
            for _ in range(repeats)
        ]
        print(f"  {fitted:,} fitted rows, {new:,} new: {np.mean(alarms):.1%}")
    for count, size in GROUPS:
        alarms = []
        for _ in range(repeats):
            selection = keep_everything(grouped(rng, count, size), "group")
            alarms.append(selection.drift(grouped(rng, count, size))["drifted"].any())
        print(f"  {count} groups of {size} rows, and as many new ones: {np.mean(alarms):.1%}")


def report_power(rng: np.random.Generator, repeats: int) -> None:
    print("Changed column found, by (fitted rows, new rows):", *POWER_SIZES)
    found = np.zeros((len(CHANGES), len(POWER_SIZES)))
    for place, (fitted, new) in enumerate(POWER_SIZES):
        for _ in range(repeats):
            selection, batch = keep_everything(mixed(rng, fitted)), mixed(rng, new)
            for row, change in enumerate(CHANGES.values()):
                drift = selection.drift(batch.with_columns(change))
                found[row, place] += drift.filter(column=change.meta.output_name())["drifted"][0]
    for name, counts in zip(CHANGES, found, strict=True):
        print(f"  {name:28}", *(f"{count / repeats:5.0%}" for count in counts))


def report_real(rng: np.random.Generator, folder: Path, repeats: int) -> None:
    """Random splits in half, then one float column of the new half in other units."""
    print("Real tables: false alarms; x 1,000 found; its factor named")
    results = []
    for path in sorted(folder.rglob("*.parquet")):
        table = pl.read_parquet(path).drop("target")
        table = table.select(table.columns[:MAX_REAL_COLUMNS])
        table = table.with_columns(target=rng.normal(size=table.height))
        outcomes = []
        for _ in range(repeats):
            shuffled = table[rng.permutation(table.height)]
            selection = keep_everything(shuffled.head(table.height // 2))
            batch = shuffled.slice(table.height // 2)
            alarm = selection.drift(batch)["drifted"].any()
            found = named = np.nan
            if floats := [name for name in selection.inputs if table.schema[name].is_float()]:
                name = floats[rng.integers(len(floats))]
                drift = selection.drift(batch.with_columns(batch[name] * 1000))
                found, factor = drift.filter(column=name).select("drifted", "factor").row(0)
                named = factor == 1000
            outcomes.append((alarm, found, named))
        results.append(np.mean(np.array(outcomes, float), axis=0))
        print(f"  {path.stem:22}", *(f"{share:6.1%}" for share in results[-1]))
    print(f"  {f'mean of {len(results)}':22}", *(f"{s:6.1%}" for s in np.nanmean(results, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real tables")
    parser.add_argument("--repeats", type=int, default=500)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    report_false_alarms(rng, arguments.repeats)
    report_power(rng, arguments.repeats // 5)
    if arguments.data:
        report_real(rng, arguments.data, arguments.repeats // 10)


if __name__ == "__main__":
    main()
