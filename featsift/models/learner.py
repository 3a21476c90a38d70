"""A model and a metric together: the one way in which any stage fits and scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.target_kinds import Several
from featsift.errors import FeatsiftError
from featsift.models.additive.model import AdditiveModel
from featsift.models.boosting import Model, summarize_error
from featsift.models.estimator import Estimator
from featsift.models.fitted import Fitted
from featsift.models.frames import may_want_frame
from featsift.models.metrics import Metric
from featsift.models.oversampling import check_oversampling, oversampled
from featsift.stats.levels import LevelCoding


@dataclass(frozen=True)
class Learner:
    model: Model
    metric: Metric = field(default_factory=Metric)
    seed: int = 0
    oversampling: str = "none"
    users_model: bool = False

    def check(self, data: CheckedData) -> "Learner":
        """This learner, unless its model, metric or oversampling cannot serve the data."""
        for each in data.target_kind.split(data):
            if not each.height:  # a fold may lack one of several targets
                continue
            if isinstance(self.model, Estimator):
                self.model.check(each)
            self.metric.check(each)
            check_oversampling(each, self.oversampling)
        return self

    @property
    def fits_with_weights(self) -> bool:
        """Whether a weight of 2 does what two rows would. Oversampling goes by rows alone."""
        takes_them = not isinstance(self.model, Estimator) or self.model.takes_added_weights
        return takes_them and self.oversampling == "none"

    def by_default(self, model: Model, seed: int | None = None) -> "Learner":
        """The learner with a stage's usual model, unless the user gave an estimator."""
        if self.users_model:
            return self
        return replace(self, model=model, seed=self.seed if seed is None else seed)

    def scoring_by_default(self, scorer: str) -> "Learner":
        """The learner with a stage's usual metric, unless the user gave one."""
        return self if self.metric.scorer is not None else replace(self, metric=Metric(scorer))

    def fit(self, train: CheckedData) -> Fitted:
        if isinstance(kind := train.target_kind, Several):
            return Fitted.join([self.fit(each) for each in kind.split(train)], train, kind)
        if not train.width or train.height < 2 or not train.varies:
            return Fitted.constant(train)
        model = self.model
        if isinstance(model, AdditiveModel):  # it pools levels, and oversamples only downstream
            return model(train, self.seed)
        if not isinstance(model, Estimator) or model.is_ours:
            return self._fit_matrix(train)
        if model.wants_frame:
            return self._fit_frame(model, train)
        try:
            return self._fit_matrix(train)
        except FeatsiftError as error:
            if not may_want_frame(model.estimator) or not find_spec("pandas"):
                raise
            on_matrix = summarize_error(error.__cause__ or error)
        try:
            return self._fit_frame(model, train)
        except FeatsiftError as error:
            if on_matrix in str(error):
                raise
            both = f"{error} That was on a frame. On an array it failed too: {on_matrix}."
            raise FeatsiftError(both) from error.__cause__

    def _fit_frame(self, model: Estimator, train: CheckedData) -> Fitted:
        return model.fit_frame(oversampled(train, self.oversampling, self.seed), self.seed)

    def _fit_matrix(self, train: CheckedData) -> Fitted:
        if not train.is_text.any():
            return self.model(oversampled(train, self.oversampling, self.seed), self.seed)
        coding = LevelCoding.learn(train)
        recoded = replace(train, X=coding.apply(train.X))
        fitted = self.model(oversampled(recoded, self.oversampling, self.seed), self.seed)
        return replace(fitted, output=partial(_predict_recoded, fitted.output, coding))


def _predict_recoded(
    output: Callable[[np.ndarray], np.ndarray], coding: LevelCoding, X: np.ndarray
) -> np.ndarray:
    return output(coding.apply(X))
