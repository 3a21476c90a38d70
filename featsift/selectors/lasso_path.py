"""The lasso's regularisation path: every coefficient at every penalty."""

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.execution.budget import Deadline
from featsift.models import linear, regularization
from featsift.models.learner import Learner
from featsift.models.scaling import require_copies

TOLERANCE = 1e-6


def trace(
    data: CheckedData, standardize: bool, learner: Learner, deadline: Deadline
) -> pl.DataFrame:
    """On the penalties that `lasso_coefficients` chooses from, until the time is up."""
    require_copies(data, 5, "lasso_path")
    problem = linear.pose_problem(data, standardize, learner)[1]
    alphas = regularization.grid(problem, "lasso")
    steps = []
    for model in regularization.path(problem, "lasso", alphas, TOLERANCE):
        steps.append(model.coefficients + 0.0)  # without negative zeros
        if deadline.passed:
            break
    coefficients = np.array(steps)
    step, column, outcome = np.indices(coefficients.shape).reshape(3, -1)
    frame = pl.DataFrame(
        {
            "feature": pl.Series(data.names).gather(column),
            "alpha": alphas[step],
            "coefficient": coefficients.ravel(),
        }
    )
    if not data.classes:
        return frame
    labels = [str(data.classes[at]) for at in np.unique(data.y)][-coefficients.shape[2] :]
    return frame.with_columns(pl.Series("class", labels).gather(outcome))
