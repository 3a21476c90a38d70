"""The screen of a large sparse matrix: which columns are worth making dense.

It is iterated sure independence screening, cut by a test and not at a count. So a target of pure
noise lets no column through on its luck, and the later stages have none to be misled by.
"""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.splits import iter_shuffles
from featsift.data.target import winsorize
from featsift.data.target_kinds import align, fill_with_means
from featsift.stats.association import adjusted
from featsift.stats.sparse_dependence import bound_log_p_values, expand, sum_squared_deviations

FALSE_DISCOVERY_RATE = 0.05  # on bounds, which are about ten times the p-values
ROUNDS = 3
PROBES = 100
_PENALTY = 1e-3  # of the ridge regression on terms of unit length


class Screened(NamedTuple):
    passed: np.ndarray  # positions of columns
    crowded_out: np.ndarray  # significant, but there was no room


def screen(
    columns: scipy.sparse.csc_array,
    data: CheckedData,
    candidates: np.ndarray,
    given: np.ndarray,
    room: int,
    seed: int,
) -> Screened:
    """At most `room` of the `candidates` that go with the target, alone or beyond the others.

    The first round tests against the target. Each later one tests against what a linear model of
    the `given` columns and of those that have passed leaves, which finds a weak column beside
    strong ones. `data` has the target and the roles for the rows of `columns`.
    """
    if not len(candidates):
        return Screened(candidates, candidates)
    targets = data.target_kind.split_for_tests(data)
    outcomes = fill_with_means(align(map(_list_outcomes, targets), data), data)
    weights = np.ones(data.height) if data.weights is None else data.weights / data.weights.mean()
    probes = _make_probes(data, seed)
    passed = np.empty(0, np.intp)
    significant = np.empty(0, np.intp)
    for number in range(ROUNDS):
        known = np.r_[given, passed] if number else passed
        residuals = _regress_out(columns[:, known], outcomes, weights)
        log_p_values = bound_log_p_values(columns, residuals * weights[:, None], probes)
        found = _find_significant(log_p_values, np.setdiff1d(candidates, passed))
        if number and not len(found):
            break
        significant = np.r_[found, significant]
        # Half of the room waits for later rounds, or one large family of columns would fill it.
        passed = np.r_[passed, found[: (room - len(passed)) // 2]]
    waiting = np.array(list(dict.fromkeys(significant[~np.isin(significant, passed)])), np.intp)
    spare = room - len(passed)
    return Screened(np.r_[passed, waiting[:spare]], waiting[spare:])


def _list_outcomes(data: CheckedData) -> np.ndarray:
    """Those of one target, of numbers or classes."""
    outcomes = data.outcomes()
    if len(data.classes) == outcomes.shape[1] == 2:  # one indicator says all that the other does
        return outcomes[:, 1:]
    return np.column_stack([winsorize(outcome) for outcome in outcomes.T])


def _make_probes(data: CheckedData, seed: int) -> list[np.ndarray]:
    if data.groups is None and data.time is None:
        return []
    orders = iter_shuffles(data, np.random.default_rng(seed), within_groups=True)
    return [order.astype(np.int32) for order in islice(orders, PROBES)]


def _regress_out(
    columns: scipy.sparse.csc_array, outcomes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    from sklearn.linear_model import Ridge

    terms = expand(columns)[0]
    if not terms.shape[1]:
        return outcomes - np.average(outcomes, axis=0, weights=weights)
    terms = terms @ scipy.sparse.diags_array(sum_squared_deviations(terms) ** -0.5)
    model = Ridge(_PENALTY, solver="lsqr").fit(terms, outcomes, sample_weight=weights)
    return outcomes - model.predict(terms).reshape(outcomes.shape)


def _find_significant(log_p_values: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's discoveries among the tested columns, the clearest first."""
    q_values = adjusted(np.exp(log_p_values[tested]))
    found = tested[q_values <= FALSE_DISCOVERY_RATE]
    return found[np.argsort(log_p_values[found], kind="stable")]
