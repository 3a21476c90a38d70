"""A model and a metric together: the one way in which any stage fits and scores."""

from dataclasses import dataclass, field, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.models.boosting import Model
from featsift.models.estimator import Estimator
from featsift.models.fitted import Fitted
from featsift.models.metrics import Metric
from featsift.models.oversampling import check_oversampling, oversampled


@dataclass(frozen=True)
class Learner:
    model: Model
    metric: Metric = field(default_factory=Metric)
    seed: int = 0
    oversampling: str = "none"
    users_model: bool = False

    def check(self, data: CheckedData) -> "Learner":
        """This learner, unless its model, metric or oversampling cannot serve the data."""
        if isinstance(self.model, Estimator):
            self.model.check(data)
        self.metric.check(data)
        check_oversampling(data, self.oversampling)
        return self

    def by_default(self, model: Model, seed: int | None = None) -> "Learner":
        """The learner with a stage's usual model, unless the user gave an estimator."""
        if self.users_model:
            return self
        return replace(self, model=model, seed=self.seed if seed is None else seed)

    def scoring_by_default(self, scorer: str) -> "Learner":
        """The learner with a stage's usual metric, unless the user gave one."""
        return self if self.metric.scorer is not None else replace(self, metric=Metric(scorer))

    def fit(self, train: CheckedData) -> Fitted:
        if not train.width or train.height < 2 or train.y.min() == train.y.max():
            return Fitted.constant(train)
        return self.model(oversampled(train, self.oversampling, self.seed), self.seed)

    def held_out(self, data: CheckedData, split: Split, columns: np.ndarray | None = None) -> float:
        """The score on a split's test rows of a model fitted on its training rows."""
        train, test = split
        return self.metric(self.fit(data.take(train, columns)), data.take(test, columns))
