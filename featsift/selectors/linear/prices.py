"""How much evidence a term must have to be worth its place."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.models.additive.terms import Sample, Source, Term
from featsift.selectors.linear.sources import Pool

FIRST_PRICE = 2.0  # further evidence for the first term, so that most tables of noise give none
INCUMBENT_PRICE = 1.5  # a term without signal has more evidence about one time in twenty
NEWCOMER_PRICE = 0.003  # the further share of the error that a new term must save in a refit


@dataclass(frozen=True, eq=False)
class Prices:
    """`incumbents` are the terms of the previous selection.

    The sources named in `related` have beaten chance by themselves, so that only a part of the
    correction for their number is still due.
    """

    sample: Sample
    pool: Pool
    incumbents: Collection[Term] = ()
    related: Collection[str] = ()

    def find(self, term: Term) -> float:
        """What chance could give one of so many candidates, and a share of the error."""
        if term in self.incumbents:
            return INCUMBENT_PRICE
        config = self.sample.config
        is_plain = not term.is_table and self.is_plain(term.sources[0])
        share = config.price if is_plain else config.generated_price
        price = self.measure_chance(term) + share * self.sample.size
        if self.incumbents:  # on top of an incumbent's, which is the higher one on a short table
            price += INCUMBENT_PRICE + NEWCOMER_PRICE * self.sample.size
        return price

    def measure_chance(self, term: Term) -> float:
        """The log odds against any one of the term's rivals, which corrects for their number."""
        if term in self.incumbents:
            return INCUMBENT_PRICE
        rivals = [self.pool.rivals[source] for source in term.sources]
        count = max(rivals) * (min(rivals) / 2 if term.is_table else 1)
        config = self.sample.config
        is_related = not term.is_table and term.label in self.related
        share = config.related_multiplicity if is_related else config.multiplicity
        return share * float(np.log(max(count, 2)))

    def is_plain(self, source: Source) -> bool:
        """Whether it is a column, a formula, a calendar part or a span."""
        return self.pool.rivals[source] == self._fewest_rivals

    @cached_property
    def _fewest_rivals(self) -> int:
        return min(self.pool.rivals.values())
