"""The one-call way in."""

from typing import Any

from featsift.driver import build_driver
from featsift.process import restoring_filters
from featsift.selection import Selection
from featsift.settings import lists_settings


@lists_settings
@restoring_filters()
def select(data: Any, target: Any, **settings: Any) -> Selection:
    """Choose features of a table for predicting its `target` column.

    `data` is anything that `read_table` takes; the keywords are those of `Settings`. For a NumPy
    array or a SciPy sparse matrix, `target` may also be a column's position, or the values.
    A list of columns gives one selection that serves them all.

    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> sorted(select(table, "target", max_features=2, operators="").features)
    ['bmi', 's5']
    """
    inputs = {"data": data, "target": target}
    return build_driver(**settings).execute(["selection"], inputs=inputs)["selection"]
