"""Candidates from text: its length, its first number, a score of its words, and single terms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.terms import MIN_TEXTS, index_terms
from featsift.features.feature import Feature
from featsift.features.words import is_whole, show_term
from featsift.generators.categories import list_outcomes
from featsift.generators.protocol import Proposals, find_leaders, make_proposals, name_apart
from featsift.models.encoders.word_score import WordScore
from featsift.stats.basis import root_weights

MAX_COLUMNS = 8  # the most important ones take part
PART_OF_A_WORD = 0.5  # its gain counts for so much, since a whole word is easier to read


@dataclass(frozen=True)
class TextGenerator:
    """The few candidates that read a whole text."""

    cross_fit: bool
    seed: int
    gap: int
    reads_free_text = True

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        candidates: list[Feature | WordScore] = []
        for at in _find_texts(train, importances):
            name = train.names[at]
            if train.texts[name].has_numbers:
                candidates.append(Feature(f"first_number({name})", "first_number", (name,)))
            if train.texts[name].has_phrases:
                candidates.append(Feature(f"length({name})", "text_length", (name,)))
            if train.texts[name].has_letters and train.target_kind.has_means:
                candidates += self._list_scores(train, at)
        return make_proposals(train, candidates)

    def _list_scores(self, train: CheckedData, at: int) -> Iterator[WordScore]:
        name = train.names[at]
        if not len(index_terms(train.columns[at], train.X[:, at]).terms):
            return
        for position, outcome in list_outcomes(train).items():
            subject = f"{outcome} by {name}" if len(train.classes) > 2 else name
            how = (self.cross_fit, self.seed, self.gap)
            yield WordScore(f"score({subject})", (name,), position, *how)


def select_terms(
    train: CheckedData, importances: np.ndarray, residuals: np.ndarray, count: int, level: float
) -> list[Feature]:
    """Up to `count` terms by forward selection, while one explains the residuals beyond chance."""
    blocks, terms = [], []
    for at in _find_texts(train, importances):
        if train.texts[train.names[at]].has_letters:
            codes = train.X[:, at]
            index = index_terms(train.columns[at], codes)
            common = np.sort(index.find_common(codes, train.groups, MIN_TEXTS))  # words first
            blocks.append(index.has_term[index.locate(codes)][:, common])
            terms += [(train.names[at], term) for term in index.terms.gather(common)]
    if not terms:
        return []
    roots = root_weights(train.weights, train.height)
    X = scipy.sparse.hstack(blocks).multiply(roots).T.tocsr()
    basis = roots / np.linalg.norm(roots)
    left = residuals * roots
    left -= basis @ (basis.T @ left)
    sizes = X.power(2).sum(axis=1)
    unexplained = sizes - np.square(X @ basis[:, 0])
    outcomes = max(1, int(np.linalg.matrix_rank(left)))
    chance = scipy.stats.chi2.isf(level / len(terms), outcomes) / outcomes
    is_part = np.array([not is_whole(term) for _, term in terms])
    chosen = []
    for _ in range(count):
        is_new = unexplained > 1e-6 * sizes
        gains = np.square(X @ left).sum(axis=1) * is_new / np.where(is_new, unexplained, 1)
        gains[is_part] *= PART_OF_A_WORD
        best = int(np.argmax(gains >= (1 - 1e-9) * gains.max()))
        if not gains[best] > chance * np.square(left).sum() / train.height:
            break
        chosen.append(terms[best])
        direction = X[[best]].toarray().T
        direction -= basis @ (basis.T @ direction)
        direction /= np.linalg.norm(direction)
        basis = np.hstack([basis, direction])
        left -= direction @ (direction.T @ left)
        unexplained -= np.square(X @ direction[:, 0])
    features = [
        Feature(f"has({name}, {show_term(term)})", "has_term", (name,), {"term": term})
        for name, term in chosen
    ]
    return name_apart(train, features)


def _find_texts(train: CheckedData, importances: np.ndarray) -> np.ndarray:
    """Free text comes first, since it can count in no other way."""
    is_read = np.array([name in train.texts for name in train.names], bool)
    return find_leaders(np.where(train.is_free_text, np.inf, importances), is_read, MAX_COLUMNS)
