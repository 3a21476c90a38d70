"""The ways in: one call for a selection, or a driver for any artifact."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from featsift.driver import Driver, driver_for
from featsift.errors import FeatsiftError
from featsift.process import restoring_filters
from featsift.selection import Selection
from featsift.settings import Settings, lists_settings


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
    return driver_for(Settings(**settings)).execute(["selection"], inputs=inputs)["selection"]


@lists_settings
def build_driver(*modules: ModuleType, adapters: Iterable[Any] = (), **settings: Any) -> Driver:
    """Build a Hamilton driver that computes any artifact, such as a ranking or the selection.

    Nothing is computed until `execute`, which takes the table as the inputs `data` and `target`.

    Parameters
    ----------
    *modules : module
        Modules of your own Hamilton functions. Each function adds a node, or replaces featsift's
        artifact of the same name.
    adapters : iterable, default=()
        Hamilton lifecycle adapters.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`, and any config key
        that a function in `modules` takes as a parameter or reads in `config.when`.

    Returns
    -------
    Driver
        A subclass of Hamilton's driver, which also refuses misspelled names and checks overrides.

    Raises
    ------
    FeatsiftError
        If a setting is unknown or invalid, or one of `modules` is not a module.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(base_count=2, cv=2)
    >>> sorted(driver.execute(["base_features"], inputs=inputs)["base_features"])
    ['bmi', 's5']

    Add a node of your own:

    >>> from hamilton.ad_hoc_utils import create_temporary_module
    >>> def row_count(checked_data: featsift.CheckedData) -> int:
    ...     return checked_data.height
    >>> driver = featsift.build_driver(create_temporary_module(row_count))
    >>> driver.execute(["row_count"], inputs=inputs)
    {'row_count': 442}
    """
    from featsift.report.run import REPORTING  # not above: `select` needs none of it

    for each in modules:
        if not isinstance(each, ModuleType):
            raise FeatsiftError(
                f"build_driver takes Python modules, not a {type(each).__name__}. Give the table "
                'to the driver: execute([...], inputs={"data": table, "target": "y"}).'
            )
    chosen = Settings._for_own_modules(settings) if modules else Settings(**settings)
    return driver_for(chosen, modules, adapters, REPORTING)
