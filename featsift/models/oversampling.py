"""Evening out imbalanced classes in training rows, through imbalanced-learn."""

from dataclasses import replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.settings.registry import require_basic_task

IMBALANCE = 1.5  # the largest class over the smallest, above which classes count as imbalanced
SHRINKAGE = 0.15


def check_oversampling(data: CheckedData, method: str) -> None:
    if method != "none":
        require_basic_task("oversampling", data.task, "It evens out classes: use 'none'.")
    if data.classes and data.weights is not None and method not in ("none", "random"):
        raise FeatsiftError(
            f"oversampling {method!r} makes rows that have no weight, so it cannot honour weights. "
            "Use oversampling 'random' or 'none'."
        )


def oversampled(train: CheckedData, method: str, seed: int) -> CheckedData:
    """The training rows, then new rows for the smaller classes. Text is copied, never blended."""
    sizes = np.unique(train.y, return_counts=True)[1] if train.classes else np.ones(1)
    if method == "none" or sizes.max() <= IMBALANCE * sizes.min():
        return train
    from imblearn import over_sampling
    from sklearn.neighbors import NearestNeighbors

    numeric = np.flatnonzero(~train.is_text)
    numbers = np.ma.masked_invalid(train.X[:, numeric])
    centre, spread = numbers.mean(axis=0).filled(0), numbers.std(axis=0).filled(0)
    spread[spread == 0] = 1
    scaled = (
        ((numbers - centre) / spread).filled(0) if len(numeric) else np.zeros((train.height, 1))
    )
    made = None
    if method != "random" and (neighbours := min(5, int(sizes.min()) - 1)):
        sampler = {
            "smote": over_sampling.SMOTE(k_neighbors=neighbours, random_state=seed),
            "borderline": over_sampling.BorderlineSMOTE(k_neighbors=neighbours, random_state=seed),
            "adasyn": over_sampling.ADASYN(n_neighbors=neighbours, random_state=seed),
        }[method]
        try:
            made, labels = sampler.fit_resample(scaled, train.y)
        except (ValueError, RuntimeError):  # too few rows, or none near the border: copy instead
            made = None
        else:
            sources = np.arange(len(made))
            for label in np.unique(labels[train.height :]):
                new = train.height + np.flatnonzero(labels[train.height :] == label)
                members = np.flatnonzero(train.y == label)
                nearest = NearestNeighbors(n_neighbors=1).fit(scaled[members])
                sources[new] = members[nearest.kneighbors(made[new])[1][:, 0]]
    if made is None:
        sampler = over_sampling.RandomOverSampler(shrinkage=SHRINKAGE, random_state=seed)
        made, sources = sampler.fit_resample(scaled, train.y)[0], sampler.sample_indices_
    # A new row takes its text, missing values, weight and group from the row that it came from.
    larger, new_rows = train.take(sources), np.ix_(np.arange(train.height, len(made)), numeric)
    X = larger.X.copy(order="F")
    blended = made[train.height :, : len(numeric)] * spread + centre
    X[new_rows] = np.where(np.isnan(X[new_rows]), np.nan, blended)
    return replace(larger, X=X)
