"""How many training rows have a row's level, or its combination of levels."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.encoders.base import CellEncoder, Cells, Learned


class Count(CellEncoder):
    """An unseen level counts 1, as it would if its row had been a training row."""

    kind = "count"

    def learn(self, data: CheckedData, cells: Cells, rows: np.ndarray) -> Learned:
        sizes = cells.total(rows)
        return Learned(sizes, sizes > 1, 1.0)
