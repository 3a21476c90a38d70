"""The last stage for a linear model: each chosen feature becomes a fitted shape or table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.class_shares import count_classes, reweight
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.data.splits import subsample
from featsift.errors import FeatsiftError, listed
from featsift.features.feature import Feature, inputs_of, to_frame
from featsift.generators.protocol import name_apart
from featsift.messages import reasons
from featsift.messages.cautions import Caution
from featsift.messages.outcomes import Shaped
from featsift.messages.reasons import Reason
from featsift.messages.verdict import Verdict
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.model_selection.evaluator import fit_subset
from featsift.models.additive.calibration import calibrate_intercept, weight_as_table
from featsift.models.additive.export import list_shapes, list_sources, make_feature
from featsift.models.additive.model import AdditiveModel
from featsift.models.additive.table import Table
from featsift.models.encoders.relearning import find_encoder
from featsift.models.encoders.word_score import ScoreForShape
from featsift.models.linear import fit_light_ridge
from featsift.selection import Selection
from featsift.selection.frontier import Frontier
from featsift.selectors.frontier import Tracer, list_scored_sizes, measure_points

STAGE = "shapes"


# A linear model's own codes for these of the search
CODES = {"low_rank": "redundant", "eliminated": "redundant", "overfits": "not_held_out"}


@dataclass(frozen=True)
class InTheModel(Reason):
    code = "selected"
    kept = True
    share: float | None

    def __str__(self) -> str:
        if self.share is None:
            return "is one of the shapes that were given"
        return f"improves the linear model, and has {self.share:.1%} of all the features' effect"


@dataclass(frozen=True)
class CouldUndoDirection(Reason):
    code = "redundant"

    def __str__(self) -> str:
        return "is an input of a monotone formula, whose direction a shape of its own could undo"


@dataclass(frozen=True)
class DurationsHaveNoShape(Caution):
    code = "durations_have_no_shape"
    names: Sequence[str]

    def __str__(self) -> str:
        return (
            f"A linear model cannot use the durations in {listed(self.names)}. "
            "Convert them to numbers of seconds or days."
        )


def fit_chosen(
    table: CheckedData,
    model: AdditiveModel,
    support: pl.DataFrame,
    defined: Sequence[Feature],
    limits: Limits,
    seed: int,
) -> pl.DataFrame:
    """The Definitions of the shapes of what `support` keeps, with their shares of the variance."""
    known = {name: Feature.raw(name) for name in table.names} | {f.name: f for f in defined}
    keep = table.keeping_formulas().keep
    names = dict.fromkeys([*result_frames.survivors(support), *sorted(keep)])
    wanted = [known[name] for name in names if name in known and name not in model.shapeless]
    excess = limits.find_excess(wanted, (each for each in wanted if each.name in keep))
    sources = [each for each in wanted if each not in excess]
    data = subsample(table.only(inputs_of(sources)), model.config.max_rows, seed)
    data = reweight(data, count_classes(table)) if data.height < table.height else data
    config = replace(
        model.config, max_sweeps=model.config.final_sweeps, tolerance=0, min_evidence=-np.inf
    )
    features, variances = fit_shapes(
        data, replace(model, config=config), sources, limits.max_features
    )
    shares = pl.Series(variances / (variances.sum() or 1), dtype=pl.Float64)
    return to_frame(features).with_columns(share=shares)


def fit_shapes(
    data: CheckedData, model: AdditiveModel, sources: Sequence[Feature], count: int | None = None
) -> tuple[list[Feature], np.ndarray]:
    """At most `count` features of one additive model, with their variances, the largest first."""
    if not sources:
        return [], np.empty(0)
    rows = np.arange(data.height)
    learned = (ScoreForShape.behind(f) if f.kind == ScoreForShape.kind else f for f in sources)
    fit = model.fit(*fit_subset(data, tuple(learned), rows, rows))
    shapes = list_shapes(fit, count, data.keeping_formulas().keep)
    features = [make_feature(fit, s, _list_axes(sources[s.position], data)) for s in shapes]
    return name_apart(data, features), np.array([each.fitted.variance for each in shapes])


def _list_axes(source: Feature, data: CheckedData) -> Sequence[Feature]:
    encoder = find_encoder(source)
    if isinstance(encoder, Table):
        return encoder.axes
    return [encoder.fit(data) if encoder else source]


def find_source(feature: Feature) -> Feature:
    """What the search chose, and what then became this shape. Any other feature is its own."""
    sources = list_sources(feature)
    return replace(feature, name=Table.of(*sources).name) if len(sources) > 1 else sources[0]


def map_to_sources(features: Iterable[Feature]) -> dict[str, Feature]:
    """Each source once, by the name of the first feature that was made of it."""
    firsts: dict[str, tuple[str, Feature]] = {}
    for feature in features:
        source = find_source(feature)
        firsts.setdefault(source.name, (feature.name, source))
    return dict(firsts.values())


@dataclass(frozen=True, kw_only=True)
class ShapeTracer(Tracer):
    """The frontier of the sources, with the shapes fitted again for each of its sets."""

    model: AdditiveModel

    def trace(self, chosen: Sequence[Feature], others: Sequence[Feature]) -> Frontier:
        data, sources = self.evaluator.data, list(map_to_sources(chosen).values())
        barred = self.model.shapeless.union(each.name for each in sources)
        others = [each for each in others if each.name not in barred]
        nested = super().trace(sources, others)
        sizes, points = nested.sizes, nested.points
        if sizes and len(data.classes) > 2:  # where a source can give several features
            sizes = list(range(sizes[0], sizes[-1] + len(chosen) - len(sources) + 1))
            scored = list_scored_sizes(sizes[0], sizes[-1], len(chosen))
            points = measure_points(lambda size: self._score(nested, size), scored)
        scored = [point.size for point in points]
        sets = [
            fit_shapes(data, self.model, nested.get_subset(size), size)[0]
            for size in sizes
            if (size <= self.model.config.max_listed_sizes or size in scored)
            and size != len(chosen)
            and not self.evaluator.deadline.passed
        ]
        return Frontier.of([*sets, chosen], data.types, data.costs, nested.metric, points)

    def _score(self, nested: Frontier, size: int) -> np.ndarray:
        learner = self.evaluator.learner
        if self.evaluator.deadline.passed or not isinstance(learner.model, AdditiveModel):
            return np.empty(0)
        downstream = learner.model.downstream or learner.by_default(fit_light_ridge).fit
        model = replace(learner.model, downstream=downstream, max_shapes=size)
        folds = replace(self.evaluator, learner=replace(learner, model=model))
        return folds.cross_validate([tuple(nested.get_subset(size))] * len(folds.splits)).scores


def restate(
    verdicts: Iterable[Verdict], data: CheckedData, model: AdditiveModel, noise: frozenset[str]
) -> Iterator[Verdict]:
    """The search's verdicts, with the codes that a linear model gives its dropped columns."""
    for verdict in verdicts:
        name = verdict.feature
        if data.types.get(name) == "duration":
            yield Verdict.of(name, STAGE, reasons.UnusableType("duration"))
        elif name in model.shapeless:
            yield Verdict.of(name, STAGE, CouldUndoDirection())
        elif name in noise and verdict.code in (reasons.LikeNoise.code, reasons.NoSignal.code):
            yield verdict._replace(code="noise")
        else:
            yield verdict._replace(code=CODES.get(verdict.code, verdict.code))


def decide(
    shapes: pl.DataFrame,
    features: Sequence[Feature],
    support: Sequence[Verdict],
    defined: Sequence[Feature],
    data: CheckedData,
    limits: Limits,
) -> pl.DataFrame:
    """The deciding Verdicts: the shapes are kept, and what the search chose is not itself."""
    keep = data.keeping_formulas().keep
    _require_shapes(features, keep)
    shares = shapes["share"] if "share" in shapes.columns else [None] * len(features)
    verdicts: dict[str, Verdict] = {}
    for feature, share in zip(features, shares, strict=True):
        source = find_source(feature).name
        is_forced = source in keep and source not in verdicts
        reason = reasons.NamedInKeep() if is_forced else InTheModel(share)
        verdicts.setdefault(source, Verdict.of(source, STAGE, Shaped(feature.name)))
        verdicts[feature.name] = Verdict.of(feature.name, STAGE, reason)
    known = {each.name: each for each in defined}
    for verdict in support:
        name = verdict.feature
        if verdict.kept and name not in verdicts:
            broken = limits.find_broken([*features, known.get(name, Feature.raw(name))])
            verdicts[name] = Verdict.of(name, STAGE, broken or reasons.LeftOutOfOverride())
        verdicts.setdefault(name, verdict)
    return result_frames.verdicts(verdicts.values())


def _require_shapes(features: Sequence[Feature], keep: frozenset[str]) -> None:
    """Refuse given shapes that are none, or that lack one for a name in `keep`."""
    for feature in features:
        if find_source(feature) is feature:
            raise FeatsiftError(
                f"shapes has {feature.name!r}, which is no fitted shape or table. To have one "
                "fitted, override feature_definitions or refit_support instead."
            )
    if lacking := sorted(keep - {find_source(each).name for each in features}):
        raise FeatsiftError(
            f"shapes has no shape of {lacking[0]!r}, which keep names. Remove it from keep, or "
            "compute shapes with that setting."
        )


def list_warnings(data: CheckedData) -> list[Caution]:
    durations = [name for name in data.names if data.types[name] == "duration"]
    return [DurationsHaveNoShape(durations)] if durations else []


def require_own_table(selection: Selection, data: CheckedData) -> Sequence[Feature]:
    """The shapes of a selection that may have been given, and must be of this very table."""
    is_linear = selection.settings.get("model") == "linear"
    if not is_linear or selection._data["fingerprint"] != data.summary.fingerprint:
        raise FeatsiftError(
            "the given selection's shapes are not those of this table and these settings. "
            "Pass the table and the settings that it was made with, or do not give the selection."
        )
    return selection._chosen


def find_intercept(data: CheckedData, features: Sequence[Feature]) -> float:
    """The intercept for the whole table, even if `max_rows` drew more of a rare class."""
    margins = np.zeros(data.height)
    for values in compute_for_training(data, features):
        margins += values.to_numpy()
    return calibrate_intercept(weight_as_table(data), margins)
