"""The user's own formulas as candidates."""

from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.generators.protocol import Proposals, compute_values


@dataclass(frozen=True)
class FormulaGenerator:
    """Those that must compete. The ones named in `keep` need not."""

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        competing = [each for each in train.formulas if each.name not in train.kept_formulas]
        return Proposals(competing, compute_values(train, competing))
