"""Held-out scores of sets of terms, whose shapes each fold learns on its own training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.target import winsorize
from featsift.errors import FeatsiftError
from featsift.model_selection.evaluator import CVResult, Evaluator
from featsift.model_selection.subsampling import draw_sample
from featsift.models.additive.export import Output, compute_outputs
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import Sample
from featsift.models.linear import fit_light_ridge
from featsift.settings.linear import LinearConfig

MAX_ROWS = 20_000  # of a longer table, a sample is searched
FEW_ROWS = 1000  # get five folds, and more rows three


def make_evaluator(evaluator: Evaluator) -> Evaluator:
    """The rows, the folds and the model that the search is checked by."""
    learner = evaluator.learner.by_default(fit_light_ridge)
    data = draw_sample(evaluator.data, MAX_ROWS, learner)
    folds = 5 if data.height < FEW_ROWS else 3
    return replace(evaluator, data=data, learner=learner, default_folds=folds)


class Validator:
    """Each fold keeps its last model, since the next set mostly differs from it by one term.

    Shapes are fitted to a winsorized target. They are scored on the target as it is.
    """

    def __init__(
        self, evaluator: Evaluator, config: LinearConfig, monotone: Mapping[str, int]
    ) -> None:
        data = evaluator.data
        self.evaluator = evaluator
        self.sample = Sample(data, np.arange(data.height), config, monotone)
        self._fits = [
            AdditiveFit.start(Sample(data, train, config, monotone))
            for train, _ in evaluator.splits
        ]
        self._memo: dict[frozenset[Output], CVResult] = {}

    def cross_validate(self, outputs: Sequence[Output]) -> CVResult:
        """The run's model on these features, as a user would train it on `transform`.

        In the `losses`, by which results are compared, one typing slip cannot outweigh all else.
        """
        key = frozenset(outputs)
        if key not in self._memo:
            folds = [self._score(fold, outputs) for fold in range(len(self._fits))]
            scores, residuals = zip(*folds, strict=True)
            stacked = np.vstack(residuals)
            losses = self.evaluator.pool_losses(np.square(stacked).sum(axis=1))
            self._memo[key] = CVResult((), (), np.array(scores, float), stacked, losses)
        return self._memo[key]

    def score(self, outputs: Sequence[Output]) -> np.ndarray:
        """Each fold's score; none if the user's model or metric refuses these features."""
        try:
            return self.cross_validate(outputs).scores
        except FeatsiftError:
            return np.empty(0)

    def _score(self, fold: int, outputs: Sequence[Output]) -> tuple[float, np.ndarray]:
        fit = self._fits[fold] = self._fits[fold].move_to(each.term for each in outputs)
        learner = self.evaluator.learner
        train_rows, test_rows = self.evaluator.splits[fold]
        train, test = (_compute(fit, outputs, rows) for rows in (train_rows, test_rows))
        if train.classes:
            fitted = learner.fit(train)
            return learner.metric(fitted, test), fitted.residuals(test)
        fitted = learner.fit(replace(train, y=winsorize(train.y)))
        moderate = replace(test, y=winsorize(fit.sample.data.y)[test_rows])
        return learner.metric(fitted, test), fitted.residuals(moderate)


def _compute(fit: AdditiveFit, outputs: Sequence[Output], rows: np.ndarray) -> CheckedData:
    columns = tuple(Column(each.name, "float") for each in outputs)
    part = fit.sample.data.take(rows, [])
    return replace(part, columns=columns, X=compute_outputs(fit, outputs, rows).T)
