"""Principal components and linear discriminants, as features that raw rows can be given."""

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, distinctly_named, to_frame
from featsift.features.types import ARITHMETIC
from featsift.models.scaling import divisors, moments, require_copies, scales
from featsift.stats.correlation import explained_share

VARIANCE, MOST_COMPONENTS = 0.95, 20
ROWS_A_COLUMN = 10  # with fewer, LDA shrinks its covariance


def numbers(data: CheckedData, what: str) -> CheckedData:
    """The columns that arithmetic may use."""
    if not data.is_arithmetic.any():
        had_numbers = not ARITHMETIC.isdisjoint(data.summary.types)
        raise FeatsiftError(
            f"{what} needs columns of numbers, and none is left. Use impurity_importance, which "
            f"takes text and dates{', or lower variance_threshold' * had_numbers}."
        )
    return data.take(columns=np.flatnonzero(data.is_arithmetic))


def require_classes(data: CheckedData) -> None:
    if not data.classes:
        raise FeatsiftError(
            f"LDA needs classes, and {data.target!r} is a {data.task} target. "
            "Use PCA: pca_components, or reduction 'pca'."
        )


def pca(
    data: CheckedData, count: int | None, standardize: bool, max_inputs: int | None
) -> pl.DataFrame:
    """Definitions, with each component's `share` of the variance."""
    data = _inputs(data, "PCA", max_inputs)
    X, centres, units = _centred(data, standardize)
    variances, axes = _axes(X * np.sqrt(_shares(data))[:, None])
    shares = variances / (variances.sum() or 1.0)
    count = count or min(MOST_COMPONENTS, int((np.cumsum(shares) < VARIANCE).sum()) + 1)
    return _definitions(data, "pc", centres, _signed(axes[:count]) / units, shares[:count])


def lda(data: CheckedData, count: int | None, max_inputs: int | None) -> pl.DataFrame:
    """Definitions, with each discriminant's `share` of the variance between the classes."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    require_classes(data)
    data = _inputs(data, "LDA", max_inputs)
    X, centres, units = _centred(data, True)
    labels, shares = np.unique(data.y, return_inverse=True)[1], _shares(data)
    members = np.eye(labels.max() + 1)[labels] * shares[:, None]
    priors = members.sum(axis=0)
    means = members.T @ X / priors[:, None]
    within = (X - means[labels]) * np.sqrt(shares)[:, None]
    shrinkage = 1e-8
    if data.height < ROWS_A_COLUMN * data.width and data.width > 1:
        estimate = ledoit_wolf_shrinkage(within * data.height**0.5, assume_centered=True)
        shrinkage = float(np.clip(estimate, 1e-3, 1))
    variances, axes = _axes(within)
    ridge = shrinkage * (variances.sum() / data.width or 1.0)

    def whitened(rows: np.ndarray) -> np.ndarray:
        along = rows @ axes.T
        inside = (along / np.sqrt((1 - shrinkage) * variances + ridge)) @ axes
        return inside + (rows - along @ axes) / ridge**0.5

    between, directions = _axes(whitened(means) * np.sqrt(priors)[:, None])
    count = min(count or len(priors), len(priors) - 1)
    weights = _signed(whitened(directions[:count])) / units
    return _definitions(data, "ld", centres, weights, between[:count] / (between.sum() or 1.0))


def _inputs(data: CheckedData, what: str, max_inputs: int | None) -> CheckedData:
    """Under `max_inputs`, the columns to keep and those that say most by themselves."""
    data = numbers(data, what)
    require_copies(data, 6, what)
    if max_inputs is None:
        return data
    room = max_inputs - len(data.keep) + int(data.must_keep.sum())
    strength = np.where(data.must_keep, np.inf, explained_share(data))
    return data.take(columns=np.sort(best_first(strength)[: max(1, room)]))


def _shares(data: CheckedData) -> np.ndarray:
    weights = np.ones(data.height) if data.weights is None else data.weights
    return weights / weights.sum()


def _centred(data: CheckedData, standardize: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scaled matrix, with the mean if missing; the means and divisors, in own units."""
    present, shares = ~np.isnan(data.X), _shares(data)
    means = shares @ np.nan_to_num(data.X) / np.maximum(shares @ present, 1e-300)
    X = np.where(present, data.X - means, 0.0)
    flat = ~(np.fmax.reduce(data.X) > np.fmin.reduce(data.X))
    units = divisors(data, np.where(flat, 0, moments(X, data.weights)[1]), standardize)
    centres = np.array([c.numbers(mean) for c, mean in zip(data.columns, means, strict=True)])
    return X / units, centres, units * scales(data)


def _axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances that are not zero, from the largest, and a row for each one's direction."""
    if len(X) > X.shape[1]:
        X = np.asarray(np.linalg.qr(X, mode="r"))
    _, sizes, axes = np.linalg.svd(X, full_matrices=False)
    real = sizes > sizes[0] * 1e-10
    return sizes[real] ** 2, axes[real]


def _signed(axes: np.ndarray) -> np.ndarray:
    """With each one's largest loading positive, as scikit-learn has it."""
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)])[:, None]


def _definitions(
    data: CheckedData, prefix: str, centres: np.ndarray, weights: np.ndarray, shares: np.ndarray
) -> pl.DataFrame:
    features = [
        Feature(
            f"{prefix}{number}",
            "component",
            tuple(data.names),
            {"centres": centres.tolist(), "weights": row.tolist()},
        )
        for number, row in enumerate(weights, 1)
    ]
    frame = to_frame(distinctly_named(features, data.summary.columns))
    return frame.with_columns(share=pl.Series(shares, dtype=pl.Float64))
