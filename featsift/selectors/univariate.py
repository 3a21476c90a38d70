"""Each column's own test against the target, with the share of false discoveries controlled."""

import numpy as np
import polars as pl
from scipy import stats

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError, listed
from featsift.execution.workers import Workers
from featsift.models.scaling import completed, moments
from featsift.stats import association
from featsift.stats.correlation import column_blocks, explained_share, ranks
from featsift.stats.levels import level_codes

Test = tuple[np.ndarray, np.ndarray, np.ndarray]  # F statistics, degrees of freedom, p-values


def ranking(data: CheckedData, test: str, rate: float, seed: int, workers: Workers) -> pl.DataFrame:
    """A Ranking by the statistic. `kept` marks Benjamini and Hochberg's discoveries."""
    more = {}
    if test == "f":
        scores = (tested := f_test(data))[0]
    elif test == "chi_squared":
        scores, tested = _chi_squared(data)
    elif test == "mutual_information":
        scores, tested = association.mutual_information(data, seed, workers), _independence(data)
    else:
        more["correlation"], tested = _correlation(data, test)
        scores = np.abs(more["correlation"])
    p_values = corrected(data, tested)
    adjusted = association.adjusted(p_values)
    kept = (adjusted <= rate) | data.must_keep
    frame = result_frames.ranking(
        data, scores, **more, p_value=p_values, p_adjusted=adjusted, kept=kept
    )
    return frame.with_columns(pl.col("kept").fill_null(False))


def f_test(data: CheckedData) -> Test:
    statistic, p_values = association.f_test(data)
    return statistic, _freedom(data), p_values


def corrected(data: CheckedData, test: Test) -> np.ndarray:
    """The p-values, raised where rows of one group or of neighbouring times repeat each other."""
    statistic, freedom, p_values = test
    if data.groups is None and data.time is None:
        return p_values
    effect = np.concatenate([_design_effect(data.take(columns=b)) for b in column_blocks(data)])
    rest = np.maximum(data.height / effect - 2, 1)
    return np.maximum(p_values, stats.f.sf(statistic / effect, freedom, rest))


def _design_effect(data: CheckedData) -> np.ndarray:
    """How many rows are worth one independent row: Moulton's factor, and Bartlett's for time."""
    values = np.c_[completed(data), data.outcomes()]
    centres, spreads = moments(values, None)
    values, effect = (values - centres) / np.where(spreads > 0, spreads, np.inf), 1.0
    if data.groups is not None:
        order = np.argsort(data.groups, kind="stable")
        _, starts, sizes = np.unique(data.groups[order], return_index=True, return_counts=True)
        pairs = max(1, int(sizes @ (sizes - 1)))
        sums = np.add.reduceat(values[order], starts)
        alike = (((sums**2).sum(axis=0) - (values**2).sum(axis=0)) / pairs).clip(0, 1)
        effect = 1 + pairs / data.height * alike[: data.width] * alike[data.width :].max()
    if data.time is not None:
        values = values[np.argsort(data.time, kind="stable")]
        alike = (values[1:] * values[:-1]).mean(axis=0).clip(0, 0.999)
        both = alike[: data.width] * alike[data.width :].max()
        effect = np.maximum(effect, (1 + both) / (1 - both))
    return np.asarray(effect)


def _freedom(data: CheckedData) -> np.ndarray:
    freedom = np.full(data.width, max(1.0, len(data.classes) - 1))
    for position in np.flatnonzero(data.is_text):
        freedom[position] *= max(1, len(np.unique(data.X[:, position])) - 1)
    return freedom


def _chi_squared(data: CheckedData) -> tuple[np.ndarray, Test]:
    instead = "Use univariate_test 'f' or 'mutual_information'."
    if not data.classes:
        raise FeatsiftError(f"chi-squared needs classes, and this is a regression. {instead}")
    lowest = zip(data.columns, np.fmin.reduce(data.X), strict=True)
    if negative := [column.name for column, low in lowest if column.numbers(low) < 0]:
        raise FeatsiftError(
            f"chi-squared is for counts, and there are negative values in {listed(negative)}. "
            f"{instead}"
        )
    statistic, p_values = association.chi_squared(data)
    return statistic, (statistic / _freedom(data), _freedom(data), p_values)


def _correlation(data: CheckedData, test: str) -> tuple[np.ndarray, Test]:
    """Text has no order, so it gets the correlation ratio, which is on the same scale."""
    if len(data.classes) > 2:
        raise FeatsiftError(
            f"{test} correlation needs an ordered target, and {data.target!r} has "
            f"{len(data.classes)} classes. Use univariate_test 'f' or 'mutual_information'."
        )
    r = association.target_correlations(data, by_rank=test == "spearman")
    weights = np.ones(data.height) if data.weights is None else data.weights / data.weights.max()
    present = ~np.isnan(data.X)
    rest = (weights @ present) ** 2 / np.maximum(weights**2 @ present, 1e-300) - 2
    statistic = np.where(rest > 0, r**2 * rest / np.maximum(1 - r**2, 1e-300), np.nan)
    p_values = stats.f.sf(statistic, 1, rest)
    if (text := np.flatnonzero(data.is_text)).size:
        part = data.take(columns=text)
        r[text] = np.sqrt(explained_share(part))
        statistic[text], _, p_values[text] = f_test(part)
    return r, (statistic, _freedom(data), p_values)


def _independence(data: CheckedData) -> Test:
    """Mutual information has no p-value of its own, so this tests a table of quantile bins."""
    weights = np.ones(data.height) if data.weights is None else data.weights
    weights = weights * weights.sum() / (weights @ weights)
    y = data.y if data.classes else _bins(data.y)
    statistic, freedom = np.empty(data.width), np.empty(data.width)
    for position, values in enumerate(data.X.T):
        x = np.unique(values, return_inverse=True)[1] if data.is_text[position] else _bins(values)
        counts = np.zeros((x.max() + 1, y.max() + 1))
        np.add.at(counts, (x, y), weights)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        expected = stats.contingency.expected_freq(counts)
        statistic[position] = ((counts - expected) ** 2 / expected).sum()
        freedom[position] = (counts.shape[0] - 1) * (counts.shape[1] - 1) or np.nan
    return statistic / freedom, freedom, stats.chi2.sf(statistic, freedom)


def _bins(values: np.ndarray) -> np.ndarray:
    """Few enough that a table of them has about six rows or more in a cell."""
    count = int(np.clip((len(values) / 6) ** 0.5, 2, 6))
    shares = ranks(values[:, None])[:, 0] / (np.isfinite(values).sum() + 1)
    return level_codes(np.floor(shares * count), count)
