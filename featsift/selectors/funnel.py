"""The steps of `staged` between the variance filter and its last selector."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.computing import add_features
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import Feature, to_frame
from featsift.generators import decomposition
from featsift.messages import reasons
from featsift.messages.reasons import Place, Reason

FEWEST, MOST = 10, 200


@dataclass(frozen=True)
class Shortlisted(Reason):
    code = "shortlisted"
    kept = True
    place: Place

    def __str__(self) -> str:
        return f"{self.place} by its univariate score"


@dataclass(frozen=True)
class BelowUnivariateCut(Reason):
    code = "low_rank"
    place: Place
    size: int

    def __str__(self) -> str:
        return f"{self.place} by its univariate score, outside the top {self.size:,}"


def shortlist(
    data: CheckedData, filtered: pl.DataFrame, scores: pl.DataFrame, count: int | None
) -> pl.DataFrame:
    """Verdicts on the filtered columns: the best by their own score stay. A count of 0 is all."""
    names = result_frames.surviving(data, filtered).names
    if count is None:  # from the whole table's rows, so that every fold passes as many
        count = int(np.clip(data.summary.rows_used // 2, FEWEST, MOST))
    places = {name: place for place, name in enumerate(scores["feature"])}
    rows = []
    for rank, name in enumerate(sorted(names, key=lambda n: places.get(n, len(places))), 1):
        place = Place(rank, len(names))
        if name in data.keep:
            rows.append(result_frames.protected(name, "filter"))
        elif not count or rank <= count:
            rows.append(Verdict.of(name, "filter", Shortlisted(place)))
        else:
            rows.append(Verdict.of(name, "filter", BelowUnivariateCut(place, count)))
    return result_frames.verdicts(rows)


def reduced(
    data: CheckedData,
    reduction: str,
    above: int,
    count: int | None,
    standardize: bool,
    max_inputs: int | None,
) -> pl.DataFrame:
    """The definitions of the components that replace too many columns; else none."""
    if reduction == "lda":
        decomposition.require_classes(data)
    too_wide = min(data.width, max_inputs or data.width) > above and data.is_arithmetic.any()
    if reduction == "none" or not too_wide:
        return to_frame([])
    if reduction == "lda":
        return decomposition.lda(data, count, max_inputs)
    return decomposition.pca(data, count, standardize, max_inputs)


def on_reduced(data: CheckedData, features: list[Feature]) -> list[Verdict]:
    """Verdicts on the shortlisted numbers, if components replace them."""
    if not any(feature.kind == "component" for feature in features):
        return []
    return [
        Verdict.of(name, "components", reasons.ReducedToComponents(data.width))
        for name, replaced in zip(data.names, data.is_arithmetic & ~data.must_keep, strict=True)
        if replaced
    ]


def candidates(data: CheckedData, shortlist: pl.DataFrame, features: list[Feature]) -> CheckedData:
    """What the last selector chooses from."""
    passed = result_frames.surviving(data, shortlist)
    names = set(passed.names) - {verdict.feature for verdict in on_reduced(passed, features)}
    raw = [name for name in data.names if name in names]
    return add_features(data, features).only([*raw, *(feature.name for feature in features)])
