"""Chosen features that suggest a missing `time` or `groups`, and so an optimistic score."""

from collections.abc import Iterator, Sequence

from featsift.data.dataset import CheckedData
from featsift.data.subjects import find_subjects
from featsift.features.feature import Feature, inputs_of
from featsift.messages.cautions import Caution
from featsift.messages.structure import RepeatedId, TimestampKept


def find_unnamed_structure(data: CheckedData, features: Sequence[Feature]) -> Iterator[Caution]:
    """With `time`, the user predicts the future of known subjects, so neither needs a change."""
    if data.time is not None or not features:
        return
    if timestamps := list_timestamps(data, features):
        yield TimestampKept(timestamps)
    if (subjects := find_subjects(data, inputs_of(features))) and subjects.explained:
        yield RepeatedId(subjects.column)


def list_timestamps(data: CheckedData, features: Sequence[Feature]) -> list[str]:
    """The dates and datetimes that are features as they are."""
    raw = [feature.name for feature in features if feature.kind == "column"]
    return [name for name in raw if data.types.get(name) in ("date", "datetime")]
