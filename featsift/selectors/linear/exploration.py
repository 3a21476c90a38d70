"""The runs of the search, which together give the best model found at each size."""

from collections.abc import Iterable

from featsift.data.limits import Limits
from featsift.errors import FeatsiftError
from featsift.features.feature import inputs_of
from featsift.generators.rounds import Rounds
from featsift.messages.frontier import CheaperServes
from featsift.models.additive.export import Output
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import Term
from featsift.selectors.linear import sources, swaps
from featsift.selectors.linear.previous import Earlier
from featsift.selectors.linear.prices import Prices
from featsift.selectors.linear.screen import Screen
from featsift.selectors.linear.search import Search, State
from featsift.selectors.linear.sources import Pool
from featsift.selectors.linear.validation import Validator

MAX_SIZE = 40  # unless `max_features` or `keep` asks for more
LOOK_AHEAD = 3  # features beyond the limit, of which one may then replace two earlier ones
COST_ROUNDS = 3  # a dear column's place may go to another dear one


class Exploration:
    """Plain columns go first. A generated feature must then beat them at the same size."""

    def __init__(
        self, validator: Validator, rounds: Rounds, limits: Limits, earlier: Earlier
    ) -> None:
        self.sample = sample = validator.sample
        self.validator = validator
        self.rounds = rounds
        self.limits = limits
        self.earlier = earlier
        self.best: dict[int, State] = {}
        self.values: dict[int, float] = {}  # the evidence less the prices, at each size
        self.failed: set[Term] = set()
        self.outpriced: dict[str, CheaperServes] = {}
        empty = AdditiveFit.start(sample)
        pool = sources.narrow(empty, sources.list_direct(sample, rounds))
        self.start = _force(empty, pool, limits)
        self.largest = max(limits.max_features or MAX_SIZE, self.start.size)
        held = [source for term in earlier.terms for source in term.sources]
        pool = pool.adding_plain(held)
        self.alone = _score_alone(empty, pool)
        self.related = frozenset(name for name, margin in self.alone.items() if margin > 0)
        self.search = self._make_search(pool, tables=False)

    @property
    def pool(self) -> Pool:
        return self.search.prices.pool

    def run(self) -> None:
        self.best[self.start.size] = self.start
        self.values[self.start.size] = self.search.measure(self.start)
        if not self.pool.rivals:
            return
        self._run_forward()
        for _ in range(COST_ROUNDS if self.sample.data.costs else 0):
            if not self._drop_outpriced():
                break
        if not self.validator.evaluator.deadline.passed:
            self._add_generated()
        if self.earlier.outputs:
            self._run_from_earlier()
        for size in range(max(self.best), self.start.size + 1, -1):  # swaps may have left gaps
            if size - 1 not in self.best:
                self._record([self.search.reduce(self.best[size])])

    def find_likeliest(self, limit: int | None = None) -> State:
        sizes = (size for size in sorted(self.best) if limit is None or size <= limit)
        return self.best[max(sizes, key=self.values.__getitem__)]

    def _make_search(self, pool: Pool, *, tables: bool) -> Search:
        prices = Prices(self.sample, pool, frozenset(self.earlier.terms), self.related)
        return Search(prices, self.validator, self.limits, self.start.fit.terms, tables=tables)

    def _run_forward(self) -> None:
        largest = self.largest + LOOK_AHEAD
        self._record(self.search.run(self.start, largest))
        if self.limits.max_cost is not None and self.limits.costs:
            self._record(self.search.run(self.start, largest, by_cost=True))

    def _record(self, states: Iterable[State]) -> None:
        for state in states:
            value = self.search.measure(state)
            if state.size not in self.best or value > self.values[state.size]:
                self.best[state.size] = state
                self.values[state.size] = value
        self.failed |= self.search.failed

    def _drop_outpriced(self) -> bool:
        """Search again without the columns for which a cheaper one serves, if there are any."""
        found = swaps.find_cheaper(self.validator, self.find_likeliest(self.largest).outputs)
        if found:
            self.outpriced |= found
            self.best = {self.start.size: self.start}
            pool = self.pool.filter(lambda source: not found.keys() & set(source.inputs))
            self.search = self._make_search(pool, tables=False)
            self._run_forward()
        return bool(found)

    def _add_generated(self) -> None:
        """A generated feature takes part only if it adds to the best model of plain columns."""
        plain = self.pool
        pilot = self.find_likeliest().fit
        alone = {source.name: self.alone[source.name] for source in plain.rivals}
        seed = self.validator.evaluator.learner.seed
        wider = sources.add_generated(plain, pilot, alone, self.rounds, seed)
        judge = self._make_search(wider, tables=False)
        wider = wider.filter(lambda each: each in plain.rivals or judge.pays(pilot, Term((each,))))
        tables = sources.allows_tables(self.rounds)
        if tables or wider != plain:
            self.search = self._make_search(wider, tables=tables)
            self._run_forward()

    def _run_from_earlier(self) -> None:
        outputs = list(self.start.outputs)
        for output in self.earlier.outputs.values():
            terms = [*(each.term for each in outputs), output.term]
            is_offered = all(source in self.pool.rivals for source in output.term.sources)
            if is_offered and output not in outputs and not self.search.limits.find_broken(terms):
                outputs.append(output)
        state = State(self.start.fit.move_to(each.term for each in outputs), tuple(outputs))
        self._record(self.search.run(state, self.largest + LOOK_AHEAD))
        state = self.best[max(self.best)]
        while state.size > self.start.size:
            self._record([state := self.search.reduce(state)])
            state = self.best[state.size]


def _score_alone(empty: AdditiveFit, pool: Pool) -> dict[str, float]:
    """Each source's quick evidence by itself, less what chance could give it."""
    if not pool.rivals:
        return {}
    prices = Prices(empty.sample, pool)
    scores = Screen(empty.sample, list(pool.rivals)).score(empty)
    pairs = zip(pool.rivals, scores, strict=True)
    return {each.name: score - prices.measure_chance(Term((each,))) for each, score in pairs}


def _force(empty: AdditiveFit, pool: Pool, limits: Limits) -> State:
    """The model with a shape for each column and formula that `keep` names."""
    keep = empty.sample.data.keeping_formulas().keep
    terms = [Term((source,)) for source in pool.rivals if source.name in keep]
    if limits.max_inputs is not None and len(inputs_of(terms)) > limits.max_inputs:
        raise FeatsiftError(
            f"what keep names needs {len(inputs_of(terms))} columns, more than "
            f"max_inputs={limits.max_inputs}. Raise max_inputs, or keep fewer."
        )
    return State(empty.move_to(terms), tuple(map(Output, terms)))
