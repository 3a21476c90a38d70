"""Does a column of categories have unseen levels, or the known ones in other shares?"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from featsift.drift import messages
from featsift.drift.bloom import BloomFilter
from featsift.drift.profile import Levels, digest_level
from featsift.drift.shares import Finding, Shift, Threshold, find_largest
from featsift.features.identifiers import MANY_LEVELS, may_identify

_CHECKS = 3  # unseen levels, one level's share, and several levels' share together
_ABSENT = "\0"  # starts the digest of a level that no new row has, and whose name is so unknown


class LevelCheck:
    """Compares present values with saved levels, at these effective sample sizes.

    Its findings go to terminals and logs, so they only count levels that may identify people.
    """

    def __init__(
        self, name: str, values: pl.Series, fitted: Levels, fitted_rows: float, new_rows: float
    ) -> None:
        self._fitted = fitted
        self._sizes = (fitted_rows, new_rows)
        counts = (
            values.alias("level").value_counts().sort("count", "level", descending=[True, False])
        )
        self._shares = {level: count / len(values) for level, count in counts.iter_rows()}
        self._is_secret = (
            bool(fitted.digests)
            or fitted.count > MANY_LEVELS
            or any(may_identify(name, levels) for levels in (fitted.shares, self._shares))
        )
        self._listed, self._ceiling = _list_fitted(fitted, self._shares)
        self._unlisted = [level for level in self._shares if level not in self._listed]
        self._unseen = self._unlisted
        expected = fitted.unseen
        if fitted.others is not None:
            others = BloomFilter.decode(fitted.others)
            self._unseen = [level for level in self._unlisted if level not in others]
            expected *= 1 - others.false_positive_rate  # as many unseen levels will pass for seen
        share = min(math.fsum(self._shares[level] for level in self._unseen), 1.0)
        self.unseen = Shift(expected, share, fitted.unseen_rows, new_rows)

    def measure_distance(self) -> float:
        """The total variation distance, with the unlisted levels pooled."""
        return self._pool_fallen()[1].difference

    def find_change(self, threshold: Threshold) -> Finding | None:
        threshold = threshold.split(_CHECKS)
        unseen = self.unseen
        if unseen.new > unseen.fitted and threshold.is_met(unseen):
            change: messages.Change = messages.UnseenLevels(
                unseen.fitted, unseen.new, self._name(self._unseen)
            )
            return Finding(change, unseen)
        if single := find_largest(self._list_single_levels(), threshold):
            return single
        names, shift = self._pool_fallen()
        change = messages.ChangedLevels(self._name(names), shift.fitted, shift.new)
        # A level is known only if it occurred, so its first row is no evidence of its share.
        discounted = max(shift.fitted - len(names) / shift.fitted_rows, shift.new)
        shift = replace(shift, fitted=discounted)
        return Finding(change, shift) if threshold.is_met(shift) else None

    def _name(self, levels: list[str]) -> messages.LevelNames:
        return len(levels) if self._is_secret else levels

    def _list_single_levels(self) -> Iterator[Finding]:
        tries = math.log(2 * self._fitted.count)
        for level, share in self._listed.items():
            new = self._shares.get(level, 0.0)
            change = messages.ChangedLevels(self._name([level]), share, new)
            yield Finding(change, Shift(share, new, *self._sizes, tries))
        ceiling = self._ceiling
        for level in self._unlisted[:1]:
            if (new := self._shares[level]) > ceiling:
                rise = messages.RareLevelRose(self._name([level]), ceiling, new)
                yield Finding(rise, Shift(ceiling, new, *self._sizes, tries))

    def _pool_fallen(self) -> tuple[list[str], Shift]:
        """The listed levels that fell, as one. It shows many small changes that add up."""
        fitted = self._listed
        names = [level for level, share in fitted.items() if self._shares.get(level, 0) < share]
        before = min(math.fsum(fitted[level] for level in names), 1.0)
        after = math.fsum(self._shares.get(level, 0) for level in names)
        # The data picked this set, among all sets of at most so many levels.
        count = self._fitted.count
        tries = min(count * math.log(2), len(fitted) * math.log(count + 1))
        return names, Shift(before, after, *self._sizes, tries)


def _list_fitted(fitted: Levels, present: Iterable[str]) -> tuple[dict[str, float], float]:
    """The commonest fitted levels' shares, and a bound on the share of any other."""
    if not fitted.digests:
        return fitted.shares, fitted.largest_other
    names = {digest_level(level): level for level in reversed(list(present))}  # the commonest wins
    shares = {names.get(key, _ABSENT + key): share for key, share in fitted.digests.items()}
    return shares, min(shares.values()) if fitted.count > len(shares) else 0.0
