"""Statistics of each column by itself against the target."""

import numpy as np
import polars as pl
import scipy

from featsift.data.class_shares import count_classes, measure_enrichment, reweight
from featsift.data.dataset import CheckedData
from featsift.data.result_frames import unscorable
from featsift.data.splits import subsample
from featsift.data.units import count_effective_rows
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.stats.binning import bin_by_quantile, bin_column, cross_tabulate
from featsift.stats.correlation import column_blocks, explained_share, pearson, ranks
from featsift.stats.imputation import impute
from featsift.stats.levels import level_codes
from featsift.stats.p_values import Test, corrected

NEIGHBOUR_ROWS = 5000  # mutual information is estimated on at most this many rows
BINS, FINE_BINS = 12, 100  # at most; a rare class may fill only a narrow range of a column
LOGISTIC_CELLS = 20_000_000


def analyse(data: CheckedData, seed: int, workers: Workers) -> pl.DataFrame:
    """An `Analyses` frame, in the table's column order."""
    tested = f_test(data)
    p_value = corrected(data, tested)
    columns = {
        "missing_share": np.isnan(data.X).mean(axis=0),
        "spread": spreads(data),
        "pearson": target_correlations(data),
        "spearman": target_correlations(data, by_rank=True),
        "f_statistic": tested.statistic,
        "p_value": p_value,
        "p_adjusted": adjusted(p_value),
        "mutual_information": mutual_information(data, seed, workers),
    }
    if data.classes:
        columns["chi_squared"], tested = chi_squared(data)
        columns["chi_squared_p_value"] = corrected(data, tested)
        columns["logistic_coefficient"] = logistic_coefficients(data, seed)
    scored = pl.DataFrame({"source": data.names, **columns}, nan_to_null=True)
    # A repeated column has its twin's statistics; a constant or unusable one has none.
    sources = {name: name for name in data.names}
    sources |= {verdict.feature: verdict.related or "" for verdict in unscorable(data)}
    names = [name for name in data.summary.columns if name in sources]
    rows = pl.DataFrame({"feature": names, "source": [sources[name] for name in names]})
    return rows.join(scored, on="source", how="left", maintain_order="left").drop("source")


def spreads(data: CheckedData) -> np.ndarray:
    """The sample standard deviation of each column, in its own units; NaN for text."""
    result = np.empty(data.width)
    for block in column_blocks(data):
        values = np.ma.masked_invalid(data.X[:, block])
        mean = np.ma.average(values, axis=0, weights=data.weights)
        variance, count = np.ma.average((values - mean) ** 2, 0, data.weights), values.count(axis=0)
        result[block] = np.ma.sqrt(variance * count / np.ma.masked_less(count - 1, 1)).filled(
            np.nan
        )
    return np.where(data.is_text, np.nan, result * [column.scale for column in data.columns])


def target_correlations(data: CheckedData, *, by_rank: bool = False) -> np.ndarray:
    """Pearson or Spearman with the target; NaN for text, and for three or more classes."""
    result = np.full(data.width, np.nan)
    if len(data.classes) > 2:
        return result
    y = data.y[:, None].astype(float)
    for block in column_blocks(data):
        X = data.X[:, block]
        result[block] = pearson(*((ranks(X), ranks(y)) if by_rank else (X, y)), data.weights)[:, 0]
        for position in block[np.isnan(X).any(axis=0)] if by_rank else ():
            x = data.X[:, [position]]  # the target is ranked among this column's rows alone
            ranked = ranks(np.where(np.isnan(x), np.nan, y))
            result[position] = pearson(ranks(x), ranked, data.weights)[0, 0]
    return np.where(data.is_text, np.nan, result)


def f_test(data: CheckedData) -> Test:
    """Each column's F statistic and p-value, on the rows where it is present."""
    shares, rows = explained_share(data), _effective_rows(data)
    outcomes = max(1, len(data.classes) - 1)
    between, within = np.full(data.width, float(outcomes)), rows - outcomes - 1
    for position in np.flatnonzero(data.is_text):
        levels = len(np.unique(data.X[:, position]))
        between[position] = (levels - 1) * outcomes
        within[position] = (rows[position] - levels) * outcomes
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = shares / between / (np.maximum(1 - shares, 1e-300) / within)
    statistic[within <= 0] = np.nan
    return Test(statistic, np.maximum(between, 1), scipy.stats.f.sf(statistic, between, within))


def adjusted(p_values: np.ndarray, unseen: int = 0) -> np.ndarray:
    """Benjamini-Hochberg p-values, among the tests that could be made and `unseen` failed ones."""
    result, made = p_values.copy(), ~np.isnan(p_values)
    if made.any():
        every_test = np.r_[p_values[made], np.ones(unseen)]
        result[made] = scipy.stats.false_discovery_control(every_test)[: made.sum()]
    return result


def mutual_information(data: CheckedData, seed: int, workers: Workers) -> np.ndarray:
    """In nats. Scikit-learn's neighbour estimate takes no weights, so weighted rows are binned.

    So is a long table with a rare class, of which a sample has either too few rows or too many.
    So is what remains when a time budget has passed, since bins are far quicker.
    """
    rows = subsample(data, NEIGHBOUR_ROWS, seed)
    has_rare_class = measure_enrichment(rows, count_classes(data)) is not None
    if has_rare_class:
        rows = data
    blocks = np.array_split(np.arange(rows.width), -(-rows.width // 64))
    shared = (rows, has_rare_class, seed, workers.deadline)
    return np.concatenate(workers.map(_information, blocks, *shared))


def chi_squared(data: CheckedData) -> tuple[np.ndarray, Test]:
    """As scikit-learn's `chi2`, so NaN for a column with negative values; text by its counts.

    That test takes a column's variance to be its mean. The F test measures the variance, so where
    counts are overdispersed its p-value is the larger, and is used.
    """
    members = data.outcomes()
    if data.weights is not None:
        members *= (data.weights / data.weights.mean())[:, None]
    members = members[:, members.any(axis=0)]
    statistic, freedom = np.full(data.width, np.nan), np.full(data.width, members.shape[1] - 1)
    for position, column in enumerate(data.columns):
        values = data.X[:, position]
        if column.type == "text":
            codes = level_codes(values, len(column.levels))
            counts = np.array([np.bincount(codes, each) for each in members.T])
            result = scipy.stats.chi2_contingency(counts[:, counts.any(axis=0)], correction=False)
            statistic[position], freedom[position] = result.statistic, result.dof
            continue
        present = ~np.isnan(values)
        numbers, sizes = column.numbers(values[present]), members[present].sum(axis=0)
        if numbers.size and numbers.min() >= 0 and numbers.max() > 0:
            observed = numbers / numbers.max() @ members[present]
            expected = (observed.sum() * sizes / sizes.sum())[sizes > 0]
            differences = observed[sizes > 0] - expected
            statistic[position] = (differences**2 / expected).sum() * numbers.max()
    measured = f_test(data)
    p_values = np.maximum(scipy.stats.chi2.sf(statistic, freedom), np.nan_to_num(measured.p_values))
    as_f = np.minimum(statistic / measured.freedom, np.nan_to_num(measured.statistic, nan=np.inf))
    return statistic, Test(as_f, measured.freedom, p_values)


def logistic_coefficients(data: CheckedData, seed: int) -> np.ndarray:
    """Of one model on all standardised columns; for several classes, each column's largest."""
    from sklearn.linear_model import LogisticRegression

    rows = subsample(data, max(1000, LOGISTIC_CELLS // data.width), seed)
    rows = reweight(rows, count_classes(data))
    if rows.y.min() == rows.y.max():
        return np.full(data.width, np.nan)
    X = impute(rows)
    shares = None if data.weights is not None else rows.weights  # those that undo the sampling
    X = X - np.average(X, axis=0, weights=shares)
    X = X / np.where(np.ptp(X, axis=0) > 0, np.average(X**2, axis=0, weights=shares) ** 0.5, 1)
    weights = None if rows.weights is None else rows.weights / rows.weights.mean()
    coefficients = LogisticRegression(max_iter=300).fit(X, rows.y, weights).coef_
    return coefficients[np.abs(coefficients).argmax(axis=0), np.arange(data.width)]


def _effective_rows(data: CheckedData) -> np.ndarray:
    """How many equally weighted rows each column's present rows are worth."""
    weights = np.ones(data.height) if data.weights is None else data.weights
    rows = np.empty(data.width)
    for block in column_blocks(data):
        present = ~np.isnan(data.X[:, block]) | data.is_text[block]
        rows[block] = count_effective_rows(weights, present)
    return rows


def _information(
    block: np.ndarray, data: CheckedData, has_rare_class: bool, seed: int, deadline: Deadline
) -> np.ndarray:
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
    from sklearn.metrics import mutual_info_score

    part = data.take(columns=block)
    repeated = not data.classes or np.bincount(data.y).max() > 1
    by_neighbours = data.weights is None and data.height >= 8 and repeated and not has_rare_class
    binned = part.is_text | (not by_neighbours or deadline.passed)
    most = FINE_BINS if has_rare_class else BINS
    result = np.empty(part.width)
    if not binned.all():
        estimate = mutual_info_classif if data.classes else mutual_info_regression
        X = impute(part.take(columns=np.flatnonzero(~binned)))
        result[~binned] = estimate(X, data.y, discrete_features=False, random_state=seed)
    y = data.y if data.classes else bin_by_quantile(data.y, _count_bins(data.height, BINS))
    weights = 1 if data.weights is None else data.weights / data.weights.mean()
    for position in np.flatnonzero(binned).tolist():
        x = bin_column(part, position, _count_bins(data.height, most))
        counts = cross_tabulate(x, y, weights)
        chance = (counts.any(axis=1).sum() - 1) * (counts.any(axis=0).sum() - 1) / (2 * len(x))
        table = np.round(counts * 1000).astype(np.int64)  # it takes whole counts only
        result[position] = max(0, mutual_info_score(None, None, contingency=table) - chance)
    return result


def _count_bins(rows: int, most: int) -> int:
    return int(np.clip(round(rows ** (1 / 3)), 2, most))
