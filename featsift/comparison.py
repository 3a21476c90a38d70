"""Methods and presets side by side, each repeated on the same folds and scored by one model."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.driver import driver_for
from featsift.errors import FeatsiftError
from featsift.evaluation.folds import outer_folds
from featsift.evaluation.running import SELECTING_SHARE, hold_out, start_ahead
from featsift.evaluation.selecting import Part, Selections
from featsift.execution.budget import NEVER, ending_by, get_deadline, start_budget, with_share
from featsift.execution.workers import one_run
from featsift.process import restoring_filters
from featsift.settings import PRESETS, Settings, lists_settings
from featsift.settings.registry import COMPARED, METHODS, look_up, method_hint

_SCHEMA: dict[str, Any] = {
    "method": pl.String,
    "score": pl.Float64,
    "spread": pl.Float64,
    "size": pl.Float64,
    "inputs": pl.Float64,
    "seconds": pl.Float64,
    "stability": pl.Float64,
    "difference": pl.Float64,
    "outcome": pl.String,
    "beats_constant": pl.Boolean,
    "metric": pl.String,
    "features": pl.List(pl.String),
    "warnings": pl.List(pl.String),
    "conclusive": pl.Boolean,
    "low": pl.Float64,
    "high": pl.Float64,
}
# Only `auto` has a search for shapes. The others select as ever, and the linear model scores them.
_NO_SHAPES = {"model": "trees", "monotone": None}
_FEWEST_ROWS = 2000  # that a fold selects on, however short the time is


@lists_settings
@restoring_filters()
def compare(
    data: Any,
    target: str | Sequence[str],
    methods: Iterable[str] | str | None = None,
    *,
    outer_cv: Any = None,
    **settings: Any,
) -> pl.DataFrame:
    """Score methods and presets side by side, on rows that none of them selected on.

    Each selects again inside every outer fold, as in `evaluate`, and one model scores them all.
    With `model="linear"` that is a linear model, and `auto` alone makes shapes.

    Parameters
    ----------
    data : table or path
        Anything that `select` takes.
    target : str or list of str
        The column to predict, or several.
    methods : str or list of str, optional
        The names of methods and presets. By default, `auto` and the usual single methods that
        apply to the target.
    outer_cv : int, splitter or list of splits, optional
        The folds to score on. By default those of `evaluate`.
    **settings
        Any field of `Settings`. They hold for every method.

    Returns
    -------
    polars.DataFrame
        A row for each `method`, with these columns:

        - `score`, `spread`, `metric`: the mean held-out score and its standard deviation over the
          folds. Higher is better, so an error is negated.
        - `difference`, `low`, `high`: `score` less that of all columns, and the ends of its 95%
          confidence interval, which are infinite if there are too few rows for one.
        - `outcome`, `conclusive`, `beats_constant`: as in the result of `evaluate`.
        - `size`, `inputs`: the mean number of features, and of raw columns that they need.
        - `seconds`: the median time of one selection.
        - `stability`: Nogueira's index of the folds' raw columns, which is 1 if all agree.
        - `features`, `warnings`: those of the selection on all rows.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> settings = {"max_features": 2, "estimator": Ridge(), "cv": 2}
    >>> result = featsift.compare(table, "target", ["lasso_coefficients"], outer_cv=2, **settings)
    >>> result.select("method", "size").rows()
    [('lasso_coefficients', 2.0)]
    """
    variants, common = contenders(methods, settings), Settings(**settings | {"method": None})
    inputs = {"data": data, "target": target}
    with ending_by(start_budget(common.time_budget)):
        driver = driver_for(common)
        checked = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        variants = variants if methods is not None else keep_applicable(variants, checked)
        folds = outer_folds(checked, outer_cv, driver, inputs)
        return side_by_side(variants, common, checked, folds)


def contenders(methods: Any, settings: Mapping[str, Any]) -> dict[str, Settings]:
    """The settings of each method or preset. `method` names the last step of `staged` alone."""
    methods = COMPARED if methods is None else methods
    one = isinstance(methods, str) or not isinstance(methods, Iterable)
    names, known = list(map(str, [methods] if one else methods)), (*PRESETS, *METHODS)
    if not names:
        raise FeatsiftError("methods is empty. Name at least one method or preset.")
    if settings.get("method") and "staged" not in names:
        raise FeatsiftError("method has no effect on a comparison. Name them all in methods.")
    variants = {}
    for name in names:
        if name not in known:
            raise FeatsiftError(f"no method or preset named {name!r}.{method_hint(name, known)}")
        last = settings.get("method") if name == "staged" else None
        own = {"preset": name, "method": last} if name in PRESETS else {"method": name}
        variants[name] = Settings(**{**settings, **own, **({} if name == "auto" else _NO_SHAPES)})
    return variants


def keep_applicable(variants: Mapping[str, Settings], data: CheckedData) -> dict[str, Settings]:
    """Of the default methods, those for this kind of target. No resampler is for screened data."""
    return {
        name: each
        for name, each in variants.items()
        if data.task in look_up(name).tasks
        and not (data.is_screened and look_up(name).kind == "resampler")
    }


@one_run()
def side_by_side(
    variants: Mapping[str, Settings],
    common: Settings,
    data: CheckedData,
    folds: Sequence[Split],
    on_run: Callable[[str, int], None] = lambda label, left: None,
) -> pl.DataFrame:
    """Select on all rows first, so that a method that does not apply is refused early.

    `on_run` gets each run's label, and how many rounds of all the methods are left, with this one.
    """
    drivers = {name: driver_for(settings) for name, settings in variants.items()}
    scoring = driver_for(common)
    workers = scoring.execute(["workers"])["workers"]
    left = get_deadline().seconds_left
    with with_share(1 / (1 + len(folds))):
        on_all_rows = Selections(drivers, data, [Part(0, None)], workers)
    started = start_ahead(drivers, scoring, data, folds)
    on_all_rows.announce(lambda name, _: on_run(f"{name}, all rows", 1 + len(folds)))
    whole = dict(zip(drivers, on_all_rows.collect()[0], strict=True))
    max_rows = _count_affordable_rows(data, folds, left - get_deadline().seconds_left)

    def announce(name: str, number: int) -> None:
        on_run(f"{name}, fold {number + 1} of {len(folds)}", len(folds) - number)

    rows = []
    results = hold_out(drivers, scoring, data, folds, announce, started=started, max_rows=max_rows)
    for name, held in results.items():
        selections = held.selections
        values = pl.Series([each.score for each in held.selected], dtype=pl.Float64).fill_nan(None)
        free = [
            set(selection.inputs).intersection(data.names) - data.keep for selection in selections
        ]
        rows.append(
            {
                "method": name,
                "score": values.mean(),
                "spread": values.std(),
                "size": np.mean([len(selection.features) for selection in selections]),
                "inputs": np.mean([len(selection.inputs) for selection in selections]),
                "seconds": np.median([whole[name].seconds, *held.seconds]),
                "stability": nogueira(free, int((~data.must_keep).sum()) + data.screened_out),
                "difference": held.gain.difference,
                "outcome": held.gain.outcome,
                "beats_constant": held.beats_constant,
                "metric": held.metric,
                "features": whole[name].selection.features,
                "warnings": whole[name].selection.warnings
                + ([str(held.time_limit)] if held.time_limit else []),
                "conclusive": held.conclusive,
                "low": held.gain.low,
                "high": held.gain.high,
            }
        )
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def _count_affordable_rows(data: CheckedData, folds: Sequence[Split], seconds: float) -> int | None:
    """On how many rows every method can select once more, if not on all of a fold's.

    On all rows they took so many `seconds`. A method's least work does not stop at a deadline.
    """
    if get_deadline() == NEVER or seconds <= 0:
        return None
    share = SELECTING_SHARE * get_deadline().seconds_left / seconds
    rows = max(_FEWEST_ROWS, int(min(share, 1) * data.height))
    return rows if rows < max(len(train) for train, _ in folds) else None


def nogueira(chosen: Sequence[Collection[str]], total: int) -> float | None:
    """Nogueira, Sechidis and Brown's index: 1 for identical sets, about 0 for random ones.

    Each set is drawn from the same `total` columns. Fewer than two, or only empty ones, have none.
    """
    counts = Counter(name for names in chosen for name in names)
    if len(chosen) < 2 or not counts:
        return None
    shares = np.array(list(counts.values())) / len(chosen)
    variance = (shares * (1 - shares)).sum() * len(chosen) / (len(chosen) - 1)
    by_chance = shares.sum() * (1 - shares.sum() / total)
    return float(1 - variance / by_chance) if variance else 1.0
