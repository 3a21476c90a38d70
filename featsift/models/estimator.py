"""Any scikit-learn estimator as a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.models import composition, frames
from featsift.models.boosting import (
    among_all_classes,
    explain_failure,
    is_late,
    summarize_error,
    target_unit,
)
from featsift.models.fitted import Fitted
from featsift.settings.registry import refuse
from featsift.stats.imputation import Imputer

_PERMUTED_ROWS = 500
_STACKED_CELLS = 500_000
_Builder = Callable[[np.ndarray], Any]  # from rows of the checked matrix to an estimator's input


@dataclass(frozen=True)
class Estimator:
    """Importance is the estimator's own, else its coefficients' size, else by permutation."""

    estimator: Any
    standardize: bool = True  # whether a coefficient's size counts per standard deviation
    is_ours: bool = False  # a recipe's model, which gets imputed values and a rescaled target

    def check(self, data: CheckedData) -> None:
        """Refuse, before any fitting, an estimator that cannot serve this data."""
        from sklearn.base import is_classifier, is_regressor

        name = type(_last_step(self.estimator)).__name__
        if data.task == "survival":
            fix = "Leave it unset: LightGBM is then fitted with the Cox loss."
            raise refuse("estimator", data.task, fix)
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
        composition.check_names(self.estimator, data.summary.columns)

    @property
    def takes_added_weights(self) -> bool:
        """Whether weights of ours can stand for rows. Balancing by row counts would miss them."""
        balances = any(
            isinstance(value, str) for value in _get_class_weights(self.estimator).values()
        )
        return self._weight_argument is not None and not balances

    @cached_property
    def wants_frame(self) -> bool:
        """Whether it is known to pick columns by name or by type."""
        return frames.wants_frame(self.estimator)

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        """Fit on a matrix of numbers, imputed unless the estimator takes missing values."""
        from sklearn.utils import get_tags

        model = composition.make_copy(self.estimator, seed)
        takes_missing = not self.is_ours and get_tags(model).input_tags.allow_nan
        imputer = None if takes_missing else Imputer.learn(train)
        X = imputer.apply(train.X) if imputer else train.X.copy()
        return self._fit_on(model, X, train, seed, [imputer.apply if imputer else np.asarray])

    def fit_frame(self, train: CheckedData, seed: int) -> Fitted:
        """Fit on a pandas frame with the columns' names and types.

        Tags don't tell whether every branch of a pipeline takes missing values. So it gets them
        first, and imputed ones if it fails.
        """
        framer = frames.Framer(train, self._dtypes)

        def fit(*builders: _Builder) -> Fitted:
            model = composition.make_copy(self.estimator, seed)
            framer.narrow(model)
            return self._fit_on(model, builders[0](train.X), train, seed, builders)

        try:
            return fit(framer.build, framer.build_imputed)
        except FeatsiftError:
            if not np.isnan(train.X).any():
                raise
        return fit(framer.build_imputed)

    @cached_property
    def _dtypes(self) -> frames.Dtypes:
        return frames.Dtypes.choose(self.estimator)

    def _fit_on(
        self, model: Any, X: Any, train: CheckedData, seed: int, builders: Sequence[_Builder]
    ) -> Fitted:
        """`builders` turn new rows into the form of `X`. The last is for when the first fails."""
        present = np.unique(train.y)
        unit = target_unit(train) if self.is_ours else 1.0

        def predict(rows: Any) -> np.ndarray:
            with self._explain_failure(train):
                if not train.classes:
                    return (
                        _require_possible(np.ravel(model.predict(rows)).astype(float), train) * unit
                    )
                return among_all_classes(_probabilities(model, rows), present, len(train.classes))

        def output(rows: np.ndarray) -> np.ndarray:
            if len(builders) > 1 and np.isnan(rows).any():
                with suppress(FeatsiftError):
                    return predict(builders[0](rows))
            return predict(builders[-1](rows))

        def importances() -> np.ndarray:
            own = self._read_importances(model, X) if _keeps_columns(model, X) else None
            if own is not None:
                return own
            return _by_permutation(fitted, train, seed, stacked=not isinstance(X, np.ndarray))

        try:
            with self._explain_failure(train):
                if train.classes:
                    self._fit_classes(model, X, train)
                else:
                    self._fit(model, X, train.y / unit, train.weights)
        except FeatsiftError:
            if _has_nothing_to_learn_from(model, X, train):
                return Fitted.constant(train)
            raise
        fitted = Fitted(output, importances, np.arange(len(train.classes)))
        return fitted

    def _read_importances(self, model: Any, X: Any) -> np.ndarray | None:
        """The last step's own, if it has one for each column."""
        last = _last_step(model)
        own = getattr(last, "feature_importances_", None)
        if own is None and hasattr(last, "coef_"):
            own = np.linalg.norm(np.atleast_2d(last.coef_), axis=0)
            if self.standardize and len(own) == X.shape[1]:
                seen = model[:-1].transform(X) if last is not model and len(model) > 1 else X
                seen = seen.toarray() if scipy.sparse.issparse(seen) else seen
                own = own * np.nanstd(np.asarray(seen, float), axis=0)
        return own if own is not None and np.shape(own) == (X.shape[1],) else None

    @contextmanager
    def _explain_failure(self, train: CheckedData) -> Iterator[None]:
        """Its errors as ours, with the fix if the cause is that it was given a subset."""
        name = f"estimator {type(self.estimator).__name__}"
        try:
            with explain_failure(name, train, Exception):
                yield
        except FeatsiftError as error:
            cause = error.__cause__
            if isinstance(cause, Exception) and (fix := self._suggest_fix(cause, train)):
                raise FeatsiftError(f"{name} failed: {summarize_error(cause)}. {fix}") from cause
            raise

    def _suggest_fix(self, error: Exception, train: CheckedData) -> str | None:
        said = str(error)
        if "unknown categories" in said:
            return (
                "Held-out rows may have levels that the training rows lack, so set the encoder's "
                "handle_unknown, as in OneHotEncoder(handle_unknown='ignore')."
            )
        absent = set(train.summary.columns) - set(train.names)
        is_narrower = train.width < sum(train.summary.types.values())
        if any(repr(name) in said for name in absent) or (
            is_narrower and composition.picks_by_position(self.estimator)
        ):
            return (
                "It seems to need fixed columns, but is fitted on subsets of them. Pick them in a "
                "ColumnTransformer, by name or with make_column_selector."
            )
        return None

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
        from sklearn import config_context
        from sklearn.utils.validation import has_fit_parameter

        if self.is_ours and has_fit_parameter(model, "monitor"):  # scikit-learn's own booster
            model.fit(
                X,
                y,
                weights,
                monitor=lambda done, *_: is_late(X, (done + 1) * model.n_trees_per_iteration_),
            )
            return
        if weights is None:
            model.fit(X, y)
            return
        # The user's own choice of routing holds in one thread only, so the requests decide.
        with config_context(enable_metadata_routing=self._routes_weights):
            model.fit(X, y, **{str(self._weight_argument): weights})

    @cached_property
    def _routes_weights(self) -> bool:
        """Whether its steps ask for `sample_weight` by metadata routing, and none is undecided."""
        from sklearn import config_context
        from sklearn.exceptions import UnsetMetadataPassedError
        from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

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
        from sklearn.pipeline import Pipeline
        from sklearn.utils.validation import has_fit_parameter

        if self._routes_weights:
            return "sample_weight"
        model, prefix = self.estimator, ""
        while isinstance(model, Pipeline):
            step, model = model.steps[-1]
            prefix += f"{step}__"
        return f"{prefix}sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _require_possible(predicted: np.ndarray, train: CheckedData) -> np.ndarray:
    if train.task == "count" and (predicted < 0).any():
        raise FeatsiftError(
            "the estimator predicts negative counts, which have no Poisson deviance. Pass one with "
            "a Poisson loss, such as PoissonRegressor, or use task 'regression'."
        )
    return predicted


def _get_class_weights(model: Any) -> dict[str, Any]:
    """The `class_weight` parameters, at any depth."""
    parameters = model.get_params()
    return {name: parameters[name] for name in parameters if name.endswith("class_weight")}


def _last_step(model: Any) -> Any:
    from sklearn.pipeline import Pipeline

    return model[-1] if isinstance(model, Pipeline) else model


def _keeps_columns(model: Any, X: Any) -> bool:
    """Whether the last step's inputs are still the columns, and not, say, their components."""
    from sklearn.pipeline import Pipeline

    if not isinstance(model, Pipeline) or len(model) == 1:
        return True
    try:
        names = list(model[:-1].get_feature_names_out())
    except (AttributeError, ValueError):
        return False
    return names == list(getattr(X, "columns", (f"x{place}" for place in range(len(names)))))


def _has_nothing_to_learn_from(model: Any, X: Any, train: CheckedData) -> bool:
    """Whether every column is constant, or a pipeline's first step picks none of this subset."""
    from sklearn.compose import ColumnTransformer, make_column_selector

    if all(len(np.unique(codes[~np.isnan(codes)])) <= 1 for codes in train.X.T):
        return True
    parts = composition.list_first_parts(model)
    first = next((part for part in parts if isinstance(part, ColumnTransformer)), None)
    if first is None or isinstance(X, np.ndarray) or first.remainder != "drop":
        return False
    used = (choice for _, step, choice in first.transformers if step != "drop")
    picked = (choice(X) if isinstance(choice, make_column_selector) else choice for choice in used)
    return all(isinstance(each, list) and not each for each in picked)


def _probabilities(model: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(X)
        if composition.is_from(_last_step(model), "catboost"):  # in the order of `class_weights`
            return probabilities[:, np.argsort(model.classes_)]
        return probabilities
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        return scipy.special.softmax(
            np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1
        )
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def _by_permutation(fitted: Fitted, train: CheckedData, seed: int, stacked: bool) -> np.ndarray:
    """With `stacked`, one prediction serves several columns, as a pipeline is slow to call."""
    rng = np.random.default_rng(seed)
    rows = train.take(np.sort(rng.permutation(train.height)[:_PERMUTED_ROWS]))
    shuffled = rows.X[rng.permutation(rows.height)]
    turns = train.width + 1  # the extra turn shuffles nothing
    at_once = max(_STACKED_CELLS // rows.X.size, 1) if stacked else 1
    losses = []
    for start in range(0, turns, at_once):
        positions = range(start, min(start + at_once, turns))
        X = np.array([rows.X] * len(positions), order="C")
        for each, position in zip(X, positions, strict=True):
            each[:, position : position + 1] = shuffled[:, position : position + 1]
        outputs = fitted.output(X.reshape(-1, train.width)).reshape(len(X), rows.height, -1)
        for output in outputs:
            errors = rows.target_kind.loss(rows, output if train.classes else output[:, 0])
            losses.append(np.average(errors, weights=rows.weights))
    return np.maximum(np.array(losses[:-1]) - losses[-1], 0)
