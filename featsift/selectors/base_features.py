"""The base features, and the account of how they were chosen that a selection gives."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.messages import reasons
from featsift.messages.verdict import Verdict

STAGE = "base"


class Account(NamedTuple):
    """What the stages before the base features found. It changes no later choice."""

    verdicts: Mapping[str, Verdict]  # on every column, in the order of the ranking
    has_signal: bool = True
    associated: frozenset[str] | None = None  # the columns with a clear effect by themselves
    noise: frozenset[str] = frozenset()  # those that failed every test

    def to_saved(self) -> dict[str, Any]:
        return {
            "verdicts": [list(each.in_words()) for each in self.verdicts.values()],
            "has_signal": self.has_signal,
            "associated": None if self.associated is None else sorted(self.associated),
            "noise": sorted(self.noise),
        }

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> "Account":
        verdicts = {row[0]: Verdict(*row) for row in saved["verdicts"]}
        associated = None if saved["associated"] is None else frozenset(saved["associated"])
        return cls(verdicts, saved["has_signal"], associated, frozenset(saved["noise"]))


class BaseFeatures(list[str]):
    """The names, with their `account`.

    The selection depends on the ranking only through this list. So if a plain list is given in its
    place, nothing is ranked.
    """

    def __init__(self, names: Iterable[str], account: Account) -> None:
        super().__init__(names)
        self.account = account


def get_account(data: CheckedData, base: Sequence[str]) -> Account | None:
    """None, unless the list came with an account that is true of it and of this table."""
    if not isinstance(base, BaseFeatures) or base.account.verdicts.keys() != set(data.names):
        return None
    kept = {name for name, verdict in base.account.verdicts.items() if verdict.kept}
    return base.account if kept == set(base) else None


def explain_cut(
    data: CheckedData,
    base: Sequence[str],
    ranking: pl.DataFrame | None = None,
    has_signal: bool = True,
    noise: Collection[str] = (),
) -> dict[str, Verdict]:
    """Why each column is or is not a base feature. `noise` has those that failed every test."""
    places = {} if ranking is None else dict(ranking.select("feature", "rank").iter_rows())
    chosen, verdicts = set(data.usable(base)), {}
    free, ranked = chosen - data.keep, [n for n in data.usable(places) if n not in data.keep]
    by_rank = bool(places and chosen) and free == set(ranked[: len(free)])
    for name in data.usable([*places, *data.names]):
        place = reasons.Place(places.get(name), data.width)
        reason: reasons.Reason
        if name in chosen:
            reason = reasons.BaseFeature(place)
        elif not chosen and not has_signal:
            reason = reasons.NoSignal(place)
        elif by_rank and name in noise:
            reason = reasons.LikeNoise(place)
        elif by_rank:
            reason = reasons.BelowBaseCut(place, len(chosen))
        else:
            reason = reasons.NotInGivenBase(place)
        verdicts[name] = Verdict.of(name, STAGE, reason)
    return verdicts
