"""The frames that follow each column along a series of penalties."""

import pandera.polars as pa

from featsift.schemas.frames import _Frame


class LassoPath(_Frame):
    """The artifact `lasso_path`: each column's lasso coefficient at each penalty.

    Attributes
    ----------
    feature : str
        A column's name, which has a row for each penalty.
    alpha : float
        The penalty, from the largest to the smallest.
    coefficient : float
        That of the standardised column, unless `standardize` is off.
    class_ : str
        Optional, and named `class` in the frame. The class that the coefficient is for.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame[["age", "bmi", "target"]]
    >>> inputs = {"data": table, "target": "target"}
    >>> path = featsift.build_driver().execute(["lasso_path"], inputs=inputs)["lasso_path"]
    >>> path.filter(path["coefficient"] > 1)["feature"][0]
    'bmi'
    """

    feature: str
    alpha: float = pa.Field(gt=0)
    coefficient: float
    class_: str | None = pa.Field(alias="class")


class StabilityPath(_Frame):
    """The artifact `stability_path`: each column's selection frequency at each penalty.

    Attributes
    ----------
    feature : str
        A column's name, which has a row for each penalty.
    alpha : float
        The penalty, from the largest to the smallest.
    frequency : float
        The share of half-samples in which the lasso gives the column a coefficient.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame[["age", "bmi", "target"]]
    >>> inputs = {"data": table, "target": "target"}
    >>> path = featsift.build_driver().execute(["stability_path"], inputs=inputs)["stability_path"]
    >>> path.filter(frequency=1)["feature"][0]
    'bmi'
    """

    feature: str
    alpha: float = pa.Field(gt=0)
    frequency: float = pa.Field(ge=0, le=1)
