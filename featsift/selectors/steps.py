"""Many columns at once as step functions: a quick measure that needs no model fit."""

import numpy as np


def quantile_bins(values: np.ndarray, bins: int) -> np.ndarray:
    """Each value's bin in its column, from 0; a missing value gets the number `bins`."""
    sample = np.sort(values[:: max(1, len(values) // 256)], axis=0)  # NaN sorts last
    present, columns = (~np.isnan(sample)).sum(axis=0), np.arange(values.shape[1])
    codes = np.isnan(values).view(np.uint8) * np.uint8(bins)
    for step in range(1, bins):
        codes += (values > sample[np.maximum(present * step // bins - 1, 0), columns]).view(
            np.uint8
        )
    return codes


def step_gains(codes: np.ndarray, outcomes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For each column of bins, the variance of the outcomes that the bins' means explain.

    The unit is chi-squared, less what chance gives, so 0 is nothing and 20 is rare for noise.
    """
    rows, count = codes.shape
    share = np.ones(rows) if weights is None else weights / weights.mean()
    centred = outcomes - share @ outcomes / rows
    variance = (share**2 @ centred**2).sum() / rows
    if not variance or not count:
        return np.zeros(count)
    sides = np.c_[share, centred * share[:, None] / variance**0.5].T.astype(np.float32)
    sums = np.array([sides @ (codes == code).astype(np.float32) for code in range(codes.max() + 1)])
    filled = sums[:, 0] > 0.05
    explained = ((sums[:, 1:] ** 2).sum(axis=1) / np.where(filled, sums[:, 0], np.inf)).sum(axis=0)
    return (explained - (filled.sum(axis=0) - 1)) * max(1, outcomes.shape[1] - 1)
