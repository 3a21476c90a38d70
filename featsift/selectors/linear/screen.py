"""Quick scores of all candidates against a model's residuals, to say which deserve a real fit."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import scipy

from featsift.data.result_frames import best_first
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import MAX_LEVELS, Sample, Source
from featsift.stats.basis import linear_basis, root_weights

BINS = (3, 16)  # the fewest and the most for a number
ROWS_PER_BIN = 60
TABLE_BINS = (2, 7)
TABLE_LEVELS = 12
ROWS_PER_TABLE_CELL = 40
SAME_LINE = 0.995
MAX_MULTIPLIED = 600  # sources, all of whose products are screened
_SHRINKAGE = np.array([0.03, 0.3, 3.0, 30.0])[:, None]  # a cell's prior, in mean cells
_LEAST_NEW = 1e-6  # a line that is all but in the model is not rewarded for the rest


class Screen:
    """Each source as steps and as a straight line. A score is a rough log Bayes factor."""

    def __init__(self, sample: Sample, sources: Sequence[Source]) -> None:
        self.sample = sample
        self.sources = list(sources)
        self._positions = {source: at for at, source in enumerate(sources)}
        self._coarse: dict[int, np.ndarray] = {}
        rows = len(sample.train)
        bins = int(np.clip(sample.size / ROWS_PER_BIN, *BINS))
        codes = np.empty((len(sources), rows), np.int32)
        numbers = np.zeros((len(sources), rows))
        for at, source in enumerate(sources):
            codes[at] = self._cut(source, bins, MAX_LEVELS)
            if not sample.is_category(source):
                numbers[at] = sample.compute(source)[sample.train]
        self._widths = codes.max(axis=1) + 1
        codes += (np.cumsum(self._widths) - self._widths)[:, None].astype(np.int32)
        parts = (np.ones(codes.size), codes.T.ravel(), np.arange(rows + 1) * len(sources))
        self._cells = scipy.sparse.csc_array(parts, shape=(self._widths.sum(), rows))
        self._roots = root_weights(sample.weights, rows)
        self._lines = linear_basis(numbers.T, self._roots).astype(float)

    def score(self, fit: AdditiveFit) -> np.ndarray:
        return np.maximum(self.score_steps(fit), self.score_lines(fit))

    def score_steps(self, fit: AdditiveFit) -> np.ndarray:
        sums = self._cells @ _list_moments(fit)
        return _score_cells(sums, self._widths, fit)

    def score_lines(self, fit: AdditiveFit) -> np.ndarray:
        """By partial correlation, which finds a small difference from a column of the model."""
        lines = self._lines[:, self._find_held(fit)]
        sizes, turns = np.linalg.eigh(lines.T @ lines)
        known = lines @ (turns[:, sizes > _LEAST_NEW**2] / np.sqrt(sizes[sizes > _LEAST_NEW**2]))
        residuals = self._standardize(fit)
        residuals -= known @ (known.T @ residuals)
        new = 1 - np.square(known.T @ self._lines).sum(axis=0)
        statistics = np.square(residuals.T @ self._lines).sum(axis=0) / new.clip(_LEAST_NEW)
        return to_evidence(statistics, fit.likelihood.outputs)

    def find_copies(self, fit: AdditiveFit) -> list[Source]:
        """The sources that are all but the same number as one that the model has."""
        held = self._find_held(fit)
        alike = np.abs(self._lines[:, held].T @ self._lines).max(axis=0, initial=0) > SAME_LINE
        alike[held] = False
        return [self.sources[at] for at in np.flatnonzero(alike)]

    def are_copies(self, first: int, second: int) -> bool:
        return bool(abs(self._lines[:, first] @ self._lines[:, second]) > SAME_LINE)

    def score_tables(
        self, fit: AdditiveFit, leaders: Sequence[int], others: np.ndarray, count: int
    ) -> dict[tuple[int, int], float]:
        """Every pair of the `leaders` as cells, and the `count` best products among `others`."""
        scores = self._score_products(fit, others[:MAX_MULTIPLIED], count)
        pairs = list(combinations(sorted(leaders), 2))
        if not pairs:
            return scores
        moments = _list_moments(fit).T.copy()
        sums = []
        for first, second in pairs:
            rows, columns = self._cut_coarsely(first), self._cut_coarsely(second)
            shape = (rows.max() + 1, columns.max() + 1)
            cells = rows * shape[1] + columns
            table = np.array([np.bincount(cells, each, shape[0] * shape[1]) for each in moments])
            sums.append(_remove_margins(table.reshape(-1, *shape)).reshape(len(table), -1).T)
        widths = np.array([len(each) for each in sums])
        for pair, score in zip(pairs, _score_cells(np.vstack(sums), widths, fit), strict=True):
            scores[pair] = max(score, scores.get(pair, score))
        return scores

    def _find_held(self, fit: AdditiveFit) -> list[int]:
        return [self._positions[source] for term in fit.terms for source in term.sources]

    def _score_products(
        self, fit: AdditiveFit, used: np.ndarray, count: int
    ) -> dict[tuple[int, int], float]:
        """These find two columns that say nothing apart."""
        used = np.sort(used)
        lines = self._lines[:, used].astype(np.float32)
        residuals = (self._standardize(fit) / self._roots).astype(np.float32)
        statistics = sum(np.square(lines.T @ (lines * each[:, None])) for each in residuals.T)
        squares = np.square(lines)
        spreads = squares.T @ (squares * np.square(residuals).mean(axis=1, keepdims=True))
        upper = np.triu(statistics / np.where(spreads > 0, spreads, np.inf), 1).ravel()
        found = np.flatnonzero(upper > fit.likelihood.outputs)
        best = found[best_first(upper[found])[:count]]
        evidence = to_evidence(upper[best].astype(float), fit.likelihood.outputs)
        pairs = zip(used[best // len(used)].tolist(), used[best % len(used)].tolist(), strict=True)
        return dict(zip(pairs, evidence, strict=True))

    def _standardize(self, fit: AdditiveFit) -> np.ndarray:
        """Weighted residuals, whose product with a unit vector is standard normal by chance."""
        variance = fit.noise * fit.curvature.sum() / self.sample.size
        return fit.residuals * np.sqrt(self.sample.weights / variance)[:, None]

    def _cut_coarsely(self, position: int) -> np.ndarray:
        if position not in self._coarse:
            bins = int(np.clip((self.sample.size / ROWS_PER_TABLE_CELL) ** 0.5, *TABLE_BINS))
            source = self.sources[position]
            if source.kind == "calendar":  # whose neighbouring values may differ sharply
                bins *= 2
            self._coarse[position] = self._cut(source, bins, TABLE_LEVELS)
        return self._coarse[position]

    def _cut(self, source: Source, bins: int, levels: int) -> np.ndarray:
        """Each training row's bin. Missing values have the last."""
        sample = self.sample
        values = sample.compute(source)[sample.train]
        if sample.is_category(source):
            return sample.learn_axis(source, levels).locate(values).positions[:, 0]
        ordered = np.sort(values[~np.isnan(values)])
        edges = ordered[np.r_[True, np.diff(ordered) > 0][: len(ordered)]]
        if len(edges) > bins:
            edges = np.unique(ordered[np.arange(1, bins + 1) * len(ordered) // bins - 1])
        return np.searchsorted(edges, values)


def _list_moments(fit: AdditiveFit) -> np.ndarray:
    """For each row, its information and then its score for each margin."""
    return np.c_[fit.curvature, fit.residuals * fit.sample.weights[:, None]] / fit.noise


def _remove_margins(table: np.ndarray) -> np.ndarray:
    """The moments of a table's cells, with the scores that its rows and columns explain removed."""
    information = table[0]
    for axis in (0, 1):
        totals = information.sum(axis=axis, keepdims=True)
        shares = information / np.where(totals > 0, totals, 1)
        table[1:] -= shares * table[1:].sum(axis=axis + 1, keepdims=True)
    return table


def _score_cells(sums: np.ndarray, widths: np.ndarray, fit: AdditiveFit) -> np.ndarray:
    """The evidence for a random effect in each run of cells, at the best of a few variances."""
    information = sums[:, 0]
    prior = _SHRINKAGE * np.repeat(fit.curvature.sum() / fit.noise / widths, widths)
    evidence = np.square(sums[:, 1:]).sum(axis=1) / (information + prior)
    evidence -= fit.likelihood.outputs * np.log1p(information / prior)
    return np.add.reduceat(evidence, np.cumsum(widths) - widths, axis=1).max(axis=0) / 2


def to_evidence(statistics: np.ndarray, freedom: float) -> np.ndarray:
    """From chi-squared statistics, at the prior variance that suits each best."""
    ratios = np.maximum(statistics / freedom, 1)
    return freedom * (ratios - 1 - np.log(ratios)) / 2
