"""Correlations as matrix products, with masks for missing values."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.memory import require_memory
from featsift.stats.blocks import list_blocks

_BLOCK_CELLS = 4_000_000


def pearson(
    A: np.ndarray, B: np.ndarray | None = None, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each column of A against each of B (or of A), on the rows where both are present.

    NaN where either does not vary on those rows.
    """
    a, a_present = _centred(A)
    b, b_present = (a, a_present) if B is None else _centred(B)
    share = np.full(len(a), 1 / len(a)) if weights is None else weights / weights.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        if a_present is None and b_present is None:
            total, products = 1.0, (a.T @ b / len(a) if weights is None else (a.T * share) @ b)
            a_sum, b_sum = (share @ a)[:, None], share @ b
            a_squares = np.einsum("i,ij,ij->j", share, a, a)[:, None]
            b_squares = np.einsum("i,ij,ij->j", share, b, b)
        else:
            in_a = np.ones((len(a), 1)) if a_present is None else a_present
            in_b = (np.ones((len(b), 1)) if b_present is None else b_present) * share[:, None]
            weighted = b * share[:, None]
            total, products = in_a.T @ in_b, a.T @ weighted
            a_sum, b_sum = a.T @ in_b, in_a.T @ weighted
            a_squares, b_squares = (a * a).T @ in_b, in_a.T @ (b * weighted)
        # Rounding leaves a constant column a tiny variance, so compare it with the mean square.
        a_spread, b_spread = a_squares - a_sum**2 / total, b_squares - b_sum**2 / total
        a_spread = np.where(a_spread > 1e-12 * a_squares, a_spread, np.nan)
        b_spread = np.where(b_spread > 1e-12 * b_squares, b_spread, np.nan)
        products -= a_sum * b_sum / total
        products /= np.sqrt(a_spread)
        products /= np.sqrt(b_spread)
    return np.clip(products, -1, 1, out=products)


def ranks(X: np.ndarray) -> np.ndarray:
    """Each column's average ranks among its present values; NaN stays NaN."""
    ranked = np.empty(X.shape[::-1])
    for columns in list_blocks(len(ranked), len(X)):
        block = X.T[columns]
        missing = np.isnan(block)
        # Sorting is several times faster without NaN.
        order = np.argsort(np.where(missing, np.inf, block), axis=1)
        order += np.arange(len(block))[:, None] * len(X)
        values = block.ravel()[order]
        starts_run = np.ones(block.shape, bool)
        starts_run[:, 1:] = values[:, 1:] != values[:, :-1]
        firsts = np.flatnonzero(starts_run)
        lengths = np.diff(firsts, append=block.size)
        part = ranked[columns]
        part.ravel()[order.ravel()] = np.repeat(firsts % len(X) + (lengths + 1) / 2, lengths)
        part[missing] = np.nan
    return ranked.T


def correlation_matrix(data: CheckedData, *, by_rank: bool = False) -> np.ndarray:
    """Pearson or Spearman between all columns. Text, and what is undefined, counts as 0."""
    require_square(data.width)
    matrix = pearson(ranks(data.X) if by_rank else data.X, weights=data.weights)
    matrix[data.is_text, :] = matrix[:, data.is_text] = 0
    matrix = np.nan_to_num(matrix, copy=False)
    np.fill_diagonal(matrix, 1)
    return matrix


def require_square(count: int) -> None:
    require_memory(
        8 * 6 * count**2,
        f"the correlation matrix of {count:,} candidates",
        "Lower base_count, or use fewer operators.",
    )


def column_blocks(data: CheckedData, cells: int = _BLOCK_CELLS) -> list[np.ndarray]:
    """Column positions, in blocks small enough to copy a few times."""
    step = max(1, cells // data.height)
    return [np.arange(start, min(start + step, data.width)) for start in range(0, data.width, step)]


def explained_share(data: CheckedData) -> np.ndarray:
    """How much of the variance each column and the target share, from 0 to 1; NaN if undefined.

    That is r² for two numbers, and the share that lies between groups (η²) when either one is
    text or classes. Of several targets, it is the largest share.
    """
    return np.fmax.reduce([_explain(each) for each in data.target_kind.split_for_tests(data)])


def _explain(data: CheckedData) -> np.ndarray:
    shares = np.empty(data.width)
    for block in column_blocks(data):
        X = data.X[:, block]
        if len(data.classes) > 2:
            shares[block] = _between_classes(X, data.outcomes(), data.weights)
        else:
            shares[block] = pearson(X, data.y[:, None].astype(float), data.weights)[:, 0] ** 2
    for position in np.flatnonzero(data.is_text):
        shares[position] = _between_levels(data.X[:, position], data.outcomes(), data.weights)
    return np.clip(shares, 0, 1)


def _centred(X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The values less their mean, with 0 if missing; and which are present, if not all."""
    missing = np.isnan(X)
    if not missing.any():
        return X - X.mean(axis=0), None
    values = np.where(missing, 0.0, X)
    values -= values.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    values[missing] = 0
    return values, (~missing).astype(float)


def _between_classes(X: np.ndarray, classes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    values, present = _centred(X)
    members = classes if weights is None else classes * weights[:, None]
    sizes = members.sum(axis=0) if present is None else present.T @ members
    sums, squares = values.T @ members, (values**2).T @ members.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        of_mean = sums.sum(axis=1) ** 2 / sizes.sum(axis=-1)
        total = np.where(squares - of_mean > 1e-12 * squares, squares - of_mean, np.nan)
        return (np.nansum(sums**2 / sizes, axis=1) - of_mean) / total


def _between_levels(codes: np.ndarray, outcomes: np.ndarray, weights: np.ndarray | None) -> float:
    levels = np.unique(codes, return_inverse=True)[1]  # missing is a level of its own
    share = np.ones(len(codes)) if weights is None else weights
    centred = outcomes - np.average(outcomes, axis=0, weights=share)
    sizes = np.bincount(levels, share)
    between = sum((np.bincount(levels, share * each) ** 2 / sizes).sum() for each in centred.T)
    total = float((share @ centred**2).sum())
    return between / total if total and len(sizes) > 1 else float("nan")
