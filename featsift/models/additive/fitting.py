"""Backfitting: each term in turn is smoothed against what the others leave (Hastie and Tibshirani).

That is slow to part correlated columns, so the straight parts of all curves are fitted together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.execution.budget import get_deadline
from featsift.models.additive.likelihood import Likelihood
from featsift.models.additive.smoothing import interpolate, move, smooth
from featsift.models.additive.terms import Term
from featsift.settings.linear import AdditiveConfig

_MAX_HALVINGS = 4
_STALE = 0.15  # the relative change in the rows' curvature at which a Gram matrix is made again
_TINY = 1e-12
_VARIANCES = (1e-6, 1e4)  # of a standardised slope: it stays finite even for separable classes


@dataclass(frozen=True, eq=False)
class FittedTerm:
    term: Term
    values: np.ndarray  # a row for each cell and a column for each margin, centred on the rows

    @property
    def variance(self) -> float:
        return float((self.term.shares @ np.square(self.values)).sum())

    def predict(self, codes: np.ndarray) -> np.ndarray:
        return interpolate(*self.term.locate(codes), self.values)


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """The margins are the sum of the intercepts and the terms."""

    terms: Sequence[FittedTerm]
    intercepts: np.ndarray
    margins: np.ndarray  # of the training rows
    likelihood: Likelihood
    noise: float  # the variance of a number's errors, as a share of its own; 1 for classes
    information: float  # of all rows together, about a margin


class Sweep:
    """The quadratic approximation of the loss that one pass over the terms lowers."""

    def __init__(self, likelihood: Likelihood, margins: np.ndarray, noise: float) -> None:
        self.curvature = likelihood.measure_curvature(margins)
        residuals = likelihood.targets - likelihood.predict(margins)
        self.gradient = residuals * likelihood.weights[:, None]
        self.change = np.zeros_like(margins)
        self.noise = noise


def backfit(
    train: CheckedData, terms: Sequence[Term], likelihood: Likelihood, config: AdditiveConfig
) -> AdditiveFit:
    """`terms` has one for each column of the data.

    Tables go first. So they take up their axes' own effects, whose shapes may then be spared.
    """
    max_step = config.max_step if likelihood.is_classes else np.inf
    intercepts, size = likelihood.find_intercepts(), likelihood.weights.sum()
    smoothers = [
        _Smoother(term, codes, len(intercepts), max_step, config)
        for term, codes in zip(terms, train.X.T, strict=True)
    ]
    lines = _Lines([each for each in smoothers if each.term.line is not None], likelihood, max_step)
    tables = [each for each in smoothers if len(each.term.axes) > 1]
    parts: list[_Smoother | _Lines] = [*tables, lines, *(s for s in smoothers if s not in tables)]
    margins = np.tile(intercepts, (train.height, 1))
    loss, noise = likelihood.measure_loss(margins), 1.0
    for number in range(config.max_sweeps):
        sweep, before = Sweep(likelihood, margins, noise), [part.values for part in parts]
        for part in parts:
            part.update(sweep, number)
        freedom = sum(part.freedom for part in parts)
        for _ in range(
            _MAX_HALVINGS
        ):  # Newton's step may overshoot, but shrinking may cost a little
            lower = likelihood.measure_loss(margins + sweep.change)
            if not likelihood.is_classes or lower < loss + freedom:
                break
            sweep.change /= 2
            for part, values in zip(parts, before, strict=True):
                part.values = (part.values + values) / 2
        margins, loss = margins + sweep.change, lower
        if not likelihood.is_classes:
            noise = min(1.0, 2 * loss / max(size - freedom - 1, size / 10))
        moved = (sweep.curvature @ np.square(sweep.change)).sum() / noise
        if moved < config.tolerance * size or get_deadline().passed:
            break

    lines.fold_into_members()
    means = [each.term.shares @ each.values for each in smoothers]
    fitted = [FittedTerm(s.term, s.values - mean) for s, mean in zip(smoothers, means, strict=True)]
    information = float(sweep.curvature.sum() / noise)
    intercepts = intercepts + lines.values[0] + sum(means)
    return AdditiveFit(fitted, intercepts, margins, likelihood, noise, information)


def try_term(term: Term, codes: np.ndarray, sweep: Sweep) -> tuple[float, np.ndarray]:
    """The log Bayes factor of a further term, and its value on each row, with the others fixed."""
    cells, strengths = term.locate(codes), np.zeros(len(term.penalties))
    zeros = np.zeros((term.size, sweep.gradient.shape[1]))
    values, _, evidence, _ = smooth(
        *cells, sweep.curvature, sweep.gradient, zeros, term.penalties, strengths, sweep.noise, True
    )
    return evidence, interpolate(*cells, values)


class _Smoother:
    """One term's values while they are fitted."""

    def __init__(
        self, term: Term, codes: np.ndarray, outputs: int, max_step: float, config: AdditiveConfig
    ) -> None:
        self.term = term
        self.cells = term.locate(codes)
        self.values = np.zeros((term.size, outputs))
        self.freedom = 0.0
        self._max_step = max_step
        self._min_evidence = -np.inf if term.line is None else config.min_evidence
        self._strengths = np.zeros(len(term.penalties))
        self._evidence = -np.inf

    def update(self, sweep: Sweep, number: int) -> None:
        """A curve that has no bend is tried again only in the sweeps 1, 3, 7 and so on."""
        if self._evidence < self._min_evidence and not self.freedom and number & (number + 1):
            return
        from_scratch = self._evidence <= max(self._min_evidence, 0)
        rows = (*self.cells, sweep.curvature, sweep.gradient)
        values, sizes, self._evidence, freedom = smooth(
            *rows, self.values, self.term.penalties, self._strengths, sweep.noise, from_scratch
        )
        if self._evidence < self._min_evidence:
            if not self.freedom:
                return
            values[:], freedom = sizes @ values / sizes.sum(), 1.0
        self.freedom = freedom - 1
        if self.term.direction:  # the last cell, for a missing value, is free
            values[:-1, 0] = scipy.optimize.isotonic_regression(
                values[:-1, 0], weights=sizes[:-1] + _TINY, increasing=self.term.direction > 0
            ).x
        self.values = move(*rows, sweep.change, self.values, values, self._max_step)


class _Lines:
    """The intercept and the slopes of all curves, by ridge regression."""

    def __init__(
        self, members: Sequence[_Smoother], likelihood: Likelihood, max_step: float
    ) -> None:
        self.members = members
        self.values = np.zeros(
            (1 + len(members), likelihood.targets.shape[1])
        )  # a level, then slopes
        self.freedom = 0.0
        self._outputs = likelihood.outputs
        self._max_step = max_step
        self._variance = 1 / max(1, len(members))  # of the slopes' prior
        self._curvature = np.zeros(len(likelihood.weights))  # that `_gram` was made with
        self._design = np.empty((len(members), len(likelihood.weights)))
        for at, member in enumerate(members):
            assert member.term.line is not None
            self._design[at] = interpolate(*member.cells, member.term.line)[:, 0]

    def update(self, sweep: Sweep, number: int) -> None:
        curvature = sweep.curvature
        if np.abs(curvature - self._curvature).sum() > _STALE * curvature.sum():
            self._curvature, means = curvature, self._design @ curvature / curvature.sum()
            weighted = (self._design - means[:, None]) * np.sqrt(curvature)
            self._gram = weighted @ weighted.T
            self._sizes, self._directions = np.linalg.eigh(self._gram)
        means = self._design @ curvature / curvature.sum()
        total = sweep.gradient.sum(axis=0)
        step = self._design @ sweep.gradient - np.outer(means, total) + self._gram @ self.values[1:]
        step = self._solve(step, sweep.noise) - self.values[1:] if self.members else step
        level = total / curvature.sum() - means @ step
        shift = self._design.T @ step + level
        share = min(1.0, self._max_step / (np.sqrt(np.square(shift).mean()) + _TINY))
        self.values = self.values + share * np.vstack([level, step])
        sweep.change += share * shift
        sweep.gradient -= curvature[:, None] * (share * shift)

    def fold_into_members(self) -> None:
        for member, slopes in zip(self.members, self.values[1:], strict=True):
            member.values = member.values + member.term.line * slopes

    def _solve(self, scores: np.ndarray, noise: float) -> np.ndarray:
        """The slopes, after which their variance takes one of MacKay's fixed-point steps."""
        sizes = self._sizes.clip(0)
        precisions = sizes + noise / self._variance
        slopes = self._directions @ (self._directions.T @ scores / precisions[:, None])
        self.freedom = float((sizes / precisions).sum())
        variance = np.square(slopes).sum() / (self._outputs * self.freedom + _TINY)
        self._variance = float(np.clip(variance, *_VARIANCES))
        return slopes
