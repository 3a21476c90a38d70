"""A ridge regression of the target on which terms a text has."""

import hashlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
import scipy

from featsift.data.columns import encode
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample_rows
from featsift.data.terms import MAX_TEXTS, MIN_TEXTS, MIN_TEXTS_IF_RARE, TermIndex, index_terms
from featsift.data.units import count_units
from featsift.features.feature import Feature
from featsift.models.encoders.from_target import MIN_ROWS, SMOOTHING, FromTarget

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_TERMS, MAX_TERMS_IF_RARE = 3000, 8000
# Without cross-fitting, a row's own target makes at most this share of its score, on average.
MAX_LEVERAGE = 1 / 8
_BITS = 10  # of the largest weight. All are multiples of its last, so any order of adding is exact
_TOLERANCE = 1e-3


class Weights(NamedTuple):
    terms: np.ndarray  # their positions in the index
    values: np.ndarray
    intercept: float
    missing: float  # the score of a missing text


class WordScore(FromTarget):
    kind = "word_score"

    def fit(self, train: CheckedData) -> Feature:
        train = train.only(self.inputs)
        train = train.take(subsample_rows(train, np.arange(train.height), MAX_TEXTS, self.seed))
        index = index_terms(train.columns[0], train.X[:, 0])
        learned = self._learn(train, index, np.arange(train.height))
        parameters = {
            "terms": index.terms.gather(learned.terms).to_list(),
            "weights": learned.values.tolist(),
            "intercept": learned.intercept,
            "missing": learned.missing,
            "fit": self._describe_fit(),
        }
        return Feature(self.name, self.kind, self.inputs, parameters)

    def encode_held_out(self, data: CheckedData, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        data = data.only(self.inputs)
        if data.height > MAX_TEXTS:
            values = data.take(rows).compute([self.fit(data.take(train))])
            return values.to_series().to_numpy(writable=True)
        index = index_terms(data.columns[0], data.X[:, 0])
        learned = self._learn(data, index, train)
        weights = np.zeros(len(index.terms))
        weights[learned.terms] = learned.values
        scores = index.has_term @ weights + learned.intercept
        scores[-1] = learned.missing
        return self._follow_curve(scores)[index.locate(data.X[rows, 0])]

    def _learn(self, data: CheckedData, index: TermIndex, rows: np.ndarray) -> Weights:
        """A search asks for the same rows' weights in every fit, so they are remembered."""
        y, weights = self._read_target(data, rows)
        codes, groups = data.X[rows, 0], None if data.groups is None else data.groups[rows]
        parts = (codes, y, weights, *([] if groups is None else [groups]))
        key = (self.cross_fit, hashlib.sha256(b"".join(each.tobytes() for each in parts)).digest())
        if key in index.fits:
            return index.fits[key]
        prior = self._average(data, y, weights)
        is_missing, needed = np.isnan(codes), self._count_needed(data, prior)
        present, absent = count_units(is_missing.astype(np.intp), 2, weights, groups)
        trimmed = self._trim(data, weights, is_missing.astype(np.intp), needed)
        missing = prior = self._average(data, y, trimmed)
        if self.cross_fit or absent >= needed:
            theirs = trimmed[is_missing]
            missing += float(theirs @ (y[is_missing] - prior) / (theirs.sum() + SMOOTHING))
        least, most = (
            (MIN_TEXTS_IF_RARE, MAX_TERMS_IF_RARE) if self.cross_fit else (MIN_TEXTS, MAX_TERMS)
        )
        terms = index.find_common(codes, groups, least)[:most]
        learned = Weights(terms, np.empty(0), prior, missing)
        if len(terms):
            freedom = None if self.cross_fit else MAX_LEVERAGE * present * MIN_ROWS / needed
            X = index.has_term[index.locate(codes[~is_missing])][:, terms]
            values, intercept = _fit_ridge(X, y[~is_missing], weights[~is_missing], freedom)
            learned = Weights(terms[values != 0], values[values != 0], intercept, missing)
        index.fits[key] = learned
        return learned


class ScoreForShape(WordScore):
    """Out of fold on its training rows, so that a curve of it is calibrated for new ones."""

    trains_out_of_fold = True


def score_words(data: CheckedData, name: str, train: np.ndarray) -> np.ndarray:
    """One score of a column for every row, or 0 for a kind of target that has none."""
    if not data.target_kind.has_means:
        return np.zeros(data.height)
    position = int(np.bincount(data.y[train]).argmax()) if data.classes else None
    scores = WordScore(name, (name,), position, False, 0, 0).encode(data, train)
    return encode(pl.Series(name, scores))[1]  # on a scale that any model can take


def _fit_ridge(
    X: "csr_array", y: np.ndarray, weights: np.ndarray, freedom: float | None
) -> tuple[np.ndarray, float]:
    """The coefficients and the intercept, with at most so many degrees of freedom."""
    transposed, total = X.T.tocsr(), weights.sum()
    counts, mean = transposed @ weights, float(weights @ y / total)
    variances = (counts * (1 - counts / total)).clip(0)
    penalty = float(SMOOTHING)
    # This sum bounds the degrees of freedom, and equals them if the terms are uncorrelated.
    while freedom is not None and (variances / (variances + penalty)).sum() > freedom:
        penalty *= 1.1

    def multiply(values: np.ndarray) -> np.ndarray:
        centring = counts * (counts @ values / total)
        return transposed @ (weights * (X @ values)) - centring + penalty * values

    linalg, shape = scipy.sparse.linalg, (X.shape[1], X.shape[1])
    scale = float(np.abs(y - mean).max()) or 1.0
    values, _ = linalg.cg(
        linalg.LinearOperator(shape, multiply, dtype=float),
        transposed @ (weights * (y - mean) / scale),
        rtol=_TOLERANCE,
        M=linalg.LinearOperator(shape, lambda each: each / (variances + penalty), dtype=float),
    )
    step = np.ldexp(1.0, np.frexp(np.abs(values * scale).max())[1] - _BITS)
    values = (values * scale / step).round() * step
    return values, mean - float(counts @ values / total)
