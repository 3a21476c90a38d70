"""Forward selection of a regression's terms, and the quick scan of all terms that guides it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy

from featsift.data.result_frames import best_first
from featsift.selectors.discovery.bases import Term
from featsift.selectors.discovery.regression import Regression

_MIN_UNEXPLAINED = 1e-3  # of a function's variance; less is lost in single precision


# Where the two columns of an interaction may be from: both from the model, one from anywhere in
# the table, or both.
Partners = Literal["model", "table", "any"]


class Scan(NamedTuple):
    """The approximate significance of each column's trend and of its curve, given the controls.

    Significance is −log(p-value), which still orders effects whose p-values are all 0.
    """

    trend: np.ndarray
    curve: np.ndarray


class _Offer(NamedTuple):
    significance: float
    term: Term
    level: float  # the p-value that lets it enter


class Products(NamedTuple):
    """For each of some contrasts, its best partner and the approximate significance."""

    contrasts: np.ndarray
    partners: np.ndarray
    significance: np.ndarray


def scan_columns(regression: Regression) -> Scan:
    design, rows, starts = regression.design, regression.rows, regression.design.bases.starts
    unexplained = regression.measure_unexplained()
    is_new = unexplained > _MIN_UNEXPLAINED * design.lengths
    freedom = np.maximum(np.add.reduceat(is_new, starts, dtype=int), 1)
    trend, curve = np.zeros((2, len(starts)))
    for residuals in _standardize(regression).T:
        variances = design.lengths
        if rows.is_clustered or np.ptp(rows.weights[rows.weights > 0]):
            sums = rows.sum_by_unit(design.centred * residuals[:, None])
            variances = np.maximum(variances, np.square(sums).sum(axis=0))
        variances = np.where(is_new, variances * unexplained, np.inf)
        squares = np.square(residuals @ design.centred) * (design.lengths / variances)
        trend = np.maximum(trend, squares[starts])
        curve = np.maximum(curve, np.add.reduceat(squares, starts))
    return Scan(_find_significance(trend, 1), _find_significance(curve, freedom))


def scan_products(regression: Regression, contrasts: np.ndarray, partners: np.ndarray) -> Products:
    """`partners` must not be empty."""
    bases = regression.design.bases
    left, right = bases.values[:, contrasts], bases.values[:, partners]
    best = np.zeros((len(contrasts), len(partners)), np.float32)
    for residuals in _standardize(regression).T:
        scaled = left * (residuals * regression.rows.roots.astype(np.float32))[:, None]
        variances = np.square(scaled).T @ np.square(right)
        np.maximum(variances, len(left), out=variances)
        np.maximum(best, np.square(scaled.T @ right) / variances, out=best)
    best[bases.owners[contrasts][:, None] == bases.owners[partners]] = 0
    significance = _find_significance(best.max(axis=1), 1)
    return Products(contrasts, partners[best.argmax(axis=1)], significance)


def _find_significance(chi_squared: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    p_values = scipy.special.chdtrc(freedom, chi_squared.astype(float))
    # Beyond the smallest float, the first term of the tail's expansion is all but exact.
    half, shape = np.maximum(chi_squared / 2, 1), np.divide(freedom, 2)
    far = half - (shape - 1) * np.log(half) + scipy.special.gammaln(shape)
    return np.where(p_values > 0, -np.log(np.where(p_values > 0, p_values, 1)), far)


def grow(
    regression: Regression,
    *,
    without: Collection[int] = (),
    partners: Partners = "model",
    rounds: int | None = None,
) -> Regression:
    """Add significant terms of any columns but these, until a round adds none."""
    for _ in range(regression.config.rounds if rounds is None else rounds):
        before = regression
        regression = _try(_propose(regression, without, partners), regression)
        if regression is before:
            break
    return regression


def add_best(regression: Regression, without: Collection[int]) -> Regression:
    """Add the most significant term of any columns but these, if there is one."""
    tried = (_try([offer], regression) for offer in _propose(regression, without, "model"))
    return next((wider for wider in tried if wider is not regression), regression)


def count_room(regression: Regression) -> int:
    """How many more controls it may take."""
    config = regression.config
    most = min(config.max_controls, regression.rows.freedom // config.rows_per_control)
    return most - regression.size


def _try(offers: Sequence[_Offer], regression: Regression) -> Regression:
    levels: dict[Term, float] = {}
    for offer in offers:
        if offer.term not in regression.terms:
            levels[offer.term] = max(offer.level, levels.get(offer.term, 0))
    return regression.with_significant(levels, count_room(regression))


def _propose(regression: Regression, without: Collection[int], partners: Partners) -> list[_Offer]:
    """The most promising terms, the best first."""
    bases, outcomes = regression.design.bases, regression.residuals.shape[1]
    allowed = np.setdiff1d(np.arange(bases.width), list(without))
    scan, config = scan_columns(regression), regression.config
    offers = []
    for significance, make in ((scan.trend, bases.trend), (scan.curve, bases.curve)):
        for column in allowed[best_first(significance[allowed])[: config.tries]].tolist():
            # A column of the model is one of few, and its shape matters more than a new column.
            among = 1 if column in regression.columns else bases.width
            level = min(config.entry_level, 1 / among) / outcomes
            offers.append(_Offer(significance[column], make(column), level))
    for left, right in list_interactions(regression, allowed, partners):
        products = scan_products(regression, left, right)
        level = min(config.entry_level, 1 / (len(left) * len(right))) / outcomes
        for at in best_first(products.significance)[: config.tries]:
            term = bases.product(*sorted((products.contrasts[at], products.partners[at])))
            offers.append(_Offer(products.significance[at], term, level))
    offers.sort(key=lambda offer: -offer.significance - np.log(offer.level))
    # The scan understates what the round's earlier terms will reveal, so near misses get a try.
    return [each for each in offers if np.exp(-each.significance) <= config.near_miss * each.level]


def list_interactions(
    regression: Regression, allowed: Sequence[int] | np.ndarray, partners: Partners
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Sets of contrasts whose products are worth a scan."""
    bases = regression.design.bases
    inside = bases.find_contrasts(regression.columns)
    if len(regression.columns) > 1:
        yield inside, inside
    if regression.columns and partners != "model":
        yield bases.find_contrasts(allowed), inside
    if partners == "any":
        trends = _find_likely_trends(regression, np.asarray(allowed))
        yield trends, trends


def _find_likely_trends(regression: Regression, columns: np.ndarray) -> np.ndarray:
    """All the trends or, of too many, those at whose ends the residuals are the most spread out."""
    bases = regression.design.bases
    count = max(2, int(np.sqrt(regression.config.max_products / regression.residuals.size)))
    trends = bases.starts[columns]
    if len(trends) <= count:
        return trends
    spread = np.square(_standardize(regression)).sum(axis=1)
    scores = (spread - spread.mean()) @ np.square(bases.values[:, trends])
    return trends[best_first(scores)[:count]]


def _standardize(regression: Regression) -> np.ndarray:
    """The residuals, with a variance of 1."""
    spreads = np.sqrt(regression.variances)
    return (regression.residuals / np.where(spreads > 0, spreads, np.inf)).astype(np.float32)
