"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.models.boosting import among_all_classes, target_unit
from featsift.models.fitted import Fitted
from featsift.stats.imputation import Imputer

_PERMUTED_ROWS = 500


@dataclass(frozen=True)
class Estimator:
    """Importance is the estimator's own, else its coefficients' size, else by permutation."""

    estimator: Any
    standardize: bool = True  # whether a coefficient's size counts per standard deviation
    is_ours: bool = False  # a recipe's model, which gets imputed values and a rescaled target

    def check(self, data: CheckedData) -> None:
        """Refuse, before any fitting, an estimator that cannot serve this data."""
        name = type(_last_step(self.estimator)).__name__
        if (is_regressor if data.classes else is_classifier)(self.estimator):
            raise FeatsiftError(
                f"estimator {name} does not suit a {data.task} task. "
                "Pass one that does, or set task."
            )
        if data.weights is not None and self._weight_argument() is None:
            raise FeatsiftError(
                f"estimator {name} takes no sample_weight, so it cannot honour weights. "
                "Pass one that does, or leave weights unset."
            )

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        model = clone(self.estimator)
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
        takes_missing = not self.is_ours and get_tags(model).input_tags.allow_nan
        imputer = None if takes_missing else Imputer.learn(train)
        X = imputer.apply(train.X) if imputer else train.X.copy()
        present, codes = np.unique(train.y, return_inverse=True)
        unit = target_unit(train) if self.is_ours else 1.0
        weights = {} if train.weights is None else {str(self._weight_argument()): train.weights}

        def output(X: np.ndarray) -> np.ndarray:
            X = imputer.apply(X) if imputer else X
            try:
                if not train.classes:
                    return np.ravel(model.predict(X)).astype(float) * unit
                return among_all_classes(_probabilities(model, X), present, len(train.classes))
            except ValueError as error:
                raise self._failure(train, error) from error

        def importances() -> np.ndarray:
            last = _last_step(model)
            own = getattr(last, "feature_importances_", None)
            if own is None and hasattr(last, "coef_"):
                own = np.linalg.norm(np.atleast_2d(last.coef_), axis=0)
                seen = model[:-1].transform(X) if last is not model and len(model) > 1 else X
                if self.standardize and len(own) == train.width:
                    own = own * np.nanstd(np.asarray(seen), axis=0)
            if own is not None and len(own) == train.width and _keeps_columns(model):
                return own
            return _by_permutation(fitted, train, seed)

        try:
            model.fit(X, codes if train.classes else train.y / unit, **weights)
        except ValueError as error:
            raise self._failure(train, error) from error
        fitted = Fitted(output, importances, np.arange(len(train.classes)))
        return fitted

    def _weight_argument(self) -> str | None:
        last = _last_step(self.estimator)
        if not has_fit_parameter(last, "sample_weight"):
            return None
        step = "" if last is self.estimator else f"{self.estimator.steps[-1][0]}__"
        return f"{step}sample_weight"

    def _failure(self, train: CheckedData, error: Exception) -> FeatsiftError:
        return FeatsiftError(
            f"estimator {type(self.estimator).__name__} failed on {train.height:,} rows and "
            f"{train.width:,} features: {str(error).strip().splitlines()[0]}"
        )


def _last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def _keeps_columns(model: Any) -> bool:
    """Whether the last step's inputs are still the columns, and not, say, their components."""
    if not isinstance(model, Pipeline) or len(model) == 1:
        return True
    try:
        names = list(model[:-1].get_feature_names_out())
    except (AttributeError, ValueError):
        return False
    return names == [f"x{position}" for position in range(len(names))]


def _probabilities(model: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        return softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def _by_permutation(fitted: Fitted, train: CheckedData, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    rows = train.take(np.sort(rng.permutation(train.height)[:_PERMUTED_ROWS]))
    X, shuffled = rows.X.copy(), rows.X[rng.permutation(rows.height)]
    losses = np.empty(train.width + 1)
    for position in range(train.width + 1):  # the extra turn shuffles nothing
        X[:, position : position + 1] = shuffled[:, position : position + 1]
        errors = (fitted.output(X).reshape(rows.height, -1) - rows.outcomes()) ** 2
        losses[position] = np.average(errors.sum(axis=1), weights=rows.weights)
        X[:, position : position + 1] = rows.X[:, position : position + 1]
    return np.maximum(losses[:-1] - losses[-1], 0)
