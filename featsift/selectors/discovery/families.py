"""Families: columns that are too alike for the rows to tell their effects apart."""

from collections.abc import Collection

import numpy as np

from featsift.selectors.discovery import stepwise
from featsift.selectors.discovery.regression import Design, Regression
from featsift.selectors.discovery.response import Fixed


def find_determining(column: int, design: Design) -> list[int]:
    """The few columns that all but determine this one's rank, the most telling first; or none."""
    config, rows = design.config, max(1, design.rows.freedom)
    share = float(np.clip(config.min_own_rows / rows, *config.own_share_range))
    trend = design.bases.compute(design.bases.trend(column, bounded=True))
    return _find_predictors(trend, design, [column], share)


def find_family(column: int, model: Regression, discovered: Collection[int]) -> list[int]:
    """This column of the model, and those that could stand in for its effect on the target.

    A column that was discovered alone joins no family, which it would make trivially true.
    """
    bases, family = model.design.bases, [column]
    values = np.hstack([bases.compute(term) for term in model.terms if column in term.columns])
    effect = values @ model.without([column]).test(values).coefficients[:, None]
    while predictors := _find_predictors(effect, model.design, family, model.config.family_share):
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
    for _ in range(design.config.family_steps):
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
