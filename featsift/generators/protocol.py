"""What a generator of features must offer to `auto`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.model_selection.evaluator import Candidate


class Proposals(NamedTuple):
    """Candidates, the simplest first, and their values on the rows that they were proposed for."""

    candidates: Sequence[Candidate]
    values: np.ndarray  # a column for each candidate; NaN is missing


class Generator(Protocol):
    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        """At most about `count` candidates, from one fold's training rows alone.

        `importances` are those of the columns in that fold's model. A candidate has the same name
        in every fold, and none that a column of the table has.
        """
