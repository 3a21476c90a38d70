"""A fitted model of any library, behind the one face that scorers and selectors use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.target_kinds import Several

if TYPE_CHECKING:
    from sklearn.utils import Tags


@dataclass
class Fitted:
    """Takes a `CheckedData` matrix. Scikit-learn's scorers accept it as an estimator."""

    output: Callable[[np.ndarray], np.ndarray]  # values, or a probability for each class
    measure_importances: Callable[[], np.ndarray]
    classes_: np.ndarray  # empty for regression
    # Of several targets: the constant prediction and each output's scale, on the training rows.
    baseline: np.ndarray | None = None
    spreads: np.ndarray | float = 1.0

    @classmethod
    def constant(cls, train: CheckedData) -> Fitted:
        """The mean, or the classes' shares, whatever the features."""
        mean = train.target_kind.predict_constant(train)
        return cls(
            lambda X: np.full((len(X), *mean.shape), mean),
            lambda: np.zeros(train.width),
            np.arange(len(train.classes)),
        )

    @classmethod
    def join(cls, models: Sequence[Fitted], train: CheckedData, kind: Several) -> Fitted:
        """A model of each target as one. Every target has the same say in the importances."""

        def measure_importances() -> np.ndarray:
            sizes = [np.abs(each.importances) for each in models]
            return np.mean([each / (each.sum() or 1.0) for each in sizes], axis=0)

        return cls(
            lambda X: np.column_stack([each.output(X) for each in models]),
            measure_importances,
            np.empty(0),
            kind.predict_constant(train),
            kind.measure_spreads(train),
        )

    def split(self, test: CheckedData, kind: Several) -> list[tuple[Fitted, CheckedData] | None]:
        """What `join` put together, each model with its target's own test rows.

        None for a target that cannot be scored, as the training rows or the test rows lack it.
        """
        predicted, rows = kind.split_predictions(self.output(test.X)), kind.find_rows(test)

        def take(place: int, part: CheckedData) -> tuple[Fitted, CheckedData] | None:
            own = predicted[place][rows[place]]

            def output(X: np.ndarray) -> np.ndarray:
                return own if X is part.X else kind.split_predictions(self.output(X))[place]

            model = Fitted(output, self.measure_importances, np.arange(len(part.classes)))
            return None if np.isnan(own).all() else (model, part)

        return [take(place, part) for place, part in enumerate(kind.split(test))]

    @cached_property
    def importances(self) -> np.ndarray:
        return np.nan_to_num(np.asarray(self.measure_importances(), float))

    def predict(self, X: np.ndarray) -> np.ndarray:
        output = self.output(X)
        return self.classes_[output.argmax(axis=1)] if len(self.classes_) else output

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.output(X)

    def residuals(self, test: CheckedData) -> np.ndarray:
        """The outcomes less their predictions: one column, or one for each class."""
        return test.target_kind.residuals(test, self.output(test.X)) / self.spreads

    def losses(self, test: CheckedData) -> np.ndarray:
        """Each row's loss; of several targets, a column for each."""
        return test.target_kind.loss(test, self.output(test.X))

    def fix_output(self, test: CheckedData) -> Fitted:
        """The same model, which predicts these rows only once."""
        predicted = self.output(test.X)
        return replace(self, output=lambda X: predicted if X is test.X else self.output(X))

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        if len(self.classes_):
            return Tags("classifier", TargetTags(True), classifier_tags=ClassifierTags())
        return Tags("regressor", TargetTags(True), regressor_tags=RegressorTags())
