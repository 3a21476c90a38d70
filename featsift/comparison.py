"""Methods and presets side by side, each repeated on the same folds and scored by one model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.driver import driver_for
from featsift.errors import FeatsiftError
from featsift.evaluation import hold_out, outer_folds, run_selection
from featsift.execution.budget import with_share, within
from featsift.process import restoring_filters
from featsift.settings import PRESETS, Settings
from featsift.settings.registry import COMPARED, METHODS, look_up, method_hint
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
    "conclusive": pl.Boolean,
}
# Only `auto` has a search for shapes. The others select as ever, and the linear model scores them.
_NO_SHAPES = {"model": "trees", "monotone": None}


@restoring_filters()
def compare(
    data: Any,
    target: str | Sequence[str],
    methods: Iterable[str] | str | None = None,
    *,
    outer_cv: Any = None,
    **settings: Any,
) -> pl.DataFrame:
    """A row for each method or preset: its nested held-out score, size, time and stability.

    Each selects again inside every fold of `outer_cv`, as in `evaluate`. A higher `score` is
    better, and `stability` is Nogueira's index of the folds' raw columns. Other keywords are those
    of `Settings`, and hold for every method. With `model="linear"`, a linear model scores them all,
    and `auto` alone makes shapes.

    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = compare(table, "target", ["lasso_coefficients"], max_features=2, outer_cv=2)
    >>> result.select("method", "size").rows()
    [('lasso_coefficients', 2.0)]
    """
    variants, common = contenders(methods, settings), Settings(**settings | {"method": None})
    inputs = {"data": data, "target": target}
    with within(common.time_budget):
        checked = driver_for(common).execute(["checked_data"], inputs=inputs)["checked_data"]
        variants = variants if methods is not None else keep_applicable(variants, checked)
        folds = outer_folds(checked, outer_cv, common, inputs)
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
    with with_share(1 / (1 + len(folds))):
        for place, (name, driver) in enumerate(drivers.items()):
            on_run(f"{name}, all rows")
            with with_share(1 / (len(drivers) - place)):
                whole[name] = run_selection(driver, data)

    def announce(name: str, number: int) -> None:
        on_run(f"{name}, fold {number + 1} of {len(folds)}")

    rows = []
    for name, held in hold_out(drivers, driver_for(common), data, folds, announce).items():
        selections = held.selections
        values = pl.Series([each.score for each in held.selected], dtype=pl.Float64).fill_nan(None)
        free = [set(selection.inputs) - data.keep for selection in selections]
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
                + ([str(held.haste)] if held.haste else []),
                "conclusive": held.conclusive,
            }
        )
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)
