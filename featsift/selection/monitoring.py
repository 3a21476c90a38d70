"""New rows against a selection's saved profile, through a sample that is drawn as they stream."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from featsift.drift import comparison
from featsift.drift.messages import NO_PROFILE, Drifted
from featsift.drift.profile import Profile
from featsift.drift.shares import Threshold
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, inputs_of
from featsift.features.types import column
from featsift.selection import rows
from featsift.selection.other_rows import NO_OTHER_ROWS, OtherRows

if TYPE_CHECKING:
    from featsift.selection.result import Selection

# A share is then known to within 0.3 points, and no alarm is about less than 2.
SAMPLED_ROWS = 100_000
GLANCED_ROWS = 2_000  # enough for gross drift
MAX_CELLS = 10_000_000
_ACCUMULATING = ("count", "times", "since_first", "sum", "distinct")
_ROW = "\0row"  # a name that no file's column has


@dataclass(frozen=True)
class Monitor:
    """The profiles of a selection's inputs, with their types and the name of its `groups`."""

    profiles: Mapping[str, Profile]
    types: Mapping[str, str]
    groups: str | None
    summaries: Collection[str] = ()  # of other rows
    totals: Collection[str] = ()  # those of the summaries that change as the record grows

    @classmethod
    def of(cls, selection: "Selection", skipped: Collection[str] = ()) -> "Monitor | None":
        """None if the selection has no profile."""
        saved = selection._profile
        names = [name for name in inputs_of(selection._chosen) if name not in skipped]
        if saved is None or not saved.keys() >= set(names):
            return None
        profiles = {name: Profile.model_validate(saved[name]) for name in names}
        derived = selection._list_derived()
        summaries = [each.name for each in derived if each.parameters.get("how") != "lookup"]
        groups = selection._settings.get("groups")
        return cls(profiles, selection._types, groups, summaries, _list_running_totals(derived))

    def measure(self, source: pl.LazyFrame, size: int, threshold: Threshold) -> pl.DataFrame:
        """The drift of each input, on a sample of at most `size` rows."""
        if not self.profiles:
            return pl.DataFrame(schema=comparison.SCHEMA)
        with rows.explained("measure drift"):
            sample = self._sample(source, size).collect(engine="streaming")
            groups = next((each for each in sample if self._is_groups(each.name)), None)
            return comparison.compare(
                sample, self.profiles, self.types, groups, threshold, self.summaries, self.totals
            )

    def _sample(self, source: pl.LazyFrame, size: int) -> pl.LazyFrame:
        """Rows drawn evenly from all of the source, in one pass and in bounded memory."""
        size = min(size, max(MAX_CELLS // len(self.profiles), GLANCED_ROWS))
        inputs = [Feature.raw(name) for name in self.profiles]
        names = source.collect_schema().names()
        copied = [name for name in names if self._is_groups(name)][:1]
        numbered = rows.computed(source, inputs, self.types, copied).with_row_index(_ROW)
        return numbered.bottom_k(size, by=column(_ROW).hash(seed=0)).sort(_ROW).drop(_ROW)

    def _is_groups(self, name: str) -> bool:
        if not isinstance(self.groups, str) or name in self.profiles:
            return False
        return name.strip().casefold() == self.groups.strip().casefold()


def _list_running_totals(derived: Sequence[Feature]) -> set[str]:
    """Counts, sums and ages over the whole past, and the features that read them."""
    totals: set[str] = set()
    for each in derived:  # each comes after those that it reads
        has_window = each.parameters.get("span") or each.parameters.get("last")
        accumulates = each.parameters.get("how") in _ACCUMULATING and not has_window
        if accumulates or not totals.isdisjoint(each.inputs):
            totals.add(each.name)
    return totals


def measure_drift(
    selection: "Selection", data: Any, others: OtherRows = NO_OTHER_ROWS
) -> tuple[pl.DataFrame, list[str]]:
    """The frame of `Selection.drift`, and what the user must be told about reading the rows."""
    unchecked = selection._derived if others.history is None and not others.related else None
    if (monitor := Monitor.of(selection, unchecked.names if unchecked else ())) is None:
        raise FeatsiftError(NO_PROFILE)
    source, notes = selection._open(data, None if unchecked else others)
    if unchecked:
        notes.append(
            "The features from other rows were not checked. For that, pass "
            f"{unchecked.describe_needs()} to drift."
        )
    return monitor.measure(source, SAMPLED_ROWS, comparison.NOTABLE), notes


def check_gross_drift(selection: "Selection", source: pl.LazyFrame) -> list[str]:
    """Warnings of gross drift in `source`.

    It takes a pass of its own: Polars buffers in memory a scan that two queries share.
    """
    if (monitor := Monitor.of(selection)) is None:
        return []
    return list_warnings(monitor.measure(source, GLANCED_ROWS, comparison.GROSS))


def list_warnings(drift: pl.DataFrame) -> list[str]:
    """A sentence for each column that drifted."""
    drifted = drift.filter("drifted").select("column", "reason")
    return [str(Drifted(*row)) for row in drifted.iter_rows()]
