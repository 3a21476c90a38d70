"""Calendar parts of a timestamp, and the time between two."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.generators.protocol import Proposals, find_leaders, make_proposals

_OF_A_DAY = ("hour", "time_of_day", "minute")
_OF_A_DATE = ("weekday", "weekend", "day", "days_to_month_end", "month", "day_of_year", "year")
PARTS = {"time": _OF_A_DAY, "date": _OF_A_DATE, "datetime": (*_OF_A_DAY, *_OF_A_DATE)}
MAX_SPAN_COLUMNS = 12  # spans are made among so many columns, and from each later one to the next


@dataclass(frozen=True)
class CalendarGenerator:
    """The parts of every date and time, in the column's own zone."""

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        features = [
            Feature(
                f"{part}({column.name})",
                "calendar",
                (column.name,),
                {"part": part, "zone": column.zone},
            )
            for column in train.columns
            for part in PARTS.get(column.type, ())
        ]
        return make_proposals(train, features)


@dataclass(frozen=True)
class SpanGenerator:
    """The days between two dates or datetimes, and the hours between two times of day."""

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        features = []
        for types, unit in ((("date", "datetime"), "days"), (("time",), "hours")):
            fits = np.array([column.type in types for column in train.columns], bool)
            timed = np.flatnonzero(fits).tolist()
            leaders = find_leaders(importances, fits, MAX_SPAN_COLUMNS).tolist()
            # Columns that belong together, such as a start and an end, are mostly neighbours.
            pairs = sorted({*combinations(leaders, 2), *pairwise(timed)})
            features += [_make_span(train.take(columns=pair), unit) for pair in pairs]
        return make_proposals(train, features)


def _make_span(pair: CheckedData, unit: str) -> Feature:
    """From the first column to the second, unless that nearly always runs backwards."""
    start, end = pair.columns
    seconds = pair.in_own_units() * [86_400 if each.type == "date" else 1 for each in pair.columns]
    differences = seconds[:, 1] - seconds[:, 0]
    if (differences < 0).sum() > 4 * (differences > 0).sum():
        start, end = end, start
    return Feature(
        f"{unit}({start.name} to {end.name})",
        "span",
        (start.name, end.name),
        {"unit": unit, "zones": [start.zone, end.zone]},
    )
