"""A least-squares regression that grows term by term."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.selectors.discovery.bases import Bases, Term
from featsift.selectors.discovery.response import Fixed, Response
from featsift.selectors.discovery.rows import Rows
from featsift.selectors.discovery.score_test import Effect, ScoreTest
from featsift.settings.discovery import DiscoveryConfig

_PRECISION = 1e-6  # of a prediction, in standard deviations
_DEPENDENT = 1e-8  # the share of a column's variance below which it repeats the controls


@dataclass(frozen=True)
class Design:
    """The basis functions as these rows count them."""

    bases: Bases
    rows: Rows
    config: DiscoveryConfig

    @classmethod
    def of(cls, data: CheckedData, config: DiscoveryConfig) -> "Design":
        return cls(Bases.expand(data, config), Rows.of(data, config), config)

    @cached_property
    def centred(self) -> np.ndarray:
        return self.rows.centre(self.bases.values)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each function's sum of squares."""
        return np.einsum("ij,ij->j", self.centred, self.centred)


@dataclass(frozen=True)
class Regression:
    """Never changed: each method that adds a control returns a new one."""

    design: Design
    response: Response
    controls: np.ndarray  # orthonormal, centred and weighted
    terms: tuple[Term, ...] = ()
    # What the controls explain of each basis function, and how many controls that has counted.
    _explained: list = field(default_factory=lambda: [0.0, 0])

    @classmethod
    def start(cls, design: Design, response: Response, terms: Iterable[Term] = ()) -> "Regression":
        regression = cls(design, response, np.empty((len(design.rows.weights), 0)))
        terms = tuple(terms)
        if terms:
            regression = regression.with_values(np.hstack([design.bases.compute(t) for t in terms]))
        return replace(regression, terms=terms)

    @property
    def rows(self) -> Rows:
        return self.design.rows

    @property
    def config(self) -> DiscoveryConfig:
        return self.design.config

    @property
    def size(self) -> int:
        return self.controls.shape[1]

    @cached_property
    def columns(self) -> list[int]:
        """Those that the terms use, in the order in which they entered."""
        return list(dict.fromkeys(column for term in self.terms for column in term.columns))

    @cached_property
    def outcomes(self) -> np.ndarray:
        return self.response.compute(self.controls, self.rows)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.residualize(self.outcomes)

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each outcome's residuals, allowing for the number of controls."""
        return np.square(self.residuals).sum(axis=0) / max(1, self.rows.freedom - self.size)

    def without(self, columns: Collection[int], design: Design | None = None) -> "Regression":
        """The regression on the terms that use none of these columns."""
        terms = [term for term in self.terms if set(term.columns).isdisjoint(columns)]
        return Regression.start(design or self.design, self.response, terms)

    def predict(self) -> np.ndarray:
        """The first outcome. Rounded, or the subtraction's error would let ranks recover it."""
        values = self.outcomes[:, 0]
        step = _PRECISION * (values.std() or 1.0)
        return np.round((values - self.rows.unweight(self.residuals[:, 0])) / step) * step

    def with_values(self, values: np.ndarray) -> "Regression":
        rest, _ = self._find_unexplained(values)
        return self._with_controls(rest @ _find_orthonormal_mixture(rest))

    def with_significant(self, levels: Mapping[Term, float], room: int) -> "Regression":
        """Add each term in turn if its p-value is within its level, up to `room` more controls."""
        if not levels:
            return self
        blocks = [self.design.bases.compute(term) for term in levels]
        rests, _ = self._find_unexplained(np.hstack(blocks))  # all at once, for speed
        edges = np.cumsum([block.shape[1] for block in blocks])[:-1]
        added, terms = self.controls[:, :0], []
        residuals, test = self.residuals, self.score_test
        for (term, level), rest in zip(levels.items(), np.hsplit(rests, edges), strict=True):
            rest = rest - added @ (added.T @ rest)
            directions = rest @ _find_orthonormal_mixture(rest)
            fits = added.shape[1] + directions.shape[1] <= room
            if fits and test.find_effect(directions, residuals).p_value <= level:
                terms.append(term)
                added = np.hstack([added, directions])
                residuals = residuals - directions @ (directions.T @ residuals)
                test = test.after(directions)
        return replace(self._with_controls(added), terms=(*self.terms, *terms)) if terms else self

    def with_outcomes(self, outcomes: np.ndarray) -> "Regression":
        return replace(self, response=Fixed(outcomes))

    def residualize(self, values: np.ndarray) -> np.ndarray:
        centred = self.rows.centre(values)
        return centred - self.controls @ (self.controls.T @ centred)

    def measure_unexplained(self) -> np.ndarray:
        """Each basis function's residual sum of squares."""
        explained, counted = self._explained
        loadings = self.controls[:, counted:].T.astype(np.float32) @ self.design.centred
        self._explained[:] = explained + np.square(loadings).sum(axis=0), self.size
        return self.design.lengths - self._explained[0]

    @cached_property
    def score_test(self) -> ScoreTest:
        return ScoreTest.start(self.rows).after(self.controls)

    def test(self, values: np.ndarray) -> Effect:
        """Whether these functions, given the controls, explain the residuals of any outcome."""
        rest, scales = self._find_unexplained(values)
        mixture = _find_orthonormal_mixture(rest)
        effect = self.score_test.find_effect(rest @ mixture, self.residuals)
        return effect._replace(coefficients=scales * (mixture @ effect.coefficients))

    def _with_controls(self, added: np.ndarray) -> "Regression":
        controls = np.hstack([self.controls, added])
        return replace(self, controls=controls, _explained=list(self._explained))

    def _find_unexplained(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals of the values scaled to unit length, and those scales."""
        lengths = np.sqrt(self.rows.weights @ np.square(values - values.mean(axis=0)))
        scales = 1 / np.where(lengths > 0, lengths, np.inf)
        return self.residualize(values) * scales, scales


def _find_orthonormal_mixture(residuals: np.ndarray) -> np.ndarray:
    """The matrix that mixes an orthonormal basis from these, less what is all but 0."""
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    real = variances > _DEPENDENT
    return axes[:, real] / np.sqrt(variances[real])
