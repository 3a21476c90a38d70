"""Undoing what a subsample does to the classes' shares, since it keeps more of a rare class."""

from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData

FEWEST_ROWS = 10  # that thinning leaves a class
_ROUNDING = 1.05  # a class that is enriched by less than this was sampled in proportion


def relative_weights(train: CheckedData) -> np.ndarray | None:
    """Weights with mean 1, since the boosters' limits on a leaf count weight as rows."""
    return None if train.weights is None else train.weights / train.weights.mean()


def count_classes(data: CheckedData, rows: np.ndarray | None = None) -> np.ndarray:
    """How many of these rows each class has; nothing for regression."""
    if not data.classes:
        return np.zeros(0)
    return np.bincount(data.y if rows is None else data.y[rows], minlength=len(data.classes))


def measure_enrichment(sample: CheckedData, counts: np.ndarray) -> np.ndarray | None:
    """Each class's sampling rate over the lowest one, or None if the rates are all alike.

    `counts` are those of the rows that the sample was drawn from.
    """
    sampled = count_classes(sample)
    if not sampled.any():
        return None
    present = sampled > 0
    enrichment = np.ones(len(sampled))
    rates = sampled[present] / counts[present]
    enrichment[present] = rates / rates.min()
    return enrichment if enrichment.max() > _ROUNDING else None


def reweight(sample: CheckedData, counts: np.ndarray) -> CheckedData:
    """The sample, with weights that give the classes the shares that they have in `counts`."""
    enrichment = measure_enrichment(sample, counts)
    if enrichment is None:
        return sample
    weights = np.ones(sample.height) if sample.weights is None else sample.weights
    return replace(sample, weights=weights / enrichment[sample.y])


def thin(sample: CheckedData, counts: np.ndarray, seed: int) -> CheckedData:
    """As `reweight`, for what takes no weights: an enriched class loses its surplus rows."""
    enrichment = measure_enrichment(sample, counts)
    if enrichment is None:
        return sample
    order = np.random.default_rng(seed).permutation(sample.height)
    sizes = np.maximum(np.round(count_classes(sample) / enrichment).astype(int), FEWEST_ROWS)
    members = [order[sample.y[order] == label][:size] for label, size in enumerate(sizes)]
    return sample.take(np.sort(np.concatenate(members)))
