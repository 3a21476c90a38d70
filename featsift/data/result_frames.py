"""Results as the shared frame shapes: Ranking, Verdicts and Curve."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData, Verdict
from featsift.messages import reasons

_NEVER_FEATURES = frozenset({"excluded", "groups", "time", "weights"})
_VERDICT_TYPES = dict.fromkeys(Verdict._fields, pl.String) | {"kept": pl.Boolean}


def unscorable(data: CheckedData) -> list[Verdict]:
    """The columns that were offered as features but set aside: constant, repeated or unusable."""
    return [verdict for verdict in data.summary.set_aside if verdict.code not in _NEVER_FEATURES]


def best_first(scores: np.ndarray) -> np.ndarray:
    """Positions from the highest score down. Ties keep their order, and NaN comes last."""
    return np.argsort(-np.asarray(scores, float), kind="stable")


def ranking(
    data: CheckedData, scores: np.ndarray, order: np.ndarray | None = None, **more: Any
) -> pl.DataFrame:
    """A Ranking of the data's columns, by score unless an order is given; `more` adds columns."""
    order = best_first(scores) if order is None else order
    values = {"score": np.asarray(scores, float), **more}
    columns = [pl.Series(name, each, nan_to_null=True) for name, each in values.items()]
    scored = pl.DataFrame([pl.Series("feature", data.names, pl.String), *columns])[order]
    rest = pl.Series("feature", [verdict.feature for verdict in unscorable(data)], pl.String)
    frame = pl.concat([scored, rest.to_frame()], how="diagonal")
    return frame.insert_column(2, pl.Series("rank", np.arange(1, frame.height + 1)))


def verdicts(rows: Iterable[Verdict]) -> pl.DataFrame:
    """A Verdicts frame, in which each reason is in words."""
    cells = [(*row[:-1], str(row.reason)) for row in rows]
    return pl.DataFrame(cells, schema=_VERDICT_TYPES, orient="row")


def verdicts_in(frame: pl.DataFrame) -> list[Verdict]:
    return [Verdict(*row) for row in frame.select(Verdict._fields).iter_rows()]


def survivors(frame: pl.DataFrame) -> list[str]:
    """The features that a Verdicts frame keeps, in its order."""
    return frame.filter("kept")["feature"].to_list()


def surviving(data: CheckedData, frame: pl.DataFrame) -> CheckedData:
    """The columns that a Verdicts frame keeps, and any other that is named in keep."""
    return data.only([*survivors(frame), *(name for name in data.names if name in data.keep)])


def curve(sizes: Sequence[int], fold_scores: np.ndarray) -> pl.DataFrame:
    """A Curve from a score for each size (rows) in each fold (columns)."""
    scores = np.ma.masked_invalid(np.asarray(fold_scores, float).reshape(len(sizes), -1))
    columns = {"score": scores.mean(axis=1), "spread": scores.std(axis=1, ddof=1)}
    frame = pl.DataFrame(
        {"size": list(sizes), **{name: each.filled(np.nan) for name, each in columns.items()}},
        nan_to_null=True,
    )
    return frame.drop_nulls("score").sort("size")


def protected(name: str, stage: str) -> Verdict:
    return Verdict.of(name, stage, reasons.NamedInKeep())
