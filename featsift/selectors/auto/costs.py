"""Which base features are worth their price: cheaper substitutes first, then the budget."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.data.dataset import Verdict
from featsift.data.limits import Limits, list_forced_columns
from featsift.generators.protocol import Generator
from featsift.messages.reasons import Reason
from featsift.model_selection.evaluator import CVResult, Evaluator, Subset, as_subset
from featsift.selectors.auto.relevance import Relevance, list_probes
from featsift.selectors.auto.trials import Trial
from featsift.selectors.substitutes import WORTH_A_TRIAL, compare_features
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import measure_dependence


@dataclass(frozen=True)
class _AboutAnother(Reason):
    other: str

    @property
    def related(self) -> str:
        return self.other


@dataclass(frozen=True)
class CheaperServes(_AboutAnother):
    code = "cost"
    price: float
    other_price: float

    def __str__(self) -> str:
        return (
            f"costs {self.price:g}, while `{self.other}` costs {self.other_price:g} and does about "
            "as well on held-out rows"
        )


@dataclass(frozen=True)
class CheaperSubstitute(_AboutAnother):
    code = "base"
    kept = True

    def __str__(self) -> str:
        return f"a cheaper substitute for `{self.other}`"


@dataclass(frozen=True)
class OverBudget(Reason):
    code = "cost"
    price: float
    max_cost: float

    def __str__(self) -> str:
        if self.price > self.max_cost:
            return f"costs {self.price:g}, more than max_cost={self.max_cost:g}"
        return (
            f"costs {self.price:g}, and within max_cost={self.max_cost:g} other columns give a "
            "lower held-out error"
        )


@dataclass(frozen=True)
class WithinBudget(Reason):
    code = "base"
    kept = True
    max_cost: float

    def __str__(self) -> str:
        return f"lowers the held-out error, and fits within max_cost={self.max_cost:g}"


def weigh_costs(
    evaluator: Evaluator,
    top: Sequence[str],
    ranking: Sequence[str],
    relevance: Relevance,
    generators: Sequence[Generator],
    limits: Limits,
    config: AutoConfig,
) -> list[Verdict]:
    """From the `top` columns, to those that serve as well for less, and fit within the limits.

    There is a verdict on each column that this drops or adds.
    """
    ranking, top = evaluator.data.usable(ranking), evaluator.data.usable(top)
    passed = {name for names in relevance.through.values() for name in names}
    probes = list_probes(evaluator, ranking, generators, config) if passed else []
    derived = tuple(each for each in probes if each.name in passed)
    search = _Search(evaluator, top, derived, limits, config)
    leaders = ranking[: config.max_columns]
    others = [name for name in leaders if name not in top]
    search.prefer_cheaper(others)
    if limits.max_cost is not None:
        relevant = [name for name in others if name in relevance.columns]
        search.meet_budget([*top, *relevant], limits.max_cost)
    changed = [name for name in (*top, *others) if (name in top) != (name in search.columns)]
    return [Verdict.of(name, "base", search.reasons[name]) for name in changed]


class _Search:
    """`columns` is what is held so far, and `reasons` says why each last came or went."""

    def __init__(
        self,
        evaluator: Evaluator,
        top: Sequence[str],
        derived: Subset,
        limits: Limits,
        config: AutoConfig,
    ) -> None:
        self.evaluator = evaluator
        self.derived = derived
        self.max_features = limits.max_features
        self.limits = replace(limits, max_features=None)
        self.config = config
        self.forced = set(list_forced_columns(evaluator.data))
        self.columns = set(top)
        self.reasons: dict[str, Reason] = {}

    def prefer_cheaper(self, others: Sequence[str]) -> None:
        """From the dearest column down, swap each for the most similar cheaper one if that serves.

        It serves if the error, since the start, has not clearly risen. The less alike the two are,
        the less evidence of a rise it takes.
        """
        data = self.evaluator.data
        start = frozenset(self.columns)
        dearest = sorted(self._in_order(start - self.forced), key=lambda name: -self._price(name))
        pool = self._in_order({*start, *others})
        seed = self.evaluator.learner.seed
        matrix = compare_features(data, as_subset(dearest), as_subset(pool), seed)
        prices = np.array([self._price(name) for name in pool])
        trials = 0
        for name, similarities in zip(dearest, matrix, strict=True):
            was_dropped = [each in start - self.columns for each in pool]
            eligible = (prices < self._price(name)) & ~np.array(was_dropped)
            similarities = similarities * eligible
            cheaper, similarity = pool[similarities.argmax()], similarities.max()
            if similarity < WORTH_A_TRIAL or trials == self.config.max_trials or self._is_late:
                continue
            trials += 1
            trial = self.columns - {name} | {cheaper}
            excess = self.evaluator.measure_shortfall(self._fit(trial), self._fit(start))
            if excess.lower(self.config.z * similarity**2) <= self.config.tolerance:
                self.columns = trial
                both = (data.costs.sum([each]) for each in (name, cheaper))
                self.reasons[name] = CheaperServes(cheaper, *both)
                self.reasons.setdefault(cheaper, CheaperSubstitute(name))

    def meet_budget(self, candidates: Sequence[str], max_cost: float) -> None:
        """Backward elimination by importance per price, and then a local search."""
        if self._fits(self.columns):
            return
        before = set(self.columns)
        names = dict.fromkeys([*candidates, *self._in_order(before)])
        affordable = [name for name in names if self._fits({name})]
        self.columns &= set(affordable)
        while not self._fits(self.columns):
            budget = max(max_cost, self.config.step * self._cost(self.columns))
            self.columns = self._evict(self.columns, max_cost if self._is_late else budget)
        self._improve(affordable, max_cost)
        for name in before - self.columns:
            price = self.limits.costs.sum([name])
            self.reasons[name] = OverBudget(price, max_cost)
        self.reasons |= dict.fromkeys(self.columns - before, WithinBudget(max_cost))

    def _improve(self, candidates: Sequence[str], max_cost: float) -> None:
        """Add a column and evict others to pay for it, as long as that lowers the error."""
        waiting = self._order_by_promise(candidates)
        for _ in range(self.config.max_trials):
            if not waiting or (self._is_late and self.columns):
                return
            name = waiting.pop(0)
            trial = self._evict(self.columns | {name}, max_cost, spared={name})
            gain = self.evaluator.measure_shortfall(self._fit(self.columns), self._fit(trial)).mean
            if gain > self.config.tolerance:
                self.columns = trial
                waiting = self._order_by_promise(candidates)

    def _order_by_promise(self, candidates: Sequence[str]) -> list[str]:
        """The columns that are not held, by their dependence on the held-out residuals."""
        evaluator = self.evaluator
        names = [name for name in candidates if name not in self.columns]
        if not names:
            return []
        rows, residuals = evaluator.get_row_residuals(self._fit(self.columns))
        part = evaluator.data.take(rows, evaluator.data.positions(names))
        p_values = measure_dependence(part, residuals, evaluator.learner.seed).p_values
        return [names[at] for at in np.argsort(p_values, kind="stable")]

    def _evict(self, columns: set[str], budget: float, spared: Collection[str] = ()) -> set[str]:
        """Without the columns of least importance per price, as many as must go."""
        left = set(columns)
        if self._fits(left, budget):
            return left
        result = self._fit(columns)
        worth = dict.fromkeys(self._in_order(columns - self.forced - set(spared)), 0.0)
        for subset, shares in zip(result.subsets, result.importances, strict=True):
            for feature, share in zip(subset, shares, strict=True):
                for name in worth.keys() & set(feature.inputs):
                    worth[name] += share / (self._price(name) or np.finfo(float).eps)
        for name in sorted(worth, key=worth.__getitem__):
            if not self._fits(left, budget):
                left.remove(name)
        return left

    def _fit(self, columns: Collection[str]) -> CVResult:
        """With the relevant features that are derived from them, and within `max_features`."""
        derived = (each for each in self.derived if set(each.inputs) <= {*columns, *self.forced})
        subsets = [(*as_subset(self._in_order(columns)), *derived)] * len(self.evaluator.all_splits)
        return Trial(self.evaluator, self.config, self.max_features, subsets).result

    def _fits(self, columns: Collection[str], budget: float | None = None) -> bool:
        limits = self.limits if budget is None else replace(self.limits, max_cost=budget)
        return not limits.find_broken(as_subset(self._in_order({*columns, *self.forced})))

    def _cost(self, columns: Collection[str]) -> float:
        return self.limits.costs.sum(self._in_order({*columns, *self.forced}))

    def _price(self, name: str) -> float:
        """What a column adds to the cost: nothing, if it is paid for in any case."""
        return 0.0 if name in self.forced else self.limits.costs.sum([name])

    def _in_order(self, columns: Collection[str]) -> list[str]:
        return [name for name in self.evaluator.data.names if name in columns]

    @property
    def _is_late(self) -> bool:
        return self.evaluator.deadline.passed
