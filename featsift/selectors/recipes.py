"""The models, the ranking and the forward curve of the `classic` and `paper` recipes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import order_by_priority
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.model_selection.evaluator import Evaluator
from featsift.models.boosting import LightGBM, Model, XGBoost
from featsift.models.estimator import Estimator
from featsift.models.learner import Learner
from featsift.models.metrics import ADJUSTED_R2
from featsift.models.trees.catalogue import SearchTrees
from featsift.selectors import rfecv
from featsift.selectors.elimination import name_metric
from featsift.selectors.forward import guess_size
from featsift.selectors.size import smallest_size_on
from featsift.settings.auto import AutoConfig
from featsift.stats.correlation import explained_share

CLASSIC_SEED = 42
PATIENCE = 10  # steps with no gain, after which a curve stops
LONGEST = 60
LEVEL = 0.01  # a curve has levelled off within this share of its whole rise


def ranker(learner: Learner, booster: str, preset: str) -> Learner:
    """A library's default model, or the built-in trees at their largest."""
    is_paper, config = preset == "paper", AutoConfig()
    models: dict[str, Model] = {
        "builtin": SearchTrees(config, config.capacities[0]),
        "lightgbm": LightGBM(),
        "xgboost": XGBoost() if is_paper else XGBoost("gain"),
    }
    return learner.by_default(models[booster], None if is_paper else CLASSIC_SEED + learner.seed)


def classic_booster(learner: Learner) -> Learner:
    return learner.by_default(LightGBM(), CLASSIC_SEED + learner.seed)


def paper_model(learner: Learner, data: CheckedData) -> Learner:
    return learner.scoring_by_default("f1_weighted") if data.classes else learner


def eliminator(evaluator: Evaluator, data: CheckedData, preset: str) -> Evaluator:
    """The evaluator of the last step: these features, with the recipe's model and metric.

    If the time is up already, it has one fold alone.
    """
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    learner = evaluator.learner
    if preset == "paper":
        learner = paper_model(learner, data)
    else:
        model = GradientBoostingClassifier() if data.classes else GradientBoostingRegressor()
        metric = "accuracy" if data.classes else "neg_mean_absolute_error"
        learner = learner.by_default(Estimator(model, is_ours=True)).scoring_by_default(metric)
    splits = evaluator.splits
    if evaluator.deadline.passed:
        splits = [splits[number] for number in order_by_priority(data, splits)[:1]]
    return replace(evaluator, data=data, learner=learner, given_splits=splits)


def elimination_sizes(data: CheckedData, preset: str, limit: int | None) -> list[int]:
    step, fewest = (1, 1) if preset == "paper" else (0.5, 5)
    return rfecv.list_sizes(data, step, fewest, limit)


def rank(data: CheckedData, learner: Learner) -> pl.DataFrame:
    """By one model's importances. Those that it never used follow, by their own correlation."""
    scores = learner.fit(data).importances
    alone = np.nan_to_num(explained_share(data))
    return result_frames.ranking(data, scores, np.lexsort((-alone, -scores)))


def training_curve(
    data: CheckedData, names: Sequence[str], learner: Learner, workers: Workers
) -> pl.DataFrame:
    """Adjusted R² on the training rows; for classes, that of the predicted probabilities."""
    from sklearn.metrics import r2_score

    columns = data.positions(names)

    def scores(size: int) -> list[float]:
        part = data.take(columns=columns[:size])
        fitted = learner.fit(part)
        if size > 1 and workers.deadline.passed:  # with many classes, predicting takes as long
            return []
        output = fitted.output(part.X).reshape(part.height, -1)
        r2 = r2_score(
            part.outcomes(), output, sample_weight=part.weights, multioutput="variance_weighted"
        )
        return [1 - (1 - r2) * (part.height - 1) / (part.height - size - 1)]

    curve = _traced(scores, min(len(columns), data.height - 2), workers)
    return curve.with_columns(metric=pl.lit(ADJUSTED_R2))


def held_out_curve(evaluator: Evaluator, names: Sequence[str]) -> pl.DataFrame:
    """The paper's model on ever more of the columns, in this order."""
    evaluator = replace(evaluator, learner=paper_model(evaluator.learner, evaluator.data))
    usable = evaluator.data.usable(names)

    def scores(size: int) -> list[float]:
        result = evaluator.cross_validate(evaluator.in_every_fold(usable[:size]))
        evaluator.learner.metric.require_defined(result.scores, evaluator.data)
        return result.scores.tolist()

    return name_metric(_traced(scores, len(usable), evaluator.workers), evaluator)


def level_size(curve: pl.DataFrame) -> int:
    """The first size at which a curve has all but reached its top."""
    if not curve.height:
        return 1
    scores = curve["score"].to_numpy()
    near = max(LEVEL * np.ptp(scores), 0.1 * LEVEL * abs(scores.max()))
    return max(1, smallest_size_on(curve, near))


def count_base_features(data: CheckedData, curve: pl.DataFrame, deadline: Deadline) -> int:
    """Where the curve levels off, or a guess if the time ran out while it was rising."""
    size = level_size(curve)
    return guess_size(data, size) if deadline.passed and size == curve.height else size


def _traced(scores: Callable[[int], list[float]], count: int, workers: Workers) -> pl.DataFrame:
    """`scores` gives none for a size that there was no time to finish."""
    found: list[list[float]] = []
    for size in range(1, min(count, LONGEST) + 1):
        if not (scored := scores(size)):
            break
        found.append(scored)
        best = int(np.nan_to_num([np.nanmean(each) for each in found], nan=-np.inf).argmax())
        if size - 1 - best >= PATIENCE or workers.deadline.passed:
            break
    if not found:
        return pl.DataFrame(schema={"size": pl.Int64, "score": pl.Float64, "spread": pl.Float64})
    return result_frames.curve(range(1, len(found) + 1), np.array(found))
