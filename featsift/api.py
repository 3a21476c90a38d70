"""The one-call way in."""

from typing import Any

from featsift.driver import build_driver
from featsift.process import restoring_filters
from featsift.selection import Selection
from featsift.settings import lists_settings


@lists_settings
@restoring_filters()
def select(data: Any, target: Any, **settings: Any) -> Selection:
    """Select the features of a table that predict its target.

    The default search also generates features, such as ratios of columns, and keeps those that
    lower the cross-validated error. To estimate the error on new rows, use `evaluate`.

    Parameters
    ----------
    data : DataFrame, array, sparse matrix or path
        The table: anything that `read_table` takes, or a SciPy sparse matrix.
    target : str, list of str, int or array-like
        The name of the column to predict. A list of names gives one selection that serves them
        all. For a NumPy array or a sparse matrix, also a column's position, or the values.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    Selection
        The features, a reason for every column and candidate, and the means to compute the
        features from new rows. It has no features if nothing beats a constant prediction.

    Raises
    ------
    FeatsiftError
        If the table cannot be read, a named column is absent, or a setting is unknown or invalid.

    See Also
    --------
    evaluate : Score the selection by nested cross-validation.
    FeatureSifter : The same selection as a scikit-learn transformer.
    build_driver : Compute the rankings and other artifacts on the way to it.

    Examples
    --------
    Choose two of the table's own columns:

    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> sorted(selection.features)
    ['bmi', 's5']

    Find a ratio that was planted in the target:

    >>> import numpy as np
    >>> import polars as pl
    >>> values = np.random.RandomState(0).uniform(1, 5, size=(300, 3))
    >>> parts = pl.DataFrame(values, schema=["mass", "volume", "noise"])
    >>> parts = parts.with_columns(density=pl.col("mass") / pl.col("volume"))
    >>> featsift.select(parts, "density", max_features=1, cv=2).features
    ['mass/volume']
    """
    inputs = {"data": data, "target": target}
    return build_driver(**settings).execute(["selection"], inputs=inputs)["selection"]
