"""Score tests of whether a column and an outcome are related, in a straight line or a curve."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import iter_shuffles
from featsift.execution.workers import Workers
from featsift.stats.basis import linear_basis, orthonormalize, rank_basis, root_weights, whiten
from featsift.stats.correlation import column_blocks

PROBES = 200  # shuffled copies of a single outcome; several outcomes need fewer
_FEWEST_PROBES = 20
_PIECES = 4  # in which the probes are drawn, however many cores there are
_BLOCK_CELLS = 500_000  # of the columns in one piece of work
_LEAST_REMAINDER = 1e-3  # of a column's standard deviation: less is rounding error


@dataclass(frozen=True)
class Dependence:
    """The result of `measure_dependence`, with an element for each column."""

    p_values: np.ndarray
    # The trend statistics, scaled to mean 0 and variance 1 under independence. The first row is
    # the outcome's, and each further row a probe's.
    trends: np.ndarray

    def any_significant(self, level: float) -> bool:
        """Whether a column is, after Bonferroni's correction, or all of them together are."""
        count = len(self.p_values)
        return min(self.p_values.min() * count, self.joint_p_value(np.arange(count))) < level

    def joint_p_value(self, columns: np.ndarray) -> float:
        """The test that all these columns are independent of the outcome, by their summed trends.

        The sum's null distribution is a gamma, fitted to the probes' sums. It therefore allows for
        correlation among the columns.
        """
        observed, *null = self.trends[:, columns].sum(axis=1)
        spread = np.std(null)
        if not spread > 0:
            return 1.0
        shape = max(0.5, (len(columns) / spread) ** 2 / 2)
        return float(scipy.stats.gamma.sf(shape + observed / spread * shape**0.5, shape))


def measure_dependence(
    data: CheckedData, outcomes: np.ndarray, seed: int, workers: Workers | None = None
) -> Dependence:
    """Test each column against the outcomes: for a trend in its rank, and for any smooth curve.

    Probes are copies of the outcomes that are shuffled by group, or rotated in time. What a
    column explains of them gives its effective number of rows, on which it gets an F-test.
    """
    roots = root_weights(data.weights, data.height)
    directions = whiten(outcomes, roots)
    count = directions.shape[1]
    if not count:
        return Dependence(np.ones(data.width), np.zeros((1 + _FEWEST_PROBES, data.width)))
    probe_count = max(_FEWEST_PROBES, PROBES // count)
    targets = np.empty((1 + probe_count, count, data.height), np.float32)
    targets[0] = orthonormalize(directions, roots).T
    rngs = np.random.default_rng(seed).spawn(_PIECES)
    pieces = zip(np.array_split(targets[1:], _PIECES), rngs, strict=True)
    (workers or Workers()).map(_fill_probes, pieces, data, directions / roots, roots)
    sums, freedom = _explain(data, targets, roots, workers)

    by_chance = np.maximum(sums[:, 1:].mean(axis=1), 1e-30)
    residual_freedom = np.maximum(freedom * (count / by_chance - 1), 1)  # of the effective rows
    unexplained = np.maximum(count - sums[:, 0], 1e-12)
    statistics = (sums[:, 0] / np.maximum(freedom, 1)) / (unexplained / residual_freedom)
    # The probes' mean is itself uncertain, which takes away more degrees of freedom.
    allowed = 1 / (1 / residual_freedom + 1 / np.maximum(freedom * probe_count, 1))
    p_values = np.nan_to_num(scipy.stats.f.sf(statistics, freedom, allowed), nan=1.0)
    trends = sums[0] / by_chance[0]
    # A ratio to a noisy mean is too high on average, which would add up over many columns.
    trends[0] *= 1 - 2 / (probe_count * np.maximum(freedom[0], 1))
    trends -= 1
    trends *= np.sqrt(freedom[0] / 2)
    return Dependence(np.minimum(1, 2 * p_values.min(axis=0)), trends)


def _fill_probes(
    piece: tuple[np.ndarray, np.random.Generator],
    data: CheckedData,
    outcomes: np.ndarray,
    roots: np.ndarray,
) -> None:
    probes, rng = piece
    for probe, order in zip(probes, iter_shuffles(data, rng, within_groups=True), strict=False):
        outcomes.T.take(order, axis=1, out=probe)
    flat = probes.reshape(-1, data.height)
    flat[:] = orthonormalize(flat.T * roots, roots).T


def score_columns(data: CheckedData, outcomes: np.ndarray | None = None) -> np.ndarray:
    """How strongly each column alone goes with the target or `outcomes`, as a z score."""
    roots = root_weights(data.weights, data.height)
    directions = whiten(data.outcomes() if outcomes is None else outcomes, roots)
    sums, freedom = _explain(data, orthonormalize(directions, roots).T[None], roots)
    return ((data.height * sums[:, 0] - freedom) / np.sqrt(2 * np.maximum(freedom, 1))).max(axis=0)


def measure_conditional_dependence(
    data: CheckedData,
    given: np.ndarray,
    outcomes: np.ndarray,
    seed: int,
    workers: Workers | None = None,
) -> Dependence:
    """The same tests for the columns that are not `given` (a mask), beyond those that are.

    Curves in the given numeric columns are regressed out of the outcomes. Each other column is
    tested as it is, which suits a rare value, and then with the same curves regressed out of it,
    which suits a small difference from a given column.
    """
    roots = root_weights(data.weights, data.height)
    known = data.X[:, given & ~data.is_text]
    design = np.hstack([roots, *_expand(known, roots), linear_basis(known, roots)]).astype(float)

    def regress_out(weighted: np.ndarray) -> np.ndarray:
        return (weighted - design @ np.linalg.lstsq(design, weighted, rcond=1e-4)[0]) / roots

    others = data.take(columns=np.flatnonzero(~given))
    remainders = regress_out(linear_basis(others.X, roots))
    remainders[:, remainders.std(axis=0) < _LEAST_REMAINDER] = 0
    numeric = np.flatnonzero(~others.is_text)
    both = others.beside(replace(others, X=remainders).take(columns=numeric))
    return measure_dependence(both, regress_out(outcomes * roots), seed, workers)


def _expand(X: np.ndarray, roots: np.ndarray) -> list[np.ndarray]:
    """The rank basis, and last an indicator of missing values if there are any."""
    basis, missing = rank_basis(X, roots), np.isnan(X)
    return [*basis, *([orthonormalize(missing * roots, roots, basis)] if missing.any() else [])]


def _explain(
    data: CheckedData, targets: np.ndarray, roots: np.ndarray, workers: Workers | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares that each column explains, and their degrees of freedom.

    `targets` has unit vectors, as (copies, outcomes, rows). Both results' first axis is the test:
    the trend, then the whole curve. For text, both are the analysis of variance by level.
    """
    copies, outcomes, rows = targets.shape
    flat = targets.reshape(-1, rows).T

    def total(projections: np.ndarray) -> np.ndarray:
        return np.square(projections, dtype=float).reshape(copies, outcomes, -1).sum(axis=1)

    sums = np.zeros((2, copies, data.width))
    freedom = np.zeros((2, data.width))
    if not outcomes:
        return sums, freedom

    def add_curves(block: np.ndarray) -> None:
        for degree, vectors in enumerate(_expand(data.X.T[block].T, roots)):
            tests = slice(0 if degree == 0 else 1, 2)
            sums[tests, :, block] += total(flat.T @ vectors)
            freedom[tests, block] += (np.einsum("ij,ij->j", vectors, vectors) > 0) * outcomes

    (workers or Workers()).map(add_curves, column_blocks(data, _BLOCK_CELLS))
    for column in np.flatnonzero(data.is_text):
        levels = np.unique(data.X[:, column], return_inverse=True)[1]
        lengths = np.sqrt(np.bincount(levels, roots[:, 0] ** 2))
        indicators = scipy.sparse.csr_array(
            (roots[:, 0] / lengths[levels], (levels, np.arange(rows)))
        )
        sums[:, :, column] = total((indicators @ flat).T).sum(axis=1)
        freedom[:, column] = (len(lengths) - 1) * outcomes
    return sums, freedom
