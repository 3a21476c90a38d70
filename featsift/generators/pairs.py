"""The definitions of pair features: every pair of some columns, or those that a screen proposed."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, distinctly_named, from_frame, to_frame
from featsift.memory import require_memory
from featsift.selectors.screening import Proposal

MOST_PAIRS = 20_000


def require_few(data: CheckedData, count: int | None, operators: str) -> int:
    """The number of pairs of `count` columns, unless they are too many to hold and compare."""
    count = min(count or 0, int(data.is_arithmetic.sum()))
    pairs = count * (count - 1) // 2 * (len(operators) + ("/" in operators))
    what, fix = f"all pairs of {count:,} base features", "Lower base_count, or use fewer operators."
    if pairs > MOST_PAIRS:
        raise FeatsiftError(f"{what} are {pairs:,} columns, and the limit is {MOST_PAIRS:,}. {fix}")
    require_memory(8 * 4 * pairs * data.height, f"holding {what}", fix)
    return pairs


def every_pair(data: CheckedData, names: Sequence[str], operators: str) -> pl.DataFrame:
    """Each ordered ratio, then each unordered pair for the other operators; first column major."""
    usable = [data.names[at] for at in data.positions(names) if data.is_arithmetic[at]]
    require_few(data, len(usable), operators)
    features = [
        Feature.pair(usable[left], symbol, usable[right])
        for symbol in operators
        for left, right in permutations(range(len(usable)), 2)
        if symbol == "/" or left < right
    ]
    return to_frame(distinctly_named(features, data.table["columns"]))


def leaders(data: CheckedData, base: Sequence[str], analyses: pl.DataFrame) -> list[str]:
    """The base features that are in the top five by gain or by any statistic."""
    names = data.usable(base)
    rows = analyses.filter(pl.col("feature").is_in(names))
    chosen = set(names[:5])
    for statistic in ("f_statistic", "mutual_information", "chi_squared", "logistic_coefficient"):
        if statistic in rows.columns:
            scored = rows.drop_nulls(statistic)
            chosen.update(scored["feature"][best_first(scored[statistic].abs().to_numpy())[:5]])
    return [name for name in names if name in chosen]


def as_feature(data: CheckedData, proposal: Proposal) -> Feature:
    return Feature.pair(data.names[proposal.left], proposal.symbol, data.names[proposal.right])


def proposed(data: CheckedData, proposals: Sequence[Proposal]) -> pl.DataFrame:
    """Definitions, with each pair's `screen_gain` and whether that makes it `promising`."""
    features = [as_feature(data, proposal) for proposal in proposals]
    return to_frame(distinctly_named(features, data.table["columns"])).with_columns(
        screen_gain=pl.Series([proposal.gain for proposal in proposals], dtype=pl.Float64),
        promising=pl.Series([proposal.promising for proposal in proposals], dtype=pl.Boolean),
    )


def beside_ratios(
    data: CheckedData, definitions: pl.DataFrame, ratios: pl.DataFrame
) -> pl.DataFrame:
    """The ratios as given and the other operators' values, in the order of their definitions."""
    _require_rows(data, ratios, "ratio_features")
    others = data.compute(from_frame(definitions.filter(pl.col("kind") != "ratio")))
    by_name = {series.name: series for series in (*ratios, *others)}
    names = [name for name in dict.fromkeys([*definitions["feature"], *by_name]) if name in by_name]
    return pl.DataFrame([by_name[name] for name in names]) if names else others


def candidates(
    data: CheckedData,
    rows: np.ndarray,
    working: CheckedData,
    base: Sequence[str],
    values: pl.DataFrame,
) -> CheckedData:
    """The base features, any other column to keep, and the pairs, on the working rows."""
    _require_rows(data, values, "pair_features")
    columns = data.positions([*base, *(name for name in data.names if name in data.keep)])
    part = working.take(columns=columns)
    if clash := set(values.columns) & set(data.table["columns"]):
        raise FeatsiftError(f"the pair feature {min(clash)!r} has a column's name. Rename it.")
    return part.joined(values if len(rows) == data.height or not values.width else values[rows])


def _require_rows(data: CheckedData, values: pl.DataFrame, what: str) -> None:
    if values.width and values.height != data.height:
        raise FeatsiftError(
            f"{what} has {values.height:,} rows, and the data has {data.height:,} with a target. "
            "Make it from the same table."
        )
