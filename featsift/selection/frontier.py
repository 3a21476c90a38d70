"""The frontier: a set of features for each size, with its score."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from featsift.features.costs import Costs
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
    """A name may have another definition in each set, as a linear model's fitted shapes do."""

    sets: tuple[tuple[Feature, ...], ...]  # the smallest first; in each, the most useful first
    types: Mapping[str, str]  # of their inputs
    costs: Costs
    metric: str
    points: tuple[Point, ...]  # of the sizes that were scored
    withheld: tuple[WithheldSet, ...] = ()  # not among `sizes`

    @classmethod
    def of(
        cls,
        sets: Iterable[Sequence[Feature]],
        types: Mapping[str, str],
        costs: Costs,
        metric: str,
        points: Iterable[Point] = (),
    ) -> Self:
        """Of several sets of one size, the last counts. `types` and `costs` may be the table's."""
        by_size = {len(subset): tuple(subset) for subset in sets if subset}
        whole = cls(
            tuple(by_size[size] for size in sorted(by_size)), {}, costs, metric, tuple(points)
        )
        inputs = inputs_of(whole.list_definitions())
        return replace(
            whole,
            types={name: types[name] for name in inputs},
            costs=costs.restrict(inputs),
        )

    @property
    def sizes(self) -> list[int]:
        return [len(subset) for subset in self.sets]

    @cached_property
    def is_nested(self) -> bool:
        """Whether each set is a part of the next, with the same definitions in the same order."""
        return all(map(_is_part, self.sets, self.sets[1:]))

    def get_subset(self, size: int) -> list[Feature]:
        """The largest set of at most this many features."""
        return list(next((each for each in reversed(self.sets) if len(each) <= size), ()))

    def list_definitions(self) -> list[Feature]:
        """Every feature of every set. Unless the sets are nested, a name may recur."""
        sets = self.sets[-1:] if self.is_nested else self.sets
        return [each for subset in sets for each in subset]

    def measure_cost(self, size: int) -> float:
        return self.costs.sum(inputs_of(self.get_subset(size)))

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
        sets = tuple(subset for subset in self.sets if len(subset) not in withheld)
        return replace(self, sets=sets, withheld=in_order)

    def to_document(self, chosen: Sequence[Feature]) -> dict[str, Any]:
        """Nested sets define each feature once, and the chosen ones elsewhere in the file."""
        features = self.list_definitions() if self.is_nested else []
        entry_sizes = {each.name: len(subset) for subset in reversed(self.sets) for each in subset}
        saved: dict[str, Any] = {
            "metric": self.metric,
            "entries": [{"feature": f.name, "size": entry_sizes[f.name]} for f in features],
            "points": [point._asdict() for point in self.points],
            "others": [vars(each) for each in features if each not in chosen],
            "inputs": self.types,
            "costs": self.costs.prices,
        }
        if self.costs.sources:
            saved["sources"] = self.costs.sources
        if self.withheld:
            saved["withheld"] = [each._asdict() for each in self.withheld]
        if not self.is_nested:
            saved["sets"] = [[vars(each) for each in subset] for subset in self.sets]
        return saved

    @classmethod
    def from_document(cls, saved: Mapping[str, Any], chosen: Sequence[Feature]) -> Self:
        if saved.get("sets"):
            sets = [tuple(map(from_record, subset)) for subset in saved["sets"]]
        else:
            known = {each.name: each for each in (*chosen, *map(from_record, saved["others"]))}
            entries = saved["entries"]
            sets = nest([known[e["feature"]] for e in entries], [e["size"] for e in entries])
        return cls(
            sets=tuple(sets),
            types=saved["inputs"],
            costs=Costs(saved["costs"], saved.get("sources", {})),
            metric=saved["metric"],
            points=tuple(Point(p["size"], p["score"], p["spread"]) for p in saved["points"]),
            withheld=tuple(
                WithheldSet(*(each[key] for key in WithheldSet._fields))
                for each in saved.get("withheld", ())
            ),
        )


def nest(features: Sequence[Feature], entry_sizes: Sequence[int]) -> list[tuple[Feature, ...]]:
    """Nested sets, given for each feature the size of the smallest set that has it."""
    entries = list(zip(features, entry_sizes, strict=True))
    return [
        tuple(feature for feature, entry_size in entries if entry_size <= size)
        for size in sorted(set(entry_sizes))
    ]


def _is_part(smaller: Sequence[Feature], larger: Sequence[Feature]) -> bool:
    names = {each.name for each in smaller}
    return [each for each in larger if each.name in names] == list(smaller)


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
