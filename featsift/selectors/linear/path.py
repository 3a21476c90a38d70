"""The best features found at every size, and the size that is chosen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.data.class_shares import count_classes, reweight
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.data.result_frames import best_first
from featsift.data.splits import subsample
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, inputs_of
from featsift.generators.protocol import name_apart
from featsift.generators.rounds import Rounds
from featsift.messages.frontier import CheaperServes
from featsift.models.additive.export import Output, decompose, find_intercepts, make_feature
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import Sample
from featsift.selection.document import plain
from featsift.selectors.frontier import BEYOND, MIN_BEYOND
from featsift.selectors.linear.exploration import Exploration
from featsift.selectors.linear.previous import Earlier
from featsift.selectors.linear.search import State
from featsift.selectors.linear.validation import Validator
from featsift.selectors.size import smallest_size

MAX_FITTED_ROWS = 200_000
REFIT_Z = 2.5  # standard errors by which a smaller set must beat one with the previous features


@dataclass(frozen=True)
class Step:
    """One size's features, the most useful first, with the shapes that they have together."""

    outputs: tuple[Output, ...]
    features: tuple[Feature, ...]
    shares: tuple[float, ...]  # of the variance of all the features
    intercepts: tuple[float, ...]
    scores: np.ndarray  # of each fold, in the run's metric

    @property
    def size(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class LinearPath:
    """The sets are of names of columns and of other sources."""

    steps: tuple[Step, ...]  # the smallest first
    chosen: Step
    metric: str
    wanted: frozenset[str]  # in the likeliest model of any size
    informative: frozenset[str]  # they say something by themselves
    failed: frozenset[str]  # they did not hold in other groups or on later rows
    outpriced: Mapping[str, CheaperServes]

    def find_step(self, features: Sequence[Feature]) -> Step:
        """The step that has these very features, which may have been saved and loaded."""
        wanted = plain([vars(each) for each in features])
        for step in self.steps:
            if step.size == len(features) and plain(list(map(vars, step.features))) == wanted:
                return step
        raise FeatsiftError(
            "the given selection's shapes are not those of this table and these settings. "
            "Pass the table and the settings that it was made with, or do not give the selection."
        )


def trace(
    validator: Validator, all_rows: CheckedData, rounds: Rounds, limits: Limits, earlier: Earlier
) -> LinearPath:
    """Search the validator's rows. The chosen shapes are then fitted on `all_rows`."""
    evaluator = validator.evaluator
    found = Exploration(validator, rounds, limits, earlier)
    found.run()
    size = _choose_size(found, REFIT_Z if earlier.outputs else validator.sample.config.size_z)
    last = size + max(MIN_BEYOND, math.ceil(BEYOND * size))
    states = [found.best[each] for each in sorted(found.best) if each <= last]
    while found.pool.rivals and states[-1].size < last and not evaluator.deadline.passed:
        if (larger := found.search.extend(states[-1])) is None:
            break
        states.append(larger)
    steps = {
        state.size: _make_step(state, validator, all_rows if state.size == size else None)
        for state in states
    }
    likeliest = found.find_likeliest().fit.terms
    return LinearPath(
        steps=tuple(steps.values()),
        chosen=steps[size],
        metric=evaluator.learner.metric.name(evaluator.data),
        wanted=frozenset([*inputs_of(likeliest), *(term.label for term in likeliest)]),
        informative=found.related,
        failed=frozenset(term.label for term in found.failed),
        outpriced=found.outpriced,
    )


def _choose_size(found: Exploration, z: float) -> int:
    """The size with the most evidence, unless a smaller one beats it by `z` on held-out rows."""
    validator = found.validator
    evaluator = validator.evaluator
    likeliest = found.find_likeliest(found.largest)
    sizes = [size for size in sorted(found.best) if size < likeliest.size]
    if not sizes or evaluator.deadline.passed:
        return likeliest.size
    results = [validator.cross_validate(found.best[size].outputs) for size in sizes]
    reference = validator.cross_validate(likeliest.outputs)
    evaluator.learner.metric.require_defined(reference.scores, evaluator.data)
    excess = [evaluator.compare(result, reference).upper(z) for result in results]
    bounds = np.r_[np.nan_to_num(excess, nan=np.inf), 0]
    bounds[:-1][[not np.isfinite(result.score) for result in results]] = np.inf
    return smallest_size([*sizes, likeliest.size], bounds, bounds.min())


def _make_step(state: State, validator: Validator, all_rows: CheckedData | None) -> Step:
    fit = state.fit
    if all_rows is not None and all_rows.height > fit.sample.data.height:
        fit = _fit_again(fit, all_rows, validator.evaluator.learner.seed)
    fit = fit.refit()
    variances = np.array([decompose(fit, term).variances[at] for term, at in state.outputs])
    order = best_first(variances)
    outputs = tuple(state.outputs[at] for at in order)
    is_late = validator.evaluator.deadline.passed
    return Step(
        outputs=outputs,
        features=tuple(name_apart(fit.sample.data, [make_feature(fit, each) for each in outputs])),
        shares=tuple((variances[order] / (variances.sum() or 1)).tolist()),
        intercepts=tuple(find_intercepts(fit).tolist()),
        scores=np.empty(0) if is_late else validator.score(state.outputs),
    )


def _fit_again(fit: AdditiveFit, all_rows: CheckedData, seed: int) -> AdditiveFit:
    """The same terms on a table that is longer than the searched sample."""
    data = subsample(all_rows.only(inputs_of(fit.terms)), MAX_FITTED_ROWS, seed)
    data = reweight(data, count_classes(all_rows))
    longer = Sample(data, np.arange(data.height), fit.sample.config, fit.sample.monotone)
    return AdditiveFit.start(longer).move_to(fit.terms)
