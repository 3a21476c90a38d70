"""Methods and presets side by side, each repeated on the same folds and scored by one model."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.driver import Driver, driver_for
from featsift.errors import FeatsiftError
from featsift.evaluation import make_outer_evaluator, outer_folds
from featsift.model_selection import nested
from featsift.selection import Selection
from featsift.settings import PRESETS, Settings
from featsift.settings.registry import COMPARED, METHODS, method_hint
from featsift.stats.agreement import nogueira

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
}


def compare(
    data: Any,
    target: str,
    methods: Iterable[str] | str | None = None,
    *,
    outer_cv: Any = None,
    **settings: Any,
) -> pl.DataFrame:
    """A row for each method or preset: its nested held-out score, size, time and stability.

    Each selects again inside every fold of `outer_cv`, as in `evaluate`. A higher `score` is
    better, and `stability` is Nogueira's index of the folds' raw columns. Other keywords are those
    of `Settings`, and hold for every method.

    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = compare(table, "target", ["lasso_coefficients"], max_features=2, outer_cv=2)
    >>> result.select("method", "size").rows()
    [('lasso_coefficients', 2.0)]
    """
    variants, common = contenders(methods, settings), Settings(**settings | {"method": None})
    inputs = {"data": data, "target": target}
    checked = driver_for(common).execute(["checked_data"], inputs=inputs)["checked_data"]
    return side_by_side(variants, common, checked, outer_folds(checked, outer_cv, common))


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
        variants[name] = Settings(**{**settings, **own})
    return variants


def side_by_side(
    variants: Mapping[str, Settings],
    common: Settings,
    data: CheckedData,
    folds: Sequence[Split],
    on_run: Callable[[str], None] = lambda label: None,
) -> pl.DataFrame:
    """Select on all rows first, so that a method that does not apply is refused early."""
    drivers = {name: driver_for(settings) for name, settings in variants.items()}
    whole = {}
    for name, driver in drivers.items():
        on_run(f"{name}, all rows")
        whole[name] = _timed(driver, data)
    evaluator = make_outer_evaluator(driver_for(common), data, folds)
    tested = evaluator.splits
    everything, constant = nested.score_baselines(evaluator)
    rows = []
    for name, driver in drivers.items():
        runs = []
        for number, (train, _) in enumerate(folds, 1):
            on_run(f"{name}, fold {number} of {len(folds)}")
            runs.append(_timed(driver, data.take(train)))
        selections = [selection for selection, _ in runs]
        ours = nested.score(evaluator, [selection._chosen for selection in selections])
        gain = nested.compared(ours, everything, tested)
        values = pl.Series([each.score for each in ours], dtype=pl.Float64).fill_nan(None)
        free = [set(selection.inputs) - data.keep for selection in selections]
        rows.append(
            {
                "method": name,
                "score": values.mean(),
                "spread": values.std(),
                "size": np.mean([len(selection.features) for selection in selections]),
                "inputs": np.mean([len(selection.inputs) for selection in selections]),
                "seconds": np.median([seconds for _, seconds in (whole[name], *runs)]),
                "stability": nogueira(free, int((~data.must_keep).sum())),
                "difference": gain.difference,
                "outcome": gain.outcome,
                "beats_constant": nested.beats_constant(ours, constant, tested),
                "metric": evaluator.learner.metric.name(data),
                "features": whole[name][0].features,
                "warnings": whole[name][0].warnings,
            }
        )
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def _timed(driver: Driver, data: CheckedData) -> tuple[Selection, float]:
    start = time.perf_counter()
    selection = driver.execute(["selection"], overrides={"checked_data": data})["selection"]
    return selection, time.perf_counter() - start
