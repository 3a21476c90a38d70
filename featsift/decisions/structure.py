"""Chosen features that suggest a missing `time` or `groups`, and so an optimistic score."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.messages.cautions import Caution
from featsift.messages.structure import SubjectKept, TimestampKept

FEWEST_SUBJECTS = 20
# Where more rows are alone in their level, the shuffled folds have tested unseen levels already.
MIN_RECURRING = 0.8
_LEVEL_KINDS = ("column", "count", "target_mean")
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])u?id)$|[a-z]I[Dd]$")
_FALSE_ALARM_RATE = 0.001
_MIN_ROUGHNESS = 0.25  # about 0.5 for codes, and 0 for a measure with a smooth effect


def find_unnamed_structure(data: CheckedData, features: Sequence[Feature]) -> Iterator[Caution]:
    raw = [feature.name for feature in features if feature.kind == "column"]
    timestamps = [name for name in raw if data.types[name] in ("date", "datetime")]
    if timestamps and data.time is None:
        yield TimestampKept(timestamps)
    if data.groups is not None:
        return
    keys = (f.inputs[0] for f in features if f.kind in _LEVEL_KINDS and len(f.inputs) == 1)
    for name in dict.fromkeys(keys):
        if levels := _count_subjects(data, name):
            yield SubjectKept(name, levels)
            return  # groups names one column, and this is the most useful


def _count_subjects(data: CheckedData, name: str) -> int:
    """The column's number of levels if it looks like a repeated ID, or else 0."""
    kind = data.types[name]
    values = data.X[:, data.positions([name])[0]]
    present = ~np.isnan(values)
    if kind not in ("text", "integer") or not present.any():
        return 0
    _, codes, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    if len(sizes) < FEWEST_SUBJECTS or (sizes[codes] > 1).mean() < MIN_RECURRING:
        return 0
    if _NAMED_AS_ID.search(name):
        return len(sizes)
    if kind == "text":  # a category, such as a country, has fewer levels than rows in each
        return len(sizes) if len(sizes) >= sizes.mean() else 0
    return len(sizes) if _order_says_nothing(codes, data.outcomes()[present]) else 0


def _order_says_nothing(codes: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether neighbouring whole numbers differ in their target about as much as any two.

    This tells an ID from a measure such as age. It is the F test of a mean for each level against
    one for each pair of neighbours.
    """
    levels = int(codes.max()) + 1
    outcomes = outcomes / np.abs(outcomes).max()
    by_level = _sum_squared_residuals(codes, outcomes)
    within_pairs = _sum_squared_residuals(codes // 2, outcomes) - by_level
    explained = _sum_squared_residuals(np.zeros_like(codes), outcomes) - by_level
    noise = by_level / (len(codes) - levels)
    pairs = levels // 2
    critical = scipy.stats.f.isf(_FALSE_ALARM_RATE, pairs, len(codes) - levels)
    is_rough = within_pairs - pairs * noise > _MIN_ROUGHNESS * (explained - (levels - 1) * noise)
    return bool(within_pairs > critical * pairs * noise and is_rough)


def _sum_squared_residuals(codes: np.ndarray, outcomes: np.ndarray) -> float:
    sizes = np.bincount(codes)
    return sum(np.square(y - (np.bincount(codes, y) / sizes)[codes]).sum() for y in outcomes.T)
