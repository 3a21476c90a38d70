"""Boosting for many classes, at about the cost of a few: all the classes share each tree.

A tree is grown on a random projection of the classes' gradients, as in SketchBoost (Iosipoi and
Vakhrushev, 2022). Each of its leaves then takes a Newton step for every class.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from featsift.models.trees import growing
from featsift.models.trees.growing import Binned, Rules, Trees

MAX_SEPARATE = 5  # up to so many classes each get a tree of their own in every round
TREES_PER_ROUND = 2


def count_trees(classes: int) -> int:
    """How many trees a round has."""
    return 1 if classes <= 2 else classes if classes <= MAX_SEPARATE else TREES_PER_ROUND


def fit(
    data: Binned,
    rules: Rules,
    labels: np.ndarray,
    classes: int,
    weights: np.ndarray,
    trees: Trees,
    rng: np.random.Generator,
) -> Callable[[Binned], np.ndarray]:
    """Fill the trees, and return a function that gives binned rows' probabilities."""
    height, (count, leaves) = len(labels), trees.values.shape
    shares = np.bincount(labels, weights, classes) / weights.sum()
    probabilities = np.tile(shares.astype(np.float32), (height, 1))
    steps = np.empty((count, leaves, classes), np.float32)
    members = np.zeros((leaves, height), np.float32)
    for tree in range(count):
        direction = rng.standard_normal(classes, np.float32)
        expected = probabilities @ direction
        gradients = weights * (expected - direction[labels])
        own = trees.only(tree)
        growing.boost(
            data, rules, growing.GIVEN, gradients[None], weights, np.zeros((1, height)), own
        )
        [leaf] = _find_leaves(data, own)
        members[:] = 0
        members[leaf, np.arange(height)] = weights
        predicted = members @ probabilities
        observed = np.bincount(leaf * classes + labels, weights, leaves * classes)
        step = (observed.reshape(leaves, classes) - predicted) / (predicted + rules.l2)
        steps[tree] = rules.learning_rate * step.clip(-rules.max_step, rules.max_step)
        probabilities *= np.exp(steps[tree])[leaf]
        probabilities /= (probabilities @ np.ones(classes, np.float32))[:, None]

    def predict(rows: Binned) -> np.ndarray:
        places = (_find_leaves(rows, trees) + leaves * np.arange(count)[:, None]).T.ravel()
        starts = np.arange(0, len(places) + 1, count)
        shape = (len(starts) - 1, count * leaves)
        reached = sparse.csr_array((np.ones(len(places), np.float32), places, starts), shape)
        with np.errstate(divide="ignore"):
            return special.softmax(np.log(shares) + reached @ steps.reshape(-1, classes), axis=1)

    return predict


def _find_leaves(data: Binned, trees: Trees) -> np.ndarray:
    """A row for each tree, with each row's leaf."""
    count, leaves = trees.values.shape
    found = np.zeros((count, data.codes.shape[1]))
    numbers = np.tile(np.arange(leaves, dtype=float), (count, 1))
    growing.predict(data, trees._replace(values=numbers), found)
    return found.astype(np.intp)
