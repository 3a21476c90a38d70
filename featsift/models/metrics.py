"""The metric: a fitted model's score on held-out rows, where higher is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, did_you_mean
from featsift.models.boosting import summarize_error
from featsift.models.fitted import Fitted

_CLUSTERING = ("rand_", "mutual_info", "homogeneity", "completeness", "v_measure", "fowlkes")


class UndefinedScoreError(FeatsiftError):
    """The metric cannot score a model's predictions, though it can score others on those rows."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)

    def __str__(self) -> str:
        return " ".join(self.args)

    def with_fix(self, fix: str) -> "UndefinedScoreError":
        """The same error for a stage whose model is not the user's to choose."""
        return UndefinedScoreError(self.args[0], fix)


@dataclass(frozen=True)
class Metric:
    """A scorer or its name. With none, the squared error: RMSE, or the Brier score for classes."""

    scorer: Any = None

    def name(self, data: CheckedData) -> str:
        if self.scorer is None:
            return "neg_brier_score" if data.classes else "neg_root_mean_squared_error"
        return getattr(self.scorer, "__name__", None) or str(self.scorer)

    @property
    def takes_weights(self) -> bool:
        """Whether it is sure to honour weights. A function may not, and clustering scores don't."""
        if isinstance(self.scorer, str):
            return not any(word in self.scorer for word in _CLUSTERING)
        return self.scorer is None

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
                f"{summarize_error(error)}. Pass another metric."
            ) from error

    def require_defined(self, scores: Sequence[float] | np.ndarray, data: CheckedData) -> None:
        """Refuse the folds' scores if none is a number: nothing can be concluded from them."""
        if self.scorer is not None and len(scores) and not np.isfinite(scores).any():
            raise FeatsiftError(
                f"metric {self.name(data)} is undefined on every fold's test rows, which may be "
                "too few or of one class. Use fewer and larger folds, or another metric."
            )

    def __call__(
        self, fitted: Fitted, test: CheckedData, errors: np.ndarray | None = None
    ) -> float:
        """The score, or NaN where these rows leave it undefined (ROC AUC with one class).

        If it is the predictions that leave it undefined, that is an `UndefinedScoreError`.
        """
        if self.scorer is None:
            errors = fitted.squared_errors(test) if errors is None else errors
            mean = float(np.average(errors, weights=test.weights))
            if not test.classes:
                return -(mean**0.5)
            return -mean / 2 if len(test.classes) == 2 else -mean  # as scikit-learn scales it
        score, cause = self._try_scoring(fitted, test)
        if np.isfinite(score):
            return score
        if not np.isfinite(self._try_scoring(Fitted.constant(test), test)[0]):
            return float("nan")
        raise UndefinedScoreError(
            f"metric {self.name(test)} is undefined for the model's predictions: {cause}.",
            "Pass another metric, or an estimator whose predictions it can score.",
        )

    def _try_scoring(self, fitted: Fitted, test: CheckedData) -> tuple[float, str]:
        """The score, and what to say if it is no number."""
        try:
            score = self._scored(fitted, test)
        except FeatsiftError:
            raise
        except ValueError as error:
            return float("nan"), summarize_error(error)
        return score, f"it gave {score}"

    def _reads_labels(self, classes: tuple[Any, ...]) -> bool:
        """A function may name a label. A named scorer takes whole numbers, with 1 as positive.

        Other labels are given as their positions, which makes the later of two the positive one.
        """
        if not isinstance(self.scorer, str):
            return True
        whole = all(type(label) in (int, float) and label == int(label) for label in classes)
        return whole and (len(classes) > 2 or 1 in classes)

    def _scored(self, fitted: Fitted, test: CheckedData) -> float:
        y = test.y
        if test.classes and self._reads_labels(test.classes):
            labels = np.array(test.classes)
            fitted, y = replace(fitted, classes_=labels), labels[y]
        weights = {} if test.weights is None else {"sample_weight": test.weights}
        return float(get_scorer(self.scorer)(fitted, test.X, y, **weights))
