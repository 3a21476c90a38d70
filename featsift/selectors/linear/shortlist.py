"""Which terms get a real fit at each step: those with the best quick scores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from featsift.data.result_frames import best_first
from featsift.features.feature import Feature, inputs_of
from featsift.models.additive.export import decompose
from featsift.models.additive.fitting import AdditiveFit, Offer
from featsift.models.additive.terms import Source, Term
from featsift.models.encoders.base import Encoder
from featsift.selectors.linear.prices import Prices
from featsift.selectors.linear.screen import Screen

BATCHES = 3  # shortlists that are tried before the search gives up
TABLE_LEADERS = 14  # sources that are crossed with each other
HELD_LEADERS = 9  # of those, from the model
LEAST_DISCOUNT = 0.05
_RHYTHMS = ("hour", "weekday", "weekend")


class Shortlister:
    def __init__(self, prices: Prices, *, tables: bool) -> None:
        self.prices = prices
        self.tables = tables
        self.sample = prices.sample
        self._shapes = [Term((source,)) for source in prices.pool.rivals]
        self._shape_prices = {term: prices.find(term) for term in self._shapes}
        self._discounts: dict[Term, float] = {}  # what a term proved worth, over its quick score

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.sample, list(self.prices.pool.rivals))

    @cached_property
    def alone(self) -> np.ndarray:
        """The quick score of each source against the target."""
        return self.screen.score(AdditiveFit.start(self.sample))

    def list_offers(
        self, fit: AdditiveFit, allows: Callable[[Term], bool]
    ) -> Iterator[list[Offer]]:
        """One shortlist after another. A term that `allows` refuses is on none."""
        queues = [self._queue(scores, allows) for scores in self._score(fit)]
        tried = set(fit.terms)
        for _ in range(BATCHES):
            offers = []
            for queue in queues:
                fresh = ((term, score) for term, score in queue if term not in tried)
                for term, score in islice(fresh, self.sample.config.shortlist):
                    tried.add(term)
                    offers.append(offer := fit.consider(term))
                    if score > 0:
                        self._discounts[term] = np.clip(offer.evidence / score, LEAST_DISCOUNT, 1)
            yield [offer for offer in offers if offer.block.width]

    def _queue(
        self, scores: Mapping[Term, float], allows: Callable[[Term], bool]
    ) -> Iterator[tuple[Term, float]]:
        terms = list(scores)
        hopes = [scores[term] * self._discounts.get(term, 1) for term in terms]
        prices = [self._shape_prices.get(term) or self.prices.find(term) for term in terms]
        gains = np.subtract(hopes, prices).round(6)
        for at in best_first(gains):
            if allows(terms[at]):
                yield terms[at], scores[terms[at]]

    def _score(self, fit: AdditiveFit) -> Iterator[dict[Term, float]]:
        """As steps, as lines, and then the tables.

        A near copy of a source in the model would only lend it more knots. So it takes part only
        where the small difference between the two says something, as in a spectrum.
        """
        steps = self.screen.score_steps(fit)
        lines = dict(zip(self._shapes, self.screen.score_lines(fit), strict=True))
        copies = set(self.screen.find_copies(fit))
        chance = replace(self.prices, related=()).measure_chance  # a copy's relation is no news
        idle = {term for term in (Term((s,)) for s in copies) if lines[term] < chance(term)}
        for scores in (zip(self._shapes, steps, strict=True), lines.items()):
            yield {term: score for term, score in scores if term not in idle}
        config = self.sample.config
        if self.tables and sum(term.is_table for term in fit.terms) < config.max_tables:
            leaders, others = self._order_axes(fit, np.maximum(self.alone, steps))
            pairs = self.screen.score_tables(fit, leaders, others, BATCHES * config.shortlist)
            apart = (pair for pair in pairs if not self.screen.are_copies(*pair))
            tables = {self._make_table(*pair): pairs[pair] for pair in apart}
            yield {
                term: score
                for term, score in tables.items()
                if _has_distinct_axes(term) and copies.isdisjoint(term.sources)
            }

    def _make_table(self, first: int, second: int) -> Term:
        sources = (self.screen.sources[first], self.screen.sources[second])
        turned = Term(sources[::-1])
        return turned if turned in self.prices.incumbents else Term(sources)

    def _order_axes(self, fit: AdditiveFit, merits: np.ndarray) -> tuple[list[int], np.ndarray]:
        """The sources that are crossed with each other, and all that may be an axis, best first.

        The first are the model's, the hours and weekdays of its timestamps, and the best others.
        """
        sources = self.screen.sources
        held = {s: decompose(fit, term).variances.sum() for term in fit.terms for s in term.sources}
        order = sorted(self._crossable, key=lambda at: (-held.get(sources[at], 0), -merits[at]))
        inputs = set(inputs_of(fit.terms))
        inside = [at for at in order if sources[at] in held][:HELD_LEADERS]
        rhythms = [at for at in order if _is_rhythm_of(sources[at], inputs)][: len(_RHYTHMS)]
        plain = [at for at in order if self.prices.is_plain(sources[at])]
        leaders = list(dict.fromkeys([*inside, *rhythms, *plain]))
        return leaders[:TABLE_LEADERS], np.array(order, np.intp)

    @cached_property
    def _crossable(self) -> list[int]:
        return [at for at, source in enumerate(self.screen.sources) if self._can_cross(source)]

    def _can_cross(self, source: Source) -> bool:
        if isinstance(source, Encoder) or source.kind == "nested":  # nobody could read the table
            return False
        return not self.sample.is_bound(source) and not self.sample.is_trend(source)


def _is_rhythm_of(source: Source, columns: set[str]) -> bool:
    is_rhythm = isinstance(source, Feature) and source.parameters.get("part") in _RHYTHMS
    return is_rhythm and source.inputs[0] in columns


def _has_distinct_axes(table: Term) -> bool:
    """A column is on both axes only as parts of a timestamp."""
    first, second = table.sources
    return not set(first.inputs) & set(second.inputs) or "calendar" in (first.kind, second.kind)
