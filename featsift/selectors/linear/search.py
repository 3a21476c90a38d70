"""Floating forward selection of terms, by their evidence less their price."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from featsift.data.limits import Limits
from featsift.features.costs import sum_prices
from featsift.features.feature import inputs_of
from featsift.features.types import TEMPORAL
from featsift.models.additive.export import Output, decompose
from featsift.models.additive.fitting import AdditiveFit, Offer
from featsift.models.additive.terms import Term
from featsift.selectors.linear.design_effect import deflate, list_units, measure_design_effect
from featsift.selectors.linear.prices import FIRST_PRICE, Prices
from featsift.selectors.linear.shortlist import Shortlister
from featsift.selectors.linear.validation import Validator

STEPS_PER_FEATURE = 2
SWAP_MARGIN = 1.0  # of evidence, by which a smaller set must beat the record of its size
LARGE_EFFECT = 2.0
_FREE = 1e-9  # as a cost to divide by


@dataclass(frozen=True, eq=False)
class State:
    """A model, and the features that it gives, in the order that they came in."""

    fit: AdditiveFit
    outputs: tuple[Output, ...]

    @property
    def size(self) -> int:
        return len(self.outputs)

    def without(self, term: Term) -> tuple[Output, ...]:
        return tuple(each for each in self.outputs if each.term != term)


class Move(NamedTuple):
    gain: float  # the evidence less the price
    output: Output
    offer: Offer | None  # None for a further component of a term that the model has

    def apply(self, state: State) -> State:
        fit = state.fit if self.offer is None else state.fit.add(self.offer)
        return State(fit, (*state.outputs, self.output))


class Search:
    """The search among one pool's sources. The `forced` terms are in every model."""

    def __init__(
        self,
        prices: Prices,
        validator: Validator,
        limits: Limits,
        forced: Sequence[Term],
        *,
        tables: bool,
    ) -> None:
        self.prices = prices
        self.validator = validator
        self.limits = replace(limits, max_features=None)  # the search looks beyond that one
        self.forced = forced
        self.shortlister = Shortlister(prices, tables=tables)
        self.failed: set[Term] = set()  # they did not hold in other groups or on later rows
        self._data = prices.sample.data
        self._units = list_units(self._data)

    def run(self, state: State, largest: int, *, by_cost: bool = False) -> Iterator[State]:
        """Every model from this one on, until no term pays or there are `largest` features.

        With `by_cost`, the term with the most gain for what its columns cost goes first.
        """
        seen: set[frozenset[Output]] = set()
        records: dict[int, float] = {}  # the best value so far at each size
        following: State | None = state
        for _ in range(STEPS_PER_FEATURE * largest):
            if following is None:
                return
            while following is not None:
                state = following
                seen.add(frozenset(state.outputs))
                records[state.size] = max(self.measure(state), records.get(state.size, -np.inf))
                yield state
                following = self._absorb(state) or self._shrink(state, seen, records)
            # However late it is, one term is sought, since none would read as no signal.
            is_late = state.size > len(self.forced) and self.validator.evaluator.deadline.passed
            if state.size < largest and not is_late:
                following = self._grow(state, seen, by_cost)

    def extend(self, state: State) -> State | None:
        """With the best further feature, whether or not it pays."""
        moves = next(self._list_moves(state, by_cost=False))
        return moves[0].apply(state) if moves else None

    def reduce(self, state: State) -> State:
        """Without the weakest feature that is not forced, whether or not it pays."""
        shares = self._split_evidence(state.fit)
        last = {each.term: each for each in sorted(state.outputs, key=lambda each: each.component)}
        free = (each for each in last.values() if each.component or each.term not in self.forced)
        weakest = min(free, key=lambda o: shares[o.term][o.component] - self.prices.find(o.term))
        fit = state.fit if weakest.component else state.fit.remove([weakest.term])
        return State(fit, tuple(each for each in state.outputs if each != weakest))

    def pays(self, fit: AdditiveFit, term: Term) -> bool:
        """Whether the term would be worth its price in this model."""
        offer = fit.consider(term)
        return offer.evidence > self.prices.find(term) and bool(self._vet(fit, offer))

    def measure(self, state: State) -> float:
        """The evidence for the model's features, less their prices."""
        fit = state.fit
        value = fit.evidence - sum(self.prices.find(each.term) for each in state.outputs)
        if fit.likelihood.outputs > 1:  # the components that are no features earn nothing
            for term, shares in self._split_evidence(fit).items():
                value -= shares[state.size - len(state.without(term)) :].sum()
        return value - FIRST_PRICE * bool(state.outputs)

    def _grow(self, state: State, seen: set[frozenset[Output]], by_cost: bool) -> State | None:
        for moves in self._list_moves(state, by_cost):
            for move in moves:
                is_new = frozenset((*state.outputs, move.output)) not in seen
                if move.gain > 0 and is_new and (effect := self._vet(state.fit, move.offer)):
                    larger = move.apply(state)
                    if self._holds(larger, state, effect):
                        return larger
                    self.failed.add(move.output.term)
        return None

    def _absorb(self, state: State) -> State | None:
        """Without the shape of one of the newest table's axes, if the table does as well alone."""
        if not state.outputs or not (table := state.outputs[-1].term).is_table:
            return None
        for shape in (Term((source,)) for source in table.sources):
            if shape in state.fit.terms and shape not in self.forced:
                fit = state.fit.remove([shape, table])
                smaller = State(fit.add(fit.consider(table)), state.without(shape))
                if self.measure(smaller) > self.measure(state):
                    return smaller
        return None

    def _shrink(
        self, state: State, seen: set[frozenset[Output]], records: Mapping[int, float]
    ) -> State | None:
        """Without the weakest term, if it no longer pays or that beats all sets of that size."""
        fit = state.fit
        pairs = zip(fit.terms, fit.measure_terms(), strict=True)
        gains = {term: e - self.prices.find(term) for term, e in pairs if term not in self.forced}
        if not gains:
            return None
        weakest = min(gains, key=gains.__getitem__)
        outputs = state.without(weakest)
        value = self.measure(state)
        to_beat = min(value, records.get(len(outputs), np.inf) + SWAP_MARGIN)
        if frozenset(outputs) in seen or value - gains[weakest] <= to_beat:
            return None
        return State(fit.remove([weakest]), outputs)

    def _list_moves(self, state: State, by_cost: bool) -> Iterator[list[Move]]:
        """One shortlist after another, each with its best move first."""
        held = state.fit.terms
        paid = set(inputs_of(held))

        def allows(term: Term) -> bool:
            return term not in self.failed and not self.limits.find_broken([*held, term])

        def measure_priority(move: Move) -> float:
            cost = sum_prices(set(move.output.term.inputs) - paid, self.limits.costs)
            return round(move.gain / (cost + _FREE) if by_cost else move.gain, 6)

        moves = self._list_components(state)
        for offers in self.shortlister.list_offers(state.fit, allows):
            for offer in offers:
                term = offer.block.term
                moves.append(Move(offer.evidence - self.prices.find(term), Output(term), offer))
            yield sorted(moves, key=measure_priority, reverse=True)
            moves = []

    def _list_components(self, state: State) -> list[Move]:
        """For three or more classes, the next component of each term."""
        if state.fit.likelihood.outputs == 1:
            return []
        moves = []
        for term, shares in self._split_evidence(state.fit).items():
            used = state.size - len(state.without(term))
            if used < min(len(shares), state.fit.sample.make_block(term).width):
                moves.append(Move(shares[used] - self.prices.find(term), Output(term, used), None))
        return moves

    def _split_evidence(self, fit: AdditiveFit) -> dict[Term, np.ndarray]:
        """Each term's evidence, shared out among its components by their variances."""
        shared = {}
        for term, evidence in zip(fit.terms, fit.measure_terms(), strict=True):
            variances = decompose(fit, term).variances
            shared[term] = max(evidence, 0) * variances / (variances.sum() or 1)
        return shared

    def _vet(self, fit: AdditiveFit, offer: Offer | None) -> float | None:
        """The term's design effect, or None if its evidence cannot beat chance despite that."""
        if offer is None:
            return 1.0
        effect = measure_design_effect(fit, offer, self._units)
        is_robust = deflate(fit, offer, effect) > self.prices.measure_chance(offer.block.term)
        return effect if is_robust else None

    def _holds(self, larger: State, state: State, effect: float) -> bool:
        """With groups or time, evidence can mislead, so the held-out error must fall too.

        It must fall clearly for what most easily memorises a group or the past: a table, a
        timestamp, or a term with a large design `effect`.
        """
        data = self._data
        if data.groups is None and data.time is None:
            return True
        before, after = (self.validator.cross_validate(each.outputs) for each in (state, larger))
        term = larger.outputs[-1].term
        is_risky = term.is_table or any(data.types[name] in TEMPORAL for name in term.inputs)
        is_risky |= data.groups is not None and effect > LARGE_EFFECT
        change = self.validator.evaluator.compare(after, before)
        return change.upper(self.prices.sample.config.hold_z if is_risky else 0) < 0
