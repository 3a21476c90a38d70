"""The test of one column, or one family, given all the other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.selectors.discovery import stepwise
from featsift.selectors.discovery.bases import Term, expand_number
from featsift.selectors.discovery.regression import Design, Regression
from featsift.selectors.discovery.residual_boosting import predict_out_of_fold
from featsift.selectors.discovery.score_test import Effect

_NEGLIGIBLE = 1e-6


class Finding(NamedTuple):
    p_value: float  # NaN if the time ran out
    effect: str | None = None  # "trend", "curve" or "interaction", if the full test was run
    partner: int | None = None  # in the interaction
    explained_share: float | None = None  # of the target's variance, beyond the other columns
    determined_by: int | None = None  # chiefly; such a column cannot be tested alone
    stands_in_for: int | None = None  # perhaps, where that column is missing


class _Choice(NamedTuple):
    kind: str
    term: Term
    effect: Effect
    multiplicity: float

    @property
    def p_value(self) -> float:
        return self.effect.p_value * self.multiplicity


def examine(
    members: Sequence[int], data: CheckedData, model: Regression, level: float, seed: int
) -> Finding:
    """`model` is the regression of the target on all the columns.

    A p-value that is above `level` before the costly part of the test is left as it is.
    """
    design, incomplete = _leave_out_incomplete_rows(members, data, model)
    # Other columns may now enter the regression, and stand in for these.
    target, rounds = model.without(members, design), model.config.refit_rounds
    target = stepwise.grow(target, without=members, partners="table", rounds=rounds)
    choice = min(_list_choices(members, target), key=lambda each: each.p_value)
    if choice.p_value > level:
        return Finding(min(1.0, choice.p_value))
    p_value, share = _confirm(choice, members, data, target, seed)
    partner = choice.term.columns[1] if choice.kind == "interaction" else None
    p_value = min(1.0, p_value * choice.multiplicity)
    return Finding(p_value, choice.kind, partner, share, stands_in_for=incomplete)


def _leave_out_incomplete_rows(
    members: Sequence[int], data: CheckedData, model: Regression
) -> tuple[Design, int | None]:
    """Where a column of the model is missing, a correlated one predicts only by standing in.

    Also gives such a column whose incomplete rows are too many to leave out, if there is one.
    """
    design, wanted, incomplete = model.design, np.ones(data.height, bool), None
    others = [column for column in model.columns if column not in members]
    similarity = _measure_similarity(design, members)[others]
    for at in best_first(similarity):
        if similarity[at] * np.sqrt(data.height) <= model.config.correlated_z:
            break
        present = wanted & ~np.isnan(data.X[:, others[at]])
        if present.mean() >= model.config.min_complete_share:
            wanted = present
        elif incomplete is None:
            incomplete = others[at]
    return design if wanted.all() else replace(design, rows=design.rows.only(wanted)), incomplete


def _measure_similarity(design: Design, members: Sequence[int]) -> np.ndarray:
    """Each column's largest correlation with one of these, through any of their contrasts."""
    bases = design.bases
    own = bases.values[:, bases.find_contrasts(members)]
    correlations = np.abs(own.T @ bases.values).max(axis=0) / len(own)
    return np.maximum.reduceat(correlations, bases.starts)


def _list_choices(members: Sequence[int], target: Regression) -> Iterator[_Choice]:
    """The effects to look for, each with its Bonferroni factor."""
    bases, config = target.design.bases, target.config
    looks = len(members) * target.residuals.shape[1]

    def choose(kind: str, term: Term, multiplicity: float) -> _Choice:
        return _Choice(kind, term, target.test(bases.compute(term)), multiplicity)

    for column in members:
        yield choose("trend", bases.trend(column, bounded=True), looks / config.trend_share)
        yield choose("curve", bases.curve(column, bounded=True), looks / config.curve_share)
    own = bases.find_contrasts(members)
    for columns in (target.columns, set(range(bases.width)) - set(members)):
        if len(partners := bases.find_contrasts(columns)):
            products = stepwise.scan_products(target, own, partners)
            count = len(own) * len(partners) * target.residuals.shape[1]
            for at in best_first(products.significance)[:2]:
                term = bases.product(products.contrasts[at], products.partners[at])
                yield choose("interaction", term, count / config.product_share)


def _confirm(
    choice: _Choice, members: Sequence[int], data: CheckedData, target: Regression, seed: int
) -> tuple[float, float]:
    """The chosen effect's p-value and explained share, once the others explain all they can.

    This is the generalised covariance measure: the effect and the target are both regressed on
    the other columns, and their residuals are compared. It errs only as far as both fits do.
    """
    bases, rows, config, effect = target.design.bases, target.rows, target.config, choice.effect
    values = bases.compute(choice.term)
    own, partner = values @ effect.coefficients, None
    if choice.kind == "interaction":
        own, partner = bases.values[:, choice.term.functions].T.astype(float)
    column = _regress_column(own, choice.term.columns[0], members, target)
    expected = column.predict()
    both = Regression(target.design, target.response, column.controls, column.terms)
    if partner is not None:
        both = both.with_values(np.c_[partner, partner * expected])
    similarity = _measure_similarity(target.design, members)
    nearest = [at for at in best_first(similarity).tolist() if at not in members]
    added = [at for at in column.columns if at not in target.columns]
    inputs = list(dict.fromkeys([*nearest[: config.neighbours], *added, *target.columns]))
    table = data.take(columns=inputs[: config.max_boosted_columns])

    def boost(regression: Regression, outcome: int) -> np.ndarray:
        residuals = rows.unweight(regression.residuals[:, outcome])
        predicted = predict_out_of_fold(table, residuals, rows.weights, rows.units, config, seed)
        return residuals - predicted

    first = boost(column, 0) * (1 if partner is None else partner)
    first, second = both.residualize(np.c_[first, boost(both, effect.outcome)]).T
    if first @ first < _NEGLIGIBLE * (rows.weights @ np.square(own)):
        return 1.0, 0.0
    total = np.square(rows.centre(both.outcomes)[:, effect.outcome]).sum()
    share = (first @ second) ** 2 / (first @ first) / (total or 1.0)
    return both.score_test.find_p_value(first, second, effect.freedom), min(1.0, share)


def _regress_column(
    values: np.ndarray, column: int, members: Sequence[int], target: Regression
) -> Regression:
    """A function of the column on the other columns, beginning with the target's own controls."""
    bases = target.design.bases
    regression = target.with_outcomes(bases.compute(bases.trend(column, bounded=True)))
    regression = stepwise.grow(regression, without=members)
    # Any function of the column depends on the others mainly through its expected rank.
    index, _ = expand_number(regression.predict(), target.config.degree)
    regression = regression.with_values(index).with_outcomes(values[:, None])
    return stepwise.grow(regression, without=members)
