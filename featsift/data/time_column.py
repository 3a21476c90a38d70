"""Which of the candidates is the `time` column."""

import numpy as np

from featsift.data.dataset import CheckedData

_GLANCED_ROWS = 100  # which rule out most columns


def is_time(data: CheckedData, position: int) -> bool:
    """Whether this is the `time` column, or another that rises with it."""
    if data.time is None:
        return False
    for count in (_GLANCED_ROWS, data.height):
        time, codes = data.time[:count], data.X[:count, position]
        by_rank = np.full(time.max() + 1, np.nan)
        by_rank[time] = codes
        in_order = by_rank[~np.isnan(by_rank)]
        if data.is_text[position]:  # whose codes are in alphabetical order
            in_order = np.sort(in_order)
        if not (np.array_equal(by_rank[time], codes) and (np.diff(in_order) > 0).all()):
            return False
    return True
