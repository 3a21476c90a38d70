"""Two-way tables, for the interactions that an additive model misses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.features.feature import Feature, inputs_of
from featsift.generators.protocol import Generator, Proposals, find_leaders, name_apart, propose_all
from featsift.model_selection.evaluator import Subset, as_subset, fit_subset
from featsift.models.additive.model import AdditiveModel
from featsift.models.additive.table import Table, compute_axes, cut
from featsift.models.additive.terms import TermLearner, is_trend
from featsift.models.encoders.relearning import find_encoder
from featsift.stats.basis import linear_basis, root_weights

if TYPE_CHECKING:
    from featsift.models.additive.fitting import AdditiveFit

_RHYTHMS = ("hour", "weekday", "weekend")  # calendar parts that often matter only together
_SHRINKAGE = np.array([0.03, 0.3, 3.0, 30.0])[:, None]  # a cell's prior, in mean cells


@dataclass(frozen=True)
class TableGenerator:
    """Few tables, and often none: those that explain the model's residuals beyond chance."""

    model: AdditiveModel
    calendar: tuple[Generator, ...]

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        leaders = find_leaders(importances, np.ones(train.width, bool), self.model.config.max_axes)
        return self.propose_beside(train, as_subset(train.names[at] for at in leaders), train.names)

    def propose_beside(
        self, train: CheckedData, chosen: Subset, columns: Sequence[str]
    ) -> Proposals:
        """Tables of these features and columns that a model of the `chosen` features lacks."""
        config = self.model.config
        chosen = tuple(each for each in chosen if each.name not in self.model.shapeless)
        rows = np.arange(train.height)
        fit = self.model.fit(*fit_subset(train, chosen, rows, rows))
        ranked = [chosen[at] for at in best_first(np.array([term.variance for term in fit.terms]))]
        free = [name for name in columns if name not in self.model.constrained]
        rhythms = self._list_rhythms(train.only(free))
        usable = [each for each in ranked if isinstance(each, Feature) and self._can_be_axis(each)]
        sources = list(
            dict.fromkeys([*usable[: config.max_axes], *rhythms, *map(Feature.raw, free)])
        )
        axes = compute_axes(train, tuple(sources[: config.max_multiplied]))
        is_lasting = np.array([not is_trend(axes, values, config) for values in axes.X.T], bool)
        leaders = np.flatnonzero(is_lasting[: config.max_axes + len(rhythms)]).tolist()
        screen = _Screen(axes, sources, fit, self.model)
        products = screen.score_products(np.flatnonzero(is_lasting & axes.is_arithmetic))
        pairs = dict.fromkeys(combinations(leaders, 2), 0.0) | products
        scores = {
            p: max(own, screen.score_cells(p)) for p, own in pairs.items() if screen.can_cross(*p)
        }
        chance = np.log(max(2, len(scores)))
        best = sorted(scores, key=lambda pair: -scores[pair])[: config.max_tables_fitted]
        shortlist = [Table.of(*(sources[at] for at in p)) for p in best if scores[p] > chance / 2]
        picks = dict(self._select(train, fit, name_apart(train, shortlist), chance))
        return Proposals(list(picks), np.reshape(list(picks.values()), (-1, train.height)).T)

    def _select(
        self, train: CheckedData, fit: "AdditiveFit", tables: Sequence[Table], chance: float
    ) -> Iterator[tuple[Table, np.ndarray]]:
        """Forward selection by the evidence of real fits, each with its effect on each row."""
        from featsift.models.additive.fitting import Sweep, try_term  # Numba is slow to import

        learner = TermLearner(train, fit.likelihood, {}, self.model.config)
        columns = {each: each.make_column(train, np.arange(train.height)) for each in tables}
        terms = {each: (learner.learn(*column), column[1]) for each, column in columns.items()}
        sweep = Sweep(fit.likelihood, fit.margins, fit.noise)
        for _ in range(self.model.config.max_tables):
            tried = {each: try_term(*term, sweep) for each, term in terms.items()}
            passed = [each for each in tried if tried[each][0] > chance]
            if not passed:
                return
            best = max(passed, key=lambda each: tried[each][0])
            yield best, tried[best][1][:, 0]
            sweep.gradient -= sweep.curvature[:, None] * tried[best][1]
            terms = {each: terms[each] for each in passed if each != best}

    def _list_rhythms(self, data: CheckedData) -> list[Feature]:
        parts = propose_all(self.calendar, data, np.zeros(data.width), 0)
        varying = (
            each for each, varies in zip(parts.candidates, parts.varies, strict=True) if varies
        )
        rhythms = [
            f for f in varying if isinstance(f, Feature) and f.parameters["part"] in _RHYTHMS
        ]
        return rhythms[: self.model.config.max_axes]

    def _can_be_axis(self, candidate: Feature) -> bool:
        """Nobody could read a table of an encoding or of a long formula."""
        is_free = self.model.constrained.isdisjoint([candidate.name, *candidate.inputs])
        return is_free and candidate.kind != "nested" and not find_encoder(candidate)


class _Screen:
    """Quick scores of pairs of axes against a model's residuals, as rough log Bayes factors."""

    def __init__(
        self,
        axes: CheckedData,
        sources: Sequence[Feature],
        fit: "AdditiveFit",
        model: AdditiveModel,
    ) -> None:
        likelihood = fit.likelihood
        self._axes, self._sources, self._config = axes, sources, model.config
        self._outputs = likelihood.outputs
        self._information = likelihood.measure_curvature(fit.margins) / fit.noise
        residuals = likelihood.targets - likelihood.predict(fit.margins)
        self._scores = residuals.T * likelihood.weights / fit.noise
        self._bins: dict[int, np.ndarray] = {}

    def can_cross(self, first: int, second: int) -> bool:
        """A column is on both axes only as parts of a timestamp."""
        pair = self._sources[first], self._sources[second]
        is_apart = len(inputs_of(pair)) == sum(len(each.inputs) for each in pair)
        return is_apart or "calendar" in (each.kind for each in pair)

    def score_products(self, used: np.ndarray) -> dict[tuple[int, int], float]:
        """The best products of two numbers, which find columns that say nothing apart."""
        if len(used) < 2:
            return {}
        lines = linear_basis(self._axes.X[:, used], root_weights(None, self._axes.height))
        scores, squares = self._scores.astype(np.float32), np.square(lines)
        statistics = sum(np.square(lines.T @ (lines * each[:, None])) for each in scores)
        spreads = squares.T @ (squares * np.square(scores).mean(axis=0)[:, None])
        ratios = np.triu(statistics / np.where(spreads > 0, spreads, np.inf), 1) / len(scores)
        best = best_first(ratios.ravel())[: self._config.max_tables]
        ratio = ratios.ravel()[best].clip(1)
        # Beyond the leaders' pairs, there were this many more chances for a product to look good.
        evidence = self._outputs * (ratio - 1 - np.log(ratio)) / 2
        evidence -= 2 * np.log(max(1, len(used) / self._config.max_axes))
        first, second = (used[each].tolist() for each in np.divmod(best, len(used)))
        pairs = zip(first, second, evidence.tolist(), strict=True)
        return {(left, right): own for left, right, own in pairs if own > 0}

    def score_cells(self, pair: tuple[int, int]) -> float:
        """A random effect in each cell, beyond those of its row and column of the table."""
        first, second = map(self._cut, pair)
        shape = (first.max() + 1, second.max() + 1)
        cells, count = first * shape[1] + second, shape[0] * shape[1]
        information = np.bincount(cells, self._information, count).reshape(shape)
        scores = np.array([np.bincount(cells, each, count).reshape(shape) for each in self._scores])
        for axis in (0, 1):
            totals = information.sum(axis=axis, keepdims=True)
            shares = information / np.where(totals > 0, totals, 1)
            scores -= shares * scores.sum(axis=axis + 1, keepdims=True)
        scores, information = scores.reshape(-1, count), information.ravel()
        priors = _SHRINKAGE * information.mean()
        evidence = np.square(scores).sum(axis=0) / (information + priors)
        evidence = (evidence - self._outputs * np.log1p(information / priors)).sum(axis=1) / 2
        return float(evidence.max())

    def _cut(self, position: int) -> np.ndarray:
        if position not in self._bins:
            most = 2 * self._config.screen_bins
            bins = np.clip((self._axes.height / self._config.screen_cell_rows) ** 0.5, 2, most // 2)
            is_calendar = self._sources[position].kind == "calendar"  # which may jump at any value
            codes = cut(self._axes, position, int(bins) * (1 + is_calendar))[0]
            places = np.argsort(best_first(np.bincount(codes)))
            self._bins[position] = np.minimum(places, most)[codes]  # rarer levels are pooled
        return self._bins[position]
