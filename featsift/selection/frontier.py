"""The frontier: nested sets of features, one of each size, with their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from featsift.features.costs import sum_prices
from featsift.features.feature import Feature, from_record, inputs_of


class Point(NamedTuple):
    """The mean score of one size over the folds, and its standard deviation."""

    size: int
    score: float
    spread: float | None


@dataclass(frozen=True)
class Frontier:
    features: tuple[Feature, ...]  # the most useful first
    entry_sizes: tuple[int, ...]  # for each feature, the size of the smallest set that has it
    types: Mapping[str, str]  # of their inputs
    costs: Mapping[str, float]
    metric: str
    points: tuple[Point, ...]  # of the sizes that were scored

    @property
    def sizes(self) -> list[int]:
        return sorted(set(self.entry_sizes))

    def get_subset(self, size: int) -> list[Feature]:
        """The largest set of at most this many features."""
        entries = zip(self.features, self.entry_sizes, strict=True)
        return [feature for feature, entry_size in entries if entry_size <= size]

    def list_definitions(self) -> list[Feature]:
        """Every feature of every set."""
        return list(self.features)

    def measure_cost(self, size: int) -> float:
        return sum_prices(inputs_of(self.get_subset(size)), self.costs)

    def to_frame(self) -> pl.DataFrame:
        subsets = {size: [each.name for each in self.get_subset(size)] for size in self.sizes}
        costs = [self.measure_cost(size) for size in subsets]
        return tabulate(subsets, costs, self.points, self.metric)

    def to_document(self, chosen: Sequence[Feature]) -> dict[str, Any]:
        """The chosen features are defined elsewhere in the file."""
        entries = zip(self.features, self.entry_sizes, strict=True)
        return {
            "metric": self.metric,
            "entries": [{"feature": each.name, "size": size} for each, size in entries],
            "points": [point._asdict() for point in self.points],
            "others": [vars(each) for each in self.features if each not in chosen],
            "inputs": self.types,
            "costs": self.costs,
        }

    @classmethod
    def from_document(cls, saved: Mapping[str, Any], chosen: Sequence[Feature]) -> "Frontier":
        known = {each.name: each for each in (*chosen, *map(from_record, saved["others"]))}
        return cls(
            features=tuple(known[entry["feature"]] for entry in saved["entries"]),
            entry_sizes=tuple(entry["size"] for entry in saved["entries"]),
            types=saved["inputs"],
            costs=saved["costs"],
            metric=saved["metric"],
            points=tuple(Point(p["size"], p["score"], p["spread"]) for p in saved["points"]),
        )


def tabulate(
    subsets: Mapping[int, Sequence[str]],
    costs: Sequence[float],
    points: Sequence[Point],
    metric: str,
) -> pl.DataFrame:
    """A row for each size. Between two scored sizes, the score is interpolated."""
    sets = pl.DataFrame(
        {"size": list(subsets), "features": list(subsets.values()), "cost": costs},
        {"size": pl.Int64, "features": pl.List(pl.String), "cost": pl.Float64},
    )
    scored = pl.DataFrame(
        [tuple(point) for point in points],
        {"size": pl.Int64, "score": pl.Float64, "spread": pl.Float64},
        orient="row",
    )
    return sets.join(scored, on="size", how="left", maintain_order="left").select(
        "size",
        "features",
        pl.col("score", "spread").interpolate(),
        "cost",
        measured=pl.col("score").is_not_null(),
        metric=pl.lit(metric),
    )
