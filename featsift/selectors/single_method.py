"""From one method's ranking, verdicts or new columns to the verdicts that make a selection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, from_frame, inputs_of
from featsift.messages import cautions, reasons
from featsift.messages.cautions import Caution
from featsift.messages.reasons import Place, Reason
from featsift.model_selection import signal
from featsift.model_selection.capacity import with_best_capacity
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.subsampling import make_quick
from featsift.models import linear
from featsift.schemas import Ranking, Verdicts
from featsift.schemas.validation import validated
from featsift.selection import Selection
from featsift.selectors import conclusion, forward, univariate
from featsift.selectors.frontier import Tracer
from featsift.selectors.impurity import has_importances
from featsift.settings import PRESETS, Settings
from featsift.settings.auto import AutoConfig
from featsift.settings.registry import look_up, method_hint
from featsift.stats.correlation import explained_share

STAGE = "ranking"
SIGNAL_LEVEL = 0.02
SIGNAL_Z = 2.5
ROWS_PER_COLUMN = 50  # with more, a ranking is hardly biased by having seen the test rows

# A method run again on other rows: its frame, and the definitions of its new features.
Repeat = Callable[[CheckedData], tuple[pl.DataFrame, list[Feature]]]
Rejection = Callable[[Place], Reason]  # why a feature below the cut is dropped


def checked_result(method: str, result: Any) -> pl.DataFrame:
    """What the node named by `method` gave, which may be the user's own node, or none at all."""
    if result is None:
        hint = f" It is a preset: set preset to {method!r}." if method in PRESETS else ""
        raise FeatsiftError(f"no method named {method!r}.{hint or method_hint(method)}")
    if not isinstance(result, pl.DataFrame) or not {"rank", "kept"} & set(result.columns):
        raise FeatsiftError(
            f"method {method!r} gives neither a Ranking nor Verdicts.{method_hint('')}"
        )
    return validated(result, Ranking if "rank" in result.columns else Verdicts, method)


def conclude(
    data: CheckedData,
    result: pl.DataFrame,
    evaluator: Evaluator,
    warnings: Sequence[str],
    settings: Settings,
    *,
    defined: Sequence[Feature] = (),
    stages: Sequence[Sequence[Verdict]] = (),
    repeat: Repeat | None = None,
) -> Selection:
    """The Selection from a Ranking or Verdicts of the columns and of the `defined` features."""
    method = str(settings.method)
    known = {name: Feature.raw(name) for name in data.names} | {f.name: f for f in defined}
    data.usable(name for name in result["feature"] if name not in known)  # refuses unknown names
    result = result.filter(pl.col("feature").is_in(list(known)))
    notes = list(_advise(data, settings, result))
    evaluator = make_quick(evaluator)
    if not look_up(method).linear:
        ranked = result["feature"] if "rank" in result.columns else result_frames.survivors(result)
        leaders = tuple(known[name] for name in ranked[: forward.MAX_FEATURES])
        evaluator = with_best_capacity(evaluator, AutoConfig(), [leaders] * len(evaluator.splits))
    p_values = univariate.compute_p_values(data, "f")
    has_signal = signal.has_signal(evaluator, p_values, SIGNAL_LEVEL, SIGNAL_Z)
    if "rank" in result.columns:
        cut = _Cut(data, result, defined, evaluator, settings, repeat)
        last = result_frames.verdicts(cut.verdicts(has_signal))
        notes += cut.notes
        evaluator = cut.evaluator
    elif "score" in result.columns or defined:
        last = result
    else:
        strength = explained_share(data)[data.positions(result["feature"])]
        last = result.with_columns(score=pl.Series(strength, nan_to_null=True))
    named = {*last["feature"], *(v.feature for stage in stages for v in stage if not v.kept)}
    rest = [Verdict.of(n, STAGE, reasons.NotInResults(method)) for n in known if n not in named]
    return conclusion.conclude(
        data,
        defined,
        [*stages, rest],
        last,
        [*warnings, *notes],
        settings,
        evaluator.workers,
        has_signal,
        method,
        tracer=Tracer(evaluator),
    )


def on_components(definitions: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """Verdicts that keep each component that has values, the largest first."""
    rows, wanted = [], set(values.columns)
    for name, inputs, share in definitions.select("feature", "inputs", "share").iter_rows():
        if name in wanted:
            rows.append(Verdict.of(name, "components", reasons.Component(len(inputs), share)))
    return result_frames.verdicts(rows)


def on_inputs(data: CheckedData, definitions: pl.DataFrame) -> list[Verdict]:
    """Why no raw column is a feature beside the components."""
    used, rows = set(inputs_of(from_frame(definitions))), []
    for name, is_number in zip(data.names, data.is_arithmetic, strict=True):
        reason: Reason
        if name in used:
            reason = reasons.ReducedToComponents(data.width)
        elif is_number:
            reason = reasons.NoRoomInComponents()
        else:
            reason = reasons.NotANumber()
        rows.append(Verdict.of(name, "components", reason))
    return rows


class _Cut:
    """A ranking is cut at `max_features`, else by its own rule, else by held-out error."""

    def __init__(
        self,
        data: CheckedData,
        ranking: pl.DataFrame,
        defined: Sequence[Feature],
        evaluator: Evaluator,
        settings: Settings,
        repeat: Repeat | None,
    ) -> None:
        self.data = data
        self.ranking = ranking
        self.settings = settings
        self.repeat = repeat
        self.method = look_up(str(settings.method))
        self.evaluator = evaluator
        if self.method.linear:
            learner = evaluator.learner.by_default(linear.fit_light_ridge)
            self.evaluator = replace(evaluator, learner=learner)
        self.order = self._ordered(ranking, defined)
        self.notes: list[Caution] = []

    def verdicts(self, has_signal: bool) -> Iterator[Verdict]:
        chosen, reject = self._choose(has_signal)
        usable = {feature.name for feature in self.order}
        rows = self.ranking.select("feature", "score").iter_rows()
        for rank, (name, score) in enumerate(rows, 1):
            place = Place(rank, self.ranking.height, self.settings.method, score)
            reason: Reason
            if name in self.data.keep:
                reason = reasons.NamedInKeep()
            elif name in chosen:
                reason = reasons.TopRanked(place)
            elif name in usable or reject is reasons.NoSignal:
                reason = reject(place)
            else:
                reason = reasons.Unused(place)
            yield Verdict.of(name, STAGE, reason)

    def _choose(self, has_signal: bool) -> tuple[set[str], Rejection]:
        """The names to keep, and the reason for dropping the others."""
        names = [feature.name for feature in self.order]
        settings = self.settings
        has_rule = self.ranking.schema.get("kept") == pl.Boolean
        passing = set(result_frames.survivors(self.ranking)) if has_rule else set(names)
        if limit := settings.max_features:
            top = names[: limit - len(self.data.keep)]
            if failing := [name for name in top if name not in passing]:
                self.notes.append(cautions.KeptAgainstRule(self.method.name, failing))
            return set(top), partial(reasons.BelowMaxFeatures, limit=limit)
        by_rule = has_rule or (settings.lasso_alpha and self.method.sparse)
        if not has_signal and (settings.preset == "staged" or not by_rule):
            return set(), reasons.NoSignal
        if by_rule:
            return passing, self._explain_rule()
        count, is_guess = forward.choose_size(self.evaluator, self.order, self._make_fold_ranker())
        rejection = reasons.BelowUntriedCut if is_guess else reasons.BelowHeldOutCut
        return set(names[:count]), partial(rejection, size=count)

    def _explain_rule(self) -> Rejection:
        """Why a method that keeps columns by a rule of its own does not keep one."""
        if self.settings.method == "stability_scores" and "threshold" in self.ranking.columns:
            return partial(reasons.Unstable, threshold=self.ranking["threshold"][0])
        if self.settings.method == "univariate_scores":
            return partial(reasons.NotSignificant, rate=self.settings.false_discovery_rate)
        return reasons.RejectedByMethod

    def _make_fold_ranker(self) -> forward.Ranker | None:
        """How each fold ranks again, unless the rows are plenty or the ranking is not our own."""
        if self.data.height >= ROWS_PER_COLUMN * max(self.data.width, self.ranking.height):
            return None
        if self.evaluator.deadline.passed:
            return None
        if repeat := self.repeat:
            names = [feature.name for feature in self._ordered(*repeat(self.data))]
            if names == [feature.name for feature in self.order]:
                return lambda rows: self._ordered(*repeat(rows))
        if self.data.width > self.data.height / 5 and not self.evaluator.deadline.passed:
            self.notes.append(cautions.GivenRanking())
        return None

    def _ordered(self, ranking: pl.DataFrame, defined: Sequence[Feature]) -> list[Feature]:
        """The features that can be chosen, best first, less the columns that are kept anyway."""
        new = {feature.name: feature for feature in defined}
        return [
            new.get(name) or Feature.raw(name)
            for name, score in ranking.select("feature", "score").iter_rows()
            if name not in self.data.keep and score is not None and not np.isnan(score)
            if score or not self.method.sparse
        ]


def _advise(data: CheckedData, settings: Settings, result: pl.DataFrame) -> Iterator[Caution]:
    """What the user of a single method must be told about its result."""
    method = str(settings.method)
    if method == "impurity_importance":
        yield cautions.ImpurityBias()
    if method == "linear_coefficients" and result.height >= data.height - 1:
        yield cautions.Underdetermined(result.height, data.height)
    if method == "stability_scores" and settings.lasso_alpha and not settings.stability_method:
        yield cautions.NoFalsePickBound()
    if settings.preset == "staged" and "kept" in result.columns and settings.univariate_count != 0:
        yield cautions.Prescreened(method)
    if settings.estimator is not None and (others := _without_estimator(method, settings)):
        yield cautions.EstimatorNotUsed(others)


def _without_estimator(method: str, settings: Settings) -> list[str]:
    """This method, or those that it is made of, if they have a model of their own or none."""
    if method == "consensus_ranking":
        return [
            n for part in settings.consensus_methods for n in _without_estimator(part, settings)
        ]
    if method == "stability_scores" and settings.stability_method:
        return _without_estimator(settings.stability_method, settings)
    if method == "impurity_importance":
        return [] if has_importances(settings.estimator) else [method]
    return [method] if look_up(method).ignores_estimator else []
