"""Honest evaluation: the whole selection, repeated without the rows that it is scored on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.checking import column_named
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, make_folds
from featsift.driver import Driver, driver_for
from featsift.errors import FeatsiftError, listed
from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator
from featsift.settings import Settings
from featsift.settings.shared import reusable_splits


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Every score is on held-out rows, and higher is better."""

    scores: pl.DataFrame  # `model` (selected, all, constant), `fold`, `score`
    frequencies: pl.DataFrame  # `feature`, and the share of folds that chose it as `frequency`
    metric: str
    difference: float  # the mean score of the selection, less that of all columns
    interval: tuple[float, float]  # a 95% confidence interval of the difference
    outcome: str  # "helped", "no measurable difference" or "hurt"
    beats_constant: bool
    mean_features: float
    verdict: str  # all of this in words

    def __repr__(self) -> str:
        return self.verdict


def evaluate(
    data: Any, target: str, *, outer_cv: Any = None, test: Any = None, **settings: Any
) -> Evaluation:
    """Score the selection on rows that it never saw, beside all columns and a constant.

    The selection is repeated inside each fold of `outer_cv` (a count, a splitter or a list of
    splits; 5 by default), or made once on `data` and scored on the table `test`. The scoring
    model is your `estimator`, or else LightGBM. Other keywords are those of `Settings`.
    """
    driver = driver_for(Settings(**settings))
    if test is None:
        inputs = {"data": data, "target": target}
        checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        return in_folds(driver, checked, outer_folds(checked, outer_cv, driver.config["settings"]))
    if outer_cv is not None:
        raise FeatsiftError("outer_cv and test are two ways to hold rows out. Pass only one.")
    return in_folds(driver, *_with_test_rows(driver, data, test, target))


def outer_folds(data: CheckedData, outer_cv: Any, settings: Settings) -> list[Split]:
    try:
        outer_cv = reusable_splits(outer_cv)
    except ValueError as error:
        raise FeatsiftError(f"outer_cv cannot be {outer_cv!r:.80}: {error}.") from None
    # Another seed than the inner folds', which would otherwise line up with these.
    return make_folds(
        data,
        outer_cv,
        default=5,
        seed=settings.seed + 1,
        gap=settings.gap,
        setting="outer_cv",
    )


def make_outer_evaluator(driver: Driver, data: CheckedData, folds: Sequence[Split]) -> Evaluator:
    evaluator = driver.execute(["evaluator"], overrides={"checked_data": data})["evaluator"]
    return nested.make_evaluator(evaluator, folds)


def in_folds(
    driver: Driver,
    data: CheckedData,
    folds: Sequence[Split],
    on_fold: Callable[[int], None] = lambda fold: None,
) -> Evaluation:
    """Run the driver on each fold's training rows alone, and score what it chose on the rest."""
    evaluator = make_outer_evaluator(driver, data, folds)
    tested = evaluator.splits
    subsets = []
    for number, (train, _) in enumerate(folds):
        on_fold(number)
        overrides = {"checked_data": data.take(train)}
        subsets.append(driver.execute(["selection"], overrides=overrides)["selection"]._chosen)
    chosen = [[feature.name for feature in subset] for subset in subsets]
    selected = nested.score(evaluator, subsets)
    everything, constant = nested.score_baselines(evaluator)
    gain = nested.compared(selected, everything, tested)
    scores = pl.DataFrame(
        [
            (model, fold, result.score)
            for model, each in {
                "selected": selected,
                "all": everything,
                "constant": constant,
            }.items()
            for fold, result in enumerate(each)
        ],
        {"model": pl.String, "fold": pl.Int64, "score": pl.Float64},
        orient="row",
    ).fill_nan(None)
    counts = Counter(name for names in chosen for name in names).most_common()
    frequencies = pl.DataFrame(
        [(name, count / len(folds)) for name, count in counts],
        {"feature": pl.String, "frequency": pl.Float64},
        orient="row",
    )
    result = Evaluation(
        scores=scores,
        frequencies=frequencies,
        metric=evaluator.learner.metric.name(data),
        difference=gain.difference,
        interval=(gain.low, gain.high),
        outcome=gain.outcome,
        beats_constant=nested.beats_constant(selected, constant, tested),
        mean_features=float(np.mean([len(names) for names in chosen])),
        verdict="",
    )
    return replace(result, verdict=_in_words(result, data.width))


def _with_test_rows(
    driver: Driver, data: Any, test: Any, target: str
) -> tuple[CheckedData, list[Split]]:
    """Both tables as one, so that levels and classes are coded alike, and the split."""
    first, second = reading.load(data).frame, reading.load(test).frame
    column_named(target, second.columns, "the target in test")
    optional = driver.config["exclude"]
    if absent := [n for n in first.columns if n not in second.columns and n not in optional]:
        raise FeatsiftError(f"test lacks {listed(absent)}. Give it the same columns as data.")
    shared = pl.DataFrame([series for series in second if series.name in first.columns])
    both = pl.concat([first, shared], how="diagonal_relaxed")
    for series in first:
        if (both[series.name].dtype == pl.String) and series.dtype.is_numeric():
            raise FeatsiftError(
                f"{series.name!r} holds numbers in data and text in test. Mend test."
            )
    inputs = {"data": both, "target": target}
    checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
    split = (np.arange(first.height), np.arange(first.height, both.height))
    return checked, make_folds(checked, (split,), gap=driver.config["gap"], setting="data and test")


def _in_words(result: Evaluation, columns: int) -> str:
    means = dict(result.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    sign = -1 if result.metric.startswith("neg_") else 1
    name = nested.plain_name(result.metric)
    ours, theirs, constant = (
        f"{sign * means[model]:,.{nested.decimals(means)}f}"
        if means[model] is not None
        else "undefined"
        for model in ("selected", "all", "constant")
    )
    opening = {"helped": "The selection helped", "hurt": "The selection hurt"}.get(
        result.outcome, "The selection made no measurable difference"
    )
    low, high = sorted(sign * end for end in result.interval)
    digits = nested.decimals(means)
    spread = f"95% interval {low:+,.{digits}f} to {high:+,.{digits}f}"
    sentence = (
        f"{opening}: held-out {name} ({'lower' if sign < 0 else 'higher'} is better) is {ours} "
        f"with {result.mean_features:.3g} features and {theirs} with all {columns:,} columns "
        f"(difference {sign * result.difference:+,.{digits}f}, "
        f"{spread if np.isfinite(low) else 'too few rows for an interval'}). "
        f"A constant prediction gives {constant}."
    )
    if result.beats_constant:
        return sentence
    if means["all"] is not None and result.outcome == "hurt" and means["all"] > means["constant"]:
        return f"The selected features do not beat a constant prediction. {sentence}"
    doubt = "measurably " * bool((means["selected"] or 0) > (means["constant"] or 0))
    return f"Nothing beats a constant prediction: this is not {doubt}better than chance. {sentence}"
