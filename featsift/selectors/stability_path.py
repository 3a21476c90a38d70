"""The stability path of Meinshausen and Bühlmann (2010): selection frequency at each penalty."""

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.models.scaling import require_copies
from featsift.models.subsample_lasso import WEAKNESS, SubsampleLasso
from featsift.selectors.stability import draw_halves, map_pairs

PENALTIES = 40
HEADROOM = 1.25  # above the penalty at which the first column enters on all rows
DEPTH = 0.01  # the smallest penalty, as a share of that one
STEPS = 40  # of the path on all rows, after which the penalty falls no further
MOST_STEPS = 500  # of a half's path


class _Lasso(SubsampleLasso):
    """Its penalties are in units of `alpha`."""

    def find_span(self) -> tuple[float, float]:
        """The penalties between which the path on all rows does its first steps."""
        everything = np.arange(len(self.values))
        paths = self._trace(everything, np.ones(self.width), STEPS, 0.0)
        first = max((alphas[0] for alphas, _ in paths), default=0.0) or 1.0
        last = max((alphas[-1] for alphas, _ in paths), default=0.0)
        return first, float(np.clip(last, DEPTH * first, first / 2))

    def find_active(
        self, half: np.ndarray, penalties: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """For each column and penalty, whether its coefficient is not zero."""
        weakness = np.ones(self.width)
        if self.random_scaling:
            weakness[rng.random(self.width) < 0.5] = WEAKNESS
        active = np.zeros((self.width, len(penalties)), bool)
        for knots, coefficients in self._trace(half, weakness, MOST_STEPS, penalties[-1]):
            # The path is linear between its knots, so a column is in if it is at either end.
            after = np.searchsorted(-knots, -penalties).clip(max=len(knots) - 1)
            used = coefficients != 0
            active |= used[:, after] | used[:, (after - 1).clip(min=0)]
        return active

    def _trace(
        self, rows: np.ndarray, weakness: np.ndarray, steps: int, smallest: float
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        unit = self.alpha or 1.0
        limits = {"max_iter": steps, "alpha_min": smallest * unit, "method": "lasso"}
        trace = self._by_products if self.values.ndim == 3 else self._by_rows
        return [(knots / unit, values) for knots, _, values in trace(rows, weakness, limits)]


def trace(
    data: CheckedData, standardize: bool, random_scaling: bool, seed: int, workers: Workers
) -> pl.DataFrame:
    """On the halves of the rows that `stability_scores` uses, and on its scale of penalties."""
    require_copies(data, 3, "stability_path")
    blocks, pairs = draw_halves(data, seed)
    lasso = _Lasso.of(data, blocks, None, 1.0, standardize, random_scaling)
    assert isinstance(lasso, _Lasso)
    first, last = lasso.find_span()
    penalties = np.geomspace(HEADROOM * first, last, PENALTIES)
    found = map_pairs(workers, _count_pair, pairs, lasso, penalties, seed)
    counts = [each for each in found if each is not None]
    return pl.DataFrame(
        {
            "feature": data.names * PENALTIES,
            "alpha": np.repeat(penalties, data.width),
            "frequency": np.sum(counts, axis=0).T.ravel() / (2 * len(counts)),
        }
    )


def _count_pair(
    pair: tuple[int, Split], lasso: _Lasso, penalties: np.ndarray, seed: int, deadline: Deadline
) -> np.ndarray | None:
    number, halves = pair
    if number and deadline.passed:
        return None
    rng = np.random.default_rng([seed, number])
    first, second = (lasso.find_active(half, penalties, rng) for half in halves)
    return first.astype(np.uint8) + second
