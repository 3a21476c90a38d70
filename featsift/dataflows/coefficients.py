"""Linear models: each as a ranking, and as an equation."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.model_selection.evaluator import Evaluator
from featsift.models import linear
from featsift.models.equation import equation
from featsift.models.learner import Learner
from featsift.models.linear import LinearFit
from featsift.schemas import Ranking
from featsift.schemas.paths import LassoPath
from featsift.selectors import coefficients
from featsift.selectors.lasso_path import trace
from featsift.settings.registry import require_basic_task, require_task


@artifact("model", internal=True)
def linear_fit(checked_data: CheckedData, standardize: bool, learner: Learner) -> LinearFit:
    """Least squares, or logistic regression, with no penalty."""
    require_task("linear_coefficients", checked_data.task)
    return linear.fit_least_squares(checked_data, standardize, learner)


@artifact("model", internal=True)
def lasso_fit(evaluator: Evaluator, lasso_alpha: float | None, standardize: bool) -> LinearFit:
    """A linear or logistic model with an L1 penalty."""
    require_task("lasso_coefficients", evaluator.data.task)
    return coefficients.fit_penalised(evaluator, "lasso", lasso_alpha, standardize)


@artifact("model", internal=True)
def ridge_fit(evaluator: Evaluator, ridge_alpha: float | None, standardize: bool) -> LinearFit:
    """A linear or logistic model with an L2 penalty."""
    require_task("ridge_coefficients", evaluator.data.task)
    return coefficients.fit_penalised(evaluator, "ridge", ridge_alpha, standardize)


@artifact("model", Ranking)
def linear_coefficients(checked_data: CheckedData, linear_fit: LinearFit) -> pl.DataFrame:
    """The columns by the size of their least-squares coefficients."""
    return coefficients.rank(checked_data, linear_fit)


@config.when_not(model="linear")
@artifact("model")
def linear_equation__columns(linear_fit: LinearFit) -> str:
    """The least-squares model, written out in the columns' own units."""
    return equation(linear_fit)


@artifact("model", Ranking)
def lasso_coefficients(checked_data: CheckedData, lasso_fit: LinearFit) -> pl.DataFrame:
    """The columns by the size of their lasso coefficients."""
    return coefficients.rank(checked_data, lasso_fit)


@artifact("model")
def lasso_equation(lasso_fit: LinearFit) -> str:
    """The lasso model, written out in the columns' own units."""
    return equation(lasso_fit)


@artifact("model", LassoPath)
def lasso_path(
    checked_data: CheckedData, standardize: bool, learner: Learner, workers: Workers
) -> pl.DataFrame:
    """Each column's lasso coefficient at each penalty."""
    require_basic_task("lasso_path", checked_data.task, "Ask for stability_path.")
    return trace(checked_data, standardize, learner, workers.deadline)


@artifact("model", Ranking)
def ridge_coefficients(checked_data: CheckedData, ridge_fit: LinearFit) -> pl.DataFrame:
    """The columns by the size of their ridge coefficients."""
    return coefficients.rank(checked_data, ridge_fit)


@artifact("model")
def ridge_equation(ridge_fit: LinearFit) -> str:
    """The ridge model, written out in the columns' own units."""
    return equation(ridge_fit)
