"""What the user of a single method must be told about its result."""

from collections.abc import Iterator

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.messages import cautions
from featsift.messages.cautions import Caution
from featsift.selectors.impurity import has_importances
from featsift.settings import Settings, registry


def on_method(data: CheckedData, settings: Settings, result: pl.DataFrame) -> Iterator[Caution]:
    method = str(settings.method)
    if method == "impurity_importance":
        yield cautions.ImpurityBias()
    if method == "linear_coefficients" and result.height >= data.height - 1:
        yield cautions.Underdetermined(result.height, data.height)
    if method == "stability_scores" and settings.lasso_alpha and not settings.stability_method:
        yield cautions.NoFalsePickBound()
    if settings.preset == "staged" and "kept" in result.columns and settings.univariate_count != 0:
        yield cautions.Prescreened(method)
    if settings.estimator is not None and (others := _without_estimator(method, settings)):
        yield cautions.EstimatorNotUsed(others)


def _without_estimator(method: str, settings: Settings) -> list[str]:
    """This method, or those that it is made of, if they have a model of their own or none."""
    if method == "consensus_ranking":
        return [
            n for part in settings.consensus_methods for n in _without_estimator(part, settings)
        ]
    if method == "stability_scores" and settings.stability_method:
        return _without_estimator(settings.stability_method, settings)
    if method == "impurity_importance":
        return [] if has_importances(settings.estimator) else [method]
    return [method] if registry.look_up(method).ignores_estimator else []
