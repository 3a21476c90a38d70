"""An additive model that grows and shrinks a term at a time, by penalised Newton steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from featsift.models.additive.likelihood import Likelihood
from featsift.models.additive.posterior import Posterior, Prior, constrain, factorize
from featsift.models.additive.terms import Block, Sample, Term

FIRST_VARIANCE = 0.3  # of a new coefficient, as a share of the noise's
ENTRY_UPDATES = 4  # of a new term's prior variances
MAX_REFITS = 3
STEADY_NOISE = 0.2  # a relative change
NEWTON_STEPS = 6
MAX_HALVINGS = 8
CONVERGED = 0.05  # a fall in the negative log posterior that is not worth another step
STALE_WEIGHTS = 0.15  # the relative change in the rows' weights at which the Gram is made again
_LEAST_INFORMED = 0.02  # the least prior variance, times the information of all rows
_LARGEST_VARIANCE = {True: 50.0, False: 1e4}  # for classes, which may be separable, and numbers
_FLAT = 1e4  # the prior variance of the intercept


class Offer(NamedTuple):
    """What a term would add to a model."""

    block: Block
    evidence: float  # the log Bayes factor; for a table, that of its interaction alone
    variances: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray
    gram: np.ndarray  # its coefficients against the model's, then against its own


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """The first coefficient is the intercept. Each block's follow in turn."""

    sample: Sample
    likelihood: Likelihood
    blocks: tuple[Block, ...]
    design: scipy.sparse.csr_array  # a column of ones, then the cells of each block
    curvature: np.ndarray  # the rows' weights in `gram`
    gram: np.ndarray
    variances: np.ndarray
    coefficients: np.ndarray  # a column for each margin
    noise: float = 1.0

    @classmethod
    def start(cls, sample: Sample) -> AdditiveFit:
        """The model without terms."""
        likelihood = Likelihood.of(sample.data, sample.train, sample.weights)
        intercepts = likelihood.find_intercepts()[None, :]
        ones = np.ones((len(sample.train), 1))
        curvature = likelihood.measure_curvature(ones @ intercepts)
        gram = np.full((1, 1), curvature.sum())
        design = scipy.sparse.csr_array(ones)
        return cls(sample, likelihood, (), design, curvature, gram, np.full(1, _FLAT), intercepts)

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(block.term for block in self.blocks)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each block's coefficients are."""
        return _cut(block.width for block in self.blocks)

    @cached_property
    def margins(self) -> np.ndarray:
        return self.sum_terms(self.coefficients)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.likelihood.targets - self.likelihood.predict(self.margins)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior.of(self.gram / self.noise, self.variances)

    @cached_property
    def evidence(self) -> float:
        """The log marginal likelihood by Laplace's approximation, up to a constant."""
        cost = self._measure_cost(self.coefficients, self.margins)
        cost += self.sample.size * np.log(self.noise) / 2
        return -cost - self.likelihood.outputs * self.posterior.log_shrinkage / 2

    def measure_terms(self) -> np.ndarray:
        """The evidence for each term given the others, by the Savage–Dickey ratio."""
        evidence = np.zeros(len(self.blocks))
        for at, span in enumerate(self.spans):
            if span.stop > span.start:
                scales = np.sqrt(self.variances[span])[:, None]
                root = factorize(self.posterior.covariance[span, span] / (scales * scales.T))
                whitened = scipy.linalg.solve_triangular(
                    root, self.coefficients[span] / scales, lower=True
                )
                shrinkage = self.likelihood.outputs * np.log(root.diagonal()).sum()
                evidence[at] = np.square(whitened).sum() / 2 + shrinkage
        return evidence

    def consider(self, term: Term) -> Offer:
        """What the term would add if all the coefficients were fitted again."""
        block = self.sample.make_block(term)
        weighted = _weigh(block.transposed, self.curvature)
        across = self._to_coefficients((block.basis.T @ (weighted @ self.design).toarray()).T)
        own = block.basis.T @ ((weighted @ block.design) @ block.basis)
        shared = across.T @ (self.posterior.covariance @ across) / self.noise
        information = (own - shared) / self.noise
        scores = block.basis.T @ (block.transposed @ self._weighted_residuals)
        scores = (scores - across.T @ self._newton_step) / self.noise
        whole = np.arange(block.width)
        evidence, variances, means, covariance = self._estimate(block, information, scores, whole)
        if term.is_table:
            evidence -= self._estimate(block, information, scores, np.flatnonzero(block.is_main))[0]
        return Offer(block, evidence, variances, means, covariance, np.vstack([across, own]))

    def add(self, offer: Offer) -> AdditiveFit:
        """The model with that term, which must have been considered by this very model."""
        across = offer.gram[: len(self.gram)]
        return replace(
            self,
            blocks=(*self.blocks, offer.block),
            design=scipy.sparse.hstack([self.design, offer.block.design], format="csr"),
            gram=np.block([[self.gram, across], [offer.gram.T]]),
            variances=np.r_[self.variances, offer.variances],
            coefficients=np.vstack([self.coefficients, np.zeros_like(offer.coefficients)]),
        ).refit()

    def remove(self, terms: Iterable[Term]) -> AdditiveFit:
        gone = set(terms)
        stays = [True, *(block.term not in gone for block in self.blocks)]
        kept = np.repeat(stays, [1, *(block.width for block in self.blocks)])
        cells = np.repeat(stays, [1, *(len(block.basis) for block in self.blocks)])
        return replace(
            self,
            blocks=tuple(block for block in self.blocks if block.term not in gone),
            design=self.design[:, cells],
            gram=self.gram[np.ix_(kept, kept)],
            variances=self.variances[kept],
            coefficients=self.coefficients[kept],
        ).refit()

    def move_to(self, terms: Iterable[Term]) -> AdditiveFit:
        """The model with exactly these terms."""
        wanted = list(terms)
        surplus = set(self.terms).difference(wanted)
        fit = self.remove(surplus) if surplus else self
        for term in wanted:
            if term not in fit.terms:
                fit = fit.add(fit.consider(term))
        return fit

    def refit(self) -> AdditiveFit:
        """Fit the coefficients and their variances, again while the noise's estimate jumps."""
        fit = self
        for _ in range(MAX_REFITS):
            noise, fit = fit.noise, fit._update()
            if abs(np.log(fit.noise / noise)) < STEADY_NOISE:
                break
        return fit

    def _update(self) -> AdditiveFit:
        """Fit the coefficients, estimate the variances from them, and fit them again."""
        fit = self._descend()
        covariance = fit.posterior.covariance
        noise = fit.noise
        if not fit.likelihood.is_classes:
            freedom = (1 - covariance.diagonal() / fit.variances).sum()
            noise = 2 * fit.likelihood.measure_loss(fit.margins) / max(fit.sample.size - freedom, 1)
        variances = fit._make_prior(fit.blocks).update(
            fit.variances[1:], fit.coefficients[1:], covariance[1:, 1:]
        )
        fit = replace(fit._reweigh(), variances=np.r_[_FLAT, variances], noise=noise)
        return fit._descend()

    def _descend(self) -> AdditiveFit:
        """Newton's method, with each step halved until it lowers the cost."""
        covariance = self.posterior.covariance
        coefficients, margins = self.coefficients, self.margins
        cost = self._measure_cost(coefficients, margins)
        for _ in range(NEWTON_STEPS if self.likelihood.is_classes else 1):
            goal = coefficients + covariance @ self._find_gradient(coefficients, margins)
            step = constrain(goal, covariance, self._constraints)[0] - coefficients
            shift = self.sum_terms(step)
            for share in 0.5 ** np.arange(MAX_HALVINGS):
                fall = cost - self._measure_cost(
                    coefficients + share * step, margins + share * shift
                )
                if fall >= 0:
                    coefficients, margins = coefficients + share * step, margins + share * shift
                    cost -= fall
                    break
            if fall < CONVERGED:
                break
        fit = replace(self, coefficients=coefficients)
        vars(fit).update(posterior=self.posterior, margins=margins)  # these still hold
        return fit

    def _reweigh(self) -> AdditiveFit:
        curvature = self.likelihood.measure_curvature(self.margins)
        if np.abs(curvature - self.curvature).sum() <= STALE_WEIGHTS * curvature.sum():
            return self
        cells = (_weigh(self.design.T.tocsr(), curvature) @ self.design).toarray()
        gram = self._to_coefficients(self._to_coefficients(cells).T)
        return replace(self, curvature=curvature, gram=gram)

    def _estimate(
        self, block: Block, information: np.ndarray, scores: np.ndarray, used: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The evidence, prior variances, means and covariance of some of a block's coefficients."""
        information, scores = information[np.ix_(used, used)], scores[used]
        if not len(used):
            return 0.0, np.empty(0), scores, information
        prior = self._make_prior([block])
        prior = prior._replace(families=prior.families[used], prices=prior.prices[used])
        variances = np.full(len(used), FIRST_VARIANCE * self.noise)
        for _ in range(ENTRY_UPDATES):
            covariance = Posterior.of(information, variances).covariance
            variances = prior.update(variances, covariance @ scores, covariance)
        covariance, shrinkage = Posterior.of(information, variances)
        free = covariance @ scores
        coefficients, lost = constrain(free, covariance, block.constraints[:, used])
        evidence = ((scores * free).sum() - prior.outputs * shrinkage) / 2 - lost
        return float(evidence), variances, coefficients, covariance

    def _make_prior(self, blocks: Iterable[Block]) -> Prior:
        families = [np.empty(0, np.intp)]
        bends = [np.empty(0, bool)]
        for block in blocks:
            families.append(block.families + max(each.max(initial=0) for each in families) + 1)
            bends.append(block.is_bend)
        return Prior(
            np.concatenate(families),
            np.concatenate(bends) * self.sample.config.bend_price,
            smallest=_LEAST_INFORMED * self.noise / self.curvature.sum(),
            largest=_LARGEST_VARIANCE[self.likelihood.is_classes],
            outputs=self.likelihood.outputs,
        )

    @cached_property
    def _constraints(self) -> np.ndarray:
        return scipy.linalg.block_diag(
            np.empty((0, 1)), *(block.constraints for block in self.blocks)
        )

    @cached_property
    def _weighted_residuals(self) -> np.ndarray:
        return self.residuals * self.likelihood.weights[:, None]

    @cached_property
    def _newton_step(self) -> np.ndarray:
        """What is left to the optimum, which a new term must not take the credit for."""
        if len(self._constraints):  # what is left is then forbidden
            return np.zeros_like(self.coefficients)
        return self.posterior.covariance @ self._find_gradient(self.coefficients, self.margins)

    def _find_gradient(self, coefficients: np.ndarray, margins: np.ndarray) -> np.ndarray:
        likelihood = self.likelihood
        residuals = (likelihood.targets - likelihood.predict(margins)) * likelihood.weights[:, None]
        scores = self._to_coefficients(self.design.T @ residuals)
        return scores / self.noise - coefficients / self.variances[:, None]

    def _measure_cost(self, coefficients: np.ndarray, margins: np.ndarray) -> float:
        penalty = (np.square(coefficients).sum(axis=1) / self.variances).sum() / 2
        return self.likelihood.measure_loss(margins) / self.noise + float(penalty)

    def sum_terms(self, coefficients: np.ndarray) -> np.ndarray:
        pairs = zip(self.blocks, self.spans, strict=True)
        cells = [block.basis @ coefficients[span] for block, span in pairs]
        return self.design @ np.vstack([coefficients[:1], *cells])

    def _to_coefficients(self, by_cell: np.ndarray) -> np.ndarray:
        """From a row for each cell to a row for each coefficient."""
        pairs = zip(self.blocks, _cut(len(block.basis) for block in self.blocks), strict=True)
        return np.vstack([by_cell[:1], *(block.basis.T @ by_cell[span] for block, span in pairs)])


def _cut(widths: Iterable[int]) -> list[slice]:
    """Consecutive slices of these widths, after the intercept."""
    sizes = list(widths)
    return [slice(end - size, end) for size, end in zip(sizes, 1 + np.cumsum(sizes), strict=True)]


def _weigh(transposed: scipy.sparse.csr_array, weights: np.ndarray) -> scipy.sparse.csr_array:
    parts = (transposed.data * weights[transposed.indices], transposed.indices, transposed.indptr)
    return scipy.sparse.csr_array(parts, shape=transposed.shape)
