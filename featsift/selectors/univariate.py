"""Each column's own test against the target, with the share of false discoveries controlled."""

import numpy as np
import polars as pl
import scipy

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.units import count_effective_rows
from featsift.errors import FeatsiftError, listed
from featsift.execution.workers import Workers
from featsift.settings.registry import refuse
from featsift.stats import association
from featsift.stats.binning import bin_by_quantile, bin_column, cross_tabulate
from featsift.stats.correlation import explained_share
from featsift.stats.p_values import Test, corrected


def ranking(data: CheckedData, test: str, rate: float, seed: int, workers: Workers) -> pl.DataFrame:
    """A Ranking by the statistic. `kept` marks Benjamini and Hochberg's discoveries."""
    more = {}
    each_target, p_values = _test_each(data, test)
    if test == "mutual_information":
        parts = data.target_kind.split(data)
        each_target = np.array([association.mutual_information(p, seed, workers) for p in parts])
    strongest = np.nan_to_num(np.abs(each_target)).argmax(axis=0)
    scores = each_target[strongest, np.arange(data.width)]
    if test in ("pearson", "spearman"):
        more["correlation"] = scores
        scores = np.abs(scores)
    adjusted = association.adjusted(p_values, data.screened_out)
    kept = (adjusted <= rate) | data.must_keep
    frame = result_frames.ranking(
        data, scores, **more, p_value=p_values, p_adjusted=adjusted, kept=kept
    )
    return frame.with_columns(pl.col("kept").fill_null(False))


def compute_p_values(data: CheckedData, test: str) -> np.ndarray:
    """The p-values of `ranking`, in the columns' order."""
    return _test_each(data, test)[1]


def _test_each(data: CheckedData, test: str) -> tuple[np.ndarray, np.ndarray]:
    """A row of statistics for each target, and p-values with Bonferroni's correction for those."""
    if data.task == "survival" and test != "f":  # any other would respond to censoring
        raise refuse(f"univariate_test {test!r}", data.task, "Use univariate_test 'f'.")
    parts = data.target_kind.split_for_tests(data)
    statistics, tests = zip(*(_run_test(each, test) for each in parts), strict=True)
    p_values = np.fmin.reduce(list(map(corrected, parts, tests)))
    return np.array(statistics), np.minimum(1, len(parts) * p_values)


def _run_test(data: CheckedData, test: str) -> tuple[np.ndarray, Test]:
    """The test's own statistic, and the test as an F test."""
    if test == "chi_squared":
        return _chi_squared(data)
    if test in ("pearson", "spearman"):
        return _correlation(data, test)
    tested = association.f_test(data) if test == "f" else _independence(data)
    return tested.statistic, tested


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
    return association.chi_squared(data)


def _correlation(data: CheckedData, test: str) -> tuple[np.ndarray, Test]:
    """Text has no order, so it gets the correlation ratio, which is on the same scale."""
    if len(data.classes) > 2:
        raise FeatsiftError(
            f"{test} correlation needs an ordered target, and {data.target!r} has "
            f"{len(data.classes)} classes. Use univariate_test 'f' or 'mutual_information'."
        )
    r = association.target_correlations(data, by_rank=test == "spearman")
    weights = np.ones(data.height) if data.weights is None else data.weights
    rest = count_effective_rows(weights, ~np.isnan(data.X)) - 2
    statistic = np.where(rest > 0, r**2 * rest / np.maximum(1 - r**2, 1e-300), np.nan)
    p_values = scipy.stats.f.sf(statistic, 1, rest)
    freedom = np.ones(data.width)
    if (text := np.flatnonzero(data.is_text)).size:
        part = data.take(columns=text)
        r[text] = np.sqrt(explained_share(part))
        statistic[text], freedom[text], p_values[text], _ = association.f_test(part)
    return r, Test(statistic, freedom, p_values, by_rank=test == "spearman")


def _independence(data: CheckedData) -> Test:
    """Mutual information has no p-value of its own, so this tests a table of quantile bins."""
    weights = np.ones(data.height) if data.weights is None else data.weights
    weights = weights * weights.sum() / (weights @ weights)
    bins = int(np.clip((data.height / 6) ** 0.5, 2, 6))  # for about six rows or more in a cell
    y = data.y if data.classes else bin_by_quantile(data.y, bins)
    statistic, freedom = np.empty(data.width), np.empty(data.width)
    for position in range(data.width):
        counts = cross_tabulate(bin_column(data, position, bins), y, weights)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        expected = scipy.stats.contingency.expected_freq(counts)
        statistic[position] = ((counts - expected) ** 2 / expected).sum()
        freedom[position] = (counts.shape[0] - 1) * (counts.shape[1] - 1) or np.nan
    return Test(statistic / freedom, freedom, scipy.stats.chi2.sf(statistic, freedom), by_rank=True)
