"""Compiled kernels that fit one term to a model's residuals, as a penalised spline.

A term has a value in each of its cells, and each row has a share in one, two or four cells. Its
prior is normal, with a precision that is a weighted sum of a few penalty matrices. The weights are
those of the highest marginal likelihood (empirical Bayes).

Every matrix is symmetric and banded, and is stored as `band[i, d] = matrix[i, i - d]`.
"""

import numpy as np

from featsift.compiling import compiled, helper

# A penalty's weight is exp(strength) times the information of all rows.
WEAKEST, STRONGEST = -15.0, 9.0
_COARSE_STEP, _FINE_STEP = 3.0, 1.0
_RIDGE = 1e-4  # of the mean cell's information, so that a constant has a proper prior too
_NUDGE = 1e-3  # of the information, by which the degrees of freedom are differentiated


@compiled
def smooth(
    cells: np.ndarray,
    shares: np.ndarray,
    curvature: np.ndarray,
    gradient: np.ndarray,
    values: np.ndarray,
    penalties: np.ndarray,
    strengths: np.ndarray,
    noise: float,
    from_scratch: bool,
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """One Newton step from these values, which also tunes `strengths` in place.

    Returns the new values, each cell's information, the log Bayes factor against a constant, and
    the effective degrees of freedom.
    """
    count, outputs = values.shape
    information = np.zeros_like(penalties[0])
    scores = np.zeros((count, outputs))
    _sum_rows(cells, shares, curvature, gradient, information, scores)
    sizes = np.zeros(count)
    for cell in range(count):
        sizes[cell] += information[cell, 0]
        for back in range(1, min(cell + 1, information.shape[1])):
            sizes[cell] += information[cell, back]
            sizes[cell - back] += information[cell, back]
    total = sizes.sum()
    means = np.zeros(outputs)
    for cell in range(count):
        for output in range(outputs):
            scores[cell, output] += information[cell, 0] * values[cell, output]
            for back in range(1, min(cell + 1, information.shape[1])):
                scores[cell, output] += information[cell, back] * values[cell - back, output]
                scores[cell - back, output] += information[cell, back] * values[cell, output]
    for cell in range(count):
        for output in range(outputs):
            means[output] += scores[cell, output] / total
    for cell in range(count):
        for output in range(outputs):
            scores[cell, output] -= means[output] * sizes[cell]

    root, solved = np.empty_like(information), np.empty_like(scores)
    problem = (information, scores, penalties, total, noise, root, solved)
    flat = _measure_evidence(problem, np.full(len(strengths), STRONGEST))
    _tune(problem, strengths, from_scratch)
    nudged = _factorize(information, 1 + _NUDGE, penalties, strengths, total, root)
    plain = _factorize(information, 1.0, penalties, strengths, total, root)
    evidence = _measure_evidence(problem, strengths) - flat
    for cell in range(count - 1, -1, -1):
        for output in range(outputs):
            solved[cell, output] /= root[cell, 0]
            for back in range(1, min(cell + 1, root.shape[1])):
                solved[cell - back, output] -= root[cell, back] * solved[cell, output]
            solved[cell, output] += means[output]
    return solved, sizes, evidence, (nudged - plain) / _NUDGE


@compiled
def move(
    cells: np.ndarray,
    shares: np.ndarray,
    curvature: np.ndarray,
    gradient: np.ndarray,
    change: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    max_step: float,
) -> np.ndarray:
    """The values after a step from `old` toward `new`, which `gradient` and `change` follow."""
    longest = 0.0
    for cell in range(len(old)):
        for output in range(old.shape[1]):
            longest = max(longest, abs(new[cell, output] - old[cell, output]))
    share = max_step / longest if longest > max_step else 1.0
    steps, shifts = np.empty(len(old)), np.empty(len(cells))
    for output in range(old.shape[1]):
        for cell in range(len(old)):
            steps[cell] = share * (new[cell, output] - old[cell, output])
            new[cell, output] = old[cell, output] + steps[cell]
        _blend(cells, shares, steps, shifts)
        for row in range(len(cells)):
            change[row, output] += shifts[row]
            gradient[row, output] -= curvature[row] * shifts[row]
    return new


@compiled
def interpolate(cells: np.ndarray, shares: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's value, from those of the cells."""
    found = np.empty((values.shape[1], len(cells)))
    for output in range(values.shape[1]):
        _blend(cells, shares, values[:, output].copy(), found[output])
    return found.T


@compiled
def locate(
    values: np.ndarray, knots: np.ndarray, specials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each number's two cells and its shares in them: knots, then special values, then missing."""
    places = np.full(len(values), -1.0)
    for knot in knots:  # rows innermost, which the processor takes several at a time
        for row in range(len(values)):
            places[row] += 1.0 if knot <= values[row] else 0.0
    for place in range(len(specials)):
        for row in range(len(values)):
            places[row] = len(knots) + place if values[row] == specials[place] else places[row]
    cells = np.empty((len(values), 2), np.uint32)
    shares = np.empty((len(values), 2))
    for row in range(len(values)):
        cell, beyond = int(places[row]), 0.0
        if 0 <= cell < len(knots) - 1:
            beyond = (values[row] - knots[cell]) / (knots[cell + 1] - knots[cell])
        cell = len(knots) + len(specials) if np.isnan(values[row]) else max(cell, 0)
        cells[row, 0], cells[row, 1] = cell, cell + (beyond > 0)
        shares[row, 0], shares[row, 1] = 1 - beyond, beyond
    return cells, shares


@helper
def _blend(cells: np.ndarray, shares: np.ndarray, values: np.ndarray, found: np.ndarray) -> None:
    """Each row's value, into `found`. A loop over the corners would be twice as slow."""
    if cells.shape[1] == 1:
        for row in range(len(cells)):
            found[row] = values[cells[row, 0]]
        return
    for row in range(len(cells)):
        found[row] = shares[row, 0] * values[cells[row, 0]] + shares[row, 1] * values[cells[row, 1]]
    for corner in range(2, cells.shape[1]):
        for row in range(len(cells)):
            found[row] += shares[row, corner] * values[cells[row, corner]]


@helper
def _sum_rows(
    cells: np.ndarray,
    shares: np.ndarray,
    curvature: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add the rows' curvature to `information`, and their gradient to `scores`."""
    if cells.shape[1] == 2 and gradient.shape[1] == 1:  # the usual case, several times as quick
        for row in range(len(cells)):
            left, right, beyond = cells[row, 0], cells[row, 1], shares[row, 1]
            scores[left, 0] += (1 - beyond) * gradient[row, 0]
            information[left, 0] += (1 - beyond) ** 2 * curvature[row]
            if beyond > 0:
                scores[right, 0] += beyond * gradient[row, 0]
                information[right, 0] += beyond**2 * curvature[row]
                information[right, right - left] += beyond * (1 - beyond) * curvature[row]
        return
    for row in range(len(cells)):
        for first in range(cells.shape[1]):
            cell, share = cells[row, first], shares[row, first]
            if share > 0:
                for output in range(gradient.shape[1]):
                    scores[cell, output] += share * gradient[row, output]
                for second in range(first + 1):
                    if shares[row, second] > 0:
                        both = share * shares[row, second] * curvature[row]
                        information[cell, cell - cells[row, second]] += both


@helper
def _tune(problem: tuple, strengths: np.ndarray, from_scratch: bool) -> None:
    """One round of coordinate search: over the whole range, or else to the nearest steps."""
    if from_scratch:
        strengths[:] = WEAKEST
    best = _measure_evidence(problem, strengths)
    for at in range(len(strengths)):
        chosen = strengths[at]
        first, step, count = chosen - _FINE_STEP, 2 * _FINE_STEP, 2
        if from_scratch:
            first, step = WEAKEST + _COARSE_STEP, _COARSE_STEP
            count = int((STRONGEST - WEAKEST) / _COARSE_STEP)
        for trial in range(count):
            strengths[at] = min(max(first + trial * step, WEAKEST), STRONGEST)
            evidence = _measure_evidence(problem, strengths)
            if evidence > best:
                best, chosen = evidence, strengths[at]
        strengths[at] = chosen


@helper
def _measure_evidence(problem: tuple, strengths: np.ndarray) -> float:
    """The log marginal likelihood, up to a constant. It leaves the system half solved."""
    information, scores, penalties, total, noise, root, solved = problem
    prior = _factorize(information, 0.0, penalties, strengths, total, root)
    posterior = _factorize(information, 1.0, penalties, strengths, total, root)
    explained = 0.0
    for cell in range(len(scores)):
        for output in range(scores.shape[1]):
            rest = scores[cell, output]
            for back in range(1, min(cell + 1, root.shape[1])):
                rest -= root[cell, back] * solved[cell - back, output]
            solved[cell, output] = rest / root[cell, 0]
            explained += solved[cell, output] ** 2
    free = max(1, scores.shape[1] - 1)  # the scores of several classes add up to 0
    return (explained / noise - free * (posterior - prior)) / 2


@helper
def _factorize(
    information: np.ndarray,
    weight: float,
    penalties: np.ndarray,
    strengths: np.ndarray,
    total: float,
    root: np.ndarray,
) -> float:
    """Cholesky's factor of weight × information + prior, into `root`, and its log determinant."""
    count, width = root.shape
    ridge = _RIDGE * total / count
    for cell in range(count):
        for back in range(width):
            root[cell, back] = weight * information[cell, back] + ridge * (back == 0)
    for at in range(len(strengths)):
        scale = total * np.exp(strengths[at])
        for cell in range(count):
            for back in range(width):
                root[cell, back] += scale * penalties[at, cell, back]
    log_determinant, product = 0.0, 1.0
    for cell in range(count):
        reach = min(cell + 1, width)
        for back in range(reach - 1, -1, -1):
            rest = root[cell, back]
            for further in range(back + 1, reach):
                rest -= root[cell, further] * root[cell - back, further - back]
            root[cell, back] = rest / root[cell - back, 0] if back else np.sqrt(max(rest, ridge))
        product *= root[cell, 0]
        if not 1e-100 < product < 1e100:  # logarithms would take most of the time
            log_determinant, product = log_determinant + 2 * np.log(product), 1.0
    return log_determinant + 2 * np.log(product)
