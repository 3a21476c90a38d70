"""What a regression explains: fixed outcomes, or the martingale residuals of a Cox model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from featsift.data.dataset import CheckedData
from featsift.data.target import winsorize
from featsift.selectors.discovery.rows import Rows
from featsift.stats.correlation import ranks


class Response(Protocol):
    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        """A column for each outcome. `controls` are those of a `Regression`."""


@dataclass(frozen=True)
class Fixed:
    outcomes: np.ndarray

    def compute(self, controls: np.ndarray, rows: Rows) -> np.ndarray:
        return self.outcomes


def list_responses(data: CheckedData) -> list[Response]:
    """The scales on which the target's effects may add up. A column with none has none on any."""
    if data.classes:
        return [Fixed(data.outcomes()[:, 1:] if len(data.classes) == 2 else data.outcomes())]
    normal_scores = special.ndtri(ranks(data.y[:, None]) / (data.height + 1))
    return [Fixed(winsorize(data.y)[:, None]), Fixed(normal_scores)]
