"""Two quick measures of what many columns say about a target, with no model fit."""

import numpy as np


def step_gains(
    values: np.ndarray, outcomes: np.ndarray, weights: np.ndarray | None, bins: int = 8
) -> np.ndarray:
    """For each column, the variance of the outcomes that a step function of it explains.

    The steps are quantile bins, and one for missing. The unit is chi-squared, less what chance
    gives, so 0 is nothing and 20 is rare for noise.
    """
    rows, count = values.shape
    share = np.ones(rows) if weights is None else weights / weights.mean()
    centred = outcomes - share @ outcomes / rows
    variance = (share**2 @ centred**2).sum() / rows
    if not variance:
        return np.zeros(count)
    sides = np.c_[share, centred * share[:, None]].T.astype(np.float32)
    sides[1:] /= np.float32(variance**0.5)
    sample = np.sort(values[:: max(1, rows // 256)], axis=0)  # NaN sorts last
    present = (~np.isnan(sample)).sum(axis=0)
    below = [np.zeros((len(sides), count), np.float32)]
    for step in range(1, bins):
        edges = sample[np.maximum(present * step // bins - 1, 0), np.arange(count)]
        below.append(sides @ (values <= edges).astype(np.float32))
    below.append(sides @ (~np.isnan(values)).astype(np.float32))
    below.append(np.broadcast_to(sides.sum(axis=1)[:, None], (len(sides), count)))
    sums = np.diff(np.array(below, float), axis=0)
    filled = sums[:, 0] > 0.05
    explained = ((sums[:, 1:] ** 2).sum(axis=1) / np.where(filled, sums[:, 0], np.inf)).sum(axis=0)
    return (explained - (filled.sum(axis=0) - 1)) * max(1, outcomes.shape[1] - 1)


def standardised(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Unit columns for least squares: outliers clipped, gaps at the median, rows by root weight."""
    rows, count = values.shape
    sample = np.sort(values[:: max(1, rows // 400)], axis=0)
    last = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0)
    low, middle, high = (
        np.nan_to_num(sample[np.round(last * share).astype(int), np.arange(count)])
        for share in (0.01, 0.5, 0.99)
    )
    flat = low == high  # a rare value is all that such a column has to say
    low, high = np.where(flat, -np.inf, low), np.where(flat, np.inf, high)
    result = np.clip(values, low, high)
    result -= middle
    np.nan_to_num(result, copy=False)
    result /= np.maximum(np.maximum(result.max(axis=0), -result.min(axis=0)), 1e-300)
    result = result.astype(np.float32)
    result -= np.average(result, axis=0, weights=weights).astype(np.float32)
    if weights is not None:
        result *= np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]
    return result / np.maximum(np.linalg.norm(result, axis=0), np.float32(1e-20))


def forward_least_squares(
    units: np.ndarray, targets: np.ndarray, steps: int, favoured: int, margin: float
) -> list[tuple[int, float]]:
    """Greedy least squares: each column as it enters, with its gain in chi-squared units.

    One of the first `favoured` columns enters unless another gains `margin` more.
    """
    rows, count = units.shape
    targets = targets.astype(np.float32)
    left, fit = float((targets**2).sum()), units.T @ targets
    free, basis = np.ones(count, np.float32), np.empty((0, count), np.float32)
    handicap, entered = np.where(np.arange(count) < favoured, 0.0, margin), []
    floor = left * 1e-5
    for step in range(min(steps, rows // 4)):
        if left <= floor:
            break
        explained = np.where(free > 1e-3, (fit**2).sum(axis=1) / np.maximum(free, 1e-3), 0.0)
        gains = -(rows - step - 2) * np.log(np.maximum(1 - explained / left, 1e-9))
        gains *= max(1, targets.shape[1] - 1)
        best = int((gains - handicap).argmax())
        if gains[best] - handicap[best] < 2:
            break
        direction = (units[:, best] @ units - basis[:, best] @ basis) / np.sqrt(free[best])
        fit -= np.outer(direction, fit[best] / np.sqrt(free[best]))
        free -= direction**2
        basis, left = np.vstack([basis, direction]), left - float(explained[best])
        entered.append((best, float(gains[best])))
    return entered
