"""Columns that a screen has picked with the target's help, and what that rules out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError

STAGE = "screen"


def require_unscreened(data: CheckedData, method: str) -> None:
    """For a method whose error rate holds only for columns that were fixed in advance."""
    if data.is_screened:
        raise FeatsiftError(
            f"{method} cannot keep its error rate here, since a sparse matrix this large is first "
            f"screened against the target. Select on half of the rows and run {method} on those "
            "columns of the other half, or pass the matrix's toarray() if that fits in memory."
        )


@dataclass(frozen=True)
class FoldScreens:
    """For each outer fold, the columns that a screen of its training rows alone has left."""

    data: CheckedData  # every row, and each column that any screen has left
    names: Sequence[Sequence[str]]
    screened_out: Sequence[int]

    @classmethod
    def gather(cls, whole: CheckedData, folds: Iterable[CheckedData]) -> "FoldScreens":
        """`whole` was screened on all rows. Each of `folds` has those rows, with other columns."""
        data, names, screened_out = whole, [], []
        for fold in folds:
            data = data.beside(fold.only(name for name in fold.names if name not in data.types))
            names.append(fold.names)
            screened_out.append(fold.screened_out)
        # Only the columns that the settings name need a verdict in a fold.
        aside = [each for each in whole.summary.set_aside if each.stage != STAGE]
        set_aside = tuple(each for each in aside if each.feature not in data.types)
        return cls(data.with_summary(set_aside=set_aside), names, screened_out)

    def take(self, number: int, rows: np.ndarray) -> CheckedData:
        """These rows, with the columns of the fold of this number."""
        part = self.data.take(rows, self.data.positions(self.names[number]))
        return part.with_summary(screened_out=self.screened_out[number])

    def excluding(self, names: Sequence[str]) -> "FoldScreens":
        left = [[name for name in each if name not in names] for each in self.names]
        return replace(self, data=self.data.excluding(names), names=left)
