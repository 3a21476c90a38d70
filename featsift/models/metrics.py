"""The metric: a fitted model's score on held-out rows, where higher is better."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, did_you_mean
from featsift.models.fitted import Fitted


@dataclass(frozen=True)
class Metric:
    """A scorer or its name. With none, the squared error: RMSE, or the Brier score for classes."""

    scorer: Any = None

    def name(self, data: CheckedData) -> str:
        if self.scorer is None:
            return "neg_brier_score" if data.classes else "neg_root_mean_squared_error"
        return getattr(self.scorer, "__name__", None) or str(self.scorer)

    def perfect(self, scores: np.ndarray) -> float:
        """The best possible score: 0 for a negated error, else 1. A function shows by its sign."""
        if isinstance(self.scorer, str):
            return 0.0 if self.scorer.startswith("neg_") else 1.0
        return 0.0 if (scores <= 0).all() else 1.0

    def check(self, data: CheckedData) -> None:
        """Refuse, before any fitting, a metric that does not exist or does not suit the data."""
        if self.scorer is None:
            return
        if isinstance(self.scorer, str) and self.scorer not in get_scorer_names():
            hint = did_you_mean(self.scorer, get_scorer_names())
            raise FeatsiftError(
                f"no metric named {self.scorer!r}.{hint or ' Use a scikit-learn scorer name.'}"
            )
        trial = data.take(columns=[0])
        try:
            self._scored(Fitted.constant(trial), trial)
        except (ValueError, TypeError, AttributeError) as error:
            also = " with weights" if data.weights is not None else ""
            raise FeatsiftError(
                f"metric {self.name(data)} cannot score this {data.task} task{also}: "
                f"{str(error).strip().splitlines()[0].rstrip('.')}. Pass another metric."
            ) from error

    def __call__(
        self, fitted: Fitted, test: CheckedData, errors: np.ndarray | None = None
    ) -> float:
        """The score, or NaN where these rows leave it undefined (ROC AUC with one class)."""
        if self.scorer is None:
            errors = fitted.squared_errors(test) if errors is None else errors
            mean = float(np.average(errors, weights=test.weights))
            if not test.classes:
                return -(mean**0.5)
            return -mean / 2 if len(test.classes) == 2 else -mean  # as scikit-learn scales it
        try:
            return self._scored(fitted, test)
        except FeatsiftError:
            raise
        except ValueError:
            return float("nan")

    def _scored(self, fitted: Fitted, test: CheckedData) -> float:
        y = test.y
        if test.classes and not isinstance(self.scorer, str):  # it may name a label
            labels = np.array(test.classes)
            fitted, y = replace(fitted, classes_=labels), labels[y]
        weights = {} if test.weights is None else {"sample_weight": test.weights}
        return float(get_scorer(self.scorer)(fitted, test.X, y, **weights))
