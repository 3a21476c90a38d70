"""The frames of pair features: every pair of some columns, their values, and the candidates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.errors import FeatsiftError
from featsift.features.feature import from_frame, to_frame
from featsift.generators.arithmetic import count_pairs, list_pairs
from featsift.memory import require_memory
from featsift.model_selection.cross_fitting import compute_for_training

MOST_PAIRS = 20_000


def require_few(data: CheckedData, count: int | None, operators: str) -> int:
    """The number of pairs of `count` columns, unless they are too many to hold and compare."""
    count = min(count or 0, int(data.is_arithmetic.sum()))
    pairs = count_pairs(count, operators)
    what, fix = f"all pairs of {count:,} base features", "Lower base_count, or use fewer operators."
    if pairs > MOST_PAIRS:
        raise FeatsiftError(f"{what} are {pairs:,} columns, and the limit is {MOST_PAIRS:,}. {fix}")
    require_memory(8 * 4 * pairs * data.height, f"holding {what}", fix)
    return pairs


def every_pair(data: CheckedData, names: Sequence[str], operators: str) -> pl.DataFrame:
    """The definitions of the user's formulas, and of all pairs of these numeric columns."""
    usable = [data.names[at] for at in data.positions(names) if data.is_arithmetic[at]]
    require_few(data, len(usable), operators)
    return to_frame([*data.formulas, *list_pairs(data, usable, operators)])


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


def beside_ratios(
    data: CheckedData, definitions: pl.DataFrame, ratios: pl.DataFrame
) -> pl.DataFrame:
    """The ratios as given and the other features' values, in the order of their definitions."""
    _require_rows(data, ratios, "ratio_features")
    others = compute_for_training(data, from_frame(definitions.filter(pl.col("kind") != "ratio")))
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
    base = [name for name in base if name not in data.free_text]
    columns = data.positions([*base, *(name for name in data.names if name in data.keep)])
    part = working.take(columns=columns).keeping_formulas()
    if clash := set(values.columns) & set(data.summary.columns):
        raise FeatsiftError(f"the pair feature {min(clash)!r} has a column's name. Rename it.")
    return part.joined(values if len(rows) == data.height or not values.width else values[rows])


def _require_rows(data: CheckedData, values: pl.DataFrame, what: str) -> None:
    if values.width and values.height != data.height:
        raise FeatsiftError(
            f"{what} has {values.height:,} rows, and the data has {data.height:,} with a target. "
            "Make it from the same table."
        )
