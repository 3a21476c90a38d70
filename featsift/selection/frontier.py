"""The frontier: nested sets of features, one of each size, with their scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import polars as pl

from featsift.features.costs import sum_prices
from featsift.features.feature import Feature, from_record, inputs_of


class Point(NamedTuple):
    """The mean score of one size over the folds, and its standard deviation."""

    size: int
    score: float
    spread: float | None


class WithheldSet(NamedTuple):
    """A set that was saved without its definitions, since they need the values of `columns`."""

    size: int
    features: list[str]
    cost: float
    columns: list[str]


@dataclass(frozen=True)
class Frontier:
    features: tuple[Feature, ...]  # the most useful first
    entry_sizes: tuple[int, ...]  # for each feature, the size of the smallest set that has it
    types: Mapping[str, str]  # of their inputs
    costs: Mapping[str, float]
    metric: str
    points: tuple[Point, ...]  # of the sizes that were scored
    withheld: tuple[WithheldSet, ...] = field(default=(), kw_only=True)  # not among `sizes`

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
        costs = {size: self.measure_cost(size) for size in subsets}
        for each in self.withheld:
            subsets[each.size], costs[each.size] = each.features, each.cost
        subsets = dict(sorted(subsets.items()))
        return tabulate(subsets, [costs[size] for size in subsets], self.points, self.metric)

    def withhold(self, columns: Collection[str]) -> Self:
        """The frontier with only the names and the cost of each set that reads such a column."""
        withheld = {each.size: each for each in self.withheld}
        for size in self.sizes:
            subset = self.get_subset(size)
            if needed := [name for name in inputs_of(subset) if name in columns]:
                names = [each.name for each in subset]
                withheld[size] = WithheldSet(size, names, self.measure_cost(size), needed)
        in_order = tuple(withheld[size] for size in sorted(withheld))
        return replace(self._without_sizes(withheld), withheld=in_order)

    def _without_sizes(self, sizes: Collection[int]) -> Self:
        """The sets are nested, so these are the largest."""
        entries = zip(self.features, self.entry_sizes, strict=True)
        left = {feature: size for feature, size in entries if size not in sizes}
        return replace(self, features=tuple(left), entry_sizes=tuple(left.values()))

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
            **({"withheld": [each._asdict() for each in self.withheld]} if self.withheld else {}),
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
            withheld=tuple(
                WithheldSet(*(each[key] for key in WithheldSet._fields))
                for each in saved.get("withheld", ())
            ),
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
