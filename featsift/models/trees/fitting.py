"""One fit of the booster: from a target and its objective to the kernels, and back."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from featsift.data.class_shares import relative_weights
from featsift.data.dataset import CheckedData
from featsift.models.boosting import text_parameters
from featsift.models.fitted import Fitted
from featsift.models.objectives import Objective, make_objective
from featsift.models.trees import growing, many_classes
from featsift.models.trees.binning import Bins
from featsift.models.trees.growing import Binned, Rules, Trees

if TYPE_CHECKING:
    from featsift.models.trees.booster import Booster

_RAREST = 1e-15  # the share of a class that the training rows lack

Predictor = Callable[[Binned], np.ndarray]


def fit(booster: "Booster", train: CheckedData, seed: int) -> Fitted:
    objective, rng = make_objective(train), np.random.default_rng(seed)
    rules = _make_rules(booster, train, objective)
    bins = Bins.learn(train.X, train.is_text, rules.min_level_rows)
    data, weights = bins.apply(train.X), relative_weights(train)
    weights = np.ones(train.height) if weights is None else weights
    classes = len(train.classes)
    per_round = many_classes.count_trees(classes)
    columns = _draw_columns(bins, booster.rounds * per_round, booster, rng)
    # The same for any subset of the columns, so that luck does not tell two subsets apart.
    offsets = np.repeat(seed + 3 * np.arange(booster.rounds), per_round) % growing.STRIDE
    trees = Trees.allocate(columns, offsets, booster.leaves)
    predict: Predictor
    if classes > many_classes.MAX_SEPARATE:
        predict = many_classes.fit(data, rules, train.y, classes, weights, trees, rng)
    else:
        predict = _boost(data, rules, objective, weights, trees, per_round)
    return Fitted(
        lambda X: objective.to_output(predict(bins.apply(X))),
        partial(trees.sum_gains, train.width),
        np.arange(classes),
    )


def _make_rules(booster: "Booster", train: CheckedData, objective: Objective) -> Rules:
    text = text_parameters(train)
    return Rules(
        learning_rate=float(booster.learning_rate),
        min_leaf_rows=float(booster.min_leaf_rows),
        l2=float(objective.parameters.get("lambda_l2", booster.l2)),
        path_smoothing=float(booster.path_smoothing),
        max_step=float(objective.parameters.get("max_delta_step", np.inf)),
        min_level_rows=float(text["cat_smooth"]),
        min_group_rows=float(text["min_data_per_group"]),
    )


def _draw_columns(
    bins: Bins, trees: int, booster: "Booster", rng: np.random.Generator
) -> np.ndarray:
    """Each tree's columns. All get about as many turns, so luck sways their importances less."""
    usable = np.flatnonzero((bins.sizes > 2) | (bins.kinds != growing.ORDERED))
    usable = usable if len(usable) else np.zeros(1, np.intp)
    count = min(
        len(usable), max(1, booster.min_tree_columns, round(booster.column_share * len(usable)))
    )
    per_shuffle = -(-len(usable) // count)
    drawn = usable[None].repeat(-(-trees // per_shuffle), axis=0)
    if count < len(usable):
        drawn = rng.permuted(drawn, axis=1)[:, np.arange(per_shuffle * count) % len(usable)]
        drawn = drawn.reshape(-1, count)[:trees]
    width = len(bins.sizes)
    keys = drawn + width * (bins.kinds[drawn] == growing.MANY_LEVELS)
    return np.ascontiguousarray(np.sort(keys, axis=1) % width)


def _boost(
    data: Binned,
    rules: Rules,
    objective: Objective,
    weights: np.ndarray,
    trees: Trees,
    outputs: int,
) -> Predictor:
    name, labels = objective.parameters["objective"], np.array([objective.labels], float)
    if outputs > 1:
        labels = (labels == np.arange(outputs)[:, None]).astype(float)
    link, inverse = _LINKS[name]
    start = link(labels @ weights / weights.sum())[:, None]
    scores = np.repeat(start, len(weights), axis=1)
    if name in ("poisson", "custom"):
        derivatives = objective.derivatives or partial(_differentiate_poisson, labels[0], weights)
        for tree in range(len(trees.columns)):
            gradients, hessians = derivatives(scores[0], None)
            growing.boost(
                data, rules, growing.GIVEN, gradients[None], hessians, scores, trees.only(tree)
            )
    else:
        loss = growing.SQUARED_ERROR if name == "regression" else growing.LOG_LOSS
        growing.boost(data, rules, loss, labels, weights, scores, trees)

    def predict(rows: Binned) -> np.ndarray:
        scores = np.repeat(start, rows.codes.shape[1], axis=1)
        growing.predict(rows, trees, scores)
        return inverse(scores.T if outputs > 1 else scores[0])

    return predict


def _differentiate_poisson(
    counts: np.ndarray, weights: np.ndarray, scores: np.ndarray, _: None
) -> tuple[np.ndarray, np.ndarray]:
    expected = np.exp(scores)
    return weights * (expected - counts), weights * expected


def _log_share(shares: np.ndarray) -> np.ndarray:
    return np.log(shares.clip(_RAREST))


# For each of LightGBM's objectives: from the mean label to the first score, and from a score back.
_LINKS: dict[str, tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]] = {
    "regression": (np.asarray, np.asarray),
    "binary": (special.logit, special.expit),
    "multiclass": (_log_share, partial(special.softmax, axis=1)),
    "poisson": (_log_share, np.exp),
    "custom": (np.zeros_like, np.asarray),
}
