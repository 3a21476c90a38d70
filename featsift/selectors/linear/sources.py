"""What a shape can be fitted to: columns, and the features that the generators offer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample_rows
from featsift.data.target import winsorize
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.feature import Feature
from featsift.generators.categories import CrossGenerator, TargetMeanGenerator
from featsift.generators.protocol import Proposals, propose_all
from featsift.generators.rounds import Rounds
from featsift.generators.screening import screen
from featsift.models.additive.export import decompose
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import Sample, Source
from featsift.models.encoders.target_mean import TargetMean
from featsift.selectors.linear.screen import Screen
from featsift.stats.correlation import pearson, ranks

MAX_CELLS = 10_000_000  # rows times sources, beyond which only the best by themselves are searched
FEWEST_SEARCHED = 500
PAIR_ROWS = 1000
PAIR_CELLS = 3_000_000
SAME_ORDER = 0.99
MAX_PAIRS = 16
SHARE_OF_BEST_COLUMN = 0.25
MAX_ENCODINGS = 40  # from each generator
FEWEST_VALUES = 6  # of a column in arithmetic. One with fewer is a flag or a code, for a table
FEWEST_GROUPS = 200  # among fewer, some pair of the groups' own traits would fit by chance
COMMONEST_SHARE = 0.7
FEWEST_SEASON_DAYS = 700
_SEASONS = ("month", "day_of_year")
_SECONDS_IN_A_DAY = 86_400
_TIME_UNITS = {"date": "days", "datetime": "days", "time": "hours"}


@dataclass(frozen=True)
class Pool:
    """The sources, and for each the number of candidates that it was picked among."""

    rivals: dict[Source, int] = field(default_factory=dict)

    def adding(self, sources: Sequence[Source], rivals: int = 0) -> "Pool":
        count = max(rivals, len(sources)) + len(self.rivals)
        return self._join(sources, count)

    def adding_plain(self, sources: Sequence[Source]) -> "Pool":
        """With sources that no screen picked."""
        return self._join(sources, min(self.rivals.values(), default=len(sources)))

    def filter(self, stays: Callable[[Source], bool]) -> "Pool":
        return Pool({source: count for source, count in self.rivals.items() if stays(source)})

    def _join(self, sources: Sequence[Source], count: int) -> "Pool":
        names = {each.name for each in self.rivals}
        new = {each.name: each for each in sources if each.name not in names}
        return Pool(self.rivals | dict.fromkeys(new.values(), count))


def check_settings(data: CheckedData, monotone: Mapping[str, int]) -> None:
    """Refuse directions and kept columns that no shape can honour."""
    formulas = [formula.name for formula in data.formulas]
    aside = {verdict.feature: verdict for verdict in data.set_aside}
    for name in (*monotone, *sorted(data.keep)):
        if data.types.get(name) == "duration":
            raise FeatsiftError(
                f"{name!r} holds durations, which have no shape. Convert it to a number of "
                "seconds or days."
            )
    for name in monotone:
        if name in aside and aside[name].code != "constant":
            raise FeatsiftError(
                f"monotone names {name!r}, which gets no shape: {aside[name].reason}. "
                "Remove it from monotone."
            )
        if name == data.target:
            raise FeatsiftError(f"monotone names the target {name!r}. Name a column to shape.")
        if name not in (*data.names, *formulas, *aside):
            hint = did_you_mean(name, [*data.names, *formulas]) or " Name a column or a formula."
            raise FeatsiftError(f"monotone names {name!r}, and no column has that name.{hint}")
        if data.types.get(name) == "text":
            raise FeatsiftError(
                f"monotone names {name!r}, whose levels have no order. Code them as numbers, and "
                "leave it out of categorical; or remove it from monotone."
            )
    if monotone and len(data.classes) > 2:
        raise FeatsiftError(
            f"monotone needs a target that can rise or fall, and {data.target!r} has "
            f"{len(data.classes)} classes. Unset monotone, or use task 'regression'."
        )
    for formula in data.formulas:
        bound = [name for name in formula.inputs if name in monotone]
        if bound and formula.name not in monotone:
            raise FeatsiftError(
                f"the formula {formula.name!r} reads {bound[0]!r}, and could undo its direction. "
                f"Give {formula.name!r} a direction in monotone too, or remove one of them."
            )


def list_columns(data: CheckedData) -> list[Source]:
    """Every column that is a category or can be read as a number."""
    sources: list[Source] = []
    for column in data.columns:
        if unit := _TIME_UNITS.get(column.type):
            how = {"unit": unit, "zone": column.zone}
            sources.append(Feature(column.name, "elapsed", (column.name,), how))
        elif column.type != "duration":
            sources.append(Feature.raw(column.name))
    return sources


def list_direct(sample: Sample, rounds: Rounds) -> Pool:
    """The columns, the user's formulas, calendar parts and spans."""
    data = sample.data
    times = [name for name in data.names if data.types[name] in _TIME_UNITS]
    free = replace(data.only(name for name in times if name not in sample.monotone), formulas=())
    made = propose_all(rounds.direct, free, -np.arange(free.width), 0).candidates
    lasting = [each for each in cast(list[Feature], made) if not _is_passing_season(each, data)]
    sources = [*list_columns(data), *data.formulas, *lasting]
    return Pool(dict.fromkeys(sources, len(sources)))


def _is_passing_season(feature: Feature, data: CheckedData) -> bool:
    """Whether it is a season, in too few years to tell it from a trend that will not recur."""
    if data.time is None or feature.parameters.get("part") not in _SEASONS:
        return False
    days = data.only(feature.inputs).in_own_units()
    days = days if data.types[feature.inputs[0]] == "date" else days / _SECONDS_IN_A_DAY
    return bool(np.nanmax(days) - np.nanmin(days) < FEWEST_SEASON_DAYS)


def narrow(start: AdditiveFit, pool: Pool) -> Pool:
    """Of a very wide table, the sources that say most by themselves, and those to keep."""
    sample = start.sample
    most = max(FEWEST_SEARCHED, MAX_CELLS // len(sample.train))
    sources = list(pool.rivals)
    if len(sources) <= most:
        return pool
    screens = (Screen(sample, sources[at : at + most]) for at in range(0, len(sources), most))
    scores = np.concatenate([each.score(start) for each in screens])
    keep = sample.data.keeping_formulas().keep
    scores[[source.name in keep for source in sources]] = np.inf
    return Pool(
        {sources[at]: pool.rivals[sources[at]] for at in np.sort(best_first(scores)[:most])}
    )


def add_generated(
    pool: Pool, pilot: AdditiveFit, alone: Mapping[str, float], rounds: Rounds, seed: int
) -> Pool:
    """With pairs, nested formulas and encodings of the columns that matter most.

    Those are the `pilot` model's, then the ones with the most evidence `alone`. A monotone column
    is part of none, or the model as a whole could go against its direction.
    """
    sample = pilot.sample
    data = sample.data.only(
        name for name in sample.data.names if name in alone and name not in sample.monotone
    )
    if not data.width:
        return pool
    data = data if data.classes else replace(data, y=winsorize(data.y))
    importances = np.array([alone[name] for name in data.names])
    importances = importances / (np.abs(importances).max() or 1) - 1
    for term in pilot.terms:
        if term.label in data.types:
            importances[data.positions([term.label])] = decompose(pilot, term).variances.sum()

    encodings = _list_encodings(data, importances, rounds)
    rows = subsample_rows(data, np.arange(data.height), PAIR_ROWS, seed)
    measures = np.flatnonzero([_is_measure(values) for values in data.X.T[:, rows]])
    if sample.unit_count < FEWEST_GROUPS:
        measures = np.array([at for at in measures if not sample.is_trait(data.X[:, at])], np.intp)
    part, importances = data.take(rows, measures), importances[measures]
    nested = propose_all(rounds.nested, part, importances, 0).candidates
    pairs = propose_all(rounds.pairs, part, importances, PAIR_CELLS // max(len(rows), PAIR_ROWS))
    screened = screen(part, pairs, pilot.residuals[rows], MAX_PAIRS, SHARE_OF_BEST_COLUMN)
    found = cast(list[Source], [*screened.passed, *nested, *screened.runners_up])
    wider = pool.adding(encodings).adding(found, len(pairs.candidates))
    return wider.filter(lambda each: each in pool.rivals or not _repeats_input(sample, each, rows))


def _repeats_input(sample: Sample, source: Source, rows: np.ndarray) -> bool:
    """Whether it orders the rows as one of its columns does, whose own shape then says as much."""
    numbers = [Feature.raw(name) for name in source.inputs if sample.data.types[name] != "text"]
    values = ranks(np.column_stack([sample.compute(each)[rows] for each in (source, *numbers)]))
    return bool(numbers) and bool(
        (np.abs(pearson(values[:, :1], values[:, 1:])) > SAME_ORDER).any()
    )


def _is_measure(values: np.ndarray) -> bool:
    """Whether it has enough values, and none in most rows, for arithmetic to make sense."""
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) >= FEWEST_VALUES and counts.max() <= COMMONEST_SHARE * len(values)


def allows_tables(rounds: Rounds) -> bool:
    return any(isinstance(each, CrossGenerator) for each in rounds.categories)


def _list_encodings(data: CheckedData, importances: np.ndarray, rounds: Rounds) -> list[Source]:
    """A target mean says no more than a category's own shape does, unless it is cross-fitted."""
    generators = [
        each
        for each in rounds.categories
        if not isinstance(each, TargetMeanGenerator) or each.cross_fit
    ]
    proposals: Proposals = propose_all(generators, data, importances, MAX_ENCODINGS)
    candidates = cast(list[Source], proposals.candidates)
    return [each for each in candidates if not isinstance(each, TargetMean) or each.cross_fit]
