"""Families: columns that are too alike for the rows to tell their effects apart."""

from collections.abc import Collection

import numpy as np

from featsift.selectors.discovery import stepwise
from featsift.selectors.discovery.regression import Design, Regression
from featsift.selectors.discovery.response import Fixed

# A column is tested alone if what the others leave of its variance is worth this many rows.
MIN_OWN_ROWS = 25
OWN_SHARE_RANGE = (0.02, 0.1)
# A family grows until the other columns leave this share of its effect's variance.
FAMILY_SHARE = 0.2
MAX_STEPS = 10


def find_determining(column: int, design: Design) -> list[int]:
    """The few columns that all but determine this one's rank, the most telling first; or none."""
    share = float(np.clip(MIN_OWN_ROWS / max(1, design.rows.freedom), *OWN_SHARE_RANGE))
    trend = design.bases.compute(design.bases.trend(column, bounded=True))
    return _find_predictors(trend, design, [column], share)


def find_family(column: int, model: Regression, discovered: Collection[int]) -> list[int]:
    """This column of the model, and those that could stand in for its effect on the target.

    A column that was discovered alone joins no family, which it would make trivially true.
    """
    bases, family = model.design.bases, [column]
    values = np.hstack([bases.compute(term) for term in model.terms if column in term.columns])
    effect = values @ model.without([column]).test(values).coefficients[:, None]
    while predictors := _find_predictors(effect, model.design, family, FAMILY_SHARE):
        relatives = [other for other in predictors if other not in discovered]
        if not relatives:
            break
        family.append(relatives[0])
    return family


def _find_predictors(
    values: np.ndarray, design: Design, without: Collection[int], share: float
) -> list[int]:
    """Columns that leave less than this share of the values' variance, the most telling first.

    None, unless a few terms of forward selection are enough.
    """
    regression = Regression.start(design, Fixed(values))
    variances = [regression.variances[0]]
    for _ in range(MAX_STEPS):
        before, regression = regression, stepwise.add_best(regression, without)
        if regression is before:
            break
        variances.append(regression.variances[0])
        if variances[-1] < share * variances[0]:
            terms = (
                regression.terms[at] for at in np.argsort(np.divide(variances[1:], variances[:-1]))
            )
            return [column for term in terms for column in term.columns]
    return []
