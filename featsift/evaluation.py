"""Honest evaluation: the whole selection, repeated without the rows that it is scored on."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from warnings import warn

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.attaching import name_target
from featsift.data.checking import column_named, list_targets, named_targets
from featsift.data.class_shares import count_classes
from featsift.data.dataset import CheckedData
from featsift.data.screened import FoldScreens
from featsift.data.splits import (
    Split,
    keep_divisible,
    make_folds,
    order_by_priority,
    split_off_test,
)
from featsift.decisions import across_folds
from featsift.driver import Driver, driver_for
from featsift.errors import FeatsiftError, listed
from featsift.execution.budget import NEVER, get_deadline, with_share, within
from featsift.messages.cautions import SearchStoppedEarly
from featsift.messages.haste import Haste
from featsift.messages.text import find_sign
from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.nested import Scored
from featsift.model_selection.skill import Skill, find_margin, measure_skill
from featsift.process import restoring_filters
from featsift.reading.sparse import SparseTable, is_sparse
from featsift.selection import Selection, rows
from featsift.settings import Settings, lists_settings
from featsift.settings.shared import reusable_splits

# Up to this size, the default folds are cut a second time if the first cannot tell.
REPEAT_ROWS, REPEAT_CELLS = 1000, 10_000
SELECTING_SHARE = 0.65  # of a time budget; the rest is for scoring
_OPENINGS = {
    "helped": "The selection helped",
    "hurt": "The selection hurt",
    "no measurable difference": "The selection made no measurable difference",
}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Every score is on held-out rows, and higher is better.

    Printing it gives the `verdict`.

    Attributes
    ----------
    scores : polars.DataFrame
        The `score` of each `model` in each outer `fold`. The models are `"selected"` (on the
        selected features), `"all"` (on all columns) and `"constant"`.
    frequencies : polars.DataFrame
        Each `feature` with its selection `frequency`: the share of folds that chose it.
    metric : str
        The scorer's name. An error is negated, as in `"neg_root_mean_squared_error"`.
    difference : float
        The mean score of the selection, less that of all columns.
    interval : tuple of (float, float)
        A 95% confidence interval of `difference`. Over folds, it is a paired t interval with
        Nadeau and Bengio's correction.
    outcome : str
        `"helped"` if the interval is above 0, `"hurt"` if it is below, and otherwise
        `"no measurable difference"`.
    beats_constant : bool
        Whether the selection scores significantly higher than a constant prediction.
    mean_features : float
        The mean number of features that a fold selected.
    verdict : str
        The outcome and its figures, in words.
    conclusive : bool
        False if the interval holds both 0 and a difference of over 10% of the error with all
        columns, or of their gain over a constant. The data then cannot tell whether the selection
        helped or hurt.
    frontier : polars.DataFrame
        As `Selection.frontier`, without its selection bias: each fold scores its own set of each
        size on its test rows. `features` are those that most folds had.
    families : polars.DataFrame
        `frequencies`, with each feature's `family` (itself, and the selected features whose
        similarity to it is 0.8 or more), and the share of folds that chose any member as
        `family_frequency`.
    target_scores : polars.DataFrame
        A row for each `target`: its `metric`; the mean score of `selected`, `all` and `constant`;
        the `difference` from all columns, between `low` and `high`; and the `outcome`.
    notes : tuple of str
        The sentences that end the `verdict`: what would narrow the interval, and any caveats.
    skill : float
        The share of a constant prediction's error that the selection saves. For RMSE it is of the
        squared error, and so is R². NaN if a constant has no score.
    all_columns_skill : float
        The same with all columns.
    retained_skill : float
        `skill` as a share of `all_columns_skill`: 1 if the selection loses nothing. NaN unless all
        columns measurably beat the constant.
    retained_interval : tuple of (float, float)
        A 95% confidence interval of `retained_skill`, by Fieller's method.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> result = featsift.evaluate(table, "target", max_features=2, operators="", cv=2, outer_cv=3)
    >>> result.metric
    'neg_root_mean_squared_error'
    >>> result.scores.columns
    ['model', 'fold', 'score']
    >>> low, high = result.interval
    >>> bool(low < result.difference < high)
    True
    """

    scores: pl.DataFrame
    frequencies: pl.DataFrame
    metric: str
    difference: float
    interval: tuple[float, float]
    outcome: str
    beats_constant: bool
    mean_features: float
    verdict: str
    conclusive: bool = True
    frontier: pl.DataFrame = field(default_factory=pl.DataFrame)
    families: pl.DataFrame = field(default_factory=pl.DataFrame)
    target_scores: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: tuple[str, ...] = ()
    skill: float = np.nan
    all_columns_skill: float = np.nan
    retained_skill: float = np.nan
    retained_interval: tuple[float, float] = (np.nan, np.nan)

    def __repr__(self) -> str:
        return self.verdict


class OuterFolds(list[Split]):
    """The folds, and in `spare` a second cut of the same rows for when these cannot tell."""

    spare: Sequence[Split] = ()
    screens: FoldScreens | None = None  # of a large sparse matrix


class Run(NamedTuple):
    selection: Selection
    seconds: float
    was_cut_short: bool


@dataclass(frozen=True)
class HeldOut:
    """What one way of selecting did in the outer folds. Each list has an item for each fold."""

    selections: list[Selection]
    seconds: list[float]
    selected: list[Scored]
    everything: list[Scored]
    constant: list[Scored]
    gain: nested.Comparison  # over all columns
    conclusive: bool
    beats_constant: bool
    skill: Skill
    metric: str
    evaluator: Evaluator  # of those folds
    haste: Haste


@lists_settings
@restoring_filters()
def evaluate(
    data: Any,
    target: str | Sequence[str],
    *,
    outer_cv: Any = None,
    test: Any = None,
    **settings: Any,
) -> Evaluation:
    """Score the selection by nested cross-validation, beside all columns and a constant.

    The whole selection is repeated on the training rows of each outer fold and scored on its test
    rows, so the scores have no selection bias. The model that is scored is your `estimator`, or
    else LightGBM; with `model="linear"`, it is a linear model.

    Parameters
    ----------
    data : DataFrame, array, sparse matrix or path
        The table, as for `select`.
    target : str or list of str
        The column to predict, as for `select`.
    outer_cv : int, splitter or list of splits, default=None
        The outer folds: a count, a scikit-learn splitter, or (train, test) row numbers. By default
        5, and 5 more if those of a small table are inconclusive. They honour `groups` and `time`.
    test : DataFrame, array or path, default=None
        A test set with the same columns, in place of `outer_cv`. The selection is then made once
        on `data`, and scored on these rows.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    Evaluation
        The scores, their difference with a 95% confidence interval, and how often each feature was
        selected.

    Raises
    ------
    FeatsiftError
        For the same causes as `select`; if both `outer_cv` and `test` are given; or if a split
        would put a group on both sides, or train on later rows than it tests.

    Warns
    -----
    UserWarning
        For whatever was skipped or read as missing.

    See Also
    --------
    compare : Score several methods on the same folds.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> settings = {"max_features": 2, "operators": "", "cv": 2}
    >>> result = featsift.evaluate(table, "target", outer_cv=3, **settings)
    >>> result.beats_constant, result.mean_features
    (True, 2.0)

    With a test set of your own, each model has one score:

    >>> result = featsift.evaluate(table[:300], "target", test=table[300:], **settings)
    >>> result.scores["model"].to_list()
    ['selected', 'all', 'constant']
    """
    chosen = Settings(**settings)
    with within(chosen.time_budget):
        driver = driver_for(chosen)
        if test is None:
            inputs = {"data": data, "target": target}
            checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
            folds = outer_folds(checked, outer_cv, chosen, inputs)
        elif outer_cv is None:
            checked, folds = _with_test_rows(driver, data, test, target)
        else:
            raise FeatsiftError("outer_cv and test are two ways to hold rows out. Pass only one.")
        for note in checked.notes:
            warn(note, stacklevel=3)  # past the decorator
        return in_folds(driver, checked, folds)


def outer_folds(
    data: CheckedData, outer_cv: Any, settings: Settings, inputs: Mapping[str, Any] | None = None
) -> list[Split]:
    """Screened data needs the `inputs` that it was made from, to be screened in each fold."""
    try:
        outer_cv = reusable_splits(outer_cv)
    except ValueError as error:
        raise FeatsiftError(f"outer_cv cannot be {outer_cv!r:.80}: {error}.") from None

    def cut(seed: int) -> list[Split]:
        folds = make_folds(data, outer_cv, seed=seed, gap=settings.gap, setting="outer_cv")
        return keep_divisible(data, folds, settings.cv, settings.gap)

    # Other seeds than the inner folds', which would otherwise line up with these.
    folds = OuterFolds(cut(settings.seed + 1))
    if (event := data.event) is not None and not any(
        event[train].any() and event[test].any() for train, test in folds
    ):
        raise FeatsiftError(
            "no outer fold has events in both its training and its test rows, so nothing can be "
            "measured. Evaluate on a table whose events lie in more groups or periods."
        )
    if data.is_screened:
        assert inputs is not None
        folds.screens = _screen_again(driver_for(settings), inputs, data, folds)
        return folds
    small = data.height <= REPEAT_ROWS and data.X.size <= REPEAT_CELLS
    # Time can be cut in one way only, and so can a few groups that each make a fold.
    can_differ = data.time is None and (data.groups is None or len(set(data.groups)) > len(folds))
    if outer_cv is None and small and can_differ and settings.time_budget is None:
        folds.spare = cut(settings.seed + 2)
    return folds


def _screen_again(
    driver: Driver, inputs: Mapping[str, Any], data: CheckedData, folds: Sequence[Split]
) -> FoldScreens:
    def check(train: np.ndarray) -> CheckedData:
        table = replace(SparseTable.of(inputs["data"]), screened_rows=train)
        return driver.execute(["checked_data"], inputs={**inputs, "data": table})["checked_data"]

    return FoldScreens.gather(data, (check(train) for train, _ in folds))


def run_selection(driver: Driver, data: CheckedData, frontier: bool = False) -> Run:
    """The driver's selection on these rows, without its frontier unless that is wanted."""
    start = time.perf_counter()
    given = {"checked_data": data, **({} if frontier else {"tracer": None})}
    selection = driver.execute(["selection"], overrides=given)["selection"]
    was_cut_short = str(SearchStoppedEarly(driver.config["time_budget"] or 0)) in selection.warnings
    return Run(selection, time.perf_counter() - start, was_cut_short)


@restoring_filters()
def hold_out(
    drivers: Mapping[str, Driver],
    scoring: Driver,
    data: CheckedData,
    folds: Sequence[Split],
    on_run: Callable[[str, int], None],
    frontier: bool = False,
) -> dict[str, HeldOut]:
    """Run each driver on each fold's training rows alone, and score what it chose on the rest.

    `scoring` supplies the model and the metric. If any result is inconclusive and there are spare
    folds, every driver runs on those too.
    """
    screens = folds.screens if isinstance(folds, OuterFolds) else None
    data = screens.data if screens else data
    inner = scoring.execute(["evaluator"], overrides={"checked_data": data})["evaluator"]
    with with_share(1 - SELECTING_SHARE):
        scorer = nested.make_evaluator(inner, folds, models=1 + len(drivers))
    runs: dict[str, list[Run]] = {name: [] for name in drivers}
    selected: dict[str, list[Scored]] = {name: [] for name in drivers}
    everything: list[Scored] = []
    constant: list[Scored] = []
    done: list[Split] = []
    margin = 0.0
    for cut in (folds, folds.spare if isinstance(folds, OuterFolds) else ()):
        gains = (nested.compared(each, everything, done) for each in selected.values())
        if not cut or (done and all(gain.is_conclusive(margin) for gain in gains)):
            break
        names = screens.names if screens else [data.names] * len(cut)
        baselines = None
        if get_deadline() == NEVER:  # first, as it may refuse the metric
            baselines = nested.score_baselines(replace(scorer, given_splits=cut), names)
        order = order_by_priority(data, cut) if get_deadline() != NEVER else range(len(cut))
        parts = (screens.take(n, cut[n][0]) if screens else data.take(cut[n][0]) for n in order)
        with with_share(SELECTING_SHARE):
            in_turn = _select_in_turn(drivers, parts, len(cut), on_run, frontier)
        by_number = dict(zip(order, in_turn, strict=False))
        ran = sorted(by_number)
        by_fold = [by_number[number] for number in ran]
        evaluator = replace(scorer, given_splits=[cut[number] for number in ran])
        baselines = baselines or nested.score_baselines(evaluator, [names[n] for n in ran])
        everything += baselines[0]
        constant += baselines[1]
        for name, own in zip(drivers, zip(*by_fold, strict=True), strict=True):
            runs[name] += own
            selected[name] += nested.score(evaluator, [run.selection._chosen for run in own])
        done += evaluator.splits
        evaluator = replace(scorer, given_splits=done)
        margin = find_margin(evaluator, everything, constant)
    results = {}
    for name, ours in selected.items():
        gain = nested.compared(ours, everything, done)
        subsets = [run.selection._chosen for run in runs[name]]
        results[name] = HeldOut(
            selections=[run.selection for run in runs[name]],
            seconds=[run.seconds for run in runs[name]],
            selected=ours,
            everything=everything,
            constant=constant,
            gain=gain,
            conclusive=gain.is_conclusive(margin),
            beats_constant=nested.beats_constant(evaluator, subsets, ours, constant),
            skill=measure_skill(evaluator, ours, everything, constant),
            metric=inner.learner.metric.name(data),
            evaluator=evaluator,
            haste=Haste(
                stopped=sum(run.was_cut_short for run in runs[name]),
                folds=len(done),
                planned=len(folds),
                is_quick=nested.is_quick(scorer),
            ),
        )
    return results


def _select_in_turn(
    drivers: Mapping[str, Driver],
    parts: Iterable[CheckedData],
    count: int,
    on_run: Callable[[str, int], None],
    frontier: bool,
) -> list[list[Run]]:
    """Every driver's run on each fold's training rows, for as many folds as there is time."""
    by_fold: list[list[Run]] = []
    for number, part in enumerate(parts):
        by_fold.append([])
        for place, (name, driver) in enumerate(drivers.items()):
            on_run(name, number)
            with with_share(1 / ((count - number) * len(drivers) - place)):
                by_fold[-1].append(run_selection(driver, part, frontier))
        if get_deadline().seconds_left < sum(run.seconds for run in by_fold[-1]) / 2:
            break
    return by_fold


def in_folds(
    driver: Driver,
    data: CheckedData,
    folds: Sequence[Split],
    on_fold: Callable[[int], None] = lambda fold: None,
    final: Selection | None = None,
    frontier: bool = True,
) -> Evaluation:
    """The evaluation of the driver's selection on these folds.

    `final` is the selection on all rows, if there is one. Its features are among the `families`.
    The `frontier` takes over half of the time, so a caller that does not show it leaves it empty.
    """
    held = hold_out({"": driver}, driver, data, folds, lambda _, at: on_fold(at), frontier)[""]
    chosen = [selection.features for selection in held.selections]
    models = {"selected": held.selected, "all": held.everything, "constant": held.constant}
    scores = pl.DataFrame(
        [
            (model, fold, result.score)
            for model, each in models.items()
            for fold, result in enumerate(each)
        ],
        {"model": pl.String, "fold": pl.Int64, "score": pl.Float64},
        orient="row",
    ).fill_nan(None)
    result = Evaluation(
        scores=scores,
        frequencies=across_folds.count_features(held.selections),
        metric=held.metric,
        difference=held.gain.difference,
        interval=(held.gain.low, held.gain.high),
        outcome=held.gain.outcome,
        beats_constant=held.beats_constant,
        mean_features=float(np.mean([len(names) for names in chosen])),
        verdict="",
        conclusive=held.conclusive,
        families=across_folds.count_families(held.evaluator, held.selections, final),
        target_scores=across_folds.score_targets(held.evaluator, *models.values()),
        skill=held.skill.selected,
        all_columns_skill=held.skill.everything,
        retained_skill=held.skill.retained,
        retained_interval=(held.skill.low, held.skill.high),
    )
    if frontier:
        curve = across_folds.score_frontier(held.evaluator, held.selections)
        result = replace(result, frontier=curve)
    notes = tuple(_list_notes(held, data, driver.config["previous"] is not None))
    figures = _in_words(result, data) + _describe_targets(result.target_scores)
    sentences = filter(None, [figures, describe_skill(result), *notes])
    return replace(result, verdict=" ".join(sentences), notes=notes)


def _list_notes(held: HeldOut, data: CheckedData, has_previous: bool) -> Iterator[str]:
    haste = held.haste
    if not held.conclusive:
        advice = "raise time_budget" if haste.folds < haste.planned else _advise(data, haste.folds)
        yield f"To narrow the interval, {advice}."
    if haste:
        yield str(haste)
    if has_previous:
        yield "If previous was selected on some of these rows, the score is optimistic."


def _with_test_rows(
    driver: Driver, data: Any, test: Any, target: str | Sequence[str]
) -> tuple[CheckedData, list[Split]]:
    """Both tables as one, so that levels and classes are coded alike, and the split."""
    config = driver.config
    is_large = any(is_sparse(each) and not SparseTable.of(each).is_small for each in (data, test))
    named = name_target(data, target, (), None, None)[1]
    if is_large or list_targets(named) != list_targets(target):
        raise FeatsiftError(
            "test takes no large sparse matrix, and needs a target that is a column's name. Stack "
            "the rows of both, and pass outer_cv=[(training_rows, test_rows)]."
        )
    options = driver.execute(["read_options"])["read_options"]
    expected = reading.Expected(
        config["categorical"], targets=list_targets(target), time=config["time"]
    )
    table = reading.load(data, options, expected)
    first = table.frame
    second, test_notes = rows.read_like(table, reading.with_options(test, options))
    for name in named_targets(first.columns, target):
        column_named(name, second.columns, "the target in test")
    optional = driver.config["exclude"]
    if absent := [n for n in first.columns if n not in second.columns and n not in optional]:
        raise FeatsiftError(f"test lacks {listed(absent)}. Give it the same columns as data.")
    shared = pl.DataFrame({each.name: each for each in second if each.name in first.columns})
    both = pl.concat([first, shared], how="diagonal_relaxed")
    for series in first:
        if (both[series.name].dtype == pl.String) and series.dtype.is_numeric():
            raise FeatsiftError(
                f"{series.name!r} holds numbers in data and text in test. Mend test."
            )
    notes = (*table.notes, *(f"In test: {note}" for note in test_notes))
    inputs = {"data": replace(table, frame=both, notes=notes), "target": target}
    checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
    return checked, [split_off_test(checked, first.height, driver.config["gap"])]


def _in_words(result: Evaluation, data: CheckedData) -> str:
    means = dict(result.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    sign = find_sign(result.metric)
    name = nested.plain_name(result.metric)
    ours, theirs, constant = nested.show_scores(means, result.metric).values()
    opening = _OPENINGS[result.outcome]
    if not result.conclusive:
        opening = "We can't tell whether the selection helped or hurt"
    low, high = sorted(sign * end for end in result.interval)
    digits = nested.decimals(means)
    spread = f"95% interval {low:+,.{digits}f} to {high:+,.{digits}f}"
    columns = "the columns that the screen left" if data.is_screened else f"{data.width:,} columns"
    sentence = (
        f"{opening}: held-out {name} ({'lower' if sign < 0 else 'higher'} is better) is {ours} "
        f"with {result.mean_features:.3g} features and {theirs} with all {columns} "
        f"(difference {sign * result.difference:+,.{digits}f}, "
        f"{spread if np.isfinite(low) else 'too few rows for an interval'}). "
        f"A constant prediction gives {constant}."
    )
    if result.beats_constant:
        return sentence
    doubt = "measurably " * bool((means["selected"] or 0) > (means["constant"] or 0))
    if means["all"] is not None and result.outcome == "hurt" and means["all"] > means["constant"]:
        return f"The selected features do not {doubt}beat a constant prediction. {sentence}"
    return f"Nothing beats a constant prediction: this is not {doubt}better than chance. {sentence}"


def describe_skill(result: Evaluation) -> str:
    """The sentence on skill, in the verdict and the report. Empty if there is no skill to state."""
    has_share = not np.isnan(result.retained_skill)
    if np.isnan(result.skill) or not (result.beats_constant or has_share):
        return ""
    ours = f"Skill, the share of a constant's error that a model saves, is {result.skill:z.1%}"
    if result.all_columns_skill <= 0:
        return f"{ours} with the selection, while all columns do no better than a constant."
    both = f"{ours} with the selection and {result.all_columns_skill:.1%} with all columns"
    if not has_share:
        return f"{both}, which is too uncertain for a ratio of the two."
    low, high = result.retained_interval
    style = "z.1%" if high - low < 0.05 else "z.0%"
    return (
        f"{both}: the selection has {result.retained_skill:{style}} of their skill "
        f"(95% interval {low:{style}} to {high:{style}})."
    )


def _describe_targets(scores: pl.DataFrame) -> str:
    """Of several targets, each one's score, since their mean could hide one that is hurt."""
    if scores.height < 2:
        return ""
    sentences = []
    for row in scores.iter_rows(named=True):
        shown = nested.show_scores(row, row["metric"])
        hurt = ", so the selection hurt it" * (row["outcome"] == "hurt")
        sentences.append(
            f" For {row['target']!r}, {nested.plain_name(row['metric'])} is {shown['selected']}, "
            f"against {shown['all']} with all columns{hurt}."
        )
    return "".join(sentences)


def _advise(data: CheckedData, folds: int) -> str:
    """What would narrow the interval."""
    if data.groups is not None:
        more = "more groups"
    elif data.time is not None:
        more = "a longer span of time"
    elif data.classes and (sizes := count_classes(data)).min() < sizes.max() / 4:
        more = f"more rows of class {data.classes[sizes.argmin()]!r}"
    elif data.event is not None:
        more = "more events"
    else:
        more = "more rows"
    if folds == 1:
        return f"hold out {more}"
    if data.table.get("sampled"):
        return "raise max_rows"
    if folds < nested.FEWEST_FOLDS:
        return f"use {nested.FEWEST_FOLDS} outer folds or more, or evaluate on {more}"
    return f"evaluate on {more}: four times the data about halves it"
