"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.models.boosting import among_all_classes, explain_failure, target_unit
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
        if data.weights is not None and self._weight_argument is None:
            raise FeatsiftError(
                f"estimator {name} takes no sample_weight, so it cannot honour weights. "
                "Pass one that does, or leave weights unset."
            )

    @property
    def takes_added_weights(self) -> bool:
        """Whether weights of ours can stand for rows. Balancing by row counts would miss them."""
        balances = any(
            isinstance(value, str) for value in _get_class_weights(self.estimator).values()
        )
        return self._weight_argument is not None and not balances

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        model = clone(self.estimator)
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
        takes_missing = not self.is_ours and get_tags(model).input_tags.allow_nan
        imputer = None if takes_missing else Imputer.learn(train)
        X = imputer.apply(train.X) if imputer else train.X.copy()
        present = np.unique(train.y)
        unit = target_unit(train) if self.is_ours else 1.0
        name = f"estimator {type(self.estimator).__name__}"

        def output(X: np.ndarray) -> np.ndarray:
            X = imputer.apply(X) if imputer else X
            with explain_failure(name, train, Exception):
                if not train.classes:
                    return np.ravel(model.predict(X)).astype(float) * unit
                return among_all_classes(_probabilities(model, X), present, len(train.classes))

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

        with explain_failure(name, train, Exception):
            if train.classes:
                self._fit_classes(model, X, train)
            else:
                self._fit(model, X, train.y / unit, train.weights)
        fitted = Fitted(output, importances, np.arange(len(train.classes)))
        return fitted

    def _fit_classes(self, model: Any, X: np.ndarray, train: CheckedData) -> None:
        """On the labels as given, which the model's parameters may name."""
        present, codes = np.unique(train.y, return_inverse=True)
        absent = set(train.classes) - {train.classes[at] for at in present}
        named = {
            name: {label: weight for label, weight in weights.items() if label not in absent}
            for name, weights in _get_class_weights(model).items()
            if isinstance(weights, dict)
        }
        model.set_params(**named)
        labels = codes if self.is_ours else np.array(train.classes)[train.y]
        try:
            self._fit(model, X, labels, train.weights)
        except (ValueError, TypeError):
            # XGBoost takes only 0, 1, ..., and no classifier takes dates or fractions.
            if named or np.array_equal(labels, codes):
                raise
            self._fit(model, X, codes, train.weights)

    def _fit(self, model: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        if weights is None:
            model.fit(X, y)
            return
        # The user's own choice of routing holds in one thread only, so the requests decide.
        with config_context(enable_metadata_routing=self._routes_weights):
            model.fit(X, y, **{str(self._weight_argument): weights})

    @cached_property
    def _routes_weights(self) -> bool:
        """Whether its steps ask for `sample_weight` by metadata routing, and none is undecided."""
        with config_context(enable_metadata_routing=True):
            try:
                if not get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"]):
                    return False
                process_routing(self.estimator, "fit", sample_weight=np.ones(1))
            except (UnsetMetadataPassedError, NotImplementedError, TypeError, AttributeError):
                return False
        return True

    @cached_property
    def _weight_argument(self) -> str | None:
        if self._routes_weights:
            return "sample_weight"
        model, prefix = self.estimator, ""
        while isinstance(model, Pipeline):
            step, model = model.steps[-1]
            prefix += f"{step}__"
        return f"{prefix}sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _get_class_weights(model: Any) -> dict[str, Any]:
    """The `class_weight` parameters, at any depth."""
    parameters = model.get_params()
    return {name: parameters[name] for name in parameters if name.endswith("class_weight")}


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
