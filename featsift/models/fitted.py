"""A fitted model of any library, behind the one face that scorers and selectors use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from featsift.data.dataset import CheckedData


@dataclass
class Fitted:
    """Takes a `CheckedData` matrix. Scikit-learn's scorers accept it as an estimator."""

    output: Callable[[np.ndarray], np.ndarray]  # values, or a probability for each class
    measure_importances: Callable[[], np.ndarray]
    classes_: np.ndarray  # empty for regression

    @classmethod
    def constant(cls, train: CheckedData) -> "Fitted":
        """The mean, or the classes' shares, whatever the features."""
        mean = np.average(train.outcomes(), axis=0, weights=train.weights)
        shape = (lambda X: (len(X), len(mean))) if train.classes else len
        return cls(
            lambda X: np.full(shape(X), mean),
            lambda: np.zeros(train.width),
            np.arange(len(train.classes)),
        )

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
        return test.outcomes() - self.output(test.X).reshape(test.height, -1)

    def squared_errors(self, test: CheckedData) -> np.ndarray:
        """Each row's squared error; for classes, its Brier score."""
        return np.square(self.residuals(test)).sum(axis=1)

    def __sklearn_tags__(self) -> Tags:
        if len(self.classes_):
            return Tags("classifier", TargetTags(True), classifier_tags=ClassifierTags())
        return Tags("regressor", TargetTags(True), regressor_tags=RegressorTags())
