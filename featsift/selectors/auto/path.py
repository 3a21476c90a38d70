"""`auto`'s elimination path, and the tolerance by which its size is picked."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from featsift.data.result_frames import best_first
from featsift.errors import FeatsiftError
from featsift.model_selection.evaluator import (
    CORRELATION_ROWS,
    CVResult,
    Evaluator,
    Subset,
)
from featsift.selectors.elimination import Criterion, Path, eliminate
from featsift.selectors.size import smallest_size, smallest_size_on
from featsift.settings.auto import AutoConfig
from featsift.stats.uniqueness import order_by_unique_importance, uniqueness

AKAIKE_PENALTY = 2  # of a parameter, on the scale of a chi-squared statistic
_NEVER_DROPPED = 1e9  # as an importance


@dataclass(frozen=True)
class SearchPath(Path):
    """A path, with what `choose_size` needs beside the scores."""

    importances: tuple[dict[str, float], ...]  # of the refit's features, pooled over the folds
    predicted_losses: np.ndarray  # of all that has been dropped so far
    sufficient_size: int | None = None  # at which the dropped features add nothing


def trace(
    evaluator: Evaluator,
    subsets: Sequence[Subset],
    sizes: Iterable[int],
    config: AutoConfig,
    *,
    limit: int | None = None,
    criterion: Criterion | None = None,
) -> SearchPath:
    """Eliminate down through the sizes, past the limit, until the error has clearly risen."""

    def has_risen(steps: Sequence[CVResult]) -> bool:
        allowed = [each for each in steps if each.size <= (limit or each.size)] or steps[-1:]
        excess = evaluator.measure_shortfall(steps[-1], evaluator.find_best(allowed))
        return excess.lower(config.z) > config.tolerance

    floor = max(1, len(evaluator.data.keep))
    sizes = {max(floor, size) for size in sizes}
    _require_defined_metric(evaluator, evaluator.cross_validate(subsets, importances=True))
    criterion = criterion or _make_criterion(evaluator, subsets, config)
    path = eliminate(evaluator, subsets, sizes, criterion, stop=has_risen, reach=limit)
    pool = _make_pooling(subsets)
    importances = tuple(
        {each.name: share for each, share in zip(result.subsets[-1], pool(result), strict=True)}
        for result in path.steps
    )
    losses = _predict_losses(evaluator, path, importances)
    return SearchPath(path.steps, path.order, importances, losses)


def shrink(
    evaluator: Evaluator, subsets: Sequence[Subset], size: int, config: AutoConfig
) -> CVResult:
    """The result at this size, after elimination in coarse steps."""
    step = config.coarse_step
    sizes = [each for each in make_ladder(len(subsets[-1]), step) if each * step > size]
    criterion = _make_criterion(evaluator, subsets, config)
    return eliminate(evaluator, subsets, sizes, criterion, reach=size).steps[-1]


def order_by_elimination(
    evaluator: Evaluator, subset: Subset, sizes: Sequence[int], config: AutoConfig
) -> Sequence[str]:
    """The names, the last to go first, as all folds drop the same features down the sizes."""
    orders: dict[int, np.ndarray] = {}

    def by_vote(result: CVResult, fold: int, size: int) -> np.ndarray:
        if result.size not in orders:
            orders[result.size] = rank_by_vote(evaluator, result, size, config)
        return orders[result.size]

    return eliminate(evaluator, [subset] * len(evaluator.splits), sizes, by_vote).order


def rank_by_vote(
    evaluator: Evaluator, result: CVResult, size: int, config: AutoConfig
) -> np.ndarray:
    """Positions in a subset that all folds share, the `size` best to keep first."""
    importances = np.mean(result.importances, axis=0)
    return _rank(evaluator, result.subsets[-1], -1, importances, size, config)


def choose_size(
    evaluator: Evaluator, path: SearchPath, config: AutoConfig, limit: int | None = None
) -> int:
    """The smallest size, within the limit, that loses next to nothing against a reference.

    The reference is the largest size, unless a smaller one is clearly better. A cross-validated
    difference is too noisy to pick a size by: the pick would jump when a few rows change. So the
    loss is predicted from the importances, and cross-validation only vetoes.
    """
    allowed = [at for at, step in enumerate(path.steps) if step.size <= (limit or step.size)]
    steps = [path.steps[at] for at in allowed]
    start = int(
        np.argmin([evaluator.measure_shortfall(step, steps[0]).upper(config.z) for step in steps])
    )
    reference = steps[start]
    sizes = np.array([step.size for step in steps[start:]])
    predicted = path.predicted_losses[allowed[start:]] - path.predicted_losses[allowed[start]]
    measured = [
        evaluator.measure_shortfall(step, reference).lower(config.z) for step in steps[start:]
    ]
    # Under a limit that binds, a further feature has no price: the room was given to be used.
    price = 0 if limit and limit < path.steps[0].size else find_price(evaluator, reference, config)
    tolerance = np.minimum(price * (reference.size - sizes), config.max_loss)
    vetoed = np.array(measured) > np.minimum(tolerance, config.tolerance)
    excess = np.where(vetoed, np.inf, predicted)
    excess[sizes == path.sufficient_size] = 0
    return smallest_size(sizes, excess, tolerance)


def find_price(evaluator: Evaluator, reference: CVResult, config: AutoConfig) -> float:
    """The shortfall from the reference that is accepted to be rid of one feature."""
    odds, rows = evaluator.measure_odds(reference), evaluator.data.height
    price = min(config.skill_per_feature * odds, config.error_per_feature)  # of the squared error
    price *= min(1, rows / config.few_rows)  # on few rows a useful feature often looks useless
    if evaluator.data.is_screened:  # a sparse column saves little, however clear its effect
        price = min(price, AKAIKE_PENALTY / rows)
    return price / min(1, odds)  # as a shortfall


def add_curve(ranked: pl.DataFrame, path: Path, size: int) -> pl.DataFrame:
    """A frame of ranked features, with the score of each size on the row of that rank."""
    curve = path.curve().select(rank="size", cv_score="score", cv_spread="spread")
    scored = ranked.join(curve.cast({"rank": pl.Int64}), "rank", "left", maintain_order="left")
    return scored.with_columns(within_cut=pl.col("rank") <= size)


def read_curve(ranked: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The Curve and the size that `add_curve` was given."""
    curve = ranked.select(size="rank", score="cv_score", spread="cv_spread").drop_nulls("score")
    return curve, int(ranked["within_cut"].sum())


def choose_given_size(curve: pl.DataFrame, measured: pl.DataFrame, limit: int) -> int | None:
    """The best size on a curve of the user's own; None if it is the measured one."""
    given, own = (each.filter(pl.col("size") > 0).sort("size") for each in (curve, measured))
    same_sizes = given["size"].to_list() == own["size"].to_list()
    if same_sizes and np.allclose(given["score"], own["score"], atol=0):
        return None
    allowed = given.filter(pl.col("size") <= limit)
    return smallest_size_on(allowed) if allowed.height else limit


def make_ladder(largest: int, step: float) -> list[int]:
    """Sizes up from 1, so that paths which start at different sizes pass through the same ones.

    A size within a quarter of a step of the largest is not worth a fit.
    """
    sizes = [1]
    while (size := max(sizes[-1] + 1, int(sizes[-1] / step))) < largest * step**0.25:
        sizes.append(size)
    return sizes


def _make_criterion(
    evaluator: Evaluator, subsets: Sequence[Subset], config: AutoConfig
) -> Criterion:
    pool = _make_pooling(subsets)

    def by_unique_importance(result: CVResult, fold: int, size: int) -> np.ndarray:
        is_refit = fold == len(subsets) - 1
        importances = pool(result) if is_refit else result.importances[fold]
        return _rank(evaluator, result.subsets[fold], fold, importances, size, config)

    return by_unique_importance


def _make_pooling(subsets: Sequence[Subset]) -> Callable[[CVResult], np.ndarray]:
    """The refit's importances as a vote: the mean over the folds that started with the feature."""
    voters = Counter(each.name for subset in subsets for each in subset)

    def pool(result: CVResult) -> np.ndarray:
        totals: dict[str, float] = dict.fromkeys(voters, 0.0)
        for subset, shares in zip(result.subsets, result.importances, strict=True):
            for each, share in zip(subset, shares, strict=True):
                totals[each.name] += share
        means = np.array([totals[each.name] / voters[each.name] for each in result.subsets[-1]])
        return means / (means.sum() or 1.0)

    return pool


def _rank(
    evaluator: Evaluator,
    subset: Subset,
    fold: int,
    importances: np.ndarray,
    size: int,
    config: AutoConfig,
) -> np.ndarray:
    """The columns named in `keep` come first. Only the top of the others can be worth keeping."""
    forced = np.array([each.name in evaluator.data.keep for each in subset], bool)
    order = best_first(np.where(forced, np.inf, importances))
    head = np.sort(order[: config.max_correlated])
    if size < len(head):
        correlations = evaluator.correlate(tuple(subset[at] for at in head), fold)
        boosted = np.where(forced, _NEVER_DROPPED, importances)[head]
        within = order_by_unique_importance(boosted, correlations, size, config.uniqueness_power)
        order = np.r_[head[within], order[config.max_correlated :]]
    return order[np.argsort(~forced[order], kind="stable")]


def _predict_losses(
    evaluator: Evaluator, path: Path, importances: Sequence[dict[str, float]]
) -> np.ndarray:
    """For each step, the shortfall to expect from all the features dropped before it.

    In a linear model, dropping a feature adds the variance that it explains times its uniqueness.
    """
    rows = min(evaluator.data.height, CORRELATION_ROWS)
    losses = [0.0]
    for (step, following), shares in zip(pairwise(path.steps), importances, strict=False):
        odds = evaluator.measure_odds(step)
        staying = {each.name for each in following.subsets[-1]}
        used = tuple(each for each in step.subsets[-1] if each.name in staying or shares[each.name])
        stays = np.array([each.name in staying for each in used])
        dropped = np.array([shares[each.name] for each in used])[~stays]
        if len(dropped):
            dropped *= uniqueness(evaluator.correlate(used, -1), stays, rows)
        losses.append(odds * dropped.sum() / min(1, odds))  # from a share of the squared error
    return np.cumsum(losses)


def _require_defined_metric(evaluator: Evaluator, result: CVResult) -> None:
    if result.size and np.isnan(result.score):
        raise FeatsiftError(
            f"metric {evaluator.learner.metric.name(evaluator.data)} is undefined on every fold's "
            "test rows. Pass a cv with larger folds, or another metric."
        )
