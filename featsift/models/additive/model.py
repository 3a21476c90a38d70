"""The additive model as a `Model`, which the search fits as it does boosted trees."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.models.additive.export import list_shapes
from featsift.models.additive.likelihood import Likelihood
from featsift.models.additive.terms import Term, TermLearner
from featsift.models.fitted import Fitted
from featsift.settings.linear import AdditiveConfig

if TYPE_CHECKING:
    from featsift.models.additive.fitting import AdditiveFit


@dataclass(frozen=True)
class AdditiveModel:
    """A generalised additive model, with a term for each column."""

    config: AdditiveConfig = field(default_factory=AdditiveConfig)
    monotone: tuple[tuple[str, int], ...] = ()
    shapeless: frozenset[str] = frozenset()  # the columns that get no term
    # If set, this model is trained on the shapes, as a user would train it, and predicts.
    downstream: Callable[[CheckedData], Fitted] | None = None
    max_shapes: int | None = None

    @property
    def constrained(self) -> frozenset[str]:
        """The names of which no feature may be generated, or it could undo a direction."""
        return self.shapeless.union(name for name, _ in self.monotone)

    def drop_shapeless(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.shapeless]

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        used = np.flatnonzero([name not in self.shapeless for name in train.names])
        fit = self.fit(train.take(columns=used) if len(used) < train.width else train)
        importances = np.zeros(train.width)
        importances[used] = [term.variance for term in fit.terms]
        first: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # a permutation changes one column

        def predict(X: np.ndarray) -> np.ndarray:
            margins = np.tile(fit.intercepts, (len(X), 1))
            for at, term in zip(used.tolist(), fit.terms, strict=True):
                bits = X[:, at].view(np.int64)  # by which NaN equals NaN
                if at not in first:
                    first[at] = bits.copy(), term.predict(X[:, at])
                is_same = np.array_equal(first[at][0], bits)
                margins += first[at][1] if is_same else term.predict(X[:, at])
            return fit.likelihood.to_output(margins)

        if self.downstream is None:
            return Fitted(predict, lambda: importances, np.arange(len(train.classes)))
        shapes = list_shapes(fit, self.max_shapes)

        def transform(X: np.ndarray) -> np.ndarray:
            values = [each.fitted.predict(X[:, used[each.position]])[:, 0] for each in shapes]
            return np.reshape(values, (len(shapes), len(X))).T

        columns = tuple(Column(each.name, "float") for each in shapes)
        fitted = self.downstream(replace(train, columns=columns, X=transform(train.X)))
        return Fitted(lambda X: fitted.output(transform(X)), lambda: importances, fitted.classes_)

    def fit(self, train: CheckedData) -> "AdditiveFit":
        from featsift.models.additive.fitting import backfit  # Numba is slow to import

        likelihood = Likelihood.of(train)
        learner = TermLearner(train, likelihood, dict(self.monotone), self.config)
        rows = hash((train.rows.tobytes(), train.y.tobytes(), likelihood.weights.tobytes()))
        terms = []
        for column, codes in zip(train.columns, train.X.T, strict=True):
            if (key := (rows, column, hash(codes.tobytes()))) not in self._terms:
                self._terms[key] = learner.learn(column, codes)
            terms.append(self._terms[key])
        return backfit(train, terms, likelihood, self.config)

    def __getstate__(self) -> dict[str, object]:
        """Hashes of bytes differ between processes, so another could not use what is remembered."""
        return {name: value for name, value in vars(self).items() if name != "_terms"}

    @cached_property
    def _terms(self) -> dict[tuple[int, Column, int], Term]:
        """A search fits each column on the same rows many times, and its knots stay the same."""
        return {}
