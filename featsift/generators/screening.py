"""Which of many candidates deserve a model's attention: forward selection by least squares."""

from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.generators.protocol import Proposals
from featsift.model_selection.evaluator import Candidate
from featsift.stats.basis import DEGREE, RankBasis, linear_basis, root_weights, whiten

RUNNERS_UP = 12  # are listed for users to look at, but never tried
_STEPS_PER_PICK = 3  # columns enter the regression too
_EQUIVALENT = 0.99  # candidates whose ranks correlate above this are one choice
_LEAST_NEW = 0.1  # a candidate that is all but in the regression is not rewarded for the rest
_LEAST_LENGTH = 1e-3  # of a new direction: less is rounding error
_LEAST_RESIDUAL = 1e-3  # of the target's variance: what is left beyond is the bins' own error


class Screened(NamedTuple):
    passed: list[Candidate]  # best first
    runners_up: list[Candidate]


def screen(
    train: CheckedData,
    proposals: Proposals,
    residuals: np.ndarray,
    count: int,
    share_of_best_column: float,
    *,
    on_target: bool = True,
) -> Screened:
    """Up to `count` candidates that explain clearly more than the columns that they are made of.

    One forward selection explains a model's held-out `residuals`, and so finds what the model
    misses. With `on_target`, another explains the target, and so finds what could replace several
    columns. Their picks are taken in turn.
    """
    if not proposals.candidates:
        return Screened([], [])
    search = _ForwardSelection(train, proposals, share_of_best_column)
    targets = (residuals, train.outcomes()) if on_target else (residuals,)
    picks = [search.run(target, count // len(targets)) for target in targets]
    in_turn = dict.fromkeys(at for row in zip_longest(*picks) for at in row if at is not None)
    others = [at for at in search.rank_alone(residuals)[:RUNNERS_UP] if at not in in_turn]
    return Screened(
        [proposals.candidates[at] for at in in_turn], [proposals.candidates[at] for at in others]
    )


class _ForwardSelection:
    """Regression on the rank polynomials of the candidates and of their numeric inputs."""

    def __init__(self, train: CheckedData, proposals: Proposals, share: float) -> None:
        inputs = proposals.inputs
        used = dict.fromkeys(chain.from_iterable(inputs))
        names = [name for name in used if train.types[name] != "text"]
        positions = {name: position for position, name in enumerate(names)}
        # A column for each candidate; −1 is no parent.
        self.parents = np.array(
            [
                [positions.get(own[nth], -1) if nth < len(own) else -1 for own in inputs]
                for nth in range(max(map(len, inputs)))
            ]
        )
        self.column_count = len(names)
        self.columns, self.values = train.only(names).X, proposals.values
        self.roots = root_weights(train.weights, train.height)
        self.basis = RankBasis(self.roots, self.columns, self.values)
        self.target = whiten(train.outcomes(), self.roots)
        self.share = share
        # About the largest chi-squared statistic that this many candidates reach by chance.
        self.threshold = 2 * np.log(len(inputs) + self.column_count)

    def run(self, outcomes: np.ndarray, count: int) -> list[int]:
        """The candidates that enter, in order."""
        residual = whiten(outcomes, self.roots)
        entered = np.empty((len(residual), 0), np.float32)  # orthonormal
        products = self.basis.project(residual)
        covered = np.zeros((DEGREE, self.basis.width))
        available = np.ones(self.basis.width, bool)
        picks: list[int] = []
        for _ in range(_STEPS_PER_PICK * count if residual.size else 0):
            gains = np.where(available, self._measure_gains(products, covered, residual), -1)
            advantages = self._subtract_parents(gains)
            of_columns = np.r_[gains[: self.column_count], -1]  # there may be no numeric input
            column = int(of_columns.argmax())
            candidate = int(advantages.argmax())
            if advantages[candidate] > max(self.threshold, self.share * of_columns[column]):
                equivalents = self._find_equivalents(self.column_count + candidate)
                best = self._break_tie(equivalents)
                available[equivalents] = False
                picks.append(best - self.column_count)
            elif of_columns[column] > self.threshold / 2:
                best = column
            else:
                break
            if len(picks) == count:
                break
            available[best] = False
            new = self._find_new_directions(best, entered)
            entered = np.hstack([entered, new])
            overlap = self.basis.project(new)
            fitted = new.T @ residual
            residual = residual - new @ fitted
            products -= fitted.T @ overlap
            covered += np.square(overlap).sum(axis=1)
        return picks

    def rank_alone(self, outcomes: np.ndarray) -> np.ndarray:
        """The candidates by what each explains beyond the better of its columns."""
        residual = whiten(outcomes, self.roots)
        gains = self._measure_gains(self.basis.project(residual), np.zeros(1), residual)
        return best_first(self._subtract_parents(gains))

    def _measure_gains(
        self, products: np.ndarray, covered: np.ndarray, residual: np.ndarray
    ) -> np.ndarray:
        """The chi-squared statistic of adding each feature, less its mean under chance."""
        rows, outcomes = residual.shape
        explained = np.square(products).sum(axis=1) / np.maximum(1 - covered, _LEAST_NEW)
        variance = max(np.square(residual).sum() / max(1, outcomes), _LEAST_RESIDUAL) / rows
        return explained.sum(axis=0) / variance - DEGREE * outcomes

    def _subtract_parents(self, gains: np.ndarray) -> np.ndarray:
        of_columns = np.r_[gains[: self.column_count], 0].clip(0)
        return gains[self.column_count :] - of_columns[self.parents].max(axis=0)

    def _find_equivalents(self, feature: int) -> np.ndarray:
        """The candidates that order the rows as this one does, as b/a does for a/b."""
        trend = self.basis.expand(slice(feature, feature + 1))[0]
        alike = np.abs(self.basis.project(trend)[0, 0]) > _EQUIVALENT
        alike[: self.column_count] = False
        alike[feature] = True
        return np.flatnonzero(alike)

    def _break_tie(self, equivalents: np.ndarray) -> int:
        """The first, unless another is clearly closer to the target in a straight line."""
        if len(equivalents) == 1:
            return int(equivalents[0])
        lines = linear_basis(self.values[:, equivalents - self.column_count], self.roots)
        left = self.target.shape[1] - np.square(self.target.T @ lines).sum(axis=0)
        deviances = self.target.size * np.log(np.maximum(left, _LEAST_RESIDUAL))
        return int(equivalents[np.argmax(deviances <= deviances.min() + self.threshold)])

    def _find_new_directions(self, feature: int, entered: np.ndarray) -> np.ndarray:
        """Orthonormal columns for what the feature's curves and its value add to the regression."""
        at = feature - self.column_count
        line = linear_basis((self.columns if at < 0 else self.values)[:, [at]], self.roots)
        vectors = np.hstack([*self.basis.expand(slice(feature, feature + 1)), line])
        vectors -= entered @ (entered.T @ vectors)
        directions, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
        return directions[:, lengths > _LEAST_LENGTH]
