"""Selections written by hand, for testing what is done with one."""

import polars as pl

from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds import PAIR_KINDS
from featsift.features.types import type_of
from featsift.selection import Selection


def pair_of(left, symbol, right):
    return Feature(f"{left}{symbol}{right}", PAIR_KINDS[symbol], (left, right))


def selection_of(frame, *wanted, target="y"):
    """Each of `wanted` is a column's name, a (left, symbol, right) pair, or a Feature."""
    chosen = [
        Feature.raw(w) if isinstance(w, str) else pair_of(*w) if isinstance(w, tuple) else w
        for w in wanted
    ]
    kept = [feature.name for feature in chosen]
    names = list(dict.fromkeys([*kept, *frame.columns]))
    decisions = pl.DataFrame(
        {"feature": names, "kept": [name in kept for name in names]}
    ).with_columns(
        stage=pl.lit("rfecv"),
        code=pl.lit("given"),
        related=pl.lit(None, pl.String),
        reason=pl.lit("written by the test"),
    )
    return Selection(
        chosen,
        {name: type_of(frame.schema[name]) for name in inputs_of(chosen)},
        decisions,
        warnings=[],
        candidates=[feature for feature in chosen if feature.kind != "column"],
        passed=[],
        settings={},
        data={
            "target": target,
            "task": "regression",
            "classes": [],
            "columns": frame.width - (target in frame.columns),
            "rows": frame.height,
            "rows_used": frame.height,
            "types": {},
            "fingerprint": "",
        },
    )
