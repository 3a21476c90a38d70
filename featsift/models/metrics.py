"""The metric: a fitted model's score on held-out rows, where higher is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.target_kinds import Several, Survival
from featsift.errors import FeatsiftError, did_you_mean
from featsift.messages.text import counted, find_sign
from featsift.models.boosting import summarize_error
from featsift.models.fitted import Fitted

_CLUSTERING = ("rand_", "mutual_info", "homogeneity", "completeness", "v_measure", "fowlkes")
ADJUSTED_R2 = "adjusted_r2"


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
    """A scorer or its name. With none, the target's own score, such as RMSE."""

    scorer: Any = None

    def name(self, data: CheckedData) -> str:
        if self.scorer is None:
            return data.target_kind.metric
        return getattr(self.scorer, "__name__", None) or str(self.scorer)

    @property
    def takes_weights(self) -> bool:
        """Whether it is sure to honour weights. A function may not, and clustering scores don't."""
        if isinstance(self.scorer, str):
            return not any(word in self.scorer for word in _CLUSTERING)
        return self.scorer is None

    @property
    def reads_columns(self) -> bool:
        """Whether it needs more of the test rows than their target."""
        return callable(self.scorer) or self.scorer == ADJUSTED_R2

    def perfect(self, scores: np.ndarray, data: CheckedData) -> float:
        """The best possible score: 0 for a negated error, else 1. A function shows by its sign."""
        if isinstance(self.scorer, str | None):
            return 0.0 if find_sign(self.name(data)) < 0 else 1.0
        return 0.0 if (scores <= 0).all() else 1.0

    def check(self, data: CheckedData) -> None:
        """Refuse, before any fitting, a metric that does not exist or does not suit the data."""
        from sklearn.metrics import get_scorer_names

        if self.scorer is None:
            return
        known = [*get_scorer_names(), ADJUSTED_R2, Survival.metric]
        if isinstance(self.scorer, str) and self.scorer not in known:
            hint = did_you_mean(self.scorer, known)
            raise FeatsiftError(
                f"no metric named {self.scorer!r}.{hint or ' Use a scikit-learn scorer name.'}"
            )
        self._require_suitable(data)
        trial = data.take(columns=[0])
        try:
            self._scored(Fitted.constant(trial), trial)
        except FeatsiftError:
            raise
        except (ValueError, TypeError, AttributeError) as error:
            also = " with weights" if data.weights is not None else ""
            raise FeatsiftError(
                f"metric {self.name(data)} cannot score this {data.task} task{also}: "
                f"{summarize_error(error)}. Pass another metric."
            ) from error

    def _require_suitable(self, data: CheckedData) -> None:
        """A scorer of plain numbers would take a censored time for one, and raise no error."""
        is_survival = isinstance(data.target_kind, Survival)
        if isinstance(self.scorer, str):
            suits = is_survival == (self.scorer == Survival.metric)
        else:
            suits = not (is_survival and type(self.scorer).__module__.startswith("sklearn"))
        if not suits or (self.scorer == ADJUSTED_R2 and data.classes):
            raise FeatsiftError(
                f"metric {self.name(data)} cannot score this {data.task} task. Leave metric unset, "
                f"which gives {data.target_kind.metric}."
            )

    def require_defined(self, scores: Sequence[float] | np.ndarray, data: CheckedData) -> None:
        """Refuse the folds' scores if none is a number: nothing can be concluded from them."""
        if not len(scores) or np.isfinite(scores).any():
            return
        if data.event is not None:
            raise FeatsiftError(
                f"metric {self.name(data)} is undefined on every fold's test rows, which have too "
                "few events. Use fewer and larger folds."
            )
        if self.scorer is not None:
            raise FeatsiftError(
                f"metric {self.name(data)} is undefined on every fold's test rows, which may be "
                "too few or of one class. Use fewer and larger folds, or another metric."
            )

    def __call__(self, fitted: Fitted, test: CheckedData) -> float:
        """The score, or NaN where these rows leave it undefined (ROC AUC with one class).

        If it is the predictions that leave it undefined, that is an `UndefinedScoreError`.
        """
        if isinstance(kind := test.target_kind, Several):
            return self._score_several(fitted, test, kind)
        if self.scorer is None:
            return kind.score(test, fitted.output(test.X))
        score, cause = self._try_scoring(fitted, test)
        if np.isfinite(score):
            return score
        if not np.isfinite(self._try_scoring(Fitted.constant(test), test)[0]):
            return float("nan")
        raise UndefinedScoreError(
            f"metric {self.name(test)} is undefined for the model's predictions: {cause}.",
            "Pass another metric, or an estimator whose predictions it can score.",
        )

    def _score_several(self, fitted: Fitted, test: CheckedData, kind: Several) -> float:
        """The mean over the targets. Amounts are in standard deviations of the training rows."""
        if self.scorer is None:
            return kind.score(test, fitted.output(test.X), fitted.baseline)
        units = np.where(kind.is_amount, fitted.spreads, 1.0)
        per_target = [np.ravel(each)[0] for each in kind.split_predictions(units)]
        scaled = replace(fitted, output=lambda X: fitted.output(X) / units)
        pairs = scaled.split(replace(test, y=test.y / per_target), kind)
        scores = [self(*each) for each in pairs if each]
        return float(np.mean(scores)) if scores else np.nan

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
        fits = whole and max(map(abs, classes)) < 2**63  # scikit-learn casts them to integers
        return fits and (len(classes) > 2 or 1 in classes)

    def _scored(self, fitted: Fitted, test: CheckedData) -> float:
        from sklearn.metrics import get_scorer

        if self.scorer == ADJUSTED_R2:
            return _score_adjusted_r2(fitted, test)
        if self.scorer == Survival.metric:
            return test.target_kind.score(test, fitted.output(test.X))
        y = test.y
        if test.event is not None:  # as scikit-survival has it
            y = np.rec.fromarrays([test.event, test.y], [("event", bool), ("time", float)])
        if test.classes and self._reads_labels(test.classes):
            labels = np.array(test.classes)
            fitted, y = replace(fitted, classes_=labels), labels[y]
        weights = {} if test.weights is None else {"sample_weight": test.weights}
        return float(get_scorer(self.scorer)(fitted, test.X, y, **weights))


def _score_adjusted_r2(fitted: Fitted, test: CheckedData) -> float:
    """1 − (1 − R²)(n − 1)/(n − p − 1), for the n scored rows and the model's p features."""
    from sklearn.metrics import r2_score

    rows, features = test.height, test.width
    if rows <= features + 1:
        raise UndefinedScoreError(
            f"metric {ADJUSTED_R2} needs at least 2 more rows than features, and a fold scores "
            f"{counted(features, 'feature')} on {counted(rows, 'row')}, which are too few.",
            "Use fewer and larger folds, fewer columns, or the metric r2.",
        )
    unexplained = 1 - r2_score(test.y, fitted.output(test.X), sample_weight=test.weights)
    return float(1 - unexplained * (rows - 1) / (rows - features - 1))
