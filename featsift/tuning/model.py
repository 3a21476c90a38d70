"""The `tuned_model` artifact: fitted boosters behind a selection, so that it takes raw rows."""

from collections.abc import Callable, Sequence
from typing import Any
from warnings import warn

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.features.types import as_floats
from featsift.selection import Selection
from featsift.selection.other_rows import OtherRows
from featsift.selection.rows import collected


class TunedModel:
    """The `tuned_model` artifact: LightGBM on the selected features, which predicts from raw rows.

    It averages the boosters of the best trials of an Optuna search, each refitted on every row. It
    holds no score: the search's folds chose both the features and the hyperparameters, so their
    scores are optimistic. Measure it on a test set. The constructor is private.

    Attributes
    ----------
    selection : Selection
        The features that it computes from raw rows.
    parameters : list of dict
        The hyperparameters of each booster in the average, the best first.
    trials : int
        The number of trials that ran.
    metric : str
        The name of the scorer that ranked them.
    classes_ : ndarray
        The sorted class labels. It is empty for regression.
    warnings : list of str
        What was cut short or not honoured.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(max_features=2, operators="", cv=2, tune_trials=1)
    >>> model = driver.execute(["tuned_model"], inputs=inputs)["tuned_model"]
    >>> model.trials, sorted(model.selection.features)
    (1, ['bmi', 's5'])
    """

    def __init__(
        self,
        selection: Selection,
        train: CheckedData,
        members: Sequence[Callable[[np.ndarray], np.ndarray]],
        *,
        parameters: Sequence[dict[str, Any]],
        trials: int,
        metric: str,
        warnings: Sequence[str],
    ) -> None:
        self.selection, self.trials, self.metric = selection, trials, metric
        self.parameters, self.warnings = list(parameters), list(warnings)
        self.classes_ = np.array(train.classes)
        self._columns, self._members = train.columns, tuple(members)
        self._constant = np.average(train.outcomes(), axis=0, weights=train.weights)

    def predict(self, data: Any, **options: Any) -> np.ndarray:
        """Predict the target of raw rows.

        Parameters
        ----------
        data : DataFrame, array, sparse matrix or path
            The rows, as for `Selection.transform`. An unseen level of text counts as missing.
        **options
            The keywords of `transform`: `history`, `related`, and those of `read_table`.

        Returns
        -------
        ndarray of shape (n_samples,)
            A value for each row, or the label of its most probable class.

        Raises
        ------
        FeatsiftError
            If a column that the features need is absent, or of another type than in training.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> driver = featsift.build_driver(max_features=2, operators="", cv=2, tune_trials=1)
        >>> inputs = {"data": table[:400], "target": "target"}
        >>> model = driver.execute(["tuned_model"], inputs=inputs)["tuned_model"]
        >>> model.predict(table[400:]).shape
        (42,)
        """
        output = self._output(data, options)
        return self.classes_[output.argmax(axis=1)] if len(self.classes_) else output[:, 0]

    def predict_proba(self, data: Any, **options: Any) -> np.ndarray:
        """Predict the class probabilities of raw rows.

        Parameters
        ----------
        data : DataFrame, array, sparse matrix or path
            The rows, as for `predict`.
        **options
            The keywords of `transform`: `history`, `related`, and those of `read_table`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Each row's probability of each of `classes_`.

        Raises
        ------
        FeatsiftError
            If this is a regression model, and as `predict` does.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_iris
        >>> table = load_iris(as_frame=True).frame
        >>> driver = featsift.build_driver(max_features=2, operators="", cv=2, tune_trials=1)
        >>> inputs = {"data": table, "target": "target"}
        >>> model = driver.execute(["tuned_model"], inputs=inputs)["tuned_model"]
        >>> model.predict_proba(table[:5]).shape
        (5, 3)
        """
        if not len(self.classes_):
            raise FeatsiftError("a regression model has no class probabilities. Call predict.")
        return self._output(data, options)

    def __repr__(self) -> str:
        if not self._members:
            return "TunedModel(a constant, as no feature was selected)"
        text = (
            f"TunedModel(features={len(self._columns)}, boosters={len(self._members)}, "
            f"trials={self.trials}, metric={self.metric!r})"
        )
        return "\n".join([text, *(f"warning: {warning}" for warning in self.warnings)])

    def _output(self, data: Any, options: dict[str, Any]) -> np.ndarray:
        others = OtherRows(options.pop("history", None), options.pop("related", None))
        lazy, notes = self.selection._compute(reading.with_options(data, options), others)
        for note in notes:
            warn(note, stacklevel=3)
        features = collected(lazy)
        if not self._members or not features.height:
            return np.tile(self._constant, (features.height, 1))
        X = np.column_stack([_codes(features[column.name], column) for column in self._columns])
        return np.mean([member(X) for member in self._members], axis=0).reshape(len(X), -1)


def _codes(series: pl.Series, column: Column) -> np.ndarray:
    """New values, coded as the training rows were. A level not seen there is missing."""
    values = series.alias("")
    if column.type == "text":
        values = values.cast(pl.Enum(column.levels), strict=False).to_physical()
    return (as_floats(values).to_numpy() - column.offset) / column.scale
