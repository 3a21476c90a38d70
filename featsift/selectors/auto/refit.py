"""A refit: the previous features stay, unless their signal is gone or others clearly win."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import Verdict
from featsift.data.limits import Limits
from featsift.features.feature import Feature
from featsift.messages import reasons
from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.messages.text import counted
from featsift.model_selection.evaluator import CVResult, Evaluator
from featsift.selectors.auto.path import rank_by_vote
from featsift.selectors.auto.previous import PreviousFeatures
from featsift.selectors.auto.relevance import Relevance
from featsift.settings.auto import AutoConfig
from featsift.stats.differences import Difference

STAGE = "previous"


LISTED = 10  # dropped features in the warning, and again added ones


@dataclass(frozen=True)
class Stays(Reason):
    code = "selected"
    kept = True
    importance_share: float

    def __str__(self) -> str:
        return (
            f"was in the previous selection, and nothing clearly beats it; it has "
            f"{self.importance_share:.1%} of the model's importance"
        )


@dataclass(frozen=True)
class Enters(Reason):
    code = "selected"
    kept = True
    gain: float
    alone: bool

    def __str__(self) -> str:
        who = "it lowers" if self.alone else "with the other new features it lowers"
        return f"new since the previous selection: {who} the held-out error by {self.gain:.1%}"


@dataclass(frozen=True)
class NoClearGain(Reason):
    code = "previous"

    def __str__(self) -> str:
        return "a fresh selection would keep it, but it does not clearly beat the previous features"


@dataclass(frozen=True)
class SignalGone(Reason):
    code = "signal_gone"

    def __str__(self) -> str:
        return (
            "was in the previous selection, but no test shows an effect of its own now, and the "
            "held-out error is not clearly higher without it"
        )


@dataclass(frozen=True)
class Replaced(Reason):
    code = "replaced"
    by: str | None  # None if the new features won together
    gain: float

    @property
    def related(self) -> str | None:
        return self.by

    def __str__(self) -> str:
        winner = f"`{self.by}` in its place lowers" if self.by else "the new features lower"
        return f"was in the previous selection, but {winner} the held-out error by {self.gain:.1%}"


@dataclass(frozen=True)
class ChangedSincePrevious(Caution):
    code = "changed_since_previous"
    previous_count: int
    dropped: Mapping[str, Reason | str]
    added: Mapping[str, Reason | str]

    def __str__(self) -> str:
        stay = self.previous_count - len(self.dropped)
        before = counted(self.previous_count, "feature")
        sentences = [f"Of the previous selection's {before}, {stay:,} stay{'s' * (stay == 1)}."]
        for verb, changes in (("Dropped", self.dropped), ("Added", self.added)):
            shown = list(changes.items())[:LISTED]
            sentences += [f"{verb} {name!r}: {reason}." for name, reason in shown]
            if len(changes) > LISTED:
                sentences.append(f"{verb} {len(changes) - LISTED:,} more: see decisions.")
        return " ".join(sentences)


def refit(
    evaluator: Evaluator,
    previous: PreviousFeatures,
    support: pl.DataFrame,
    defined: Sequence[Feature],
    relevance: Relevance,
    elimination: pl.DataFrame,
    limits: Limits,
    config: AutoConfig,
) -> pl.DataFrame:
    """`support` has the verdicts of a fresh search, whose features challenge the previous ones."""
    data = evaluator.data.keeping_formulas()
    known = {name: Feature.raw(name) for name in data.names}
    known |= {each.name: each for each in (*defined, *previous.features)}
    fresh = [known[name] for name in result_frames.survivors(support) if name in known]
    forced = [each for name, each in known.items() if name in data.keep]
    held = list(dict.fromkeys([*forced, *previous.features]))
    search = _Search(replace(evaluator, data=data, refit=False), held, limits, config)
    says_all = not fresh or len(fresh) in elimination.filter("sufficient")["rank"]
    suspects = _find_suspects(data.names, previous, fresh, says_all, relevance, config)

    search.drop_unneeded(suspects)
    search.meet_limits()
    challengers = [each for each in fresh if each not in held]
    for challenger in challengers[: config.max_tested]:  # the rest can only win together
        search.challenge(challenger)
    search.challenge_together(fresh)
    search.drop_unneeded(suspects)

    shares = search.measure_importances()
    outcomes: dict[str, Reason] = {each.name: NoClearGain() for each in challengers}
    outcomes |= {name: Stays(share) for name, share in shares.items()}
    outcomes |= search.changes
    outcomes |= {each.name: reasons.NamedInKeep() for each in forced}
    verdicts = {name: Verdict.of(name, STAGE, reason) for name, reason in outcomes.items()}
    rows = [verdicts.pop(name) for name in sorted(shares, key=lambda name: -shares[name])]
    rest = [each for each in result_frames.verdicts_in(support) if each.feature not in outcomes]
    return result_frames.verdicts([*rows, *verdicts.values(), *rest])


def _find_suspects(
    names: Sequence[str],
    previous: PreviousFeatures,
    fresh: Sequence[Feature],
    says_all: bool,
    relevance: Relevance,
    config: AutoConfig,
) -> list[Feature]:
    """The previous features that must prove that they are needed.

    One that the fresh search dropped must if that search's features say all there is to say, or if
    an input shows no effect by itself. One that it kept must only if an input has lost its effect.
    """
    quiet = {name for name, p in zip(names, relevance.p_values, strict=True) if p >= config.level}
    quiet -= relevance.through.keys()
    faded = quiet if previous.associated is None else quiet & previous.associated

    def is_suspect(feature: Feature) -> bool:
        if feature in fresh:
            return not faded.isdisjoint(feature.inputs)
        return says_all or not quiet.isdisjoint(feature.inputs)

    return [each for each in reversed(previous.features) if is_suspect(each)]


def describe_changes(previous: PreviousFeatures, support: pl.DataFrame) -> list[Caution]:
    """A warning of what the refit dropped and added, if it changed anything."""
    verdicts = {each.feature: each for each in result_frames.verdicts_in(support)}
    before = [each.name for each in previous.features]
    if not before and not previous.unavailable:
        return []
    dropped: dict[str, Reason | str] = dict(previous.unavailable)
    for name in before:
        if name not in verdicts:
            dropped[name] = reasons.LeftOutOfOverride()
        elif not verdicts[name].kept:
            dropped[name] = verdicts[name].reason
    added = {name: v.reason for name, v in verdicts.items() if v.kept and name not in before}
    count = len(before) + len(previous.unavailable)
    return [ChangedSincePrevious(count, dropped, added)] if dropped or added else []


class _Search:
    """`held` has the features so far, and `changes` says why each one last came or went."""

    def __init__(
        self, evaluator: Evaluator, held: list[Feature], limits: Limits, config: AutoConfig
    ) -> None:
        self.evaluator = evaluator
        self.held = held
        self.limits = limits
        self.config = config
        self.changes: dict[str, Reason] = {}
        self._first = frozenset(held)

    def drop_unneeded(self, suspects: Sequence[Feature]) -> None:
        for suspect in suspects:
            if suspect in self.held and suspect.name not in self.evaluator.data.keep:
                without = [each for each in self.held if each != suspect]
                if self._measure_gain(self.held, without).lower(self.config.gain_z) <= 0:
                    self.held = without
                    self.changes[suspect.name] = SignalGone()

    def meet_limits(self) -> None:
        """The limits may be tighter than they were."""
        if broken := self.limits.find_broken(self.held):
            left = self._evict(self.held)
            self.changes |= {each.name: broken for each in self.held if each not in left}
            self.held = left

    def challenge(self, challenger: Feature) -> None:
        """To take a free place it must pay, as any new feature; to take another's, clearly win."""
        if self.evaluator.deadline.passed:
            return
        trial = self._evict([*self.held, challenger], spared=[challenger])
        if self.limits.find_broken(trial):
            return
        z = self.config.gain_z if len(trial) > len(self.held) else self.config.z
        if self._measure_gain(trial, self.held).lower(z) > self.config.tolerance:
            self._adopt(trial, challenger.name)

    def challenge_together(self, fresh: Sequence[Feature]) -> None:
        """If the fresh features clearly win, they keep beside them those that do no harm."""
        config = self.config
        fresh = self._evict(fresh)
        gain = self._measure_gain(fresh, self.held)
        if self.held and gain.lower(config.z) <= config.tolerance:
            return
        both = self._evict(list(dict.fromkeys([*fresh, *self.held])), spared=fresh)
        does_harm = self._measure_gain(fresh, both).lower(config.z) > config.tolerance
        self._adopt(fresh if does_harm else both, None)

    def measure_importances(self) -> dict[str, float]:
        shares = np.mean(self._fit(self.held).importances, axis=0).tolist()
        return dict(zip((each.name for each in self.held), shares, strict=True))

    def _adopt(self, trial: list[Feature], winner: str | None) -> None:
        gain = self.evaluator.compare(self._fit(self.held), self._fit(trial))  # as messages say it
        for feature in (*self.held, *trial):
            if feature not in trial:
                is_new = feature not in self._first
                lost = NoClearGain() if is_new else Replaced(winner, gain.mean)
                self.changes[feature.name] = lost
            elif feature in self._first:
                self.changes.pop(feature.name, None)
            elif feature not in self.held:
                self.changes[feature.name] = Enters(gain.mean, alone=bool(winner))
        self.held = trial

    def _evict(self, features: Sequence[Feature], spared: Sequence[Feature] = ()) -> list[Feature]:
        """Without the least useful, as many as the limits require."""
        if not self.limits.find_broken(features):
            return list(features)
        keep = self.evaluator.data.keep
        forced = (each for each in features if each in spared or each.name in keep)
        order = rank_by_vote(self.evaluator, self._fit(features), 1, self.config)
        excess = self.limits.find_excess((features[at] for at in order), forced)
        return [each for each in features if each not in excess]

    def _measure_gain(self, trial: Sequence[Feature], reference: Sequence[Feature]) -> Difference:
        return self.evaluator.measure_shortfall(self._fit(reference), self._fit(trial))

    def _fit(self, features: Sequence[Feature]) -> CVResult:
        subsets = [tuple(features)] * len(self.evaluator.splits)
        return self.evaluator.cross_validate(subsets, importances=True)
